"""What a contract's property states of its column: its type, its constraints and its type's options."""

import re
from collections.abc import Iterator
from decimal import Decimal

from tieout.gate import rules
from tieout.gate.contracts.part import Part
from tieout.gate.rules import KINDS_OF_TYPE, Bound, Rule
from tieout.model.names import shown

SHARED_FIELDS = (
    *("id", "name", "physicalName", "logicalType", "physicalType", "description", "businessName", "tags"),
    *("authoritativeDefinitions", "customProperties", "properties", "relationships", "quality"),
)
"""Both tables and properties may have these."""
UUID_PATTERN = "[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}"

_PROPERTY_FIELDS = (
    *SHARED_FIELDS,
    *("primaryKey", "primaryKeyPosition", "logicalTypeOptions", "required", "unique", "items", "examples"),
    *("partitioned", "partitionKeyPosition", "classification", "encryptedName", "criticalDataElement"),
    *("transformSourceObjects", "transformLogic", "transformDescription"),
)
_LOGICAL_TYPES = ("string", "date", "timestamp", "time", "number", "integer", "object", "array", "boolean")
# Each pattern matches the first word of the physical types of one kind.
_PHYSICAL_TYPES = {
    "string": "n?(var)?char2?|character|bpchar|(tiny|medium|long)?text|string|uuid",
    "integer": "u?(tiny|small|medium|big|huge)?int(eger|[0-9]+)?|(small|big)?serial|long",
    "number": "numeric|decimal|number|bignumeric|real|double|float[0-9]*",
    "boolean": "bool(ean)?",
    "date": "date",
    "timestamp": "timestamp(tz|_[a-z]+)?|datetime[0-9]*",
    "time": "time(tz)?",
    "object": "jsonb?|struct|record|map|variant|object|array",
    "binary": "bytea|bytes|blob|(var)?binary",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum")
_UNTESTED_OPTIONS = ("timezone", "maxProperties", "minProperties", "required", "maxItems", "minItems", "uniqueItems")
_OPTIONS = (*_BOUNDS, "minLength", "maxLength", "pattern", "format", "multipleOf", "defaultTimezone")
_NAMES_OF_UTC = (None, "UTC", "Etc/UTC")


def column_rules(column: Part, has_one_type_for_times: bool) -> Iterator[Rule]:
    """Version 3.0 of the standard has one type for times: it calls timestamps dates too."""
    column.require_known(_PROPERTY_FIELDS)
    name = column.physical_name
    yield from _type_rules(column, has_one_type_for_times)
    if column.flag("required") or column.flag("primaryKey"):
        field = "required" if column.flag("required") else "primaryKey"
        yield column.rule(f"{name} not null", rules.NotNull(name), field)
    if column.flag("unique"):
        yield column.rule(f"{name} unique", rules.Unique((name,)), "unique")
    yield from _option_rules(column.part("logicalTypeOptions"), name, column.text("logicalType"))
    for field in filter(column.has, ("properties", "items")):
        yield column.unchecked(f"What lies inside {shown(name)}", name, "Nested values are not tested.", field)


def _type_rules(column: Part, has_one_type_for_times: bool) -> Iterator[Rule]:
    name, logical = column.physical_name, column.text("logicalType")
    if logical is not None and logical not in _LOGICAL_TYPES:
        raise column.unknown("logicalType", logical, _LOGICAL_TYPES, "logicalType")
    if logical == "date" and has_one_type_for_times:
        logical = "date or time"
    physical = _kind_of(column.text("physicalType") or "")
    types = tuple(dict.fromkeys(filter(None, (logical, physical))))
    if logical and physical and not KINDS_OF_TYPE[logical] & KINDS_OF_TYPE[physical]:
        types = (physical,)
        reason = f"The contract says that it is stored as {physical}, which was tested instead."
        yield column.unchecked(f"The logicalType of {shown(name)}", name, reason, "logicalType")
    if {"object", "array"} & set(types):
        reason = "The column must hold nested values, but objects are not told from arrays."
        yield column.unchecked(f"The shape of {shown(name)}", name, reason, "logicalType")
    narrowest = min(types, key=lambda type: len(KINDS_OF_TYPE[type]), default=None)
    yield column.rule(f"{name} is {narrowest}" if narrowest else f"{name} exists", rules.HasColumn(name, types))


def _kind_of(physical_type: str) -> str | None:
    if physical_type.endswith("[]"):
        return "array"
    word = re.split(r"\W", physical_type.strip().lower())[0]
    return next((kind for kind, pattern in _PHYSICAL_TYPES.items() if re.fullmatch(pattern, word)), None)


def _option_rules(options: Part, name: str, logical: str | None) -> Iterator[Rule]:
    options.require_known((*_OPTIONS, *_UNTESTED_OPTIONS))
    for field in filter(options.has, _UNTESTED_OPTIONS):
        yield options.unchecked(f"The option {field} of {shown(name)}", name, "This option has no test.", field)
    yield from _bound_rules(options, name, logical)
    if (least := options.whole_number("minLength")) is not None:
        yield options.rule(f"{name} length at least {least}", rules.Length(name, least, None), "minLength")
    if (most := options.whole_number("maxLength")) is not None:
        yield options.rule(f"{name} length at most {most}", rules.Length(name, None, most), "maxLength")
    if options.has("pattern"):
        pattern = options.needed("pattern")
        yield options.rule(f"{name} matches {pattern}", rules.Matches(name, pattern, is_search=True), "pattern")
    if options.has("multipleOf"):
        factor = Decimal(options.number("multipleOf"))
        if factor <= 0:
            raise options.mistake("The field multipleOf takes a number above 0.", "multipleOf")
        yield options.rule(f"{name} multiple of {factor}", rules.MultipleOf(name, factor), "multipleOf")
    if options.has("format"):
        yield _format_rule(options, name)


def _bound_rules(options: Part, name: str, logical: str | None) -> Iterator[Rule]:
    is_testable = logical != "time" and options.text("defaultTimezone") in _NAMES_OF_UTC
    for field in filter(options.has, _BOUNDS):
        # In version 3.0, exclusiveMinimum is a flag on minimum. From 3.1 on, it is a bound of its own.
        if field.startswith("exclusive") and _is_flag(options, field):
            continue
        if not is_testable:
            reason = "Bounds are not tested on times of day, or in a zone other than UTC."
            yield options.unchecked(f"The option {field} of {shown(name)}", name, reason, field)
            continue
        flag = f"exclusive{field.capitalize()}"
        is_exclusive = field.startswith("exclusive") or (_is_flag(options, flag) and options.flag(flag))
        bound = Bound(options.needed(field), is_inclusive=not is_exclusive)
        if field.lower().endswith("minimum"):
            words, test = "above" if is_exclusive else "at least", rules.Within(name, bound, None)
        else:
            words, test = "below" if is_exclusive else "at most", rules.Within(name, None, bound)
        yield options.rule(f"{name} {words} {bound.value}", test, field)


def _is_flag(options: Part, field: str) -> bool:
    return (options.text(field) or "").lower() in ("true", "false")


def _format_rule(options: Part, name: str) -> Rule:
    written = options.needed("format")
    if written == "uuid":
        return options.rule(f"{name} format uuid", rules.Matches(name, UUID_PATTERN), "format")
    if integer := re.fullmatch("([iu])(8|16|32|64|128)", written):
        values = 2 ** int(integer[2])
        least = -values // 2 if integer[1] == "i" else 0
        test = rules.Within(name, Bound(str(least)), Bound(str(least + values - 1)))
        return options.rule(f"{name} format {written}", test, "format")
    reason = "The only formats with a test are uuid and the widths of integers."
    return options.unchecked(f"The format {shown(written)} of {shown(name)}", name, reason, "format")
