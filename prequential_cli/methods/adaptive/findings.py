"""What the adaptive method found out about the data, for reports."""

from typing import NamedTuple, Self

from prequential_cli.arrays import Floats, Ints
from prequential_cli.core.state import State


class Findings(NamedTuple):
    """Rows are numbered from 0, in the order learned."""

    responses: dict[str, float]
    """The weight of each response model: gaussian, positive, zero-inflated, count or binary."""
    members: dict[str, float]
    """The weight in the mean of each kind of model: terms, additive, process or trees."""
    inclusion: Floats
    """For each input, the probability that it matters at all."""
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

    def state(self) -> State:
        return {
            "responses": list(self.responses),
            "response_weights": list(self.responses.values()),
            "members": list(self.members),
            "member_weights": list(self.members.values()),
            "inclusion": self.inclusion,
            "set_aside": self.set_aside,
            "change": -1 if self.change is None else self.change,
            "half_life": self.half_life,
            "first_remembered": self.first_remembered,
            "noise_sd": self.noise_sd,
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        def weights(kind: str) -> dict[str, float]:
            return dict(zip(map(str, state[f"{kind}s"]), map(float, state[f"{kind}_weights"]), strict=True))

        return cls(
            responses=weights("response"),
            members=weights("member"),
            inclusion=state["inclusion"],
            set_aside=state["set_aside"],
            change=int(state["change"]) if state["change"] >= 0 else None,
            half_life=float(state["half_life"]),
            first_remembered=int(state["first_remembered"]),
            noise_sd=float(state["noise_sd"]),
        )
