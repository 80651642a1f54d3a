"""Parsing a column of text where it stands, lazily. The fields take the column's place."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import BadValueError, check_rows, shorten
from injectlab.flows.chains.lines import split
from injectlab.flows.chains.mappers import explode, spread
from injectlab.flows.chains.xml_tables import cut_into_lists, field_of, records_in
from injectlab.readers.inference.column_types import ColumnType, Context, declared_type
from injectlab.readers.inference.conversion import convert
from injectlab.readers.inference.value_patterns import Spellings
from injectlab.readers.options import data_type
from injectlab.tables.columns import col, require_columns
from injectlab.tables.export.cells import fields

_JSON = msgspec.json.Decoder(float_hook=msgspec.Raw)  # As a float, a number may lose digits.


def parse_column(parser: Parser, name: str, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Fields are text unless the parser's `schema` says otherwise. A blank cell gives nulls.

    A JSON array, or XML with several records, gives a row for each record.
    """
    if parser.format in (None, "workbook"):
        raise InputError("Only CSV, JSON, XML, fixed-width and pattern parsers can read a column.")
    if parser.rejects_to or parser.layouts:
        raise InputError("A parser with `rejects_to` or `layouts` reads files, not a column.")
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
        frame = explode(frame.with_columns(_records(text, parser, names).alias(name)), name)
    else:
        values, faulty, cause = split(parser, text, names)
        parsed = check_rows(
            values, faulty=faulty, culprit=text, explain=lambda t: f"{shorten(t)} {cause}"
        )
        frame = frame.with_columns(parsed.alias(name))
    struct = frame.collect_schema()[name]
    assert isinstance(struct, pl.Struct)
    found = {field: value for field, value, _ in fields(col(name), struct)}
    require_columns([*parser.columns, *parser.schema], list(found), "what it parses")
    kept = [
        convert_field(parser, field, found[field]).alias(field) for field in parser.columns or found
    ]
    return spread(frame.with_columns(pl.struct(kept).alias(name)), name)


def _records(text: pl.Expr, parser: Parser, names: Sequence[str]) -> pl.Expr:
    """For each document, a list of structs of text. A dot in a name leads one level down."""
    find, pluck = (records_in, field_of) if parser.format == "xml" else (_objects_in, _member_of)

    def parse(documents: pl.Series) -> pl.Series:
        counts, columns = [], {name: list[str | None]() for name in names}
        for document in documents:
            records = find(document, parser.record) if document else []
            counts.append(len(records))
            for name, values in columns.items():
                values += [pluck(record, name) for record in records]
        return cut_into_lists(pl.DataFrame(columns, schema=schema).to_struct(), counts)

    schema = dict.fromkeys(names, pl.String)
    return text.map_batches(parse, pl.List(pl.Struct(schema)), is_elementwise=True)


def _objects_in(text: str, record: str | None) -> list[dict[str, Any]]:
    try:
        found = _JSON.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise BadValueError(f"{shorten(text)} cannot be read: {error}.") from None
    if record is not None and isinstance(found, dict):
        found = found.get(record)
    objects = found if isinstance(found, list) else [] if found is None else [found]
    if not all(isinstance(member, dict) for member in objects):
        raise BadValueError(f"{shorten(text)} is neither a JSON object nor an array of them.")
    return objects


def _member_of(record: dict[str, Any], name: str) -> str | None:
    """Text as it is, and any other value as JSON, which a further step may parse."""
    value: Any = record
    for key in [name] if name in record else name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value if value is None or isinstance(value, str) else msgspec.json.encode(value).decode()


def convert_field(parser: Parser, name: str, text: pl.Expr) -> pl.Expr:
    """A field's text as the type that the parser's `schema` gives it. No value is rounded."""
    if parser.null_values:
        text = pl.when(~text.is_in(parser.null_values)).then(text)
    dtype = data_type(parser.schema.get(name, "text"))
    if isinstance(dtype, type):  # A bare decimal takes its scale from a whole column.
        raise InputError(f'Give "{name}" its digits, as in decimal(12,2).')
    if dtype == pl.String:
        return text
    return text.map_batches(
        partial(_convert_batch, parser, name, dtype), dtype, is_elementwise=True
    )


def _convert_batch(parser: Parser, name: str, dtype: pl.DataType, text: pl.Series) -> pl.Series:
    """Convert as the file readers do, but never resolve an ambiguous value from its neighbours."""
    seen = Spellings(words_mean_missing=parser.null_values is None)
    seen.observe(text)
    to = ColumnType(dtype, day_first=parser.day_first)
    try:
        if dtype.is_numeric():
            context = Context({"decimal_comma": bool(parser.decimal_comma)}, [], True)
            to = declared_type(name, dtype, seen, context, inherited=False)
        return convert(name, text, to, seen, row=0)
    except InputError:
        raise BadValueError(
            f'The field "{name}" cannot be read as {dtype}. Correct it, or set null_values, '
            "decimal_comma or day_first."
        ) from None
