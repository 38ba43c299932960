"""How much evidence makes an overlap, and the record of one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from prequential_cli.arrays import Flags, Ints


@dataclass(frozen=True)
class OverlapRule:
    chance: float = 1e-4
    """Matches are no accident if new observations would give as many with less than this probability."""
    misfits: float = 0.15
    """The share of an overlap that may be corrections, or matches by chance."""
    few: int = 5
    """So many rows show an earlier file however common they are, and no more are corrected on time alone."""
    repeated_times: float = 0.001
    """Times still name rows if this share of them repeat, as in the hour when clocks go back."""
    recurring: float = 0.5
    """If more of the rows than this recur, equal values at other times do not show a log saved again."""
    panel_rows: int = 30
    """A panel has at least so many rows. Fewer might each have a time and label of their own by chance."""
    panel_filled: float = 0.7
    """A panel has a row for at least this share of its times and labels, which chance would not give."""


RULE = OverlapRule()


class Overlap(NamedTuple):
    """For each row of a file: the model's row that it repeats or corrects (−1 if new), and which it does.

    If `is_doubtful`, the corrected rows stand in the places of old rows, but may as well be other
    observations. `absent` counts old rows that a copy of the log no longer has, and `beside` new rows
    that share their time with an old one. `alike` new rows equal old ones, as is rare but may be chance.
    If `is_shifted`, the file gives the old rows other times.
    """

    partners: Ints
    corrected: Flags
    is_doubtful: bool = False
    absent: int = 0
    beside: int = 0
    alike: int = 0
    is_shifted: bool = False

    @property
    def corrections(self) -> int:
        return int(np.count_nonzero(self.corrected))

    @property
    def repeats(self) -> int:
        return int(np.count_nonzero(self.partners >= 0)) - self.corrections

    @classmethod
    def none(cls, rows: int) -> "Overlap":
        return cls(np.full(rows, -1), np.zeros(rows, bool))
