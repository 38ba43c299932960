"""Evidence on whether a model's free runs are stable: its poles, its rate, and its bounds."""

import math
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.runs import Runs
from prequential_cli.dynamics.series import Lags, Series
from prequential_cli.dynamics.simulator import Simulator
from prequential_cli.numerics.compiled import leaf_kernel

TRIAL_STEPS = 3000
_POLE_POINTS = 400
_RATE_ROWS, _RATE_STEPS, _RATE_RUN = 5000, 20_000, 199
_LEAST_MARGIN = 0.002
_FOLDED = 20.0  # runs that stay near the data while a gap could grow by exp(this) are being folded back
_HOLDS = (1, 10, 100)  # steps for which the random test inputs keep a value


class Stability(NamedTuple):
    """`verdict` is stable, marginal, unstable or chaotic."""

    verdict: str
    rate: float  # two nearby free runs part by the factor exp(rate) a step: the largest Lyapunov exponent
    margin: float  # a rate nearer to 0 than this cannot be told from it
    poles: np.ndarray  # complex: of the model linearised at points along the record, a row for each
    mean_poles: np.ndarray  # of the mean of those linear models, largest first
    bounded: bool  # whether the output stayed bounded for all test inputs in the observed range
    reached: Floats  # the lowest and highest output in those tests

    @property
    def pole_radii(self) -> Floats:
        """The largest modulus of a pole at each point."""
        return np.abs(self.poles).max(axis=1, initial=0.0)


def assess(simulator: Simulator, all_runs: Runs, series: Series, lags: Lags) -> Stability:
    runs = all_runs.at_most(_RATE_ROWS)
    points = runs.regressors[:: len(runs.output) // _POLE_POINTS + 1]
    feedback = simulator.feedback(points, lags.output_lags)
    rate, stay = _along_free_runs(simulator, runs)
    if rate > _LEAST_MARGIN:  # runs that part go their own ways, so more of them tell more
        rate, stay = _along_free_runs(simulator, runs.taken(np.arange(_RATE_ROWS) % len(runs.output)))
    margin = _margin(runs, rate)
    bounded, reached = _bounds(simulator, series, lags, runs)
    if abs(rate) <= margin:
        verdict = "marginal"
    else:
        is_curved = np.ptp(feedback, axis=0).max(initial=0.0) > 0.1
        is_held = (bounded and np.ptp(reached) < 3 * np.ptp(runs.output)) or rate * stay > _FOLDED
        verdict = "stable" if rate < 0 else "chaotic" if is_curved and is_held else "unstable"
    return Stability(verdict, rate, margin, _poles(feedback), _poles(feedback.mean(axis=0)), bounded, reached)


def _poles(feedback: Floats) -> np.ndarray:
    """The roots of zⁿ − a₁zⁿ⁻¹ − … − aₙ for each row of coefficients a, largest first."""
    order = feedback.shape[-1]
    companion = np.zeros((*feedback.shape, order)) + np.eye(order, k=-1)
    companion[..., :1, :] = feedback[..., None, :]
    poles = np.linalg.eigvals(companion).astype(complex)
    return np.take_along_axis(poles, np.argsort(-np.abs(poles), kind="stable"), axis=-1)


def parting_rate(simulator: Simulator, regressors: Floats, output_lags: int) -> float:
    """The mean log growth, for each step, of a small gap between two runs through `regressors`."""
    feedback = simulator.feedback(regressors, output_lags)
    return _growth_rate(feedback, np.ones(output_lags)) if output_lags else -math.inf


def _along_free_runs(simulator: Simulator, runs: Runs) -> tuple[float, float]:
    """The rate on the record's inputs, and the mean number of steps for which a run stays near the data.

    Where it has left them, the record's own rows stand in.
    """
    runs = runs.cut(_RATE_RUN)
    path = simulator.run(runs)[1]
    low, high = runs.regressors.min(axis=0), runs.regressors.max(axis=0)
    slack = 0.1 * (high - low)
    is_inside = ((low - slack <= path) & (path <= high + slack)).all(axis=1, keepdims=True)
    rate = parting_rate(simulator, np.where(is_inside, path, runs.regressors), runs.output_lags)
    return rate, is_inside.sum() / runs.restarts.sum()


@leaf_kernel
def _growth_rate(feedback: Floats, gap: Floats) -> float:
    """Benettin's method: `gap` is carried through the linearised model, and rescaled at each step.

    The rows are gone through again and again, so that the gap's first direction is forgotten.
    """
    rows, order = feedback.shape
    steps, total = rows * (_RATE_STEPS // rows + 1), 0.0
    for step in range(2 * steps):
        newest = 0.0
        for lag in range(order):
            newest += feedback[step % rows, lag] * gap[lag]
        squares = newest**2
        for lag in range(order - 1, 0, -1):
            gap[lag] = gap[lag - 1]
            squares += gap[lag] ** 2
        gap[0] = newest
        if squares == 0.0:
            return -np.inf
        for lag in range(order):
            gap[lag] /= math.sqrt(squares)
        if step >= steps:
            total += math.log(squares) / 2
    return total / steps


def _margin(runs: Runs, rate: float) -> float:
    """How near to 0 a rate has to be, judged by a linear model of the same rows.

    Least squares puts a pole that is on the unit circle inside it, by up to 3.5 standard errors or 25 / rows
    (Dickey and Fuller), so the margin is wider on that side. If the linear model's own slowest pole may be on
    the circle, a curved one may merely have fitted the wandering that follows, and gets the widest margin.
    """
    linear_rate, error = _linear_rate(runs)
    widest = min(25 / len(runs.output), 0.15)
    margin = widest if rate < 0 and abs(linear_rate) < 2.5 * error else (3.5 if rate < 0 else 2.0) * error
    return max(_LEAST_MARGIN, min(margin, widest))


def _linear_rate(runs: Runs) -> tuple[float, float]:
    """The log modulus of the slowest pole by least squares, and its standard error by the delta method."""
    x, y = runs.regressors - runs.regressors.mean(axis=0), runs.output - runs.output.mean()
    spreads = np.where(x.any(axis=0), np.abs(x).max(axis=0), 1.0)
    inverse = np.linalg.pinv(x / spreads, rcond=1e-9) / spreads[:, None]
    coefficients, order = inverse @ y, runs.output_lags
    pole, degrees = _poles(coefficients[:order])[0] if order else 0.0, np.arange(order)[::-1]
    slope = order * pole**order - (coefficients[:order] * degrees) @ pole**degrees  # z·p′(z)
    if not slope:
        return -math.inf, 0.0
    error = (y - x @ coefficients).std() * np.linalg.norm((pole**degrees / slope).real @ inverse[:order])
    return math.log(abs(pole)), float(error)


def _bounds(simulator: Simulator, series: Series, lags: Lags, runs: Runs) -> tuple[bool, Floats]:
    """Long runs from several states of the record, with inputs held at their ends or jumping at random."""
    random, rows = np.random.default_rng(0), TRIAL_STEPS + lags.reach
    low, high = np.nanmin(series.signals, axis=0), np.nanmax(series.signals, axis=0)
    jumps = [random.uniform(size=(rows // hold + 1, len(low))).repeat(hold, axis=0)[:rows] for hold in _HOLDS]
    tests = [np.zeros((rows, len(low))), np.ones((rows, len(low))), jumps[1].round(), *jumps]
    starts = np.linspace(0, len(runs.output) - 1, len(tests)).astype(int)
    outputs = []
    for shares, start in zip(tests, starts, strict=True):
        trial = Runs.of(Series(low + shares * (high - low), np.arange(rows) == 0), lags)
        trial.regressors[0, : lags.output_lags] = runs.regressors[start, : lags.output_lags]
        outputs.append(simulator.run(trial)[0])
    reached = np.array([np.fmin.reduce(outputs, axis=None), np.fmax.reduce(outputs, axis=None)])
    distances = np.abs(np.array(outputs) - (low[0] + high[0]) / 2)
    early, late = (half.max(axis=1) for half in np.array_split(distances, 2, axis=1))
    is_growing = (late > 1.3 * early) & (late > high[0] - low[0])
    return not (is_growing | np.isnan(late)).any(), reached
