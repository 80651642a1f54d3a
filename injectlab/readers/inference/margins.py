"""Checking that a later file has the title and the footer that a table's first load skipped."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from injectlab.readers.bad_content import BadContentError
from injectlab.readers.inference.headers import Row, filled, is_measure
from injectlab.readers.options import ReadOptions


@dataclass(frozen=True)
class Margins:
    """What is known of the rows that `skip_rows` and `skip_footer` leave out.

    An option that the caller gave is obeyed. One that is only remembered must not drop data.

    Attributes:
        remembered: The names of the options that come from the table's first load.
        footer_words: What set that load's footers apart from its data.
        found: The same for this load, added as its files are read.
    """

    remembered: Collection[str] = ()
    footer_words: Collection[str] = ()
    found: set[str] = field(default_factory=set)

    def check_title(self, rows: Sequence[Row], options: ReadOptions) -> None:
        """Refuse to skip a row that is like the next. With no header, nothing else would tell."""
        if "skip_rows" not in self.remembered or options.get("header", True):
            return
        start = options["skip_rows"]
        above, below = list(filter(filled, rows[:start])), list(filter(filled, rows[start:]))
        if above and (not below or _shape(above[-1]) == _shape(below[0])):
            raise _may_be_data(above[-1], "skip_rows", start)

    def is_footer(self, above: Sequence[Row], row: Row, size: int, *, stands_out: bool) -> bool:
        """Whether to leave out a file's last `size` rows, which start with `row`.

        `above` are some rows before it. It `stands_out` if it reads like a total or a remark.
        """
        words = _keywords(row)
        own = words.difference(*map(_keywords, above))
        if "skip_footer" not in self.remembered:
            self.found.update(own)
            return True
        if own.intersection(self.footer_words):
            return True
        if stands_out or not self.footer_words or words.intersection(self.footer_words):
            raise _may_be_data(row, "skip_footer", size)
        return False


def _shape(row: Row) -> list[bool]:
    return [is_measure(cell) for cell in row]


def _keywords(row: Row) -> set[str]:
    """What a footer keeps from day to day: the words of its label, or else which cells it fills."""
    label = next((cell for cell in row if cell.strip()), "")
    words = [] if is_measure(label) else re.findall(r"[^\W\d_]+", label.casefold())
    return set(words) or {"".join("#" if cell.strip() else "." for cell in row).rstrip(".")}


def _may_be_data(row: Row, option: str, size: int) -> BadContentError:
    return BadContentError(
        f"The table's first load had {option}={size}, which would drop the row ",
        f'"{", ".join(filter(None, row)):.60}"',
        f". It may be data. Give {option}={size} to drop it, or {option}=0 to keep it.",
    )
