"""Which types can be compared with one another, and as which kind."""

from tieout.model.errors import TieoutError
from tieout.model.names import shown
from tieout.model.schema import GEOMETRY_FORM, INSTANTS, NUMBERS, TEXTS, Column, Kind
from tieout.recon.equality.conversions import converter
from tieout.recon.roles import SOURCE, TARGET

_LONGEST_TYPE_NAME = 120

# Each set of kinds that compare with one another, and the kind as which they do. The first that fits counts.
_FAMILIES = (
    (frozenset({Kind.INTEGER, Kind.DECIMAL}), Kind.DECIMAL),
    (NUMBERS, Kind.FLOAT),
    (frozenset({Kind.BOOLEAN, Kind.INTEGER, Kind.DECIMAL}), Kind.BOOLEAN),
    (INSTANTS, Kind.TIMESTAMP),
    (frozenset({Kind.TIME, Kind.INTERVAL}), Kind.INTERVAL),
    (frozenset({Kind.UUID, Kind.BINARY}), Kind.BINARY),
)


def common_kind(source: Column, target: Column) -> Kind | None:
    """The kind as which two columns compare, if there is one."""
    kinds = {source.kind, target.kind}
    if Kind.OTHER in kinds:
        return _common_own_form(source, target)
    if Kind.BINARY in kinds and (source.bit_width or target.bit_width):
        return Kind.DECIMAL
    if kinds <= TEXTS:
        return Kind.TEXT if Kind.TEXT in kinds else Kind.UNTYPED
    if kinds & TEXTS and (source.may_be_boolean or target.may_be_boolean):
        return Kind.BOOLEAN
    typed_kinds = kinds - TEXTS
    if len(typed_kinds) == 1:
        return typed_kinds.pop()
    return next((kind for family, kind in _FAMILIES if kinds <= family), None)


def _common_own_form(source: Column, target: Column) -> Kind | None:
    """A type with no kind compares with its own like, and with the text or bytes that its engine writes for it."""
    if not (source.has_text and target.has_text):
        return None
    if source.kind in TEXTS or target.kind in TEXTS:
        return Kind.TEXT
    forms = [column.own_form or "" for column in (source, target)]
    if Kind.BINARY in (source.kind, target.kind) and any(form.startswith(GEOMETRY_FORM) for form in forms):
        return Kind.BINARY
    alike = source.own_form == target.own_form or converter(source, target) or converter(target, source)
    return Kind.OTHER if alike else None


def no_common_kind(source: Column, target: Column) -> TieoutError:
    names = [(column.type or column.kind)[:_LONGEST_TYPE_NAME] for column in (source, target)]
    problem = f"has no rule for {names[SOURCE]} against {names[TARGET]}"
    if not (source.has_text and target.has_text):
        problem = f"has a type that tieout cannot read without loss: {names[TARGET if source.has_text else SOURCE]}"
    advice = "Cast it in --source-query or --target-query, or --exclude it."
    return TieoutError("unsupported", f"Column {shown(source.name)} {problem}. {advice}")
