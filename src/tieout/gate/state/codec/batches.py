"""A batch as the store holds it."""

from collections.abc import Mapping
from typing import Any

from tieout.gate.state.batch import Batch, Part, RowView
from tieout.gate.state.codec.segments import read_segments, write_segments
from tieout.gate.state.column import ColumnState, Moments, NumberTraits, TextTraits
from tieout.gate.state.inside import Grouping, Inside, Range
from tieout.gate.state.ties import Tie, TieKind, TieState

Json = Mapping[str, Any]

# No column's name holds a NUL, so these names cannot clash with one.
_STORED_NAMES: dict[Part, str] = {RowView.CONTENT: "\0row", RowView.GRAIN: "\0grain"}
_ROW_VIEWS = {name: view for view, name in _STORED_NAMES.items()}


def with_number_keys(counts: Mapping[str, int]) -> dict[int, int]:
    """JSON turns the keys of an object into text."""
    return {int(key): count for key, count in counts.items()}


def write_batch(batch: Batch) -> Json:
    states = {_STORED_NAMES.get(part, part): _write_state(state) for part, state in batch.states.items()}
    stored = {"at": batch.at, "columns": states, "ordinary": batch.ordinary}
    return stored | {"inside": _write_inside(batch.inside)} if batch.inside.rows else stored


def read_batch(stored: Json) -> Batch:
    states = {_ROW_VIEWS.get(name, name): _read_state(state) for name, state in stored["columns"].items()}
    inside = _read_inside(stored["inside"]) if "inside" in stored else Inside()
    return Batch(at=stored["at"], states=states, ordinary=stored["ordinary"], inside=inside)


def _write_inside(inside: Inside) -> Json:
    return {
        "rows": inside.rows,
        "histograms": [[column, grouping, groups] for (column, grouping), groups in inside.histograms.items()],
        "labels": inside.labels,
        "ranges": {column: [ends.low, ends.high, ends.is_of_times] for column, ends in inside.ranges.items()},
        "traits": inside.traits,
        "segments": {column: write_segments(segments) for column, segments in inside.segments.items()},
        "ties": [
            [tie.kind, tie.columns, tie.unit, state.tested, state.broken, state.correlation]
            for tie, state in inside.ties.items()
        ],
    }


def _read_inside(stored: Json) -> Inside:
    return Inside(
        rows=stored["rows"],
        histograms={(column, Grouping(grouping)): groups for column, grouping, groups in stored["histograms"]},
        labels=stored["labels"],
        ranges={
            column: Range(low=low, high=high, is_of_times=is_of_times)
            for column, (low, high, is_of_times) in stored["ranges"].items()
        },
        traits=stored["traits"],
        segments={column: read_segments(segments) for column, segments in stored["segments"].items()},
        ties={
            Tie(TieKind(kind), tuple(columns), unit): TieState(tested=tested, broken=broken, correlation=correlation)
            for kind, columns, unit, tested, broken, correlation in stored["ties"]
        },
    )


def _write_state(state: ColumnState) -> Json:
    """A measure that was not taken is left out."""
    stored: dict[str, Any] = {"rows": state.rows, "values": state.values}
    if moments := state.moments:
        stored |= {"unfit": moments.unfit, "sum": moments.total, "squares": moments.squares}
    if numbers := state.numbers:
        stored |= {
            "zero": numbers.zero,
            "negative": numbers.negative,
            "whole": numbers.whole,
            "tenths": numbers.tenths,
            "sized": numbers.sized,
            "logs": numbers.logs,
            "log_squares": numbers.log_squares,
        }
    if text := state.text:
        stored |= {
            "blank": text.blank,
            "filler": text.filler,
            "padded": text.padded,
            "upper": text.upper,
            "lower": text.lower,
            "length": text.length,
            "length_squares": text.length_squares,
        }
    if state.shapes is not None:
        stored["shapes"] = state.shapes
    if state.frequent is not None:
        stored |= {"top": state.frequent, "unlisted": state.unlisted}
    if state.distinct is not None:
        stored["distinct"] = state.distinct
    if state.repeated is not None:
        stored["repeated"] = state.repeated
    if state.marks is not None:
        stored["marks"] = state.marks
    if state.sampled < 1:
        stored["sampled"] = state.sampled
    return stored


def _read_state(stored: Json) -> ColumnState:
    moments = numbers = text = None
    if "sum" in stored:
        moments = Moments(unfit=stored["unfit"], total=stored["sum"], squares=stored["squares"])
    if "sized" in stored:
        numbers = NumberTraits(
            zero=stored["zero"],
            negative=stored["negative"],
            whole=stored["whole"],
            tenths=stored["tenths"],
            sized=stored["sized"],
            logs=stored["logs"],
            log_squares=stored["log_squares"],
        )
    if "length" in stored:
        text = TextTraits(
            blank=stored["blank"],
            filler=stored["filler"],
            padded=stored["padded"],
            upper=stored["upper"],
            lower=stored["lower"],
            length=stored["length"],
            length_squares=stored["length_squares"],
        )
    return ColumnState(
        rows=stored["rows"],
        values=stored["values"],
        moments=moments,
        numbers=numbers,
        text=text,
        shapes=with_number_keys(stored["shapes"]) if "shapes" in stored else None,
        frequent=stored.get("top"),
        unlisted=stored.get("unlisted", 0),
        distinct=stored.get("distinct"),
        repeated=stored.get("repeated"),
        sampled=stored.get("sampled", 1.0),
        marks=stored.get("marks"),
    )
