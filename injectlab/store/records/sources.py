"""Sources: the places outside the realm that tables are transferred from."""

from datetime import datetime
from typing import Any, ClassVar

from injectlab.store.records.base import DataFile, Item, Record


class Choice(Record, frozen=True):
    """What a user chose for a table or a column in a review. None means "as it was".

    Attributes:
        name: Its name in the working copy; if it `is_new`, the name that it would get there.
        source: Its name in the source.
        type: The type of the column that it `maps_to`.
        rejected: The proposal that was turned down.
    """

    name: str | None
    source: str | None
    is_new: bool = False
    new_name: str | None = None
    included: bool | None = None
    maps_to: str | None = None
    type: str | None = None
    rejected: str | None = None
    ticked: bool = True
    columns: tuple["Choice", ...] = ()


class Source(Item, frozen=True):
    """A folder, a workbook or a database.

    Attributes:
        location: A URI without its password, or a path, relative to the realm if inside it.
        form: What is there: a folder, a workbook, SQLite or PostgreSQL.
        revision: Changes with each commit of the working copy.
        options: How to read it.
        cache: The source's metadata as it was last imported, a row for each table.
        working: The tables of the working copy, likewise.
        passed: The source's tables that were never included.
        loaded: The ids of the project's tables that transfers have made.
        unticked: The choices that the last commit left out, which the next review offers again.
        as_table: The name of its only table, if all its files are read as one.
    """

    kind: ClassVar[str] = "source"
    listed_by: ClassVar[str] = "%sources"
    outlasts_rebuild: ClassVar[bool] = True

    location: str
    form: str
    revision: str
    options: dict[str, Any] = {}
    cache: tuple[DataFile, ...] = ()
    imported: datetime | None = None
    working: tuple[DataFile, ...] = ()
    passed: tuple[str, ...] = ()
    loaded: tuple[str, ...] = ()
    unticked: tuple[Choice, ...] = ()
    as_table: str | None = None
