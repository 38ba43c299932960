"""Which engine a model gets. Each is imported when it is needed, since it brings its own compiled code."""

from prequential_cli.errors import InputError
from prequential_cli.jobs.columns import Columns
from prequential_cli.jobs.engine import Engine
from prequential_cli.jobs.settings import FitSettings


def kind_for(columns: Columns, settings: FitSettings) -> str:
    return "plant" if settings.lags else "table"


def engine_class(kind: str) -> type[Engine]:
    if kind == "table":
        from prequential_cli.jobs.table import TableEngine

        return TableEngine
    if kind == "plant":
        from prequential_cli.jobs.dynamic import DynamicEngine

        return DynamicEngine
    raise InputError(f"The model is of an unknown kind, '{kind}'. Upgrade prequential to open it.")
