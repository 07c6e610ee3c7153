"""Reading a request's arguments. Whatever is wrong with them is refused before anything connects."""

import re
from collections.abc import Mapping
from dataclasses import Field, dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, TypeVar

from tieout.engines.dialect import NUMBER_PATTERN
from tieout.model.errors import TieoutError
from tieout.model.flags import Flag, choices_of, flag_name, flags_of, is_count
from tieout.model.names import shown
from tieout.model.reading import Names, listed
from tieout.model.units import parse_duration
from tieout.recon.request import Amount, ReconcileRequest
from tieout.sources.read_options import read_options_of

T = TypeVar("T")

MAX_SHOW = 10_000
DIFF_FORMATS = {".parquet": "parquet", ".csv": "csv", ".jsonl": "json", ".ndjson": "json", ".xlsx": "xlsx"}
MAX_RECHECKS = 1_000
_RECHECK_WAIT = "10s"
TRANSFORM_FLAGS = ("--transform", "--target-transform")
_MAX_AMOUNT_CHARACTERS = 100
"""No real tolerance is longer, and exact arithmetic on a huge one would be slow."""


@dataclass(frozen=True)
class Tolerance:
    amount: Decimal
    """A plain number as it was given, a percentage as a fraction, or a duration in seconds."""
    unit: str = ""
    """Empty, ``%`` or ``s``."""

    def __str__(self) -> str:
        amount = self.amount * 100 if self.unit == "%" else self.amount
        return f"{amount.normalize():f}{self.unit}"


def assigned(pairs: Mapping[str, T] | Names, flag: str) -> dict[str, T | str]:
    """A mapping, or the ``name=value`` items of a repeated flag."""
    if isinstance(pairs, Mapping):
        return dict(pairs)
    items = [item.partition("=") for item in listed(pairs)]
    found: dict[str, T | str] = {name: value for name, equals, value in items if name and equals}
    if len(found) < len(items):
        raise TieoutError("usage", f"{flag} takes name=value, with each name once.")
    return found


def transforms_of(request: ReconcileRequest, role: int) -> dict[str, str]:
    return assigned((request.transform, request.target_transform)[role], TRANSFORM_FLAGS[role])


def parse_amount(value: Amount, flag: str) -> Decimal:
    text = str(value).strip()
    if len(text) > _MAX_AMOUNT_CHARACTERS or text.startswith("-") or not re.fullmatch(NUMBER_PATTERN, text):
        raise TieoutError("usage", f"{flag} takes a finite number that is not negative, such as 0.01.")
    return Decimal(text)


def parse_tolerance(value: Amount, flag: str) -> Tolerance:
    text = str(value).strip()
    if text.endswith("%"):
        return Tolerance(parse_amount(text[:-1], flag) / 100, "%")
    if re.fullmatch(r"[0-9].*[a-zµ]", text):
        return Tolerance(parse_duration(text, flag), "s")
    return Tolerance(parse_amount(text, flag))


def parse_allowance(value: Amount | None) -> Tolerance | None:
    if value is None:
        return None
    found = parse_tolerance(value, "--allow-differences")
    is_a_share = found.unit == "%" and found.amount <= 1
    is_a_count = not found.unit and found.amount == found.amount.to_integral_value()
    if not (is_a_share or is_a_count):
        raise TieoutError("usage", "--allow-differences takes a count of rows, or a share such as 0.01%.")
    return found


def recheck_seconds(request: ReconcileRequest) -> float:
    wait = _RECHECK_WAIT if request.recheck_wait is None else request.recheck_wait
    return float(parse_duration(wait, "--recheck-wait"))


def validate(request: ReconcileRequest) -> None:
    for role in ("source", "target"):
        if (getattr(request, role) is None) == (getattr(request, f"{role}_query") is None):
            raise TieoutError("usage", f"Give either --{role} or --{role}-query; or --config for a suite.")
        _check_zone(getattr(request, f"{role}_timezone"), f"--{role}-timezone")
    for field, flag in flags_of(ReconcileRequest):
        _check_as_declared(request, field, flag)
    read_options_of(request)
    _check_combinations(request)
    if request.show > MAX_SHOW:
        raise TieoutError("limit", f"--show is limited to {MAX_SHOW:,} rows. Use --diff-file to get them all.")
    if request.diff_file is not None and Path(request.diff_file).suffix.lower() not in DIFF_FORMATS:
        raise TieoutError("usage", f"--diff-file must end in {', '.join(DIFF_FORMATS)}.")
    if request.recheck > MAX_RECHECKS:
        raise TieoutError("limit", f"--recheck is limited to {MAX_RECHECKS:,} times. Raise --recheck-wait instead.")
    recheck_seconds(request)
    parse_amount(request.tolerance, "--tolerance")
    parse_allowance(request.allow_differences)
    for value in assigned(request.column_tolerance, "--column-tolerance").values():
        parse_tolerance(value, "--column-tolerance")


def _check_combinations(request: ReconcileRequest) -> None:
    if request.repeated_keys == "compare" and not request.rows:
        raise TieoutError("usage", "--repeated-keys compare needs --rows.")
    if request.keep_differences and not request.rows:
        raise TieoutError("usage", "keep_differences needs rows=True.")
    if request.rollup:
        for name in ("column", "non_null", "fingerprint"):
            if getattr(request, name):
                reason = "which compares only each key's totals"
                raise TieoutError("usage", f"{flag_name(name)} does not go with --rollup, {reason}.")


def _check_as_declared(request: ReconcileRequest, field: Field[Any], flag: Flag) -> None:
    """Apply the rules that follow from a field's type and its flag."""
    name, value = flag_name(field.name), getattr(request, field.name)
    if is_count(field) and (value or 0) < 0:
        raise TieoutError("usage", f"{name} cannot be negative.")
    choices = choices_of(field)
    if choices and value not in (*choices, field.default):
        raise TieoutError("usage", f"{name} is {', '.join(choices[:-1])} or {choices[-1]}.")
    is_excused = flag.unless is not None and getattr(request, flag.unless)
    if value and not is_excused:
        for needed in flag.needs:
            if not getattr(request, needed):
                raise TieoutError("usage", f"{name} needs {flag_name(needed)}.")


def _check_zone(zone: str | None, flag: str) -> None:
    if zone is not None:
        from zoneinfo import available_timezones

        if zone not in available_timezones():
            raise TieoutError("usage", f"{flag}: {shown(zone)} is not a time zone. Use a name such as Europe/Paris.")
