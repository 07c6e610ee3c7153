"""The workspace's SQL that puts a value in its normal form, and that says whether two values are equal.

The macros whose names start with ``tieout_`` are in ``sources/normal_forms.sql``.
"""

from typing import Literal

from tieout.engines.workspace import literal
from tieout.model.schema import NUMBERS, TEXTS, Kind
from tieout.recon.arguments import Tolerance
from tieout.recon.equality.pairing import Pairing
from tieout.recon.roles import SOURCE, TARGET
from tieout.sources.normal_forms import MACROS_BY_KIND

Reduction = Literal["cut", "rounded"]

_BLANKS = "' ' || chr(9) || chr(10) || chr(13) || chr(160)"
# From this size on, a float of so many bits holds only whole numbers.
_WHOLE_FROM = {32: 2**24, 64: 2**53}
# Adding this makes times before 1970 positive, which integer division needs in order to round down.
_FAR_NANOSECONDS = 10**30


def normal_form(pairing: Pairing, role: int, text: str) -> str:
    """One side's text in the form that decides equality."""
    if pairing.kind not in TEXTS and pairing.columns[role].kind in TEXTS:
        text = _bits_as_number(pairing, role, _apply_leniency(pairing, text))
    if pairing.kind == Kind.TIMESTAMP:
        zone = pairing.zones[role]
        return f"tieout_instant({text}, {literal(zone) if zone else 'NULL'})"
    macro = MACROS_BY_KIND.get(pairing.kind)
    return f"{macro}({text})" if macro else text


def _bits_as_number(pairing: Pairing, role: int, text: str) -> str:
    """Text that is a string of bits, or that writes the other side's bits in full, as their number."""
    own, other = pairing.own_and_other(role)
    if pairing.kind not in NUMBERS | {Kind.BOOLEAN}:
        return text
    if own.bit_width is not None:
        return f"tieout_bits({text})"
    if other.bit_width:
        return f"if(regexp_full_match({text}, '[01]{{{other.bit_width}}}'), tieout_bits({text}), {text})"
    return text


def _apply_leniency(pairing: Pairing, text: str) -> str:
    if pairing.leniency.trim:
        text = f"trim({text}, {_BLANKS})"
    if pairing.leniency.ignore_case and pairing.kind in TEXTS:
        text = f"lower({text})"
    return f"nullif({text}, '')" if pairing.leniency.empty_as_null else text


def lenient_form(pairing: Pairing, value: str) -> str:
    """A value in its normal form, with the leniency for text applied. It is shown without, so that comes last."""
    meets_text = any(column.kind in TEXTS for column in pairing.columns)
    if pairing.kind == Kind.BINARY and meets_text and pairing.leniency.empty_as_null:
        return f"nullif({value}, '')"
    if pairing.kind not in TEXTS or not pairing.leniency.in_force:
        return value
    return normal_form(pairing, SOURCE, _apply_leniency(pairing, value))


def are_equal(pairing: Pairing, source: str, target: str) -> str:
    """Whether two values in their normal form are equal. It is never NULL."""
    same = f"{lenient_form(pairing, source)} IS NOT DISTINCT FROM {lenient_form(pairing, target)}"
    forgiven = []
    if pairing.tolerance:
        forgiven.append(_within(pairing, source, target, pairing.tolerance))
    if pairing.coarser is not None:
        coarse, fine = (source, target) if pairing.coarser == SOURCE else (target, source)
        cut, rounded = reduced(pairing, fine, "cut"), reduced(pairing, fine, "rounded")
        forgiven.append(f"{nanoseconds(pairing, coarse)} IN ({cut}, {rounded})")
    if pairing.spreadsheet_sides:
        forgiven.append(f"{as_shown(pairing, SOURCE, source)} = {as_shown(pairing, TARGET, target)}")
    if same_float := _is_same_large_float(pairing, source, target):
        forgiven.append(same_float)
    if not forgiven:
        return f"({same})"
    return f"CASE WHEN {same} THEN true ELSE coalesce({' OR '.join(forgiven)}, false) END"


def as_shown(pairing: Pairing, role: int, value: str) -> str:
    """A number with no more digits than a spreadsheet shows, if it is on such a side."""
    return f"tieout_fifteen_digits({value})" if role in pairing.spreadsheet_sides else value


def _is_same_large_float(pairing: Pairing, source: str, target: str) -> str | None:
    """Whether text is a large float with a digit more than it needs, as some databases export them."""
    kinds = [column.kind for column in pairing.columns]
    if Kind.FLOAT not in kinds or not TEXTS.intersection(kinds):
        return None
    role = kinds.index(Kind.FLOAT)
    bits = pairing.columns[role].precision or 64
    number, text = (source, target) if role == SOURCE else (target, source)
    type_name, counts = ("FLOAT", (7, 8, 9)) if bits == 32 else ("DOUBLE", (16, 17))
    held = f"TRY_CAST({number} AS {type_name})"
    longer_texts = ", ".join(f"tieout_expanded(printf('%.{count - 1}e', {held}))" for count in counts)
    reads_back = f"abs({held}) >= {_WHOLE_FROM[bits]} AND TRY_CAST({text} AS {type_name}) = {held}"
    return f"CASE WHEN {reads_back} THEN {text} IN ({longer_texts}) END"


def nanoseconds(pairing: Pairing, value: str) -> str:
    """A time in its normal form as nanoseconds, and NULL for anything else."""
    text = f"CAST({value} AS VARCHAR)"
    if pairing.kind == Kind.INTERVAL:
        # An interval that holds months has no fixed length.
        microseconds = f"TRY_CAST(regexp_extract({text}, '^0 (.*)', 1) AS DECIMAL(34, 3))"
        return f"CAST({microseconds} * 1000 AS HUGEINT)"
    if pairing.kind == Kind.TIME:
        return f"tieout_time_nanos({text})"
    if pairing.kind == Kind.UNTYPED:
        text = f"tieout_instant({text}, NULL)"
    return f"tieout_instant_nanos({text})"


def reduced(pairing: Pairing, value: str, how: Reduction) -> str:
    """A time as nanoseconds, cut or rounded to the coarser side's precision."""
    unit = 10 ** (9 - min(column.scale or 0 for column in pairing.columns))
    added = _FAR_NANOSECONDS + (unit // 2 if how == "rounded" else 0)
    return f"(({nanoseconds(pairing, value)} + {added}) // {unit} * {unit} - {_FAR_NANOSECONDS})"


def _within(pairing: Pairing, source: str, target: str, tolerance: Tolerance) -> str:
    if tolerance.unit == "s":
        gap = f"{nanoseconds(pairing, source)} - {nanoseconds(pairing, target)}"
        return f"abs({gap}) <= {int(tolerance.amount * 10**9)}"
    # The two numbers, n.s and n.t, are scaled to integers of any size, so that their gap is exact.
    bound = f"'{tolerance.amount:f}'"
    places = f"greatest(tieout_places(n.s), tieout_places(n.t), tieout_places({bound}))"
    gap = f"(tieout_scaled(n.s, {places}) - tieout_scaled(n.t, {places}))"
    if tolerance.unit == "%":
        size = f"abs(TRY_CAST(CAST({gap} AS VARCHAR) || 'e-' || {places} AS DOUBLE))"
        # The last factor keeps the bound inclusive though the product is rounded.
        allowed = f"abs(TRY_CAST(n.s AS DOUBLE)) * CAST({bound} AS DOUBLE) * (1 + 1e-15)"
        test = f"{size} <= {allowed} AND isfinite({size})"
    else:
        test = f"{gap} BETWEEN -tieout_scaled({bound}, {places}) AND tieout_scaled({bound}, {places})"
    numbers = f"{{s: tieout_number(CAST({source} AS VARCHAR)), t: tieout_number(CAST({target} AS VARCHAR))}}"
    # A list of one item is how SQL gives a name to a value that is used several times.
    return f"([{test} FOR n IN [{numbers}]][1])"
