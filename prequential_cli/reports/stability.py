"""The verdict on a plant's stability, with its evidence."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.stability import JUDGING, Stability
from prequential_cli.words import listed

_VERDICTS = {
    "marginal": "marginal, on the edge of stability",
    "chaotic": "chaotic, that is, unstable but folded back into its range",
}


def stability_json(stability: Stability) -> dict[str, Any]:
    radii = stability.pole_radii
    lower, upper = stability.interval
    return {
        "verdict": stability.verdict,
        "rate": stability.rate,
        "factor_per_step": math.exp(stability.rate),
        "margin": stability.margin,
        "poles": [{"real": z.real, "imag": z.imag, "modulus": abs(z)} for z in stability.mean_poles],
        "largest_pole": {"median": np.median(radii), "max": radii.max(), "lower": lower, "upper": upper},
        "share_outside_unit_circle": np.mean(radii > 1),
        "bounded": stability.bounded,
        "output_reached": stability.reached,
        "note": "This is evidence, not proof.",
    }


def stability_lines(dynamic: DynamicModel) -> Iterator[str]:
    stability = dynamic.stability
    yield f"Stability in free run: {_VERDICTS.get(stability.verdict, stability.verdict)}."
    if dynamic.feedback.is_confounded:
        yield "The record shows only how the plant and its controller behave together."
        return
    if stability.verdict == "undetermined":
        yield "- The record allows models with the largest pole on either side of the unit circle."
    yield f"- {_rate_in_words(stability)}"
    if stability.mean_poles.size:
        upper = stability.mean_poles[stability.mean_poles.imag >= 0]
        poles = [f"{z.real:.3f} ± {z.imag:.3f}i" if z.imag else f"{z.real:.3f}" for z in upper]
        radii = stability.pole_radii
        varying = (
            f" Along the record the largest goes from {radii.min():.3f} to {radii.max():.3f} in modulus."
        )
        yield f"- The leading model, linearised, has poles {listed(poles, most=6)}." + varying * (
            len(radii) > 1
        )
    yield f"- {_bounds_in_words(dynamic)}"
    loop = ", without its controller," * dynamic.feedback.is_closed_loop
    yield f"This is evidence, not proof: it concerns the plant{loop} within the range of the data."


def _rate_in_words(stability: Stability) -> str:
    if math.isinf(stability.rate):
        return "Two free runs from nearby starts meet at once: the model does not feed on its own past."
    lower, upper = stability.interval
    figure = (
        f"The largest pole has modulus {math.exp(stability.rate):.3f} "
        f"(95% interval {lower:.3f} to {upper:.3f}): a gap between two free runs changes by that "
        "factor a step"
    )
    if stability.verdict in ("marginal", "undetermined"):
        return f"{figure}."
    change = "halving" if stability.rate < 0 else "doubling"
    return f"{figure}, {change} in {math.log(2) / abs(stability.rate):.3g} steps."


def _bounds_in_words(dynamic: DynamicModel) -> str:
    stability = dynamic.stability
    outputs = dynamic.series.outputs
    source = (
        "with inputs in the observed range" if dynamic.series.input_count else "from states of the record"
    )
    opening = f"In its test runs of {JUDGING.test_steps:,} steps {source}, the output"
    if not stability.bounded and stability.verdict in ("stable", "chaotic"):
        return f"{opening} escaped, as a curved model's can beyond the states that it has seen."
    if not stability.bounded:
        return f"{opening} kept growing: it was not bounded."
    ranges = [
        f"from {low:.4g} to {high:.4g} (the record: {np.nanmin(output):.4g} to {np.nanmax(output):.4g})"
        for (low, high), output in zip(stability.reached.reshape(2, -1).T, outputs.T, strict=True)
    ]
    return f"{opening} stayed bounded, {'; '.join(ranges)}."
