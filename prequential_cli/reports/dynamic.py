"""What the report of a dynamic model adds: its lags, any feedback, its free runs and its stability."""

import math
from collections.abc import Iterator
from typing import Any, cast

import numpy as np

from prequential_cli.dynamics.feedback import Finding
from prequential_cli.dynamics.member import Member
from prequential_cli.dynamics.model import DynamicModel
from prequential_cli.dynamics.responses import steady_gain
from prequential_cli.jobs.dynamic import CONFOUNDED, DynamicEngine, compared, is_no_better
from prequential_cli.jobs.lags import lags_as_json
from prequential_cli.jobs.model import Model
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.reports.lags import lags_in_words
from prequential_cli.reports.stability import stability_json, stability_lines
from prequential_cli.words import amount, counted, listed


def dynamic_model(model: Model) -> DynamicModel:
    return cast(DynamicEngine, model.engine).model


def blocks(model: Model) -> list[Block]:
    return dynamic_blocks(dynamic_model(model))


def summary(model: Model) -> dict[str, Any]:
    return dynamic_summary(dynamic_model(model))


def dynamic_blocks(dynamic: DynamicModel) -> list[Block]:
    record = [*_lag_lines(dynamic), *_feedback_lines(dynamic)]
    return [*record, "", *_free_run_blocks(dynamic), "", *stability_lines(dynamic), *_gain_lines(dynamic)]


def dynamic_summary(dynamic: DynamicModel) -> dict[str, Any]:
    """With several outputs, a figure that each has is a list."""
    selection = dynamic.model_list.selection
    feedback = dynamic.feedback
    names = np.array(_inputs(dynamic), str)
    own, linear, constant = _rmse(dynamic)
    scales = dynamic.found.scaling.scales[: len(own)]

    def by_output(values: Any) -> Any:
        return values[..., 0][()] if len(own) == 1 else values

    levels = np.array([member.levels.mean(axis=0) for member in dynamic.model_list.members])
    return {
        "rows_learned": np.count_nonzero(dynamic.series.complete(dynamic.one_step_lags)),
        "noise_sd": dynamic.predictors[0].noise_sd,
        "lags": lags_as_json(dynamic.lags),
        "one_step_lags": lags_as_json(dynamic.one_step_lags),
        "lags_at_edge": dynamic.found.is_at_edge,
        "starting_values": dynamic.lags.reach,
        "recordings": np.count_nonzero(dynamic.series.starts),
        "feedback": {
            "detected": feedback.is_closed_loop,
            "identifiable": all(feedback.is_excited),
            "reacting_inputs": names[np.array(feedback.reacts, bool)].tolist(),
            "unexcited_inputs": names[~np.array(feedback.is_excited, bool)].tolist(),
        },
        "free_run": {
            "members": [
                {
                    "model": _kind(member),
                    "regressors": member.structure.lags.names(dynamic.signals),
                    "weight": by_output(weights),
                }
                for member, weights in _weighted(dynamic)
            ],
            "horizon": selection.comparison.horizon,
            "rmse": by_output(own),
            "linear_rmse": by_output(linear),
            "constant_rmse": by_output(constant),
            "beats_linear": by_output(~np.vectorize(is_no_better)(own, linear)),
            "beats_constant": by_output(~np.vectorize(is_no_better)(own, constant)),
            "network_share": by_output(selection.network_share),
            "level": by_output(scales * np.sum(selection.weights * levels, axis=0)),
            "rmse_by_step": by_output(scales * np.sqrt(selection.errors.variances)),
        },
        "stability": stability_json(dynamic.stability),
        "gains": _gains(dynamic),
    }


def _inputs(dynamic: DynamicModel) -> list[str]:
    return dynamic.signals[dynamic.series.output_count :]


def _weighted(dynamic: DynamicModel) -> list[tuple[Member, np.ndarray]]:
    members = zip(dynamic.model_list.members, dynamic.model_list.selection.weights, strict=True)
    return [(member, weights) for member, weights in members if weights.any()]


def _rmse(dynamic: DynamicModel) -> np.ndarray:
    """Of the list, a linear model and a constant, for each output, in its own units."""
    _, *figures = dynamic.model_list.selection.comparison
    return np.array(figures) * dynamic.found.scaling.scales[: dynamic.series.output_count]


def _lag_lines(dynamic: DynamicModel) -> Iterator[str]:
    how = " They were chosen from the record; for the track record, from earlier rows only."
    yield f"Lags: {lags_in_words(dynamic.lags)}." + how * (dynamic.settings.lags is None)
    if dynamic.one_step_lags != dynamic.lags:
        yield f"One step ahead, more lags average the noise away: {lags_in_words(dynamic.one_step_lags)}."
    if dynamic.found.narrowed_to:
        lags, *delays = dynamic.found.narrowed_to
        also = "".join(f", and delays up to {delay}" for delay in delays)
        yield f"So few rows are unbroken that the search took only lags up to {lags}{also}."
    elif dynamic.found.is_at_edge:
        yield "That is at the edge of the search. Raise --max-lag or --max-delay to look beyond it."
    if (stretches := np.count_nonzero(dynamic.series.starts)) > 1:
        yield f"The rows are in {stretches:,} separate recordings or stretches; no lag reaches across two."


def _feedback_lines(dynamic: DynamicModel) -> Iterator[str]:
    feedback = dynamic.feedback
    inputs = np.array(_inputs(dynamic), str)
    targets = listed(dynamic.signals[: dynamic.series.output_count])

    def those(flags: Any) -> str:
        return listed(inputs[np.array(flags, bool)].tolist()) if any(flags) else ""

    def found(finding: Finding) -> str:
        return those([each == finding for each in feedback.findings])

    if names := those(feedback.reacts):
        yield (
            f"Feedback: {names} reacted to {targets}, as under a controller. So as not to learn the "
            "controller, the models are fitted one step ahead, and not to their free runs."
        )
    if names := those(np.less(dynamic.lags.delays, feedback.earliest_lags)):
        yield f"Warning: your lags take {names} in the same step, which learns the controller."
    if names := found(Finding.CONFOUNDED):
        yield (
            f"Warning: there is too little excitation in {names}. {CONFOUNDED} Log it again with a dither or "
            "with changes of set point. If there was no controller, give --lags with a delay of 0."
        )
    if names := found(Finding.AMBIGUOUS):
        yield (
            f"Warning: {targets} and {names} move closely together in the same step, taken to be the "
            f"plant's doing. Feedback with too little excitation would look the same. "
            f"{CONFOUNDED} If there was no controller, give --lags with a delay of 0."
        )
    if names := found(Finding.CONSTANT):
        yield f"Warning: there is no excitation in {names}, whose effect cannot be identified."


def _free_run_blocks(dynamic: DynamicModel) -> Iterator[Block]:
    selection = dynamic.model_list.selection
    targets = dynamic.signals[: dynamic.series.output_count]
    yield (
        f"A free run takes {counted(dynamic.lags.reach, 'starting value')} of {listed(targets)}. It averages "
        f"the best of {counted(selection.tried, 'model')}, weighted by their errors on held-out stretches:"
    )
    rows = [
        [_kind(member), _lags_in_brief(member, dynamic.signals), *(f"{weight:.0%}" for weight in weights)]
        for member, weights in _weighted(dynamic)
    ]
    yield Table(["model", "lags", *(["weight"] if len(targets) == 1 else targets)], rows, text_columns=2)
    yield f"In held-out runs of {counted(selection.comparison.horizon, 'step')}:"
    for target, figures in zip(targets, _rmse(dynamic).T, strict=True):
        yield f"- {compared(target, *figures)}"
    if dynamic.feedback.is_closed_loop:
        yield "A run lacks the controller that held the output, so even the true model may do badly here."


def _kind(member: Member) -> str:
    structure = member.structure
    if not member.horizon:
        return "last value" if structure.integrates else "constant"
    if structure.is_linear:
        form = "ARMAX" if structure.noise_lags else "ARX" if member.horizon == 1 else "output error"
        form = f"linear ({form})"
    elif structure.is_filtered:
        form = "Wiener"
    else:
        form = f"network of {structure.units}" if structure.units else "polynomial"
    return (
        form + ", integrating" * structure.integrates + ", drifting" * bool(np.max(member.level_weight) > 0.5)
    )


def _lags_in_brief(member: Member, signals: list[str]) -> str:
    lags = member.structure.lags
    outputs = len(signals) - len(lags.inputs)
    groups = zip(
        [", ".join(signals[:outputs]), *signals[outputs:]], [lags.outputs, *lags.inputs], strict=True
    )
    return "; ".join(f"{name} {_span(steps)}" for name, steps in groups if steps)


def _span(steps: tuple[int, ...]) -> str:
    is_unbroken = len(steps) > 2 and steps[-1] - steps[0] == len(steps) - 1
    return f"{steps[0]}–{steps[-1]}" if is_unbroken else ",".join(map(str, steps))


def _gains(dynamic: DynamicModel) -> list[dict[str, Any]]:
    """Only a stable plant has any."""
    if dynamic.stability.verdict != "stable":
        return []
    _, (value,), (lower,), (upper,) = steady_gain(dynamic.model_list)
    return [
        {
            "target": dynamic.signals[at[0]],
            "input": _inputs(dynamic)[at[1]],
            "gain": gain,
            "lower": lower[at],
            "upper": upper[at],
        }
        for at, gain in np.ndenumerate(value)
        if dynamic.feedback.is_excited[at[1]] and math.isfinite(upper[at])
    ]


def _gain_lines(dynamic: DynamicModel) -> Iterator[Block]:
    if gains := _gains(dynamic):
        rows = [
            [each["input"], each["target"], *(amount(each[key]) for key in ("gain", "lower", "upper"))]
            for each in gains
        ]
        yield ""
        yield "Steady-state gains of the plant, linearised along the record, with 95% intervals:"
        yield Table(["from", "to", "gain", "lower", "upper"], rows, text_columns=2)
