"""Parsers: files to a table. Each file is read once, and types are chosen over whole columns."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

import msgspec
import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.column_parsers import convert_field
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.failures import BadValueError
from injectlab.flows.chains.lines import line_cells
from injectlab.flows.chains.registry import load_entry_point
from injectlab.flows.chains.strict_csv import scan_strict
from injectlab.flows.chains.xml_records import xml_cells
from injectlab.readers import ReadOptions, read
from injectlab.readers.combining import combine_cells, combine_frames
from injectlab.readers.csv.text import is_hidden, open_file
from injectlab.readers.files import SUFFIXES, partitions, source_files
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.readers.options import data_type
from injectlab.readers.read_source import as_frame, name_file_in_errors, reading_file
from injectlab.readers.streams import materialize
from injectlab.tables.columns import col, cols, require_columns


def parse(
    parser: Parser, location: str, parameters: Mapping[str, object], notes: list[str]
) -> pl.LazyFrame:
    """A file, a folder or a pattern as one table. What was assumed is added to `notes`.

    Parquet and strict CSV are scanned by the plan itself. All else is read here, to a spool.
    """
    files = files_at(location, parser)
    if parser.entry_point is not None:
        return concat_files(
            {path: _by_python(parser.entry_point, path, parameters) for path in files}, notes
        )
    if parser.format is None and all(map(_is_xml, files)):
        parser = msgspec.structs.replace(parser, format="xml")
    if parser.strict:
        frame = concat_files({path: _strict_csv(parser, path) for path in files}, notes)
    elif parser.format in ("xml", "fixed", "pattern"):
        frame = _by_own_reader(parser, files, location, notes)
    else:
        frame = _by_file_readers(parser, files, location, notes)
    require_columns(parser.columns, frame.collect_schema().names(), f'"{location}"')
    return frame.select(cols(parser.columns)) if parser.columns else frame


def files_at(location: str, parser: Parser | None = None) -> list[Path]:
    """List the files at a location. A folder may also hold XML, or any text for a line parser."""
    folder = Path(location).expanduser()
    if location and folder.is_dir():
        found = [
            p for p in folder.rglob("*") if p.is_file() and not is_hidden(p.relative_to(folder))
        ]
        if parser is None or parser.format in (None, "xml"):
            found = list(filter(_is_xml, found))
        elif parser.format not in ("fixed", "pattern"):
            found = []
        if found:
            return sorted(found)
    return source_files(location, [])


def _is_xml(path: Path) -> bool:
    return ".xml" in map(str.lower, path.suffixes[-2:])


def concat_files(parts: Mapping[Path, pl.LazyFrame], notes: list[str]) -> pl.LazyFrame:
    """Several files' tables, one after the other, with their columns matched by name."""
    if len(parts) == 1:
        return next(iter(parts.values()))
    return combine_frames(parts, [{} for _ in parts], notes)


def cast_strictly(parser: Parser, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Type those columns of a strict parser's `schema` that are still text."""

    def convert(name: str) -> pl.Expr:
        dtype = data_type(parser.schema[name])
        if dtype == pl.Date:
            return _iso_date(col(name))
        if _is_plain(dtype) and not parser.decimal_comma:
            return col(name).cast(dtype)
        return convert_field(parser, name, col(name))

    schema = frame.collect_schema()
    require_columns(parser.schema, schema.names(), "the file")
    return frame.with_columns(convert(name) for name in parser.schema if schema[name] == pl.String)


def _iso_date(text: pl.Expr) -> pl.Expr:
    def refuse_short_years(days: pl.Series) -> pl.Series:
        if (days < date(100, 1, 1)).any():  # To Polars, 03-04-24 is a day in the year 3.
            raise BadValueError("A date is not written as YYYY-MM-DD. Remove `strict`.")
        return days

    days = text.str.to_date("%Y-%m-%d", cache=False)
    return days.map_batches(refuse_short_years, pl.Date, is_elementwise=True)


def _is_plain(dtype: pl.DataType) -> bool:
    """Whether Polars can parse the type safely. It guesses date orders and rounds decimals."""
    return dtype.is_integer() or dtype.is_float()


def _by_python(entry_point: str, path: Path, parameters: Mapping[str, object]) -> pl.LazyFrame:
    with open_file(path, unzip=False) as file:
        return as_frame(load_entry_point("parser", entry_point)(file, **parameters))


def _strict_csv(parser: Parser, path: Path) -> pl.LazyFrame:
    declared = {name: data_type(dtype) for name, dtype in parser.schema.items()}
    plain = {name: dtype for name, dtype in declared.items() if _is_plain(dtype)}
    return cast_strictly(parser, scan_strict(parser, path, plain))


def _by_file_readers(
    parser: Parser, files: list[Path], location: str, notes: list[str]
) -> pl.LazyFrame:
    options = _options(parser)
    # The readers number the columns of a file without a header.
    numbered = [f"column_{number}" for number in range(1, len(parser.columns) + 1)]
    names = dict(zip(parser.columns, numbered, strict=True)) if parser.header is False else {}
    if parser.schema:
        options["schema"] = {names.get(name, name): kind for name, kind in parser.schema.items()}
    in_place = all(path.suffix.lower()[1:] in SUFFIXES["parquet"] for path in files)
    with read(location, **options) as reading:
        frame = reading.frame if in_place and not options else reading.store(materialize)
        notes += reading.notes
    if names and len(names) != (found := len(frame.collect_schema())):
        raise InputError(f'"{location}" has {found} columns, but `columns` names {len(names)}.')
    return frame.rename({number: name for name, number in names.items()})


def _by_own_reader(
    parser: Parser, files: list[Path], location: str, notes: list[str]
) -> pl.LazyFrame:
    with TemporaryDirectory() as scratch:
        parts = {
            path: _xml_cells(parser, path, Path(scratch, str(number)))
            if parser.format == "xml"
            else _line_cells(parser, path, notes)
            for number, path in enumerate(files)
        }
        cells = parts[files[0]]
        if len(files) > 1:
            cells = combine_cells(parts, partitions(files, location), notes)
        table = TextTable(cells, _options(parser))
        frame = table.store(materialize)
        notes += table.notes()
        return frame


def _xml_cells(parser: Parser, path: Path, spool: Path) -> Cells:
    with reading_file(path), open_file(path) as file:
        cells = xml_cells(file, spool, parser.record, parser.lists)
    # A delivery with no records still has the columns that were declared.
    declared = pl.DataFrame(schema=dict.fromkeys([*parser.columns, *parser.schema], pl.String))

    def batches() -> Iterator[pl.DataFrame]:
        found = iter(cells.batches())
        yield next(found, declared)
        yield from found

    return replace(cells, batches=batches)


def _line_cells(parser: Parser, path: Path, notes: list[str]) -> Cells:
    with reading_file(path):
        return name_file_in_errors(line_cells(parser, path, notes), path)


def _options(parser: Parser) -> ReadOptions:
    """The parser's options under the names that the file readers know."""
    given = msgspec.json.decode(msgspec.json.encode(parser))
    given |= {"format": "excel"} if parser.format == "workbook" else {}
    given |= {"table": parser.record} if parser.record else {}
    known = {name: given[name] for name in ReadOptions.__annotations__ if name in given}
    return cast(ReadOptions, known)
