"""What a table remembers of the data that was loaded into it."""

from injectlab.store.records.base import Record

UNPLACED = -1
ERASED = "erased"


class Batch(Record, frozen=True):
    """The rows that one file, or one load with a batch id, added to a table.

    Attributes:
        id: The batch id, or a fingerprint of the file's content.
        source: For a file, a fingerprint of its path, then @ and the last date in it, if any.
        content: For a batch id, a fingerprint of the rows as they were delivered. `ERASED` if an
            erasure has removed that, or the fingerprint that was a file's `id`.
        size: The file's bytes.
        delivered: How many rows were delivered. Format 1 recorded only the id, which gives -1.
        skipped: How many of those the table had already, from before the file grew.
        start: The position of the first row that the table still has of those that it added.
            `UNPLACED` if those rows are scattered, or if it is not known where they are.
        end: The position after the last.
        modified: The file's modification time, in nanoseconds. It tells the file from another of
            its size, once an erasure has removed its checksum.
    """

    id: str
    source: str = ""
    content: str = ""
    size: int = 0
    delivered: int = -1
    skipped: int = 0
    start: int = 0
    end: int = 0
    modified: int = 0

    @property
    def is_placed(self) -> bool:
        return self.delivered >= 0 and self.start != UNPLACED

    @property
    def may_have_shrunk(self) -> bool:
        """Whether it brought rows that are no longer where it put them."""
        return self.end - self.start < self.delivered - self.skipped

    @property
    def is_erased(self) -> bool:
        return self.content == ERASED


class ReadSettings(Record, frozen=True):
    """How a table's first load was read, so that later ones are read in the same way.

    Attributes:
        of_files: Whether it read files or a database, rather than a frame.
        options: The reading options that it was given.
        habits: The options detected for each column, by its name in the table's files. Also the
            decimal places that it has had in all loads.
        footer_words: What set the rows that `skip_footer` left out apart from the data.
    """

    of_files: bool
    options: dict[str, bool | int | str | list[str]] = {}
    habits: dict[str, dict[str, bool | int]] = {}
    footer_words: tuple[str, ...] = ()
