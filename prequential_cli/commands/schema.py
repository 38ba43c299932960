"""The JSON schema of configs, for editors. `python -m prequential_cli.commands.schema` prints it."""

import json

from pydantic.json_schema import models_json_schema

from prequential_cli.config.fields import Section
from prequential_cli.jobs.fit_config import FitConfig
from prequential_cli.jobs.lags_config import LagsConfig
from prequential_cli.studies.config import StudyConfig

CONFIGS: dict[str, type[Section]] = {"study": StudyConfig, "lags": LagsConfig, "fit": FitConfig}


def schema_text() -> str:
    references, schema = models_json_schema([(config, "validation") for config in CONFIGS.values()])
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "prequential config"}
    return json.dumps({**heading, "anyOf": list(references.values()), **schema}, indent=2) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
