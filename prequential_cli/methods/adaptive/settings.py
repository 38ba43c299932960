"""The adaptive method's tuned numbers. `benchmarks/ablation.py` measures what each part is worth."""

from dataclasses import dataclass

MEMBERS = ("terms", "additive", "process", "trees")


@dataclass(frozen=True)
class Settings:
    members: tuple[str, ...] = MEMBERS
    """The kinds of model that compete for a share of the mean. The terms always do."""
    judged_rows: int = 8192
    """Of a longer file, this many rows choose the response, the noise model and the members' weights."""
    weighting_power: float = 0.75
    """A row counts as its noise variance to minus this power. Below 1, since no mean is exactly right."""
    robust: bool = True
    """Whether rows far out in a heavy tail count for less."""
    warped: bool = True
    """Whether skewed inputs are taken by their logarithm, where effects multiply."""
    prior_shares: tuple[float, ...] = (4.0, 2.0, 2.0, 1.0)
    """Of the terms, the additive model, the process and the trees, before any rows are scored."""
    prior_strength: float = 50.0
    """How hard the members' weights are drawn to those shares: held-out errors are noisy."""
    tuning_cost: float = 2.0
    """The process's held-out errors grow by this many times its length scales over the rows that set them."""
    most_tuning_cost: float = 0.3
    selection_cost: float = 0.5
    """The terms' held-out errors grow by this many times their mean leverage: they were chosen on these rows."""
    most_leverage: float = 0.7
    """Of the terms. It comes from a sample of models, and near 1 its error would rule a held-out prediction."""
    process_rows_per_input: int = 8
    fewest_tree_rows: int = 150
    mean_weight: float = 1.0
    response_rate: float = 1.0
    """Responses are weighted by exp(this × their held-out log score / √rows)."""
    least_response_weight: float = 0.2
    """Relative to the best. A response below it is dropped before the costly fits."""
    least_member_weight: float = 0.06
