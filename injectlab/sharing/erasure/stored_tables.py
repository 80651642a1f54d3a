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
        past: The earlier states that the log has. Only `undo` and old frames read them.
    """

    versions: list[Version]
    live: list[LiveTable]
    past: list[Table]

    @classmethod
    def of(cls, draft: Draft) -> "StoredTables":
        versions = [
            own_version(draft.realm, draft, output.state.ref(number))
            for output in draft.all(Output)
            for number in reversed(output.state.uncollected)
        ]
        live = [LiveTable(table, None) for table in draft.all(Table)]
        for version in versions:
            inputs = draft.get(VersionInputs, version.name)
            tables = (*version.tables, *(inputs.tables if inputs else ()))
            live += (LiveTable(table, version) for table in tables)
        logged = History(draft.project.store).items(Table, draft.base)
        return cls(versions, live, list({fingerprint(table): table for table in logged}.values()))

    def __iter__(self) -> Iterator[Table]:
        yield from (each.table for each in self.live)
        yield from reversed(self.past)
