"""Every export is really run, on a formula with every shape and with awkward names and labels."""

import ast
import datetime
import re
import shutil
import sqlite3
import subprocess
from typing import get_args

import numpy as np
import openpyxl
import pytest
from pytest import approx

from prequential_cli.core.inputs import UNSEEN, Input
from prequential_cli.core.shapes import Kind, Shape
from prequential_cli.errors import InputError
from prequential_cli.explanation import expression
from prequential_cli.explanation.exports import Subject, export
from prequential_cli.explanation.formula import Formula, FormulaTerm

LINKS = ("identity", "log", "logit")
LABELS = [
    "it's",
    'say "x"',
    "=1+1",
    "a*",
    "A",
    "a",
    "007",
    "7",
    "x\ty",
    "y\nz",
    "');--",
    "{0}\\",
    "é_$%",
    "w" * 300,
]
INPUTS = [
    Input('size "m²"; DROP TABLE data'),
    Input("=SUM(1) \\ {x} 100%_'a'\n'''"),
    Input("select", categorical=True, levels=LABELS),
    Input("when"),
]
DATE = 3


def awkward_subject(link, *, copies=1):
    rng = np.random.default_rng(0)
    curves = [kind for kind in get_args(Kind) if kind not in ("level", "missing", "table", "power")]
    shapes = [Shape(0, kind, centre, 2.0) for kind in curves for centre in (0.0, -1.5)]
    shapes += [Shape(0, "power", 1.0, 3.0), Shape(0, "log", 4.0, -0.5), Shape(0, "exp", 0.0, -3.0)]
    shapes += [Shape(2, "level", code) for code in range(len(LABELS))] + [
        Shape(0, "missing"),
        Shape(2, "missing"),
    ]
    trees = [expression.of_shape(shape, -0.25) for shape in shapes]
    trees += [
        expression.product([expression.of_shape(Shape(1, "line", 1.0), 2.0), tree]) for tree in trees[::3]
    ]
    trees += [("table", 2, tuple(rng.normal(size=len(LABELS)).round(3).tolist()))]
    trees += [expression.of_shape(Shape(DATE, "sigmoid", 19_000.0, 900.0), 19_500.0)]
    values = [-0.5, 1.0, -1.0, 3e-7, *rng.normal(0, 0.02, copies * len(trees)).round(4).tolist()]
    terms = [
        FormulaTerm(tree, value, value - 1, value + 1, 1.0)
        for tree, value in zip([expression.number(1), *trees * copies], values, strict=False)
    ]
    return Subject(Formula(INPUTS, link, terms, 0.99, 0.1, 0.01), "y\n-- '''\"\"\" $", {DATE})


@pytest.fixture(scope="module")
def rows():
    """As a user has them, and as the formula takes them."""
    rng = np.random.default_rng(1)
    given, coded = [], []
    for place, label in enumerate([*LABELS, "new", "ab", None] * 2):
        size = None if place % 7 == 0 else int(rng.integers(-4, 5)) if place % 2 else rng.normal()
        other = None if place % 5 == 0 else rng.normal()
        days = None if place == 3 else int(rng.integers(17_000, 21_000)) + place % 4 / 4
        date = days and datetime.datetime(1970, 1, 1) + datetime.timedelta(days)
        code = np.nan if label is None else LABELS.index(label) if label in LABELS else UNSEEN
        given.append([size, other, label, date])
        coded.append([size, other, code, days])
    return given, np.array(coded, float)


def exactly(values):
    return approx(values, rel=1e-9, abs=1e-9)


@pytest.mark.parametrize("link", LINKS)
def test_python_needs_only_math_and_agrees(link, rows):
    subject, module = awkward_subject(link), {}
    source = export(subject, "python")
    imports = [node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Import | ast.ImportFrom)]
    assert list(map(ast.unparse, imports)) == ["import math"]
    exec(source, module)
    found = [
        module["predict"](dict(zip([known.name for known in INPUTS], row, strict=True))) for row in rows[0]
    ]
    assert found == exactly(subject.formula.predict(rows[1]))
    assert module["TARGET"] == subject.target


@pytest.mark.parametrize("link", LINKS)
def test_sql_agrees_in_sqlite(link, rows):
    subject = awkward_subject(link)
    names = ", ".join('"' + known.name.replace('"', '""') + '"' for known in INPUTS)
    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE data ({names})")
    database.executemany(
        "INSERT INTO data VALUES (?, ?, ?, ?)", [[*row[:3], row[3] and str(row[3])] for row in rows[0]]
    )
    found = [row[-1] for row in database.execute(export(subject, "sql"))]
    assert found == exactly(subject.formula.predict(rows[1]))
    database.execute('ALTER TABLE data DROP COLUMN "select"')
    with pytest.raises(sqlite3.OperationalError, match="no such column"):
        database.execute(export(subject, "sql"))
    database.close()


@pytest.mark.skipif(not shutil.which("soffice"), reason="LibreOffice is not installed")
def test_the_spreadsheet_agrees_when_libreoffice_recalculates_it(rows, tmp_path):
    from openpyxl.formula.translate import Translator

    subjects = [*map(awkward_subject, LINKS), awkward_subject("identity", copies=5)]
    cases = [(subject, rows[0], subject.formula.predict(rows[1])) for subject in subjects]
    loose, values = loose_subject()
    cases.append((loose, list(zip(SPELLINGS)), values))
    book = openpyxl.Workbook()
    for subject, given, _ in cases:
        sheet = book.create_sheet()
        pasted = [line.split("\t") for line in export(subject, "excel").splitlines()]
        assert max(len(cell) for line in pasted for cell in line) <= 8192
        for line in pasted:
            sheet.append([float(cell) if re.fullmatch(r"[-\d.E]+", cell) else cell or None for cell in line])
        filled = [top.offset(1) for top in sheet[1] if top.value in ("prediction", "more terms")]
        for number, row in enumerate(given, 2):
            for column, value in enumerate(row, 1):
                cell = sheet.cell(number, column, value)
                cell.data_type = "s" if isinstance(value, str) else cell.data_type
            for first in filled:
                cell = sheet.cell(number, first.column)
                cell.value = Translator(first.value, first.coordinate).translate_formula(cell.coordinate)
    book.save(tmp_path / "pasted.xlsx")
    profile = f"-env:UserInstallation={(tmp_path / 'profile').as_uri()}"
    command = ["soffice", profile, "--headless", "--convert-to", "xlsx", "--outdir", "done", "pasted.xlsx"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    done = openpyxl.load_workbook(tmp_path / "done" / "pasted.xlsx", data_only=True)
    for (subject, _, expected), sheet in zip(cases, done.worksheets[1:], strict=True):
        names = [known.name for known in subject.formula.inputs]
        assert [cell.value for cell in sheet[1][: len(names)]] == names
        assert [row[len(names)].value for row in sheet.iter_rows(min_row=2)] == exactly(expected)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
def test_latex_compiles_with_no_command_from_a_name(tmp_path):
    subject = awkward_subject("logit")
    inputs = [Input(r"\undefined{$x^2}&#~_%"), *INPUTS[1:]]
    body = export(subject._replace(formula=subject.formula._replace(inputs=inputs)), "latex")
    document = "\\documentclass{article}\\usepackage{amsmath}\\begin{document}\n" + body + "\\end{document}"
    (tmp_path / "formula.tex").write_text(document, encoding="utf-8")
    done = subprocess.run(["pdflatex", "-halt-on-error", "formula"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout[-600:]


@pytest.mark.parametrize("link", LINKS)
def test_the_text_is_exact_as_printed(link):
    subject = awkward_subject(link)
    terms = [
        term for term in subject.formula.terms if not subject.formula._replace(terms=[term]).used()[-1:] > [1]
    ]
    formula = subject.formula._replace(inputs=[Input("a"), Input("b")], terms=terms)
    text = export(Subject(formula), "text").partition("\n\n")[0].removeprefix("y =")
    source = re.sub(r"\|(.*?)\|", r"abs(\1)", text).replace("^", "**").replace("[a is missing]", "0")
    x = np.random.default_rng(0).normal(size=(20, 2))
    words = {"a": x[:, 0], "b": x[:, 1], "max": np.maximum, "logistic": lambda s: 1 / (1 + np.exp(-s))}
    words |= {name: getattr(np, name) for name in ("exp", "log", "cos", "tanh")}
    assert eval(f"({source}\n)".replace("[", "(").replace("]", ")"), words) == exactly(formula.predict(x))


SPELLINGS = ["North", "north ", " NORTH", "Çelik", "east", "south", None]


def loose_subject():
    """With its values at SPELLINGS."""
    inputs = [Input("side", categorical=True, levels=["North", "Çelik", "South"])]
    trees = [
        expression.number(1),
        expression.of_shape(Shape(0, "level", 0), 0.0),
        ("table", 0, (2.0, 4.0, 8.0)),
    ]
    terms = [FormulaTerm(tree, 1.0, 0.0, 2.0, 1.0) for tree in trees]
    formula = Formula(inputs, "identity", terms, 0.99, 0.1, 0.01)
    return Subject(formula, folds_labels=True), [4, 4, 4, 5, 1, 9, 1]


def test_labels_from_a_file_match_in_any_case_and_padding():
    subject, expected = loose_subject()
    module = {}
    exec(export(subject, "python"), module)
    assert [module["predict"]({"side": side}) for side in SPELLINGS] == expected
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE data (side)")
    database.executemany("INSERT INTO data VALUES (?)", zip(SPELLINGS))
    assert [row[-1] for row in database.execute(export(subject, "sql"))] == expected
    database.close()


def test_labels_that_differ_only_in_case_stay_apart():
    subject = awkward_subject("identity")
    assert export(subject._replace(folds_labels=True), "sql") == export(subject, "sql")


def test_an_unknown_language_is_refused():
    with pytest.raises(InputError, match="Did you mean 'python'"):
        export(awkward_subject("log"), "pyhton")
