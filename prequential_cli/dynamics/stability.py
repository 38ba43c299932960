"""Whether the plant is stable, by the members of its list and the uncertainty of each."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State
from prequential_cli.dynamics.blending import ESCAPED
from prequential_cli.dynamics.feedback import Feedback
from prequential_cli.dynamics.linearised import Linearisation, poles
from prequential_cli.dynamics.member import Member
from prequential_cli.dynamics.series import Series


@dataclass(frozen=True)
class Judging:
    """A rate is the log of a pole's modulus."""

    reach: float = 2.0
    """Of the interval, in standard errors."""
    least_margin: float = 0.002
    """A rate nearer to 0 than this counts as 0, however long the record."""
    unit_root: float = 25.0
    """Least squares puts a pole that is on the unit circle inside it, by up to this over the rows …"""
    outward_stretch: float = 1.6
    """… or by about three standard errors, not two (Dickey and Fuller, 1979). So errors outward count
    more."""
    widest_margin: float = 0.15
    fewest_rows: int = 10
    least_vote: float = 0.15
    """A member with this share of the leader's weight fits the data, and no verdict may contradict it."""
    curved: float = 0.1
    """A model is curved if a coefficient of its linearisation varies by this much along the record."""
    folded: float = 20.0
    """A record that stays finite while a gap could grow by exp(this) is being folded back."""
    pole_points: int = 200
    test_steps: int = 3000
    holds: tuple[int, ...] = (1, 10, 100)
    """Steps for which the random test inputs keep a value."""


JUDGING = Judging()


class Stability(NamedTuple):
    """`verdict` is stable, marginal, unstable, chaotic or undetermined."""

    verdict: str
    rate: float  # two nearby free runs part by the factor exp(rate) a step: the largest Lyapunov exponent
    interval: tuple[float, float]  # 95%, for exp(rate): in a linear plant, the modulus of the largest pole
    margin: float  # a rate nearer to 0 than this cannot be told from it
    poles: np.ndarray  # complex: of the leading member linearised at points along the record, a row for each
    mean_poles: np.ndarray  # of the mean of those linear models, largest first
    bounded: bool  # whether its output stayed bounded for all test inputs in the observed range
    reached: Floats  # the lowest and highest output in those tests; with several, a column for each

    @property
    def pole_radii(self) -> Floats:
        """The largest modulus of a pole at each point."""
        return np.abs(self.poles).max(axis=1, initial=0.0)

    def state(self) -> State:
        return {
            "verdict": self.verdict,
            "rate": self.rate,
            "interval": np.array(self.interval),
            "margin": self.margin,
            "poles": np.stack([self.poles.real, self.poles.imag]),
            "mean_poles": np.stack([self.mean_poles.real, self.mean_poles.imag]),
            "bounded": self.bounded,
            "reached": self.reached,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        lower, upper = state["interval"].tolist()
        return cls(
            verdict=str(state["verdict"]),
            rate=float(state["rate"]),
            interval=(lower, upper),
            margin=float(state["margin"]),
            poles=state["poles"][0] + 1j * state["poles"][1],
            mean_poles=state["mean_poles"][0] + 1j * state["mean_poles"][1],
            bounded=bool(state["bounded"]),
            reached=state["reached"],
        )


def assess(
    members: Sequence[Linearisation],
    weights: Floats,
    *,
    one_step_rate: float,
    rows: int,
    feedback: Feedback,
    bounds: tuple[bool, Floats],
) -> Stability:
    """The members come heaviest first. Those with no weight tell only of the sampling error.

    A model with spare lags or units has spare poles, which cancel against zeros and may lie anywhere. So the
    sampling error is that of the member which pins its largest pole down best. The interval is then stretched
    over the estimates of all members that fit the data. Those that run well are not all: an unstable model
    may fit best of any one step ahead."""
    rates = np.array([member.rate for member in members])
    rate = float(np.quantile(rates, 0.5, weights=weights, method="inverted_cdf"))
    is_voter = weights >= JUDGING.least_vote * weights.max()
    votes = [*rates[is_voter], *[one_step_rate] * (one_step_rate > -JUDGING.least_margin)]
    errors = [_pole_errors(members[k]) for k in np.flatnonzero(is_voter | (weights == 0)).tolist()]
    inward, outward = min(errors, key=lambda each: sum(each) if sum(each) > 1e-12 else math.inf)
    stretch = JUDGING.outward_stretch if rate < 0 else 1.0
    lower = max(min(math.exp(rate) - JUDGING.reach * inward, math.exp(min(votes))), 0.0)
    upper = max(math.exp(rate) + JUDGING.reach * stretch * outward, math.exp(max(votes)))

    along = members[0].along
    widest = min(JUDGING.unit_root / rows, JUDGING.widest_margin) + JUDGING.least_margin
    if feedback.is_confounded or rows < JUDGING.fewest_rows:
        verdict = "undetermined"
    elif upper < 1 - JUDGING.least_margin:
        verdict = "stable"
    elif lower > 1 + JUDGING.least_margin:
        is_curved = np.ptp(along, axis=0).max() > JUDGING.curved
        is_folded = rate * rows > JUDGING.folded and not feedback.is_closed_loop
        verdict = "chaotic" if is_curved and is_folded else "unstable"
    else:
        verdict = "marginal" if 1 - 1.5 * widest < lower and upper < 1 + widest else "undetermined"
    toward_circle = upper - math.exp(rate) if rate < 0 else math.exp(rate) - lower
    return Stability(
        verdict=verdict,
        rate=rate,
        interval=(float(lower), float(upper)),
        margin=max(float(toward_circle), JUDGING.least_margin),
        poles=poles(along[:: len(along) // JUDGING.pole_points + 1]),
        mean_poles=poles(along.mean(axis=0)),
        bounded=bounds[0],
        reached=bounds[1],
    )


def _pole_errors(member: Linearisation) -> tuple[float, float]:
    """The standard errors, inward and outward, of the modulus of the mean linear model's largest pole."""
    largest = poles(member.along.mean(axis=0))[:1]
    if not largest.size:
        return 0.0, 0.0
    drawn = poles(member.draws)
    errors = np.abs(drawn[np.arange(len(drawn)), np.abs(drawn - largest).argmin(axis=1)]) - np.abs(largest)
    inward, outward = (math.sqrt(2 * np.mean(np.maximum(sign * errors, 0) ** 2)) for sign in (-1, 1))
    return inward, outward


def probe_bounds(member: Member, series: Series, rows: Ints) -> tuple[bool, Floats]:
    """Long runs from several states of the record, with inputs held at their ends or jumping at random.

    Returns whether they stayed bounded, and the lowest and highest value of each output.
    """
    random = np.random.default_rng(0)
    steps = JUDGING.test_steps
    reach = member.structure.lags.reach
    low, high = np.nanmin(series.signals, axis=0), np.nanmax(series.signals, axis=0)
    # The second half repeats the first, so that a larger output there is growth, and not a larger input.
    halves = (
        random.uniform(size=(steps // 2 // hold, len(low))).repeat(hold, axis=0) for hold in JUDGING.holds
    )
    jumps = [np.vstack([half, half]) for half in halves]
    tests = [np.zeros((steps, len(low))), np.ones((steps, len(low))), jumps[1].round(), *jumps]
    rows = rows[rows >= reach]
    outputs = []
    for shares, start in zip(tests, rows[np.linspace(0, len(rows) - 1, len(tests)).astype(int)], strict=True):
        signals = np.vstack(
            [np.nan_to_num(series.signals[start - reach : start]), low + shares * (high - low)]
        )
        trial = series._replace(signals=signals, starts=np.arange(len(signals)) == 0)
        outputs.append(member.run(trial, np.arange(reach, trial.rows))[0])
    runs = np.where(np.abs(outputs) < ESCAPED, outputs, np.nan)
    reached = np.array([extreme.reduce(runs, axis=(0, 1)) for extreme in (np.fmin, np.fmax)])
    early, late = (np.abs(half).max(axis=1) for half in np.array_split(runs, 2, axis=1))
    is_growing = (late > 1.3 * early) & (late > (high - low)[: series.output_count])
    return not (is_growing | np.isnan(late)).any(), reached
