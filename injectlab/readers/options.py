"""The options that override what a reader would otherwise detect."""

import ast
from collections.abc import Mapping
from typing import Any, TypeAlias, TypedDict, cast, get_origin

import polars as pl
from polars.datatypes import DataType, DataTypeClass

from injectlab.errors import InputError, not_found
from injectlab.validation import check_type
from injectlab.wording import quoted


class ReadOptions(TypedDict, total=False):
    """How to read a file or a database. Options that you omit are detected from the data.

    Attributes:
        format: csv, parquet, arrow, json, jsonl, excel, sqlite, stata, spss or sas. By default, it
            is detected.
        schema: Types of some or all columns, as Polars types or their names: zip=String.
        infer_types: False reads every column of a text file or a sheet as text.
        null_values: The texts that mean a missing value, in every column.
        trim: True removes the spaces around text.
        decimal_comma: True if 1.234,5 is a number, False if 1,234.5 is.
        day_first: True if 03/04/2024 is in April, False if it is in March.
        encoding: The encoding of a text file, such as cp1252.
        separator: The character between fields; "tab" for a tab.
        quote: The character around fields that hold a separator; "" for none.
        escape: The character before a quote inside a field, where quotes are not doubled.
        skip_rows: How many rows to skip above the header.
        skip_footer: How many rows to skip below the data, not counting empty ones.
        header: False if the first row is data.
        header_rows: How many rows the header has; their texts are joined.
        keep_empty_rows: True keeps rows that hold no value.
        sheet: The sheet of a workbook.
        table: The table or view of a database, or the key of the records in a JSON file.
        query: A SQL query for a database, in place of a table.
    """

    format: str
    schema: dict[str, str | DataType | DataTypeClass]
    infer_types: bool
    null_values: list[str]
    trim: bool
    decimal_comma: bool
    day_first: bool
    encoding: str
    separator: str
    quote: str
    escape: str
    skip_rows: int
    skip_footer: int
    header: bool
    header_rows: int
    keep_empty_rows: bool
    sheet: str
    table: str
    query: str


Habits: TypeAlias = Mapping[str, Mapping[str, bool | int]]
"""For each column, what a reading found for `decimal_comma` and `day_first`, the fields of its
`Places`, and whether `schema` named it."""

_FOR_ALL = {"format", "schema", "infer_types", "null_values", "trim", "decimal_comma", "day_first"}
_FOR_GRIDS = {"skip_rows", "skip_footer", "header", "header_rows", "keep_empty_rows"}
_FOR_SOME = {
    "csv": {*_FOR_GRIDS, "encoding", "separator", "quote", "escape"},
    "excel": {*_FOR_GRIDS, "sheet"},
    "json": {"encoding", "table"},
    "jsonl": {"encoding", "table"},
    **{program: {"encoding"} for program in ("stata", "spss", "sas")},
    "database": {"table", "query"},
}

_TYPES: dict[str, Any] = {
    name.lower(): dtype for name, dtype in vars(pl).items() if isinstance(dtype, DataTypeClass)
} | {
    "str": pl.String,
    "text": pl.String,
    "int": pl.Int64,
    "integer": pl.Int64,
    "float": pl.Float64,
    "bool": pl.Boolean,
}


def checked(options: Mapping[str, Any]) -> ReadOptions:
    """The options that are set, refusing unknown names and values of the wrong kind."""
    kinds = ReadOptions.__annotations__
    given: Any = {name: value for name, value in options.items() if value is not None}
    if isinstance(words := given.get("null_values"), str | tuple | list):
        given["null_values"] = [words] if isinstance(words, str) else list(map(str, words))
    for name, value in given.items():
        if name not in kinds:
            raise not_found("option", name, kinds, where="the options for reading")
        check_type(name, value, get_origin(kinds[name]) or kinds[name])
        if kinds[name] is int and value < 0:
            raise InputError(f"The option {name} takes a number from 0 up, not {value}.")
    return cast(ReadOptions, given)


def applies(option: str, kind: str) -> bool:
    """Whether an option has an effect on a source of this kind."""
    return option in _FOR_ALL or option in _FOR_SOME.get(kind, ())


def refuse_unused(options: ReadOptions, kind: str) -> None:
    """Refuse the options that would have no effect on a source of this kind."""
    if unused := sorted(option for option in options if not applies(option, kind)):
        raise InputError(f"{quoted(unused)} does not apply to {kind} data. Leave it out.")


def data_type(given: object) -> pl.DataType:
    """A Polars type from itself, a Python type or its name, such as `Decimal(10, 2)`.

    A `Decimal` without arguments is returned as the class, so that the data can set its scale.
    """
    try:
        if isinstance(given, str):
            given = _evaluate_type(ast.parse(given.strip(), mode="eval").body)
        dtype: Any = pl.datatypes.parse_into_dtype(given)
        built: pl.DataType = dtype() if callable(dtype) and dtype is not pl.Decimal else dtype
    except (SyntaxError, KeyError, TypeError, ValueError):
        raise InputError(
            f"{given!r} in schema is not a type. Use a Polars type or its name, such as "
            "String, Int64, Float64, Decimal(10,2), Boolean, Date or Datetime."
        ) from None
    return built


def _evaluate_type(node: ast.expr) -> object:
    match node:
        case ast.Name(name) | ast.Attribute(ast.Name("pl"), name):
            return _TYPES[name.lower()]
        case ast.Call(ast.Name(name) | ast.Attribute(ast.Name("pl"), name), arguments, keywords):
            named = {str(keyword.arg): _evaluate_type(keyword.value) for keyword in keywords}
            return _TYPES[name.lower()](*map(_evaluate_type, arguments), **named)
        case ast.Dict(keys, values):
            return {
                _evaluate_type(key): _evaluate_type(v)
                for key, v in zip(keys, values, strict=True)
                if key
            }
    return ast.literal_eval(node)
