"""Keeping values that came from a restricted package within that package's audience.

A table's `origins` are the packages that its values came from. A package remembers the origins of
all its versions, in `Exposure`. Values reach other people in two ways: through a package, which
`audiences` limits, and through owning the project, which this module checks.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from injectlab.errors import RefusedError
from injectlab.sharing.access.audiences import exposure_of
from injectlab.sharing.access.owners import closed_to, other_owners
from injectlab.sharing.packages.outputs import all_versions
from injectlab.store.access.users import EVERYONE, NOBODY, People
from injectlab.store.log.history import History
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import data_files
from injectlab.store.records.packages import Output, Pin
from injectlab.store.records.tables import KeyedColumns, PackageRef, Table, distinct_packages


def inherit_origins(draft: Draft) -> None:
    """Columns that are carried by key onto other rows keep the origins that they were made from."""
    for old, new in _changed_tables(draft):
        if old and _carried_columns(old) & _carried_columns(new):
            draft.put(new.with_origins(old.origins))


def check_new_values(draft: Draft, new_pins: Iterable[Pin]) -> None:
    """Refuse a commit that brings a project values which not all its owners may read."""
    if not draft.realm.record.shared:
        return
    _check_owners(draft, (pin.package for pin in new_pins))
    for old, new in _changed_tables(draft):
        # Skip origins that the table already had, unless an injected table gains new values.
        is_known = old and not (new.via and not new.is_withheld and _contents(new) - _contents(old))
        known = {ref.identity for ref in old.origins} if old and is_known else set()
        # An origin that this hub does not know came in a package file, which is a copy.
        _check_owners(draft, (ref for ref in new.origins if ref.identity not in known), EVERYONE)


def check_new_group(draft: Draft) -> None:
    """Refuse to give a group a project that holds, in any form, what not all of it may read."""
    if draft.header.group:
        pinned = (pin.package for pin in draft.all(Pin) if not pin.released)
        published = chain.from_iterable(exposure_of(draft).origins.values())
        _check_owners(draft, [*pinned, *published, *stored_origins(draft.project, draft)])


def stored_origins(project: OpenProject, state: State) -> tuple[PackageRef, ...]:
    """The origins of the project's own data files, including those that only await a clean-up."""

    def has_files(table: Table) -> bool:
        own = (file for file in data_files(table) if file.project == project.ref.id)
        return any(Path(project.data.path(file.id)).exists() for file in own)

    past = History(project.store).items(Table, state.base)
    tables = chain(state.all(Table), past, _published_tables(project.realm, state))
    return distinct_packages(ref for t in tables if t.origins and has_files(t) for ref in t.origins)


def _check_owners(draft: Draft, refs: Iterable[PackageRef], unknown: People = NOBODY) -> None:
    """Refuse packages that the project's other owners may not read."""
    if not (name := other_owners(draft.project, draft)):
        return
    who = f'the group "{draft.header.group}"' if draft.header.group else name
    for ref in closed_to(draft.realm, [name], refs, unknown):
        raise RefusedError(
            f'Package "{ref.name}" is not open to {who}, so a project of theirs cannot hold it, or '
            "values derived from it. Earlier package versions count, and so do dropped tables "
            f"until %gc has freed them. Ask its owner to share it with {name}, or use another "
            "project."
        )


def _changed_tables(draft: Draft) -> list[tuple[Table | None, Table]]:
    """Each new or changed table, with what it was before, under any name."""
    changes = list(draft.changed(Table))
    before = {old.id: old for old, _ in changes if old}
    return [(before.get(new.id), new) for _, new in changes if new]


def _published_tables(realm: RealmStore, state: State) -> Iterator[Table]:
    for package_id in exposure_of(state).origins:
        package = state.require(Output, package_id).state
        for version in all_versions(realm.hub, package, state):
            yield from version.tables


def _carried_columns(table: Table) -> set[str]:
    keyed = (part for part in table.additions if isinstance(part.recipe, KeyedColumns))
    return {column.id for part in keyed for column in part.columns}


def _contents(table: Table) -> set[str]:
    return {part.content for part in table.parts}
