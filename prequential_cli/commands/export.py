"""`prequential export`: a study's runs as a table, or its summary as LaTeX."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from prequential_cli.commands import recent, terminal
from prequential_cli.commands.options import AsJson
from prequential_cli.commands.studies import PMSE, Metric
from prequential_cli.errors import InputError
from prequential_cli.files import atomic_file, check_output
from prequential_cli.storage.folders import MANIFEST
from prequential_cli.words import counted

_KINDS = (".csv", ".parquet", ".tex")
_OF_A_STUDY = ("summary.csv", "differences.csv", "failures.csv")


def export(
    out: Annotated[Path, Option("--out", metavar="FILE", help="runs.csv, runs.parquet or table.tex.")],
    results: Annotated[
        Path | None,
        Argument(metavar="[RESULTS]", help="A study's results folder. [default: the one used last]"),
    ] = None,
    metric: Annotated[
        Metric, Option(case_sensitive=False, help="The outcome that a LaTeX table shows.")
    ] = PMSE,
    force: Annotated[bool, Option("--force", help="Replace the file, whoever wrote it.")] = False,
    as_json: AsJson = False,
) -> None:
    """Write every run of a study as CSV or Parquet, or its last step as a LaTeX table."""
    kind = out.suffix.lower()
    if kind not in _KINDS:
        raise InputError(f"--out must end in .csv, .parquet or .tex, but it is {out}.")
    _check_place(out, force=force)
    from prequential_cli.reports.study import unfinished_notice
    from prequential_cli.studies.results import load_results

    study = load_results(results or recent.last_results(as_json=as_json))
    study.require(metric.value)
    for notice in unfinished_notice(study):
        terminal.remark(notice)
    out.parent.mkdir(parents=True, exist_ok=True)
    rows = None
    with atomic_file(out) as file:
        if kind == ".tex":
            from prequential_cli.reports.latex import latex_table

            file.write(latex_table(study, metric.value).encode())
        else:
            from prequential_cli.studies.export import row_count, write_csv, write_parquet

            rows = row_count(study)
            if kind == ".csv":
                write_csv(study, file)
            else:
                write_parquet(study, file, out.parent)
    recent.note_export(out)
    if as_json:
        terminal.show_json({"file": out, "rows": rows})
    else:
        terminal.show([f"Wrote {counted(rows, 'row') if rows else 'a table'} to {out}."])


def _check_place(out: Path, *, force: bool) -> None:
    check_output(out)
    if out.is_dir() or (out.name in _OF_A_STUDY and out.with_name(MANIFEST).exists()):
        raise InputError(f"{out} is a folder, or part of a results folder. Give another --out.")
    if out.exists() and not (force or recent.is_own_export(out)):
        raise InputError(
            f"{out} was not written by `prequential export`, or has been edited since. "
            "Give another --out, or --force."
        )
