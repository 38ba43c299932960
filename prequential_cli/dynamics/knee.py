"""Where the Lipschitz index stops falling.

The minimum is no guide: lags past the true ones go on lowering the index a little, and more so with noise.
"""

import math
from collections.abc import Mapping

from prequential_cli.dynamics.series import Lags

_NEAR_LOWEST = 2.0  # a knee is at most this many times the lowest index
_NOISY_NEAR_LOWEST = 1.5  # or this, if its quotients are not bunched: white noise, too, falls ever slower
_LEVEL = 1.2  # no one more lag divides the index by more than this
_BUNCHED = 0.15  # see `find_knee`


def find_knee(values: Mapping[Lags, float], spreads: Mapping[Lags, float]) -> Lags | None:
    """The smallest lag space past which the index is level, or None if the curve has no such bend.

    `spreads` holds the mean log ratio of the largest quotients to the least of them. While a lag is missing
    they have a power-law tail, and a spread near 1 / size. Once none is, and if there is no noise, they
    bunch under the Lipschitz constant, which settles a doubt between two sizes.
    """
    known = {lags: value for lags, value in values.items() if 0 < value < math.inf}
    ceiling = _NEAR_LOWEST * min(known.values(), default=0.0)

    def is_level(lags: Lags) -> bool:
        return all(known.get(larger, math.inf) * _LEVEL >= known[lags] for larger in _one_more(lags))

    def is_bunched(lags: Lags) -> bool:
        return spreads[lags] * lags.size < _BUNCHED

    level = sorted(
        (lags for lags in known if known[lags] <= ceiling and is_level(lags)),
        key=lambda lags: (lags.size, known[lags]),
    )
    if not level:
        return None
    knee = next((lags for lags in level if is_bunched(lags) and lags.size <= level[0].size + 1), level[0])
    return knee if _is_clear(knee, known, bunched=is_bunched(knee)) else None


def _is_clear(knee: Lags, known: Mapping[Lags, float], *, bunched: bool) -> bool:
    """Whether the curve bends at `knee`: it is neither flat nor straight, nor still on its way down."""
    before = [value for lags, value in known.items() if knee in _one_more(lags)]
    after = [known[lags] for lags in _one_more(knee) if lags in known]
    if not before:  # the smallest space is a knee only if the index turns upward, or other delays are worse
        rivals = [value for lags, value in known.items() if lags.size == knee.size]
        return bunched and max(*rivals, *after, 0.0) > known[knee] * 1.1
    if bunched:
        return max(before) > known[knee] * _LEVEL
    fall = min(value for lags, value in known.items() if lags.size < knee.size) / known[knee]
    is_low = known[knee] <= _NOISY_NEAR_LOWEST * min(known.values())
    return is_low and bool(after) and fall > max(_LEVEL, (known[knee] / min(after)) ** 2)


def _one_more(lags: Lags) -> list[Lags]:
    """The spaces with one more output lag, or one more input lag at either end."""
    ny, nu, delays = lags
    earlier = tuple(delay - 1 for delay in delays)
    return [Lags(ny + 1, nu, delays), *(Lags(ny, nu + 1, start) for start in (delays, earlier) if delays)]
