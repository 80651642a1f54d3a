"""Remembering what a package version's derived tables were computed from, while it has its data."""

from collections.abc import Callable, Sequence
from functools import partial

from msgspec.structs import replace

from injectlab.store.log.transactions import Draft
from injectlab.store.records.derivations import (
    Derivation,
    VersionInputs,
    inputs_first,
    upstream_tables,
)
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.packages import Output, Version
from injectlab.store.records.tables import PackageRef, Table


def record_inputs(draft: Draft, version: Version) -> tuple[Table, ...]:
    """Remember the queries and inputs of a version of the draft's tables. Return the inputs."""
    if draft.get(VersionInputs, version.name) is None:
        shared = [table.name for table in version.tables]
        _put(draft, version.ref, shared, draft.all(Derivation), partial(draft.require, Table))
    return kept.tables if (kept := draft.get(VersionInputs, version.name)) else ()


def forget_unneeded_inputs(draft: Draft) -> None:
    """Forget those of versions that the draft collects, and of tables that it deletes."""
    for old, new in draft.changed(Output):
        if not (old and new):
            continue
        state, has_deleted = new.state, old.state.deleted_tables != new.state.deleted_tables
        if not has_deleted and old.state.collected == state.collected:
            continue
        for kept in (each for each in draft.all(VersionInputs) if each.ref.id == state.id):
            if state.is_collected(kept.ref.version):
                draft.remove(VersionInputs, kept.name)
            elif has_deleted:
                version = draft.get(Version, kept.name) or draft.realm.hub.version(kept.ref)
                left = version.contents.keys() - state.deleted_tables.keys()
                shared = [table.name for table in kept.tables if table.id in left]
                _put(draft, kept.ref, shared, kept.derivations, kept.tables_by_name.__getitem__)


def _put(
    draft: Draft,
    ref: PackageRef,
    shared: Sequence[str],
    derivations: Sequence[Derivation],
    table: Callable[[str], Table],
) -> None:
    """Keep just what the `shared` tables follow from."""
    if names := upstream_tables(derivations, shared):
        ordered = inputs_first(each for each in derivations if each.name in names)
        tables = (replace(table(name).without_batches(), ledger=LoadLog()) for name in names)
        draft.put(VersionInputs(str(ref), ref, tuple(ordered), tuple(tables)))
    else:
        draft.remove(VersionInputs, str(ref))
