"""Parsing a column of text where it stands, lazily. The fields take the column's place."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import BadValueError, brief, checked
from injectlab.flows.chains.lines import split
from injectlab.flows.chains.mappers import exploded, spread
from injectlab.flows.chains.xml_records import records_in
from injectlab.readers.column_types import ColumnType, Context, declared
from injectlab.readers.conversion import convert
from injectlab.readers.options import data_type
from injectlab.readers.spellings import Spellings
from injectlab.tables.cells import fields
from injectlab.tables.columns import col, require_columns


def parse_column(parser: Parser, name: str, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Fields are text unless the parser's `schema` says otherwise. A blank cell gives nulls.

    A JSON array, or XML with several records, gives a row for each record.
    """
    if parser.format in (None, "workbook"):
        raise InputError("Only CSV, JSON, XML, fixed-width and pattern parsers can read a column.")
    require_columns([name], frame.collect_schema().names(), "its input")
    if (dtype := frame.collect_schema()[name]).is_nested():
        raise InputError(f'Column "{name}" is {dtype}, not text. Use a mapper with `unnest`.')
    names = parser.columns or tuple(parser.schema)
    if not (names or parser.widths or parser.pattern):
        raise InputError(
            "To read a column, a parser must name its fields in `columns` or `schema`."
        )
    text = col(name).cast(pl.String)
    text = pl.when(text.str.contains(r"\S")).then(text)
    if parser.format in ("json", "jsonl", "xml"):
        find = _xml_records if parser.format == "xml" else _json_records
        frame = frame.with_columns(find(text, parser.record, names).alias(name))
        frame = exploded(frame, name)
    else:
        values, faulty, cause = split(parser, text, names)
        parsed = checked(
            values, faulty=faulty, culprit=text, explain=lambda t: f"{brief(t)} {cause}"
        )
        frame = frame.with_columns(parsed.alias(name))
    struct = frame.collect_schema()[name]
    assert isinstance(struct, pl.Struct)
    found = {field: value for field, value, _ in fields(col(name), struct)}
    require_columns([*parser.columns, *parser.schema], list(found), "what it parses")
    kept = [_value(parser, field, found[field]).alias(field) for field in parser.columns or found]
    return spread(frame.with_columns(pl.struct(kept).alias(name)), name)


def _json_records(text: pl.Expr, record: str | None, names: Sequence[str]) -> pl.Expr:
    """A dot in a name leads into an object."""
    tree: dict[str, Any] = {}
    for name in names:
        branch = tree
        for key in name.split("."):
            branch = branch.setdefault(key, {})
    if record is None:
        array = pl.when(text.str.contains(r"^\s*\[")).then(text).otherwise("[" + text + "]")
        records = array.str.json_decode(pl.List(_text_leaves(tree)))
    else:
        records = text.str.json_decode(pl.Struct({record: pl.List(_text_leaves(tree))})).struct[0]
    values = [reduce(_key, name.split("."), pl.element()).alias(name) for name in names]
    return records.list.eval(pl.struct(values))


def _key(value: pl.Expr, key: str) -> pl.Expr:
    return value.struct.field(key)


def _text_leaves(tree: dict[str, Any]) -> pl.DataType:
    inner = {key: _text_leaves(branch) for key, branch in tree.items()}
    return pl.Struct(inner) if inner else pl.String()


def _xml_records(text: pl.Expr, record: str | None, names: Sequence[str]) -> pl.Expr:
    dtype = pl.List(pl.Struct(dict.fromkeys(names, pl.String)))

    def parse(documents: pl.Series) -> pl.Series:
        found = [document and records_in(document, record, names) for document in documents]
        return pl.Series(found, dtype=dtype)

    return text.map_batches(parse, dtype, is_elementwise=True)


def _value(parser: Parser, name: str, text: pl.Expr) -> pl.Expr:
    if parser.null_values:
        text = pl.when(~text.is_in(parser.null_values)).then(text)
    dtype = data_type(parser.schema.get(name, "text"))
    if isinstance(dtype, type):  # A bare decimal takes its scale from a whole column.
        raise InputError(f'Give "{name}" its digits, as in decimal(12,2).')
    if dtype == pl.String:
        return text
    return text.map_batches(partial(_converted, parser, name, dtype), dtype, is_elementwise=True)


def _converted(parser: Parser, name: str, dtype: pl.DataType, text: pl.Series) -> pl.Series:
    """As in a file, but no batch's other values may settle what one value leaves open."""
    seen = Spellings(words_mean_missing=parser.null_values is None)
    seen.observe(text)
    to = ColumnType(dtype, day_first=parser.day_first)
    try:
        if dtype.is_numeric():
            context = Context({"decimal_comma": bool(parser.decimal_comma)}, [], True)
            to = declared(name, dtype, seen, context, inherited=False)
        return convert(name, text, to, seen, row=0)
    except InputError:
        raise BadValueError(
            f'The field "{name}" cannot be read as {dtype}. Correct it, or set null_values, '
            "decimal_comma or day_first."
        ) from None
