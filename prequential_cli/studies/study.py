"""A checked study, and the folder that its results belong in."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from prequential_cli.config.document import Document
from prequential_cli.errors import InputError
from prequential_cli.files import RESULTS, short_digest
from prequential_cli.storage.folders import MANIFEST, own_manifest, read_manifest
from prequential_cli.studies.cells import Cell
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.grid import expand


@dataclass(frozen=True)
class Study:
    name: str
    config: StudyConfig
    is_sweep: bool
    cells: list[Cell]

    @classmethod
    def of(
        cls, config: StudyConfig, document: Document, *, sweep: bool, imports: Collection[str] = ()
    ) -> "Study":
        # A table named by an override is where the user is, and one named in the file is beside that.
        is_overridden = config.data and not document.places.get(("data",), "").startswith(document.source)
        base = Path() if is_overridden else Path(document.source).parent
        with document.blaming():
            cells = expand(config, sweep=sweep, base=base, imports=imports)
        name = config.name or re.sub(r"[^\w+-]+", "_", Path(document.source).stem)[:50]
        return cls(name, config, sweep, cells)

    @property
    def command(self) -> str:
        return "sweep-tau" if self.is_sweep else "run"

    @cached_property
    def key(self) -> str:
        """Changes with everything that determines the results, except the number of runs."""
        return short_digest(
            [self.command, self.config.precision, *(cell.record["key"] for cell in self.cells)]
        )

    def manifest(self, stopped: Mapping[str, int] | None = None) -> dict[str, Any]:
        """`stopped` has the runs of each cell that has reached the precision, by its key."""
        config = self.config.model_dump(by_alias=True, exclude={"cases"})
        config["cases"] = [case.model_dump(by_alias=True, exclude_unset=True) for case in self.config.cases]
        return {
            "name": self.name,
            "command": self.command,
            "key": self.key,
            "runs": self.config.runs,
            "seed": self.config.seed,
            "config": config,
            "cells": [cell.record for cell in self.cells],
            "stopped": dict(stopped or {}),
        }

    def folder(self, out: Path | None) -> Path:
        """Where the results go: `out`, or a folder named for the study. Never one with other results."""
        if out is not None:
            return self.checked(out)
        folder = RESULTS / self.name / f"{self.command}-{self.key[:8]}"
        if self._stored(folder).get("runs", 0) > self.config.runs:
            folder = folder.with_name(f"{folder.name}-{self.config.runs}-runs")
        return self.checked(folder)

    def checked(self, folder: Path) -> Path:
        stored = own_manifest(folder, "study")
        remedy = "Give another --out, or delete that folder."
        if stored and stored.get("key") != self.key:
            raise InputError(
                f"{folder} holds the results of another config, command or method version. {remedy}"
            )
        if stored.get("runs", 0) > self.config.runs:
            raise InputError(f"{folder} holds this study with more runs ({stored['runs']:,}). {remedy}")
        return folder

    def _stored(self, folder: Path) -> Mapping[str, Any]:
        return read_manifest(folder) if (folder / MANIFEST).exists() else {}
