"""What a reader hands over."""

import re
from collections.abc import Callable, Collection, Iterable
from pathlib import Path
from typing import NamedTuple, TypeVar

import polars as pl

from injectlab.readers.bad_content import BadCellError
from injectlab.readers.combining import MissingColumnsNote
from injectlab.readers.inference.typed_table import TextTable
from injectlab.readers.options import Habits

T = TypeVar("T")

_QUOTED_VALUES = re.compile(r'".*\w.*"', re.DOTALL)


class Shape(NamedTuple):
    """How many rows a file has, and which columns."""

    rows: int
    columns: frozenset[str]


class Reading:
    """A table that is ready to be stored, until the `read` block ends.

    Attributes:
        files: The files that the rows come from; none for a frame or a database.
        descriptions: What the files say about their columns, by column name.
        shapes: That of each file, if there are several. Use after `store`.
    """

    def __init__(
        self, rows: pl.LazyFrame | TextTable, notes: Iterable[str] = (), files: Iterable[Path] = ()
    ) -> None:
        self._rows, self._notes, self.files = rows, notes, list(files)
        self.descriptions: dict[str, str] = {}
        self.shapes: dict[Path, Shape] = {}

    @property
    def frame(self) -> pl.LazyFrame:
        """The rows, which may be run more than once. A large text file is read once to type it."""
        return self._rows.frame() if isinstance(self._rows, TextTable) else self._rows

    def store(self, write: Callable[[pl.LazyFrame], T]) -> T:
        """As `write(self.frame)`, but in a single pass if the types of the first rows hold.

        `write` must run its frame once and let errors through, leaving nothing behind: when a late
        value changes a type, the frame raises and `write` is called again.
        """
        if not isinstance(self._rows, TextTable):
            return write(self._rows)
        try:
            return self._rows.store(write)
        except BadCellError as error:
            before = 0
            for path in self.files:
                shape = self.shapes.get(path)  # A file that was not read to its end has none.
                if shape is None or error.row < before + shape.rows:
                    raise error.in_file(path, before) from None
                before += shape.rows
            raise

    @property
    def notes(self) -> list[str]:
        """The readers' assumptions, each with the option that overrides it. Use after `store`."""
        about_columns = self._rows.notes() if isinstance(self._rows, TextTable) else []
        return list(dict.fromkeys([*self._notes, *about_columns]))

    @property
    def habits(self) -> Habits:
        """What lets `read` take more rows as it took these. Use after `store`."""
        return self._rows.habits() if isinstance(self._rows, TextTable) else {}

    def notes_on(self, columns: Collection[str]) -> list[str]:
        """As `notes`, but with no value from any other column."""
        own = tuple(f'"{name}": ' for name in columns)
        files = [f'"{path.name}"' for path in self.files] if len(self.files) > 1 else []
        general: list[str] = []
        for note in self._notes:
            if isinstance(note, MissingColumnsNote):
                general += note.limited_to(columns)
            elif note.startswith(own):
                general.append(note)
            else:  # A note on a whole file may quote any of its cells.
                file = next(filter(note.startswith, files), "")
                general.append(file + _QUOTED_VALUES.sub('"…"', note.removeprefix(file)))
        about_columns = self._rows.notes(columns) if isinstance(self._rows, TextTable) else []
        return list(dict.fromkeys([*general, *about_columns]))
