"""Splitting lines of text into fields: by position, by a pattern, or at a delimiter."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Parser, field_positions
from injectlab.flows.chains.failures import shorten
from injectlab.readers import ReadOptions
from injectlab.readers.csv.dialect import separator_of
from injectlab.readers.csv.text import utf8_blocks
from injectlab.readers.inference.headers import SAMPLE_ROWS, TableHeader, find_header
from injectlab.readers.inference.rows import data_rows
from injectlab.readers.inference.typed_table import Cells
from injectlab.wording import count

_FILLED = pl.col("line").str.contains(r"[^\s\x1a]")  # DOS ends a file with ^Z.


def split(parser: Parser, line: pl.Expr, names: Sequence[str]) -> tuple[pl.Expr, pl.Expr, str]:
    """The fields as a struct of text, whether the line is faulty, and what is then wrong with it.

    `names` are those of a delimited line's fields; widths and patterns name their own.
    """
    if parser.widths:
        places = field_positions(parser.widths)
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
    # As one struct, the line is split once and not once for each field.
    record = parts.list.to_struct(fields=list(names))
    faulty = parts.list.len() != len(names)
    return record, faulty, f"does not have {count(len(names), 'field')}"


def line_cells(parser: Parser, path: Path, notes: list[str]) -> Cells:
    """A file's lines as fields of text. Blank lines are skipped, and a faulty one is refused."""
    header = line_header(parser, path, notes)
    values, faulty, cause = split(parser, pl.col("line"), header.names)

    def fields() -> Iterator[pl.DataFrame]:
        for lines in data_lines(parser, path, header.end, notes):
            for number, line in lines.filter(faulty).head(1).iter_rows():
                raise InputError(
                    f"Line {number:,} {cause}: {shorten(line)}. Correct it, or leave out a title "
                    "or a trailer with skip_rows or skip_footer."
                )
            yield lines.select(values).to_series().struct.unnest()

    options: ReadOptions = {} if parser.skip_footer is None else {"skip_footer": 0}
    if parser.header is not None:
        options["header"] = parser.header
    return Cells(lambda: data_rows(fields, header, options, notes), optional=header.unnamed)


def data_lines(parser: Parser, path: Path, after: int, notes: list[str]) -> Iterator[pl.DataFrame]:
    """Each `line` that is not blank, with its `number`, between line `after` and the footer."""
    footer: list[pl.DataFrame] = []
    for block in _numbered_lines(path, parser.encoding, notes):
        lines = pl.concat([*footer, block.filter(pl.col("number") > after, _FILLED)])
        if parser.skip_footer:
            lines, footer = lines.head(-parser.skip_footer), [lines.tail(parser.skip_footer)]
        yield lines


def field_names(parser: Parser) -> list[str]:
    """The fields of a line, where no header names them."""
    if parser.pattern is not None:
        return _named_groups(parser.pattern)
    return list(parser.widths or parser.columns)


def line_header(parser: Parser, path: Path, notes: list[str]) -> TableHeader:
    """Only delimited text names its own fields, and there the header is found as in CSV."""
    lines, skipped = next(_numbered_lines(path, parser.encoding, notes)), parser.skip_rows or 0
    if parser.delimiter is None:
        titles = lines.filter(pl.col("number") > skipped, _FILLED).get_column("number")
        end = titles[0] if parser.header and len(titles) else skipped
        return TableHeader(field_names(parser), frozenset(), end)
    rows = lines.head(skipped + SAMPLE_ROWS).select(_parts(parser, pl.col("line"))).to_series()
    options: ReadOptions = {} if parser.skip_rows is None else {"skip_rows": skipped}
    if parser.header is not None:
        options["header"] = parser.header
    header = find_header(rows.list.eval(pl.element().fill_null("")).to_list(), options, notes)
    if len(header.names) == 1:
        raise InputError(f"Its first line does not hold the delimiter {parser.delimiter!r}.")
    if parser.header is False and parser.columns:
        return TableHeader(list(parser.columns), frozenset(), header.end)
    return header


def _numbered_lines(path: Path, encoding: str | None, notes: list[str]) -> Iterator[pl.DataFrame]:
    number = 1
    for block in utf8_blocks(path, encoding, notes):
        text = block.decode().replace("\r\n", "\n").replace("\r", "\n").removesuffix("\n")
        lines = pl.Series("line", [text]).str.split("\n").explode().to_frame()
        yield lines.with_row_index("number", number)
        number += lines.height
    if number == 1:
        raise InputError("It is empty. Fetch it again.")


def _parts(parser: Parser, line: pl.Expr) -> pl.Expr:
    """The fields between delimiters or, in a line of CSV, separators; without their quotes."""
    if parser.delimiter is not None:
        parts = line.str.strip_chars(" ").str.split(parser.delimiter, literal=False)
        part = pl.element()
    else:
        separator = separator_of(parser.separator)
        mark = rf"\x{ord(separator):02x}"
        parts = (line + separator).str.extract_all(rf'(?:"(?:[^"]|"")*"|[^{mark}]*){mark}')
        part = pl.element().str.strip_suffix(separator)
    inside = part.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"', literal=True)
    return parts.list.eval(pl.coalesce(inside, part).replace("", None))


def _struct(values: dict[str, pl.Expr]) -> pl.Expr:
    return pl.struct(pl.when(value != "").then(value).alias(name) for name, value in values.items())


def _named_groups(pattern: str) -> list[str]:
    groups = pl.Series([""]).str.extract_groups(pattern).struct.fields
    if not (names := [name for name in groups if not re.fullmatch("[0-9]+", name)]):
        raise InputError("The pattern has no named group. Write each field as (?<name>...).")
    return names
