"""Reading the sizes out of a type's name."""

import re

SIGNED_BITS = {"tinyint": 8, "smallint": 16, "mediumint": 24, "int": 32, "integer": 32, "bigint": 64, "hugeint": 128}


def family_of(type_name: str) -> str:
    """The first word, in lower case: ``varchar`` for ``VARCHAR(20)``."""
    return re.split(r"[^a-z0-9_]", type_name.lower())[0]


def sizes_of(type_name: str) -> list[int]:
    """The numbers in the first brackets: 18 and 4 for ``DECIMAL(18, 4)``."""
    found = re.search(r"\( *([0-9]+) *(?:, *(-?[0-9]+) *)?\)", type_name)
    return [int(size) for size in found.groups() if size] if found else []


def size_of(type_name: str) -> int | None:
    return next(iter(sizes_of(type_name)), None)
