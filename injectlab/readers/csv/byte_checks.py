"""Questions about a block of delimited text that are answered from its bytes, without parsing.

Each check takes a block that starts and ends with a line feed.
"""

import numpy as np
from numpy.typing import NDArray

from injectlab.readers.csv.dialect import CsvDialect

Positions = NDArray[np.intp]

_LF, _CR, _ZERO, _COLON, _QUOTE = b'\n\r0:"'
_STEP = 2**17  # Work in steps that stay in the processor's cache.


def pad(block: bytes) -> bytes:
    """Make a block start and end with a line feed."""
    return b"".join((b"\n", block, b"" if block.endswith(b"\n") else b"\n"))


def has_lone_return(block: bytes) -> bool:
    """Whether any line ends as on an old Mac."""
    data = np.frombuffer(block, np.uint8)
    return _CR in block and bool((data[_positions(block, _CR) + 1] != _LF).any())


def field_quotes(block: bytes, dialect: CsvDialect) -> Positions | None:
    """Where the quotes of quoted fields are; None if there are stray ones among them."""
    if not dialect.quote or ord(dialect.quote) not in block:
        return np.empty(0, np.intp)
    data, quote, separator = (
        np.frombuffer(block, np.uint8),
        ord(dialect.quote),
        ord(dialect.separator),
    )
    quotes = _positions(block, quote)
    before, after = data[quotes - 1], data[quotes[1::2] + 1]
    leading = (before == separator) | (before == _LF)
    if not leading.any() and not dialect.spaced:  # All are text, as in 12" pipe.
        return quotes[:0]
    opening = leading[::2] | (before[::2] == quote)
    closing = (after == separator) | (after == _LF) | (after == _CR) | (after == quote)
    return quotes if opening.all() and closing.all() else None


def end_of_records(block: bytes, quotes: Positions) -> int:
    """Where the last whole record ends. The rest goes on in the next block."""
    end, before = len(block), len(quotes)
    while before % 2:
        end = block.rfind(b"\n", 0, quotes[before - 1]) + 1
        before = int(quotes.searchsorted(end))
    return end


def short_records(block: bytes, dialect: CsvDialect, quotes: Positions, width: int) -> list[int]:
    """The positions of the records with fewer than `width` fields, empty ones among them."""
    ends = _positions(block, _LF)
    ends = ends[quotes.searchsorted(ends) % 2 == 0]
    is_mark = np.frombuffer(block, np.uint8) == ord(dialect.separator)
    marks = np.add.reduceat(is_mark, ends[:-1], dtype=np.int32)
    if len(quotes := quotes[quotes < len(block)]):
        in_quotes = np.add.reduceat(is_mark, quotes, dtype=np.int32)[::2]
        np.subtract.at(marks, ends.searchsorted(quotes[::2]) - 1, in_quotes)
    return list(np.flatnonzero(marks < width - 1).tolist())


def line_count(block: bytes) -> int:
    """How many lines follow the first line feed."""
    data, steps = np.frombuffer(block, np.uint8), range(1, len(block), _STEP)
    return sum(int(np.count_nonzero(data[at : at + _STEP] == _LF)) for at in steps)


def may_hold_codes(block: bytes, dialect: CsvDialect) -> bool:
    """Whether any field may be like 02134 or +4915112345, which parsing as a number would spoil."""
    data, separator = np.frombuffer(block, np.uint8), ord(dialect.separator)

    def is_edge(values: NDArray[np.uint8]) -> NDArray[np.bool_]:
        # Line ends and spaces come before the quote in ASCII.
        edges: NDArray[np.bool_] = (values <= _QUOTE) | (values == separator)
        return edges

    has_plus = b"+" in block and is_edge(data[_positions(block, ord("+")) - 1]).any()
    if has_plus or dialect.quote not in ('"', ""):
        return True
    for start in range(0, len(data), _STEP):
        part = data[start : start + _STEP + 3]
        found = (part[1:-2] == _ZERO) & (part[2:-1] - _ZERO < 10) & is_edge(part[:-3])
        if found.any() and (part[3:][found] != _COLON).any():  # 09:30 is a time.
            return True
    return False


def _positions(block: bytes, byte: int) -> Positions:
    data, steps = np.frombuffer(block, np.uint8), range(0, len(block), _STEP)
    return np.concatenate([np.flatnonzero(data[at : at + _STEP] == byte) + at for at in steps])
