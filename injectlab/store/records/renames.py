"""The renames that were made, so that a notebook can make them again to no effect."""

from typing import ClassVar

from injectlab.store.records.base import Item


class Renames(Item, frozen=True):
    """Each old and new name of a table and of its columns. It is named by the table's id."""

    kind: ClassVar[str] = "list of renames"

    table: tuple[tuple[str, str], ...] = ()
    columns: tuple[tuple[str, str], ...] = ()
