"""Which load put which rows in a table. Subscribers see each load as an asset."""

from datetime import date

from injectlab.store.records.base import DataFile, Record


class Load(Record, frozen=True):
    """One load. Appends and upserts never move a row, so positions outlast any merging of files.

    Attributes:
        number: Its place among the loads since the table was last replaced, from 0.
        dated: Whether `day` was given, rather than being the day on which it was loaded.
        content: A fingerprint of the rows as they were delivered.
        start: The position of the first row that it added.
        rows: How many it added.
    """

    id: str
    number: int
    day: date
    dated: bool
    content: str
    start: int
    rows: int

    @property
    def span(self) -> "RowRange":
        return RowRange(self.number, self.start, self.rows, self.day)


class LoadLog(Record, frozen=True):
    """A table's loads since it was last replaced. Only the last few are in the record itself.

    Attributes:
        content: A fingerprint of the rows after all the loads.
        dates: A fingerprint of the dates that were given, if any were.
        recent: The last loads.
        older: The others, a row each.
        updates: Each `row` that an upsert matched, and the number of that `load`.
        shrunk: The numbers of the loads that have lost rows since the last erasure.
    """

    content: str = ""
    dates: str = ""
    recent: tuple[Load, ...] = ()
    older: tuple[DataFile, ...] = ()
    updates: tuple[DataFile, ...] = ()
    shrunk: tuple[int, ...] = ()


class RowRange(Record, frozen=True, array_like=True):
    """The position and date of one load's rows."""

    number: int
    start: int
    rows: int
    day: date
