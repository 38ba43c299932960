"""All the rows that a model was given, with the place that each came from."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from prequential_cli.arrays import Flags, Floats, Ints
from prequential_cli.tables.records import Record

ARRAYS = ("x", "y", "weights", "times", "ids", "starts", "files", "lines", "numbers", "digests")
"""The fields that have an entry for each row. The names are keys of the model format too."""
_ABSENT = {"times": np.nan, "digests": np.uint64(0)}


@dataclass(frozen=True, eq=False)
class StoredRows:
    """In the order learned. `rows[a:b]`, `rows[flags]` and `rows[positions]` give some of them.

    Attributes
    ----------
    x, levels
        A column for each input, NaN where missing. A label is its position in the input's `levels`.
    y
        Of shape (rows,), or (rows, targets) if there are several.
    times, dated
        NaN where unknown, and seconds since 1970 if `dated`.
    ids, id_labels
        The series that each row belongs to, as a position in the labels.
    starts
        Whether the row is the first of a recording, or follows a gap.
    files, lines
        The row's file, as a position in the model's list of them, and its line there. 0 if not known.
    numbers
        From 1, in the order of each file, and counting on through later files.
    digests
        Not 0 for a row whose inputs a model of format version 1 did not keep. It kept this digest instead.
    """

    x: Floats
    y: Floats
    starts: Flags
    files: Ints
    lines: Ints
    numbers: Ints
    weights: Floats | None = None
    times: Floats | None = None
    ids: Ints | None = None
    digests: NDArray[np.uint64] | None = None
    levels: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    id_labels: tuple[str, ...] = ()
    dated: bool = False

    @classmethod
    def of(cls, record: Record) -> Self:
        """The rows of a model's first file."""
        return cls(
            x=record.x,
            y=record.ys if len(record.targets) > 1 else record.y,
            starts=np.diff(record.segments, prepend=-1) != 0,
            files=np.zeros(len(record.y), np.int32),
            lines=record.lines,
            numbers=record.rows + 1,
            weights=record.weights,
            times=record.times,
            ids=record.ids,
            levels=record.levels,
            id_labels=record.id_labels,
            dated=record.dated,
        )

    def like(self, record: Record, file: int) -> "StoredRows":
        """The rows of a later file, with ids and times that mean what these rows' do."""
        later = StoredRows.of(record)
        labels = tuple(dict.fromkeys((*self.id_labels, *later.id_labels)))
        codes = {label: code for code, label in enumerate(labels)}
        ids = None if later.ids is None else np.array([codes[label] for label in later.id_labels])[later.ids]
        if self.times is None or self.dated != later.dated:
            later = replace(later, times=None, dated=self.dated)
        return replace(later, files=later.files + file, ids=ids, id_labels=labels)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, which: slice | Ints | Flags) -> Self:
        return replace(self, **{name: values[which] for name, values in self.arrays().items()})

    @property
    def ys(self) -> Floats:
        """A column for each target."""
        return self.y if self.y.ndim == 2 else self.y[:, None]

    @property
    def is_held(self) -> Flags:
        """Whether the row's inputs were kept."""
        return np.ones(len(self), bool) if self.digests is None else np.asarray(self.digests == 0)

    def arrays(self) -> dict[str, Any]:
        return {name: values for name in ARRAYS if (values := getattr(self, name)) is not None}

    def followed_by(self, later: "StoredRows") -> "StoredRows":
        """`later` must come from `like`, so that its labels include these rows'."""
        parts = [(len(rows), rows.arrays()) for rows in (self, later)]
        joined: dict[str, Any] = {
            name: np.concatenate(
                [own[name] if name in own else np.full(n, _ABSENT[name]) for n, own in parts]
            )
            for name in parts[0][1] | parts[1][1]
        }
        return replace(later, **joined)
