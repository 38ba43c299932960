"""Whether a record was logged under feedback, and whether it can then tell the plant from the controller.

An input that is set from outside can be foretold from its own past as well as from the outputs' too. If past
outputs do help (Granger, 1969; Caines and Chan, 1975), the input reacts to them.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc

from prequential_cli.arrays import Floats
from prequential_cli.dynamics.runs import in_stretches
from prequential_cli.dynamics.series import Delays, Lags, Series


@dataclass(frozen=True)
class FeedbackTest:
    """The settings of the test. SDs are those of standardised signals."""

    most_rows: int = 20_000
    most_order: int = 12
    """Lags of each signal, if the rows allow."""
    rows_per_regressor: int = 8
    significance: float = 1e-3
    least_share: float = 0.012
    """Of the variance of an input's news that past outputs must explain, in stretches held out in turn: a
    controller keeps to one law, and long records are sure of trifles."""
    stretches: int = 4
    smooth: float = 1e-3
    """An input that its own past foretells to within this is a sweep or a few tones, with no noise in it."""
    recent_lags: int = 2
    """These are also tested alone, which finds a simple controller in fewer rows."""
    orders: tuple[int, ...] = (0, 1, 2, 3, 4, 6, 12)
    evidence: float = 2.0
    """The orders among which Schwarz's criterion chooses, and the margin by which it must prefer an
    account."""
    strong_evidence: float = 20.0
    level_spans: tuple[int, ...] = (32, 128)
    """An input's own past includes its running means over so many steps."""
    white: float = 0.9
    """An input is white if its own past leaves this share of its SD."""
    least_excitation: float = 4.0
    """The input's own part, as a share of the SD of its news, times the root of the rows: about the t
    statistic with which the plant's gain could be told from the controller's."""
    ample_excitation: float = 0.2
    """That share is enough in a record of any length."""
    computed: float = 0.005
    """Under that share, the input was computed from the outputs: no plant has so little noise."""
    rounding: float = 1e-6
    """Smaller SDs count as zero."""


TEST = FeedbackTest()


class Finding(StrEnum):
    """What the record shows of one input."""

    FREE = "free"
    """It is set from outside."""
    REACTS = "reacts"
    """It reacts to the outputs, but also moves by itself, enough for its effect to be learned."""
    REACTS_LATER = "reacts later"
    """The same, but the plant, and not the reaction, links it with the outputs within one step."""
    CONFOUNDED = "confounded"
    """It does little but react."""
    AMBIGUOUS = "ambiguous"
    """It moves closely with the outputs in the same step, and either might be following the other."""
    CONSTANT = "constant"


class Feedback(NamedTuple):
    """A finding for each input."""

    findings: tuple[Finding, ...]

    @property
    def reacts(self) -> list[bool]:
        return [
            finding in (Finding.REACTS, Finding.REACTS_LATER, Finding.CONFOUNDED) for finding in self.findings
        ]

    @property
    def earliest_lags(self) -> Delays:
        """1 for an input whose value in the same step would teach a model the controller, and otherwise 0."""
        return tuple(int(finding in (Finding.REACTS, Finding.CONFOUNDED)) for finding in self.findings)

    @property
    def is_excited(self) -> list[bool]:
        return [finding in (Finding.FREE, Finding.REACTS, Finding.REACTS_LATER) for finding in self.findings]

    @property
    def is_closed_loop(self) -> bool:
        return any(self.reacts)

    @property
    def is_confounded(self) -> bool:
        """Whether the record cannot tell the plant from a controller."""
        return Finding.CONFOUNDED in self.findings or Finding.AMBIGUOUS in self.findings

    def given(self, delays: Delays) -> "Feedback":
        """With a user's delays. One of 0 says that it is the outputs that follow the input."""
        in_doubt = Finding.CONFOUNDED, Finding.AMBIGUOUS
        each = zip(self.findings, delays, strict=True)
        return Feedback(
            tuple(Finding.FREE if found in in_doubt and not delay else found for found, delay in each)
        )


def detect_feedback(series: Series) -> Feedback:
    """Test each input of `series`.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> y, u = np.zeros((2, 500))
    >>> for t in range(1, 500):
    ...     y[t] = 0.9 * y[t - 1] + 0.5 * u[t - 1] + random.normal()
    ...     u[t] = -0.8 * y[t] + random.normal()
    >>> detect_feedback(Series.of(y, u)).is_closed_loop
    True
    """
    scaled = series.standardised()
    findings = [
        Finding.FREE if moves else Finding.CONSTANT for moves in map(np.any, np.nan_to_num(scaled.inputs).T)
    ]
    for order in range(TEST.most_order, 0, -1):
        lags = Lags(order, order, (1,) * series.input_count)
        rows = in_stretches(
            np.flatnonzero(scaled.complete(lags, Lags.smallest(series.input_count))), TEST.most_rows
        )
        if series.input_count and len(rows) >= TEST.rows_per_regressor * order * series.signals.shape[1]:
            past = scaled.regressors(lags, rows).reshape(len(rows), -1, order)
            for at in np.flatnonzero(np.array(findings) == Finding.FREE).tolist():
                findings[at] = _test(
                    past, scaled.signals[rows], series.output_count + at, series.output_count
                )
            break
    return Feedback(tuple(findings))


def _test(past: Floats, present: Floats, signal: int, outputs: int) -> Finding:
    """`past` is laid out (row, signal, lag). What an input's own past leaves of it is its *news*."""
    rows = len(present)
    values = present[:, signal]
    own_past = _own_past(past[:, outputs:], signal - outputs)
    others = np.column_stack([values, present[:, :outputs], past[:, :outputs].reshape(rows, -1)])
    left = _residuals(own_past, others)
    news = left[:, 0]
    past_outputs = left[:, 1 + outputs :].reshape(rows, outputs, -1)
    if news.std() < TEST.smooth:
        return Finding.FREE

    # An output that follows its input at once looks like an input that follows its output. But the plant's
    # memory would show in the input of a loop, and no linear controller holds still under noise.
    is_held = np.median(np.abs(np.diff(values))) == 0
    is_set_from_outside = is_held or news.std() > TEST.white * values.std()
    own_part = _residuals(left[:, 1:], news).std() / news.std()
    is_excited = is_set_from_outside or own_part > min(
        TEST.least_excitation / rows**0.5, TEST.ample_excitation
    )
    reacting = Finding.REACTS if is_excited else Finding.CONFOUNDED
    accounts = _Accounts(past, present, signal, outputs)
    for lags in (TEST.recent_lags, None):
        is_sure = _p_value(past_outputs[:, :, :lags].reshape(rows, -1), news) < TEST.significance / 2
        joint_past = np.hstack([own_past, past[:, :outputs, :lags].reshape(rows, -1)])
        if is_sure and _held_out(joint_past, values) < (1 - TEST.least_share) * _held_out(own_past, values):
            is_prompt = is_excited and accounts.plant_margin() > TEST.strong_evidence
            return Finding.REACTS_LATER if is_prompt else reacting
    if not is_held and accounts.favour_controller():
        return reacting
    if is_excited:
        return Finding.FREE
    return Finding.CONFOUNDED if own_part < TEST.computed else Finding.AMBIGUOUS


def _own_past(inputs: Floats, position: int) -> Floats:
    """All that an input set from outside might be foretold by, and that the outputs could stand in for."""
    clock = np.linspace(-1, 1, len(inputs))[:, None]
    latest = inputs[:, position, : TEST.recent_lags]
    sweeping = [latest * clock, latest * clock**2]  # a sweep's autoregression changes with time
    rows = np.arange(len(inputs))
    sums = np.cumsum(inputs[:, :, 0], axis=0)
    levels = [(sums - sums[np.maximum(rows - span, 0)]) / span for span in TEST.level_spans]
    return np.hstack([inputs.reshape(len(inputs), -1), clock**0, *sweeping, *levels])


class _Accounts:
    """Two accounts of a link between an input and the outputs in one step: the plant, or a controller.

    Each describes the outputs and the input together, and is judged by Schwarz's criterion.
    """

    def __init__(self, past: Floats, present: Floats, signal: int, outputs: int) -> None:
        self.rows, signals, self.order = past.shape
        data = np.column_stack([present, past.reshape(self.rows, -1)])
        self.gram = np.cov(data.T) + TEST.rounding**2 * np.eye(data.shape[1])
        self.places = signals + np.arange(signals * self.order).reshape(signals, self.order)
        self.signal = signal
        self.targets = list(range(outputs))
        self.other_inputs = [other for other in range(outputs, signals) if other != signal]
        self.delayed_plant = self._criterion(self.targets, [], self.order)
        self.prompt_plant = self._criterion(self.targets, [signal], self.order)

    def favour_controller(self) -> bool:
        """Whether a simple controller explains the record better than an open loop does.

        A small margin will do where there is a link, since taking that for the plant's would do harm.
        """
        closed = self.delayed_plant + self._criterion([self.signal], self.targets, TEST.recent_lags)
        opened = min(self.prompt_plant, self.delayed_plant) + self._criterion([self.signal], [], 0)
        is_linked = self.prompt_plant < self.delayed_plant - TEST.evidence
        margin = TEST.evidence if is_linked else TEST.strong_evidence
        return closed < opened - margin and self.plant_margin() < TEST.evidence

    def plant_margin(self) -> float:
        """By how much the plant explains the link better, if the input may react to earlier outputs."""
        prompt_controller = self.delayed_plant + self._criterion([self.signal], self.targets, self.order)
        return prompt_controller - self.prompt_plant - self._criterion([self.signal], [], self.order)

    def _criterion(self, explained: list[int], given: list[int], output_lags: int) -> float:
        """The least, over the lags of the outputs and of the inputs."""
        of_outputs, of_inputs = np.split(self.places, [len(self.targets)])
        values = []
        for own, driving in product(TEST.orders, repeat=2):
            if own <= output_lags:
                used = [*self.other_inputs, *given, *of_outputs[:, :own].flat, *of_inputs[:, :driving].flat]
                joint, alone = (
                    np.linalg.slogdet(self.gram[np.ix_(at, at)])[1] for at in (used + explained, used)
                )
                values.append(self.rows * (joint - alone) + np.log(self.rows) * len(used) * len(explained))
        return float(min(values))


def _p_value(x: Floats, y: Floats) -> float:
    """Of the hypothesis that `x` tells nothing of `y`, by a score test that allows for uneven variance."""
    statistic = len(y) - np.sum(_residuals(x * y[:, None], np.ones(len(y))) ** 2)
    return float(chdtrc(x.shape[1], max(statistic, 0.0)))


def _held_out(x: Floats, y: Floats) -> float:
    """The geometric mean, over stretches, of the variance that the other stretches' regression leaves."""
    variances = [
        np.var(y[held] - x[held] @ _coefficients(np.delete(x, held, axis=0), np.delete(y, held)))
        for held in np.array_split(np.arange(len(y)), TEST.stretches)
    ]
    return float(np.exp(np.log(np.add(variances, TEST.rounding**2)).mean()))


def _coefficients(x: Floats, y: Floats) -> Floats:
    return np.linalg.lstsq(x, y, rcond=TEST.rounding)[0]


def _residuals(x: Floats, y: Floats) -> Floats:
    return y - x @ _coefficients(x, y)
