"""JSON Lines whose records are flat and alike, which Polars reads many times faster than Python.

Polars drops unknown keys, rounds numbers and forces values into a type, all without a word. So its
reading counts only if writing it out again gives the text that was read.
"""

import re
from decimal import Decimal
from io import BytesIO
from types import NoneType

import polars as pl

from injectlab.readers.csv.byte_checks import line_count

KINDS = {pl.Int64: int, pl.Float64: Decimal, pl.String: str, pl.Boolean: bool, pl.Null: NoneType}
"""The Python type that the other decoders give for each type of column."""

_SAMPLE_BYTES, _SAMPLE_LINES, _MAX_KEYS = 2**16, 100, 2_000
_SURROGATE = rb"\\u[dD][89a-fA-F]"
_SPACES = b" \r\n"
_ESCAPABLE = b"\\/" + bytes(range(128, 256))


def flat_frame(block: bytes) -> pl.DataFrame | None:
    """The records in a block of whole lines, or None if Polars may have changed any."""
    has_backslash = b"\\" in block  # One byte is found much faster than two.
    if not block.startswith(b"{") or (has_backslash and re.search(_SURROGATE, block)):
        return None
    try:
        # Types come from few records, since each might add keys that all the others must hold.
        sample = block[: block.find(b"\n", _SAMPLE_BYTES) + 1 or None].split(b"\n")[:_SAMPLE_LINES]
        schema = pl.read_ndjson(b"\n".join(sample)).schema
        is_flat = 0 < len(schema) <= _MAX_KEYS and all(dtype in KINDS for dtype in schema.dtypes())
        if not is_flat or len(schema) * line_count(block) > len(block):
            return None
        frame = pl.read_ndjson(block, schema=schema)
    except pl.exceptions.PolarsError:
        return None
    frame.write_ndjson(file := BytesIO())
    if (written := file.getvalue()) == block:
        return frame
    has_escapes = has_backslash and (b"\\u" in block or b"\\/" in block)
    return frame if _bare(written, has_escapes) == _bare(block, has_escapes) else None


def _bare(text: bytes, has_escapes: bool) -> bytes:
    """Without what writers spell in different ways: spaces, and characters that may be escaped."""
    if has_escapes:
        return re.sub(rb"\\u[0-9a-fA-F]{4}", b"", text).translate(None, _SPACES + _ESCAPABLE)
    return text.translate(None, _SPACES)
