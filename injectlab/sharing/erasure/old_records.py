"""Redacting what an erasure leaves in a project's old log records, and in the hub's.

`prepare_redaction` is part of the erasure's commit. `redact_old_records` comes after the old files
are deleted, and can be repeated.
"""

from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from injectlab.errors import AccessError, StorageError
from injectlab.sharing.erasure.checksums import (
    as_silent_amendment,
    redacted,
    redacted_version,
    without_recent_checksums,
)
from injectlab.sharing.erasure.traces import without_messages
from injectlab.sharing.packages.outputs import own_version
from injectlab.store.log.history import History
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import Item, data_files
from injectlab.store.records.checks import FailedChecks
from injectlab.store.records.derivations import Derivation, VersionInputs
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.products import AssetPage, Bookmark, Entity, TableSources
from injectlab.store.records.tables import Table
from injectlab.store.records.tasks import RunPage

_KINDS: tuple[type[Item], ...] = (
    Output,
    Derivation,
    VersionInputs,
    Entity,
    Bookmark,
    TableSources,
    AssetPage,
    RunPage,
    FailedChecks,
)
"""Those whose old forms are redacted, besides tables and versions."""


def prepare_redaction(draft: Draft, table_names: Collection[str]) -> None:
    """Remove messages, and store items whole, so that none builds on a form that will change."""
    _forget_mirror_inputs(draft)
    tables = (table for table in draft.all(Table) if table.name in table_names)
    versions = (new for _, new in draft.changed(Version) if new)
    for item in (*tables, *versions, *(item for kind in _KINDS for item in draft.all(kind))):
        draft.put_whole(without_messages(item))


def _forget_mirror_inputs(draft: Draft) -> None:
    """Remove mirrors' fingerprints of what they read. Their next run makes new ones.

    Without its `basis` a mirror is made anew, so that stays if no lookup can have changed.
    """
    changed = {new.name for kind in (Table, Entity) for _, new in draft.changed(kind) if new}
    unchanged = {*draft.names(Table), *draft.names(Entity)} - changed
    for sources in draft.all(TableSources):
        is_intact = not changed or unchanged.issuperset(sources.lookups)
        draft.put(replace(sources, inputs="", basis=sources.basis if is_intact else ""))


def redact_old_records(project: OpenProject, revision: int, ids: Collection[str]) -> None:
    """Redact what came before the erasure's commit, `revision`. `ids` are those of its tables."""
    state = project.state()
    edit = _Redactor(project, state, ids).edit
    History(project.store).rewrite((Table, Version, *_KINDS), edit, before=revision)
    hub = project.realm.hub
    for output in state.all(Output):
        if not output.published.keys().isdisjoint(ids):
            package = output.state
            for number in filter(package.is_collected, package.numbers):
                with suppress(AccessError, StorageError):  # doctor reports a lost record.
                    old = hub.version(package.ref(number))
                    if (new := redacted_version(old, ids)) != old:
                        hub.add_version(as_silent_amendment(new), package)
            hub.redact_states(package, ids)


class _Redactor:
    def __init__(self, project: OpenProject, state: State, ids: Collection[str]) -> None:
        self.project, self.state, self.ids = project, state, ids
        self._injected = [_injected(table) for table in state.all(Table) if table.via]

    def edit(self, item: Item) -> Item:
        """What an old form of an item becomes."""
        if isinstance(item, Version):
            return item if self._is_current(item) else redacted_version(item, self.ids)
        if item == self.state.get(type(item), item.name):
            return item
        match without_messages(item):
            case Table() as table if table.id in self.ids:
                return without_recent_checksums(table) if self._is_left(table) else redacted(table)
            case VersionInputs() as kept if any(table.id in self.ids for table in kept.tables):
                return replace(kept, derivations=(), tables=())
            case Output() as output:
                return replace(output, state=output.state.without_contents(self.ids))
            case Derivation() as derivation:
                return replace(derivation, computed_from="")
            case Entity() as entity:
                return replace(entity, content="")
            case Bookmark() as bookmark:
                return replace(bookmark, mark="")
            case TableSources():
                return TableSources(item.name)
            case AssetPage() as page:
                return replace(
                    page, entries=tuple(replace(a, content=a.load) for a in page.entries)
                )
            case other:
                return other

    def _is_left(self, table: Table) -> bool:
        """Whether an earlier state of a table still has its data, so that `undo` can restore it."""
        own = (file for file in data_files(table) if file.project == self.project.ref.id)
        has_files = all(Path(self.project.data.path(file.id)).exists() for file in own)
        return has_files and (not table.via or _injected(table) in self._injected)

    def _is_current(self, version: Version) -> bool:
        """Whether it is the last form of an uncollected version, which doctor may need."""
        output = self.state.get(Output, version.ref.id)
        if not output or output.state.is_collected(version.ref.version):
            return False
        present = own_version(self.project.realm, self.state, version.ref)
        return len(version.amendments) >= len(present.amendments)


def _injected(table: Table) -> object:
    return [(p.content, p.all_files) for p in table.parts if p.injected], table.ledger
