"""Polars, pandas and Arrow frames, as Polars frames that lose nothing."""

import re
import sys
from typing import TYPE_CHECKING, Any

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference.headers import distinct_names
from injectlab.readers.streams import Spool
from injectlab.wording import quoted

if TYPE_CHECKING:
    import pandas as pd
    import pyarrow as pa


def from_frame(data: object, notes: list[str], spool: Spool) -> pl.LazyFrame:
    """Accept any frame. An Arrow stream is read to its end, into `spool`."""
    pandas = sys.modules.get("pandas")
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        frame = data.lazy()
    elif isinstance(data, pl.Series):
        frame = data.to_frame().lazy()
    elif pandas and isinstance(data, pandas.DataFrame | pandas.Series):
        frame = _from_pandas(pandas.DataFrame(data), notes).lazy()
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
    spool.add(pl.DataFrame(reader.schema.empty_table().rename_columns(names)))
    for batch in reader:
        for position, known in levels.items():
            known |= dict.fromkeys(batch.column(position).dictionary.drop_null().to_pylist())
        spool.add(pl.DataFrame(batch.rename_columns(names)), in_memory=is_held)
    enums = [pl.nth(at).cast(pl.String).cast(pl.Enum(list(known))) for at, known in levels.items()]
    return spool.frame().with_columns(enums)


def check_arrow_types(schema: "pa.Schema") -> None:
    """Refuse the types that Polars has no place for."""
    for field in schema:
        if re.search(r"decimal256\(|nano_interval|_union<|run_end_encoded<", str(field.type)):
            raise InputError(
                f'Column "{field.name}" is of the type {field.type}, which cannot be stored. '
                "Cast it to text or to another type first."
            )


def _from_pandas(data: "pd.DataFrame", notes: list[str]) -> pl.DataFrame:
    """An index comes first, unless it is only row numbers."""
    index = data.index
    is_numbering = index.nlevels == 1 and index.name is None and index.dtype.kind in "iu"
    levels = [] if is_numbering or not (len(index) or any(index.names)) else range(index.nlevels)
    columns: list[Any] = [index.get_level_values(level).to_series() for level in levels]
    labels = ["index" if column.name is None else column.name for column in columns]
    for label, column in zip(list(labels), list(columns), strict=True):
        if label in list(data.columns) and list(column) == list(data[label]):  # drop=False
            del columns[labels.index(label)], labels[labels.index(label)]
    labels += list(data.columns)
    columns += [column for _, column in data.items()]
    texts = [
        " ".join(filter(None, map(str, label))) if isinstance(label, tuple) else str(label)
        for label in labels
    ]
    names = distinct_names(texts, notes)
    return pl.DataFrame({n: _series(n, column) for n, column in zip(names, columns, strict=True)})


def _series(name: str, column: "pd.Series") -> pl.Series:
    import pyarrow as pa

    if column.dtype.name.startswith(("period", "interval")):
        column = column.astype("str").where(column.notna())
    categories = getattr(column.dtype, "categories", None)
    if categories is not None and categories.dtype.name.startswith(("period", "interval")):
        column = column.cat.rename_categories(str)  # As pandas.cut makes them.
    try:
        values = pl.Series(pa.array(column, from_pandas=True))
    except (pa.ArrowException, OverflowError) as error:
        raise InputError(
            f'Column "{name}" holds objects of no one type that can be stored ({error}). '
            "Convert it first, as with astype(str)."
        ) from None
    if values.dtype == pl.Categorical and column.dtype.name == "category" and column.cat.ordered:
        return values.cast(pl.Enum(list(column.cat.categories)))
    return values
