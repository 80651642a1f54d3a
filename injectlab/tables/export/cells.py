"""How values are spelled in formats that lack their type."""

from collections.abc import Callable
from typing import Any

import polars as pl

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


def _json_value(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Binary:
        return value.bin.encode("base64")
    if "Binary" not in repr(dtype):
        return value
    if isinstance(dtype, pl.List | pl.Array):
        items = value.arr.to_list() if isinstance(dtype, pl.Array) else value
        return items.list.eval(_json_value(pl.element(), dtype.inner))  # type: ignore[arg-type]
    if isinstance(dtype, pl.Struct):
        spelled = [
            _json_value(field, kind).alias(name) for name, field, kind in fields(value, dtype)
        ]
        return pl.when(value.is_not_null()).then(pl.struct(spelled))
    return value


def _without_extensions(value: pl.Expr, dtype: Any) -> tuple[pl.Expr, pl.DataType]:
    """The values that an extension type, such as a geometry, is stored as, and their type."""
    if isinstance(dtype, pl.BaseExtension):
        return _without_extensions(value.ext.storage(), dtype.ext_storage())
    if "Extension" not in repr(dtype):
        return value, dtype
    if isinstance(dtype, pl.List | pl.Array):
        items = value.arr.to_list() if isinstance(dtype, pl.Array) else value
        item, inner = _without_extensions(pl.element(), dtype.inner)
        return items.list.eval(item), pl.List(inner)
    if isinstance(dtype, pl.Struct):
        parts = {name: _without_extensions(part, kind) for name, part, kind in fields(value, dtype)}
        plain = pl.struct(part.alias(name) for name, (part, _) in parts.items())
        kinds = pl.Struct({name: kind for name, (_, kind) in parts.items()})
        return pl.when(value.is_not_null()).then(plain), kinds
    return value, dtype


def _each_column(
    frame: pl.LazyFrame, convert: Callable[[pl.Expr, pl.DataType], pl.Expr]
) -> pl.LazyFrame:
    return frame.select(
        convert(*_without_extensions(pl.nth(position), dtype)).alias(name)
        for position, (name, dtype) in enumerate(frame.collect_schema().items())
    )
