"""The quick ways to read large CSV files give the result, or the error, that a full and exact reading gives."""

import random
from collections import Counter

import pytest

from tests.reconciling import reconcile, refusal, saved

SEED = 20300301
ROWS = 40
HEADER = "id,amount,note,day"
NOTES = ["", '""', "a", " a", "a ", "007", "7", "7.0", "-0", '"a,b"', '"say ""hi"""', "é", "NA", "\\", "#x", "a\x1f"]
FLAGS = [
    "--key id --rows --show 99",
    "--key id --rows --sum amount --non-null note",
    "--key id --key day --rows --by day",
    "--key note --rows --repeated-keys compare",
    "--key id --rows --repeated-keys compare --trim --null-text NA",
    "--rows --show 99",
    "--key id --rows --exclude note",
    "--key id --sum amount",
]


def lines_of(rng):
    return [f"{key},{rng.randrange(900)}.{rng.choice(['5', '50', '25'])},{rng.choice(NOTES)},2030-01-{key % 28 + 1:02}"
            for key in range(1, ROWS + 1)]  # fmt: skip


def with_cell(line, position, cell):
    cells = line.split(",")
    cells[position] = cell
    return ",".join(cells)


# Each takes a line, and another of the file, and gives the lines that stand in its place.
CHANGES = [
    lambda line, _: [],
    lambda line, _: [with_cell(line, 1, "1.01")],
    lambda line, _: [with_cell(line, 1, line.split(",")[1] + "0")],
    lambda line, _: [line, with_cell(line, 0, "1000")],
    lambda line, _: [with_cell(line, 0, line.split(",")[0] + ".0")],
    lambda line, _: [with_cell(line, 0, '"' + line.split(",")[0] + '"')],
    lambda line, _: [with_cell(line, 0, "")],
    lambda line, _: [line, line],
    lambda line, other: [line, with_cell(line, 0, other.split(",")[0])],
    lambda line, other: [with_cell(line, 0, other.split(",")[0] + ".00")],
    lambda line, _: [line, ""],
]
ODDITIES = [
    lambda line, _: [line, ",,,"],
    lambda line, _: [line, "  "],
    lambda line, _: [line + "\0"],
    lambda line, _: [line + "\r"],
    lambda line, _: [line + ","],
    lambda line, _: [line + ",more"],
    lambda line, _: [line.rpartition(",")[0]],
    lambda line, _: [with_cell(line, -1, '"open')],
    lambda line, _: [with_cell(line, -1, "\udcff")],
    lambda line, _: [with_cell(line, -1, "31/01/2030")],
    lambda line, _: [with_cell(line, 1, '"1,234.5"')],
    lambda line, _: [with_cell(line, 1, "NA")],
    lambda line, _: [with_cell(line, 0, '="41"')],
    lambda line, other: [with_cell(line, -1, '"two'), other.replace('"', ""), 'lines"'],
    lambda line, _: [with_cell(line, -1, '"two\rlines"')],
]
ENDS = ["Total,100,,", ",,,x", "Exported by the nightly job"]


def changed(lines, rng, changes, count):
    lines = list(lines)
    for at in sorted(rng.sample(range(1, len(lines) - 1), count), reverse=True):
        if lines[at].count(",") >= HEADER.count(","):
            lines[at : at + 1] = rng.choice(changes)(lines[at], lines[0])
    return lines


def write(name, lines, rng):
    end = rng.choice(["\n", "\r\n"])
    lines = [*lines, rng.choice(ENDS)] if rng.random() < 0.03 else lines
    text = rng.choice(["", "\ufeff"]) + end.join([HEADER, *lines]) + rng.choice(["", end])
    return saved(name, text.encode(errors="surrogateescape"))


def both_ways(cli, monkeypatch, source, target, flags):
    """The quick reading's method, after a check that all else in its result is as in the full one."""
    results = []
    for least_bytes, method in ((0, "auto"), (10**9, "exact")):
        monkeypatch.setattr("tieout.sources.text.plain_csv.LEAST_BYTES", least_bytes)
        results.append(reconcile(cli, source, target, flags, "--method", method).json)
    quick_method = (results[0].get("rows") or {}).get("method")
    for result in results:
        (result.get("rows") or {}).pop("method", None)
        for side in (result.get("source", {}), result.get("target", {})):
            side |= dict.fromkeys(("read_at", "consistency", "version"))
    assert results[0] == results[1]
    assert results[0].get("error", {}).get("type") != "internal"
    return quick_method


@pytest.mark.parametrize("flags", FLAGS)
def test_two_files_give_the_same_result_either_way(cli, monkeypatch, flags):
    rng, methods = random.Random(f"{SEED}{flags}"), Counter()
    for _ in range(8):
        shared = changed(lines_of(rng), rng, CHANGES + ODDITIES, rng.choice([0, 0, 1]))
        copy = changed(shared, rng, CHANGES, rng.randrange(4))
        copy = changed(copy, rng, ODDITIES, rng.choice([0, 0, 1]))
        methods[both_ways(cli, monkeypatch, write("s.csv", shared, rng), write("t.csv", copy, rng), flags)] += 1
    sets_lines_aside = "--rows" in flags and "--exclude" not in flags and "--key note" not in flags
    assert bool(methods["checksum"]) == sets_lines_aside


@pytest.mark.parametrize("change", range(len(CHANGES + ODDITIES)))
def test_each_change_of_one_line_gives_the_same_result_either_way(cli, monkeypatch, change):
    rng = random.Random(SEED + change)
    lines = lines_of(rng)
    odd = changed(lines, rng, [(CHANGES + ODDITIES)[change]], 1)
    for source, target in ((lines, odd), (odd, lines), (odd, odd)):
        both_ways(cli, monkeypatch, write("s.csv", source, rng), write("t.csv", target, rng), FLAGS[0])


@pytest.mark.parametrize("engine", ["duckdb", "postgres"])
def test_a_file_against_a_table_gives_the_same_result_either_way(cli, monkeypatch, new_db, engine):
    rng, db = random.Random(SEED), new_db(engine)
    lines = [f"{key},{key}.50,n{key},2030-01-{key % 28 + 1:02}" for key in range(ROWS)]
    db.load("t", "id int primary key, amount decimal(9,2), note text, day date", [line.split(",") for line in lines])
    for change in rng.sample(CHANGES + ODDITIES, 10):
        both_ways(cli, monkeypatch, write("s.csv", changed(lines, rng, [change], 1), rng), db, FLAGS[1])


def test_a_line_that_moved_into_a_quoted_value_is_a_difference(cli, monkeypatch):
    """Both files have the same lines, in another order."""
    source = saved("s.csv", 'id,note\n1,a\n2,"b\n3,c\nd"\n4,e\n5,f\n')
    target = saved("t.csv", 'id,note\n1,a\n2,"b\n4,e\nd"\n3,c\n5,f\n')
    both_ways(cli, monkeypatch, source, target, FLAGS[0])
    monkeypatch.setattr("tieout.sources.text.plain_csv.LEAST_BYTES", 0)
    assert reconcile(cli, source, target, FLAGS[0]).json["rows"]["changed"] == 1


@pytest.mark.parametrize("header", ["id,b,a", "id;a;b"])
def test_the_same_lines_under_another_header_do_not_pass(cli, monkeypatch, header):
    monkeypatch.setattr("tieout.sources.text.plain_csv.LEAST_BYTES", 0)
    source, target = (saved(name, f"{top}\n1,x,y\n2,x,y\n") for name, top in (("s.csv", "id,a,b"), ("t.csv", header)))
    assert reconcile(cli, source, target, "--key id --rows").json["passed"] is False


def test_a_file_that_is_written_to_between_two_readings_is_an_error(cli, monkeypatch):
    monkeypatch.setattr("tieout.sources.text.plain_csv.LEAST_BYTES", 0)
    source, target = (saved(name, "id,n\n1,1\n2,2\n") for name in ("s.csv", "t.csv"))

    def write_to_the_target(_run, step):
        if step == "Counting keys":
            saved("t.csv", "id,n\n1,1\n2,20\n")

    monkeypatch.setattr("tieout.engines.run.Run.progress", write_to_the_target)
    assert "t.csv was written to" in refusal(reconcile(cli, source, target, "--key id --rows"))
