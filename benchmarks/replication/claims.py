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
    furthest_apart,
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
    for group in (_settings, _v_shapes, _curves, _spanning, _bases, _pruning, _variance_law, _untestable):
        yield from group(studies)


def _joined(changes: list[Change]) -> str:
    return "; ".join(map(str, changes))


def _settings(studies: Studies) -> Iterator[Claim]:
    for figure, start in ((1, "random"), (3, "random"), (4, "best"), (5, "best")):
        first, *others = (studies.cell(f"fig{figure}", tf=tf, init=start, admit="best") for tf in TFS)
        other = max(others, key=lambda cell: abs(at_any_tau(cell, first).share))
        found = at_any_tau(other, first)
        where = f"for TF = {other.settings['tf']} at τ = {first.taus[furthest_apart(other, first)]:g}"
        holds = not (found.is_rise or found.is_fall)
        yield Claim(
            "TF makes no difference to the curve", f"Fig. {figure}", holds, f"at most {found}, {where}"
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

    for target in ("mexican_hat", "tooth"):
        single = min(
            (cell(target, name) for name in ("fourier", "chebyshev")), key=lambda one: final(one).min()
        )
        found = at_best(cell(target, "fourier+chebyshev"), single)
        text = f"The combined basis is no better than the best single one for `{target}`"
        yield Claim(text, "§4.4, §5", not found.is_fall, f"against {single.settings['ensemble']}: {found}")


def _spanning(studies: Studies) -> Iterator[Claim]:
    """The paper's condition is that the other basis's approximation error be under the noise variance."""
    for (target, matching), steps, signed in product(
        (("hill", "sine"), ("valley", "fourier")), (10, 40), (True, False)
    ):
        spanning, other = (
            studies.cell("spanning", target=target, ensemble=name, steps=steps, signed=signed)
            for name in (matching, "chebyshev")
        )
        found = at_best(spanning, other)
        bias = other.statistics["bias2"][other.choice.best, -1] / other.noise_floor
        yield Claim(
            f"A basis that spans `{target}` is no help once another's approximation error is under the noise "
            f"({5 * steps} points, `signed: {str(signed).lower()}`)",
            "§5",
            not found.is_fall if bias < 1 else None,
            f"{matching} against chebyshev: {found}; the latter's bias² is {bias:.2g} σ²",
        )


def _pruning(studies: Studies) -> Iterator[Claim]:
    claims = {10: "Pruning is of little use with 50 points", 40: "Pruning helps with 200 points"}
    for steps, strategy in product(claims, (2, 3)):
        settings = {"steps": steps, "as_": strategy}
        found = {
            target: at_best(*(studies.cell("pruning", target=target, prune=p, **settings) for p in (0.2, 0)))
            for target in ("hill", "valley", "mexican_hat", "tooth")
        }
        helps = any(each.is_fall for each in found.values())
        figures = "; ".join(f"`{target}` {each}" for target, each in found.items())
        yield Claim(f"{claims[steps]} (AS = {strategy}, `prune: 0.2`)", "§5", helps == (steps > 10), figures)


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
