"""Which rows `update` skips."""

import numpy as np
import pytest
from scipy.signal import lfilter

from prequential_cli.errors import InputError
from prequential_cli.jobs.merging import merged
from prequential_cli.jobs.overlap.find import find_overlap
from prequential_cli.jobs.rows import StoredRows

SMOOTH = np.random.default_rng(0).normal(size=(400, 2))
COINS = np.random.default_rng(1).integers(0, 2, (400, 2)).astype(float)
ROWS = pytest.mark.parametrize("rows", [SMOOTH, COINS], ids=["all different", "four kinds of row"])


def stored(rows, number, times=None):
    """The first column is the target."""
    numbers = np.arange(len(rows)) + 1
    files = np.full(len(rows), number)
    return StoredRows(rows[:, 1:], rows[:, 0], numbers == 1, files, numbers, numbers, times=times)


def overlap(*files, times=None):
    """Of the last file, once the others have been given in turn."""
    first, *later = map(stored, files, range(len(files)), times or [None] * len(files))
    for file in later:
        found = find_overlap(first, file, [False] * file.x.shape[1], series=False)
        first = merged(first, file, found, "file", series=False).rows
    return found


def fresh(*files, times=None):
    """The positions of the new rows of the last file."""
    return np.flatnonzero(overlap(*files, times=times).partners < 0).tolist()


@ROWS
@pytest.mark.parametrize("learned", [5, 30, 200])
def test_a_grown_log(rows, learned):
    assert fresh(rows[:learned], rows) == list(range(learned, 400))
    assert fresh(rows[:learned], rows[learned:300], rows) == list(range(300, 400))


@ROWS
def test_a_file_of_new_rows_is_all_new_however_its_rows_repeat_old_ones(rows):
    for start in range(100, 380, 3):
        for length in (1, 3, 20):
            assert len(fresh(rows[:start], rows[start : start + length])) == length


def test_new_rows_that_copy_a_few_old_ones_are_learned_and_reported():
    old = stored(SMOOTH[:100], 0)
    file = stored(np.vstack([SMOOTH[100:110], SMOOTH[[3, 4, 50]]]), 1)
    result = merged(old, file, find_overlap(old, file, [False], series=False), "log.csv", series=False)
    assert len(result.rows) == 113
    assert "log.csv has 3 rows equal to old ones" in result.notes[0]


@pytest.mark.parametrize("shared", [1, 2, 4])
@pytest.mark.parametrize("learned", [25, 100])
@pytest.mark.parametrize("rows", [SMOOTH.round(3), SMOOTH[:, :1].round(7)], ids=["two columns", "one"])
def test_exports_that_share_a_few_rows_where_they_meet(rows, learned, shared):
    old, new = rows[:learned], rows[learned - shared : learned + 30]
    assert fresh(old, new) == list(range(shared, shared + 30))
    assert fresh(old[::-1], new[::-1]) == list(range(30))


@pytest.mark.parametrize("shared", [1, 2, 4])
def test_rows_of_a_day_that_two_exports_give_in_other_orders(shared):
    days = np.arange(400) // 10 + 1000.0
    new = np.r_[200 + shared : 210, 199 + shared : 199 : -1, 210:300]
    old = slice(200 + shared)
    found = fresh(SMOOTH[old].round(4), SMOOTH[new].round(4), times=[days[old], days[new]])
    assert sorted(new[found]) == list(range(200 + shared, 300))


@pytest.mark.parametrize("decimals", [0, 1, 2, 3])
@pytest.mark.parametrize("per_day", [None, 10])
def test_no_row_of_a_coarse_or_slow_log_is_lost_to_chance(decimals, per_day):
    random = np.random.default_rng(decimals)
    days = np.arange(200) // (per_day or 1) + 1000.0
    for memory in (0, 0.99) * 15:
        rows = lfilter([1], [1, -memory], random.normal(0, 1 - 0.8 * memory, (200, 2)), axis=0).round(
            decimals
        )
        cut = random.integers(20, 190)
        times = [days[:cut], days[cut:]] if per_day else None
        assert len(fresh(rows[:cut], rows[cut:], times=times)) == 200 - cut


@ROWS
def test_a_file_given_again(rows):
    assert fresh(rows[:100], rows[100:102], rows[100:102]) == []
    assert fresh(rows[:100], rows[100:200], rows[:100]) == []
    assert fresh(rows[:200], rows[50:150]) == []


@ROWS
def test_a_rolling_window(rows):
    assert fresh(rows[:100], rows[70:150]) == list(range(30, 80))


@ROWS
def test_two_logs_that_grow_in_turn(rows):
    first, second = rows[:200], rows[200:]
    assert fresh(first[:50], second[:50], first[:60], second[:70], first[:80]) == list(range(60, 80))


@ROWS
def test_a_grown_log_with_a_value_filled_in(rows):
    early = rows[:100].copy()
    early[40, 0] = np.nan
    assert fresh(early, rows[:110]) == list(range(100, 110))
    assert np.flatnonzero(overlap(early, rows[:110]).corrected).tolist() == [40]


def test_a_log_that_grows_at_the_top():
    assert fresh(SMOOTH[:100][::-1], SMOOTH[:110][::-1]) == list(range(10))


def test_times_tell_equal_rows_apart():
    same, clock = np.ones((20, 2)), np.arange(20.0)
    assert len(fresh(same[:10], same[10:], times=[clock[:10], clock[10:]])) == 10
    assert fresh(same[:10], same[9:12], times=[clock[:10], clock[9:12]]) == [1, 2]


def test_runs_that_each_count_time_from_zero():
    assert len(fresh(COINS[:200], COINS[200:], times=[np.arange(200.0)] * 2)) == 200


def test_a_column_that_rounding_has_all_but_erased():
    rows = SMOOTH * [1, 0.01]
    assert fresh(rows[:200], rows.round(2)) == list(range(200, 400))


def test_a_rolling_window_on_rare_events():
    events = np.column_stack([np.random.default_rng(0).random(20_000) < 0.02, np.ones(20_000)])
    assert fresh(events[:10_000], events[8000:12_000]) == list(range(2000, 4000))
    assert len(fresh(events[:10_000], events[10_000:10_030])) == 30


@pytest.mark.parametrize("seed", range(20))
def test_any_way_of_cutting_and_saving_a_log_learns_each_row_once(seed):
    random = np.random.default_rng(seed)
    rows = random.normal(size=(600, 3)) * 10.0 ** random.integers(-1, 5, 3)
    clock = np.arange(600.0) + 100 if seed % 2 else None
    ends = np.sort(random.choice(np.arange(30, 600, 30), 4, replace=False))
    starts = [0, *(max(end - random.choice([0, 5, 25, 600]), 0) for end in ends[:-1])]
    spellings = random.choice(["%.17g", "%.15g", "%.8g", "%.4g", "%.3f"], 4)
    parts = [slice(*pair) for pair in zip(starts, ends, strict=True)]
    files = [np.char.mod(form, rows[part]).astype(float) for form, part in zip(spellings, parts, strict=True)]
    found = overlap(*files, times=[None if clock is None else clock[part] for part in parts])
    assert np.count_nonzero(found.partners < 0) == ends[-1] - ends[-2] and not found.corrected.any()


@pytest.mark.parametrize("learned", [2, 3])
def test_a_log_that_grows_from_very_few_rows(learned):
    assert fresh(SMOOTH[:learned], SMOOTH[:8]) == list(range(learned, 8))


def test_corrections_in_a_very_short_log_and_in_a_third_of_a_long_one():
    edited = SMOOTH.copy()
    edited[2::3, 0] += 1
    assert np.flatnonzero(overlap(SMOOTH[:5], edited[:40]).corrected).tolist() == [2]
    many = overlap(SMOOTH[:300], edited)
    assert many.is_doubtful and (many.repeats, many.corrections, many.absent) == (200, 99, 1)


def test_a_design_run_again_with_yes_or_no_outcomes_is_not_taken_for_the_same_log():
    first, second = (np.column_stack([outcomes, SMOOTH[:, 0]]) for outcomes in COINS.T)
    assert overlap(first, second).is_doubtful


def test_a_log_with_a_row_removed_and_another_corrected():
    edited = np.delete(SMOOTH, 100, axis=0)
    edited[150, 0] += 1
    found = overlap(SMOOTH[:300], edited)
    assert (found.repeats, found.partners[found.corrected].tolist(), found.absent) == (298, [151], 1)
    assert not found.is_doubtful


def test_a_log_begun_afresh_that_grows_a_row_at_a_time():
    assert fresh(SMOOTH[:50], SMOOTH[50:51], SMOOTH[50:52], SMOOTH[50:53]) == [2]


def test_two_exports_joined_into_one_file():
    rows = np.sort(np.append(np.arange(300), np.arange(400)))
    clock = np.arange(400.0) + 100
    found = overlap(SMOOTH[:300], SMOOTH[rows], times=[clock[:300], clock[rows]])
    assert (found.repeats, found.corrections, found.beside) == (600, 0, 0)


def test_a_second_site_at_the_same_times_keeps_the_rows_that_happen_to_be_equal():
    clock = np.arange(200.0) + 100
    found = overlap(COINS[:200], COINS, times=[clock, np.tile(clock, 2)])
    assert (found.repeats, found.beside) == (200, 200)


def test_a_second_row_at_a_known_time_is_learned_and_reported():
    clock = np.arange(100.0) + 100
    old = stored(SMOOTH[:100], 0, clock)
    file = stored(SMOOTH[:101], 1, np.append(clock, clock[40]))
    result = merged(old, file, find_overlap(old, file, [False], series=False), "log.csv", series=False)
    assert len(result.rows) == 101
    assert "1 new row of log.csv came at the time of an old one" in result.notes[0]


@pytest.mark.parametrize(
    "saved", [lambda t: t + 2, lambda t: t + 1.5, lambda t: t // 24 * 24], ids=["zone", "mid-step", "dates"]
)
@pytest.mark.parametrize("first", [0, 180])
def test_a_log_saved_again_with_other_times(saved, first):
    clock = np.arange(400.0) + 1000
    old = stored(SMOOTH[:200], 0, clock[:200])
    file = stored(SMOOTH[first:], 1, saved(clock[first:]))
    found = find_overlap(old, file, [False], series=False)
    assert (found.repeats, found.corrections) == (200 - first, 0)
    assert "known by their values" in merged(old, file, found, "log.csv", series=False).notes[0]
    with pytest.raises(InputError, match="at other times"):
        merged(old, file, found, "log.csv", series=True)


def test_a_pattern_that_comes_round_again_at_later_times_is_new():
    weeks, clock = np.tile(SMOOTH[:7], (8, 1)), np.arange(56.0) + 1000
    assert len(fresh(weeks[:28], weeks[28:], times=[clock[:28], clock[28:]])) == 28


def shops(months, labels):
    """A label, and a target that is different in every row."""
    return stored(np.column_stack([SMOOTH[: len(months), 0], labels]), 0, months + 1000.0)


def test_a_month_and_a_shop_name_a_row():
    whole = shops(np.repeat(np.arange(40), 3), np.tile(np.arange(3), 40))
    window = whole[np.arange(81, 120)]
    window.y[6:9] += 1
    found = find_overlap(whole[:90], window, [True], series=False)
    assert (found.repeats, found.partners[found.corrected].tolist()) == (6, [87, 88, 89])
    assert not found.is_doubtful


def test_sales_that_happen_not_to_share_a_day_and_a_shop_are_no_panel():
    whole = shops(np.repeat(np.arange(20), 2), np.arange(40) % 7)
    another = whole[np.array([39])]
    another.y[0] += 1
    assert find_overlap(whole, another, [True], series=False).partners.tolist() == [-1]


def test_a_column_that_rounding_has_made_all_zero():
    rows = SMOOTH * [1, 0.001]
    assert fresh(rows[:200], rows.round(1)) == list(range(200, 400))


@pytest.mark.parametrize("second", [0, 150])
def test_two_exports_with_no_times_joined_into_one_file(second):
    found = overlap(SMOOTH[:200], np.vstack([SMOOTH[:200], SMOOTH[second:]]))
    assert (found.repeats, found.corrections) == (400 - second, 0)


@pytest.mark.parametrize("first", [0, 150])
@pytest.mark.parametrize("targets", [SMOOTH[:, 0], COINS[:, 0]], ids=["numbers", "yes or no"])
def test_a_log_with_an_input_in_other_units_gets_a_question(first, targets):
    rows = np.column_stack([targets, SMOOTH[:, 1]])
    found = overlap(rows[:200], rows[first:] * [1, 1.8])
    assert found.is_doubtful and found.corrections == 200 - first


def test_batches_in_which_a_rare_event_never_comes_are_new():
    rows = SMOOTH * [0, 1]
    rows[7, 0] = 1
    found = overlap(rows[:100], rows[100:120], rows[120:140])
    assert (found.partners < 0).all()


def test_a_short_pattern_that_goes_on_repeating_is_no_copy():
    weeks = np.tile(SMOOTH[:7], (8, 1))
    assert fresh(weeks[:7], weeks) == list(range(7, 56))
