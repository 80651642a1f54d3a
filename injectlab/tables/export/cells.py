"""How values are spelled in formats that lack their type."""

from collections.abc import Callable
from functools import partial
from typing import Any

import polars as pl

Convert = Callable[[pl.Expr, pl.DataType], pl.Expr]

# Spreadsheets also run text that starts with +, - or @. Such text can do harm only by a call, a
# link or a reference, so "-", "+44 20 7946 0000" and "@anna" are left as they are.
_FORMULA = r"^(\s*(?:=|[-+@](?s:.*)(?:\pL[\w.]*\s*\(|[|!])))"


def as_json_values(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Bytes become Base64 at any depth. JSON has a spelling for all else."""
    return _each_column(frame, _json_value)


def as_cells(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Convert every column to plain values that fit in a cell. See `cell`."""
    return _each_column(frame, cell)


def cell(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Nested values become JSON text, bytes Base64, durations ISO 8601 and categories text."""
    if dtype.is_nested():
        wrapped = pl.struct(v=_json_value(value, dtype)).struct.json_encode()
        return pl.when(value.is_not_null()).then(
            wrapped.str.strip_prefix('{"v":').str.strip_suffix("}")
        )
    if dtype == pl.Duration:
        return value.dt.to_string("iso")
    if isinstance(dtype, pl.Categorical | pl.Enum | pl.Null):
        return value.cast(pl.String)
    return _json_value(value, dtype)


def formula_proof(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Put `'` before each text and column name that a spreadsheet would run."""

    def escape(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
        if dtype != pl.String:
            return value
        return pl.when(value.str.contains(_FORMULA)).then("'" + value).otherwise(value)

    names = pl.Series(frame.collect_schema().names(), dtype=pl.String)
    escaped = names.str.replace(_FORMULA, "'$1")
    return _each_column(frame, escape).rename(dict(zip(names, escaped, strict=True)))


def fields(value: pl.Expr, dtype: pl.Struct) -> list[tuple[str, pl.Expr, pl.DataType]]:
    """The name, value and type of each field, taken by number because `*` would be a pattern."""
    inner = pl.Schema(dtype.to_schema())
    numbered = value.struct.rename_fields([str(n) for n in range(len(inner))])
    return [
        (name, numbered.struct.field(str(n)), kind) for n, (name, kind) in enumerate(inner.items())
    ]


def map_leaves(value: pl.Expr, dtype: Any, convert: Convert) -> pl.Expr:
    """Convert each value that is not nested, at any depth.

    Arrays become lists, and an extension type, such as a geometry, becomes what it is stored as.
    `convert` returns the expression that it was given to leave a value alone.
    """
    if isinstance(dtype, pl.BaseExtension):
        return map_leaves(value.ext.storage(), dtype.ext_storage(), convert)
    if isinstance(dtype, pl.Array):
        return map_leaves(value.arr.to_list(), pl.List(dtype.inner), convert)
    if isinstance(dtype, pl.Map):
        entries, entry = value.map.entries(), pl.Struct({"key": dtype.key, "value": dtype.value})
        converted = map_leaves(entries, pl.List(entry), convert)
        return value if converted is entries else converted.list.to_map()
    if isinstance(dtype, pl.List):
        converted = map_leaves(element := pl.element(), dtype.inner, convert)
        return value if converted is element else value.list.eval(converted)
    if isinstance(dtype, pl.Struct):
        parts = [(name, old, map_leaves(old, t, convert)) for name, old, t in fields(value, dtype)]
        if all(new is old for _, old, new in parts):
            return value
        return pl.when(value.is_not_null()).then(pl.struct(new.alias(n) for n, _, new in parts))
    return convert(value, dtype)


def _json_value(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return map_leaves(value, dtype, lambda v, t: v.bin.encode("base64") if t == pl.Binary else v)


def _each_column(frame: pl.LazyFrame, convert: Convert) -> pl.LazyFrame:
    """Convert each column, once it has no extension type at any depth."""
    for step in (partial(map_leaves, convert=lambda value, _: value), convert):
        frame = frame.select(
            step(pl.nth(position), dtype).alias(name)
            for position, (name, dtype) in enumerate(frame.collect_schema().items())
        )
    return frame
