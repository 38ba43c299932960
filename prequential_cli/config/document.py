"""Reading YAML as text, lists and mappings, and remembering where each key stands."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError

from prequential_cli.config.fields import KeyProblem, shown, word
from prequential_cli.errors import InputError
from prequential_cli.text import decode

MAX_BYTES = 256_000
MAX_VALUES = 50_000
MAX_DEPTH = 20

Model = TypeVar("Model", bound=BaseModel)
Keys = tuple[str, ...]


@dataclass
class Document:
    """A config before it is typed. YAML's own typing is not used: it reads 1e-3 as text and 010 as 8."""

    source: str
    values: dict[str, Any] = field(default_factory=dict)
    places: dict[Keys, str] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Document":
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for a config, {MAX_BYTES:,} bytes.")
        document = cls(str(path))
        values = _Reader(str(path), document.places, has_lines=True).read(decode(data, path).text, ())
        if not values:
            raise InputError(f"{path} is empty. A config needs at least a line such as `target: hill`.")
        if not isinstance(values, dict):
            raise InputError(f"{path} must hold lines of `key: value`, with a space after the colon.")
        document.values = values
        return document

    def override(self, assignments: Sequence[str]) -> None:
        """Apply `--set key=value`, in which the value is YAML and the key may be `outer.inner`."""
        for assignment in assignments:
            key, equals, value = assignment.partition("=")
            if not (equals and key.strip()):
                raise InputError(f"--set takes key=value, not {shown(assignment)}.")
            keys = tuple(map(word, key.split(".")))
            mapping = self.values
            for outer in keys[:-1]:
                if not isinstance(mapping.get(outer), dict):
                    mapping[outer] = {}
                mapping = mapping[outer]
            self.places[keys] = f"--set {assignment[:80]}"
            mapping[keys[-1]] = _Reader(self.places[keys], self.places, has_lines=False).read(value, keys)

    def typed(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.values)
        except ValidationError as failure:
            raise InputError("\n".join(map(self._explain, failure.errors()[:10]))) from None

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Give a KeyProblem that is found after typing its place in the file."""
        try:
            yield
        except KeyProblem as problem:
            raise InputError(self.at((problem.key,), str(problem))) from None

    def _explain(self, error: Mapping[str, Any]) -> str:
        keys = tuple(part for part in error["loc"] if isinstance(part, str))
        cause = error.get("ctx", {}).get("error")
        if cause is not None:
            return self.at((*keys, cause.key) if isinstance(cause, KeyProblem) else keys, str(cause))
        if error["type"] == "missing":
            return self.at(keys, "a value is needed, and none is given.")
        return self.at(keys, f"{error['msg'].replace('Input', 'it', 1)}, not {shown(error['input'])}.")

    def at(self, keys: Keys, message: str) -> str:
        """`message`, after the file, line and key that it concerns."""
        known = (
            self.places[keys[:depth]] for depth in range(len(keys), 0, -1) if keys[:depth] in self.places
        )
        return ": ".join(filter(None, [next(known, self.source), ".".join(keys)[:80], message]))


class _Reader:
    """Turns YAML's nodes into plain values. It constructs no object, so a config runs no code."""

    def __init__(self, source: str, places: dict[Keys, str], *, has_lines: bool) -> None:
        self.source = source
        self.places = places
        self.has_lines = has_lines
        self.values_read = 0

    def read(self, text: str, keys: Keys) -> Any:
        try:
            root = yaml.compose("\n".join(map(_with_plain_spaces, text.split("\n"))), yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            is_tab = "'\\t'" in str(error.problem)
            problem = (
                "a tab is used as indent; YAML needs spaces" if is_tab else f"not valid YAML: {error.problem}"
            )
            raise InputError(f"{self._place(error.problem_mark)}: {problem}.") from None
        except (yaml.YAMLError, ValueError, OverflowError):
            raise InputError(
                f"{self.source} is not YAML text: it has a control or invalid character."
            ) from None
        except RecursionError:
            raise InputError(f"{self.source} is nested deeper than the limit of {MAX_DEPTH}.") from None
        return "" if root is None else self._plain(root, keys, depth=0)

    def _place(self, mark: Any) -> str:
        return f"{self.source}, line {mark.line + 1}" if self.has_lines else self.source

    def _plain(self, node: yaml.Node, keys: Keys, depth: int) -> Any:
        self.values_read += 1
        if self.values_read > MAX_VALUES or depth > MAX_DEPTH:
            raise InputError(
                f"{self.source} passes the limit of {MAX_VALUES:,} values or {MAX_DEPTH} levels, "
                "once its aliases are expanded."
            )
        if not node.tag.removeprefix("tag:yaml.org,2002:").isalpha():
            raise InputError(f"{self._place(node.start_mark)}: the tag {shown(node.tag)} is not allowed.")
        if isinstance(node, yaml.ScalarNode):
            return None if node.style is None and node.value in ("null", "~") else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._plain(item, keys, depth + 1) for item in node.value]
        mapping: dict[str, Any] = {}
        for key_node, value_node in node.value:
            place = self._place(key_node.start_mark)
            if not isinstance(key_node, yaml.ScalarNode):
                raise InputError(f"{place}: a key must be a word.")
            key = word(key_node.value)
            if key in mapping:
                raise InputError(
                    f"{place}: {key}: this key is given twice, first at {self.places[*keys, key]}."
                )
            self.places[*keys, key] = place
            mapping[key] = self._plain(value_node, (*keys, key), depth + 1)
        return mapping


def _with_plain_spaces(line: str) -> str:
    """Pasted no-break spaces and tabs become spaces. Only a tab that indents a key or value is refused."""
    line = line.replace("\xa0", " ")
    content = line.lstrip(" \t")
    indent = line[: len(line) - len(content)] if content.strip() and not content.startswith("#") else ""
    return indent + content.replace("\t", " ")
