"""Fifty rules on single rows, all of which hold, in the words of each tool.

Run as a program, it tests them with Great Expectations, and prints how many passed.
"""

import json
import sys
from urllib.parse import urlsplit

NOT_NULL = ("id", "customer", "amount", "ratio", "status", "created", "active")
STATUSES = ["new", "paid", "shipped", "returned"]
NOTE_PATTERN = "note [0-9a-f]{16}"
# A table of eight columns has few natural bounds, so each is stated at several widths.
BOUNDS = [
    (column, -slack, highest + slack)
    for column, highest in (("id", 10**9), ("customer", 10**5), ("amount", 10**4), ("ratio", 100))
    for slack in range(5)
]
CHECKS = [
    check
    for slack in range(3)
    for check in (
        f"amount + {slack} >= 0",
        f"ratio * 2 <= {200 + slack}",
        f"customer < id + {10**5 + slack}",
        f"status <> 'returned' OR amount > -{1 + slack}",
        f"created >= TIMESTAMP '202{slack}-01-01'",
        f"note IS NULL OR length(note) <= {21 + slack}",
        f"NOT active OR customer >= -{slack}",
    )
]
COUNT = len(NOT_NULL) + 2 + len(BOUNDS) + len(CHECKS)


def for_tieout(with_pattern=True):
    """A pattern costs the engine far more than any other rule. Without it, a second list of values takes its place."""
    pattern, values = {"column": "note", "matches": NOTE_PATTERN}, {"column": "active", "accepted": [True, False]}
    rules = [
        *({"column": column, "not_null": True} for column in NOT_NULL),
        {"column": "status", "accepted": STATUSES},
        pattern if with_pattern else values,
        *({"column": column, "min": low, "max": high} for column, low, high in BOUNDS),
        *({"check": check} for check in CHECKS),
    ]
    return json.dumps({"tables": {"orders": {"rules": rules}}})


def for_soda():
    """A check is written as a metric, which Soda counts in one query with the others."""
    checks = [
        *(f"missing_count({column}) = 0" for column in NOT_NULL),
        {"invalid_count(status) = 0": {"valid values": STATUSES}},
        {"invalid_count(note) = 0": {"valid regex": f"^{NOTE_PATTERN}$"}},
        *({f"invalid_count({column}) = 0": {"valid min": low, "valid max": high}} for column, low, high in BOUNDS),
        *(
            {f"broken{number} = 0": {f"broken{number} expression": f"COUNT(CASE WHEN NOT ({check}) THEN 1 END)"}}
            for number, check in enumerate(CHECKS)
        ),
    ]
    return json.dumps({"checks for orders": checks})


def soda_connection(url):
    parts = urlsplit(url)
    place = {"host": parts.hostname, "port": parts.port, "database": parts.path[1:], "schema": "public"}
    source = {"type": "postgres", **place, "username": parts.username, "password": parts.password}
    return json.dumps({"data_source shop": source})


def with_great_expectations(url):
    import great_expectations as gx
    from great_expectations import expectations

    source = gx.get_context(mode="ephemeral").data_sources.add_postgres("shop", connection_string=url)
    table = source.add_table_asset("orders", table_name="orders").add_batch_definition_whole_table("all")
    stated = [
        *(expectations.ExpectColumnValuesToNotBeNull(column=column) for column in NOT_NULL),
        expectations.ExpectColumnValuesToBeInSet(column="status", value_set=STATUSES),
        expectations.ExpectColumnValuesToMatchRegex(column="note", regex=f"^{NOTE_PATTERN}$"),
        *(
            expectations.ExpectColumnValuesToBeBetween(column=column, min_value=low, max_value=high)
            for column, low, high in BOUNDS
        ),
        *(
            expectations.UnexpectedRowsExpectation(unexpected_rows_query=f"SELECT * FROM {{batch}} WHERE NOT ({check})")
            for check in CHECKS
        ),
    ]
    result = table.get_batch().validate(gx.ExpectationSuite("rules", stated), result_format="BOOLEAN_ONLY")
    return sum(one.success for one in result.results)


if __name__ == "__main__":
    print(with_great_expectations(sys.argv[1].replace("postgresql:", "postgresql+psycopg2:")))
