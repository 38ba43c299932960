"""A study's last step as a LaTeX table, for the package booktabs."""

import math
import re
from typing import Any, NamedTuple

from prequential_cli.reports.labels import (
    SYMBOLS,
    TOLD,
    describe,
    rounded,
    setting_text,
    shown_settings,
    told_mark,
    told_note,
    varying,
)
from prequential_cli.reports.study import at_which_tau
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.outcomes import LABELS, NOT_LOSSES
from prequential_cli.studies.results import StudyResults
from prequential_cli.words import counted

_OF_DATA = ("noise", "target", "data", "design", "noise_sd", "correlation", "batch_size", "steps")
_MOST_COLUMNS = 6
_FAILED = "‡"
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after \\ it would open an optional argument
    "*": "{*}",
    "²": "$^2$",
    "−": "$-$",
    TOLD: r"$^\dagger$",
    _FAILED: r"$^\ddagger$",
    **{
        letter: f"$\\{name}$"
        for letter, name in zip("τμνδσπλ", ("tau", "mu", "nu", "delta", "sigma", "pi", "lambda"), strict=True)
    },
}


class _Entry(NamedTuple):
    settings: dict[str, Any]
    cell: CellResults
    value: float
    error: float
    failures: int


def escaped(text: str) -> str:
    r"""Text that LaTeX prints, and does not obey.

    Examples
    --------
    >>> print(escaped("n_1 & 5%"))
    n\_1 \& 5\%
    """
    return re.sub(r"[\x00-\x1f\x7f]", " ", text).translate(str.maketrans(_ESCAPES))


def latex_table(results: StudyResults, metric: str) -> str:
    """A row for each method, and a column for each value of one setting of the data."""
    entries = [
        _Entry(
            settings | ({} if results.is_sweep else {"tau": cell.tau(position)}),
            cell,
            *(cell.statistics[name][position, -1] for name in (metric, f"{metric}_se", "failures")),
        )
        for cell, settings in shown_settings(results).items()
        if metric in cell.statistics
        for position in results.positions(cell)
    ]
    axes = varying([entry.settings for entry in entries])

    def values(entry: _Entry, names: list[str]) -> tuple[Any, ...]:
        return tuple(entry.settings.get(name) for name in names)

    of_data = [axis for axis in _OF_DATA if axis in axes]
    across = [axis for axis in of_data if len({values(each, [axis]) for each in entries}) <= _MOST_COLUMNS][
        :1
    ]
    blocks = [axis for axis in of_data if axis not in across]
    down = blocks + ([axis for axis in axes if axis not in of_data] or ["method"])
    columns = list(dict.fromkeys(values(entry, across) for entry in entries))
    table: dict[tuple[Any, ...], dict[tuple[Any, ...], dict[tuple[Any, ...], _Entry]]] = {}
    for entry in entries:
        row = table.setdefault(values(entry, blocks), {}).setdefault(values(entry, down), {})
        row[values(entry, across)] = entry

    headings = [describe(dict(zip(across, column, strict=True)), across) or metric for column in columns]
    lines = [_line([escaped(text) for text in (*(SYMBOLS.get(axis, axis) for axis in down), *headings)])]
    for rows in table.values():
        best = {
            column: _least([row[column] for row in rows.values() if column in row], metric)
            for column in columns
        }
        lines.append(r"\midrule")
        for labels, row in rows.items():
            texts = [setting_text(label) for label in labels]
            if any(entry.cell.told for entry in row.values()) and TOLD not in "".join(texts):
                texts[-1] += told_mark(results)
            fields = (_field(row.get(column), best[column]) for column in columns)
            lines.append(_line([*map(escaped, texts), *fields]))
    return "\n".join(
        [
            r"% Needs \usepackage{booktabs}.",
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{escaped(_caption(results, metric, entries))}}}",
            rf"\begin{{tabular}}{{{'l' * len(down)}{'r' * len(columns)}}}",
            r"\toprule",
            *lines,
            r"\bottomrule",
            r"\end{tabular}",
            "\\end{table}\n",
        ]
    )


def _line(fields: list[str]) -> str:
    return " & ".join(fields) + r" \\"


def _least(rivals: list[_Entry], metric: str) -> float:
    """Neither the oracle nor a method that failed can be the best."""
    able = [
        each.value
        for each in rivals
        if not (each.failures or "everything" in each.cell.told or math.isnan(each.value))
    ]
    return min(able) if len(rivals) > 1 and able and metric not in NOT_LOSSES else math.nan


def _field(entry: _Entry | None, least: float) -> str:
    if entry is None:
        return "--"
    value, error = (
        re.sub(r"e\+?(-?)0*(\d+)", r"\\times 10^{\1\2}", text).replace("inf", r"\infty")
        for text in rounded(entry.value, entry.error)
    )
    value = rf"\mathbf{{{value}}}" if entry.value == least and not entry.failures else value
    field = (f"${value}$" if value else "--") + (f" (${error}$)" if error else "")
    return field + escaped(_FAILED) * bool(entry.failures)


def _caption(results: StudyResults, metric: str, entries: list[_Entry]) -> str:
    fewest, most = (pick(entry.cell.runs for entry in entries) for pick in (min, max))
    runs = f"{fewest:,} to " * (fewest < most) + counted(most, "run")
    sizes = {entry.settings["steps"] * entry.settings["batch_size"] for entry in entries}
    when = f"after {counted(sizes.pop(), 'point')}" if len(sizes) == 1 else "at the last step"
    sentences = [
        f"{results.manifest['name']}: {LABELS[metric]} {when}, over {runs}"
        f"{at_which_tau(results) * results.is_sweep}.",
        "Monte Carlo standard errors are in brackets"
        + ("." if metric in NOT_LOSSES else ", and the least is in bold."),
        told_note(results),
        f"{_FAILED} Some fits failed, and predicted the mean of y."
        * any(entry.failures for entry in entries),
    ]
    return " ".join(filter(None, sentences))
