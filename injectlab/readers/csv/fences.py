"""Taking off the Markdown code fence around text that was copied from a chat or a README."""

import re
from collections.abc import Iterator

FENCE_NOTE = "Left out the Markdown code fence around the text."

_OPENING = re.compile(rb"(\s*)`{3,} ?[\w-]*[ \t]*(?=[\r\n])")
_CLOSING = re.compile(rb"(?<![^\r\n])[ \t]*`{3,}\s*\Z")


def without_fence(
    blocks: Iterator[bytes], notes: list[str], *, keep_closing: bool = False
) -> Iterator[bytes]:
    """The same blocks of whole lines. The opening line is emptied, so lines keep their numbers."""
    held = next(blocks, b"")
    if not _OPENING.match(held):
        yield from filter(None, [held])
        yield from blocks
        return
    notes.append(FENCE_NOTE)
    held = _OPENING.sub(rb"\1", held, count=1)
    for block in blocks:
        if block.isspace():
            held += block
        else:
            yield held
            held = block
    yield from filter(None, [held if keep_closing else _CLOSING.sub(b"", held)])
