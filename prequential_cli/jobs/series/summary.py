"""How many series each kind of trend and season won."""

import math
from collections import Counter
from collections.abc import Iterable

from prequential_cli.jobs.series.batch import Made

Census = Counter[tuple[str, str]]
"""Counts of series, by a topic and an answer, such as ("trend", "no trend")."""


def census_of(series: Iterable[Made]) -> Census:
    census: Census = Counter()
    for made in series:
        finding = made.finding
        census["step", made.history.calendar.step_name] += 1
        census["trend", finding.trend] += 1
        census["season", seasons_in_words(made, finding.seasons)] += 1
        census["times", "irregular"] += math.isnan(made.history.calendar.last)
        census["outliers", "set aside"] += len(made.outliers)
        census["lagged", "joined"] += made.lagged_share > 0
    return census


def seasons_in_words(made: Made, periods: Iterable[float]) -> str:
    """'the week and the year', or 'a season of 12 steps'."""
    cycles = made.history.calendar.cycles()
    names = [f"the {cycles[each]}" if each in cycles else f"a season of {each:g} steps" for each in periods]
    return " and ".join(names) or "no season"
