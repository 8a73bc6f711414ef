"""States as bytes, for the way from one worker to another.

Most columns of states are 64-bit integers with small values, so they travel in the narrowest type that
holds them. That is often a quarter of the bytes, and copying those is most of the cost.
"""

from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from ._native import Table

_NARROWED = {b"bucketwise:narrowed": b""}
# Below this, the calls cost more than the bytes.
_LEAST_ROWS = 4096


def encode(states: Table) -> Any:
    table = pa.RecordBatchReader.from_stream(states).read_all()
    for place, field in enumerate(table.schema):
        if len(table) >= _LEAST_ROWS and field.type == pa.int64() and not field.metadata:
            column = _narrowest(table[place])
            table = table.set_column(place, field.with_type(column.type).with_metadata(_NARROWED), column)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.getvalue()


def decode(buffer: Any) -> Any:
    table = pa.ipc.open_stream(buffer).read_all()
    for place, field in enumerate(table.schema):
        if field.metadata == _NARROWED:
            wide = field.with_type(pa.int64()).remove_metadata()
            table = table.set_column(place, wide, table[place].cast(wide.type))
    return table


def _narrowest(column: Any) -> Any:
    least, greatest = (end or 0 for end in pc.min_max(column).as_py().values())
    bits = max(greatest, ~least).bit_length()
    fitting = (own for own in (pa.int8(), pa.int16(), pa.int32()) if bits < own.bit_width)
    return column.cast(next(fitting, column.type), safe=False)
