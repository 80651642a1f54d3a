"""Parsers: files to a table. Each file is read once, and types are chosen over whole columns."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from datetime import date
from functools import partial
from itertools import chain
from pathlib import Path

import msgspec
import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.cells import chosen_columns, read_options, typed_table
from injectlab.flows.chains.column_parsers import convert_field
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.deliveries import ParsedFiles, parse_layouts, parse_with_rejects
from injectlab.flows.chains.failures import BadValueError
from injectlab.flows.chains.lines import line_cells
from injectlab.flows.chains.registry import load_entry_point
from injectlab.flows.chains.strict_csv import scan_strict
from injectlab.flows.chains.xml_spellings import TypedCells
from injectlab.flows.chains.xml_structure import XmlStructure
from injectlab.flows.chains.xml_tables import read_xml
from injectlab.readers import read
from injectlab.readers.combining import Partition, combine_frames
from injectlab.readers.csv.text import is_hidden, open_file
from injectlab.readers.files import SUFFIXES, partitions, source_files
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.options import data_type
from injectlab.readers.read_source import as_frame, name_file_in_errors, reading_file
from injectlab.readers.streams import lazy_batches, materialize
from injectlab.tables.columns import col, require_columns

MAX_MEMORY_BYTES = 256 * 2**20

Keep = Callable[[pl.LazyFrame], pl.LazyFrame]


def parse(
    parser: Parser, locations: Sequence[str], parameters: Mapping[str, object], notes: list[str]
) -> ParsedFiles:
    """Parse files, folders and patterns together. What was assumed is added to `notes`.

    Parquet and strict CSV are scanned by the plan itself. All else is read here, once.
    """
    if parser.layouts or parser.rejects_to:
        files: dict[Path, Partition] = {}
        for location in locations:
            paths = files_at(location, parser)
            files |= zip(paths, partitions(paths, location), strict=True)
        return (parse_layouts if parser.layouts else parse_with_rejects)(parser, files, notes)
    structures: list[XmlStructure] = []
    typed: list[TypedCells] = []
    keep = partial(_keep, MAX_MEMORY_BYTES // len(locations))
    parts = {
        Path(at): _parse_location(parser, at, parameters, keep, notes, structures, typed)
        for at in locations
    }
    return ParsedFiles({None: _concat_files(parts, notes)}, structures=structures, typed=typed)


def _parse_location(
    parser: Parser,
    location: str,
    parameters: Mapping[str, object],
    keep: Keep,
    notes: list[str],
    structures: list[XmlStructure],
    typed: list[TypedCells],
) -> pl.LazyFrame:
    files = files_at(location, parser)
    if parser.entry_point is not None:
        return _concat_files(
            {path: _by_python(parser.entry_point, path, parameters) for path in files}, notes
        )
    if parser.format is None and all(map(_is_xml, files)):
        parser = msgspec.structs.replace(parser, format="xml")
    if parser.strict:
        frame = _concat_files({path: _strict_csv(parser, path) for path in files}, notes)
    elif parser.format == "xml":
        with ExitStack() as stack:
            documents = {path: read_xml(parser, path, stack) for path in files}
            structures += [document.structure for document in documents.values()]
            cells = {path: document.cells for path, document in documents.items()}
            frame = typed_table(parser, cells, partitions(files, location), notes)
            typed.append(TypedCells(cells.values(), frame, parser.schema, stack))
    elif parser.format in ("fixed", "pattern"):
        cells = {path: _line_cells(parser, path, notes) for path in files}
        frame = typed_table(parser, cells, partitions(files, location), notes)
    else:
        frame = _by_file_readers(parser, files, location, keep, notes)
    return chosen_columns(parser, frame, f'"{location}"')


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


def _concat_files(parts: Mapping[Path, pl.LazyFrame], notes: list[str]) -> pl.LazyFrame:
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
    parser: Parser, files: list[Path], location: str, keep: Keep, notes: list[str]
) -> pl.LazyFrame:
    options = read_options(parser)
    # The readers number the columns of a file without a header.
    numbered = [f"column_{number}" for number in range(1, len(parser.columns) + 1)]
    names = dict(zip(parser.columns, numbered, strict=True)) if parser.header is False else {}
    if parser.schema:
        options["schema"] = {names.get(name, name): kind for name, kind in parser.schema.items()}
    in_place = all(path.suffix.lower()[1:] in SUFFIXES["parquet"] for path in files)
    with read(location, **options) as reading:
        frame = reading.frame if in_place and not options else reading.store(keep)
        notes += reading.notes
    if names and len(names) != (found := len(frame.collect_schema())):
        raise InputError(f'"{location}" has {found} columns, but `columns` names {len(names)}.')
    return frame.rename({number: name for name, number in names.items()})


def _keep(memory: int, frame: pl.LazyFrame) -> pl.LazyFrame:
    """Run `frame` now. Its rows go to a temporary file only if they exceed `memory` bytes."""
    schema, batches = frame.collect_schema(), iter(frame.collect_batches())
    held = [schema.to_frame()]
    for batch in batches:
        held.append(batch)
        if (memory := memory - int(batch.estimated_size())) < 0:
            return materialize(lazy_batches(lambda: chain(held, batches), schema))
    return pl.concat(held, rechunk=False).lazy()


def _line_cells(parser: Parser, path: Path, notes: list[str]) -> Cells:
    with reading_file(path):
        return name_file_in_errors(line_cells(parser, path, notes), path)
