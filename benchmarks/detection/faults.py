"""Faults, each as a query over one day's rows. ``dice`` is a number from 0 to 99 that is fixed for each row."""


def _spoil(column: str, percent: int, value: str) -> str:
    return f"SELECT * REPLACE (CASE WHEN dice < {percent} THEN {value} ELSE {column} END AS {column}) FROM today"


def _twice(percent: int) -> str:
    return f"SELECT * FROM today UNION ALL SELECT * FROM today WHERE dice < {percent}"


_OTHER_CASE = "CASE WHEN upper({category}) = {category} THEN lower({category}) ELSE upper({category}) END"
_COMMONEST = "(SELECT {category} FROM today WHERE {category} NOT NULL GROUP BY ALL ORDER BY count(*) DESC, 1 LIMIT 1)"

PLAIN = {
    "no load": None,
    "30% loaded": "SELECT * FROM today WHERE dice < 30",
    "loaded twice": _twice(100),
    "40% NULL": _spoil("{number}", 40, "NULL"),
    "times 100": _spoil("{number}", 100, "{number} * 100"),
    "60% zero": _spoil("{number}", 60, "0"),
    "20% negated": _spoil("{number}", 20, "-{number}"),
    "case changed": _spoil("{category}", 100, _OTHER_CASE),
    "40% blank": _spoil("{category}", 40, "''"),
    "commonest value lost": f"SELECT * FROM today WHERE {{category}} IS DISTINCT FROM {_COMMONEST}",
}
SUBTLE = {
    "60% loaded": "SELECT * FROM today WHERE dice < 60",
    "15% loaded twice": _twice(15),
    "12% NULL": _spoil("{category}", 12, "NULL"),
    "times 1.6": _spoil("{number}", 100, "{number} * 1.609"),
    "15% times 100": _spoil("{number}", 15, "{number} * 100"),
    "divided by 10": _spoil("{number}", 100, "{number} / 10"),
    "20% are 9999": _spoil("{number}", 20, "9999"),
    "8% negated": _spoil("{number}", 8, "-{number}"),
    "rounded": _spoil("{fraction}", 100, "round({fraction})"),
    "columns swapped": "SELECT * REPLACE ({other} AS {number}, {number} AS {other}) FROM today",
    "15% say N/A": _spoil("{category}", 15, "'N/A'"),
    "25% padded": _spoil("{category}", 25, "{category} || ' '"),
    "20% case changed": _spoil("{category}", 20, _OTHER_CASE),
    "cut to one letter": _spoil("{category}", 100, "left({category}, 1)"),
    "value renamed": _spoil("{category}", 100, f"if({{category}} = {_COMMONEST}, {{category}} || 'x', {{category}})"),
}
SUITES = {"plain": PLAIN, "subtle": SUBTLE}
