"""Short names for a study's cells and numbers, which its tables and figures share."""

import math
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from prequential_cli.studies.cell_results import CellResults
from prequential_cli.studies.results import MAIN_SETTINGS, StudyResults

TOLD = "†"
SYMBOLS = {"tf": "TF", "as": "AS", "mu": "μ", "nu": "ν", "delta": "δ", "noise_sd": "σ", "tau": "τ"}
_FORMS = {
    **dict.fromkeys(("method", "target", "ensemble", "data"), "{}"),
    "noise": "{} noise",
    "design": "{} design",
    "sigma": "σ {}",
    "lags": "lags {}",
    "ensemble_size": "J = {}",
}
_OFTEN_IMPLIED = ("signed", "delta", "batch_size", "sigma")  # their defaults follow the target


def setting_text(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    return f"{value:g}" if isinstance(value, float) else "" if value is None else str(value)


def describe(settings: Mapping[str, Any], names: Sequence[str]) -> str:
    """Such as 'hill, sine, AS = 2'."""

    def described(name: str) -> str:
        text = setting_text(settings[name])
        return _FORMS[name].format(text) if name in _FORMS else f"{SYMBOLS.get(name, name)} = {text}"

    return ", ".join(described(name) for name in names if settings.get(name) is not None)


@lru_cache(maxsize=8)
def shown_settings(
    results: StudyResults, apart: tuple[str | None, ...] = ()
) -> dict[CellResults, dict[str, Any]]:
    """Each cell's settings. Its method's own parameters, unless kept `apart`, go into the method's name.

    That name is marked if the method is always told some of the truth.
    """
    namesakes: dict[str, list[CellResults]] = {}
    for cell in results.cells:
        namesakes.setdefault(cell.settings["method"], []).append(cell)
    shown = {}
    for name, cells in namesakes.items():
        own = [
            key
            for key in dict.fromkeys(key for cell in cells for key in cell.record["parameters"])
            if key not in apart
        ]
        differing = [key for key in own if len({cell.settings.get(key) for cell in cells}) > 1]
        mark = told_mark(results) * all(cell.told for cell in cells)
        for cell in cells:
            detail = describe(cell.settings, differing).replace(f"{name}.", "")
            others = {key: value for key, value in cell.settings.items() if key not in own}
            shown[cell] = others | {"method": f"{name} ({detail}){mark}" if detail else name + mark}
    return {cell: shown[cell] for cell in results.cells}


def varying(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    """The settings that tell these rows apart."""

    def count(*names: str) -> int:
        return len({tuple(row.get(name) for name in names) for row in rows if row.get(names[0]) is not None})

    names = [name for name in dict.fromkeys(key for row in rows for key in row) if count(name) > 1]
    return [name for name in names if name not in _OFTEN_IMPLIED or count(name, "target") > count("target")]


@lru_cache(maxsize=8)
def shown_axes(results: StudyResults) -> list[str]:
    return varying(list(shown_settings(results).values()))


def cell_label(results: StudyResults, cell: CellResults) -> str:
    return describe(shown_settings(results)[cell], shown_axes(results) or MAIN_SETTINGS[1:])


def shared_label(results: StudyResults) -> str:
    """The main settings that all cells have in common."""
    shared = [name for name in MAIN_SETTINGS if all(name in cell.settings for cell in results.cells)]
    settings = results.cells[0].settings
    return describe(
        settings, [name for name in shared if name not in results.axes and settings[name] != "paper"]
    )


def told_note(results: StudyResults) -> str:
    """Which methods are told what of the truth; empty if none is."""
    told: dict[str, dict[str, None]] = {}
    for cell in results.cells:
        for fact in cell.told:
            told.setdefault(fact, {})[cell.settings["method"]] = None
    facts = "; ".join(f"{fact} ({', '.join(methods)})" for fact, methods in told.items())
    return f"{told_mark(results)} Told the truth about {facts}.".strip() if told else ""


def told_mark(results: StudyResults) -> str:
    """There is none if it would be on every cell."""
    return "" if all(cell.told for cell in results.cells) else TOLD


def rounded(value: float, error: float) -> tuple[str, str]:
    """A mean and its standard error, to the error's second digit. Each is empty if it is not known."""
    if math.isnan(value):
        return "", ""
    if not 1e-12 * abs(value) < error < math.inf:
        return f"{value:.4g}", ""
    decimals = 1 - math.floor(math.log10(error))
    if -3 <= decimals <= 7:
        places = max(decimals, 0)
        return f"{round(value, decimals):.{places}f}", f"{round(error, decimals):.{places}f}"
    return f"{value:.4g}", f"{error:.2g}"


def with_error(value: float, error: float, *, signed: bool = False) -> str:
    """A mean ± its standard error.

    Examples
    --------
    >>> with_error(0.123456, 0.00234, signed=True)
    '+0.1235 ± 0.0023'
    """
    return "+" * (signed and value >= 0) + " ± ".join(filter(None, rounded(value, error)))
