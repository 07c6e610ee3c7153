"""One mapping of a contract. It hands out its fields in their types, and names its line in every error."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from difflib import get_close_matches

from tieout.config_file import Fields
from tieout.gate.rules import NUMBER, Rule, Test, Unchecked
from tieout.model.errors import TieoutError
from tieout.model.names import shown


@dataclass(frozen=True)
class Part:
    fields: Fields
    path: str

    def has(self, field: str) -> bool:
        return field in self.fields

    def place(self, field: str = "") -> str:
        return f"{self.path}, line {self.fields.lines.get(field, self.fields.line)}"

    def mistake(self, message: str, field: str = "") -> TieoutError:
        return TieoutError("config", f"The contract cannot be read ({self.place(field)}). {message}")

    def rule(self, name: str, test: Test, field: str = "") -> Rule:
        return Rule(name=name, test=test, place=self.place(field))

    def unchecked(self, what: str, column: str | None, reason: str, field: str = "") -> Rule:
        return self.rule(what, Unchecked(column, reason), field)

    def require_known(self, known: Collection[str]) -> None:
        """A misspelled field would be a check that never runs."""
        for field in self.fields:
            if field not in known:
                raise self.unknown("field", field, known, field)

    def unknown(self, what: str, word: str, known: Collection[str], field: str) -> TieoutError:
        near = get_close_matches(word, known, n=1)
        advice = f"Did you mean {near[0]}?" if near else f"Write one of {', '.join(sorted(known))}."
        return self.mistake(f"The {what} {shown(word)} is unknown here. {advice}", field)

    def text(self, field: str) -> str | None:
        return self.needed(field) if self.fields.get(field) is not None else None

    def needed(self, field: str) -> str:
        value = self.fields.get(field)
        if not isinstance(value, str) or not value:
            raise self.mistake(f"The field {field} needs one value.", field)
        return value

    def flag(self, field: str) -> bool:
        value = self.needed(field).lower() if self.has(field) else "false"
        if value not in ("true", "false"):
            raise self.mistake(f"The field {field} takes true or false.", field)
        return value == "true"

    def number(self, field: str) -> str:
        if not re.fullmatch(NUMBER, self.needed(field)):
            raise self.mistake(f"The field {field} takes a number.", field)
        return self.needed(field)

    def whole_number(self, field: str) -> int | None:
        if not self.has(field):
            return None
        if not re.fullmatch("-?[0-9]{1,18}", self.needed(field)):
            raise self.mistake(f"The field {field} takes a whole number.", field)
        return int(self.needed(field))

    def texts(self, field: str) -> tuple[str, ...]:
        """A list of values, less any null. A single value is a list of one."""
        written = self.fields.get(field)
        values = [written] if isinstance(written, str) else written
        if not isinstance(values, list) or not values or any(isinstance(value, list | dict) for value in values):
            raise self.mistake(f"The field {field} takes a list of values.", field)
        return tuple(value for value in values if value is not None)

    def part(self, field: str) -> "Part":
        """A mapping that is absent is an empty one."""
        fields = self.fields.get(field)
        if fields is None:
            fields = Fields()
            fields.line, fields.lines = self.fields.line, {}
        if not isinstance(fields, Fields):
            raise self.mistake(f"The field {field} takes a set of fields.", field)
        return Part(fields, self.path)

    def parts(self, field: str) -> list["Part"]:
        entries = self.fields.get(field) or []
        if not isinstance(entries, list) or not all(isinstance(entry, Fields) for entry in entries):
            raise self.mistake(f"The field {field} takes a list, in which each entry is a set of fields.", field)
        return [Part(entry, self.path) for entry in entries]

    @property
    def physical_name(self) -> str:
        """What the database calls this table or column."""
        name = self.needed("name")
        return self.text("physicalName") or name

    def column_called(self, name: str) -> str:
        """What the database calls one of this table's properties."""
        named = (one.physical_name for one in self.parts("properties") if one.needed("name") == name)
        return next(named, name)
