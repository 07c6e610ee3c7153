"""How DuckDB spells what tieout asks of it."""

from collections.abc import Sequence

from tieout.engines.dialect import NUMBER_PATTERN, Dialect, Hashed, Part, Total, float_parts
from tieout.engines.duckdb.nested import json_text, parse_type
from tieout.engines.duckdb.types import column_of
from tieout.model.schema import Column, Kind

# DuckDB reads a Parquet duration as the count of its unit. These are the microseconds in each unit.
DURATION_UNITS = {"duration[s]": "1000000", "duration[ms]": "1000", "duration[us]": "1", "duration[ns]": "0.001"}
_PLACES = 400
"""More places than the shortest form of any double has."""
_UNBOUNDED_DIGITS = 39
"""What a decimal with no declared precision is taken to have: more than DuckDB's own hold."""
_DIGITS_IN_64_BITS = 18
_SUMMED_DIGITS = 26
"""The widest decimal whose total over a trillion rows still fits 38 digits."""
_MOST_BITS = 100_000
"""The longest string of bits that ``among`` writes into a statement."""
_NANOSECOND_PLACES = 9


def _hashable_type(column: Column, other: Column) -> str | None:
    """A type of at most 64 bits that holds both columns exactly. DuckDB folds wider ones before it hashes them."""
    if column.kind != other.kind:
        return None
    if column.kind == Kind.DECIMAL:
        places = max(side.scale or 0 for side in (column, other))
        whole = max((side.precision or _UNBOUNDED_DIGITS) - (side.scale or 0) for side in (column, other))
        return f"DECIMAL({_DIGITS_IN_64_BITS}, {places})" if whole + places <= _DIGITS_IN_64_BITS else None
    if column.kind == Kind.INTEGER:
        return "BIGINT"
    as_is = column.kind in (Kind.BOOLEAN, Kind.FLOAT, Kind.DATE, Kind.TIMESTAMP) and column.type == other.type
    return column.type if as_is else None


class DuckDBDialect(Dialect):
    name = "DuckDB"
    sqlglot_dialect = "duckdb"
    whole_pattern = "{}"
    prefers_joins = True
    max_select_items = 20_000
    # Each count reserves a hash table of some megabytes for each thread, which cannot spill.
    max_distinct_counts = 16

    def text(self, value: str, column: Column) -> str:
        plain = f"CAST({value} AS VARCHAR)"
        match column.kind:
            case Kind.BOOLEAN:
                return f"CAST(CAST({value} AS INTEGER) AS VARCHAR)"
            case Kind.DECIMAL if column.scale:
                if column.scale == column.precision:
                    # DuckDB prints such a type with no zero before the point.
                    plain = f"replace({plain}, '.', '0.')"
                return f"rtrim(rtrim({plain}, '0'), '.')"
            case Kind.FLOAT:
                digits = self._float_digits(value, column)
                # The blank marks the end, so that only a last ".0" is dropped.
                without_point_zero = f"rtrim(replace({digits} || ' ', '.0 ', ''), ' ')"
                return f"replace({without_point_zero}, 'nan', 'NaN')"
            case Kind.TIMESTAMP if column.zoned:
                return f"replace({plain}, '+00', '')"
            case Kind.TIME if column.zoned:
                return f"replace(CAST(timezone('UTC', {value}) AS VARCHAR), '+00', '')"
            case Kind.INTERVAL if column.type in DURATION_UNITS:
                micros = f"CAST({value} AS DECIMAL(30, 3)) * {DURATION_UNITS[column.type]}"
                return f"('0 ' || rtrim(rtrim(CAST({micros} AS VARCHAR), '0'), '.'))"
            case Kind.INTERVAL:
                months = f"datepart('year', {value}) * 12 + datepart('month', {value})"
                micros = (
                    f"((CAST(datepart('day', {value}) AS HUGEINT) * 24 + datepart('hour', {value})) * 60"
                    f" + datepart('minute', {value})) * 60000000 + datepart('microseconds', {value})"
                )
                return f"(({months}) || ' ' || ({micros}))"
            case Kind.JSON if column.type == "VARIANT":
                # The function to_json would put its decimals through a float.
                return f"CAST(CAST({value} AS JSON) AS VARCHAR)"
            case Kind.JSON if column.type != "JSON":
                return json_text(value, parse_type(column.type), self._json_leaf)
            case Kind.OTHER if column.type.startswith("GEOMETRY"):
                return f"hex(st_aswkb({value}))"
            case Kind.OTHER if column.underlying:
                return self.text(value, column_of(column.name, column.underlying))
            case Kind.BINARY:
                return f"lower(hex({value}))"
            case Kind.TEXT | Kind.UNTYPED:
                return self.by_code_points(plain)
        return plain

    def _json_leaf(self, value: str, type_name: str) -> str | None:
        """A value inside an array or a struct as JSON; None where DuckDB's own JSON for its type is right."""
        column = column_of("", type_name)
        text = self.text(value, column)
        if column.kind == Kind.JSON:
            # JSON's null must not be written as a NULL is.
            return f"""if(trim({text}) = 'null', '{{"json": null}}', {text})"""
        if column.kind == Kind.FLOAT and column.precision == 32:
            return f"replace({text}, 'inf', 'Infinity')"
        if column.zoned or column.kind in (Kind.BINARY, Kind.INTERVAL, Kind.OTHER):
            return f"CAST(to_json({text}) AS VARCHAR)"
        return None

    def _float_digits(self, value: str, column: Column) -> str:
        """A float's shortest round-trip digits. For about one FLOAT in a thousand, DuckDB prints more."""
        plain = f"CAST({value} AS VARCHAR)"
        if column.precision == 64:
            return plain
        # A text this short has at most six digits, and those always read back.
        cases = [f"WHEN strlen({plain}) <= 7 THEN {plain}"]
        for places in (5, 6, 7, 8):
            tried = f"printf('%.{places}e', {value})"
            cases.append(f"WHEN TRY_CAST({tried} AS FLOAT) = {value} THEN CAST(CAST({tried} AS DOUBLE) AS VARCHAR)")
        return f"CASE {' '.join(cases)} END"

    def by_code_points(self, text: str) -> str:
        return f'({text} COLLATE "C")'

    def total(self, value: str, column: Column) -> Total:
        if column.kind in (Kind.BOOLEAN, Kind.INTEGER):
            return Total([(f"SUM(CAST({value} AS BIGINT))", 0)])
        if column.kind == Kind.DECIMAL and (column.precision or _UNBOUNDED_DIGITS) <= _SUMMED_DIGITS:
            return Total([(f"SUM({value})", 0)])
        if column.kind == Kind.FLOAT:

            def by_digits(rest: str) -> list[Part]:
                return self._digit_parts(self._float_digits(rest, column))

            return Total(float_parts(value, column, "BIGINT", by_digits))
        text = f"CAST({value} AS VARCHAR)"
        number = f"{self.matches(text, NUMBER_PATTERN)} AND {self._shift(text)} >= 0"
        if column.kind == Kind.UNTYPED:
            number += f" OR {self.matches(text, '(?i)[+-]?(nan|inf|infinity)')}"
        return Total(self._digit_parts(text), self.count_if(f"NOT ({number})"))

    def _digit_parts(self, text: str) -> list[Part]:
        """The total of numbers written as text: as decimals where they fit, else as integers of any size."""
        fits = self.matches(text, "-?[0-9]{1,9}([.][0-9]{1,18})?")
        digits = f"replace(regexp_extract({text}, '^[+]?([^eE]*)', 1), '.', '') || repeat('0', {self._shift(text)})"
        number = self.matches(text, NUMBER_PATTERN)
        as_decimals = f"SUM(CASE WHEN {fits} THEN CAST({text} AS DECIMAL(38, 18)) END)"
        as_integers = f"CAST(SUM(CASE WHEN {fits} THEN NULL WHEN {number} THEN CAST({digits} AS BIGNUM) END) AS TEXT)"
        # Only NaN and the infinities have an n in their text.
        not_finite = f"SUM(CASE WHEN contains(lower({text}), 'n') THEN TRY_CAST({text} AS DOUBLE) END)"
        return [(as_decimals, 0), (as_integers, -_PLACES), (not_finite, 0)]

    def _shift(self, text: str) -> str:
        """How many zeros to add to a number's digits, to make it a count of the unit with ``_PLACES`` places."""
        exponent = f"coalesce(TRY_CAST(regexp_extract({text}, '[eE](.*)', 1) AS INTEGER), 0)"
        return f"({_PLACES} + {exponent} - length(regexp_extract({text}, '[.]([0-9]*)', 1)))"

    def count_if(self, condition: str) -> str:
        return f"COALESCE(count_if({condition}), 0)"

    def digest(self, text: str) -> str:
        return f"CAST('0x' || left(sha256({text}), 16) AS UBIGINT)"

    def row_hash(self, values: Sequence[Hashed], salt: int) -> str | None:
        inputs = [f"CAST({salt} AS UBIGINT)"]
        for value, column, other in values:
            if shared := _hashable_type(column, other):
                # NULL has the same hash as one of the numbers.
                inputs += [f"CAST({value} AS {shared})", f"{value} IS NULL"]
            elif column.type == other.type == "UUID":
                # DuckDB folds a UUID's two halves into one hash, so one half is also hashed by itself.
                inputs += [f"CAST(CAST({value} AS UHUGEINT) >> 64 AS UBIGINT)", value, f"{value} IS NULL"]
            else:
                inputs.append(self._text_hash(self.text(value, column), salt))
        # The last input is only XORed in, so the whole is mixed once more.
        return f"hash(hash({', '.join(inputs)}))"

    def _text_hash(self, text: str, salt: int) -> str:
        """DuckDB multiplies text in 8-byte blocks, so texts that differ only in blocks' last bytes often collide.

        Hashing longer text at three alignments puts every byte early in a block at least once.
        """
        # Bytes are joined in half the time that texts are.
        shifted = ", ".join(f"'{salt % 10**size:0{size}}'::BLOB || encode({text})" for size in (3, 5))
        return f"CASE WHEN strlen({text}) > 8 THEN hash({text}, {shifted}) ELSE hash({text}) END"

    def quotient(self, number: str, divisor: int) -> str:
        return f"({number} // {divisor})"

    def among(self, number: str, choices: Sequence[int]) -> str:
        """A long IN list becomes a join. A look-up in a string of bits stays in the scan, which then skips rows."""
        # The bit at each end is 0, and stands for every number beyond it.
        low = choices[0] - 1
        high = choices[-1] + 1
        if high - low > _MOST_BITS:
            return super().among(number, choices)
        chosen = set(choices)
        bits = "".join("1" if at in chosen else "0" for at in range(low, high + 1))
        return f"get_bit('{bits}'::BIT, CAST(least(greatest({number}, {low}), {high}) - {low} AS INTEGER)) = 1"

    def matches_whole(self, text: str, whole_pattern: str) -> str:
        return f"regexp_full_match({text}, {whole_pattern})"

    def replace_all(self, text: str, pattern: str, replacement: str) -> str:
        return f"regexp_replace({text}, '{pattern}', '{replacement}', 'g')"

    def random(self) -> str:
        return "random()"

    def epoch_seconds(self, value: str, column: Column) -> str:
        return f"epoch({value})"

    def as_instant(self, text: str, column: Column) -> str:
        needs_own_type = column.zoned or column.scale == _NANOSECOND_PLACES
        return f"CAST({text} AS {column.type if needs_own_type else 'TIMESTAMP'})"
