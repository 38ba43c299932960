"""A study's outcome in words, tables and JSON."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

from prequential_cli.reports.blocks import Block, Table
from prequential_cli.reports.labels import (
    SYMBOLS,
    TOLD,
    cell_label,
    setting_text,
    shared_label,
    shown_axes,
    shown_settings,
    told_mark,
    told_note,
    with_error,
)
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.results import Comparison, StudyResults
from prequential_cli.words import counted, listed

_OTHER_OUTCOMES = {
    "crps": "CRPS",
    "coverage": "95% covers",
    "free_run": "free run",
    "lag_recovery": "true lags",
}
_WIDEST_DOMAIN_FOR_SINES = 3 * math.pi


def study_blocks(results: StudyResults) -> list[Block]:
    manifest = results.manifest
    common = shared_label(results)
    extent = "up to " * bool(manifest["config"].get("precision")) + counted(manifest["runs"], "run")
    heading = (
        f"{manifest['name']}{f' ({common})' if common else ''}: {counted(len(manifest['cells']), 'cell')} of "
        f"{extent}, seed {manifest['seed']}."
    )
    blocks: list[Block] = [*unfinished_notice(results), heading, _final_table(results)]
    if results.comparisons:
        blocks += _comparison_blocks(results)
    return [*blocks, *_notes(results)]


def unfinished_notice(results: StudyResults) -> list[str]:
    if results.is_complete:
        return []
    how = "to resume it" if results.manifest["format_version"] > 1 else "to make it anew in another folder"
    return [
        f"This study is unfinished: it has {results.finished_runs:,} of its {results.planned_runs:,} runs. "
        f"Give its `{results.manifest['command']}` command again {how}."
    ]


def study_json(results: StudyResults) -> dict[str, Any]:
    def cell_json(cell: CellResults) -> dict[str, Any]:
        final = {name: table[cell.choice.best, -1] for name, table in cell.statistics.items()}
        found = {**cell.settings, "tau": cell.tau(cell.choice.best), **final}
        found |= {"noise_floor": cell.noise_floor, "told": cell.told, "runs": cell.runs}
        if len(cell.taus) > 1:
            first, last = cell.plateau
            knee = None if cell.choice.knee is None else cell.tau(cell.choice.knee)
            found |= {
                "best_tau": found["tau"],
                "best_tau_interval": cell.intervals[0],
                "best_tau_plateau": [cell.tau(first), cell.tau(last)] if last > first else None,
                "best_tau_at_edge": first == 0 or last == len(cell.taus) - 1,
                "knee": knee,
                "knee_interval": None if knee is None else cell.intervals[1],
            }
        return found

    def comparison_json(comparison: Comparison) -> dict[str, Any]:
        difference, error = comparison.at_best_taus()
        pair = {"cell": comparison.cell.settings, "reference": comparison.reference.settings}
        return {**pair, "pmse_difference": difference, "pmse_difference_se": error}

    return {
        **{key: results.manifest[key] for key in ("name", "runs", "seed")},
        "folder": results.folder,
        "cells": [cell_json(cell) for cell in results.cells],
        "differences": [comparison_json(comparison) for comparison in results.comparisons],
        "notes": list(_notes(results)),
    }


def best_tau_text(cell: CellResults) -> str:
    """The best τ with its interval; or the plateau that it lies on, or that it is at the grid's edge."""
    first, last = cell.plateau
    is_at_edge = first == 0 or last == len(cell.taus) - 1
    if last - first == len(cell.taus) - 1:
        return "any (flat)"
    if last > first:
        return f"{cell.taus[first]:g} to {cell.taus[last]:g} (plateau{' to the edge' * is_at_edge})"
    if is_at_edge:
        return f"{cell.taus[first]:g} (edge of the grid)"
    return _with_interval(cell.taus[first], *cell.intervals[0])


def _with_interval(tau: float, low: float, high: float) -> str:
    """If every resample agrees, the grid is all that limits it."""
    return f"{tau:g} [{low:g}, {high:g}]" if low < high else f"{tau:g}"


def _final_table(results: StudyResults) -> Table:
    """The last step: at the best τ of a sweep, and otherwise at each. A column with no entry is left out."""
    axes = shown_axes(results) or ["target"]
    rows = []
    for cell in results.cells:
        settings = shown_settings(results)[cell]
        labels = [setting_text(settings.get(axis)) for axis in axes]
        if cell.told and not (axes[0] == "method" and labels[0].endswith(TOLD)):
            labels[0] += told_mark(results)
        rows += [(labels, _entries(results, cell, position)) for position in results.positions(cell)]
    columns = [name for name in rows[0][1] if any(entries[name] for _, entries in rows)]
    fields = [[*labels, *(entries[name] for name in columns)] for labels, entries in rows]
    return Table([*(SYMBOLS.get(axis, axis) for axis in axes), *columns], fields, text_columns=len(axes))


def _entries(results: StudyResults, cell: CellResults, position: int) -> dict[str, str]:
    final = {name: table[position, -1] for name, table in cell.statistics.items()}
    is_swept = results.is_sweep and len(cell.taus) > 1
    knee = cell.choice.knee
    has_floor = not math.isnan(cell.noise_floor + final["pmse"])
    entries = {
        "τ": "" if is_swept else setting_text(cell.tau(position)),
        "best τ [95%]": best_tau_text(cell) if is_swept else "",
        "knee [95%]": "no knee" * is_swept,
        "final error (pmse) ± SE": with_error(final["pmse"], final["pmse_se"]),
        "noise floor": f"{cell.noise_floor:.4g}" * has_floor,
        "ratio": f"{final['pmse'] / cell.noise_floor:.3g}×" * has_floor,
    }
    if is_swept and knee is not None:
        entries["knee [95%]"] = _with_interval(cell.taus[knee], *cell.intervals[1])
    for name, heading in _OTHER_OUTCOMES.items():
        entries[heading] = with_error(final.get(name, math.nan), final.get(f"{name}_se", math.nan))
    entries["failed"] = f"{final['failures']:,}" if final["failures"] else ""
    entries["runs"] = f"{cell.runs:,}" if results.manifest["config"].get("precision") else ""
    return entries


def at_which_tau(results: StudyResults) -> str:
    """How a cell's one τ was chosen, as a clause to end a sentence with; empty if there was no choice."""
    if all(len(cell.taus) < 2 for cell in results.cells):
        return ""
    return ", each at its best τ" if results.is_sweep else ", each at the listed τ with the least error"


def _comparison_blocks(results: StudyResults) -> list[Block]:
    rows = [
        [
            cell_label(results, pair.cell),
            cell_label(results, pair.reference),
            with_error(*pair.at_best_taus(), signed=True),
        ]
        for pair in results.comparisons
    ]
    heading = (
        f"Paired differences on the same data{at_which_tau(results)}; "
        "below zero is better than the reference."
    )
    return [heading, Table(["cell", "reference", "difference ± SE"], rows, text_columns=2)]


def _notes(results: StudyResults) -> Iterator[str]:
    yield from filter(None, [told_note(results)])
    yield from _failure_notes(results)
    yield from _precision_notes(results)
    for side, bound in enumerate(("min_models", "max_models")):
        shares = [(cell, cell.overridden[side, cell.choice.best]) for cell in results.cells]
        affected = [
            f"{100 * share:.3g}% ({cell_label(results, cell)})" for cell, share in shares if share > 0
        ]
        if affected:
            yield f"{bound} overrode μ in the last step of these shares of runs: {listed(affected, most=4)}."
        elif any(cell.overridden[side].any() for cell in results.cells):
            yield f"{bound} overrode μ in the last step, but not at the τ with the least error."
    yield from dict.fromkeys(
        f"{cell.settings['target']}: {note}"
        for cell in results.cells
        for note in _target_notes(results, cell)
    )


def _failure_notes(results: StudyResults) -> Iterator[str]:
    failing: dict[str, list[CellResults]] = {}
    for cell in results.cells:
        if cell.failure_count:
            failing.setdefault(cell.settings["method"], []).append(cell)
    for method, cells in failing.items():
        first, *others = islice(cells[0].failures(), 200)
        runs = list(dict.fromkeys(str(failure.run) for failure in (first, *others)))
        where = f" ({cell_label(results, cells[0])})" if len(results.cells) > 1 else ""
        yield (
            f"{counted(sum(cell.failure_count for cell in cells), 'fit')} of {method} failed, as in "
            f"run{'s' * (len(runs) > 1)} {', '.join(runs[:5])}{where}. "
            f"At step {first.step} of run {first.run}: {first.message}"
        )
    if failing:
        yield (
            "A failed fit predicts the mean of y, covers nothing, and never wins a paired difference. "
            "failures.csv lists them all."
        )


def _precision_notes(results: StudyResults) -> Iterator[str]:
    precision = results.manifest["config"].get("precision")
    if precision and results.is_complete:
        short = [
            cell_label(results, cell)
            for cell in results.cells
            if not (cell.statistics["pmse_se"][:, -1] < precision * cell.statistics["pmse"][:, -1]).all()
        ]
        if short:
            names = listed(short, most=4)
            yield f"`runs` ended these before they reached a precision of {precision:g}: {names}."


def _target_notes(results: StudyResults, cell: CellResults) -> Iterator[str]:
    settings = cell.settings
    source = cell.record["source"]
    if "held_out" in source:
        yield (
            f"pmse is the error on {source['held_out']:,} of the {source['rows']:,} rows, which a run never "
            "learns. Its SE is over the orders of this one table: another sample would differ by more."
        )
    if settings.get("signed") is False and results.manifest["config"]["signed"] is None:
        yield "signed is false, the default beyond the paper's targets, so that its sign does not matter."
    if settings.get("delta") == "auto":
        how = f"1 / mean(f²) = {cell.record['delta']:.4g}" if cell.record["delta"] else "1 / mean(y²)"
        yield f"delta is {how}, so that the prior suits its scale."
    if "sine" in cell.record["families"] and "domain" in source:
        pairs = source["domain"] if isinstance(source["domain"][0], list) else [source["domain"]]
        if (width := max(high - low for low, high in pairs)) > _WIDEST_DOMAIN_FOR_SINES:
            yield f"sine is a poor choice on a domain {width:.3g} wide, as it repeats every 2π. Try fourier."
