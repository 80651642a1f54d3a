"""The working copy: the names that a project uses, and what each stood for at the last commit."""

from operator import attrgetter

from msgspec import Struct

from injectlab.metadata.profiles import ColumnProfile, TableProfile


class Field(Struct, frozen=True, array_like=True, gc=False):
    name: str
    type: str
    """The project's type, which is wider than the source's after a narrowing there."""
    source: ColumnProfile
    position: int
    """Where the source had it. The project's own order is that of `WorkingTable.fields`."""
    included: bool = True


class WorkingTable(Struct, frozen=True, array_like=True, gc=False):
    name: str
    source: str
    fields: tuple[Field, ...]
    included: bool = True
    source_id: str | None = None
    displaced: bool = False

    @property
    def by_position(self) -> list[Field]:
        return sorted(self.fields, key=attrgetter("position"))

    @property
    def remembered(self) -> TableProfile:
        """The source's table as it was at the last commit."""
        columns = tuple(field.source for field in self.by_position)
        return TableProfile(self.source, columns, self.source_id, self.displaced)


class WorkingCopy(Struct, frozen=True):
    tables: tuple[WorkingTable, ...] = ()
    passed: tuple[str, ...] = ()
    """The source's tables that were seen and never included. Reviews ignore their changes."""

    def quotable_columns(self, source_table: str) -> list[str] | None:
        """The source's columns whose values a message may quote. None means all of them."""
        known = [table for table in self.tables if table.source == source_table]
        # A table that is not known may be a known one under a new name.
        tables = known or self.tables
        excludes_nothing = all(t.included and all(f.included for f in t.fields) for t in tables)
        if excludes_nothing and source_table not in self.passed:
            return None
        return [f.source.name for t in known if t.included for f in t.fields if f.included]
