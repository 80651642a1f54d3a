"""Blocks of delimited text as frames of text.

Polars parses the blocks that are regular. It would misread those with stray quotes or old line
ends, so Python's `csv` module, which is slower and stricter, takes them.
"""

import csv
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import TYPE_CHECKING

import polars as pl

from injectlab.errors import InputError
from injectlab.readers.csv_layout import Layout, is_unfinished
from injectlab.readers.headers import Header
from injectlab.readers.text import LONGEST_ROW

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    Positions = NDArray[np.intp]

_LF, _CR = b"\n\r"


class BlockParser:
    """Parses the rows below `header`, where up to `spare` empty fields may trail.

    The columns in `plain`, which may change meanwhile, can come as numbers in place of text.

    Attributes:
        short_row: The number of the first row with too few fields, if there was one.
    """

    def __init__(
        self, layout: Layout, header: Header, *, spare: int, plain: Mapping[str, pl.DataType | None]
    ) -> None:
        self._layout, self._names, self._plain = layout, header.names, plain
        self._width, self._row = len(header.names), header.end
        self._schema = {str(position): pl.String for position in range(self._width + spare)}
        self.short_row: int | None = None

    def frames(self, blocks: Iterable[bytes]) -> Iterator[pl.DataFrame]:
        """A frame for each block of whole lines, with a row for each record, even an empty one."""
        rest = b""
        for block in blocks:
            block = rest + block
            frame, end = self._regular(block) or self._irregular(block)
            rest = block[end:]
            self._row += len(frame)
            if len(rest) > LONGEST_ROW:
                break
            yield frame
        if rest:
            raise self._badly_quoted(self._row + 1, "opens a quote that is never closed")

    def _regular(self, block: bytes) -> tuple[pl.DataFrame, int] | None:
        import numpy as np

        layout = self._layout
        if layout.escape or not block:
            return None
        # The line end in front also keeps Polars from taking the first bytes for a compression's.
        padded = b"".join((b"\n", block, b"" if block.endswith(b"\n") else b"\n"))
        data = np.frombuffer(padded, np.uint8)
        if _CR in block and (data[np.flatnonzero(data == _CR) + 1] != _LF).any():
            return None
        quotes = self._field_quotes(data)
        if quotes is None:
            return None
        end, before = len(padded), len(quotes)
        while before % 2:  # The last record goes on in the next block.
            end = padded.rfind(b"\n", 0, quotes[before - 1]) + 1
            before = int(quotes.searchsorted(end))
        records, quote = padded[:end], layout.quote if len(quotes) else None
        frame = self._with_numbers(records, quote)
        frame = self._parsed(records, quote, {}) if frame is None else frame
        if frame is None:
            return None
        if self.short_row is None and frame.to_series(-1).has_nulls():
            self._find_short_row(frame, data[:end], quotes)
        text = pl.col(pl.String)
        if layout.spaced:
            frame = frame.with_columns(text.str.strip_chars_start(" "))
        if layout.spaced or layout.all_quoted:
            frame = frame.with_columns(text.replace("", None))
        return frame, end - 1

    def _with_numbers(self, records: bytes, quote: str | None) -> pl.DataFrame | None:
        """The fast way: with the plain columns parsed as numbers, unless that may lose a digit."""
        plain = {str(at): t for at, name in enumerate(self._names) if (t := self._plain.get(name))}
        if not plain or self._may_hold_codes(records):
            return None
        frame = self._parsed(records, quote, plain)
        exact = [_is_exact(pl.col(name), dtype).all() for name, dtype in plain.items()]
        return frame if frame is not None and all(frame.select(exact).row(0)) else None

    def _may_hold_codes(self, records: bytes) -> bool:
        """Whether any field may be like 02134 or +4915112345. Two searches are faster than one."""
        edge = rf"\x{ord(self._layout.separator):02x}\x{ord(self._layout.quote or ' '):02x}\n \t"
        text = pl.Series([records]).cast(pl.String).str
        if text.contains(rf"[{edge}]-?0[0-9]+[{edge}\r.eE]").item():
            return True
        return b"+" in records and text.contains(rf"[{edge}]\+[0-9]").item()

    def _parsed(
        self, records: bytes, quote: str | None, types: Mapping[str, pl.DataType]
    ) -> pl.DataFrame | None:
        try:
            frame = pl.read_csv(
                records,
                has_header=False,
                separator=self._layout.separator,
                quote_char=quote,
                schema={**self._schema, **types},
                missing_columns="insert",
            )[1:]
        except pl.exceptions.PolarsError:
            return None
        is_overlong = any(spare.count() for spare in frame.get_columns()[self._width :])
        return None if is_overlong else frame[:, : self._width]

    def _field_quotes(self, data: "NDArray[np.uint8]") -> "Positions | None":
        """Where the quotes of quoted fields are; None if there are stray ones among them."""
        import numpy as np

        if not self._layout.quote:
            return np.empty(0, np.intp)
        quote, separator = ord(self._layout.quote), ord(self._layout.separator)
        quotes = np.flatnonzero(data == quote)
        before, after = data[quotes - 1], data[quotes[1::2] + 1]
        leading = (before == separator) | (before == _LF)
        if not leading.any() and not self._layout.spaced:  # All are text, as in 12" pipe.
            return quotes[:0]
        opening = leading[::2] | (before[::2] == quote)
        closing = (after == separator) | (after == _LF) | (after == _CR) | (after == quote)
        return quotes if opening.all() and closing.all() else None

    def _find_short_row(
        self, frame: pl.DataFrame, data: "NDArray[np.uint8]", quotes: "Positions"
    ) -> None:
        import numpy as np

        ends = np.flatnonzero(data == _LF)
        ends = ends[quotes.searchsorted(ends) % 2 == 0]
        marks = np.add.reduceat(data == ord(self._layout.separator), ends[:-1], dtype=np.int32)
        for position in np.flatnonzero(marks < self._width - 1).tolist():
            if any(cell is not None and str(cell).strip() for cell in frame.row(position)):
                self.short_row = self._row + position + 1
                return

    def _irregular(self, block: bytes) -> tuple[pl.DataFrame, int]:
        lines = block.splitlines(keepends=True)
        reader = self._layout.reader(lines, strict=True)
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
                raise self._badly_quoted(number, "has text after a closing quote") from None
        columns = zip(range(self._width), zip_longest([""] * self._width, *rows), strict=False)
        frame = pl.DataFrame({str(at): pl.Series(cells, dtype=pl.String) for at, cells in columns})
        return frame[1:].select(pl.all().replace("", None)), sum(map(len, lines[:used]))

    def _check_length(self, row: list[str], number: int) -> None:
        if any(cell.strip() for cell in row[self._width :]):
            start = self._layout.separator.join(row)
            raise InputError(
                f'Row {number:,} has {len(row)} fields, the header {self._width}: "{start:.80}". '
                "Put values that hold the separator in quotes, or set separator or skip_rows."
            )
        if self.short_row is None and len(row) < self._width and any(map(str.strip, row)):
            self.short_row = number

    @staticmethod
    def _badly_quoted(number: int, fault: str) -> InputError:
        return InputError(
            f'Row {number:,} {fault}. Double the quotes inside a quoted value, or set quote="" if '
            "quotes mean nothing in this file."
        )


def _is_exact(number: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Whether a number has too few digits to lose any as a float."""
    if dtype.is_integer():
        return number.is_between(-(10**13), 10**13, closed="none")
    return (number.abs() < 1e8) & (number.round(6) == number)
