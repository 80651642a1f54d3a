"""The model's types in a database's words, and which of a stage's types can feed them."""

import re

import polars as pl

_POSTGRES: dict[object, str] = {
    **dict.fromkeys([pl.Int8, pl.Int16, pl.UInt8], "SMALLINT"),
    **dict.fromkeys([pl.Int32, pl.UInt16], "INTEGER"),
    **dict.fromkeys([pl.Int64, pl.UInt32], "BIGINT"),
    **dict.fromkeys([pl.UInt64, pl.Int128, pl.UInt128], "NUMERIC"),
    **dict.fromkeys([pl.Float16, pl.Float32], "REAL"),
    **dict.fromkeys([pl.List, pl.Array, pl.Struct], "JSONB"),
    pl.Float64: "DOUBLE PRECISION",
    pl.Binary: "BYTEA",
    pl.Duration: "INTERVAL",
}
_SQLITE: dict[object, str] = {
    **dict.fromkeys([pl.Int8, pl.Int16, pl.Int32, pl.Int64, pl.Duration], "INTEGER"),
    **dict.fromkeys([pl.UInt8, pl.UInt16, pl.UInt32], "INTEGER"),
    **dict.fromkeys([pl.Float16, pl.Float32, pl.Float64], "REAL"),
    pl.Binary: "BLOB",
}
_BOTH: dict[object, str] = {
    pl.Boolean: "BOOLEAN",
    pl.Date: "DATE",
    pl.Time: "TIME",
    pl.Datetime: "TIMESTAMP",
}

# The first pattern that a declared type contains gives its kind, much as SQLite finds an affinity.
_KINDS = {
    "nested": r"\[\]|json",
    "duration": "interval",
    "datetime": "date|timestamp",
    "time": "time",
    "boolean": "bool",
    "integer": r"(?<!po)int|, ?0\)",
    "number": "^(numeric|decimal)$",
    "fraction": "numeric|decimal|real|floa|doub|money",
    "binary": "blob|bytea",
}


def sql_type(dtype: pl.DataType, dialect: str) -> str:
    """A type that holds every value of `dtype`."""
    if isinstance(dtype, pl.Decimal):
        return f"NUMERIC({dtype.precision}, {dtype.scale})"
    if dialect == "postgres" and getattr(dtype, "time_zone", None):
        return "TIMESTAMP WITH TIME ZONE"
    own = _POSTGRES if dialect == "postgres" else _SQLITE
    return (_BOTH | own).get(dtype.base_type(), "TEXT")


def can_feed(declared: str, dtype: pl.DataType, dialect: str) -> bool:
    """Whether a column is of a fit kind. Widths do not count, as each load checks the values."""
    kind = _kind(declared)
    if not declared or kind == _kind(sql_type(dtype, dialect)):
        return True
    if dtype.is_numeric():
        return kind in ("integer", "number") or (kind == "fraction" and not dtype.is_integer())
    if dtype == pl.Boolean:
        return kind == "integer"
    return kind in ("text", "nested") and dtype != pl.Binary


def _kind(declared: str) -> str:
    found = (kind for kind, pattern in _KINDS.items() if re.search(pattern, declared.lower()))
    return next(found, "text")
