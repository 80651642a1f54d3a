"""A Markdown table, as copied from a chat or a README, rewritten as delimited text."""

import re
from collections.abc import Iterable, Iterator, Sequence

from injectlab.errors import InputError

MARKDOWN_NOTE = "Read as a Markdown table (separator)."

_RULE_CELL = re.compile(rb":?-+:?")
_PIPE = re.compile(rb"(?<!\\)\|")
_BOLD = re.compile(rb"\A\*\*([^*]+)\*\*\Z")


def markdown_header(lines: Sequence[bytes]) -> int | None:
    """Which line is the header of a Markdown table, if one is."""
    start = next((number for number, line in enumerate(lines[:-1]) if b"|" in line), None)
    if start is None or not _is_rule(lines[start + 1]):
        return None
    is_quoted = b"".join(lines[: start + 1]).count(b'"') % 2  # It is one value of a CSV file.
    return (
        None if is_quoted or len(_cells(lines[start])) != len(_cells(lines[start + 1])) else start
    )


def as_delimited(blocks: Iterable[bytes], header: int) -> Iterator[bytes]:
    """The same blocks of whole lines, as CSV, and without the rule under the `header`."""
    number, has_ended = -1, False
    for block in blocks:
        lines = []
        for line in block.splitlines():
            number += 1
            if number > header and b"|" not in line:
                has_ended = True
            elif has_ended and _is_rule(line):
                raise InputError("It has several Markdown tables. Save each in a file of its own.")
            if number != header + 1:
                cells = _cells(line) if number >= header else [line.strip()]
                lines.append(b",".join(map(_quoted, cells)) + b"\n")
        if lines:
            yield b"".join(lines)


def _is_rule(line: bytes) -> bool:
    """Whether it is a line such as `|---|--:|`. In `-|-`, the dashes are missing values."""
    is_marked = (line.lstrip().startswith(b"|") and b"-" in line) or b"---" in line
    return is_marked and b"|" in line and all(map(_RULE_CELL.fullmatch, _cells(line)))


def _cells(line: bytes) -> list[bytes]:
    cells = _PIPE.split(line.strip().removeprefix(b"|"))
    if len(cells) > 1 and not cells[-1]:
        cells.pop()
    return [_BOLD.sub(rb"\1", cell.strip()).replace(b"\\|", b"|") for cell in cells]


def _quoted(cell: bytes) -> bytes:
    return b'"%s"' % cell.replace(b'"', b'""') if re.search(rb'[",]', cell) else cell
