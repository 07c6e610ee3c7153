"""``tieout.yml``: reading it within limits, and checking one section against its types."""

import re
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import TypeAdapter, ValidationError

from tieout.model.errors import TieoutError
from tieout.model.names import find_name
from tieout.model.typed_text import TypedText

T = TypeVar("T")

SECTIONS = ("connections", "defaults", "reconcile", "tables")
# YAML reads these as octal, hexadecimal, binary or base 60, which nobody means by 01234 or 12:30.
_OTHER_BASE = re.compile(r"[+-]?(0[0-9_xbo]|[0-9_]+:)")
_TEXT_TAG = "tag:yaml.org,2002:str"
LINE_FIELD = "\0line"
"""Under this name, which nobody types, each rule holds the number of its line."""
MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_VALUES = 500_000


def read_text(path: str | Path, what: str) -> str:
    """A small file that a user wrote."""
    try:
        with Path(path).open(encoding="utf-8-sig") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise TieoutError("file", f"Cannot read the {what} {path}: {error.strerror}. Check the path.") from None
    except ValueError:
        raise TieoutError("file", f"The {what} {path} is not UTF-8. Save it as UTF-8.") from None
    if len(text) > MAX_BYTES:
        raise TieoutError("limit", f"The {what} {path} is over the limit of 1 MB. Split it.")
    return text


class _Loader(yaml.SafeLoader):
    """Keeps what the user typed. Plain YAML drops a repeated field, and reads NO as false and 01234 as 668."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        """A number, a boolean or a date only where it would be written back as it was typed, and else the text.

        A field that takes a number or a boolean still reads text such as ``0.10`` or ``yes`` as one.
        """
        value = super().construct_object(node, deep)
        if not isinstance(value, int | float | date):
            return value
        written_back = str(value).lower() if isinstance(value, bool) else str(value)
        if written_back == node.value:
            return value
        if isinstance(value, bool) or _OTHER_BASE.match(node.value):
            return node.value
        text = TypedText(node.value)
        text.meaning = value
        return text

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen: set[str] = set()
        for key, value in node.value:
            if str(key.value) in ("null_text", "null-text", "param"):
                _keep_nulls_as_text(value, of_parameters=key.value == "param")
            if key.value == "rules" and isinstance(value, yaml.SequenceNode):
                for rule in value.value:
                    _prepare_rule(rule)
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(note="a field is repeated", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def _keep_nulls_as_text(node: yaml.Node, *, of_parameters: bool) -> None:
    """Where a field holds values from the data, NULL and ~ are text. A parameter is NULL only as ``null``."""
    if isinstance(node, yaml.MappingNode):
        items = [value for _, value in node.value]
    else:
        items = node.value if isinstance(node, yaml.SequenceNode) else [node]
    real_nulls = ("", "null") if of_parameters else ("",)
    for item in items:
        if item.tag == "tag:yaml.org,2002:null" and item.value not in real_nulls:
            item.tag = _TEXT_TAG


def _prepare_rule(rule: yaml.Node) -> None:
    """A rule's values are the text that was typed. It also gains its line, for an error to name."""
    if not isinstance(rule, yaml.MappingNode) or any(key.value == LINE_FIELD for key, _ in rule.value):
        return
    for key, value in rule.value:
        if isinstance(value, yaml.SequenceNode):
            items = value.value
        else:
            is_flag = key.value in ("not_null", "unique") and value.tag.endswith(":bool")
            items = [] if is_flag or value.tag.endswith(":null") else [value]
        for item in items:
            if isinstance(item, yaml.ScalarNode):
                item.tag = _TEXT_TAG
    rule.value.append(
        (yaml.ScalarNode(_TEXT_TAG, LINE_FIELD), yaml.ScalarNode(_TEXT_TAG, str(rule.start_mark.line + 1)))
    )


class Fields(dict[str, Any]):
    """A mapping that knows where it was written."""

    line: int
    lines: dict[str, int]


class _TextLoader(yaml.SafeLoader):
    """Reads each mapping as ``Fields``, and each value but null as the text that was typed."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        if isinstance(node, yaml.SequenceNode):
            return [self.construct_object(item) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return None if node.tag.endswith(":null") else node.value
        names = [str(key.value) for key, _ in node.value]
        # An alias brings a mapping here again, with the fields of its merges already among its own.
        if node not in self.constructed_objects and len(set(names)) < len(names):
            raise yaml.MarkedYAMLError(note="a field is repeated", problem_mark=node.start_mark)
        self.constructed_objects[node] = None
        self.flatten_mapping(node)
        fields = Fields((str(key.value), self.construct_object(value)) for key, value in node.value)
        fields.line = node.start_mark.line + 1
        fields.lines = {str(key.value): key.start_mark.line + 1 for key, _ in node.value}
        return fields


def read_as_text(path: str | Path, what: str) -> Any:
    """A YAML or JSON file of lists, ``Fields``, texts and None."""
    return _load(path, what, _TextLoader)


def _load(path: str | Path, what: str, loader: type[yaml.SafeLoader]) -> Any:
    text = read_text(path, what)
    try:
        _check_size(text, path)
        return yaml.load(text, loader)
    except (yaml.YAMLError, ValueError) as error:
        # YAML's own message quotes the line, which may hold a password.
        mark, note = getattr(error, "problem_mark", None), getattr(error, "note", None)
        place = f" at line {mark.line + 1}" if mark else ""
        raise TieoutError("config", f"{path} is not valid YAML{place}: {note or 'check quotes and indents'}.") from None


def read_config(path: str | Path) -> dict[str, Any]:
    """The file's sections, unchecked."""
    document = _load(path, "config", _Loader) or {}
    if not isinstance(document, dict):
        raise TieoutError("config", f"{path} must hold the sections {', '.join(SECTIONS)}.")
    sections = {find_name(str(name), SECTIONS, "section", str(path)): value for name, value in document.items()}
    if len(sections) < len(document):
        raise TieoutError("config", f"{path} has a section twice, in different case. Join the two.")
    return sections


def _check_size(text: str, path: str | Path) -> None:
    """Count values as they will be once aliases are expanded, before anything is built."""
    count, sizes = 0, dict[str | None, int]()
    opened: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
        count += sizes.get(event.anchor, 1) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, count))
            # An alias inside its own anchor has no end.
            sizes[event.anchor] = MAX_VALUES
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = count - start
        if len(opened) > MAX_DEPTH or count > MAX_VALUES:
            message = f"{path} is past the limits of {MAX_DEPTH} levels and {MAX_VALUES:,} values. Simplify it."
            raise TieoutError("limit", message)


def checked(shape: TypeAdapter[T], value: object, place: str) -> T:
    """The value as the given type. The error names the field, never its value."""
    try:
        return shape.validate_python(value)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        field = ".".join(str(part) for part in first["loc"] if not str(part).endswith("]"))
        unknown = first["type"] in ("extra_forbidden", "unexpected_keyword_argument")
        problem = "unknown field; check its spelling" if unknown else first["msg"]
        raise TieoutError("config", f"{place}: {field + ': ' if field else ''}{problem}.") from None
