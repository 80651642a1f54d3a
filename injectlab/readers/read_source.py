"""The readers' entry point, which picks the reader for a frame, a file, a folder or a database."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import filterfalse
from pathlib import Path
from typing import Protocol, TypeAlias, Unpack

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.columnar import arrow_file_frame, parquet_frame
from injectlab.readers.combining import FileNotes, combine_cells, combine_frames
from injectlab.readers.csv.text import shows_utf8, wrong_encoding
from injectlab.readers.databases.connect import connect, is_database_uri
from injectlab.readers.excel.sheets import OpenWorkbook
from injectlab.readers.files import format_of, partitions, refuse_replaced, source_files
from injectlab.readers.frames import from_frame
from injectlab.readers.inference.margins import Margins
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.readers.lakes.snapshot import read_lake
from injectlab.readers.options import Habits, ReadOptions, checked, refuse_unused
from injectlab.readers.result import Reading, Shape
from injectlab.readers.statistics import StatisticsFile
from injectlab.readers.streams import MAX_MEMORY_BYTES, Spool, materialize
from injectlab.wording import count

_TEXT_FORMATS = ("csv", "json", "jsonl")


class ArrowStream(Protocol):
    """A pandas frame, an Arrow table or reader, or anything else that exports Arrow."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...


Data: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | ArrowStream


@contextmanager
def read(
    data: Data,
    *,
    like: pl.Schema | None = None,
    habits: Habits | None = None,
    margins: Margins | None = None,
    skip: Callable[[Path], bool] = lambda _: False,
    **options: Unpack[ReadOptions],
) -> Iterator[Reading]:
    """Read a path, a folder, a pattern, a database URI or a frame.

    Text is read with the types of `like`, the schema of a table that it will be added to.
    `habits` says how that table's first load read ambiguous values, such as 03/04/2024.
    `margins` says which options are that load's, so that they yield to a file that differs.
    Files that `skip` accepts are not read; if that is all of them, the frame has no columns.
    """
    options = checked(options)
    notes: list[str] = []
    with ExitStack() as stack:
        if not isinstance(data, str | os.PathLike):
            refuse_unused(options, "frame")
            frame = from_frame(
                data, notes, stack.enter_context(Spool(MAX_MEMORY_BYTES)), like or ()
            )
            yield Reading(_apply_options(frame, options), notes)
        elif is_database_uri(location := os.fspath(data)):
            yield _read_database(location, options, like, stack)
        elif (lake := read_lake(location)) is not None:
            refuse_unused(options, "Delta or Iceberg")
            yield Reading(_apply_options(lake, options))
        elif not (files := list(filterfalse(skip, _files(location, options, notes)))):
            yield Reading(pl.LazyFrame())
        elif len(files) == 1 and _format(files[0], options) == "sqlite":
            reading = _read_database(str(files[0]), options, like, stack)
            reading.files = files
            yield reading
        else:
            stack.enter_context(refuse_replaced(files))
            file_notes = FileNotes(notes, files)
            shapes: dict[Path, Shape] = {}
            rows = _read_files(location, options, margins or Margins(), file_notes, shapes, stack)
            typed = (
                TextTable(rows, options, like, habits)
                if isinstance(rows, Cells)
                else _apply_options(rows, options)
            )
            reading = Reading(typed, file_notes, files)
            reading.shapes, reading.descriptions = shapes, file_notes.descriptions
            yield reading


def as_frame(data: Data) -> pl.LazyFrame:
    """Return a Polars frame as it is. Copy a pandas frame or Arrow stream to a temporary file."""
    if isinstance(data, pl.DataFrame | pl.LazyFrame):
        return data.lazy()
    with read(data) as reading:
        return reading.store(materialize)


@contextmanager
def reading_file(path: Path) -> Iterator[None]:
    """Put the file's name in front of any error that reading it raises."""
    try:
        yield
    except BadContentError as error:
        raise error.with_prefix(f'"{path}" cannot be read. ') from error.__cause__
    except InputError as error:
        raise InputError(f'"{path}" cannot be read. {error}') from error.__cause__
    except UnicodeDecodeError as error:
        cause = wrong_encoding(error.encoding, error)
        raise InputError(f'"{path}" cannot be read. {cause}') from None
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise BadContentError(
            f'"{path}" cannot be read: ', cause, ". It may be damaged, or in another format."
        ) from error


def name_file_in_errors(cells: Cells, path: Path) -> Cells:
    """Apply `reading_file` to each later pass over the cells."""

    def batches() -> Iterator[pl.DataFrame]:
        with reading_file(path):
            yield from cells.batches()

    return replace(cells, batches=batches)


def _read_database(
    location: str, options: ReadOptions, like: pl.Schema | None, stack: ExitStack
) -> Reading:
    refuse_unused(options, "database")
    if "table" in options and "query" in options:
        raise InputError("Give table or query, not both.")
    database = stack.enter_context(connect(location))
    query = options.get("query") or database.table(options.get("table")).select
    return stack.enter_context(database.reading(query, (), options, like))


def _files(location: str, options: ReadOptions, notes: list[str]) -> list[Path]:
    return source_files(location, notes, has_format="format" in options)


def _format(path: Path, options: ReadOptions) -> str:
    with reading_file(path):
        return format_of(path, options.get("format"))


def _read_files(
    location: str,
    options: ReadOptions,
    margins: Margins,
    file_notes: FileNotes,
    shapes: dict[Path, Shape],
    stack: ExitStack,
) -> Cells | pl.LazyFrame:
    files, notes = list(file_notes.by_file), file_notes.general
    parts = {
        path: _read_file(
            path,
            options,
            margins,
            file_notes,
            stack.enter_context(Spool(MAX_MEMORY_BYTES / len(files))),
        )
        for path in file_notes.by_file
    }
    keys = partitions(files, location)
    if len(files) == 1 and not keys[0]:
        return parts[files[0]]
    parts = {path: _measured(path, part, shapes) for path, part in parts.items()}
    notes.insert(0, f"Read {count(len(files), 'file')}.")
    cells = {path: part for path, part in parts.items() if isinstance(part, Cells)}
    frames = {path: part for path, part in parts.items() if isinstance(part, pl.LazyFrame)}
    if cells and frames:
        raise InputError(f'"{location}" matches files of different formats. Narrow the pattern.')
    if cells:
        return combine_cells(cells, keys, notes)
    return combine_frames(frames, keys, notes, declared=options.get("schema", {}))


def _measured(
    path: Path, part: Cells | pl.LazyFrame, shapes: dict[Path, Shape]
) -> Cells | pl.LazyFrame:
    """Put a file's shape in `shapes`: that of a frame at once, that of cells as they are read."""
    if isinstance(part, pl.LazyFrame):
        with reading_file(path):
            height = part.select(pl.len()).collect().item()
        shapes[path] = Shape(height, frozenset(part.collect_schema()))
        return part

    def batches() -> Iterator[pl.DataFrame]:
        rows, columns = 0, set[str]()
        for batch in part.batches():
            rows, columns = rows + batch.height, columns.union(batch.columns)
            yield batch
        shapes[path] = Shape(rows, frozenset(columns - part.optional))

    return replace(part, batches=batches)


def _read_file(
    path: Path, options: ReadOptions, margins: Margins, file_notes: FileNotes, spool: Spool
) -> Cells | pl.LazyFrame:
    """Read one file. The readers for text formats are imported on first use."""
    kind, notes = _format(path, options), file_notes.by_file[path]
    refuse_unused(options, kind)
    with reading_file(path):
        if "encoding" in margins.remembered and kind in _TEXT_FORMATS and shows_utf8(path):
            notes.append("Read as UTF-8, as its bytes show (encoding).")
            options = {**options, "encoding": "utf-8"}
        match kind:
            case "parquet":
                return parquet_frame(path)
            case "arrow":
                return arrow_file_frame(path, spool)
            case "stata" | "spss" | "sas":
                file = StatisticsFile(path, options)
                file_notes.descriptions |= file.descriptions
                return file.frame(notes, spool)
            case "csv":
                from injectlab.readers.csv.reader import csv_cells

                cells = csv_cells(path, options, notes, margins)
            case "json" | "jsonl":
                from injectlab.readers.json.cells import json_cells

                cells = json_cells(path, options, notes, spool, lines=kind == "jsonl")
            case "excel":
                cells = OpenWorkbook(path).cells(options, notes, margins)
            case _:
                raise InputError("Databases are loaded one at a time.")

    return name_file_in_errors(cells, path)


def _apply_options(frame: pl.LazyFrame, options: ReadOptions) -> pl.LazyFrame | TextTable:
    """Apply the options, such as `schema`, to rows that already have types."""

    def batches() -> Iterator[pl.DataFrame]:
        yield frame.clear().collect()
        yield from frame.collect_batches()

    if options.keys() <= {"format"}:
        return frame
    return TextTable(Cells(batches, types=frame.collect_schema()), options)
