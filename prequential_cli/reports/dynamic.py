"""What the report of a dynamic model adds: its lags, its free runs and its stability."""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.stability import TRIAL_STEPS, Stability
from prequential_cli.jobs.dynamic import DynamicEngine
from prequential_cli.jobs.lags import lags_as_json
from prequential_cli.jobs.model import Model
from prequential_cli.reports.blocks import Block
from prequential_cli.reports.lags import lags_in_words
from prequential_cli.words import counted, listed

_VERDICTS = {
    "stable": "stable",
    "marginal": "marginal, on the edge of stability",
    "unstable": "unstable",
    "chaotic": "chaotic, that is, unstable but folded back into its range",
}


def dynamic_model(model: Model) -> DynamicModel:
    return cast(DynamicEngine, model.engine).model


def blocks(model: Model) -> list[Block]:
    dynamic = dynamic_model(model)
    return ["", *_lag_lines(dynamic), *_free_run_lines(dynamic), "", *_stability_lines(dynamic)]


def summary(model: Model) -> dict[str, Any]:
    dynamic = dynamic_model(model)
    simulator, growth, stability = dynamic.runner()
    return {
        "lags": lags_as_json(dynamic.lags),
        "lags_at_edge": _is_at_edge(dynamic),
        "starting_values": dynamic.lags.reach,
        "recordings": np.count_nonzero(dynamic.series.starts),
        "free_run": {
            "network_share": simulator.network_share,
            "level": simulator.level,
            "rmse_by_step": growth.measured,
        },
        "stability": {
            "verdict": stability.verdict,
            "rate": stability.rate,
            "factor_per_step": math.exp(stability.rate),
            "margin": stability.margin,
            "poles": [{"real": z.real, "imag": z.imag, "modulus": abs(z)} for z in stability.mean_poles],
            "largest_pole": {"median": np.median(stability.pole_radii), "max": stability.pole_radii.max()},
            "share_outside_unit_circle": np.mean(stability.pole_radii > 1),
            "bounded": stability.bounded,
            "output_reached": stability.reached,
            "note": "This is evidence, not proof.",
        },
    }


def _is_at_edge(dynamic: DynamicModel) -> bool:
    return dynamic.tracker.is_automatic and dynamic.tracker.search.at_edge(dynamic.lags)


def _lag_lines(dynamic: DynamicModel) -> Iterator[str]:
    how = " They were chosen from all rows; for the track record, from earlier rows only."
    yield f"Lags: {lags_in_words(dynamic.lags)}." + how * dynamic.tracker.is_automatic
    search = dynamic.tracker.search
    if dynamic.tracker.is_automatic and (tried := search.narrowed(dynamic.series)) != search:
        delays = f", and delays up to {tried.delays[0][-1]}" if tried.delays else ""
        yield f"So few rows are unbroken that the search took only lags up to {tried.max_lag}{delays}."
    elif _is_at_edge(dynamic):
        yield "That is at the edge of the search. Raise --max-lag or --max-delay to look beyond it."
    if (stretches := np.count_nonzero(dynamic.series.starts)) > 1:
        yield f"The rows are in {stretches:,} separate recordings or stretches; no lag reaches across two."


def _free_run_lines(dynamic: DynamicModel) -> Iterator[str]:
    simulator, growth, _ = dynamic.runner()
    target = dynamic.tracker.signals[0]
    yield (
        f"A free run takes {counted(dynamic.lags.reach, 'starting value')} of {target}. "
        f"Expect an RMSE of about {growth.measured[-1]:.3g} after {counted(len(growth.measured), 'step')}."
    )
    if share := simulator.network_share:
        rest = f", and {1 - share:.0%} to the terms above" * (share < 1)
        yield f"Free runs give a weight of {share:.0%} to networks that were fitted for them{rest}."
    if simulator.level:
        yield f"The level of {target} drifts, so free runs keep its latest offset, {simulator.level:+.3g}."


def _stability_lines(dynamic: DynamicModel) -> Iterator[str]:
    stability = dynamic.stability
    yield f"Stability in free run: {_VERDICTS[stability.verdict]}."
    yield f"- {_rate_in_words(stability)}"
    if stability.mean_poles.size:
        radii, upper = stability.pole_radii, stability.mean_poles[stability.mean_poles.imag >= 0]
        poles = [f"{z.real:.3f} ± {z.imag:.3f}i" if z.imag else f"{z.real:.3f}" for z in upper]
        yield (
            f"- Linearised along the record, the largest pole has modulus {np.median(radii):.3f} (median; "
            f"{radii.min():.3f} to {radii.max():.3f}), above 1 at {np.mean(radii > 1):.0%} of points. "
            f"The mean linearisation has poles {listed(poles, most=6)}."
        )
    yield f"- {_bounds_in_words(dynamic)}"
    yield "This is evidence, not proof: it concerns the model, within the range of the data."


def _rate_in_words(stability: Stability) -> str:
    rate, opening = stability.rate, "Two free runs from nearby starts"
    if math.isinf(rate):
        return f"{opening} meet at once: the model does not feed on its own past."
    figure = f"the gap changes by a factor of {math.exp(rate):.3f} a step (rate {rate:+.4f})"
    if stability.verdict == "marginal":
        return f"{opening} neither meet nor part: {figure}; within {stability.margin:.2g} counts as 0."
    steps = f"{math.log(2) / abs(rate):.3g} steps"
    return (
        f"{opening} meet: {figure}, halving in {steps}."
        if rate < 0
        else f"{opening} part: {figure}, doubling in {steps}."
    )


def _bounds_in_words(dynamic: DynamicModel) -> str:
    stability, output = dynamic.stability, dynamic.series.output
    source = (
        "with inputs in the observed range" if dynamic.series.input_count else "from states of the record"
    )
    opening = f"In test runs of {TRIAL_STEPS:,} steps {source}, the output"
    if not stability.bounded and stability.verdict == "chaotic":
        return f"{opening} escaped in the end, as it can where noise blurs the edge of a chaotic range."
    if not stability.bounded:
        return f"{opening} kept growing: it was not bounded."
    return (
        f"{opening} stayed bounded, from {stability.reached[0]:.4g} to {stability.reached[1]:.4g} "
        f"(the record: {np.nanmin(output):.4g} to {np.nanmax(output):.4g})."
    )
