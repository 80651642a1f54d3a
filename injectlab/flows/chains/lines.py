"""Splitting lines of text into fields: by position, by a pattern, or at a delimiter."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser, spans
from injectlab.flows.chains.failures import brief
from injectlab.readers.headers import distinct_names
from injectlab.readers.text import encoding_of, utf8_blocks
from injectlab.wording import count


def split(parser: Parser, line: pl.Expr, names: Sequence[str]) -> tuple[pl.Expr, pl.Expr, str]:
    """The fields as a struct of text, whether the line is faulty, and what is then wrong with it.

    `names` are those of a delimited line's fields; widths and patterns name their own.
    """
    if parser.widths:
        places = spans(parser.widths)
        values = {name: line.str.slice(*place).str.strip_chars() for name, place in places.items()}
        end = sum(list(places.values())[-1])
        # Positions pick fields out of a line; plain widths must account for all of it.
        whole = all(isinstance(width, int) for width in parser.widths.values())
        faulty = (line.str.strip_chars_end().str.len_chars() > end) & whole
        return _struct(values), faulty, f"is longer than the {end} places in `widths`"
    if parser.pattern is not None:
        anchored = f"^(?:{parser.pattern})$"
        found = line.str.extract_groups(anchored)
        values = {name: found.struct.field(name) for name in _named_groups(anchored)}
        return _struct(values), ~line.str.contains(anchored), "does not match `pattern`"
    parts = _parts(parser, line)
    values = {name: parts.list.get(n, null_on_oob=True) for n, name in enumerate(names)}
    faulty = parts.list.len() != len(names)
    return _struct(values), faulty, f"does not have {count(len(names), 'field')}"


def line_batches(parser: Parser, path: Path, notes: list[str]) -> Iterator[pl.DataFrame]:
    """A file's lines as fields of text. Blank lines are skipped, and a faulty one is refused."""
    delimited = parser.delimiter is not None
    awaits_header = delimited if parser.header is None else parser.header
    names: Sequence[str] = () if awaits_header else parser.columns
    for lines in _numbered_lines(path, parser.encoding or encoding_of(path, notes)):
        lines = lines.filter(
            pl.col("number") > (parser.skip_rows or 0), pl.col("line").str.contains(r"[^\s\x1a]")
        )
        if lines.height and delimited and not names:
            first = lines.head(1).select(_parts(parser, pl.col("line"))).item().to_list()
            names = distinct_names(first if awaits_header else [""] * len(first), notes)
        if lines.height and awaits_header:
            lines, awaits_header = lines[1:], False
        if delimited and not names:
            continue
        values, faulty, cause = split(parser, pl.col("line"), names)
        for number, line in lines.filter(faulty).head(1).iter_rows():
            raise InputError(
                f"Line {number:,} {cause}: {brief(line)}. Correct it, or for a title set skip_rows."
            )
        yield lines.select(values).to_series().struct.unnest()


def _numbered_lines(path: Path, encoding: str) -> Iterator[pl.DataFrame]:
    number = 1
    for block in utf8_blocks(path, encoding):
        text = block.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        lines = pl.Series("line", [text]).str.split("\n").explode().to_frame()
        yield lines.with_row_index("number", number)
        number += lines.height
    if number == 1:
        yield pl.DataFrame(schema={"number": pl.UInt32, "line": pl.String})


def _parts(parser: Parser, line: pl.Expr) -> pl.Expr:
    if parser.delimiter is not None:
        return line.str.strip_chars(" ").str.split(parser.delimiter, literal=False)
    separator = "\t" if parser.separator == "tab" else parser.separator or ","
    mark = rf"\x{ord(separator):02x}"
    parts = (line + separator).str.extract_all(rf'(?:"(?:[^"]|"")*"|[^{mark}]*){mark}')
    part = pl.element().str.strip_suffix(separator)
    inside = part.str.extract(r'(?s)^"(.*)"$').str.replace_all('""', '"', literal=True)
    return parts.list.eval(pl.coalesce(inside, part))


def _struct(values: dict[str, pl.Expr]) -> pl.Expr:
    return pl.struct(pl.when(value != "").then(value).alias(name) for name, value in values.items())


def _named_groups(pattern: str) -> list[str]:
    groups = pl.Series([""]).str.extract_groups(pattern).struct.fields
    if not (names := [name for name in groups if not re.fullmatch("[0-9]+", name)]):
        raise InputError("The pattern has no named group. Write each field as (?<name>...).")
    return names
