"""Fitting the members of a mean to one working problem, and weighting them by their held-out errors."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.weighting import stacking_weights
from prequential_cli.methods.adaptive.additive import Additive, fit_additive
from prequential_cli.methods.adaptive.encoding import Design, Encoder
from prequential_cli.methods.adaptive.member import Working
from prequential_cli.methods.adaptive.process import fit_process
from prequential_cli.methods.adaptive.regression import Member
from prequential_cli.methods.adaptive.settings import MEMBERS, Settings
from prequential_cli.methods.adaptive.sparse import Sparse
from prequential_cli.methods.adaptive.trees import fit_trees

DEBUG = []


class Blend(NamedTuple):
    others: dict[str, Member]
    weights: dict[str, float]
    held_out: Floats  # at the judged rows
    uncertainty: Floats  # of the terms there, had each row not been learned


class Judging(NamedTuple):
    """What every member is fitted to, and the rows on which it is judged."""

    encoder: Encoder
    design: Design
    working: Working
    judged: Ints
    settings: Settings


def blend_with(terms: Sparse, kinds: Collection[str], pilot: Additive, judging: Judging) -> Blend:
    """The other `kinds` of member, fitted beside the terms. One that earns no weight is dropped."""
    encoder, design, working, judged, settings = judging
    seen, basis = working.pick(judged), pilot.basis
    fitted, uncertainty = terms.mean_and_uncertainty(design.pick(judged))
    leverage = np.minimum(seen.weights * uncertainty, settings.most_leverage)
    held_out = {
        "terms": seen.inflated(seen.held_out(fitted, leverage), settings.selection_cost * leverage.mean())
    }

    others: dict[str, Member] = {}
    cost = min(settings.tuning_cost * (basis.inputs + 2) / design.rows, settings.most_tuning_cost)
    # With one input, the terms' own smooth part is both an additive model and a process.
    if "additive" in kinds and basis.inputs > 1:
        others["additive"], predictions = fit_additive(design, working, judged, pilot, encoder.categorical)
        held_out["additive"] = seen.inflated(predictions, cost / 2)
    if (
        "process" in kinds
        and basis.inputs > 1
        and design.rows >= settings.process_rows_per_input * basis.inputs
    ):
        others["process"], predictions = fit_process(design, working, judged, basis)
        held_out["process"] = seen.inflated(predictions, cost)
    if "trees" in kinds and basis.inputs and design.rows >= settings.fewest_tree_rows:
        others["trees"], held_out["trees"] = fit_trees(design, working, judged, basis)

    weights = _stacked(held_out, seen, settings, strength=settings.prior_strength * len(judged) / design.rows)
    if "process" in kinds:
        DEBUG.append(
            (
                0,
                weights,
                {
                    n: float(np.sqrt(np.average((h - seen.target) ** 2, weights=seen.weights)))
                    for n, h in held_out.items()
                },
            )
        )
    return Blend(
        others={name: member for name, member in others.items() if weights[name]},
        weights=weights,
        held_out=np.array(list(weights.values())) @ list(held_out.values()),
        uncertainty=uncertainty / (1 - leverage),
    )


def _stacked(
    held_out: dict[str, Floats], working: Working, settings: Settings, *, strength: float
) -> dict[str, float]:
    """Stacking, with a few made-up errors that draw the weights toward their prior shares."""
    errors = (working.target - np.array(list(held_out.values()))) * np.sqrt(working.weights)
    prior = np.array([settings.prior_shares[MEMBERS.index(name)] for name in held_out])
    pull = np.sqrt(strength * (errors**2).mean(axis=1).min()) * (np.eye(len(prior)) - prior / prior.sum())
    weights = stacking_weights(np.hstack([errors, pull])) if len(prior) > 1 else np.ones(1)
    weights[weights < settings.least_member_weight] = 0.0
    return dict(zip(held_out, (weights / weights.sum()).tolist(), strict=True))
