"""The models that compete for a place on a plant's list."""

from dataclasses import dataclass
from typing import NamedTuple

from prequential_cli.dynamics.lag_search import DEFAULT_MAX_LAG
from prequential_cli.dynamics.series import Lags, LagSet
from prequential_cli.dynamics.structure import Recipe


@dataclass(frozen=True)
class Candidates:
    """Lag spaces are given as steps past the first lag of each signal."""

    low_orders: tuple[tuple[int, int], ...] = ((1, 1), (2, 1), (2, 2), (3, 3))
    """Output and input lags, at the chosen delays. Networks are tried on the last two."""
    high_orders: tuple[int, int, int, int] = (4, 6, 10, 16)
    """Of spaces that begin before the chosen delays, in case those are too late."""
    wide: tuple[int, int] = (2, 5)
    """Output and input lags of one more such space. In a short record the chosen delays are often wrong."""
    spread: tuple[int, ...] = (0, 1, 3, 7, 15)
    """Few lags that reach far, for a plant that is slow beside its sampling."""
    windows: tuple[int, ...] = (24, 64)
    filters: int = 5
    """A Wiener model sees each input's last lags, in one of those windows, through so many filters."""
    linear_horizons: tuple[int, ...] = (16, 64, 256)
    curved_horizons: tuple[int, ...] = (8, 64, 256)
    gentle_horizons: tuple[int, ...] = (8, 64)
    undriven_horizons: tuple[int, ...] = (4, 12)
    """With no input to follow, a long run tells only of the mean."""
    products: int = 10
    noise_lags: int = 2
    many_units: int = 8
    """For a sharply curved plant of few lags. They are fitted one step ahead, in several descents."""
    gentle_sd: float = 0.2
    moderate_sd: float = 0.5
    wiener_sd: float = 1.5
    supple_sd: float = 2.0
    sharp_sd: float = 30.0
    """Prior SDs of the units' weights: from a slight curve to a switch such as dry friction."""


CANDIDATES = Candidates()


class Spaces(NamedTuple):
    """The lag spaces of a list."""

    chosen: Lags  # for one-step prediction
    low: list[Lags]
    spread: LagSet
    high: list[LagSet]
    wide: LagSet
    windows: list[LagSet]  # of the inputs alone

    @classmethod
    def around(cls, lags: Lags, earliest: tuple[int, ...], max_lag: int) -> "Spaces":
        """`earliest` has the first lag that each input may have.

        No space is longer than twice `max_lag`, but for the windows, which a lowered `max_lag` rules out.
        """

        def space(outputs: int, inputs: int, delays: tuple[int, ...]) -> Lags:
            return Lags(min(outputs, 2 * max_lag), min(inputs, 2 * max_lag) if delays else 0, delays)

        steps = [step for step in CANDIDATES.spread if step < 2 * max_lag]
        outputs, *inputs = (tuple(first + step for step in steps) for first in (1, *lags.delays))
        windows = CANDIDATES.windows if lags.delays and max_lag >= DEFAULT_MAX_LAG else ()
        return cls(
            chosen=lags,
            low=[space(*orders, lags.delays) for orders in CANDIDATES.low_orders],
            spread=LagSet(outputs, tuple(inputs)),
            high=[space(order, order + 1, earliest).as_set() for order in CANDIDATES.high_orders],
            wide=space(*CANDIDATES.wide, earliest).as_set(),
            windows=[Lags(0, window, lags.delays).as_set() for window in windows],
        )

    @classmethod
    def only(cls, lags: Lags) -> "Spaces":
        low = [lags] * len(CANDIDATES.low_orders)
        return cls(lags, low, lags.as_set(), [lags.as_set()] * len(CANDIDATES.high_orders), lags.as_set(), [])

    def orders(self) -> list[Lags]:
        """Those that the plant may be said to have, smallest first. None has a lag that `chosen` lacks."""
        within = [lags for lags in self.low if set(lags.columns()) < set(self.chosen.columns())]
        return [*within, self.chosen]


def recipes(spaces: Spaces, *, is_closed_loop: bool) -> list[Recipe]:
    """The first is the constant, and the second the least-squares linear model of the chosen lags."""
    c = CANDIDATES
    one_step = (1,)
    chosen = spaces.chosen.as_set()
    spread = spaces.spread
    *_, second, third = low = [lags.as_set() for lags in spaces.low]
    short, medium, long, longest = spaces.high
    no_inputs = ((),) * len(chosen.inputs)
    found = [
        Recipe(LagSet((), no_inputs), ()),
        *(Recipe(lags, one_step) for lags in (chosen, second, short, spread, long, longest)),
        *(Recipe(lags, one_step, noise_lags=c.noise_lags) for lags in (chosen, low[0], second, short)),
        *(
            Recipe(lags, c.linear_horizons)
            for lags in (chosen, *low, short, medium, spread, long, spaces.wide)
        ),
        Recipe(LagSet((1,), no_inputs), (), integrates=True),
        *(Recipe(lags, c.linear_horizons, integrates=True) for lags in (chosen, short)),
        *(Recipe(lags, one_step, products=c.products) for lags in (chosen, spread)),
        *(Recipe(lags, c.gentle_horizons, products=c.products) for lags in (chosen, spread, medium)),
        *(Recipe(lags, c.curved_horizons, units=3) for lags in (chosen, second)),
        Recipe(third, c.curved_horizons, units=3, unit_sd=c.moderate_sd, uses_differences=True),
        *(Recipe(lags, c.gentle_horizons, units=4, unit_sd=c.gentle_sd) for lags in (spread, long)),
        Recipe(spread, c.gentle_horizons, units=6, unit_sd=c.moderate_sd),
        Recipe(short, one_step, units=4),
        Recipe(chosen, 3 * one_step, units=c.many_units, unit_sd=c.supple_sd),
        Recipe(chosen, 2 * one_step, units=c.many_units, unit_sd=c.supple_sd, starts_at_bends=True),
        *(
            Recipe(lags, one_step, integrates=True, noise_lags=c.noise_lags, units=2, unit_sd=c.sharp_sd)
            for lags in (chosen, third)
        ),
    ]
    if is_closed_loop:
        found = [_fitted_to(recipe, one_step) for recipe in found]
    elif chosen.inputs:
        # With no past output among its features, a model's run does not depend on its length.
        twice = 2 * c.linear_horizons[-1:]
        found += [
            Recipe(lags, twice, units=3, unit_sd=c.wiener_sd, filters=c.filters) for lags in spaces.windows
        ]
    else:
        found = [
            _fitted_to(recipe, one_step if recipe.units or recipe.products else c.undriven_horizons)
            for recipe in found
        ]
    can_integrate = bool(chosen.outputs)
    return list(dict.fromkeys(recipe for recipe in found if can_integrate or not recipe.integrates))


def _fitted_to(recipe: Recipe, horizons: tuple[int, ...]) -> Recipe:
    return recipe._replace(horizons=horizons) if max(recipe.horizons, default=1) > 1 else recipe
