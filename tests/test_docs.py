import re

import pytest

from prequential_cli.methods import registry
from prequential_cli.studies.config import StudyConfig
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), flags=re.DOTALL)


@pytest.mark.parametrize("page", ["python.md", "extending.md"])
def test_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(registry.METHODS, "nearest", None)  # so that the example's entry is taken out again
    names = {"__name__": "__main__"}
    exec("\n".join(blocks(page, "python")), names)
    assert names["results"].is_complete


def test_the_example_study_runs(cli, tmp_path):
    (tmp_path / "wave.yaml").write_text(blocks("studies.md", "yaml")[0])
    assert len(cli.json("run", "wave.yaml")["cells"]) == 3


def test_every_key_and_method_is_documented():
    keys = [field.alias or name for name, field in StudyConfig.model_fields.items()]
    for page, names in (("configs.md", keys), ("choosing.md", registry.METHODS)):
        text = (ROOT / "docs" / page).read_text()
        assert [name for name in names if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
