"""The adaptive method's tuned numbers. `benchmarks/ablation.py` measures what each part is worth."""

from dataclasses import dataclass

from prequential_cli.methods.terms.search import Effort

MEMBERS = ("terms", "additive", "process", "trees")

_RUNNING = Effort(
    rows=2048,
    models=96,
    rounds=2,
    inducing=96,
    most_terms=80,
    steps=6,
    knots=40,
    unscreened=0,
    least_start_score=2.0,
)
_DRAFT = _RUNNING._replace(rows=1024, models=32, rounds=1, inducing=32, most_terms=64)
_FINAL = _RUNNING._replace(
    rows=4096, models=192, rounds=3, inducing=160, most_terms=100, steps=12, knots=64, unscreened=400
)


@dataclass(frozen=True)
class Settings:
    """Those that join the parts. Each part's own numbers head its module."""

    members: tuple[str, ...] = MEMBERS
    """The kinds of model that compete for a share of the mean. The terms always do."""
    judged_rows: int = 8192
    """Of a longer file, this many rows choose the response, the noise model and the members' weights."""

    running_search: Effort = _RUNNING
    """For terms, in the track record."""
    draft_search: Effort = _DRAFT
    """For terms, to compare responses and to find the noise."""
    final_search: Effort = _FINAL
    models_in_all: int = 640
    """With few inputs models are cheap, so the final list has at least this many, divided by the inputs."""

    warped: bool = True
    """Whether skewed inputs are taken by their logarithm, by all but the terms under an identity link."""
    weighting_power: float = 0.5
    """The terms and curves count a row as its noise variance to minus this power. No mean is exactly right,
    so the efficient power of 1 would give up the noisy rows, which matter most to the squared error."""
    robust: bool = True
    """Whether a row far out in a heavy tail counts for less, as under Huber's loss."""

    prior_shares: tuple[float, ...] = (4.0, 2.0, 2.0, 1.0)
    """Of `MEMBERS`, before any rows are scored."""
    prior_strength: float = 30.0
    """How hard the members' weights are drawn to those shares, since held-out errors are noisy."""
    least_member_weight: float = 0.06
    """A member below it is dropped."""
    selection_cost: float = 0.3
    """The terms were chosen on the held-out rows too, so their errors grow by this times their leverage."""
    most_leverage: float = 0.7
    """Of the terms. It comes from a sample of models, and near 1 its error would rule a held-out one."""
    tuning_cost: float = 2.0
    """The process's errors grow by this times its length scales over the rows; the curves' by half that."""
    most_tuning_cost: float = 0.3
    process_rows_per_input: int = 8
    """With fewer, the process's length scales would fit the noise."""
    fewest_tree_rows: int = 150
    growth_weight: float = 0.3
    """A member that earns this weight in its trial is fitted again, on more rows or inducing points."""
    growth_gain: float = 0.04
    """For that, the process's squared error must be this share below the additive model's."""

    long_rows: int = 32_768
    """Past this many rows, the other members are fitted to what the terms leave."""
    trial_rows: int = 65_536
    """There, they are first tried on this many."""
    least_gain: float = 0.004
    """And each must lower the terms' squared error by this share."""

    response_rate: float = 0.5
    """Continuous responses are weighted by exp(−this × their held-out loss / √rows)."""
    least_response_weight: float = 0.25
    """Relative to the best. A response below it is dropped before the costly fits."""
