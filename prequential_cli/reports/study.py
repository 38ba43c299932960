"""A study's outcome in words, tables and JSON."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from prequential_cli.reports.blocks import Block, Table
from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.results import MAIN_SETTINGS, Comparison, StudyResults
from prequential_cli.words import counted, listed

_SYMBOLS = {"tf": "TF", "as": "AS", "mu": "μ", "nu": "ν", "delta": "δ", "noise_sd": "σ"}
_SELF_EXPLAINING = ("method", "target", "ensemble")
_ERROR_COLUMNS = ("final error (pmse) ± SE", "noise floor", "ratio")
_WIDEST_DOMAIN_FOR_SINES = 3 * math.pi


def setting_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)


def describe(settings: Mapping[str, Any], names: Sequence[str]) -> str:
    """Such as 'hill, sine, AS = 2'."""
    return ", ".join(
        ("" if name in _SELF_EXPLAINING else f"{_SYMBOLS.get(name, name)} = ") + setting_text(settings[name])
        for name in names
        if name in settings
    )


def cell_label(results: StudyResults, cell: CellResults) -> str:
    return describe(cell.settings, results.axes or MAIN_SETTINGS[1:])


def shared_label(results: StudyResults) -> str:
    """The main settings that all cells have in common."""
    shared = [name for name in MAIN_SETTINGS if name not in results.axes]
    settings = {name: value for cell in results.cells for name, value in cell.settings.items()}
    return describe(settings, [name for name in shared if (name, settings.get(name)) != ("method", "paper")])


def with_error(value: float, error: float, *, signed: bool = False) -> str:
    """A mean ± its standard error, to the error's second digit."""
    sign = "+" if signed else ""
    if not error > 0:
        return f"{value:{sign}.4g}"
    decimals = 1 - math.floor(math.log10(error))
    if 0 <= decimals <= 7:
        return f"{value:{sign}.{decimals}f} ± {error:.{decimals}f}"
    return f"{value:{sign}.4g} ± {error:.2g}"


def study_blocks(results: StudyResults) -> list[Block]:
    manifest = results.manifest
    common = shared_label(results)
    heading = (
        f"{manifest['name']}{f' ({common})' if common else ''}: {counted(len(manifest['cells']), 'cell')} of "
        f"{counted(manifest['runs'], 'run')}, seed {manifest['seed']}."
    )
    is_swept = manifest["command"] == "sweep-tau" and any(len(cell.taus) > 1 for cell in results.cells)
    blocks: list[Block] = [*unfinished_notice(results), heading]
    blocks.append(_sweep_table(results) if is_swept else _run_table(results))
    if results.comparisons:
        blocks += _comparison_blocks(results)
    return [*blocks, *_notes(results)]


def unfinished_notice(results: StudyResults) -> list[str]:
    if results.is_complete:
        return []
    return [
        f"This study is unfinished: it has {results.finished_runs:,} of its {results.planned_runs:,} runs. "
        f"Give its `{results.manifest['command']}` command again to resume it."
    ]


def study_json(results: StudyResults) -> dict[str, Any]:
    def cell_json(cell: CellResults) -> dict[str, Any]:
        final = {name: table[cell.choice.best, -1] for name, table in cell.statistics.items()}
        found = {
            **cell.settings,
            "tau": _tau(cell, cell.choice.best),
            **final,
            "noise_floor": cell.noise_floor,
        }
        if len(cell.taus) > 1:
            knee = None if cell.choice.knee is None else _tau(cell, cell.choice.knee)
            found |= {"best_tau": found["tau"], "best_tau_interval": cell.intervals[0]}
            found |= {"knee": knee, "knee_interval": None if knee is None else cell.intervals[1]}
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


def _tau(cell: CellResults, position: int) -> float | None:
    return float(cell.taus[position]) if len(cell.taus) else None


def _final_error(cell: CellResults, position: int) -> list[str]:
    pmse, error = (cell.statistics[name][position, -1] for name in ("pmse", "pmse_se"))
    return [with_error(pmse, error), f"{cell.noise_floor:.4g}", f"{pmse / cell.noise_floor:.3g}×"]


def _table(results: StudyResults, columns: Sequence[str], rows: list[tuple[CellResults, list[str]]]) -> Table:
    axes = results.axes or ["target"]
    labelled = [[*(setting_text(cell.settings.get(axis)) for axis in axes), *row] for cell, row in rows]
    return Table([*(_SYMBOLS.get(axis, axis) for axis in axes), *columns], labelled, text_columns=len(axes))


def _run_table(results: StudyResults) -> Table:
    rows = [
        (cell, [setting_text(_tau(cell, position)), *_final_error(cell, position)])
        for cell in results.cells
        for position in range(max(len(cell.taus), 1))
    ]
    return _table(results, ["τ", *_ERROR_COLUMNS], rows)


def _sweep_table(results: StudyResults) -> Table:
    def choices(cell: CellResults) -> list[str]:
        if not len(cell.taus):
            return ["", ""]
        return [
            "no knee" if position is None else f"{cell.taus[position]:g} [{low:g}, {high:g}]"
            for position, (low, high) in zip(cell.choice[:2], cell.intervals, strict=True)
        ]

    rows = [(cell, [*choices(cell), *_final_error(cell, cell.choice.best)]) for cell in results.cells]
    return _table(results, ["best τ [95%]", "knee [95%]", *_ERROR_COLUMNS], rows)


def _comparison_blocks(results: StudyResults) -> list[Block]:
    rows = [
        [
            cell_label(results, pair.cell),
            cell_label(results, pair.reference),
            with_error(*pair.at_best_taus(), signed=True),
        ]
        for pair in results.comparisons
    ]
    chosen = ", each at its best τ" if any(len(cell.taus) > 1 for cell in results.cells) else ""
    heading = f"Paired differences on the same data{chosen}; below zero is better than the reference."
    return [heading, Table(["cell", "reference", "difference ± SE"], rows, text_columns=2)]


def _notes(results: StudyResults) -> Iterator[str]:
    for side, bound in enumerate(("min_models", "max_models")):
        shares = {
            cell_label(results, cell): cell.overridden[side, cell.choice.best] for cell in results.cells
        }
        affected = [f"{100 * share:.3g}% ({label})" for label, share in shares.items() if share > 0]
        if affected:
            yield f"{bound} overrode μ in the last step of these shares of runs: {listed(affected, most=4)}."
        elif any(cell.overridden[side].any() for cell in results.cells):
            yield f"{bound} overrode μ in the last step, but not at the best τ."
    yield from dict.fromkeys(
        f"{cell.settings['target']}: {note}"
        for cell in results.cells
        for note in _target_notes(results, cell)
    )


def _target_notes(results: StudyResults, cell: CellResults) -> Iterator[str]:
    settings, (low, high) = cell.settings, cell.record["domain"]
    if settings.get("signed") is False and results.manifest["config"]["signed"] is None:
        yield "signed is false, the default for an expression, so that its sign does not matter."
    if settings.get("delta") == "auto":
        yield f"delta is 1 / mean(f²) = {cell.record['delta']:.4g}, so that the prior suits its scale."
    if "sine" in settings.get("ensemble", "").split("+") and high - low > _WIDEST_DOMAIN_FOR_SINES:
        yield f"sine is a poor choice on a domain {high - low:.3g} wide, as it repeats every 2π. Try fourier."
