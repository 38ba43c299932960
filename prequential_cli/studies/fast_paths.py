"""Ways to the loop's numbers that take many runs at once. Each is tested against the loop."""

from dataclasses import fields
from typing import cast

import numpy as np

from prequential_cli.arrays import Floats, Ints
from prequential_cli.methods.paper.rules import PaperSettings, Rules, rules_of
from prequential_cli.methods.paper.sums import Known, Prior, Sums
from prequential_cli.methods.paper.sweep import Paths, sweep_runs
from prequential_cli.numerics.draws import RunKey
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.fits import Fits, batch_means, forecast_scores, one_fit_each
from prequential_cli.studies.outcomes import OF_FORECASTS
from prequential_cli.studies.scoring import fits_per_step
from prequential_cli.studies.simulation import Simulation
from prequential_cli.studies.sources import Runs
from prequential_cli.studies.tally import predict_next_batches

_ON_PAPERS_LISTS = ("paper", "best_model", "median_model", "stacking")
_ON_ONE_LIST = ("fixed_list", "aic", "bic", "mdl")


def fit_runs(cell: Cell, runs: Runs, first_key: RunKey) -> Fits:
    """The fits of consecutive runs, by a fast path if the cell has one, and else through the loop."""
    if cell.entry.method is None:
        return _oracle(cell, runs)
    if cell.is_compiled and not cell.taus:
        return _least_squares(cell, runs)
    if cell.entry.registered_name in _ON_PAPERS_LISTS and not cell.is_dynamic:
        return _sweep(cell, runs, first_key)
    if cell.entry.registered_name in _ON_ONE_LIST and cell.noise_sd and not cell.is_dynamic:
        return _one_list(cell, runs, first_key)
    from prequential_cli.studies.loop import through_loop

    if not cell.is_dynamic:
        return through_loop(cell, runs, first_key)
    from prequential_cli.studies.lagged import SystemExaminer

    return through_loop(cell, runs, first_key, SystemExaminer(cell))


def _designs_and_ys(cell: Cell, runs: Runs) -> tuple[Floats, Floats]:
    assert cell.scorer.ensemble
    points = (cell.source.steps + 1) * cell.source.batch_size
    return cell.scorer.ensemble.design(runs.x[:, :points]), np.ascontiguousarray(runs.y[:, :points])


def _sweep(cell: Cell, runs: Runs, first_key: RunKey) -> Fits:
    """The paper's method at every τ, or a comparator that predicts from its lists."""
    designs, ys = _designs_and_ys(cell, runs)
    steps = cell.source.steps
    elements = designs.shape[2] - 1
    settings = PaperSettings(**{field.name: cell.keywords[field.name] for field in fields(PaperSettings)})
    rules = rules_of(settings, cell.taus, elements if settings.admit == "all" else min(elements, steps))
    known = Known((cell.noise_sd or np.nan) ** 2, cell.delta or np.nan)
    paths = sweep_runs(designs, ys, rules, known, first_key, steps=steps, variances=cell.intervals)
    if not cell.is_compiled:
        _reweigh(cell, paths, designs, ys, rules, first_key)
    coefficients = paths.coefficients
    degrees = [known.degrees_of_freedom(step * cell.source.batch_size) for step in range(1, steps + 1)]
    figures = _next_batch_figures(designs, ys, coefficients, paths.which, paths.variances, np.array(degrees))
    figures |= {"basis_size": paths.basis_sizes, "list_size": paths.list_sizes, "failed": 0.0}
    overridden = rules.lists.overridden[np.arange(len(cell.taus)), paths.basis_sizes[paths.which[:, -1]]]
    return Fits(paths.which, coefficients, figures, overridden)


def _reweigh(cell: Cell, paths: Paths, designs: Floats, ys: Floats, rules: Rules, first_key: RunKey) -> None:
    """Overwrite the paper's coefficients and variances with the comparator's."""
    from prequential_cli.methods.paper.learner import PaperLearner
    from prequential_cli.methods.paper.refits import choose_along

    assert cell.entry.method
    if choice := cast(type[PaperLearner], cell.entry.method.learner()).choice:
        choose_along(paths, designs, ys, choice, rules.lists, first_key)
    else:
        _stack(paths, designs, ys, rules, first_key)


def _stack(paths: Paths, designs: Floats, ys: Floats, rules: Rules, first_key: RunKey) -> None:
    from prequential_cli.methods.paper.lists import step_list
    from prequential_cli.methods.paper.reweighed import stacked
    from prequential_cli.methods.paper.solved import SolvedList

    size = ys.shape[1] // (paths.which.shape[1] + 1)
    for run, step in np.ndindex(paths.which.shape[:2]):
        seen = (step + 1) * size
        y = ys[run, :seen]
        sums = Sums.of(designs[run, :seen], y)
        design = designs[run, : seen + paths.variances.shape[1]]
        key = first_key._replace(run=first_key.run + run)
        for fit in range(paths.which[run, step, 0], paths.which[run, step, -1] + 1):
            basis = paths.bases[fit, : paths.basis_sizes[fit]]
            models = step_list(rules.lists, len(basis), paths.list_sizes[fit], key, step + 1)
            prior = Prior(*paths.priors[fit].tolist())
            solved = stacked(SolvedList.of(sums, basis, models, prior, design), y)
            paths.coefficients[fit] = solved.coefficients()
            paths.variances[fit] = solved.variances()[seen:]


def _one_list(cell: Cell, runs: Runs, first_key: RunKey) -> Fits:
    from prequential_cli.methods.paper.whole_lists import OneList

    designs, ys = _designs_and_ys(cell, runs)
    count, _, width = designs.shape
    steps = cell.source.steps
    which = one_fit_each(count, steps)
    coefficients = np.empty((which.size, width))
    variances = np.empty((which.size, cell.source.batch_size if cell.intervals else 0))
    for run in range(count):
        learner = cast(OneList, cell.new_learner(first_key._replace(run=first_key.run + run), None))
        fits = slice(run * steps, (run + 1) * steps)
        learner.fit_run(designs[run], ys[run], coefficients[fits], variances[fits])
    figures = _next_batch_figures(designs, ys, coefficients, which, variances, np.full(steps, np.inf))
    figures |= {"basis_size": width - 1, "list_size": learner.list_size, "failed": 0.0}
    return Fits(which, coefficients, figures, learner.overridden)


def _least_squares(cell: Cell, runs: Runs) -> Fits:
    from prequential_cli.methods.paper.penalised import least_squares

    designs, ys = _designs_and_ys(cell, runs)
    count, _, width = designs.shape
    size = cell.source.batch_size
    steps = cell.source.steps
    batches = designs.reshape(count, -1, size, width)
    design = batches[:, :-1]
    y = ys.reshape(count, -1, size, 1)[:, :-1]
    gram = design.mT @ design
    for step in range(1, steps):  # several times as fast as cumsum
        gram[:, step] += gram[:, step - 1]
    moment = (design.mT @ y)[..., 0].cumsum(axis=1)
    y_square = np.square(y).sum(axis=(2, 3)).cumsum(axis=1)
    fitted = least_squares(gram, moment, y_square, cell["penalty"])
    degrees = size * np.arange(1.0, steps + 1) - width
    variances = np.empty((0, 0))
    if cell.intervals:
        first = np.count_nonzero(degrees <= 2)  # earlier forecasts have no SD
        unseen = batches[:, first + 1 :].mT
        leverage = np.full((count, steps, size), np.nan)
        leverage[:, first:] = (unseen * np.linalg.solve(fitted.system[:, first:], unseen)).sum(axis=2)
        variances = (fitted.noise_variance[..., None] * (1 + np.maximum(leverage, 0))).reshape(-1, size)
    which = one_fit_each(count, steps)
    coefficients = np.ascontiguousarray(fitted.coefficients).reshape(-1, width)
    figures = _next_batch_figures(designs, ys, coefficients, which, variances, degrees)
    return Fits(which, coefficients, figures | {"basis_size": width - 1, "list_size": 1})


def _next_batch_figures(
    designs: Floats, ys: Floats, coefficients: Floats, which: Ints, variances: Floats, degrees: Floats
) -> dict[str, Floats | Ints | float]:
    """ape and, if there are `variances`, the scores of t forecasts with each step's `degrees` of freedom."""
    means = predict_next_batches(designs, coefficients, which)
    size = means.shape[1]
    counts = fits_per_step(which)
    unseen = np.repeat(ys[:, size:].reshape(-1, size), counts, axis=0)
    ape = batch_means(np.square(means - unseen))
    if not variances.size:
        return {"ape": ape}
    from prequential_cli.methods.paper.predictor import student_forecast

    scores = np.full((len(OF_FORECASTS), len(means)), np.nan)
    of_fit = np.repeat(np.tile(degrees, len(ys)), counts)
    for value in np.unique(degrees[degrees > 2]):  # the others have no SD
        fits = slice(None) if (degrees == value).all() else of_fit == value  # a slice copies nothing
        forecast = student_forecast(means[fits].ravel(), variances[fits].ravel(), float(value))
        scores[:, fits] = forecast_scores(forecast, unseen[fits])
    return {"ape": ape, **dict(zip(OF_FORECASTS, scores, strict=True))}


def _oracle(cell: Cell, runs: Runs) -> Fits:
    source = cast(Simulation, cell.source)
    size = source.batch_size
    x = runs.x[:, size:]
    times = source.times[size:]
    mean = source.mean(x, times).reshape(-1, size)
    unseen = runs.y[:, size:].reshape(-1, size)
    figures: dict[str, Floats | Ints | float] = {"ape": np.square(mean - unseen).mean(axis=1), "failed": 0.0}
    if cell.intervals:
        from prequential_cli.studies.oracle import true_forecast

        forecast = true_forecast(source.noise, mean.ravel(), source.sd(x, times).ravel())
        figures |= zip(OF_FORECASTS, forecast_scores(forecast, unseen), strict=True)
    values = cell.scorer.truth.values  # type: ignore[union-attr]
    return Fits(
        one_fit_each(len(runs.y), source.steps), np.resize(values, (len(mean), values.shape[1])), figures
    )
