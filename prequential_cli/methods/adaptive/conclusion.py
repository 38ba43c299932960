"""From rows to a predictor: prepare them, choose the responses, and note what was found."""

import math
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.forecast import Forecast, mixed
from prequential_cli.core.inputs import Input
from prequential_cli.core.rows import Rows, forgetting
from prequential_cli.errors import InputError
from prequential_cli.methods.adaptive import responses
from prequential_cli.methods.adaptive.bounds import Bounds
from prequential_cli.methods.adaptive.encoding import Encoder
from prequential_cli.methods.adaptive.families import Gaussian
from prequential_cli.methods.adaptive.findings import Findings
from prequential_cli.methods.adaptive.memory import Memory, best_memory
from prequential_cli.methods.adaptive.pilot import Data, Fit
from prequential_cli.methods.adaptive.predictor import AdaptivePredictor
from prequential_cli.methods.adaptive.responses import Choice
from prequential_cli.methods.adaptive.sample import sample_of
from prequential_cli.methods.adaptive.settings import Settings
from prequential_cli.methods.adaptive.wild import wild_rows
from prequential_cli.numerics.threads import one_blas_thread


class Task(NamedTuple):
    inputs: list[Input]
    response: str
    settings: Settings
    thorough: bool


class Conclusion(NamedTuple):
    """With what the predictor made of the judged rows while they were held out."""

    predictor: AdaptivePredictor
    weight_unit: float
    numbers: Ints  # of the judged rows, as they were given
    errors: Floats  # of the mean
    memory: Memory  # what they suggest forgetting


@one_blas_thread()
def concluded(
    rows: Rows, task: Task, *, first: int = 0, half_life: float = math.inf, watch: bool = False
) -> Conclusion:
    """From the row `first` on. With `watch`, it also looks for a change in the process."""
    remembered = forgetting(rows.pick(slice(first, None)), half_life)
    first = len(rows.y) - len(remembered.y)
    data, weight_unit, set_aside = _prepared(remembered, first, task)
    choice = responses.choose(data, task.response, thorough=task.thorough)
    held_out = mixed([fit.forecast() for fit in choice.fits], choice.weights)
    errors, noise_sd = _errors_and_noise(choice, held_out.mean)
    findings = Findings(
        responses=_response_weights(choice),
        members=_member_weights(choice),
        inclusion=_inclusion(choice) if task.thorough else np.empty(0),
        set_aside=set_aside,
        change=None,
        half_life=half_life,
        first_remembered=first,
        noise_sd=noise_sd,
    )
    memories = (_memory(fit) for fit in (choice.gate, choice.leader) if fit and watch)
    memory = next((memory for memory in memories if memory != Memory()), Memory())
    predictor = AdaptivePredictor(
        encoder=data.encoder,
        gate=choice.gate and choice.gate.regression,
        regressions=[fit.regression for fit in choice.fits],
        weights=choice.weights,
        bounds=_bounds(choice, data.y, held_out),
        found=findings._replace(change=memory.change),
    )
    return Conclusion(predictor, weight_unit, (choice.gate or choice.leader).data.numbers, errors, memory)


def _prepared(rows: Rows, first: int, task: Task) -> tuple[Data, float, Ints]:
    """The rows as a fit takes them, the weight there of a row of weight 1, and the rows set aside."""
    if not rows.weights.any():
        raise InputError("every row's weight is zero, so there is nothing to learn from.")
    (x, y, weights), numbers, weight_unit = sample_of(rows)
    encoder = Encoder.of(x, task.inputs, warp=task.settings.warped)
    data = Data(encoder, encoder.design(x), y, weights, first + numbers, task.settings)
    wild = wild_rows(data.design.warped, y)
    if y.min() > 0:  # a slip of the decimal point may show only on this scale
        wild = np.union1d(wild, wild_rows(data.design.warped, np.log(y)))
    set_aside = np.sort(data.numbers[wild])
    if len(wild):
        data = data.pick(np.delete(np.arange(len(y)), wild))
    return data, weight_unit, set_aside


def _response_weights(choice: Choice) -> dict[str, float]:
    if choice.gate:
        return {"zero-inflated": 1.0}
    return {fit.family.name: weight for fit, weight in zip(choice.fits, choice.weights.tolist(), strict=True)}


def _member_weights(choice: Choice) -> dict[str, float]:
    members: dict[str, float] = defaultdict(float)
    for fit, share in zip(choice.fits, choice.weights.tolist(), strict=True):
        for name, weight in fit.regression.weights.items():
            members[name] += share * weight / sum(fit.regression.weights.values())
    return {name: weight for name, weight in sorted(members.items(), key=lambda pair: -pair[1]) if weight}


def _inclusion(choice: Choice) -> Floats:
    def of(fit: Fit) -> Floats:
        encoder = fit.data.encoder
        shares = np.zeros(len(fit.data.encoder.inputs))
        np.maximum.at(shares, encoder.owners, fit.regression.terms.inclusion(fit.data.design))
        return np.maximum(shares, fit.labels.inclusion_by_input(encoder))

    of_size = choice.weights @ [of(fit) for fit in choice.fits]
    return np.maximum(of_size, of(choice.gate)) if choice.gate else of_size


def _errors_and_noise(choice: Choice, held_out_mean: Floats) -> tuple[Floats, float]:
    """The held-out errors, of the gate if there is one, and the noise SD of y."""
    leader = choice.leader
    gate = choice.gate
    errors = leader.data.y - held_out_mean
    inflation = 1 + leader.held_out.uncertainty if isinstance(leader.family, Gaussian) else 1.0
    noise_sd = _root_mean_square(errors / np.sqrt(inflation), leader.data.weights)
    if not gate:
        return errors, noise_sd
    errors = gate.data.y - gate.forecast().mean
    size = _root_mean_square(held_out_mean, leader.data.weights)
    return errors, math.hypot(
        noise_sd * gate.data.y.mean() ** 0.5, size * _root_mean_square(errors, gate.data.weights)
    )


def _root_mean_square(values: Floats, weights: Floats) -> float:
    largest = np.abs(values).max() or 1.0  # keeps the squares in range
    return float(largest * np.sqrt(np.average((values / largest) ** 2, weights=weights)))


def _bounds(choice: Choice, y: Floats, held_out: Forecast) -> Bounds:
    if not isinstance(choice.leader.family, Gaussian):
        return Bounds()
    if not choice.gate:
        return Bounds.of(y, held_out)
    bounds = Bounds.of(y[y != 0], held_out)
    return bounds._replace(low=bounds.low_inside)


def _memory(fit: Fit) -> Memory:
    data = fit.data
    held_out = fit.held_out
    if fit.family.is_iterative:
        forecast = fit.forecast()
        residuals = (data.y - forecast.mean) / np.hypot(forecast.sd, 0.5 * forecast.sd.mean())
    else:
        residuals = fit.family.working(data.y, data.weights, None).target - held_out.mean
    order = np.argsort(data.numbers)
    x = np.column_stack([held_out.mean, data.design.warped[:, ~data.encoder.categorical]])
    weights = fit.family.working(data.y, data.weights, held_out.mean).weights
    parameters = float(np.sum(1 - 1 / (1 + weights * held_out.uncertainty)))
    return best_memory(data.numbers[order], residuals[order], x[order], parameters=parameters)
