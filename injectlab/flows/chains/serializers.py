"""Serializers: a table to a sink in the plan. XML and fixed-width text are made here."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO, TypeAlias

import msgspec
import polars as pl

from injectlab.flows.chains.definitions import Serializer, Widths, field_positions
from injectlab.flows.chains.failures import check_rows, shorten
from injectlab.flows.chains.registry import load_entry_point
from injectlab.flows.chains.xml_spellings import as_text
from injectlab.flows.chains.xml_structure import XmlStructure
from injectlab.flows.chains.xml_writer import XmlWriter
from injectlab.notices import notify
from injectlab.readers.streams import scan_temporary, sink_temporary
from injectlab.tables.columns import col, require_columns
from injectlab.tables.export.writers import SINKS, Drafts, Sink, format_of
from injectlab.wording import quoted

Output: TypeAlias = Path | BinaryIO
OpenSink: TypeAlias = Callable[[pl.LazyFrame, BinaryIO], Sink]


@dataclass(frozen=True)
class Write:
    """A file that a plan is to write."""

    frame: pl.LazyFrame
    output: Output
    open_sink: OpenSink

    @contextmanager
    def sink(self, drafts: Drafts) -> Iterator[pl.LazyFrame]:
        output = self.output
        opened = drafts.open(output) if isinstance(output, Path) else nullcontext(output)
        with opened as file, self.open_sink(self.frame, file) as sink:
            yield sink


def sink_for(
    serializer: Serializer,
    output: Output,
    parameters: Mapping[str, object],
    source: XmlStructure,
) -> OpenSink:
    """With no format of its own, a serializer follows the file's suffix; a stream gets CSV.

    XML takes its structure from `source`, the chain's input.
    """
    if serializer.entry_point is not None:
        return partial(
            _python_sink,
            partial(load_entry_point("serializer", serializer.entry_point), **parameters),
        )
    given = msgspec.to_builtins(serializer)
    options = {name: given[name] for name in serializer.options if name in given}
    if options.get("separator") == "tab":
        options["separator"] = "\t"
    if serializer.format == "fixed":
        return partial(_fixed_sink, **options)
    if isinstance(output, Path):
        format = serializer.format or (
            "xml" if output.suffix.lower() == ".xml" else format_of(output)
        )
    elif (format := serializer.format or "csv") in ("csv", "tsv"):
        options.setdefault("escape_formulas", False)  # A program reads it, not a spreadsheet.
    if format == "xml":
        return partial(_xml_sink, _xml_writer(serializer, source))
    return partial(SINKS[format], **options)


def rehearse(open_sink: OpenSink, frame: pl.LazyFrame) -> None:
    """Write `frame` and throw the file away."""
    with TemporaryFile() as file, open_sink(frame, file) as sink:
        sink.collect()


@contextmanager
def _python_sink(
    function: Callable[[pl.LazyFrame, BinaryIO], None], frame: pl.LazyFrame, file: BinaryIO
) -> Iterator[pl.LazyFrame]:
    with TemporaryFile() as spool:
        yield sink_temporary(frame, spool)
        function(scan_temporary(spool), file)


@contextmanager
def _lines_sink(
    lines: pl.LazyFrame, file: BinaryIO, *, before: str = "", after: str = ""
) -> Iterator[pl.LazyFrame]:
    file.write(before.encode())
    file.flush()
    yield lines.sink_csv(file, include_header=False, quote_style="never", lazy=True)
    file.write(after.encode())


def _xml_sink(writer: XmlWriter, frame: pl.LazyFrame, file: BinaryIO) -> Sink:
    before, lines, after = writer.document(frame)
    return _lines_sink(lines, file, before=before, after=after)


def _xml_writer(serializer: Serializer, source: XmlStructure) -> XmlWriter:
    if not serializer.keep_structure:
        return XmlWriter(serializer, XmlStructure())
    losses = sorted(source.losses)
    if inexact := [
        name for name, found in source.spellings.by_column.items() if not found.is_exact
    ]:
        losses.append(f"every spelling in {quoted(inexact, most=5)} (verbatim)")
    if losses and not source.is_announced:
        notify(f"The XML that is written does not keep {'; '.join(losses)}.")
    return XmlWriter(serializer, source)


def _fixed_sink(
    frame: pl.LazyFrame, file: BinaryIO, *, widths: Widths, header: bool = False
) -> Sink:
    """Numbers stand at the right of their field, all else at the left. Nothing is ever cut."""
    parts, titles, schema = [], "", frame.collect_schema()
    require_columns(widths, schema.names(), "its input")
    for name, (start, length) in field_positions(widths).items():
        text = as_text(col(name), schema[name]).fill_null("")
        padded = (
            text.str.pad_start(length) if schema[name].is_numeric() else text.str.pad_end(length)
        )
        fitted = check_rows(
            padded,
            faulty=(text.str.len_chars() > length) | text.str.contains(r"[\r\n]"),
            culprit=text,
            explain=partial(_does_not_fit, name, length),
        )
        parts += [pl.lit(" " * (start - len(titles))), fitted]
        titles = titles.ljust(start) + name[:length].ljust(length)
    lines = frame.select(pl.concat_str(parts))
    return _lines_sink(lines, file, before=titles + "\n" if header else "")


def _does_not_fit(name: str, length: int, text: str) -> str:
    return f'{shorten(text)} does not fit on one line in the {length} places of "{name}". Widen it.'
