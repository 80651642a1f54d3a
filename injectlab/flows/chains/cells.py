"""Cells of text to a typed table, by a parser's options."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import cast

import msgspec
import polars as pl

from injectlab.flows.chains.definitions import Parser
from injectlab.readers import ReadOptions
from injectlab.readers.combining import Partition, combine_cells
from injectlab.readers.inference.typed_table import Cells, TextTable
from injectlab.readers.streams import materialize
from injectlab.tables.columns import cols, require_columns


def read_options(parser: Parser) -> ReadOptions:
    """The parser's options under the names that the file readers know."""
    given = msgspec.json.decode(msgspec.json.encode(parser))
    given |= {"format": "excel"} if parser.format == "workbook" else {}
    given |= {"table": parser.record} if parser.record else {}
    known = {name: given[name] for name in ReadOptions.__annotations__ if name in given}
    return cast(ReadOptions, known)


def typed_table(
    parser: Parser, parts: Mapping[Path, Cells], partitions: Sequence[Partition], notes: list[str]
) -> pl.LazyFrame:
    """The files' cells as one table, with each type chosen over all the files."""
    parts = {path: _never_empty(parser, cells) for path, cells in parts.items()}
    cells = next(iter(parts.values()))
    if len(parts) > 1:
        cells = combine_cells(parts, partitions, notes)
    table = TextTable(cells, read_options(parser))
    frame = table.store(materialize)
    notes += table.notes()
    return frame


def chosen_columns(parser: Parser, frame: pl.LazyFrame, source: str) -> pl.LazyFrame:
    require_columns(parser.columns, frame.collect_schema().names(), source)
    return frame.select(cols(parser.columns)) if parser.columns else frame


def _never_empty(parser: Parser, cells: Cells) -> Cells:
    """A delivery with no records still has the columns that were declared."""
    declared = pl.DataFrame(schema=dict.fromkeys([*parser.columns, *parser.schema], pl.String))

    def batches() -> Iterator[pl.DataFrame]:
        found = iter(cells.batches())
        yield next(found, declared)
        yield from found

    return replace(cells, batches=batches)
