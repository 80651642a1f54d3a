"""What is recorded of erasures. None of it says which values were erased."""

from datetime import datetime
from typing import ClassVar

from injectlab.store.records.base import DataFile, Item, Record
from injectlab.store.records.tables import PackageRef

ErasureCounts = dict[str, int]
"""How many erasures each table of a package has had, by the table's id."""


class Replacement(Record, frozen=True):
    """The `files` that hold a file's rows, except those at the packed positions `removed`."""

    files: tuple[DataFile, ...]
    removed: bytes


class Amendment(Record, frozen=True):
    """One erasure's change to a version.

    Attributes:
        replaced: What became of each file of loaded rows that lost some, by the file's id.
        changes_rows: False if it only removed checksums. Users are not shown such an amendment.
    """

    time: datetime
    replaced: dict[str, Replacement] = {}
    changes_rows: bool = True


class FormerSource(Item, frozen=True):
    """A package that the project has stopped using, named by its id.

    The project follows its erasures for as long as any of its records has a table from it.
    """

    kind: ClassVar[str] = "former source"
    outlasts_rebuild: ClassVar[bool] = True

    ref: PackageRef


class ErasureLog(Item, frozen=True):
    """How far a project has got with erasures. A project has at most one.

    Attributes:
        followed: The erasures in other projects that it has applied, by package id.
        shut_out: The packages that were closed to it then. It follows anew when one opens.
        awaited: The origins of each table that it could not read then, as one of their projects
            had yet to follow. It follows anew when that has, even if no version has changed.
        doomed: Its files that are still to be deleted.
        tables: The ids of the tables whose old records are still to be redacted.
        unfinished: Set from an erasure's commit until its last trace is gone.
    """

    kind: ClassVar[str] = "erasure log"
    outlasts_rebuild: ClassVar[bool] = True

    name: str = "erasures"
    followed: dict[str, ErasureCounts] = {}
    shut_out: frozenset[PackageRef] = frozenset()
    awaited: frozenset[tuple[PackageRef, ...]] = frozenset()
    doomed: frozenset[str] = frozenset()
    tables: frozenset[str] = frozenset()
    unfinished: bool = False
