"""A source project's own record of its packages, kept in step with its tables."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.names import fold_package
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import AttachedFile, Output, PackageState, Version
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.load.fingerprints import match_changed_tables


def find_output(state: State, name: str) -> Output | None:
    """The project's package of this name in any letter case, unless it was deleted."""
    folded = fold_package(name)
    named = (output for output in state.all(Output) if fold_package(output.state.name) == folded)
    return next((output for output in named if not output.state.deleted), None)


def all_versions(hub: Hub, package: PackageState, source: State | None) -> Iterator[Version]:
    """Yield all versions of a package. Those not yet on the hub are read from `source`."""
    for ref in map(package.ref, package.numbers):
        yield (source and source.get(Version, str(ref))) or hub.version(ref)


def own_version(realm: RealmStore, state: State, ref: PackageRef) -> Version:
    """A version of one of the project's packages, whether or not it has reached the hub."""
    return state.get(Version, str(ref)) or realm.hub.version(ref)


def chosen_tables(realm: RealmStore, state: State, output: Output) -> list[str]:
    """The tables that the package's next version takes, unless its owner names others.

    If the owner never named any, the first version takes all and later ones gain none. They keep
    a table that was renamed, and one that was made again under the same name.
    """
    if output.tables is not None:
        return list(output.tables)
    package = output.state
    if output.everything or not package.exists:
        return state.names(Table)
    held = own_version(realm, state, package.ref(package.latest or package.last)).tables
    present = {table.id: table.name for table in state.all(Table)}
    names = {present.get(table.id) or output.published[table.id].name for table in held}
    return [name for name in present.values() if name in names]


def chosen_files(state: State, output: Output) -> list[AttachedFile]:
    """The attached files that the package's next version takes: none, unless its owner chose."""
    names = state.names(AttachedFile) if output.files is None else output.files
    return [state.require(AttachedFile, name) for name in sorted(names)]


def update_outputs(draft: Draft) -> None:
    """Note what the draft's changes mean for each package's state."""
    match_changed_tables(draft)
    changed: dict[str, Table | None] = {}
    for old, new in draft.changed(Table):
        if old:
            changed.setdefault(old.id, None)
        if new:
            changed[new.id] = new
    header = draft.header
    affects_all = header != draft.base.commit.header
    for output in draft.all(Output) if changed or affects_all else ():
        if affects_all or not changed.keys().isdisjoint(output.published):
            output = with_table_changes(output, changed)
            is_gone = header.deleted or output.state.abandoned
            state = replace(output.state, generation=header.generation, source_deleted=is_gone)
            draft.put(replace(output, state=state))
    for output in draft.all(Output) if any(draft.changed(AttachedFile)) else ():
        draft.put(with_present_files(output, draft))


def with_present_files(output: Output, state: State) -> Output:
    """Update the output with the content that its attached files have now."""
    ever = output.published_files
    contents = {id_: content for id_, content in output.state.contents.items() if id_ not in ever}
    contents |= {file.id: file.content for file in state.all(AttachedFile) if file.id in ever}
    return replace(output, state=replace(output.state, contents=contents))


def earlier_builds(output: Output, table: Table) -> list[str]:
    """The ids under which a table of this name was published before a rebuild."""
    taken = {table.id, *output.state.deleted_tables}
    return [
        id_ for id_, was in output.published.items() if was.name == table.name and id_ not in taken
    ]


def with_table_changes(output: Output, tables: Mapping[str, Table | None]) -> Output:
    """Update the output for changed tables. `tables` is by id, with None for a removed table."""
    if not (touched := [table_id for table_id in tables if table_id in output.published]):
        return output
    published = dict(output.published)
    contents, about = dict(output.state.contents), dict(output.state.about)
    for table_id in touched:
        if (table := tables[table_id]) is None:
            contents.pop(table_id, None)
            continue
        contents[table_id] = "stale" if table.stale else table.content
        published[table_id] = replace(published[table_id], name=table.name)
        if output.metadata:
            shared = published[table_id].columns
            columns = {id_: text for id_, text in table.about.columns.items() if id_ in shared}
            about[table_id] = replace(table.about, columns=columns)
            for earlier in earlier_builds(output, table):
                about[earlier] = about[table_id]
    state = replace(output.state, contents=contents, about=about if output.metadata else {})
    return replace(output, state=state, published=published)
