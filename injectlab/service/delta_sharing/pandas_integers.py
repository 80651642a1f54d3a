"""Keeping large integers exact in the Python client, where a null turns them into floats."""

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import polars as pl
import pyarrow as pa

from injectlab.tables.export.cells import fields, map_leaves

_MAX_EXACT_FLOAT = 2**53
_DIGITS = 19


class ExactIntegers(NamedTuple):
    """How the columns that pandas would round are sent. With none, nothing changes.

    Attributes:
        marked: The files tell PyArrow to give pandas these as Int64.
        decimals: The 64-bit integers in these become decimals, where that mark has no effect.
    """

    marked: tuple[str, ...] = ()
    decimals: tuple[str, ...] = ()

    @classmethod
    def choose(
        cls, rounded: Mapping[str, bool], *, is_python: bool, is_delta: bool
    ) -> "ExactIntegers":
        """`rounded` is from `rounded_columns`. In the delta format, the client ignores marks."""
        decimals = [name for name, nested in rounded.items() if is_python and (nested or is_delta)]
        marked = [name for name, nested in rounded.items() if not (nested or name in decimals)]
        return cls(tuple(marked), tuple(decimals))

    def as_arrow(self, rows: pl.DataFrame) -> pa.Table:
        """Rows that have the protocol's types, as they go into a file."""
        table = rows.with_columns(
            map_leaves(pl.nth(position), dtype, _as_decimal).alias(name)
            for position, (name, dtype) in enumerate(rows.schema.items())
            if name in self.decimals
        ).to_arrow()
        columns = [
            {"name": name, "field_name": name, "pandas_type": "int64", "numpy_type": "Int64"}
            for name in self.marked
        ]
        marks = {"pandas": json.dumps({"index_columns": [], "columns": columns})} if columns else {}
        return table.replace_schema_metadata(marks)

    def describe(self, schema_string: str) -> str:
        """The protocol's description of a table, changed to agree with `as_arrow`."""
        schema = json.loads(schema_string)
        for field in schema["fields"]:
            if field["name"] in self.decimals:
                field["type"] = _describe_as_decimal(field["type"])
        return json.dumps(schema)


def rounded_columns(frame: pl.LazyFrame) -> dict[str, bool]:
    """The columns in which pandas would round an integer, each with whether it is nested."""
    schema, tests = frame.collect_schema(), []
    for position, (name, dtype) in enumerate(schema.items()):
        if longs := list(_longs(pl.nth(position), dtype)):
            tests.append(pl.any_horizontal(map(_is_rounded, longs)).alias(name))
    found = frame.select(tests).collect(engine="streaming")
    return {test.name: _is_nested(schema[test.name]) for test in found if test.item()}


def _longs(value: pl.Expr, dtype: Any) -> Iterator[pl.Expr]:
    """The values at each place in a type that has 64-bit integers, as PyArrow holds them."""
    if isinstance(dtype, pl.BaseExtension):
        yield from _longs(value.ext.storage(), dtype.ext_storage())
    elif isinstance(dtype, pl.Map):
        entry = pl.Struct({"key": dtype.key, "value": dtype.value})
        yield from _longs(value.map.entries(), pl.List(entry))
    elif isinstance(dtype, pl.List | pl.Array):
        yield from _longs(value.explode(empty_as_null=False, keep_nulls=False), dtype.inner)
    elif isinstance(dtype, pl.Struct):
        for _, inner, inner_type in fields(value, dtype):
            yield from _longs(inner, inner_type)
    elif dtype == pl.Int64:
        yield value


def _is_rounded(longs: pl.Expr) -> pl.Expr:
    is_large = (longs.max() > _MAX_EXACT_FLOAT) | (longs.min() < -_MAX_EXACT_FLOAT)
    return longs.has_nulls() & is_large


def _is_nested(dtype: pl.DataType) -> bool:
    return (dtype.ext_storage() if isinstance(dtype, pl.BaseExtension) else dtype).is_nested()


def _as_decimal(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    return value.cast(pl.Decimal(_DIGITS, 0)) if dtype == pl.Int64 else value


def _describe_as_decimal(type_: Any) -> Any:
    if isinstance(type_, str):
        return f"decimal({_DIGITS},0)" if type_ == "long" else type_
    if "fields" in type_:
        inner = [field | {"type": _describe_as_decimal(field["type"])} for field in type_["fields"]]
        return type_ | {"fields": inner}
    return type_ | {key: _describe_as_decimal(type_[key]) for key in type_ if key.endswith("Type")}
