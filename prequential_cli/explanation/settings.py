"""The tuned numbers of an explanation."""

from dataclasses import dataclass

DEFAULT_TERMS = 30
MOST_TERMS = 300


@dataclass(frozen=True)
class ExplanationSettings:
    """Calls of the predictor are most of the cost, so most of these are counts of rows."""

    level: float = 0.95
    """The probability of every credible interval."""
    draws: int = 100
    """Posterior draws behind the intervals."""
    sample_rows: tuple[int, int] = (1200, 6000)
    """The least and the most learned rows to work on. Between them, a tenth of the rows."""
    largest_correlation: float = 0.95
    """Rows trade values as if no input followed the others more closely, so that every input can move."""

    pilot_moves: int = 6
    """For each input, to see how many more it deserves."""
    moves_per_sample_row: float = 3.0
    """Moves to share among the inputs by their importance."""
    moves: tuple[int, int] = (12, 500)
    """The least and the most that one input gets from that share."""
    knots: tuple[int, int] = (3, 24)
    """The least and the most points of an effect's curve."""
    moves_per_knot: int = 16
    most_regressed_levels: int = 200
    """A label with more has every level tried in the same few rows instead."""
    rows_for_all_levels: int = 3
    slope_reach: float = 0.25
    """A row's slope is taken over this many SDs to either side, which evens out the steps of trees."""
    paired_inputs: int = 5
    """Pairs are tried among this many inputs: those whose effect depends most on other inputs."""
    pair_rows: int = 64
    least_interaction: float = 0.05
    """The weakest interaction reported, as a share of the SD of the predictions."""

    synthetic_rows: int = 1000
    """Rows near the data that the formula is fitted to as well, and that keep it true between the rows."""
    check_rows: int = 400
    """More such rows, on which the formula is only scored."""
    other_rows: int = 30_000
    """Of the rows outside the sample, so many are searched for those at which a term goes beyond it."""
    strays_per_term: int = 3
    stray_share: float = 0.2
    """If they add a greater share to the formula's squared error, it is made again with them, in at most"""
    attempts: int = 3
    """so many attempts in all."""
    neighbour_tries: int = 12
    """A synthetic row lies between a row and the nearest of this many others."""
    synthetic_steps: tuple[float, float] = (-0.2, 0.8)
    """The range of its place, as a share of the way to that neighbour."""
    swap_probability: float = 0.3
    """That it has the neighbour's value of a label or of another discrete input."""
    shuffle_probability: float = 0.5
    """That an input which is independent of the others then takes its value in some other row."""
    interval_rows: int = 600
    """About how many rows the posterior draws are projected on, for the coefficients' intervals."""
    vocabulary: int = 200
    """About how many curved factors the search chooses from, shared among the inputs by importance."""
    most_factors: int = 3
    least_overlap: float = 0.02
    """A product's mean square, as a share of what independent factors would give. Factors that are never
    large together in the data would get a huge coefficient, and ruin a new row in which they are."""
    least_support: float = 8.0
    """The fewest rows that a product may rest on, counted as Kish's effective sample size of its squares."""
    spare_terms: int = 10
    """The forward search overshoots the limit by this many, and the worst terms are then dropped."""
    refinements: int = 2
    """Rounds in which every factor may change its shape or move its knot."""
    price_per_row: float = 1.0
    """A term must remove this many noise variances from the squared error, summed over the learned rows."""
    largest_price: float = 0.01
    """But at most this share of the predictions' variance, if the model is sure of some input."""
    least_price: float = 2e-4
    """It must also remove this share of the noise variance, or of the predictions' variance if less."""
    price_of_misfit: float = 0.005
    """And this share of the error that the formula leaves, so that a rough match is at least a plain one."""
    curve_cost: float = 0.4
    """A factor with a knot counts for this many more terms."""
    factor_cost: float = 0.3
    """So does each factor after the first."""
    idle_cost: float = 3.0
    """And an input that surely does not matter. It falls to 0 at an inclusion probability of a half."""
    fewest_table_levels: int = 5
    """A label with this many levels may enter as one table, at a cost that grows as their logarithm."""
    rounding: float = 1e-3
    """Rounding the coefficients may move the formula by this share of the noise SD, or the predictions'."""


SETTINGS = ExplanationSettings()
