"""Noticing a change in a user's own method, or in any module of theirs that it imports."""

import ast
import dis
import hashlib
import inspect
import io
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

import cloudpickle

_KNOWN = ("__main__", "prequential_cli", "sklearn")  # a script travels by value; the others by their version


class _Inspector(cloudpickle.Pickler):
    """Pickling reaches all that an object needs: modules by name, and code that has no module by value."""

    def __init__(self, given: Any) -> None:
        super().__init__(io.BytesIO())
        self.modules: set[str] = set()
        self.instructions: list[str] = []
        self.dump(given)

    def reducer_override(self, found: Any) -> Any:
        by_value = super().reducer_override(found)
        if inspect.ismodule(found):
            self.modules.add(found.__name__)
        elif inspect.iscode(found):
            steps = [step for step in dis.get_instructions(found) if not inspect.iscode(step.argval)]
            self.modules.update(step.argval for step in steps if step.opname == "IMPORT_NAME")
            self.instructions += [f"{step.opname} {_in_order(step.argval)!r}" for step in steps]
        elif by_value is NotImplemented and (inspect.isfunction(found) or inspect.isclass(found)):
            self.modules.add(str(found.__module__))
        return by_value


def _in_order(constant: Any) -> Any:
    return sorted(map(repr, constant)) if isinstance(constant, frozenset) else constant


def modules_of(given: Any) -> tuple[str, ...]:
    """The modules that a function, a class or an estimator needs, beside Python's and this package's own."""
    return tuple(sorted(name for name in _Inspector(given).modules if _is_users(name) and _file_of(name)))


def fingerprint(given: Any) -> str:
    """Changes with the code of a user's method, its parameters, and the values that it closes over."""
    facts = [*_Inspector(given).instructions, code_digest(modules_of(given))]
    state = given
    if inspect.isclass(given) or hasattr(given, "get_params"):  # a script's class has a new pickle each time
        definition = given if inspect.isclass(given) else type(given)
        state = definition.__qualname__, None if given is definition else given.get_params()
        with suppress(OSError, TypeError):
            facts.append(inspect.getsource(definition) if definition.__module__ == "__main__" else "")
    return hashlib.sha256(repr(facts).encode() + cloudpickle.dumps(state)).hexdigest()[:16]


def code_digest(modules: Iterable[str]) -> str:
    """Of these modules' source and that of all they import. An installed package's version stands in."""
    facts: dict[str, str] = {}
    waiting = list(roots := set(modules))
    while waiting:
        name = waiting.pop()
        if name in facts or not _is_users(name) or not (path := _file_of(name)):
            continue
        is_installed = _is_installed(path)
        facts[name] = _versions(name.partition(".")[0]) if is_installed else ""
        if path.suffix == ".py" and (name in roots or not is_installed):
            source = path.read_bytes().replace(b"\r\n", b"\n")
            facts[name] += hashlib.sha256(source).hexdigest()
            if not is_installed:
                waiting += _imports(
                    source, package=name if path.stem == "__init__" else name.rpartition(".")[0]
                )
    return hashlib.sha256(repr(sorted(facts.items())).encode()).hexdigest()[:16]


def _is_users(module: str) -> bool:
    top = module.partition(".")[0]
    return bool(top) and top not in sys.stdlib_module_names and top not in _KNOWN


def _file_of(module: str) -> Path | None:
    """An imported name may be that of no module, and an import may be one that is allowed to fail."""
    file = getattr(sys.modules.get(module), "__file__", None)
    top = module.partition(".")[0]
    if file is None and (module == top or ((parent := _file_of(top)) is None or not _is_installed(parent))):
        with suppress(ImportError, ValueError, AttributeError):
            spec = find_spec(module)
            file = spec.origin if spec else None
    return Path(file) if file and Path(file).is_file() else None


def _is_installed(path: Path) -> bool:
    folders = (sysconfig.get_path(kind) for kind in ("purelib", "platlib"))
    return "site-packages" in path.parts or any(map(path.is_relative_to, folders))


def _imports(source: bytes, package: str) -> Iterator[str]:
    """Every module that the source may import, at its top or inside a function, with its parents."""
    with suppress(SyntaxError, ImportError):
        for node in ast.walk(ast.parse(source)):
            names = []
            if isinstance(node, ast.Import):
                names = [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                parent = resolve_name("." * node.level + (node.module or ""), package)
                names = [f"{parent}.{alias.name}" for alias in node.names]
            for name in names:
                parts = name.split(".")
                yield from (".".join(parts[:length]) for length in range(1, len(parts) + 1))


@cache
def _versions(package: str) -> str:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return " ".join(map(metadata.version, metadata.packages_distributions().get(package, [])))
