import json
from contextlib import suppress

import jsonschema
import numpy as np
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from prequential_cli import InputError
from prequential_cli.commands.schema import CONFIGS, schema_text
from prequential_cli.config.load import bundled_configs, kind_of, open_config
from prequential_cli.methods.paper.ensembles import build_ensemble
from prequential_cli.numerics.expressions import parse
from prequential_cli.studies.config import StudyConfig
from prequential_cli.studies.study import Study
from tests.conftest import ROOT


def study_from(folder, content, *overrides):
    path = folder / "study.yaml"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    document = open_config(path, overrides)
    return Study.of(document.typed(StudyConfig), document, sweep=True)


@pytest.mark.parametrize(
    ("line", "key", "value"),
    [
        ("delta: 1e-3", "delta", [0.001]),
        ("runs: 1e3", "runs", 1000),
        ("runs: 1_000", "runs", 1000),
        ("seed: 010", "seed", 10),
        ("signed: No", "signed", [False]),
        ("name: 2024", "name", "2024"),
        ("tau_grid: {start: 0, stop: 2, step: 0.1}", "tau_grid", [n / 10 for n in range(21)]),
        ("tau_grid: {start: 0, stop: 1, step: 0.4}", "tau_grid", [0, 0.4, 0.8, 1]),
    ],
)
def test_values_are_read_as_people_mean_them(tmp_path, line, key, value):
    assert getattr(study_from(tmp_path, line).config, key) == value


CLEAN = "target: mexican_hat\nensemble: fourier+chebyshev\ntf: 2\nas: 2\ntau_grid: [1]\nmu: 0.5\nnu: 0.1\n"
TYPED = "Target: Mexican Hat\nensemble: Fourier + Chebyshev\nTF: 2\nAS: Medium\nτ-grid: [1]\nμ: .5\nν: 0.1\n"


@pytest.mark.parametrize(
    "content",
    [
        TYPED,
        TYPED.encode("utf-16"),
        ("\ufeff" + TYPED).replace("\n", "\r\n"),
        ("# Fokoué\n" + CLEAN.replace("mu", "µ")).encode("cp1252"),
        CLEAN.replace(": ", ":\t").replace("\n", "\t# note\n\t\n"),
        CLEAN.replace(" ", "\xa0"),
        "---\n" + CLEAN,
    ],
)
def test_other_spellings_give_the_same_study(tmp_path, content):
    assert study_from(tmp_path, content).key == study_from(tmp_path, CLEAN).key


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [{f'*a{n - 1},' * 9}]\n" for n in range(1, 12))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("tf: 1\ntau: 1\nτ: 2", r"study.yaml, line 3: tau: .*twice.*line 2"),
        ("runs: 5\ntua: 1", r"study.yaml, line 2: tua: .*Did you mean 'tau'"),
        ("tau: 1,4", "line 1: tau: .*decimal with a point"),
        ("tau: .nan", "tau: a finite number"),
        ("runs: true", "runs: .*number is needed, not 'true'"),
        ("runs: 2.5", "runs: a whole number"),
        ("runs: 0", "runs: .*from 1 to"),
        ("runs: 1e12", "runs: .*100,000,000"),
        ("runs:", "runs: .*empty"),
        ("as: []", "as: a list needs"),
        ("as: huge", "as: 'huge' is not known"),
        ("tau_grid: 0:2", "tau_grid: a list or"),
        ("tau_grid: {step: 1e-9}", "tau_grid: .*10,001"),
        ("tau_grid: {steps: 1}", "tau_grid.steps: .*'step'"),
        ("target:\n\texpression: x", "line 2: a tab is used as indent"),
        ("", "is empty"),
        ("# only a comment", "is empty"),
        ("target:hill", "space after the colon"),
        ("target: hil", "Did you mean 'hill'"),
        ("ensemble: chebychev", "line 1: ensemble: .*'chebyshev'"),
        ("method: lassso", "Did you mean 'lasso'"),
        ("noise_sd: 0", "noise_sd: .*positive"),
        ("batch_size: 1\nresiduals: batch", "line 2: residuals: .*batch_size"),
        ("ensemble_size: 7", "must be even"),
        ("ensemble: sine+legendre\nensemble_size: 400", "limit is 500"),
        ("ensemble: 1/(x - x)", "not finite"),
        ("target: {expression: \"__import__('os').getpid()\", domain: [0, 1]}", "refused"),
        ("target: {expression: x.real, domain: [0, 1]}", "refused"),
        ("target: {expression: 9^9^9, domain: [0, 1]}", "power beyond"),
        ("target: {expression: log(x), domain: [-1, 1]}", "not finite"),
        ("target: {expression: 1/(x - 0.12345678), domain: [0, 1]}", "not finite"),
        ("target: {expression: x, domain: [1, 0]}", "target.domain: .*lower first"),
        ("target: {expression: x}", "target.domain: a value is needed"),
        ("target: !!python/object/apply:os.getpid []", "tag"),
        ("name: ../up", "name: .*folder"),
        ("name: a/b", "name: .*folder"),
        (ALIASES, "aliases"),
        ("tau: &a [*a]", "aliases"),
        ("tau: " + "[" * 5000, "nested"),
        ("#" * 300_000, "larger than the limit"),
        (f"steps: {list(range(1, 60))}\nbatch_size: {list(range(1, 60))}", "3,481 cells"),
        ("steps: 1000\nbatch_size: 1000", "100,000 points"),
        ("noise: t2", "noise: t needs more than 2"),
        ("noise: cauchy", "noise: 'cauchy' is not known"),
        ("noise: bernoulli", "mean of bernoulli noise it must lie from 0 to 1"),
        ("noise_sd: x", "line 1: noise_sd: x is negative"),
        ("noise_sd: 1 + x2", "noise_sd: .*'x2' is not known"),
        ("noise_sd: 0*x", "noise_sd: .*positive"),
        ("target: friedman1\ncorrelation: -0.5", "line 2: correlation: 10 inputs cannot"),
        ("target: {expression: x3, inputs: 2, domain: [0, 1]}", "target.inputs: .*at least 3"),
        ("target: {expression: x3, domain: [[0, 1], [0, 2]]}", "target.domain: .*each of the 3"),
        ("target: friedman1\nensemble: x*x2", "line 2: ensemble: .*mixes"),
        ("data: houses.csv", "data: a table needs a `target`"),
        ("data: nowhere.csv\ntarget: y", "line 1: data: .*nowhere.csv"),
        ("lags: known", "lags: this key does not go with `target`"),
        ("system: y[t-1]/2\ndesign: grid", "line 2: design: this key does not go with `system`"),
        ("system: 3*y[t-1] + u[t-1]", "system: .*diverges"),
        ("system: y[t-1]/2\nmethod: oracle", "the oracle needs"),
        ("method: {regressor: Rige}", "method: .*Did you mean 'Ridge'"),
        ("method: {regressor: Ridge, alfa: 1}", "Ridge has no parameter 'alfa'. Did you mean 'alpha'"),
        ("method: {regressor: json.JSONDecoder}", "give --import json"),
        ("method: {regressor: sklearn.datasets.load_iris}", "scikit-learn has no regressor"),
        ("method: {alpha: 1}", "needs a `method` or a `regressor`"),
        ("method: {name: paper, prune: 2}", "method: .*from 0 to 1"),
        ("method: {name: adaptive, half_life: 1}", "adaptive refuses its parameters"),
        ("precision: 2", "precision: .*to 1"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_config_gets_a_message_that_names_the_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        study_from(tmp_path, content)


@pytest.mark.parametrize("content", ["tua: 1", "ensemble_size: 7", "kind: study2", "name: ../up"])
def test_the_command_exits_with_2_and_writes_nothing(command, tmp_path, content):
    (tmp_path / "bad.yaml").write_text(content)
    assert "bad.yaml" in command("run", "bad.yaml", status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["bad.yaml"]


def test_overrides_survive_saving_and_loading(tmp_path):
    overrides = (
        "delta=0.00001",
        "AS=[1, 3]",
        "tau_grid.step=0.5",
        "target={expression: x^2, domain: [0, 2*pi]}",
    )
    study = study_from(tmp_path, "cases: [{tf: 1}, {tf: 2, nu: 1}]", *overrides)
    again = study_from(tmp_path, json.dumps(study.manifest()["config"]))
    assert again.key == study.key
    assert again.config.delta == [1e-5]
    assert again.cells[0].taus == (0, 0.5, 1, 1.5, 2)
    assert again.cells[0].source.target(np.array([3.0])) == 9
    assert again.cells[0].source.domain == ((0, 2 * np.pi),)
    with pytest.raises(InputError, match=r"--set tua=1: tua: .*'tau'"):
        study_from(tmp_path, "tf: 1", "tua=1")


@pytest.mark.parametrize("name", bundled_configs())
def test_bundled_configs_are_valid_for_the_program_and_for_editors(name):
    document = open_config(name)
    config = document.typed(CONFIGS[kind_of(document)])
    if config.kind == "study":
        assert Study.of(config, document, sweep=True).cells
    schema = json.loads((ROOT / "configs" / "schema.json").read_text())
    jsonschema.validate(yaml.safe_load(bundled_configs()[name].read_text()), schema)


def test_the_schema_file_is_current():
    stored, current = json.loads((ROOT / "configs" / "schema.json").read_text()), json.loads(schema_text())
    keys = [
        {name: list(part["properties"]) for name, part in schema["$defs"].items()}
        for schema in (stored, current)
    ]
    assert keys[0] == keys[1], "run `make schema`"
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"tua": 1}, stored)


def test_a_function_that_two_families_share_counts_once():
    assert build_ensemble(("chebyshev", "legendre"), 2, ((0.0, 1.0),)).names == ["T1(v)", "T2(v)", "P2(v)"]
    assert len(build_ensemble(("sine", "fourier"), 20, ((-np.pi, np.pi),))) == 30
    assert len(build_ensemble(("x^(j - 1)",), 3, ((0.0, 1.0),))) == 2  # the constant is in no ensemble


@pytest.mark.parametrize(
    ("text", "value"), [("-x^2", -9), ("2^-1 * x", 1.5), ("(x > 1) + MAX(x, 4)", 5), ("cos(π)", -1)]
)
def test_expressions(text, value):
    assert parse(text, ["x"]).evaluate(x=3.0) == value


TOKENS = [
    *"x+-*/^%(),.<[]:'09 \0é",
    "sin(",
    "where(",
    "**",
    "1e308",
    "pi",
    "y[t-1]",
    "lambda",
    " if ",
    "1j",
    "True",
]


@given(st.lists(st.sampled_from(TOKENS), max_size=12).map("".join) | st.text())
@settings(max_examples=600)
def test_any_expression_gives_numbers_or_a_clear_error(text):
    with suppress(InputError):
        assert np.asarray(parse(text, ["x"]).evaluate(x=np.linspace(-1, 1, 3))).dtype == float


KEYS = [field.alias or name for name, field in StudyConfig.model_fields.items()]
WORDS = [
    "0",
    "1",
    "2",
    "-1",
    "1e999",
    "1e-320",
    "1e9",
    "auto",
    "all",
    "x",
    "j",
    "hill",
    "sine",
    "null",
    "",
    "true",
    "'",
]
VALUES = st.recursive(
    st.sampled_from(WORDS) | st.text(max_size=4),
    lambda inner: (
        st.lists(inner, max_size=3).map(lambda items: f"[{', '.join(items)}]")
        | st.lists(
            st.tuples(st.sampled_from(["expression", "domain", "step", "stop", "tf"]), inner), max_size=3
        ).map(lambda pairs: "{" + ", ".join(map(": ".join, pairs)) + "}")
    ),
    max_leaves=5,
)
LINES = st.lists(st.tuples(st.sampled_from(KEYS), VALUES).map(": ".join), max_size=2).map("\n".join)


@given(content=LINES | st.binary(max_size=30))
@settings(max_examples=300)
def test_any_config_gives_a_study_or_a_clear_error(tmp_path_factory, content):
    with suppress(InputError):
        assert json.dumps(study_from(tmp_path_factory.getbasetemp(), content).manifest(), allow_nan=False)
