"""The failures that users are told of in words, without a traceback."""

from collections.abc import Iterable


class InputError(ValueError):
    """Something that the user gave is wrong. The message names the cause; the exit status is 2."""


class RunError(RuntimeError):
    """The input was right, but the work could not be done. The exit status is 1."""


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choice nearest to a mistyped `word`, or else all of them."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold()[:100], by_folded, n=1)
    if nearest:
        return f"Did you mean '{by_folded[nearest[0]]}'?"
    return f"Choose from: {', '.join(list(by_folded.values())[:60])}."
