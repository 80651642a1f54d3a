"""Parsing that follows each record from its line, to sort it into a layout or to reject it."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import polars as pl

from injectlab.flows.chains.cells import chosen_columns, read_options, typed_table
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.layouts import LayoutFile, with_keys
from injectlab.flows.chains.records import read_records
from injectlab.flows.chains.rejects import reject_bad_values, rejected_within, tolerated
from injectlab.flows.chains.xml_spellings import TypedCells
from injectlab.flows.chains.xml_structure import XmlStructure
from injectlab.readers.combining import Partition
from injectlab.readers.read_source import reading_file
from injectlab.wording import count

T = TypeVar("T")


@dataclass(frozen=True)
class ParsedFiles:
    """What a parser makes of its files.

    Attributes:
        tables: The table of each layout. A parser without layouts has one, under None.
        rejects: The file, line, reason and text of each bad record.
        structures: That of each XML file.
        typed: The text of the XML files, with the values that were made of it.
    """

    tables: Mapping[str | None, pl.LazyFrame]
    rejects: pl.LazyFrame | None = None
    structures: Sequence[XmlStructure] = ()
    typed: Sequence[TypedCells] = ()

    def then(self, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "ParsedFiles":
        return replace(self, tables={name: change(table) for name, table in self.tables.items()})


def parse_with_rejects(
    parser: Parser, files: Mapping[Path, Partition], notes: list[str]
) -> ParsedFiles:
    """One table, typed as if the files had never held their bad records."""
    parts, rejected, structures = {}, {}, []
    with ExitStack() as stack:
        for path in files:
            records = read_records(parser, path, notes, stack)
            structures += records.structures
            with reading_file(path):
                reject_bad_values(records, read_options(parser), tolerated(parser, [records]))
                parts[path], rejected[path] = records.cells, rejected_within(parser, [records])
        table = typed_table(parser, parts, list(files.values()), notes)
        typed = [TypedCells(parts.values(), table, parser.schema, stack)] if structures else []
    table = chosen_columns(parser, table, "its input")
    return ParsedFiles({None: table}, _report(rejected, notes), structures, typed)


def parse_layouts(parser: Parser, files: Mapping[Path, Partition], notes: list[str]) -> ParsedFiles:
    """A table for each layout."""
    parsers = {name: parser.for_layout(name) for name in parser.layouts}
    parts, rejected = {}, {}
    tables: dict[str | None, pl.LazyFrame] = {}
    with ExitStack() as stack:
        for path in files:
            with reading_file(path):
                file = parts[path] = LayoutFile(parser, path, notes, stack)
                every = [*file.records.values(), file.unmatched]
                for name, records in file.records.items():
                    reject_bad_values(
                        records, read_options(parsers[name]), tolerated(parser, every)
                    )
                file.reject_orphans()
                rejected[path] = rejected_within(parser, every)
        for name, own in parsers.items():
            cells = {path: file.records[name].cells for path, file in parts.items()}
            table = typed_table(own, cells, list(files.values()), notes)
            tables[name] = with_keys(table, name, _by_name(parts))
    return ParsedFiles(tables, _report(rejected, notes))


def _report(rejected: Mapping[Path, pl.DataFrame], notes: list[str]) -> pl.LazyFrame:
    rows = pl.concat(
        bad.select(pl.lit(name).alias("file"), pl.all()) for name, bad in _by_name(rejected).items()
    )
    for file, line, reason, _ in rows.head(1).iter_rows():
        first = f'The first is on line {line:,} of "{file}": {reason}.'
        notes.append(f"Rejected {count(rows.height, 'record')}. {first}")
    return rows.lazy()


def _by_name(by_path: Mapping[Path, T]) -> dict[str, T]:
    """Name each file by its path below the folder that holds them all."""
    folder = os.path.commonpath([path.parent for path in by_path])
    return {str(path.relative_to(folder)): value for path, value in by_path.items()}
