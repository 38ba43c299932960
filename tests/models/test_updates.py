"""`update`, and `fit` on several files: re-saved logs, corrections, wild batches and going back."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from prequential_cli.errors import InputError
from prequential_cli.jobs import updating
from prequential_cli.jobs.fitting import FitJob, fit
from prequential_cli.jobs.settings import FitSettings

QUICK = {"method": "all-subsets"}


def hourly(rows=1000, seed=0):
    random = np.random.default_rng(seed)
    log = pd.DataFrame(
        {"time": pd.date_range("2024-01-01", periods=rows, freq="h"), "a": random.normal(size=rows)}
    )
    return log.assign(y=2 * log.a + 0.1 * random.normal(size=rows))


LOG = hourly()
LOGS = pytest.mark.parametrize("log", [LOG, LOG.drop(columns="time")], ids=["timed", "untimed"])


def fit_files(jobs, *frames, **options):
    files = [
        jobs.write(frame, f"{at}.csv") if isinstance(frame, pd.DataFrame) else frame
        for at, frame in enumerate(frames)
    ]
    return fit(FitJob(files, FitSettings("y", **QUICK), out=jobs.directory / "files", **options))


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != ".lock"}


@LOGS
@pytest.mark.parametrize("digits", ["%.15g", "%.3g", "%.2f"])
def test_a_log_saved_again_with_fewer_digits(jobs, log, digits):
    jobs.fit(log[:600], **QUICK)
    resaved = jobs.write(log, "resaved.csv", float_format=digits)
    for outcome in (jobs.update(resaved), fit_files(jobs, log[:600], resaved)):
        assert (len(outcome.model.rows), outcome.skipped_rows, outcome.corrected_rows) == (1000, 600, 0)
    assert jobs.update(log).new_rows == 0  # and with all its digits once more


@LOGS
def test_a_log_that_is_shuffled_and_in_single_precision(jobs, log):
    jobs.fit(log[:600], **QUICK)
    single = log.astype({"a": np.float32, "y": np.float32}).astype({"a": float, "y": float})
    outcome = jobs.update(single.sample(frac=1, random_state=0))
    assert (outcome.new_rows, outcome.corrected_rows) == (400, 0)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M"])
def test_times_that_have_lost_their_last_digits(jobs, spelling):
    log = LOG.assign(
        time=LOG.time + pd.to_timedelta(np.random.default_rng(0).integers(0, 59_000, 1000), "ms")
    )
    jobs.fit(log[:600], **QUICK)
    assert jobs.update(jobs.write(log, date_format=spelling)).new_rows == 400


@LOGS
@pytest.mark.parametrize("column", ["a", "y"])
def test_a_corrected_row_replaces_the_old_one(jobs, log, column):
    wrong = log[:200].copy()
    wrong.loc[[0, 120, 199], column] = [7.0, np.nan, -7.0]
    jobs.fit(wrong, **QUICK)
    outcome = jobs.update(log[:250])
    assert (outcome.skipped_rows, outcome.corrected_rows, outcome.new_rows) == (197, 3, 50)
    assert any("line 2, 122, 201" in note for note in outcome.account)
    jobs.fit(log[:250], "whole", **QUICK)
    pd.testing.assert_frame_equal(jobs.track(), jobs.track("whole"), check_exact=True)
    pd.testing.assert_frame_equal(jobs.predict(log), jobs.predict(log, "whole"), check_exact=True)


def test_a_file_of_corrections_alone(jobs):
    jobs.fit(LOG[:100], **QUICK)
    outcome = jobs.update(LOG[[30 <= row <= 31 for row in range(1000)]].assign(y=[0.25, 0.5]))
    assert (outcome.new_rows, outcome.corrected_rows) == (0, 2)
    assert jobs.track().actual[29:33].tolist() == [LOG.y[29], 0.25, 0.5, LOG.y[32]]


def test_a_reordered_log_that_lacks_old_rows_says_that_they_stay(jobs):
    log = LOG.drop(columns="time")
    jobs.fit(log[:100], **QUICK)
    outcome = jobs.update(log[2:110].sort_values("a"))
    assert outcome.new_rows == 10 and "needs a new `fit`" in outcome.account[-1]


def test_another_site_at_the_same_times_replaces_nothing_unasked(jobs):
    other = hourly(100, seed=1)
    jobs.fit(LOG[:100], **QUICK)
    for rows in (other, other[-1:], other.assign(a=LOG.a, y=LOG.y + 0.05)):
        with pytest.raises(InputError, match=r"--force.*--all-new"):
            jobs.update(rows)
    assert jobs.update(other, force=True).corrected_rows == 100
    both = fit_files(jobs, LOG[:100], other)
    assert len(both.model.rows) == 200 and any("Both sets" in note for note in both.account)


def test_many_rows_to_a_date(jobs):
    panel = LOG.assign(time=LOG.time.dt.date)
    jobs.fit(panel[:100], **QUICK)
    assert jobs.update(panel[100:130]).new_rows == 30  # more of the same day
    assert jobs.update(panel[90:200]).new_rows == 70


def test_late_rows_go_where_their_dates_belong(jobs):
    jobs.fit(LOG[:200].drop(range(50, 60)), **QUICK)
    assert jobs.update(LOG[:220]).new_rows == 30
    jobs.fit(LOG[:220], "whole", **QUICK)
    np.testing.assert_array_equal(
        *(jobs.track(name).sort_values("actual").prediction for name in ("model", "whole"))
    )


WILD = {
    "larger": lambda log: log.assign(y=1000 * log.y),
    "smaller": lambda log: log.assign(y=log.y / 1000),
    "kelvin": lambda log: log.assign(y=log.y + 273),
    "an input": lambda log: log.assign(a=1000 * log.a),
    "midway": lambda log: log.assign(y=log.y * np.where(log.index < 900, 1, 1000)),
    "one row": lambda log: log[:1].assign(y=5000.0),
}


@pytest.mark.parametrize("case", WILD)
def test_a_wild_batch_needs_force_and_can_be_undone(jobs, tmp_path, case):
    jobs.fit(LOG[:600], **QUICK)
    before, batch = contents(tmp_path / "model"), WILD[case](LOG[600:])
    with pytest.raises(InputError, match=r"wildly unlike.*line \d+.*--force"):
        jobs.update(batch)
    with pytest.raises(InputError, match="wildly unlike"):
        fit_files(jobs, LOG[:600], batch)
    assert contents(tmp_path / "model") == before and not (tmp_path / "files").exists()
    assert jobs.update(batch, force=True).new_rows == len(batch)
    assert updating.undo(tmp_path / "model") == (600, 600 + len(batch))
    assert contents(tmp_path / "model") == before


def test_changes_outliers_and_heavy_tails_are_not_wild(jobs):
    random = np.random.default_rng(0)
    jobs.fit(LOG[:600], **QUICK)
    typo = LOG[600:700].copy()
    typo.loc[650, "y"] = 1e4
    assert jobs.update(LOG[700:800].assign(y=-LOG.y)).new_rows == jobs.update(typo).new_rows == 100
    claims = LOG.assign(y=np.exp(2 * random.normal(size=1000)) * (random.random(1000) < 0.3))
    jobs.fit(claims[:100], force=True, **QUICK)
    assert sum(jobs.update(claims[start : start + 100]).new_rows for start in range(100, 1000, 100)) == 900


def test_only_the_last_update_is_undone_and_a_new_fit_forgets_it(jobs, tmp_path):
    model = tmp_path / "model"
    jobs.fit(LOG[:50], **QUICK)
    for rows in (60, 70, 70):
        jobs.update(LOG[:rows])
    assert updating.undo(model) == (60, 70)
    with pytest.raises(InputError, match="no update to undo"):
        updating.undo(model)
    assert jobs.update(LOG[:70]).new_rows == 10
    jobs.fit(LOG[:20], force=True, **QUICK)
    with pytest.raises(InputError, match="no update to undo"):
        updating.undo(model)


def test_force_and_undo_as_users_type_them(cli, jobs):
    jobs.fit(LOG[:600], **QUICK)
    jobs.write(WILD["larger"](LOG[600:]), "units.csv")
    assert "either" in cli("update", "model", "units.csv", "--undo", status=2).stderr
    assert cli.json("update", "model", "units.csv", "--force")["new_rows"] == 400
    assert cli.json("update", "model", "--undo")["rows"] == 600


def plant(rows, seed):
    random = np.random.default_rng(seed)
    u = random.normal(size=rows)
    y = lfilter([0, 0.5], [1, -0.8], u) + 0.05 * random.normal(size=rows)
    return pd.DataFrame({"time": np.arange(rows) / 10, "u": u, "y": y})


def test_a_plant_takes_corrections_and_further_runs_from_time_zero(jobs):
    log = plant(150, 0)
    jobs.fit(log[:100].assign(y=log.y.mask(log.index == 50, 3.0)), lags="1,1,1")
    assert jobs.update(log).corrected_rows == 1
    jobs.fit(log, "whole", lags="1,1,1")
    pd.testing.assert_frame_equal(jobs.track(), jobs.track("whole"))
    replicate = log.assign(y=log.y + np.random.default_rng(1).normal(0, 0.05, 150))
    assert np.flatnonzero(jobs.update(replicate).model.rows.starts).tolist() == [0, 150]


def test_a_row_of_several_series_is_known_by_its_id_and_time(jobs):
    shops = pd.concat([LOG[:30].assign(shop=shop, y=size + LOG.y) for shop, size in (("a", 9), ("b", 20))])
    jobs.fit(shops[shops.index < 20], inputs="none", method="smoothing", id="shop")
    shops.loc[(shops.index == 19) & (shops.shop == "b"), "y"] += 1
    outcome = jobs.update(pd.concat([LOG[:30].assign(shop="new", y=1e4 * (9 + LOG.y)), shops[::-1]]))
    assert (outcome.skipped_rows, outcome.corrected_rows, outcome.new_rows) == (39, 1, 50)


def walk(times):
    return pd.DataFrame({"date": times, "y": np.random.default_rng(len(times)).normal(size=len(times))})


@pytest.mark.parametrize(("step", "spelling"), [("h", "%F %R"), ("W", "%F"), ("D", "%m/%d/%Y")])
def test_a_series_refuses_a_later_file_at_another_rate(jobs, step, spelling):
    first = jobs.write(walk(pd.date_range("2023-01-02", "2023-05-01")), "first.csv", date_format="%d/%m/%Y")
    jobs.fit(first, lags="auto")
    before = contents(jobs.directory / "model")
    later = jobs.write(walk(pd.date_range("2023-05-02", periods=8, freq=step)), date_format=spelling)
    with pytest.raises(InputError, match="of the model's steps"):
        jobs.update(later)
    assert contents(jobs.directory / "model") == before
    with pytest.raises(InputError, match="of the model's steps"):
        fit(FitJob([first, later], FitSettings("y", lags="auto"), out=jobs.directory / "both"))
    assert jobs.update(later, force=True).new_rows


def test_a_series_in_local_time_refuses_a_later_file_in_utc_unless_that_is_its_zone(jobs):
    hours = pd.date_range("2023-06-01", periods=100, freq="h")
    jobs.fit(walk(hours[:80]), lags="auto")
    with pytest.raises(InputError, match="zone"):
        jobs.update(walk(hours[80:].tz_localize("Europe/Berlin").tz_convert("UTC")))
    assert jobs.update(walk(hours[80:].tz_localize("UTC"))).new_rows == 20
