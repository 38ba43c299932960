"""Fitting the members of a mean to one working problem, and weighting them by their held-out errors."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.rows import evenly_spread
from prequential_cli.core.weighting import stacking_weights
from prequential_cli.methods.adaptive.additive import Additive, fit_additive
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.methods.adaptive.process import Process, fit_process
from prequential_cli.methods.adaptive.regression import Member
from prequential_cli.methods.adaptive.settings import MEMBERS, Settings
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.adaptive.trees import fit_trees


class Blend(NamedTuple):
    others: dict[str, Member]
    weights: dict[str, float]
    held_out: Floats  # at the judged rows
    of_terms: Floats  # their fit there
    uncertainty: Floats  # of the terms there, had each row not been learned


class Judging(NamedTuple):
    """What every member is fitted to, and the rows on which it is judged."""

    encoder: Encoder
    design: Design
    working: Working
    even: Floats  # its weights without the noise model's: the process and the trees do better with these
    judged: Ints
    settings: Settings

    def trial(self) -> "Judging":
        """Of a long file, the judged rows and some more."""
        if self.design.rows <= self.settings.trial_rows:
            return self
        rows = np.union1d(self.judged, evenly_spread(self.design.rows, self.settings.trial_rows))
        return self._replace(
            design=self.design.pick(rows),
            working=self.working.pick(rows),
            even=self.even[rows],
            judged=np.searchsorted(rows, self.judged),
        )


def blend_with(terms: Sparse, kinds: Collection[str], pilot: Additive, judging: Judging) -> Blend:
    """The other `kinds` of member, fitted beside the terms. One that earns no weight is dropped.

    In a long file they are fitted to what the terms leave, and to all rows only if a trial finds something.
    """
    _, design, working, _, judged, settings = judging
    seen = working.pick(judged)
    fitted, uncertainty = terms.mean_and_uncertainty(design.pick(judged))
    leverage = np.minimum(seen.weights * uncertainty, settings.most_leverage)
    errors = {
        "terms": (1 + settings.selection_cost * leverage.mean()) * (seen.target - fitted) / (1 - leverage)
    }

    kinds = [kind for kind in kinds if _is_suited(kind, pilot.basis.inputs, judging)]
    is_long = bool(kinds) and design.rows > settings.long_rows
    if is_long:
        judging = judging._replace(working=working._replace(target=working.target - terms.mean(design)))
    trial = judging.trial()
    others: dict[str, Member] = {}
    for kind in kinds:
        others[kind], errors[kind] = _member(kind, pilot, trial, None)
        if is_long and _gain(errors, kind, "terms", seen) < settings.least_gain:
            del others[kind], errors[kind]

    weights = _stacked(errors, judging)
    for kind, small in others.items():
        can_grow = trial is not judging
        if isinstance(small, Process):  # unless an additive model does as well, and leaves it nothing to find
            can_grow = (
                design.rows > len(small.points)
                and _gain(errors, kind, "additive", seen) > settings.growth_gain
            )
        if can_grow and weights[kind] >= settings.growth_weight:
            others[kind], errors[kind] = _member(kind, pilot, judging, small)
    weights = _stacked(errors, judging)
    return Blend(
        others={kind: member for kind, member in others.items() if weights[kind]},
        weights=weights | {"terms": 1.0} if is_long else weights,
        held_out=seen.target - np.array(list(weights.values())) @ list(errors.values()),
        of_terms=fitted,
        uncertainty=uncertainty / (1 - leverage),
    )


def _gain(errors: dict[str, Floats], kind: str, rival: str, working: Working) -> float:
    """The share by which one member's squared error is below another's; 1 if there is no such rival."""
    if rival not in errors:
        return 1.0
    return float(1 - working.weights @ errors[kind] ** 2 / (working.weights @ errors[rival] ** 2 + 1e-300))


def _is_suited(kind: str, inputs: int, judging: Judging) -> bool:
    """With one input, the terms' own smooth part is both an additive model and a process."""
    rows = judging.design.rows
    settings = judging.settings
    return {
        "terms": False,
        "additive": inputs > 1,
        "process": inputs > 1 and rows >= settings.process_rows_per_input * inputs,
        "trees": inputs > 0 and rows >= settings.fewest_tree_rows,
    }[kind]


def _member(kind: str, pilot: Additive, judging: Judging, small: Member | None) -> tuple[Member, Floats]:
    """One member, grown from a `small` one if there is one, and its held-out errors."""
    encoder, design, working, even, judged, settings = judging
    cost = min(settings.tuning_cost * (pilot.basis.inputs + 2) / design.rows, settings.most_tuning_cost)
    member: Member
    if kind == "additive":
        member, held_out = fit_additive(design, working, judged, pilot, encoder.categorical)
        cost /= 2
    elif kind == "process":
        start = small.kernel if isinstance(small, Process) else None
        member, held_out = fit_process(
            design, working._replace(weights=even), judged, pilot.basis, start=start
        )
    else:
        member, held_out = fit_trees(design, working._replace(weights=even), judged, pilot.basis)
        cost = 0.0
    return member, (1 + cost) * (working.target[judged] - held_out)


def _stacked(by_kind: dict[str, Floats], judging: Judging) -> dict[str, float]:
    """Stacking, with a few made-up errors that draw the weights toward their prior shares."""
    judged = judging.judged
    settings = judging.settings
    errors = np.array(list(by_kind.values())) * np.sqrt(judging.even[judged])
    strength = settings.prior_strength * len(judged) / judging.design.rows
    prior = np.array([settings.prior_shares[MEMBERS.index(name)] for name in by_kind])
    pull = np.sqrt(strength * (errors**2).mean(axis=1).min()) * (np.eye(len(prior)) - prior / prior.sum())
    weights = stacking_weights(np.hstack([errors, pull])) if len(prior) > 1 else np.ones(1)
    weights[weights < settings.least_member_weight] = 0.0
    return dict(zip(by_kind, (weights / weights.sum()).tolist(), strict=True))
