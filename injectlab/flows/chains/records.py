"""A file's records as text, each with its line, so that bad ones can be set aside."""

import csv
import json
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from injectlab.flows.chains.cells import read_options
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.lines import data_lines, line_header, split
from injectlab.flows.chains.xml_structure import XmlStructure
from injectlab.flows.chains.xml_tables import XmlFile, read_xml
from injectlab.readers import ReadOptions
from injectlab.readers.csv.dialect import CsvDialect, detect_dialect, stated_separator
from injectlab.readers.csv.fences import FENCE_NOTE, without_fence
from injectlab.readers.csv.text import utf8_blocks
from injectlab.readers.inference.headers import SAMPLE_ROWS, TableHeader, find_header
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.typed_table import Cells
from injectlab.readers.json.cells import json_cells
from injectlab.readers.read_source import reading_file
from injectlab.readers.streams import Spool
from injectlab.wording import count

SOURCE = pl.Schema({"line": pl.Int64, "reason": pl.String, "record": pl.String})
_BATCH_ROWS = 50_000


class FileRecords:
    """The records of one layout in one file. They are spooled until `stack` is closed.

    Attributes:
        cells: The fields of the records that are still in.
        rejected: The others, as frames of `SOURCE`.
        total: How many there are of both.
        structures: That of the file, if it is XML.
    """

    def __init__(self, stack: ExitStack) -> None:
        self._fields, self._sources = stack.enter_context(Spool()), stack.enter_context(Spool())
        self._sources.add(SOURCE.to_frame())
        self.cells = Cells(lambda: self._fields)
        self.sources = self._sources.frame
        self.rejected = [SOURCE.to_frame()]
        self.total = 0
        self.structures: list[XmlStructure] = []

    def add(self, sources: pl.DataFrame, fields: pl.DataFrame | None = None) -> None:
        """Add records. Those with a `reason` are malformed, and have no row in `fields`."""
        self.total += sources.height
        self.rejected.append(sources.drop_nulls("reason"))
        self._sources.add(sources.filter(pl.col("reason").is_null()))
        if fields is not None:
            self._fields.add(fields)

    def add_lines(self, parser: Parser, names: list[str], lines: pl.DataFrame) -> None:
        """Split numbered lines into their fields, and add them."""
        values, faulty, cause = split(parser, pl.col("line"), names)
        sources = lines.select(
            line=pl.col("number").cast(pl.Int64),
            reason=pl.when(faulty).then(pl.lit(f"The line {cause}")),
            record="line",
        )
        self.add(sources, lines.filter(~faulty).select(values).to_series().struct.unnest())

    def end_above_total(self, names: list[str], notes: list[str]) -> None:
        """Treat a total in the last record as `load_table` does. It is not a bad record."""
        last = self.sources().select(pl.col("line").max()).collect().item() or 0
        below = sum(int((frame["line"] > last).sum()) for frame in self.rejected)
        header = TableHeader(names, frozenset(), 0)
        options: ReadOptions = {"header": True, "keep_empty_rows": True}  # Rows keep their places.
        rows = partial(data_rows, self.cells.batches, header, options, notes)
        self.cells = replace(
            self.cells, batches=partial(rows, lines_below=below + (FENCE_NOTE in notes))
        )

    def reject(self, reasons: pl.Series) -> None:
        """Take out records. `reasons` has a value for each that is in, and null lets it stay."""
        stays, cells, sources = reasons.is_null(), self.cells, self.sources().head(len(reasons))
        if stays.all():
            return
        self.rejected.append(sources.with_columns(reason=reasons).filter(~stays).collect())

        def batches() -> Iterator[pl.DataFrame]:
            start = 0
            for batch in cells.batches():
                yield batch.filter(stays.slice(start, batch.height))
                start += batch.height

        self.cells, self.sources = replace(cells, batches=batches), lambda: sources.filter(stays)


def read_records(parser: Parser, path: Path, notes: list[str], stack: ExitStack) -> FileRecords:
    """The records of a file that has one layout, with the malformed ones rejected."""
    if parser.format == "xml":
        return _xml_records(read_xml(parser, path, stack), stack)
    read = {"csv": _csv_records, "jsonl": _jsonl_records}.get(str(parser.format), _line_records)
    with reading_file(path):
        return read(parser, path, notes, stack)


def _xml_records(file: XmlFile, stack: ExitStack) -> FileRecords:
    """A record's text is its fields as JSON."""
    records = FileRecords(stack)
    for fields in file.cells.batches():
        lines = file.lines[records.total : records.total + fields.height]
        texts = fields.to_struct().struct.json_encode()
        records.add(pl.DataFrame({"line": list(lines), "reason": None, "record": texts}, SOURCE))
    records.cells, records.structures = file.cells, [file.structure]
    return records


def _line_records(parser: Parser, path: Path, notes: list[str], stack: ExitStack) -> FileRecords:
    """Lines of fixed width, or that a pattern or a delimiter splits."""
    records, header = FileRecords(stack), line_header(parser, path, notes)
    for lines in data_lines(parser, path, header.end, notes):
        records.add_lines(parser, header.names, lines)
    if parser.skip_footer is None:
        records.end_above_total(header.names, notes)
    records.cells = replace(records.cells, optional=header.unnamed)
    return records


def _jsonl_records(parser: Parser, path: Path, notes: list[str], stack: ExitStack) -> FileRecords:
    """The reader of `load_table` gets a copy of the file that has only the sound lines."""
    records, sound = FileRecords(stack), Path(stack.enter_context(TemporaryDirectory()), path.stem)
    with sound.open("wb") as file:
        for lines in data_lines(parser, path, 0, notes):
            rows = [(number, _json_fault(line), line) for number, line in lines.iter_rows()]
            records.add(pl.DataFrame(rows, SOURCE, orient="row"))
            file.writelines(f"{line}\n".encode() for _, fault, line in rows if fault is None)
    if sound.stat().st_size:
        spool = stack.enter_context(Spool())
        records.cells = json_cells(sound, {"encoding": "utf-8"}, notes, spool, lines=True)
    return records


def _json_fault(line: str) -> str | None:
    try:
        value = json.loads(line, strict=False)
    except (ValueError, RecursionError) as error:
        return f"The line is not JSON: {getattr(error, 'msg', error)}"
    return None if value and isinstance(value, dict) else "The line is not an object with fields"


def _csv_records(parser: Parser, path: Path, notes: list[str], stack: ExitStack) -> FileRecords:
    """The dialect and the header are found as in `load_table`. A short row is malformed."""
    options = read_options(parser)
    blocks = utf8_blocks(path, parser.encoding, notes, limited=True)
    blocks = without_fence(blocks, notes, keep_closing=bool(parser.skip_footer))
    lines = chain.from_iterable(block.splitlines(keepends=True) for block in blocks)
    head, above = list(islice(lines, (parser.skip_rows or 0) + SAMPLE_ROWS)), 0
    if head and (stated := stated_separator(head[0])):
        options, head, above = {"separator": stated, **options}, head[1:], 1
    dialect = detect_dialect(head, options, notes)
    reader = dialect.reader(head, strict=False)
    sample = [(row, reader.line_num) for row in reader]
    header = find_header([row for row, _ in sample], options, notes)
    start = sample[header.end - 1][1] if header.end else 0
    names = list(parser.columns) if parser.header is False and parser.columns else header.names
    rows = _csv_rows(dialect, chain(head[start:], lines), above + start + 1, len(names))
    records, schema = FileRecords(stack), dict.fromkeys(names, pl.String)
    records.add(SOURCE.to_frame(), pl.DataFrame(schema=schema))
    footer = list(islice(rows, parser.skip_footer or 0))
    while more := list(islice(rows, _BATCH_ROWS)):
        held = footer + more
        some, footer = held[: len(more)], held[len(more) :]
        sound = [row.fields for row in some if row.reason is None]
        fields = pl.DataFrame(sound, schema, orient="row").select(pl.all().replace("", None))
        sources = [(row.line, row.reason, row.text) for row in some]
        records.add(pl.DataFrame(sources, SOURCE, orient="row"), fields)
    if parser.skip_footer is None:
        records.end_above_total(names, notes)
    records.cells = replace(
        records.cells, point_is_usual=dialect.separator != ";", optional=header.unnamed
    )
    return records


@dataclass(slots=True)
class _CsvRow:
    line: int
    reason: str | None
    text: str
    fields: list[str]


def _csv_rows(
    dialect: CsvDialect, lines: Iterator[bytes], number: int, width: int
) -> Iterator[_CsvRow]:
    """The rows that hold anything. A stray quote spoils its own line, not those that follow."""
    used: list[bytes] = []
    again: deque[bytes] = deque()

    def feed() -> Iterator[bytes]:
        while line := again.popleft() if again else next(lines, b""):
            used.append(line)
            yield line

    reader = dialect.reader(feed(), strict=True)
    while True:
        reason = None
        try:
            fields = next(reader)
        except StopIteration:
            return
        except csv.Error:
            fields, reason = [], "A quote is not closed, or has text after it"
            again.extendleft(reversed(used[1:]))
            del used[1:]
            reader = dialect.reader(feed(), strict=True)
        if reason or "".join(fields).strip():
            if not reason and (len(fields) < width or "".join(fields[width:]).strip()):
                reason = f"The line has {count(len(fields), 'field')}, not {width}"
            yield _CsvRow(number, reason, b"".join(used).decode().rstrip("\r\n"), fields[:width])
        number += len(used)
        used.clear()
