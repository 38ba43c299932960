"""`prequential lags`: how many past values a model needs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from prequential_cli.commands import recent, terminal
from prequential_cli.commands.options import AsJson, Jobs, Out
from prequential_cli.commands.table_options import Inputs, Target, limit_cores, reads_tables
from prequential_cli.errors import InputError
from prequential_cli.tables.options import TableOptions

if TYPE_CHECKING:
    from prequential_cli.jobs.lags import LagJob
    from prequential_cli.jobs.lags_config import LagsConfig

MaxLag = Annotated[int, Option("--max-lag", help="The most past values of each signal to try.")]
MaxDelay = Annotated[int | None, Option("--max-delay", help="Try delays from 0 to this. [default: 5]")]


@reads_tables
def lags(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="A table for each recording.")],
    target: Target,
    inputs: Inputs = None,
    max_lag: MaxLag = 8,
    delay: Annotated[
        str | None, Option(metavar="D", help="The known delay, or one for each input. [default: searched]")
    ] = None,
    max_delay: MaxDelay = None,
    fraction: Annotated[float, Option(help="Average this many largest quotients for each row.")] = 0.02,
    out: Out = None,
    jobs: Jobs = None,
    as_json: AsJson = False,
    *,
    reading: TableOptions,
) -> None:
    """Choose the lags and delays of a logged record, by Lipschitz quotients and one-step error."""
    limit_cores(jobs)
    from prequential_cli.dynamics.lag_search import LagSearch
    from prequential_cli.dynamics.series import whole_numbers
    from prequential_cli.jobs.lags import LagJob
    from prequential_cli.jobs.recordings import read_recordings

    if delay is not None and max_delay is not None:
        raise InputError("Give --delay or --max-delay, not both.")
    delays = None if delay is None else whole_numbers(delay, "--delay takes whole numbers, such as 3 or 3,1")
    recordings = read_recordings(paths, target, inputs, reading)
    search = LagSearch.of(recordings.series.input_count, max_lag=max_lag, delay=delays, max_delay=max_delay)
    _run(LagJob(paths[0].name.split(".")[0], recordings, search, fraction), out, jobs, as_json)


def run_config(
    config: "LagsConfig", *, base: Path, out: Path | None, jobs: int | None, as_json: bool
) -> None:
    from prequential_cli.jobs.lags import LagJob

    _run(LagJob.from_config(config, base), out, jobs, as_json)


def _run(job: "LagJob", out: Path | None, jobs: int | None, as_json: bool) -> None:
    from prequential_cli.jobs.lags import run_job
    from prequential_cli.reports.lags import lags_report

    for line in job.recordings.account:
        terminal.tell(line, as_json=as_json)
    with terminal.progress_bar("Comparing pairs of rows") as progress:
        outcome, folder = run_job(job, out, jobs=jobs, progress=progress)
    recent.remember(folder)
    if as_json:
        terminal.show_json(outcome.as_json() | {"folder": folder})
    else:
        terminal.show([*lags_report(outcome), f"Results are in {folder}. `prequential plot` draws them."])
