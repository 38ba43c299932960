"""The paper's claims, each with the rule that decides it."""

from collections.abc import Iterator
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from benchmarks.replication.evidence import (
    Change,
    Studies,
    at_any_tau,
    at_best,
    change,
    final,
    largest,
    published_arm,
    right_arm,
)
from prequential_cli.studies.cell_results import CellResults

TFS = (1, 2, 3)


class Claim(NamedTuple):
    text: str
    source: str
    holds: bool | None  # None if it cannot be tested
    found: str


def all_claims(studies: Studies) -> Iterator[Claim]:
    for group in (_knees, _settings, _v_shapes, _curves, _bases, _variance_law, _untestable):
        yield from group(studies)


def _joined(changes: list[Change]) -> str:
    return "; ".join(map(str, changes))


def _knees(studies: Studies) -> Iterator[Claim]:
    for figure, stated in ((1, (1.4, 1.4, 1.4)), (2, (1.2,)), (3, (1.4, 1.4, 1.3))):
        cells = [
            studies.cell(f"fig{figure}", tf=tf, init="random", admit="best") for tf in TFS[: len(stated)]
        ]
        knees = [cell.taus[cell.choice.knee] for cell in cells]
        found = (
            "{:g} [{:g}, {:g}]".format(knee, *cell.intervals[1])
            for knee, cell in zip(knees, cells, strict=True)
        )
        text = f"Hill in sines, AS = {figure}: the knee is near {', '.join(map(str, stated))}"
        yield Claim(text, f"Fig. {figure}", np.allclose(knees, stated, rtol=0, atol=0.101), "; ".join(found))


def _settings(studies: Studies) -> Iterator[Claim]:
    for figure, start in ((1, "random"), (3, "random"), (4, "best"), (5, "best")):
        first, *others = (studies.cell(f"fig{figure}", tf=tf, init=start, admit="best") for tf in TFS)
        found = largest(at_best(cell, first) for cell in others)
        yield Claim(
            "TF makes no difference",
            f"Fig. {figure}",
            not (found.is_rise or found.is_fall),
            f"at the best τ, {found} at most",
        )
    pairs = {
        "μ (0.1 against 0.25)": [studies.cell("mu_nu", tf=1, mu=mu) for mu in (0.1, 0.25)],
        "ν (0.01 against 0.05)": [studies.cell("mu_nu", tf=2, nu=nu) for nu in (0.01, 0.05)],
    }
    for (name, pair), section in zip(pairs.items(), ("3.3", "3.4"), strict=True):
        for where, measure in (("the best τ", at_best), ("any τ", at_any_tau)):
            found = measure(*pair)
            text = f"{name} makes little difference, at {where}"
            yield Claim(
                text, f"§{section}", not (found.is_rise or found.is_fall), f"{found}, with `min_models: 1`"
            )


def _v_shapes(studies: Studies) -> Iterator[Claim]:
    diagonal = [{"as_": level, "tf": level} for level in TFS]
    series = {
        "with TF for Hill, AS = 2": (2, [{"tf": tf, "init": "random"} for tf in TFS], (1, 2, 3)),
        "with AS = TF for the Valley": (6, diagonal, (1, 3, 5)),
        "with AS = TF for the Mexican Hat": (7, diagonal, (1, 2, 3)),
        "with AS = TF for the Tooth": (8, diagonal, (1, 2, 3)),
    }
    for name, (figure, settings, panels) in series.items():
        published = ", ".join(f"{published_arm(figure, panel):+.0%}" for panel in panels)
        for admit in ("best", "all"):
            cells = (
                studies.cell(f"fig{figure}", **one, admit=admit if one["tf"] > 1 else "best")
                for one in settings
            )
            arms = [right_arm(cell) for cell in cells]
            grows = arms[-1].is_rise and all(
                b.share > a.share - 2 * np.hypot(a.error, b.error) for a, b in pairwise(arms)
            )
            yield Claim(
                f"The V grows {name} (`admit: {admit}`)",
                f"Fig. {figure}",
                grows,
                f"{_joined(arms)} (published: {published})",
            )
    arms = [right_arm(studies.cell("unshown_hill", tf=tf, admit="best")) for tf in TFS]
    yield Claim(
        "Hill in Chebyshev, AS = 3, has a V",
        "§4.1.2",
        all(arm.is_rise for arm in arms),
        f"TF = 1, 2, 3: {_joined(arms)}",
    )
    for (target, section), admit in product((("mexican_hat", "4.3"), ("tooth", "4.4")), ("best", "all")):
        settings = {"target": target, "tf": 3, "admit": admit}
        arms = [
            right_arm(studies.cell("unshown_bases", **settings, ensemble=name))
            for name in ("fourier", "fourier+chebyshev")
        ]
        text = f"`{target}`, AS = TF = 3, has a V in Fourier and in both bases (`admit: {admit}`)"
        yield Claim(text, f"§{section}", all(arm.is_rise for arm in arms), _joined(arms))


def _curves(studies: Studies) -> Iterator[Claim]:
    for figure in (4, 5):
        cell = studies.cell(f"fig{figure}", tf=1)
        found = change(cell, -1, cell, 0)
        yield Claim(
            "Hill in Chebyshev: the error rises with τ",
            f"Fig. {figure}",
            found.is_rise,
            f"{found} from τ = 0.1 to 2",
        )
    cell = studies.cell("fig1", tf=1, init="random")
    found = change(cell, 1, cell, 0)
    yield Claim(
        "A random start makes the error jump at small τ",
        "§4.1.1",
        found.is_rise,
        f"{found} from τ = 0.1 to 0.2",
    )
    cell = studies.cell("fig9")
    near = np.flatnonzero((cell.taus >= 1) & (cell.taus <= 1.5))
    found = change(cell, near[final(cell)[near].argmax()], cell, near[0])
    yield Claim(
        "The spike near τ = 1.3 is real",
        "Fig. 9",
        found.is_rise,
        f"the highest point up to τ = 1.5 is {found} from τ = 1",
    )


def _bases(studies: Studies) -> Iterator[Claim]:
    def cell(target: str, ensemble: str) -> CellResults:
        return studies.cell("bases", target=target, ensemble=ensemble)

    for target, matching in (("hill", "sine"), ("valley", "fourier")):
        found = at_best(cell(target, matching), cell(target, "chebyshev"))
        yield Claim(
            f"A basis that spans `{target}` is no help",
            "§5",
            not found.is_fall,
            f"{matching} against chebyshev: {found}",
        )
    for target in ("mexican_hat", "tooth"):
        single = min(
            (cell(target, name) for name in ("fourier", "chebyshev")), key=lambda one: final(one).min()
        )
        found = at_best(cell(target, "fourier+chebyshev"), single)
        text = f"The combined basis is no better than the best single one for `{target}`"
        yield Claim(text, "§4.4, §5", not found.is_fall, f"against {single.settings['ensemble']}: {found}")
    for target in ("hill", "valley", "mexican_hat", "tooth"):
        found = at_best(
            *(studies.cell("fixed_list", target=target, method=name) for name in ("paper", "fixed_list"))
        )
        text = f"Reselecting the list beats a fixed list for `{target}`"
        yield Claim(text, "§1", found.share < -2 * found.error, f"{found} at τ = 1.4")


def _variance_law(studies: Studies) -> Iterator[Claim]:
    for penalty in (0, 10):
        cells = [cell for cell in studies.cells("variance_law") if cell.settings["penalty"] == penalty]
        points = cells[0].settings["steps"] * cells[0].settings["batch_size"]
        laws = np.array([(cell.settings["ensemble_size"] + 1) * cell.noise_floor / points for cell in cells])
        constants, errors = (
            np.array([cell.statistics[name][0, -1] for cell in cells]) / laws
            for name in ("variance", "pmse_se")
        )
        found = f"at N = {points}, c is {constants.min():.2f} to {constants.max():.2f} ± {errors.max():.2f}"
        yield Claim(
            f"Variance ≈ c·m·λ/N for one c, with a ridge of {penalty}",
            "Laur",
            constants.max() < 1.2 * constants.min(),
            found,
        )


def _untestable(studies: Studies) -> Iterator[Claim]:
    yield Claim(
        "Rounding in large matrices makes the curves rough",
        "§4.4.1",
        None,
        "a matter of the authors' code, which we lack",
    )
    yield Claim(
        "Pruning would be of little use at these sample sizes",
        "§5",
        None,
        "the paper defines no pruning rule",
    )
