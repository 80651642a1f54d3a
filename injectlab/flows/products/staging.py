"""Staging tables: an entity's assets, by reference to the provider's files."""

from collections.abc import Iterable, Sequence
from itertools import groupby

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError, RefusedError
from injectlab.flows.products.asset_discovery import discover_loads
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.sharing.inject.preconditions import require_kept
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint, new_id
from injectlab.store.records.packages import origins_of
from injectlab.store.records.products import Entity, Place
from injectlab.store.records.tables import PackageRef, Part, RowSelection, Table
from injectlab.tables.cast import cast_exactly
from injectlab.tables.columns import identify
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.last_use import note_use
from injectlab.tables.rename import with_names_of
from injectlab.tables.row_ranges import union_frames
from injectlab.tables.scan import Scanner, lineage


def stage(
    draft: Draft,
    entity: Entity,
    latest: PackageRef,
    places: Sequence[Place],
    date_column: str | None,
) -> None:
    """Make the entity's staging table hold the rows at these places, or just the columns.

    Assets from several versions are matched by column id, under the newest names. Types are
    widened where that changes no value.
    """
    old = staging_table(draft, entity)
    current = provider_table(draft, latest, entity.table_id)
    versions = (
        (provider_table(draft, replace(latest, version=version), table_id), list(group))
        for (version, table_id), group in groupby(places, _table_of)
    )
    groups = [
        (with_names_of(t, current.columns), _after_erasures(draft, t, g)) for t, g in versions
    ]
    groups = groups or [(current, [])]
    tables = [table for table, _ in groups]
    newest = max(tables, key=lambda table: table.via[0].package.version)
    require_kept(draft, upstream_packages(tables))
    if any(date_column in table.names for table in tables):
        raise InputError(
            f'Entity "{entity.name}" has a column "{date_column}" of its own. Give the pipeline '
            "another date_column."
        )
    selections = _merge_selections(
        _select_rows(with_names_of(t, newest.columns), group, date_column) for t, group in groups
    )
    links = dict.fromkeys(link for table in (newest, *tables) for link in table.via)
    via = tuple(replace(link, staged=True) for link in links)
    table = Table(entity.staging, old.id if old else new_id(), newest.parts, via=via)
    table = table.with_origins(origins_of(tables))

    schema = _common_schema(Scanner(draft.realm, table), newest, selections)
    schema |= {date_column: pl.Date()} if date_column else {}
    derived = [[part.content for part in t.parts[1:]] for t in tables]
    content = fingerprint(
        [place for _, group in groups for place in group], derived, via[0], date_column
    )
    columns = identify(schema, newest.columns)
    base = Part(columns, (), content, injected=True, excerpts=tuple(selections))
    table = replace(table, parts=(base,), about=old.about if old else table.about)
    draft.put(with_additions(draft, table, old.additions if old else ()))
    if places:
        note_use(draft.project, table)


def staging_table(state: State, entity: Entity) -> Table | None:
    """The entity's staging table. Any other table of its name is refused."""
    table = state.get(Table, entity.staging)
    if table and not (table.via and table.via[0].staged):
        raise RefusedError(
            f'Entity "{entity.name}" is staged in "{table.name}", and this project has another '
            "table of that name. Rename, drop or detach it."
        )
    return table


def provider_table(draft: Draft, ref: PackageRef, table_id: str) -> Table:
    """A table of a provider's version."""

    def tables() -> dict[str, Table]:
        return {table.id: table for table in pinned_package(draft.realm, ref).incoming()}

    return draft.once(("provided", ref), tables)[table_id]


def _after_erasures(draft: Draft, table: Table, places: list[Place]) -> list[Place]:
    """Where these loads' rows are now, if an erasure may have moved them."""
    if not any(state and state.erasures for _, state in lineage(draft.realm, table)):
        return places
    now = {
        found.load.number: found.place for _, found in discover_loads(draft.realm, [("", table)])
    }
    return [
        replace(moved, span=replace(moved.span, day=place.span.day))
        for place in places
        if (moved := now.get(place.span.number))
    ]


def _table_of(place: Place) -> tuple[int, str]:
    return place.version, place.table_id


def _select_rows(table: Table, places: Sequence[Place], date_column: str | None) -> RowSelection:
    ranges = tuple(place.span for place in places)
    rows = sum(place.rows for place in places)
    return RowSelection(
        table.parts, ranges, rows, table.ledger.updates if ranges else (), date_column
    )


def _merge_selections(selections: Iterable[RowSelection]) -> list[RowSelection]:
    """Make one scan of whole tables that are alike: Polars is slow to unite hundreds of scans."""

    def columns_if_whole(selection: RowSelection) -> object:
        base, *others = selection.parts
        is_plain = not (others or base.excerpts or base.link or base.evolution or selection.updates)
        return base.columns if is_plain and selection.rows == base.rows else object()

    joined = []
    for _, (first, *others) in groupby(selections, columns_if_whole):
        files, ranges, rows = list(first.parts[0].files), list(first.spans), first.rows
        for other in others:
            files += other.parts[0].files
            ranges += (replace(each, start=each.start + rows) for each in other.spans)
            rows += other.rows
        parts = (replace(first.parts[0], files=tuple(files)), *first.parts[1:])
        joined.append(replace(first, parts=parts, spans=tuple(ranges), rows=rows))
    return joined


def _common_schema(
    scanner: Scanner, newest: Table, selections: Sequence[RowSelection]
) -> dict[str, pl.DataType]:
    frames = [scanner.whole(selection.parts) for selection in selections]
    names = [*newest.names, *(name for frame in frames for name in frame.collect_schema())]
    schema = union_frames(frames, list(dict.fromkeys(names))).collect_schema()
    doing = f'The assets of "{scanner.table.name}" cannot be staged together'
    for frame in frames:
        types = {name: schema[name] for name in frame.collect_schema()}
        cast_exactly(frame, types, doing, 'Import them apart, with behavior="first_new_date".')
    return dict(schema)
