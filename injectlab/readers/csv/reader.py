"""CSV, TSV and their kin as cells of text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from operator import itemgetter
from pathlib import Path

import polars as pl

from injectlab.readers.csv.blocks import BlockParser
from injectlab.readers.csv.dialect import detect_dialect, splittings, stated_separator
from injectlab.readers.csv.text import COMPRESSED, utf8_blocks
from injectlab.readers.inference.headers import SAMPLE_ROWS, find_header
from injectlab.readers.inference.preamble import MAX_PREAMBLE_ROWS, may_be_preamble, past_preamble
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.options import ReadOptions
from injectlab.readers.streams import one_ahead

_SMALL_BYTES = 2**20  # Starting threads would cost more than they save.
_LINE = re.compile(rb"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")


def csv_cells(path: Path, options: ReadOptions, notes: list[str]) -> Cells:
    """The file's rows below its header. Each pass over them may add to `notes`."""
    blocks = partial(utf8_blocks, path, options.get("encoding"), notes, limited=True)
    is_small = path.stat().st_size < _SMALL_BYTES and path.suffix.lower() not in COMPRESSED
    lines = _first_lines(blocks(), options.get("skip_rows", 0) + SAMPLE_ROWS)
    offset = skipped = 0
    if lines and (stated := stated_separator(lines[0])):
        options, offset = {"separator": stated, **options}, len(lines.pop(0))
    remarks: list[str] = []
    dialect = detect_dialect(lines, options, remarks)
    if "skip_rows" not in options and may_be_preamble(list(dialect.reader(lines, strict=False))):
        more = _first_lines(_skip_bytes(offset, blocks()), MAX_PREAMBLE_ROWS)
        options = past_preamble(splittings(more, options), options, notes)
        if start := options.get("skip_rows"):
            # The notes are skipped as lines, since a quote in them need not be closed.
            offset += sum(map(len, more[:start]))
            lines, remarks, skipped = more[start : start + SAMPLE_ROWS], [], start
            options = {**options, "skip_rows": 0}
            dialect = detect_dialect(lines, options, remarks)
    notes += remarks
    reader = dialect.reader(lines, strict=False)
    sample = [(row, reader.line_num) for row in reader]
    header = find_header([row for row, _ in sample], options, notes)
    offset += sum(map(len, lines[: sample[header.end - 1][1]])) if header.end else 0
    extra_fields = any(len(row) > len(header.names) for row, _ in sample[header.end :])
    header = replace(header, end=header.end + skipped)
    plain: dict[str, pl.DataType | None] = {}

    def frames() -> Iterator[pl.DataFrame]:
        footer = options.get("skip_footer", 0)
        parser = BlockParser(dialect, header, extra_fields=extra_fields, footer=footer, plain=plain)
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
        lambda: data_rows(frames(), header, options, notes),
        point_is_usual=dialect.separator != ";",
        optional=header.unnamed,
        plain=plain,
    )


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
