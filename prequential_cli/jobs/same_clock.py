"""Whether a series' later file keeps time as the earlier ones did."""

import numpy as np

from prequential_cli.errors import InputError
from prequential_cli.jobs.overlap.rule import Overlap
from prequential_cli.jobs.rows import StoredRows
from prequential_cli.tables.options import Habits
from prequential_cli.tables.steps import are_regular, usual_step
from prequential_cli.tables.timeline import GAP
from prequential_cli.tables.times import DAY

_FEWEST_STEPS = 3  # to show a rate


def refuse_other_clock(
    old: StoredRows, file: StoredRows, overlap: Overlap, name: str, habits: tuple[Habits | None, Habits]
) -> None:
    """`habits` are those of the two. Of several, one series stands for all."""
    if old.times is None or file.times is None or not old.dated or overlap.repeats:
        return
    before = old.times
    times = file.times
    if old.ids is not None and file.ids is not None:
        before = before[old.ids == file.ids.min()]
        times = times[file.ids == file.ids.min()]
    step = usual_step(np.diff(before))
    steps = np.diff(times)
    advice = "Nothing was saved. If the times are right, give --force."
    rate = usual_step(steps) / step
    if len(steps) >= _FEWEST_STEPS and are_regular(steps).all() and max(rate, 1 / rate) > GAP:
        raise InputError(
            f"{name} has a row every {rate:.3g} of the model's steps. Resample it or, if day and month "
            f"have changed places, give --dates. {advice}"
        )
    is_zone_changed = len({own.has_offset for own in habits if own}) > 1
    if is_zone_changed and step < DAY and step / 2 < abs(times[0] - np.nanmax(before) - step) < DAY:
        raise InputError(
            f"The times of {name} do not follow on, and only one of it and the earlier file states a zone. "
            f"Save them alike. {advice}"
        )
