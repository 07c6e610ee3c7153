"""Notes on a file's way of writing values.

When a file's text is compared with other text, no kind is known, so ``1,5`` against ``1.5`` is a changed row.
"""

from collections.abc import Iterator, Mapping

from tieout.model.schema import NUMBERS, TEXTS
from tieout.recon.rows.differences import ColumnChanges, Differences
from tieout.sql.relation import Relation

# Each key names a habit and the flag that settles it. Its value tests whether {a} is {b} written with that habit.
_HABITS = {
    "decimal commas; pass --decimal-comma": (
        "contains({a}, ',') AND tieout_plain(replace({a}, ',', '.')) = tieout_plain({b})"
    ),
    "NULL as quoted empty text; pass --empty-as-null": "{a} = '' AND {b} IS NULL",
    "blanks around its values; pass --trim": "trim({a}) = coalesce({b}, '')",
    "accents in another Unicode normal form; export it as NFC": "nfc_normalize({a}) = {b}",
    "no-break spaces, curly quotes or full-width digits; export plain ones": (
        "translate({a}, '\u00a0‘’–—０１２３４５６７８９．“”', $$ ''--0123456789.\"\"$$) = {b}"
    ),
    "true and false in another case; pass --ignore-case": "lower({a}) IN ('true', 'false') AND lower({a}) = lower({b})",
    "dates as a spreadsheet's serial numbers; export them as dates": (
        "regexp_full_match({a}, '[1-9][0-9][0-9][0-9][0-9]([.][0-9]+)?')"
        " AND DATE '1899-12-30' + TRY_CAST(left({a}, 5) AS INTEGER) = TRY_CAST({b} AS DATE)"
    ),
    "numbers with exponents; export them plain": (
        "contains(lower({a}), 'e') AND tieout_number({a}) = tieout_number({b})"
    ),
    "NULL as text; pass --null-text": (
        r"{b} IS NULL AND lower({a}) IN ('na', 'n/a', '#n/a', 'null', 'none', 'nan', '\n', '-')"
    ),
    "dates in another spelling; pass --date-format": (
        "TRY_CAST({b} AS TIMESTAMP) IS NOT NULL"
        " AND regexp_matches({a}, '^[0-9]+[/. -][0-9A-Za-z]+[/. -][0-9][0-9]|^[A-Za-z]+ [0-9]')"
        " AND coalesce(TRY_CAST({a} AS TIMESTAMP) = TRY_CAST({b} AS TIMESTAMP), true)"
    ),
    "thousands marks; pass --thousands, and --decimal-comma if it has that too": (
        r"regexp_full_match({a}, '-?[1-9][0-9]?[0-9]?([,.''’\pZ][0-9][0-9][0-9]?)+([.,][0-9]+)?')"
        " AND tieout_plain({b}) IN ("
        r"tieout_plain(regexp_replace({a}, '[,''’\pZ]', '', 'g')),"
        r" tieout_plain(replace(regexp_replace({a}, '[.''’\pZ]', '', 'g'), ',', '.')))"
    ),
    "numbers with signs or units of its own; name the column in --sum, or export them plain": (
        r"TRY_CAST({b} AS DOUBLE) IS NOT NULL"
        r" AND tieout_plain(regexp_replace({a}, '[,''%()−\pZ\p{{Sc}}-]', '', 'g')) = ltrim({b}, '-')"
        " AND TRY_CAST({a} AS DOUBLE) IS NULL"
    ),
}
# Against a column of numbers, strict parsing takes the point in 1.234 for a decimal point.
_NUMBER_HABITS = {
    "points between thousands; pass --thousands '.'": (
        "TRY_CAST({b} AS DOUBLE) BETWEEN 1000 AND 999999 AND TRY_CAST({b} AS DOUBLE) % 1 = 0"
        " AND abs(TRY_CAST({a} AS DOUBLE) * 1000 - TRY_CAST({b} AS DOUBLE)) < 1e-6"
    ),
}
_SAMPLE_ROWS = 1000
_MOST_COLUMNS = 12
"""Planning these tests takes a tenth of a second for each column."""


def name_habits(found: Differences, changed: Mapping[str, ColumnChanges]) -> Iterator[str]:
    """A note for each column in which one habit accounts for most of a sample of the changes."""
    searched = sorted(changed, key=lambda name: -changed[name].changed)[:_MOST_COLUMNS]
    for at, pairing in enumerate(found.values):
        if pairing.name not in searched or pairing.kind not in TEXTS | NUMBERS:
            continue
        habits = _HABITS if pairing.kind in TEXTS else _NUMBER_HABITS
        tests = [f"({test.format(a='s', b='t')}) OR ({test.format(a='t', b='s')})" for test in habits.values()]
        sample = found.relation.where(f"x{at}").select([f"s{at} AS s", f"t{at} AS t"])
        counts = [f"count(*) FILTER ({test})" for test in tests]
        total, *matches = found.workspace.engine.scan(
            Relation(f"({sample} LIMIT {_SAMPLE_ROWS})"), ["count(*)", *counts]
        )
        for count, habit in zip(matches, habits, strict=True):
            if 2 * count > total:
                yield f"In {pairing.name}, one side seems to write {habit}."
                break
