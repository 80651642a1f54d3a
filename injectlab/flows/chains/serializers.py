"""Serializers: a table to a sink in the plan. XML and fixed-width text are made here."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO, TypeAlias

import msgspec
import polars as pl

from injectlab.flows.chains.definitions import Serializer, Widths, field_positions
from injectlab.flows.chains.failures import check_rows, shorten
from injectlab.flows.chains.registry import load_entry_point
from injectlab.readers.streams import scan_temporary, sink_temporary
from injectlab.tables.columns import col, require_columns
from injectlab.tables.export.cells import cell, fields
from injectlab.tables.export.writers import SINKS, Drafts, Sink, format_of

Output: TypeAlias = Path | BinaryIO
OpenSink: TypeAlias = Callable[[pl.LazyFrame, BinaryIO], Sink]

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}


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


def sink_for(serializer: Serializer, output: Output, parameters: Mapping[str, object]) -> OpenSink:
    """With no format of its own, a serializer follows the file's suffix; a stream gets CSV."""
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
    return partial(_xml_sink if format == "xml" else SINKS[format], **options)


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


def _xml_sink(
    frame: pl.LazyFrame, file: BinaryIO, *, root: str = "rows", record: str = "row"
) -> Sink:
    root, record = _xml_name(root), _xml_name(record)
    children = [
        _element(name, pl.nth(position), dtype)
        for position, (name, dtype) in enumerate(frame.collect_schema().items())
    ]
    line = pl.concat_str(
        pl.lit(f"  <{record}>"), *children, pl.lit(f"</{record}>"), ignore_nulls=True
    )
    before = f'<?xml version="1.0" encoding="UTF-8"?>\n<{root}>\n'
    return _lines_sink(frame.select(line), file, before=before, after=f"</{root}>\n")


def _element(name: str, value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """A struct's fields become children, a list repeats the element, and a null leaves it out."""
    if isinstance(dtype, pl.List | pl.Array):
        inner: Any = dtype.inner
        item, kind = pl.element(), inner
        if isinstance(inner, pl.List | pl.Array):  # Or the inner lists would run together.
            item, kind = pl.struct(item=item), pl.Struct({"item": inner})
        return value.cast(pl.List(inner)).list.eval(_element(name, item, kind)).list.join("")
    if isinstance(dtype, pl.Struct):
        children = [_element(*field) for field in fields(value, dtype)]
        content: pl.Expr = pl.when(value.is_not_null()).then(
            pl.concat_str(children, ignore_nulls=True)
        )
    else:
        content = _text(value, dtype)
        content = check_rows(
            content.str.replace_many(_ESCAPES),
            faulty=content.str.contains(_NOT_IN_XML),
            culprit=content,
            explain=lambda _: f'"{name}" holds a control character, which XML cannot. Remove it.',
        )
    return pl.concat_str(pl.lit(f"<{_xml_name(name)}>"), content, pl.lit(f"</{_xml_name(name)}>"))


def _xml_name(name: str) -> str:
    """Characters that an XML name cannot hold are spelled as in SQL/XML: a space is _x0020_."""
    letter = "A-Za-z_À-ÖØ-öø-ÿ"
    odd = rf"^[^{letter}]|[^{letter}0-9.-]|_(?=x[0-9A-F]{{4}})"
    return re.sub(odd, lambda found: f"_x{ord(found[0]):04X}_", name) or "_"


def _fixed_sink(
    frame: pl.LazyFrame, file: BinaryIO, *, widths: Widths, header: bool = False
) -> Sink:
    """Numbers stand at the right of their field, all else at the left. Nothing is ever cut."""
    parts, titles, schema = [], "", frame.collect_schema()
    require_columns(widths, schema.names(), "its input")
    for name, (start, length) in field_positions(widths).items():
        text = _text(col(name), schema[name]).fill_null("")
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


def _text(value: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    if dtype == pl.Datetime:
        return value.dt.to_string("iso:strict")
    return cell(value, dtype).cast(pl.String)
