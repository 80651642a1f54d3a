"""Polars, pandas and Arrow frames, as Polars frames that lose nothing."""

import sys
from collections.abc import Collection

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.arrow_types import check_arrow_types, to_polars, with_range_index
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.streams import Spool
from injectlab.wording import quoted


def from_frame(
    data: object, notes: list[str], spool: Spool, existing: Collection[str] = ()
) -> pl.LazyFrame:
    """Accept any frame. An Arrow stream is read to its end, into `spool`.

    `existing` are the columns of the table that the rows will be added to, if there is one.
    """
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.lazy()
    elif isinstance(data, pl.Series):
        frame = data.to_frame().lazy()
    elif pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        from injectlab.readers.pandas_frames import from_pandas

        frame = from_pandas(pandas.DataFrame(data), notes, existing).lazy()
    elif hasattr(data, "__arrow_c_stream__"):
        frame = arrow_frame(data, spool)
    else:
        raise InputError(
            f"A {type(data).__name__} cannot be loaded. "
            "Give a path, a database URI, or a Polars, pandas or Arrow frame."
        )
    objects = [name for name, dtype in frame.collect_schema().items() if dtype == pl.Object]
    if objects:
        raise InputError(
            f"Python objects cannot be stored, and are in {quoted(objects)}. "
            "Convert them to text or numbers first."
        )
    return frame


def arrow_frame(data: object, spool: Spool) -> pl.LazyFrame:
    """The rows of anything that exports an Arrow stream. Ordered dictionaries become enums."""
    import pyarrow as pa

    try:
        reader = pa.RecordBatchReader.from_stream(data)
    except pa.ArrowInvalid:
        raise InputError(f"A {type(data).__name__} has no columns. Put it in a table.") from None
    check_arrow_types(reader.schema)
    names = distinct_names(reader.schema.names, [])
    is_held = isinstance(data, pa.Table | pa.RecordBatch)
    levels: dict[int, dict[str, None]] = {
        position: {}
        for position, field in enumerate(reader.schema)
        if getattr(field.type, "ordered", False) and "string" in str(field.type.value_type)
    }
    spool.add(to_polars(reader.schema.empty_table().rename_columns(names)))
    height = 0
    for batch in reader:
        for position, known in levels.items():
            known |= dict.fromkeys(batch.column(position).dictionary.drop_null().to_pylist())
        spool.add(to_polars(batch.rename_columns(names)), in_memory=is_held)
        height += len(batch)
    enums = [pl.nth(at).cast(pl.String).cast(pl.Enum(list(known))) for at, known in levels.items()]
    return with_range_index(spool.frame().with_columns(enums), reader.schema, height)
