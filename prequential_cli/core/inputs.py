"""What a learner knows of its input columns."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from prequential_cli.arrays import Floats
from prequential_cli.errors import InputError

MAX_LEVELS = 10_000
UNSEEN = -1.0


@dataclass
class Input:
    """A numeric column, or a categorical one whose values are positions in `levels`."""

    name: str
    categorical: bool = False
    levels: list[str] = field(default_factory=list)

    def encode(self, labels: ArrayLike, *, learn: bool) -> Floats:
        """The code of each label. A new label becomes a level if `learn`, and is otherwise UNSEEN.

        Levels are numbered as they first appear, so no code depends on a later row.
        """
        texts = np.asarray(labels, dtype=str).tolist()
        codes = {level: float(code) for code, level in enumerate(self.levels)}
        if learn:
            new = [text for text in dict.fromkeys(texts) if text not in codes]
            if len(codes) + len(new) > MAX_LEVELS:
                raise InputError(
                    f"the categorical input '{self.name}' has over {MAX_LEVELS:,} values; leave it out."
                )
            codes |= {text: float(len(self.levels) + position) for position, text in enumerate(new)}
            self.levels += new
        return np.array([codes.get(text, UNSEEN) for text in texts])

    def level_name(self, code: int) -> str:
        """The name of the term that is 1 at this level and 0 elsewhere."""
        return (
            f"[{self.name} = {self.levels[code]}]" if code < len(self.levels) else f"[{self.name} is missing]"
        )
