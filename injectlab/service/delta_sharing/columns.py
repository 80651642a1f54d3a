"""Polars columns in the protocol's types: converted without loss, or refused by name."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

import polars as pl

from injectlab.errors import RefusedError
from injectlab.failures import cause
from injectlab.tables.export.cells import cell, map_leaves

_PRIMITIVES: dict[object, str] = {
    pl.Boolean: "boolean",
    pl.Int8: "byte",
    pl.Int16: "short",
    pl.Int32: "integer",
    pl.Int64: "long",
    pl.Float32: "float",
    pl.Float64: "double",
    pl.String: "string",
    pl.Binary: "binary",
    pl.Date: "date",
    pl.Datetime: "timestamp",
}
_WIDER: dict[object, pl.DataType] = {
    pl.UInt8: pl.Int16(),
    pl.UInt16: pl.Int32(),
    pl.UInt32: pl.Int64(),
    pl.UInt64: pl.Decimal(20, 0),
    pl.Int128: pl.Decimal(38, 0),
    pl.UInt128: pl.Decimal(38, 0),
    pl.Float16: pl.Float32(),
}
_RESERVED = {"__filename", "__fragment_index", "__batch_index", "__last_in_fragment"}


class _LossError(Exception):
    """A value does not fit the protocol's type. The argument says which, and why."""


def convert(rows: pl.DataFrame) -> pl.DataFrame:
    """The same values in the protocol's types. Raises RefusedError if one would change."""
    columns = []
    for column in rows.iter_columns():
        try:
            converted = column.to_frame().select(map_leaves(pl.first(), column.dtype, _convert))
        except _LossError as loss:
            raise _refusal(column.name, cause(loss)) from None
        columns.append(converted.to_series().alias(column.name))
    return pl.DataFrame({column.name: column for column in columns})


def schema_string(schema: pl.Schema, comments: Mapping[str, str]) -> str:
    """The protocol's description of a table that has this schema before it is converted."""
    converted = convert(schema.to_frame()).schema
    _check_names(converted, "")
    for name in _RESERVED.intersection(converted):
        raise _refusal(name, "PyArrow keeps that name for itself")
    fields = []
    for name, dtype in converted.items():
        metadata = {"comment": comments[name]} if name in comments else {}
        fields.append(_field(name, _describe(dtype, name), metadata))
    return json.dumps({"type": "struct", "fields": fields})


def _convert(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if isinstance(dtype, pl.Datetime) and dtype.time_unit != "us":
        return _cast_exactly(value, pl.Datetime("us", dtype.time_zone), "a time in microseconds")
    if dtype in (pl.Int128, pl.UInt128):
        return _cast_exactly(value, _WIDER[dtype.base_type()], "a number of up to 38 digits")
    if dtype.base_type() in _WIDER:
        return value.cast(_WIDER[dtype.base_type()])
    if dtype == pl.Time:
        return value.dt.to_string("%H:%M:%S%.f")
    return value if dtype == pl.Binary else cell(value, dtype)


def _cast_exactly(value: pl.Expr, wanted: pl.DataType, in_words: str) -> pl.Expr:
    def cast(values: pl.Series) -> pl.Series:
        result = values.cast(wanted, strict=False)
        if result.cast(values.dtype, strict=False).ne_missing(values).any():
            raise _LossError(f"it has a value that cannot be sent exactly as {in_words}")
        return result

    return value.map_batches(cast, wanted, is_elementwise=True)


def _describe(dtype: Any, column: str) -> object:
    if isinstance(dtype, pl.Decimal):
        return f"decimal({dtype.precision},{dtype.scale})"
    if isinstance(dtype, pl.List):
        element = _describe(dtype.inner, column)
        return {"type": "array", "elementType": element, "containsNull": True}
    if isinstance(dtype, pl.Map):
        key, value = _describe(dtype.key, column), _describe(dtype.value, column)
        return {"type": "map", "keyType": key, "valueType": value, "valueContainsNull": True}
    if isinstance(dtype, pl.Struct) and dtype.fields:
        _check_names(dtype.to_schema(), f"{column}.")
        fields = [
            _field(f.name, _describe(f.dtype, f"{column}.{f.name}"), {}) for f in dtype.fields
        ]
        return {"type": "struct", "fields": fields}
    if dtype.base_type() not in _PRIMITIVES:
        raise _refusal(column, f"the protocol has no type like {dtype}")
    return _PRIMITIVES[dtype.base_type()]


def _field(name: str, type_: object, metadata: dict[str, str]) -> dict[str, object]:
    return {"name": name, "type": type_, "nullable": True, "metadata": metadata}


def _check_names(names: Iterable[str], prefix: str) -> None:
    """The clients ignore letter case. Given `a` and `A`, pandas' returns one of them twice."""
    seen: dict[str, str] = {}
    for name in names:
        if (other := seen.setdefault(name.lower(), name)) != name:
            raise _refusal(prefix + name, f'its name differs only in case from "{prefix}{other}"')


def _refusal(column: str, reason: str) -> RefusedError:
    return RefusedError(
        f'Column "{column}" cannot be read through Delta Sharing: {reason}. Read the table with '
        "injectlab, or ask its owner to change the column."
    )
