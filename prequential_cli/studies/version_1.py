"""Results of format version 1, read as if they were of today's. Their files are never changed."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from prequential_cli.studies.statistics import piece_moments

_EXCESS_AND_SIZES = [2, 5, 6, 7]  # where version 1 summed what SUMMED names


def upgraded_manifest(manifest: dict[str, Any]) -> dict[str, Any]:
    def upgraded(record: dict[str, Any]) -> dict[str, Any]:
        settings = record["settings"]
        return record | {
            "source": {"expression": record["expression"], "domain": record["domain"]},
            "families": settings.get("ensemble", "").split("+"),
            "outcomes": ["ape", "pmse"],
            "noise_floor": settings["noise_sd"] ** 2,
            "told": ["σ"] * ("delta" in settings) + ["mean(f²)"] * (settings.get("delta") == "auto"),
            "parameters": [],
        }

    return manifest | {"cells": list(map(upgraded, manifest["cells"])), "stopped": {}}


def upgraded_piece(old: Mapping[str, Any], batch_size: int) -> dict[str, Any]:
    piece = dict(old)
    runs = len(piece["final_pmse"])
    return piece | {
        "moments": piece_moments({name: piece[name] for name in ("ape", "pmse")}, batch_size),
        "sums": np.concatenate([piece["sums"][..., _EXCESS_AND_SIZES], runs * piece["mean_errors"]], axis=-1),
        "kept_runs": np.empty(0, int),
        "kept_sums": np.empty(0),
    }
