"""The manual's examples run, its commands exist, and its links lead somewhere."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest
import typer

import prequential_cli
from prequential_cli.commands.app import COMMANDS, build_app
from prequential_cli.methods import registry
from prequential_cli.studies.config import StudyConfig
from tests.conftest import ROOT

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
FEW_RUNS = ["--set=runs=4", "--jobs=1"]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text(), flags=re.DOTALL)


def commands(page):
    """The arguments of each `prequential` command in the page's shell examples."""
    lines = re.split(r"\n| && ", "".join(blocks(page, "sh")))
    words = [shlex.split(line.partition(" > ")[0], comments=True) for line in lines]
    return [each[1:] for each in words if each[:1] == ["prequential"]]


def anchors(page):
    """As GitHub makes them from the headings."""
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    headings = re.findall(r"^#+ (.*)", prose, flags=re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def plant(rows, seed):
    rng = np.random.default_rng(seed)
    u, y = rng.uniform(-1, 1, rows), np.zeros(rows)
    for t in range(2, rows):
        y[t] = 0.6 * y[t - 1] - 0.3 * y[t - 2] + u[t - 1]
    return pd.DataFrame({"u": u, "y": y})


def tables():
    """The files that the examples name."""
    rng = np.random.default_rng(0)
    mixes = pd.DataFrame(rng.uniform(1, 2, (50, 3)), columns=["cement", "water", "age"])
    mixes["strength"] = 3 * mixes.cement - mixes.water + rng.normal(0, 0.1, 50)
    months = pd.date_range("2020-01-01", periods=37, freq="MS")
    sales = pd.DataFrame({"date": months, "units": 100 + 5 * months.month + rng.normal(0, 2, 37)})
    days = ("monday", "tuesday", "wednesday", "test")
    return {
        "log.csv": mixes[:40],
        "new.csv": mixes[40:],
        "houses.csv": mixes.set_axis(["area", "rooms", "age", "price"], axis=1),
        "sales.csv": sales[:-1],
        "january.csv": sales[-1:],
        "shops.csv": pd.concat([sales.assign(shop="north"), sales.assign(shop="south")]),
        "plant.csv": plant(60, 0).set_axis(["power", "temperature"], axis=1),
        **{f"{day}.csv": plant(40, seed) for seed, day in enumerate(days, 1)},
    }


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in tables().items():
        table.to_csv(name, index=False)
    return tmp_path


# The tutorials and the commands of extending.md are run by the tests of what they teach.
@pytest.mark.parametrize(
    "page",
    ["choosing.md", "dynamics.md", "explaining.md", "fitting.md", "forecasting.md", "lags.md", "studies.md"],
)
def test_shell_examples_run(page, folder, command):
    for config in blocks(page, "yaml"):
        if named := re.match(r"# (\w+\.yaml)\n", config):
            (folder / named[1]).write_text(config)
    # Drawing is slow, and a cluster must be started.
    cheap = [words for words in commands(page) if words[0] != "plot" and "--scheduler" not in words]
    assert cheap
    for words in cheap:
        is_study = words[0] in ("run", "sweep-tau") and "fit.yaml" not in words
        assert command(*words, *FEW_RUNS * is_study).output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_shown_has_its_options_and_arguments(page):
    for name, *arguments in commands(page):
        typer.main.get_command(build_app([name])).commands[name].make_context(name, arguments)


@pytest.mark.parametrize(
    "page",
    [
        "adaptive.md",
        "dynamics.md",
        "extending.md",
        "forecasting.md",
        "lags.md",
        "python.md",
        "results-format.md",
    ],
)
def test_python_examples_run(page, folder, monkeypatch):
    for name in ("nearest", "recent"):  # so that the examples' entries are taken out again
        monkeypatch.setitem(registry.METHODS, name, None)
    u, y = plant(140, 0).to_numpy().T
    records = {"y": y[:80], "u": u[:80], "y_more": y[80:100], "u_more": u[80:100], "u_next": u[80:100]}
    names = {"__name__": "__main__", "y_test": y[100:], "u_test": u[100:], **records}
    examples = blocks(page, "python")
    assert examples
    exec("\n".join(examples), names)


def test_a_model_is_read_as_its_page_shows(folder, command):
    command("fit", "log.csv", "--target", "strength", "--method", "all-subsets")
    names = {}
    exec(blocks("model-format.md", "python")[0], names)
    assert np.nanstd(names["errors"][20:]) < 0.2


def test_every_key_method_command_and_name_is_documented():
    keys = [field.alias or name for name, field in StudyConfig.model_fields.items()]
    for page, names in (
        ("configs.md", keys),
        ("choosing.md", [*registry.METHODS, *COMMANDS]),
        ("python.md", prequential_cli.__all__),
        ("extending.md", [path.stem for path in (ROOT / "prequential_cli").glob("[a-z]*")]),
    ):
        text = (DOCS / page).read_text()
        assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
