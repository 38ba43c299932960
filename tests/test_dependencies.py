"""What the package imports is declared, with a floor that `make floors` can try."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

from tests.conftest import ROOT

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
REQUIREMENTS = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["cluster"]]


def imported_packages():
    modules = set()
    for path in (ROOT / "prequential_cli").rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                modules |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                modules.add(node.module)
    return {module.split(".")[0] for module in modules} - {"prequential_cli", *sys.stdlib_module_names}


def test_every_import_is_declared():
    declared = {re.match(r"[\w-]+", requirement)[0] for requirement in REQUIREMENTS}
    providers = packages_distributions()
    needed = {providers[package][0].lower().replace("_", "-") for package in imported_packages()}
    assert needed <= declared


def test_every_dependency_has_a_floor():
    assert [line for line in REQUIREMENTS if not re.match(r"[a-z-]+>=[0-9]", line)] == []
