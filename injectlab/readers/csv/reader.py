"""CSV, TSV and their kin as cells of text."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, takewhile
from operator import itemgetter
from pathlib import Path

import polars as pl

from injectlab.readers.csv.blocks import BlockParser
from injectlab.readers.csv.dialect import (
    NO_SEPARATOR,
    CsvDialect,
    detect_dialect,
    splittings,
    stated_separator,
)
from injectlab.readers.csv.fences import FENCE_NOTE, without_fence
from injectlab.readers.csv.markdown_tables import MARKDOWN_NOTE, as_delimited, markdown_header
from injectlab.readers.csv.text import COMPRESSED, utf8_blocks
from injectlab.readers.inference.headers import SAMPLE_ROWS, find_header, skipped_note
from injectlab.readers.inference.margins import Margins
from injectlab.readers.inference.preamble import MAX_PREAMBLE_ROWS, may_be_preamble, table_start
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.trailing_zeros import Places
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.options import ReadOptions
from injectlab.readers.streams import one_ahead

_SMALL_BYTES = 2**20  # Starting threads would cost more than they save.
_MAX_COMMENT_LINES = 100_000
_DIALECT_OPTIONS = {"separator", "quote", "escape"}
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def csv_cells(
    path: Path, options: ReadOptions, notes: list[str], margins: Margins | None = None
) -> Cells:
    """The file's rows below its header. Each pass over them may add to `notes`."""
    footer = options.get("skip_footer", 0)  # It counts a closing fence as one of its rows.
    markdown: int | None = None

    def blocks() -> Iterator[bytes]:
        text = utf8_blocks(path, options.get("encoding"), notes, limited=True)
        text = without_fence(text, notes, keep_closing=footer > 0)
        return text if markdown is None else as_delimited(text, markdown)

    is_small = path.stat().st_size < _SMALL_BYTES and path.suffix.lower() not in COMPRESSED
    lines = _first_lines(blocks(), options.get("skip_rows", 0) + SAMPLE_ROWS)
    if not _DIALECT_OPTIONS & options.keys() and (markdown := markdown_header(lines)) is not None:
        notes.append(MARKDOWN_NOTE)
        if "skip_rows" not in options and any(map(bytes.strip, lines[:markdown])):
            notes.append(skipped_note([[line.decode()] for line in lines], markdown))
        options = {"separator": ",", "quote": '"', "skip_rows": markdown, **options}
        lines = _first_lines(blocks(), options["skip_rows"] + SAMPLE_ROWS)
    offset = skipped = 0
    if lines and (stated := stated_separator(lines[0])):
        options, offset = {"separator": stated, **options}, len(lines.pop(0))
    remarks: list[str] = []
    dialect = detect_dialect(lines, options, remarks)
    if "skip_rows" not in options and _may_start_with_notes(lines, dialect):
        preamble = _preamble(lambda: _skip_bytes(offset, blocks()), options)
        if skipped := len(preamble):  # As lines, since a quote in a note need not be closed.
            notes.append(skipped_note([[line.decode()] for line in preamble], skipped))
            offset += sum(map(len, preamble))
            lines, remarks = _first_lines(_skip_bytes(offset, blocks()), SAMPLE_ROWS), []
            options = {**options, "skip_rows": 0}
            dialect = detect_dialect(lines, options, remarks)
    notes += remarks
    reader = dialect.reader(lines, strict=False)
    sample = [(row, reader.line_num) for row in reader]
    rows = [row for row, _ in sample]
    if margins:
        margins.check_title(rows, options)
    header = find_header(rows, options, notes)
    offset += sum(map(len, lines[: sample[header.end - 1][1]])) if header.end else 0
    extra_fields = any(len(row) > len(header.names) for row, _ in sample[header.end :])
    header = replace(header, end=header.end + skipped)
    plain: dict[str, pl.DataType | None] = {}
    places: dict[str, Places] = {}

    def frames() -> Iterator[pl.DataFrame]:
        parser = BlockParser(
            dialect, header, extra_fields=extra_fields, footer=footer, plain=plain, places=places
        )
        if is_small:
            yield from parser.frames(_skip_bytes(offset, blocks()), parallel=False)
        else:
            yield from one_ahead(parser.frames(_skip_bytes(offset, blocks())))
        if parser.short_row is not None:
            notes.append(f"Rows with too few fields, first row {parser.short_row:,}, were padded.")
        if parser.swallowing_row is not None and "quote" not in options:
            notes.append(
                f"Row {parser.swallowing_row:,} has a value in quotes whose lines look like rows. "
                'If they are, set quote="".'
            )

    return Cells(
        lambda: data_rows(frames, header, options, notes, margins, lines_below=FENCE_NOTE in notes),
        point_is_usual=dialect.separator != ";",
        optional=header.unnamed,
        plain=plain,
        places=places,
    )


def _may_start_with_notes(lines: list[bytes], dialect: CsvDialect) -> bool:
    if dialect.separator == NO_SEPARATOR:
        return bool(lines)
    return may_be_preamble(list(dialect.reader(lines, strict=False)))


def _preamble(blocks: Callable[[], Iterator[bytes]], options: ReadOptions) -> list[bytes]:
    """The lines above the table: notes of any form, or else comments."""
    lines = _first_lines(blocks(), MAX_PREAMBLE_ROWS)
    for rows in splittings(lines, options):
        if start := table_start(rows):
            return lines[:start]
    if not lines[0].startswith(b"#"):
        return []
    lines = _first_lines(blocks(), _MAX_COMMENT_LINES)
    comments = list(takewhile(lambda line: line.startswith(b"#") or line.isspace(), lines))
    below = lines[len(comments) :][:SAMPLE_ROWS]
    if len(below) < 2 or (dialect := detect_dialect(below, options, [])).separator == NO_SEPARATOR:
        return []
    mark = dialect.separator.encode()  # A first line that is as wide as the table is its header.
    return comments if mark == b" " or lines[0].count(mark) != below[0].count(mark) else []


def _first_lines(blocks: Iterator[bytes], most: int) -> list[bytes]:
    lines: list[bytes] = []
    for block in blocks:
        lines += map(itemgetter(0), islice(_LINE.finditer(block), most - len(lines)))
        if len(lines) == most:
            break
    return lines


def _skip_bytes(offset: int, blocks: Iterator[bytes]) -> Iterator[bytes]:
    for block in blocks:
        if offset < len(block):
            yield block[offset:]
        offset = max(0, offset - len(block))
