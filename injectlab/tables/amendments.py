"""Bringing the record of an injected table up to date with erasures at its sources.

Nothing is written, so this also works for a compound package whose owner has yet to follow an
erasure. The columns that the table's holder computed are marked as stale instead.
"""

from collections.abc import Collection, Iterator, Sequence

import polars as pl
from msgspec.structs import replace

from injectlab.errors import AccessError, StorageError
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.erasures import Replacement
from injectlab.store.records.tables import Formula, Link, Part, RowSelection, Stale, Table
from injectlab.tables import positions, sql
from injectlab.tables.derived.recompute import without_additions
from injectlab.tables.rename import with_names_of
from injectlab.tables.row_ranges import owned_rows
from injectlab.tables.scan import Scanner, lineage


def follow_amendments(realm: RealmStore, table: Table) -> Table:
    """The table without the rows that were erased from the versions that it came through."""
    try:
        states = list(lineage(realm, table))
    except (AccessError, StorageError):  # Reading the table will say so.
        return table
    if not any(state and link.table_id in state.erasures for link, state in states):
        return table
    replaced = {
        file_id: replacement
        for link in table.via
        if link.listed
        for amendment in realm.hub.version(link.package).amendments
        for file_id, replacement in amendment.replaced.items()
    }
    old = without_additions(table)
    new = _restage(realm, old, replaced) if table.via[0].staged else _reinject(realm, old)
    is_as_stale = (new.stale, new.emptied) == (old.stale, old.emptied)
    if _storage(new.parts) == _storage(old.parts) and is_as_stale:
        return replace(table, ledger=new.ledger)
    if new.content == old.content and new.emptied == old.emptied:  # Only the files differ.
        return replace(new, parts=(*new.parts, *table.additions))
    files, removed = positions.follow_files(old.base.files, replaced)
    is_traced = [f.id for f in files] == [f.id for f in new.base.files] and not new.base.excerpts
    return with_stale_parts(new, table.additions, removed if is_traced else None)


def with_stale_parts(table: Table, parts: Sequence[Part], removed: pl.Series | None) -> Table:
    """Attach parts that were computed before the table lost the rows at the positions `removed`.

    None means that its rows have changed in some other way.
    """
    mixed = _mixed_columns([*table.parts, *parts])
    packed = None if removed is None else positions.pack(removed)
    stale = (
        replace(
            part,
            stale=Stale(None if part.names[0] in mixed else packed),
            content=fingerprint(part.content, table.base.content),
        )
        for part in parts
    )
    return replace(table, parts=(*table.parts, *stale))


def _mixed_columns(parts: Sequence[Part]) -> Collection[str]:
    """The columns in which a row's value may come from other rows, as with a window."""
    plain: set[str] = set()
    for part in parts:
        recipe = part.recipe
        is_window = isinstance(recipe, Formula) and (
            "window" in sql.outline_expression(recipe.sql).operations
        )
        is_doubtful = is_window or not part.is_trusted or part.stale == Stale(None)
        if recipe is None or (not is_doubtful and plain.issuperset(recipe.reads)):
            plain.update(part.names)
    return {name for part in parts for name in part.names} - plain


def _published(realm: RealmStore, link: Link) -> Iterator[Table]:
    for table in realm.hub.version(link.package).tables:
        if table.id == link.table_id and not table.is_redacted:
            yield follow_amendments(realm, table)


def _named_like(table: Table, parts: Sequence[Part]) -> tuple[Part, ...]:
    """The table's parts as a consumer has them, under the names that these `parts` use."""
    table = replace(table, parts=tuple(replace(part, injected=True) for part in table.parts))
    return with_names_of(table, (column for part in parts for column in part.columns)).parts


def _reinject(realm: RealmStore, table: Table) -> Table:
    theirs = next(_published(realm, table.via[0]), table)
    table = replace(table, parts=_named_like(theirs, table.parts), ledger=theirs.ledger)
    return replace(table, stale=theirs.stale, emptied=theirs.emptied)


def _restage(realm: RealmStore, table: Table, replaced: dict[str, Replacement]) -> Table:
    """A staging table whose selections point at the rows that are left."""
    provider = table.via[0].package.id
    links = (link for link in table.via if link.package.id == provider)
    versions = [theirs for link in links for theirs in _published(realm, link)]
    if not versions:
        return table
    scanner = Scanner(realm, table)
    selections = tuple(_reselect(scanner, s, versions, replaced) for s in table.base.excerpts)
    if selections == table.base.excerpts:
        return table
    content = fingerprint(selections)
    return replace(table, parts=(replace(table.base, excerpts=selections, content=content),))


def _reselect(
    scanner: Scanner,
    selection: RowSelection,
    versions: Sequence[Table],
    replaced: dict[str, Replacement],
) -> RowSelection:
    if any(_storage(table.parts) == _storage(selection.parts) for table in versions):
        return selection
    base, *others = selection.parts
    files, removed = positions.follow_files(base.files, replaced)
    known = {file.id: file for table in versions for file in table.base.files}
    if not (files and all(file.id in known for file in files)):
        # The provider computed its table again, so the selected rows can no longer be found.
        parts = _named_like(versions[0], selection.parts)
        return replace(selection, parts=parts, spans=(), rows=0, updates=())
    files = tuple(known[file.id] for file in files)  # A withheld table has only their ids.
    if theirs := next((t for t in versions if _is_like(t, files, others)), None):
        parts, updates = _named_like(theirs, selection.parts), theirs.ledger.updates
    else:  # It is the whole tables of several versions, end to end.
        parts, updates = (replace(base, files=files),), ()
    edges = [edge for span in selection.spans for edge in (span.start, span.start + span.rows)]
    moved = positions.moved_up(pl.Series(edges, dtype=pl.Int64), removed)
    spans = tuple(
        replace(span, start=start, rows=end - start)
        for span, start, end in zip(selection.spans, moved[::2], moved[1::2], strict=True)
    )
    rows = sum(span.rows for span in spans)
    if updates and spans:
        rows = owned_rows(spans, scanner.files(updates)).select(pl.len()).collect().item()
    return RowSelection(parts, spans, rows, updates if spans else (), selection.date_column)


def _is_like(table: Table, files: Sequence[DataFile], additions: Sequence[Part]) -> bool:
    ids = [[c.id for part in parts for c in part.columns] for parts in (table.parts[1:], additions)]
    return table.base.files == files and ids[0] == ids[1]


def _storage(parts: Sequence[Part]) -> object:
    return [(part.content, part.all_files) for part in parts]
