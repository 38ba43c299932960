"""The entries of a study's `method`: a registered method, a regressor or a function, with its parameters."""

import inspect
import itertools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib import import_module
from typing import Any

from prequential_cli.config.fields import word
from prequential_cli.errors import InputError, suggestion
from prequential_cli.methods.registry import METHODS, Method
from prequential_cli.studies.config import AXES, Axes
from prequential_cli.studies.config_values import ORACLE, method_spelled
from prequential_cli.studies.user_code import fingerprint, modules_of

MAX_COMBINATIONS = 2000
_WORDS = {"true": True, "false": False, "True": True, "False": False, "None": None}


@dataclass(frozen=True, eq=False)
class Entry:
    """One method, at one value of each of its own parameters."""

    name: str
    method: Method | None  # None for the oracle, which learns nothing
    version: str
    keywords: dict[str, Any] = field(default_factory=dict)  # for the learner
    parameters: dict[str, Any] = field(default_factory=dict)  # as tables show them
    modules: tuple[str, ...] = ()  # of the user's, which define it
    axes: Axes | None = None  # settings that hold for this entry alone

    @property
    def settings(self) -> tuple[str, ...]:
        return self.method.settings if self.method else ()

    @property
    def registered_name(self) -> str | None:
        return self.method.name if self.method and self.method.name in METHODS else None

    @property
    def packages(self) -> list[str]:
        """Those that a worker must have in the same version."""
        library = [self.method.library] if self.method and self.method.library else []
        return library + [name.partition(".")[0] for name in self.modules]


def entries_of(given: Any, imports: Collection[str]) -> list[Entry]:
    """The entries that one item of `method` stands for. Only the modules in `imports` may be named."""
    if isinstance(given, str):
        return [_registered(given)]
    if not isinstance(given, Mapping):
        return [_own(given)]
    parameters = {key: value for key, value in given.items() if key not in ("name", "method", "regressor")}
    if "regressor" in given:
        found = given["regressor"]
        found = _named_object(found, imports) if isinstance(found, str) else found
        name = given.get("name") or getattr(found, "__name__", type(found).__name__)
        grid = _grid(parameters, _parameter_names(found), name)
        return [replace(_own(_with(found, each)), name=name, parameters=_shown(name, each)) for each in grid]
    entry = _registered(given["method"])
    name = given.get("name") or entry.name
    on_axes = {key: parameters.pop(key) for key in list(parameters) if key in method_axes(entry)}
    known = (
        _parameter_names(entry.method.learner()) if entry.method and not entry.settings else entry.settings
    )
    axes = Axes.model_validate(on_axes)
    return [
        replace(entry, name=name, keywords=each, parameters=_shown(name, each), axes=axes)
        for each in _grid(parameters, None if known is None else set(known) - set(SUPPLIED), name)
    ]


SUPPLIED = ("inputs", "domain", "two_valued", "batch_size", "noise_sd", "key", "tau", "timed", "strategy")
"""The keywords that a study gives a learner itself."""


def method_axes(entry: Entry) -> list[str]:
    """The axes on which it depends, beside those of the data."""
    renamed = {"strategy": "as", "noise_sd": "sigma"}
    names = {renamed.get(keyword, keyword) for keyword in entry.settings} - {"batch_size"}
    return [axis for axis in AXES if axis in names]


def _registered(spelling: str) -> Entry:
    name = method_spelled(spelling)
    if name == ORACLE:
        return Entry(name, None, "1")
    method = METHODS[name]
    version = _version(method)
    if method.settings:
        return Entry(name, method, version)
    learner = method.learner()  # a user's own
    return Entry(name, method, f"{version}, {fingerprint(learner)}", modules=modules_of(learner))


def _version(method: Method) -> str:
    if method.library is None:
        return method.version
    return f"{method.version}, {method.library} {import_module(method.library).__version__}"


def _own(given: Any) -> Entry:
    """From a learner's class, a regressor, or a function (x, y, new_x) -> predictions."""
    learner = getattr(given, "func", given)
    if _is_learner(learner):
        method = Method("a learner", lambda: learner)
        keywords = getattr(given, "keywords", {})
    elif hasattr(given, "fit"):
        from prequential_cli.methods.regressors import RegressorLearner, Template

        given = given() if inspect.isclass(given) else given
        method = Method("a regressor", lambda: RegressorLearner, settings=("key",), library="sklearn")
        keywords = {"regressor": Template.of(given)}
    else:
        from prequential_cli.methods.functions import FunctionLearner

        method = Method("a function", lambda: FunctionLearner)
        keywords = {"function": given}
    name = getattr(given, "__name__", None) or " ".join(repr(given).split())
    return Entry(
        name, method, f"{_version(method)}, {fingerprint(given)}", keywords, modules=modules_of(given)
    )


def _is_learner(found: Any) -> bool:
    from prequential_cli.core.learner import Learner  # with SciPy, which a sweep can do without

    return inspect.isclass(found) and issubclass(found, Learner)


def _named_object(text: str, imports: Collection[str]) -> Any:
    """A regressor of scikit-learn's by its class name, or anything of the right kind in an allowed module."""
    module, _, name = text.rpartition(".")
    if module.partition(".")[0] in ("", "sklearn") and module not in imports:
        regressors = _scikit_learns_regressors()
        if name not in regressors:
            raise InputError(f"scikit-learn has no regressor '{name}'. {suggestion(name, regressors)}")
        return regressors[name]
    allowed = next((each for each in imports if f"{module}.".startswith(f"{each}.")), None)
    if allowed is None or "._" in f"{module}.".removeprefix(allowed):
        raise InputError(f"a config imports nothing by itself. To allow '{text}', give --import {module}.")
    try:
        found = getattr(import_module(module), name)
    except (ImportError, AttributeError):
        raise InputError(f"there is no '{name}' in the module {module}.") from None
    is_regressor = inspect.isclass(found) and hasattr(found, "fit") and hasattr(found, "predict")
    is_function = inspect.isfunction(found) and f"{found.__module__}.".startswith(f"{allowed}.")
    if not (is_regressor or _is_learner(found) or is_function):
        raise InputError(f"'{text}' is neither a regressor's class, a learner nor a function of that module.")
    return found


@cache
def _scikit_learns_regressors() -> dict[str, type]:
    from sklearn.utils import all_estimators

    return dict(all_estimators(type_filter="regressor"))


def _parameter_names(found: Any) -> list[str] | None:
    """None if it takes any keyword."""
    if hasattr(found, "get_params") and not inspect.isclass(found):
        return list(found.get_params())
    parameters = inspect.signature(found).parameters
    return None if any(each.kind is each.VAR_KEYWORD for each in parameters.values()) else list(parameters)


def _with(found: Any, parameters: dict[str, Any]) -> Any:
    if not hasattr(found, "fit"):
        return partial(found, **parameters) if parameters else found
    try:
        if inspect.isclass(found):
            return found(**parameters)
        from sklearn.base import clone

        return clone(found).set_params(**parameters)
    except (TypeError, ValueError) as error:
        raise InputError(f"the regressor cannot be made: {error}") from None


def _grid(given: Mapping[str, Any], known: Collection[str] | None, owner: str) -> list[dict[str, Any]]:
    """Every combination of the values, under the true names: a config's keys have lost their case."""
    true_names = {word(name): name for name in known or ()}
    axes = {}
    for key, value in given.items():
        if known is not None and word(key) not in true_names:
            offer = suggestion(key, known) if known else ""
            raise InputError(f"{owner} has no parameter '{key}'. {offer}".strip())
        axes[true_names.get(word(key), key)] = [
            _typed(each) for each in (value if isinstance(value, list) else [value])
        ]
    combinations = list(itertools.islice(itertools.product(*axes.values()), MAX_COMBINATIONS + 1))
    if not 1 <= len(combinations) <= MAX_COMBINATIONS:
        raise InputError(f"the parameters of {owner} must make from 1 to {MAX_COMBINATIONS:,} combinations.")
    return [dict(zip(axes, values, strict=True)) for values in combinations]


def _typed(value: Any) -> Any:
    """YAML's text as Python would read it, since a regressor tells 1 from 1.0."""
    if isinstance(value, list):
        return tuple(map(_typed, value))
    if isinstance(value, Mapping):
        return {key: _typed(item) for key, item in value.items()}
    if not isinstance(value, str):
        return value
    if re.fullmatch(r"[+-]?\d+(_\d+)*", value):
        return int(value)
    if re.fullmatch(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,2})?", value):
        return float(value)
    return _WORDS.get(value, value)


def _shown(owner: str, parameters: dict[str, Any]) -> dict[str, Any]:
    """As settings of a cell. A name that the study has a use for gets its owner's before it."""
    taken = {*AXES, "tau", "step", "n", "run", "runs", "width", "variance", "coverage", "told", "reference"}
    return {
        f"{owner}.{key}" if key in taken else key: value
        if isinstance(value, str | int | float)
        else repr(value)
        for key, value in parameters.items()
    }
