"""`prequential run`: carry out a config of any kind."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from prequential_cli.commands import fit, lags
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs, Out, Overrides
from prequential_cli.commands.studies import DryRun, Scheduler, StudyOptions, carry_out
from prequential_cli.errors import InputError


def run(
    config: Annotated[str, Argument(metavar="CONFIG", help="A YAML file, or the name of a bundled config.")],
    overrides: Overrides = None,
    out: Out = None,
    imports: Imports = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run every cell of a study at its tau, or a config of kind lags or fit."""
    from prequential_cli.config.load import kind_of, open_config

    document = open_config(config, overrides or ())
    kind = kind_of(document)
    modules = import_modules(imports)
    base = Path(document.source).parent
    if kind == "study":
        carry_out(
            document,
            StudyOptions(overrides or [], modules, out, jobs, scheduler, dry_run, as_json),
            sweep=False,
        )
    elif scheduler or dry_run:
        raise InputError(f"--scheduler and --dry-run are for studies, but {config} is of kind {kind}.")
    elif kind == "fit":
        from prequential_cli.jobs.fit_config import FitConfig

        fit.run_config(document.typed(FitConfig), base=base, out=out, jobs=jobs, as_json=as_json)
    else:
        from prequential_cli.jobs.lags_config import LagsConfig

        lags.run_config(document.typed(LagsConfig), base=base, out=out, jobs=jobs, as_json=as_json)
