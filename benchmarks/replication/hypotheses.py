"""Experiments that no config can express, most on the published curves that we cannot reproduce."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.replication.evidence import Change, markdown_table, published_arm
from prequential_cli.core.inputs import Input
from prequential_cli.files import short_digest, write_text
from prequential_cli.methods.paper.average import Average, average_list
from prequential_cli.methods.paper.learner import PaperLearner, RowsSeen
from prequential_cli.methods.paper.lists import ceiling, plan_lists, step_list
from prequential_cli.methods.paper.solved import SolvedList
from prequential_cli.methods.paper.sums import Prior, Sums
from prequential_cli.numerics.averaging import Models
from prequential_cli.numerics.draws import RunKey
from prequential_cli.reports.labels import with_error
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.fits import one_fit_each
from prequential_cli.studies.grid import expand
from prequential_cli.studies.published import published_curves

RUNS = 300
LITERAL_RUNS = 100
PUBLISHED_RUNS = 100
LOG_SMALLEST_DOUBLE = np.log(np.finfo(float).smallest_subnormal)
V_PANELS = ((2, 2), (2, 3), (6, 3), (6, 5), (7, 2), (7, 3), (8, 2), (8, 3))
PRIOR = Prior(variance=0.04, ridge=0.04)


def _cell(**settings: Any) -> Cell:
    return expand(StudyConfig.model_validate({"min_models": 100, **settings}))[0]


def _finished(cell: Cell, tau: float, kind: type[PaperLearner] = PaperLearner) -> Iterator[PaperLearner]:
    """The learner of each run, after its last step."""
    size = cell["batch_size"]
    for run, (x, y) in enumerate(zip(*cell.source.draw(range(RUNS)), strict=True)):
        learner = kind(
            [Input("x")], domain=cell.source.domain, key=RunKey(0, run, 0), tau=tau, **cell.keywords
        )
        learner.learn(x[:-size], y[:-size])
        yield learner


def _pmse(cell: Cell, coefficients: list[np.ndarray]) -> np.ndarray:
    return cell.scorer.score(np.array(coefficients), one_fit_each(len(coefficients), 1), None).pmse


def _mean(errors: np.ndarray) -> str:
    return with_error(errors.mean(), errors.std(ddof=1) / len(errors) ** 0.5)


def _change(errors: np.ndarray, reference: np.ndarray) -> Change:
    shares = (errors - reference) / reference.mean()
    return Change(shares.mean(), shares.std(ddof=1) / len(shares) ** 0.5)


class _EquallyWeighted(PaperLearner):
    @staticmethod
    def reweigh(solved: SolvedList, rows: RowsSeen) -> SolvedList:
        return solved._replace(weights=np.full(len(solved.weights), 1 / len(solved.weights)))


def equal_weights() -> str:
    """The final error on the paper's own lists, if the models' weights carry no information."""
    taus = [0.8, 1.2, 2.0]
    rows = []
    for figure in (4, 5):
        curve = published_curves(figure)[0]
        cell = _cell(**curve.settings)
        rows.append(
            [f"{figure}.1", "published", *(f"{value:.2f}" for value in curve.ape[np.isin(curve.taus, taus)])]
        )
        for name, kind in (("weighted by evidence", PaperLearner), ("weighted equally", _EquallyWeighted)):
            fits = (
                [learner.conclude().fit.coefficients for learner in _finished(cell, tau, kind)]
                for tau in taus
            )
            rows.append(["", name, *(_mean(_pmse(cell, coefficients)) for coefficients in fits)])
    return markdown_table(["Panel", "Curve", *(f"τ = {tau:g}" for tau in taus)], rows)


def underflow() -> str:
    """The share of runs in which every listed model's evidence, as a plain double, is zero."""
    rows = []
    for figure in (1, 3):
        second_kind, first_kind = (published_curves(figure)[panel] for panel in (0, 3))
        for tau, step, published in (
            (0.6, 10, second_kind.ape[second_kind.taus == 0.6][0]),
            (first_kind.taus[0], 1, first_kind.ape[0]),
        ):
            cell = _cell(**second_kind.settings, init="random", steps=step)
            best = np.array(list(map(_best_log_evidence, _finished(cell, tau))))
            share = np.mean(best < LOG_SMALLEST_DOUBLE)
            underflows = f"{share:.1%} ± {np.sqrt(share * (1 - share) / RUNS):.1%}"
            rows.append([figure, f"{tau:g}", step, f"{published:.1f}", underflows, f"{np.median(best):.0f}"])
    columns = ["Fig.", "τ", "Step", "Published error", "Runs that underflow", "Median best log evidence"]
    return markdown_table(columns, rows)


def _best_log_evidence(learner: PaperLearner) -> float:
    solved = learner.stage.solved
    x, y, _ = learner.learned
    members, size = (values[solved.weights.argmax()] for values in solved.models)
    terms = learner.ensemble.design(x)[:, [0, *solved.basis[members[:size], 0]]]
    covariance = PRIOR.variance * np.eye(len(y)) + terms @ terms.T
    return -0.5 * (np.linalg.slogdet(2 * np.pi * covariance)[1] + y @ np.linalg.solve(covariance, y))


def equal_lists() -> str:
    """Each run's last list, against one as long, of models as large, drawn from the whole ensemble."""
    generator = np.random.default_rng(0)
    rows = []
    for target, ensemble in (
        ("hill", "sine"),
        ("valley", "fourier"),
        ("mexican_hat", "chebyshev"),
        ("tooth", "chebyshev"),
    ):
        changes = []
        for strategy in (1, 2, 3):
            cell = _cell(target=target, ensemble=ensemble, **{"as": strategy})
            everything = np.arange(1, cell.scorer.width).reshape(-1, 1)
            reselected, fixed = [], []
            for learner in _finished(cell, 1.4):
                solved = learner.stage.solved
                members = generator.random((len(solved.weights), len(everything))).argsort(axis=1)
                drawn = SolvedList.of(solved.sums, everything, Models(members, solved.models.sizes), PRIOR)
                reselected.append(solved.coefficients())
                fixed.append(drawn.coefficients())
            changes.append(_change(_pmse(cell, reselected), _pmse(cell, fixed)))
        rows.append([f"`{target}`, {ensemble}", *changes])
    return markdown_table(["Target", "AS = 1", "AS = 2", "AS = 3"], rows)


def sums_of_sums() -> str:
    """§3.4 as written: at every step W gains a share ν of the sums of all its terms, with no cap."""
    taus = (1.0, 1.2, 1.4, 2.0)
    rows = []
    for figure, panel in V_PANELS:
        settings = published_curves(figure)[panel - 1].settings
        cell = _cell(**settings | {"nu": 0.05 if settings["tf"] == 2 else 0.01})
        lists = plan_lists(cell["as"], [cell["mu"]], most_terms=400, min_models=100, max_models=500)
        x, y = cell.source.draw(range(LITERAL_RUNS))
        designs = cell.scorer.ensemble.design(x)
        errors = []
        for tau in taus:
            fits = [_literal_run(cell, lists, designs[run], y[run], tau, run) for run in range(LITERAL_RUNS)]
            errors.append(_pmse(cell, [coefficients for coefficients, _ in fits]))
        arm = _change(errors[-1], min(errors, key=np.mean))
        terms = np.mean([count for _, count in fits])
        rows.append(
            [
                f"{figure}.{panel}",
                cell["tf"],
                f"{terms:.0f}",
                _mean(errors[-1]),
                arm,
                f"{published_arm(figure, panel):+.0%}",
            ]
        )
    return markdown_table(["Panel", "TF", "Terms at τ = 2", "Error there", "Right arm", "Published"], rows)


def _literal_run(
    cell: Cell, lists: Any, design: np.ndarray, y: np.ndarray, tau: float, run: int
) -> tuple[np.ndarray, int]:
    """The last coefficients, and the size of the last W. A term is a row of multiples of the elements."""
    generator = np.random.default_rng(run)
    unit = np.eye(design.shape[1])
    terms, held = unit[:1], [0]
    coefficients = unit[0] * y[: cell["batch_size"]].mean()
    for step in range(1, cell["steps"] + 1):
        seen = step * cell["batch_size"]
        residual = y[:seen] - design[:seen] @ coefficients
        cosines = residual @ design[:seen] / np.linalg.norm(design[:seen], axis=0) / np.linalg.norm(residual)
        cosines[held] = -np.inf
        if step == 1 or 2 - 2 * cosines.max() < tau**2:
            held.append(cosines.argmax())
            terms = np.vstack([terms, unit[held[-1]]])
        count = len(terms) - 1
        chosen = (
            1 + generator.choice(count, cell["tf"], replace=False)
            for _ in range(ceiling(cell["nu"], math.comb(count, cell["tf"])))
        )
        terms = np.array(
            [*dict.fromkeys(map(tuple, [*terms, *(terms[parts].sum(axis=0) for parts in chosen)]))]
        )
        count = len(terms) - 1
        models = step_list(lists, count, lists.counts[0, count], RunKey(0, run, 0), step)
        of_terms = np.empty(len(terms))
        sums = Sums.of(design[:seen] @ terms.T, y[:seen])
        average_list(
            sums,
            np.arange(1, count + 1).reshape(-1, 1),
            PRIOR,
            models,
            np.empty((0, 0)),
            Average.empty(count, len(models.sizes)),
            of_terms,
        )
        coefficients = of_terms @ terms
    return coefficients, count


def zero_runs() -> str:
    """If the right arms came from runs that predicted zero: how many, and how rough they would be."""
    rows = []
    for figure, panel in V_PANELS:
        curve = published_curves(figure)[panel - 1]
        cell = _cell(**curve.settings)
        of_zero = cell.scorer.mean_square + PRIOR.variance
        arm = curve.ape[curve.taus >= 1.5]
        share = (arm.mean() - curve.ape.min()) / (of_zero - curve.ape.min())
        expected = (of_zero - curve.ape.min()) * np.sqrt(share * (1 - share) / PUBLISHED_RUNS)
        scatter = np.sqrt(np.mean(np.diff(arm) ** 2) / 2)
        rows.append(
            [
                f"{figure}.{panel}",
                f"`{cell['target']}`",
                f"{of_zero:.2f}",
                f"{share:.1%}",
                f"{expected:.3f}",
                f"{scatter:.3f}",
            ]
        )
    columns = [
        "Panel",
        "Target",
        "Error of zero",
        "Share of runs needed",
        "Scatter that would cause",
        "Published scatter",
    ]
    return markdown_table(columns, rows)


def stored(experiment: Callable[[], str], root: Path) -> str:
    """An experiment's table, computed once for each version of this file and of the method."""
    path = root / f".{experiment.__name__}-{short_digest([Path(__file__).read_text(), _cell().record])}.md"
    if not path.exists():
        write_text(path, experiment())
    return path.read_text(encoding="utf-8")
