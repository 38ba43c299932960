"""The pairs of inputs whose joint effect is not the sum of their own, on the scale of the link."""

from itertools import combinations
from typing import NamedTuple

import numpy as np

from prequential_cli.explanation.effects import Finding
from prequential_cli.explanation.sample import Sample
from prequential_cli.explanation.settings import SETTINGS


class Interaction(NamedTuple):
    """`importance` is the SD of what the pair adds to its two separate effects, in the target's units."""

    first: str
    second: str
    importance: float


def find_interactions(sample: Sample, findings: list[Finding]) -> list[Interaction]:
    """The strongest first. Each is measured by moving both inputs, and comparing with moving each alone."""
    least = SETTINGS.least_interaction * sample.spread
    suspects = [
        column
        for column, finding in enumerate(findings)
        if finding.interacting > least and not finding.effect.inclusion < 0.5
    ]
    suspects.sort(key=lambda column: -findings[column].interacting)
    columns = sorted(suspects[: SETTINGS.paired_inputs])
    pairs = list(combinations(columns, 2))
    if not pairs:
        return []
    rows = sample.draw_rows(SETTINGS.pair_rows)
    values = {column: sample.x[sample.partners(column, rows), column] for column in columns}
    groups = [*((column,) for column in columns), *pairs]
    moved = np.tile(sample.x[rows], (len(groups), 1, 1))
    for x, group in zip(moved, groups, strict=True):
        for column in group:
            x[:, column] = values[column]
    means = sample.predictor.mean(np.concatenate(list(moved))).reshape(len(groups), -1)
    linear = dict(zip(groups, sample.link.apply(means), strict=True))
    found = []
    for first, second in pairs:
        alone = linear[first,] + linear[second,]
        excess = linear[first, second] + sample.linear[rows] - alone
        # Four predictions make each excess, so its variance is four times the interaction's.
        importance = np.sqrt(np.mean((sample.link.gain(alone / 2) * excess) ** 2) / 4)
        if importance > least:
            found.append(
                Interaction(sample.inputs[first].name, sample.inputs[second].name, float(importance))
            )
    return sorted(found, key=lambda pair: -pair.importance)
