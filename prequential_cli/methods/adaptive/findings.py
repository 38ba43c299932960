"""What the adaptive method found out about the data, for reports."""

from typing import NamedTuple

from prequential_cli.arrays import Ints


class Findings(NamedTuple):
    """Rows are numbered from 0, in the order learned."""

    responses: dict[str, float]
    """The weight of each response model: gaussian, positive, zero-inflated, count or binary."""
    members: dict[str, float]
    """The weight in the mean of each kind of model: terms, process or trees."""
    set_aside: Ints
    """Rows whose target was too wild to learn from."""
    change: int | None
    """The row at about which the process last changed, if it did."""
    half_life: float
    """In rows. It is infinite if nothing is forgotten gradually."""
    first_remembered: int
    """The first row that the model rests on: 0 unless it has forgotten some."""
    noise_sd: float
    """The root mean square of the noise over the rows learned, in the units of the target."""
