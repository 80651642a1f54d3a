"""Blocks of delimited text as frames of text.

Polars parses the blocks that are regular. It would misread those with stray quotes or old line
ends, so Python's `csv` module, which is slower and stricter, takes them.
"""

import csv
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.csv import byte_checks
from injectlab.readers.csv.dialect import CsvDialect, is_unfinished
from injectlab.readers.csv.text import MAX_ROW_BYTES
from injectlab.readers.inference.headers import TableHeader
from injectlab.readers.inference.rows import empty_rows
from injectlab.readers.inference.trailing_zeros import Places
from injectlab.readers.limits import MAX_CELLS_PER_BYTE, is_too_sparse, too_sparse

_PARSER_THREADS = 2


class _Records(NamedTuple):
    """Whole records after a line feed, and where their quotes are."""

    text: bytes
    quotes: byte_checks.Positions


class BlockParser:
    """Parses the rows below `header`. A row may end in up to `extra_fields` empty fields.

    Columns in `plain` may be returned typed instead of as text, floats only if they are written
    with their `places`. The caller may update both.
    The last `footer` rows that hold anything may have too many fields.

    Attributes:
        short_row: The number of the first row with too few fields, if there was one.
        swallowing_row: The number of the first row whose quotes seem to enclose further rows.
    """

    def __init__(
        self,
        dialect: CsvDialect,
        header: TableHeader,
        *,
        extra_fields: int,
        footer: int,
        plain: Mapping[str, pl.DataType | None],
        places: Mapping[str, Places],
    ) -> None:
        self._dialect, self._names, self._plain = dialect, header.names, plain
        self._width, self._row = len(header.names), header.end
        self._schema = {str(position): pl.String for position in range(self._width + extra_fields)}
        self._footer, self._places = footer, places
        self._inexact: set[str] = set()  # The columns that had to be parsed again as text.
        self._overlong: tuple[int, InputError] | None = None
        self.short_row: int | None = None
        self.swallowing_row: int | None = None

    def frames(self, blocks: Iterable[bytes], *, parallel: bool = True) -> Iterator[pl.DataFrame]:
        """A frame for each block of whole lines, with a row for each record, even an empty one."""
        room = self._footer - 1  # For rows below one that is too long.
        for frame in self._frames(blocks, parallel):
            if self._overlong:
                number, error = self._overlong
                room -= int((~empty_rows(frame.tail(self._row - number))).sum())
                if room < 0:
                    raise error
            yield frame

    def _frames(self, blocks: Iterable[bytes], parallel: bool) -> Iterator[pl.DataFrame]:
        rest = b""
        parsing: deque[tuple[_Records, Callable[[], pl.DataFrame | None]]] = deque()

        def finish(*, leave: int) -> Iterator[pl.DataFrame]:
            while len(parsing) > leave:
                records, frame = parsing.popleft()
                yield self._finish_block(records, frame())

        threads = ThreadPoolExecutor(_PARSER_THREADS)
        try:
            for block in blocks:
                block = rest + block
                self._check_density(block)
                if records := self._regular_records(block):
                    parse = partial(self._try_polars, records)
                    parsing.append((records, threads.submit(parse).result if parallel else parse))
                    rest = block[len(records.text) - 1 :]
                    yield from finish(leave=_PARSER_THREADS)
                else:
                    yield from finish(leave=0)  # An error must know the number of its row.
                    frame, end = self._parse_irregular(block)
                    rest = block[end:]
                    yield frame
                if len(rest) > MAX_ROW_BYTES:
                    break
            yield from finish(leave=0)
        finally:
            # An abandoned pass may be collected in one of these threads, which cannot await itself.
            threads.shutdown(wait=False)
        if rest:
            raise self._quote_error(self._row + 1, "opens a quote that is never closed")

    def _check_density(self, block: bytes) -> None:
        if self._width > MAX_CELLS_PER_BYTE:
            rows = byte_checks.line_count(block) or block.count(b"\r")
            if is_too_sparse(rows * self._width, len(block)):
                raise too_sparse(rows, self._width, "Remove its empty lines, or check its header.")

    def _regular_records(self, block: bytes) -> _Records | None:
        """The block's whole records, unless Polars would misread them."""
        dialect = self._dialect
        # The leading line feed also keeps Polars from mistaking the block for compressed data.
        padded = byte_checks.pad(block)
        if dialect.escape or byte_checks.has_lone_return(padded):
            return None
        if dialect.spaced and dialect.separator == " ":  # Polars has no runs of separators.
            return None
        if (quotes := byte_checks.field_quotes(padded, dialect)) is None:
            return None
        return _Records(padded[: byte_checks.end_of_records(padded, quotes)], quotes)

    def _try_polars(self, records: _Records) -> pl.DataFrame | None:
        """Parse the records with Polars. Return None if they do not fit the header."""
        quote = self._dialect.quote if len(records.quotes) else None
        plain = {str(at): t for at, name in enumerate(self._names) if (t := self._plain.get(name))}
        plain = {name: dtype for name, dtype in plain.items() if name not in self._inexact}
        if plain and byte_checks.may_hold_codes(records.text, self._dialect):
            plain = {name: dtype for name, dtype in plain.items() if not dtype.is_numeric()}
        frame = self._parse_typed(records.text, quote, plain) if plain else None
        return self._parse(records.text, quote, {}) if frame is None else frame

    def _finish_block(self, records: _Records, frame: pl.DataFrame | None) -> pl.DataFrame:
        if frame is None:
            return self._parse_irregular(records.text[1:])[0]
        dialect = self._dialect
        if self.short_row is None and frame.to_series(-1).has_nulls():
            short = byte_checks.short_records(records.text, dialect, records.quotes, self._width)
            filled = (at for at in short if any(str(cell or "").strip() for cell in frame.row(at)))
            self.short_row = next((self._row + at + 1 for at in filled), None)
        if len(records.quotes) and byte_checks.line_count(records.text) > len(frame):
            self._check_line_breaks(frame)
        self._row += len(frame)
        text = pl.col(pl.String)
        if dialect.spaced:
            frame = frame.with_columns(text.str.strip_chars_start(" "))
        if dialect.spaced or dialect.all_quoted:
            frame = frame.with_columns(text.replace("", None))
        return frame

    def _parse_typed(
        self, records: bytes, quote: str | None, plain: Mapping[str, pl.DataType]
    ) -> pl.DataFrame | None:
        """Parse the plain columns directly into their types. Return None if that may lose data."""
        integers = {name: dtype for name, dtype in plain.items() if dtype.is_integer()}
        if (frame := self._parse(records, quote, integers)) is None:
            return None
        floats = [name for name in plain if plain[name].is_float() and self._is_usual(frame[name])]
        days = [name for name in plain if plain[name] == pl.Date]
        try:
            frame = frame.with_columns(pl.col(floats).cast(pl.Float64))
            exact = frame.select(
                _is_exact(pl.col(n), plain[n]) for n in (*integers, *floats, *days)
            )
            if inexact := {column.name for column in exact if column[0] is False}:
                self._inexact |= inexact
                return None
            return frame.with_columns(pl.col(days).str.to_date("%Y-%m-%d", cache=False))
        except pl.exceptions.PolarsError:
            return None

    def _is_usual(self, numbers: pl.Series) -> bool:
        """Whether their trailing zeros tell nothing new about their column."""
        places = self._places[self._names[int(numbers.name)]]
        return places.including(numbers, ".") == places

    def _parse(
        self, records: bytes, quote: str | None, types: Mapping[str, pl.DataType]
    ) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                records,
                has_header=False,
                separator=self._dialect.separator,
                quote_char=quote,
                schema={**self._schema, **types},
                missing_columns="insert",
            )[1:]
        except pl.exceptions.PolarsError:
            return None
        is_overlong = any(extra.count() for extra in frame.get_columns()[self._width :])
        if is_overlong:
            return None
        return frame if frame.width == self._width else frame[:, : self._width]

    def _parse_irregular(self, block: bytes) -> tuple[pl.DataFrame, int]:
        lines = block.splitlines(keepends=True)
        reader = self._dialect.reader(lines, strict=True)
        rows: list[list[str]] = []
        used = 0
        try:
            for row in reader:
                if len(row) != self._width:
                    self._check_length(row, self._row + len(rows) + 1)
                rows.append(row)
                used = reader.line_num
        except csv.Error as error:
            if not is_unfinished(error):
                number = self._row + len(rows) + 1
                raise self._quote_error(number, "has text after a closing quote") from None
        columns = zip(range(self._width), zip_longest([""] * self._width, *rows), strict=False)
        frame = pl.DataFrame({str(at): pl.Series(cells, dtype=pl.String) for at, cells in columns})
        frame = frame[1:].select(pl.all().replace("", None))
        if used > len(rows):
            self._check_line_breaks(frame)
        self._row += len(rows)
        return frame, sum(map(len, lines[:used]))

    def _check_line_breaks(self, frame: pl.DataFrame) -> None:
        """Detect two stray quotes that have turned the rows between them into one value."""
        if self.swallowing_row is not None or self._width < 2:
            return
        text = pl.col(pl.String)
        breaks = text.str.count_matches(r"\r\n?|\n")
        marks = text.str.count_matches(self._dialect.separator, literal=True)
        like_rows = pl.any_horizontal(False, (breaks > 0) & (marks == breaks * (self._width - 1)))
        if len(found := frame.select(like_rows).to_series().arg_true()):
            self.swallowing_row = self._row + found[0] + 1

    def _check_length(self, row: list[str], number: int) -> None:
        if not self._overlong and any(cell.strip() for cell in row[self._width :]):
            start = self._dialect.separator.join(row)
            error = BadContentError(
                f"Row {number:,} has {len(row)} fields, the header {self._width}: ",
                f'"{start:.80}"',
                ". Put values that hold the separator in quotes, or set separator, skip_rows or "
                "skip_footer.",
            )
            if not self._footer:
                raise error
            self._overlong = number, error
        if self.short_row is None and len(row) < self._width and any(map(str.strip, row)):
            self.short_row = number

    @staticmethod
    def _quote_error(number: int, fault: str) -> InputError:
        return InputError(
            f'Row {number:,} {fault}. Double the quotes inside a quoted value, or set quote="" if '
            "quotes mean nothing in this file."
        )


def _is_exact(values: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Whether numbers have too few digits to lose any as floats, or days are written in full."""
    if dtype == pl.Date:
        return (values.str.len_bytes().min() == 10) & (values.min() > "0")
    is_small = (values.min() > -1e8) & (values.max() < 1e8)
    if dtype.is_float():
        return is_small & (values.round(6) == values).all() & ~values.is_nan().any()
    return (values.min() > -(10**13)) & (values.max() < 10**13)
