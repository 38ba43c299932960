"""`prequential sweep-tau`: a study over its grid of τ."""

from typing import Annotated

from typer import Argument

from prequential_cli.commands import recent, terminal
from prequential_cli.commands.imports import Imports, import_modules
from prequential_cli.commands.options import AsJson, Jobs, Out, Overrides
from prequential_cli.commands.studies import DryRun, Scheduler, StudyOptions, carry_out
from prequential_cli.errors import InputError

_FIRST_CONFIG = "hill_sine"


def sweep_tau(
    config: Annotated[
        str | None,
        Argument(metavar="[CONFIG]", help="A YAML file or a bundled name. [default: the study used last]"),
    ] = None,
    overrides: Overrides = None,
    out: Out = None,
    imports: Imports = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    dry_run: DryRun = False,
    as_json: AsJson = False,
) -> None:
    """Run every cell of a study over its tau_grid, and find the best tau and the knee."""
    from prequential_cli.config.load import kind_of, open_config

    overrides = overrides or []
    if config is None:
        last = recent.recall()
        config = last.get("config", _FIRST_CONFIG)
        overrides = [*last.get("overrides", []), *overrides]
        which = "the config used last" if "config" in last else "the bundled config"
        terminal.tell(" --set ".join([f"Using {which}, {config}", *overrides]), as_json=as_json)
    document = open_config(config, overrides)
    if (kind := kind_of(document)) != "study":
        raise InputError(f"{config} is of kind {kind}, which has no τ to sweep. Use `prequential run`.")
    options = StudyOptions(overrides, import_modules(imports), out, jobs, scheduler, dry_run, as_json)
    carry_out(document, options, sweep=True)
