"""Every record of a table that a project has stored, now or earlier."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from injectlab.sharing.packages.outputs import own_version
from injectlab.store.log.history import History
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.derivations import VersionInputs
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.tables import Table


class LiveTable(NamedTuple):
    """A table that must stay readable. `version` is None for the project's current state."""

    table: Table
    version: Version | None


@dataclass(frozen=True)
class StoredTables:
    """A project's tables.

    Attributes:
        versions: Its package versions that still have their data, newest first.
        live: Its current tables, those of the `versions`, and what these were computed from.
        past: The earlier states that the log has, which only `undo` and old frames read, and the
            versions' tables that are `freed`.
        freed: The versions' tables that were deleted, and of which gc has freed some files.
    """

    versions: list[Version]
    live: list[LiveTable]
    past: list[Table]
    freed: list[Table]

    @classmethod
    def of(cls, draft: Draft) -> "StoredTables":
        versions = [
            own_version(draft.realm, draft, output.state.ref(number))
            for output in draft.all(Output)
            for number in reversed(output.state.uncollected)
        ]
        live = [LiveTable(table, None) for table in draft.all(Table)]
        freed = list(_freed_tables(draft, versions))
        for version in versions:
            inputs = draft.get(VersionInputs, version.name)
            tables = (*version.tables, *(inputs.tables if inputs else ()))
            live += (LiveTable(table, version) for table in tables if table not in freed)
        past = [*freed, *History(draft.project.store).items(Table, draft.base)]
        return cls(versions, live, list({fingerprint(t): t for t in past}.values()), freed)

    def __iter__(self) -> Iterator[Table]:
        yield from (each.table for each in self.live)
        yield from reversed(self.past)


def _freed_tables(draft: Draft, versions: list[Version]) -> Iterator[Table]:
    deleted = {id_ for output in draft.all(Output) for id_ in output.state.deleted_tables}
    me = draft.project.ref
    for table in (t for version in versions for t in version.tables if t.id in deleted):
        own = (file for file in table.files if file.project == me.id)
        if any(draft.realm.locator.find_damage(file, {me.id: me}) for file in own):
            yield table
