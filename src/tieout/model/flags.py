"""How a field of a request appears on the command line, and the simple rules that its value must follow."""

from dataclasses import Field, dataclass, fields
from typing import Any, get_args


@dataclass(frozen=True)
class Flag:
    """What a field's own name, type and default do not say about its flag."""

    help: str
    metavar: str | None
    needs: tuple[str, ...]
    """The fields that must be set if this one is."""
    unless: str | None
    """A field that, if it is set, makes those in ``needs`` unnecessary."""


def flag(
    help: str, metavar: str | None = None, *, needs: tuple[str, ...] = (), unless: str | None = None
) -> dict[str, Flag]:
    """The metadata that makes a field a flag."""
    return {"flag": Flag(help, metavar, needs, unless)}


def flags_of(request: type[Any]) -> list[tuple[Field[Any], Flag]]:
    """The fields that are flags, in the order in which they are declared. Inherited ones come last."""
    own_first = sorted(fields(request), key=lambda field: field.name not in request.__annotations__)
    return [(field, field.metadata["flag"]) for field in own_first if "flag" in field.metadata]


def flag_name(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


def is_count(field: Field[Any]) -> bool:
    """Whether a field takes a whole number, which is never negative."""
    return field.type in (int, int | None)


def choices_of(field: Field[Any]) -> tuple[str, ...]:
    """The words that a field of a ``Literal`` type takes. Any other field has none."""
    arguments = get_args(field.type)
    # In an optional field, the words lie one level deeper.
    nested = (word for argument in arguments for word in get_args(argument))
    return tuple(choice for choice in (*arguments, *nested) if isinstance(choice, str))
