"""Each tool's command for comparing the rows of two sides. A side is a file's path, or a ``Table``."""

import json
from pathlib import Path

from benchmarks.speed.places import Table
from benchmarks.speed.timing import Contender, peer, tieout

HERE = Path(__file__).parent


def side_flags(sides):
    flags = []
    for role, side in zip(("source", "target"), sides, strict=True):
        is_table = isinstance(side, Table)
        flags += [f"--{role}={side.name}", f"--{role}-connection={side.url}"] if is_table else [f"--{role}={side}"]
    return flags


def ours(sides, expected, key=("id",), method="auto", name="tieout"):
    def is_right(printed):
        found = json.loads(printed).get("rows") or {}
        return tuple(found.get(count) for count in ("changed", "missing", "unexpected")) == expected

    flags = [*(f"--key={column}" for column in key), "--rows", f"--method={method}", "--output=json"]
    return Contender(name, [tieout(), "reconcile", *side_flags(sides), *flags], is_right)


def forced_methods(sides, expected, key=("id",)):
    return [ours(sides, expected, key, method, name=f"`{method}`") for method in ("exact", "checksum")]


def library(name, sides, expected, key=("id",), environment=None, label=None):
    """One of the programs in ``peers.py``."""
    command = [peer(environment or name, "python"), HERE / "peers.py", name, *sides, *key]
    return Contender(label or name, command, lambda printed: tuple(map(int, printed.split())) == expected)


def by_hand(sides, expected, key=("id",), program="join_in_duckdb"):
    return library(program, sides, expected, key, environment="by-hand", label="by hand")


def fastrecon(sides, expected):
    programs = ("fastrecon", "fastrecon_by_hash")
    return [library(program, sides, expected, environment="fastrecon", label="fastrecon") for program in programs]


def reladiff(sides, expected, *settings):
    changed, missing, unexpected = expected
    source, target = sides

    def is_right(printed):
        signs = [line[:2] for line in printed.splitlines()]
        return (signs.count("- "), signs.count("+ ")) == (changed + missing, changed + unexpected)

    places = [*source, target.name] if source.url == target.url else [*source, *target]
    command = [peer("reladiff"), *places, "-k", "id", "-c", "%", "--assume-unique-key"]
    return [Contender("reladiff", [*command, *flags.split()], is_right) for flags in settings]


def rowproof(sides, expected):
    def is_right(printed):
        found = json.loads(printed)
        return (found["changed"], found["missing_in_target"], found["extra_in_target"]) == expected

    places = [f"{side.url}/public.{side.name}" for side in sides]
    return Contender("rowproof", [peer("rowproof"), "diff", *places, "--key=id", "--output=json"], is_right)


def floor(sides, count):
    """One bare scan of both sides, each of which has ``count`` rows."""
    command = [peer("by-hand", "python"), HERE / "floor.py", *sides]
    return Contender("bare scan", command, lambda printed: printed.split() == [str(count)] * len(sides))
