"""The Arrow types and metadata that Polars would refuse, misread or leave out."""

import json
import re
from typing import TYPE_CHECKING, Any

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.inference.headers import YEARS

if TYPE_CHECKING:
    import pyarrow as pa
    from pyarrow.parquet import ParquetFile

_PANDAS_TYPES = ("pandas.period", "pandas.interval")


def check_arrow_types(schema: "pa.Schema") -> None:
    """Refuse the types that Polars has no place for."""
    for field in schema:
        if re.search(r"decimal256\(|nano_interval|_union<|run_end_encoded<", str(field.type)):
            raise _unstorable(field.name, field.type)


def check_parquet_types(file: "ParquetFile") -> None:
    """The same for a Parquet file, whose intervals PyArrow shows as bytes."""
    check_arrow_types(file.schema_arrow)
    for column in file.schema:
        if column.converted_type == "INTERVAL":
            raise _unstorable(column.path, "INTERVAL")


def _unstorable(name: str, dtype: object) -> InputError:
    return InputError(
        f'Column "{name}" is of the type {dtype}, which cannot be stored. '
        "Cast it to text or to another type first."
    )


def needs_conversion(schema: "pa.Schema") -> bool:
    """Whether Polars must be given the rows through `to_polars`."""
    return any(_is_pandas_type(field) or _with_utc(field.type) != field.type for field in schema)


def to_polars(rows: "pa.Table | pa.RecordBatch") -> pl.DataFrame:
    """Periods and intervals of pandas become text, and times at +05:30 become UTC."""
    for position, field in enumerate(rows.schema):
        if _is_pandas_type(field):
            rows = rows.set_column(position, field.name, _pandas_text(field, rows.column(position)))
        elif (dtype := _with_utc(field.type)) != field.type:
            rows = rows.set_column(position, field.name, rows.column(position).cast(dtype))
    return pl.DataFrame(rows)


def with_range_index(frame: pl.LazyFrame, schema: "pa.Schema", height: int) -> pl.LazyFrame:
    """Put back an index of evenly spaced integers, which pandas saves only as metadata."""
    match (schema.pandas_metadata or {}).get("index_columns"):
        case [{"kind": "range", "name": label, "start": start, "stop": stop, "step": step}]:
            name, index = "index" if label is None else str(label), range(start, stop, step)
        case _:
            return frame
    if len(index) != height or name in schema.names:
        return frame
    if label is None and not (index and are_labels(*sorted((index[0], index[-1])))):
        return frame
    values = pl.first().cast(pl.Int64) * step + start
    return frame.with_row_index(name).with_columns(values)


def are_labels(lowest: int, highest: int) -> bool:
    """Whether an unnamed index holds years, or numbers that no row can have."""
    return lowest < 0 or highest >= 2**32 or (lowest in YEARS and highest in YEARS)


def _is_pandas_type(field: "pa.Field") -> bool:
    return _extension(field)[0] in _PANDAS_TYPES


def _extension(field: "pa.Field") -> tuple[str, bytes]:
    """The name and settings of an extension type, whether or not its library is imported."""
    if hasattr(field.type, "__arrow_ext_serialize__"):
        return field.type.extension_name, field.type.__arrow_ext_serialize__()
    metadata = field.metadata or {}
    name = metadata.get(b"ARROW:extension:name", b"").decode()
    return name, metadata.get(b"ARROW:extension:metadata", b"")


def _pandas_text(field: "pa.Field", values: Any) -> "pa.Array":
    import pyarrow as pa

    try:
        import pandas as pd
    except ImportError:
        raise InputError(
            f'Column "{field.name}" has a type of pandas. Run: pip install pandas'
        ) from None
    name, serialized = _extension(field)
    settings = json.loads(serialized)
    storage = values.cast(getattr(field.type, "storage_type", field.type))
    dtype: Any
    if name == "pandas.period":
        dtype = pd.PeriodDtype(settings["freq"])
    else:
        bounds = storage.type.field("left").type.to_pandas_dtype()
        dtype = pd.IntervalDtype(bounds, settings["closed"])
    column = pd.Series(dtype.__from_arrow__(storage))
    return pa.array(column.astype("str").where(column.notna()), pa.string(), from_pandas=True)


def _with_utc(dtype: Any) -> Any:
    """Polars knows a fixed offset as a time zone only if it is of whole hours."""
    import pyarrow as pa

    if not re.search(r"tz=[-+]\d\d:?(?!00)\d\d", str(dtype)):
        return dtype
    if pa.types.is_timestamp(dtype):
        return pa.timestamp(dtype.unit, "UTC")
    if pa.types.is_struct(dtype):
        return pa.struct(field.with_type(_with_utc(field.type)) for field in dtype)
    if pa.types.is_map(dtype):
        return pa.map_(_with_utc(dtype.key_type), _with_utc(dtype.item_type))
    inner = _with_utc(dtype.value_type)
    return inner if pa.types.is_dictionary(dtype) else pa.large_list(inner)
