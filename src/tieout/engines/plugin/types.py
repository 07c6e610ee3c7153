"""The passage of each Arrow type that a plugin may give a column."""

import pyarrow as pa

from tieout.engines.streamed import passages
from tieout.engines.streamed.passages import Passage

_UNSIGNED_DIGITS = 20
_PLAIN_TYPES = {
    pa.bool_(): passages.BOOLEAN,
    pa.uint64(): passages.decimal(_UNSIGNED_DIGITS, 0),
    pa.float32(): passages.SINGLE,
    pa.float64(): passages.DOUBLE,
    **dict.fromkeys((pa.string(), pa.large_string()), passages.TEXT),
    **dict.fromkeys((pa.binary(), pa.large_binary()), passages.BINARY),
    pa.date32(): passages.DATE,
}
# Python's own times hold no nanoseconds.
_PLACES = {"s": 0, "ms": 3, "us": 6}


def passage_of(given: "pa.DataType | str") -> Passage:
    if isinstance(given, str):
        return passages.refused(given)
    if given == pa.uuid():
        return passages.UUID
    if not isinstance(given, pa.BaseExtensionType) and given in _PLAIN_TYPES:
        return _PLAIN_TYPES[given]
    if pa.types.is_integer(given):
        return passages.INTEGER
    if pa.types.is_decimal(given):
        return passages.decimal(given.precision, given.scale)
    if pa.types.is_timestamp(given) and given.unit in _PLACES:
        return passages.timestamp(_PLACES[given.unit], zoned=given.tz is not None)
    if pa.types.is_time(given) and given.unit in _PLACES:
        return passages.time(_PLACES[given.unit])
    return passages.refused(str(given))
