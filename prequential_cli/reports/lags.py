"""A choice of lags, in words."""

from collections.abc import Iterator, Sequence

from prequential_cli.dynamics.series import Lags
from prequential_cli.jobs.lags import SHOWN_BEYOND, LagOutcome
from prequential_cli.reports.blocks import Block, Table
from prequential_cli.words import counted, listed


def lags_report(outcome: LagOutcome) -> list[Block]:
    index = outcome.lipschitz
    method = (
        f"Lipschitz index of {counted(len(index.candidates), 'lag space')}, each from the "
        f"{counted(index.quotients, 'largest quotient')} among {counted(index.rows, 'row')}. "
        "The lowest of each size, with the one-step error of a nonlinear model as a share of the output's SD:"
    )
    return [method, _table(outcome), *_verdict(outcome), *_cautions(outcome)]


def lags_in_words(lags: Lags) -> str:
    if not lags.delays:
        return counted(lags.output_lags, "output lag")
    delays = f"delay{'s' * (len(lags.delays) > 1)} {', '.join(map(str, lags.delays))}"
    return f"{counted(lags.output_lags, 'output lag')}, {counted(lags.input_lags, 'input lag')}, {delays}"


def lags_and_regressors(lags: Lags, signals: Sequence[str]) -> str:
    return f"{lags_in_words(lags)} ({listed(lags.names(signals))})"


def _table(outcome: LagOutcome) -> Table:
    values = outcome.lipschitz.values
    recommendation = outcome.recommendation
    marks = {"knee": outcome.knee, "least error": recommendation.best, "recommended": recommendation.chosen}
    marked = {lags for lags in marks.values() if lags}
    largest = max((lags.size + SHOWN_BEYOND for lags in marked), default=10)
    shown = marked | set(outcome.lipschitz.lowest_of_each_size(up_to=largest))
    has_inputs = bool(outcome.inputs)
    rows = [
        [
            ", ".join(mark for mark, which in marks.items() if which == lags),
            str(lags.output_lags),
            *([str(lags.input_lags), ", ".join(map(str, lags.delays))] if has_inputs else []),
            f"{values[lags]:#.4g}" if values.get(lags, -1) >= 0 else "",
            f"{recommendation.errors[lags]:#.3g}" if lags in recommendation.errors else "",
        ]
        for lags in sorted(shown, key=lambda lags: (lags.size, lags))
    ]
    return Table(
        ["", "output lags", *(["input lags", "delay"] if has_inputs else []), "index", "error"], rows
    )


def _verdict(outcome: LagOutcome) -> Iterator[str]:
    knee = outcome.knee
    (errors, best, chosen) = outcome.recommendation
    if knee and knee == best:
        yield "The knee of the index and the one-step error agree."
    else:
        yield f"The index has its knee at {lags_in_words(knee)}." if knee else "The index has no clear knee."
        if not errors:
            yield "There are too few rows to recommend lags. Lower --max-lag or --max-delay, or give more."
            return
        if best is None:
            yield f"No lags that were tried predict {listed(outcome.targets)} better than the mean does."
        elif knee is None:
            yield "The recommendation rests on the one-step error alone."
        else:
            winner = (
                "errors are close, so the knee" if chosen == knee else "error, which noise misleads less,"
            )
            yield f"The two disagree: the one-step error prefers {lags_in_words(best)}. The {winner} decides."
    if chosen is None:
        yield "Recommended: no lags."
        return
    yield f"Recommended: {lags_and_regressors(chosen, outcome.signals)}."
    yield f"To fit this model, give `prequential fit` the option --lags {chosen}."


def _cautions(outcome: LagOutcome) -> Iterator[str]:
    if outcome.at_edge:
        yield "This choice is at the edge of the search. Raise --max-lag or --max-delay to look beyond it."
    candidates = outcome.lipschitz.candidates
    if most := max(candidate.identical_pairs for candidate in candidates):
        yield f"Pairs of rows with identical regressors were left out: up to {most:,} in one lag space."
    for candidate in candidates:
        if candidate.lags == outcome.recommendation.chosen and candidate.conflicting_pairs:
            yield (
                f"At the recommended lags, {counted(candidate.conflicting_pairs, 'such pair')} had different "
                "outputs, which points to noise or to a missing lag."
            )
