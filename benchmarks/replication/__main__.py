"""`python -m benchmarks.replication RESULTS PAGE` fills in the page's template from the results."""

import sys
from pathlib import Path

import matplotlib
import numpy as np

from benchmarks.replication import hypotheses
from benchmarks.replication.claims import all_claims
from benchmarks.replication.evidence import Studies, final, markdown_table, right_arm
from prequential_cli.figures.curves import error_curve, finish_error_axes
from prequential_cli.figures.style import BLUE, STYLE, legend_below, panels
from prequential_cli.files import write_text
from prequential_cli.reports.labels import describe
from prequential_cli.studies.published import PublishedCurve, published_curves

VERDICTS = {True: "reproduced", False: "**not reproduced**", None: "not testable"}
PLAIN_PANELS = ((2, 1), (6, 1), (6, 4), (6, 6), (7, 1), (8, 1))
OVERVIEW = ((1, 1), (3, 1), (4, 1), (5, 1), (2, 2), (6, 5), (2, 1), (6, 4), (8, 1))
FIGURE_9_RUNS = 45


def gap(studies: Studies, curve: PublishedCurve, admit: str = "best") -> float:
    """The mean |log(ours / published)| over a second-kind curve."""
    cell = studies.cell(f"fig{curve.figure}", **curve.settings, init="best", admit=admit)
    return float(np.abs(np.log(final(cell)[np.isin(cell.taus, curve.taus)] / curve.ape)).mean())


def agreement(studies: Studies) -> str:
    def entry(curve: PublishedCurve) -> str:
        with_all = f" ({gap(studies, curve, 'all'):.2f})" if curve.settings["tf"] > 1 else ""
        return f"{curve.figure}.{curve.panel}: {gap(studies, curve):.2f}{with_all}"

    figures = {
        figure: [curve for curve in published_curves(figure) if curve.kind == 2] for figure in range(1, 10)
    }
    return markdown_table(
        ["Fig.", "Panels"], [[figure, "; ".join(map(entry, curves))] for figure, curves in figures.items()]
    )


def chance_spikes(studies: Studies) -> str:
    """How often 45 runs, drawn anew for each τ on the plateau, give a point twice as high as the rest."""
    cell, generator = studies.cell("fig9"), np.random.default_rng(0)
    plateau = cell.ape[:, np.isin(cell.taus, np.arange(10, 21) / 10), -1]
    curves = np.array([generator.choice(column, (2000, FIGURE_9_RUNS)).mean(axis=1) for column in plateau.T])
    peaks = curves.max(axis=0) / np.median(curves, axis=0)
    return f"{np.mean(peaks > 2):.1%} of 2,000 such curves, and the highest point was {peaks.max():.2f} times"


def knees(studies: Studies) -> str:
    """Of all the targets and bases, most of which Figs. 1 to 3 are not about."""
    found = np.array([cell.taus[cell.choice.knee or 0] for cell in studies.cells("bases")])
    return f"{np.sum((found > 1.05) & (found < 1.55))} of the {len(found)}"


def draw_overview(studies: Studies, path: Path) -> None:
    with matplotlib.rc_context(STYLE):
        figure, grid = panels(len(OVERVIEW))
        for axes, (number, panel) in zip(grid, OVERVIEW, strict=True):
            curve = published_curves(number)[panel - 1]
            cell = studies.cell(f"fig{number}", **curve.settings, init="best", admit="best")
            error_curve(axes, cell.taus, cell, "pmse", np.s_[:, -1], color=BLUE, label="ours")
            axes.plot(
                curve.taus, curve.ape, "o-", color="black", linewidth=0.6, markersize=2.5, label="published"
            )
            finish_error_axes(axes, [cell], "pmse", against="tau")
            axes.set(
                title=f"{number}.{panel}  {describe(curve.settings, ['target', 'ensemble', 'as', 'tf'])}",
                ylabel="final error",
            )
        legend_below(figure)
        figure.savefig(path, dpi=100)


def main(root: Path, page: Path) -> None:
    studies = Studies(root)
    claims = [
        [
            claim.text,
            claim.source,
            VERDICTS[claim.holds],
            claim.found,
        ]
        for claim in all_claims(studies)
    ]
    automatic = studies.cell("mu_nu", mu="auto")
    from_list, variance = (automatic.statistics[name][-1, -1] for name in ("list_variance", "variance"))
    plain_gaps = [gap(studies, published_curves(figure)[panel - 1]) for figure, panel in PLAIN_PANELS]
    parts = {
        "claims": markdown_table(["Claim", "Source", "Verdict", "What we find"], claims),
        "agreement": agreement(studies),
        "plain_gap": f"{np.mean(plain_gaps):.3f}",
        "underflow": hypotheses.stored(hypotheses.underflow, root),
        "equal_weights": hypotheses.stored(hypotheses.equal_weights, root),
        "equal_lists": hypotheses.stored(hypotheses.equal_lists, root),
        "sums_of_sums": hypotheses.stored(hypotheses.sums_of_sums, root),
        "literal_runs": hypotheses.LITERAL_RUNS,
        "zero_runs": hypotheses.zero_runs(),
        "knees": knees(studies),
        "experiment_runs": hypotheses.RUNS,
        "chance_spikes": chance_spikes(studies),
        "automatic_arm": right_arm(automatic),
        "list_share": f"{from_list / variance:.0%}",
    }
    write_text(page, Path(__file__).with_name("template.md").read_text(encoding="utf-8").format(**parts))
    draw_overview(studies, page.with_suffix(".png"))
    print(f"Wrote {page}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
