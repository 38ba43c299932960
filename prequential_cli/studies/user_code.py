"""Noticing a change in a user's own method, or in any module of theirs that it imports."""

import ast
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib import metadata
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import Any

_KNOWN = ("prequential_cli", "sklearn")  # their versions are recorded already


def modules_of(given: Any) -> tuple[str, ...]:
    """The modules that define a function, a class or an estimator, and whatever it has as parameters."""
    is_estimator = hasattr(given, "get_params") and not inspect.isclass(given)
    parts = [given, *(given.get_params().values() if is_estimator else ())]
    names = {str(_definition(part).__module__) for part in parts}
    return tuple(sorted(name for name in names if _is_users(name) and name in sys.modules))


def fingerprint(given: Any) -> str:
    """Changes with the code of a user's method, its parameters, and the values that it closes over."""
    import cloudpickle

    definition = _definition(given)
    code = b""
    if definition.__module__ == "__main__":  # whose other lines, such as the runs, may change
        try:
            code = inspect.getsource(definition).encode()
        except (OSError, TypeError):
            code = cloudpickle.dumps(definition)
    is_estimator = hasattr(given, "get_params") and not inspect.isclass(given)
    state = (definition.__qualname__, given.get_params()) if is_estimator else given
    return hashlib.sha256(
        code + cloudpickle.dumps(state) + code_digest(modules_of(given)).encode()
    ).hexdigest()[:16]


def code_digest(modules: Iterable[str]) -> str:
    """Of these modules' source and that of all they import. For an installed package, its version stands in."""
    facts: dict[str, str] = {}
    waiting = list(roots := set(modules))
    while waiting:
        name = waiting.pop()
        if name in facts or not _is_users(name) or not (path := _file_of(name)):
            continue
        is_installed = _is_installed(path)
        facts[name] = _versions(name.partition(".")[0]) if is_installed else ""
        if is_installed and name not in roots:
            continue
        source = path.read_bytes()
        if name != "__main__":
            facts[name] += hashlib.sha256(source.replace(b"\r\n", b"\n")).hexdigest()
        if not is_installed and path.suffix == ".py":
            waiting += _imports(source, package=name if path.stem == "__init__" else name.rpartition(".")[0])
    return hashlib.sha256(repr(sorted(facts.items())).encode()).hexdigest()[:16]


def _definition(given: Any) -> Any:
    given = getattr(given, "func", None) or given  # of a partial, or a FunctionTransformer
    return given if inspect.isroutine(given) or inspect.isclass(given) else type(given)


def _is_users(module: str) -> bool:
    top = module.partition(".")[0]
    return top == "__main__" or (top not in sys.stdlib_module_names and top not in _KNOWN)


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
