import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

from prequential_cli.commands.app import build_app


def december(rows=120):
    """100 a month and 150 in December, with noise of SD 2."""
    months = pd.date_range("2010-01", periods=rows, freq="MS")
    y = 100 + 50 * (months.month == 12) + 2 * np.random.default_rng(0).normal(size=rows)
    return pd.DataFrame({"date": months, "y": y})


def shops(count=3, rows=48):
    """Shop k sells k + 1 times what `december` does. The rows are in order of date, with the shops mixed."""
    one = december(rows)
    frames = [one.assign(shop=f"s{k}", y=(k + 1) * one.y) for k in range(count)]
    return pd.concat(frames).sort_values("date", kind="stable").reset_index(drop=True)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """A command, in this process and in a scratch directory. Data frames are written as the files named."""
    monkeypatch.chdir(tmp_path)

    def command(line, **frames):
        for name, frame in frames.items():
            frame.to_csv(f"{name}.csv", index=False)
        build_app(line.split())(line.split(), standalone_mode=False)
        out, err = capsys.readouterr()
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line else None)

    return command
