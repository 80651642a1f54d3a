"""Loading a source's included tables under their working names."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, listed
from injectlab.errors import AccessError, InputError, RefusedError, not_found
from injectlab.failures import explained
from injectlab.metadata.profiles import TableProfile as Profile
from injectlab.metadata.review.reconcile import TableItem, reconcile, working_type
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.metadata.sources.cache import put_cache, read_cache, read_working
from injectlab.metadata.sources.commands import opened, profile_tables, require_same_location
from injectlab.metadata.sources.locations import Location
from injectlab.notices import notify
from injectlab.progress import progress
from injectlab.readers import Reading
from injectlab.readers.bad_content import BadContentError
from injectlab.readers.options import data_type
from injectlab.results import Outcome, listing
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import DataFile
from injectlab.store.records.sources import Source
from injectlab.store.records.tables import Table
from injectlab.tables.cast import cast_exactly, holds
from injectlab.tables.columns import col, cols, require_columns, unused_name
from injectlab.tables.load.batches import all_batches, with_only_batches
from injectlab.tables.load.put import Mode, added_column_notes, put_rows
from injectlab.tables.scan import Scanner
from injectlab.wording import count, quoted

_RETYPED = "Its types are not those of the last transfer", "Transfer it whole once."


def transfer(
    project: OpenProject,
    /,
    name: str,
    tables: Names | None = None,
    by: str | None = None,
    key: Names | None = None,
) -> Outcome:
    """Load a source's included tables and columns under their working names, in one commit.

    The source is checked against the working copy first. A table that has a yellow or red item
    open, or that cannot be loaded, is held back and keeps its rows; the others go on.

    To give a project to another owner, use `transfer_project`.

    Args:
        name: The source.
        tables: The tables to load, by working name. By default, all that are included.
        by: A number or a time that grows as rows arrive. Tables that have it take only the rows
            from their highest value on, updating by key if they have one.
        key: Columns that tell rows apart, in place of the source's primary key, for the tables
            that have them. They are remembered; an empty list stands for no key.

    Returns:
        An outcome whose details give each table's rows, or why it was held back. `ok` is false if
        any was.

    Raises:
        NotFoundError: There is no such source, included table or column.
        RefusedError: No table of the source is included.
        UnreachableError: The source cannot be opened.
    """
    source = project.state().require(Source, name)
    working = read_working(project, source)
    wanted = _choose_tables(source, working, listed(tables), listed(by) + listed(key))
    rows: list[tuple[str, int | None, str, str | None]] = []
    notes: list[str] = []
    with opened(project, source) as place, project.transaction():
        items = reconcile(working, _refresh_cache(project, source, place, working, wanted))
        with progress("Transferring", unit="tables", total=len(wanted)) as advance:
            for item in (item for item in items if item.kept and item.name in wanted):
                try:
                    load = _TableTransfer(source, place, item, by, key)
                    size, remarks = project.change(load.into)
                    rows.append((item.name, size, "transferred", None))
                    notes += [f"{item.name}: {remark}" for remark in remarks]
                except (InputError, RefusedError, AccessError) as error:
                    rows.append((item.name, None, "held", str(error)))
                    notify(f'Table "{item.name}" was not transferred. {error}')
                advance(1)
    loaded = [table for table, _, result, _ in rows if result == "transferred"]
    held = f"; {len(rows) - len(loaded):,} held back" * (len(loaded) < len(rows))
    details = listing(
        rows, {"table": pl.String, "rows": pl.Int64, "result": pl.String, "reason": pl.String}
    )
    summary = f'Transferred {count(len(loaded), "table")} from "{name}"{held}.'
    return Outcome(summary, notes, details, loaded, ok=not held)


def _choose_tables(
    source: Source, working: WorkingCopy, names: Sequence[str], used: Sequence[str]
) -> set[str]:
    included = {table.name: table for table in working.tables if table.included}
    if not included:
        raise RefusedError(
            f'No table of source "{source.name}" is included yet. Choose some with '
            f'%metadata_manager {source.name}, or synchronize, include("*") and commit.'
        )
    where = f'the included tables of "{source.name}"'
    for name in names:
        if name not in included:
            raise not_found("table", name, included, where=where)
    columns = {f.name for name in names or included for f in included[name].fields if f.included}
    require_columns(used, list(columns), where)
    return set(names or included)


def _refresh_cache(
    project: OpenProject, source: Source, place: Location, working: WorkingCopy, wanted: set[str]
) -> list[Profile]:
    """Bring the cache up to date for the wanted tables; for all, if one of them is missing."""
    cache = {table.name: table for table in read_cache(project, source)}
    needed = {table.source for table in working.tables if table.name in wanted}
    stale = [name for name in place.names if name in needed]
    fresh, _ = profile_tables(
        place, stale if len(stale) == len(needed) else place.names, cache, working
    )
    cache |= {table.name: table for table in fresh}
    tables = [cache[name] for name in place.names if name in cache]
    project.change(lambda draft: put_cache(draft, require_same_location(draft, source), tables))
    return tables


class _TableTransfer:
    """Loads one table of a source into the project."""

    def __init__(
        self, source: Source, place: Location, item: TableItem, by: str | None, key: Names | None
    ) -> None:
        if item.is_open or item.found is None:
            waiting = [i.name for i in item.columns if i.is_open]
            what = f"Column {quoted(waiting)}" if waiting and not item.is_undecided else "It"
            how = "changed in" if item.found else "is gone from"
            raise RefusedError(
                f"{what} {how} the source. Decide on that with %metadata_manager "
                f'{source.name} or synchronize("{source.name}").'
            )
        self.source, self.place, self.name, self.table = source, place, item.name, item.found.name
        chosen = [(c, c.found) for c in item.columns if c.kept and c.included and c.found]
        self.origins = {column.name: found.name for column, found in chosen}
        self.types = {column.name: working_type(column) for column, _ in chosen}
        self.profiled = {column.name: found.type for column, found in chosen}
        primary = [column.name for column, found in chosen if found.key]
        self.key: Names | None = None
        if key is not None and self.origins.keys() >= set(listed(key)):
            self.key = key
        elif primary and len(primary) == sum(column.key for column in item.found.columns):
            self.key = primary
        self.has_all_columns = len(chosen) == len(item.found.columns)
        self.by = by if by in self.origins else None

    def into(self, draft: Draft) -> tuple[int, list[str]]:
        """Load the table. Return how many rows it has then, and notes."""
        source, old = draft.require(Source, self.source.name), draft.get(Table, self.name)
        if source.revision != self.source.revision:
            raise RefusedError("The working copy was committed meanwhile. Transfer again.")
        if old and old.id not in source.loaded:
            raise RefusedError(
                "The project has another table of that name. Drop or rename that, or give this "
                f"one another name in %metadata_manager {source.name}."
            )
        with explained("It cannot be read", "Correct it in the source."):
            if self.by and old and old.rows:
                table, notes = self._load_increment(draft, old, self.by)
            else:
                files, notes = draft.once(self, partial(self._load_whole, draft))
                table = put_rows(draft, self.name, files, key=self.key)
        if table.id not in source.loaded:
            draft.put(replace(source, loaded=(*source.loaded, table.id)))
        updates = draft.project.link.finish_edit(draft)
        return table.rows, [*notes, *added_column_notes(table), *updates]

    def _load_whole(self, draft: Draft) -> tuple[tuple[DataFile, ...], list[str]]:
        with self._read() as reading:
            if self.profiled != self.types:  # Checking a cast takes a pass of its own.
                files = draft.write(self._to_working_schema(reading.frame))
            else:
                files = reading.store(lambda frame: draft.write(self._to_working_schema(frame)))
            return files, self._notes(reading)

    def _load_increment(self, draft: Draft, old: Table, by: str) -> tuple[Table, list[str]]:
        if set(old.base.names) != set(self.origins):
            raise RefusedError(
                "Its columns are not those of the last transfer, so the earlier rows would be "
                "incomplete. Transfer it whole once."
            )
        ours = Scanner.of(draft.project, old).part(old.base)
        values = col(by)
        if ours.collect_schema()[by] in (pl.Date, pl.Datetime):
            # Ignore future values, which would hide new rows until that time.
            values = values.filter(values.dt.epoch("s") <= time.time())
        mark = ours.select(values.max()).collect().to_series()
        if not (mark.dtype.is_numeric() or mark.dtype.is_temporal()):
            raise RefusedError(
                f'"{by}" is {mark.dtype}, which need not sort in the order of arrival. Transfer by '
                "a number or a time."
            )
        since = (self.origins[by], mark.item())
        with self._read(since) as reading:
            theirs = self._to_working_schema(reading.frame)
            present = ours.collect_schema()
            if wider := {
                name: dtype
                for name, dtype in theirs.collect_schema().items()
                if dtype != present[name] and not holds(str(present[name]), str(dtype))
            }:
                ours = cast_exactly(ours, wider, *_RETYPED)
                retyped = put_rows(draft, self.name, draft.write(ours))
                draft.put(with_only_batches(draft, retyped, all_batches(draft, old)))
            theirs = cast_exactly(theirs, ours.collect_schema(), *_RETYPED)
            files = draft.write(_new_rows(ours, theirs.select(cols(old.base.names)), by, mark))
            mode: Mode = "upsert" if (old.key if self.key is None else self.key) else "append"
            return put_rows(draft, self.name, files, mode, self.key), self._notes(reading)

    @contextmanager
    def _read(self, since: tuple[str, Any] | None = None) -> Iterator[Reading]:
        """Read the included columns. An error quotes no value from the others."""
        included = list(self.origins.values())
        try:
            with self.place.read(self.table, included, since) as reading:
                yield reading
        except BadContentError as error:
            raise (error if self.has_all_columns else error.limited_to(included)) from None

    def _notes(self, reading: Reading) -> list[str]:
        return reading.notes if self.has_all_columns else reading.notes_on(self.origins.values())

    def _to_working_schema(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The included columns under their working names, and types where those are wider."""
        frame = frame.select(col(origin).alias(name) for name, origin in self.origins.items())
        schema = frame.collect_schema()
        wider = {
            name: data_type(wanted)
            for name, wanted in self.types.items()
            if wanted not in ("Null", found := str(schema[name]))
            and (holds(wanted, found) or self.profiled[name] in ("Null", found))
        }
        return cast_exactly(frame, wider, "It does not fit the working copy", "Synchronize again.")


def _new_rows(ours: pl.LazyFrame, theirs: pl.LazyFrame, by: str, mark: pl.Series) -> pl.LazyFrame:
    """The rows that we lack, from our highest value on.

    More rows with that very value, or with none, may have arrived since, so those are compared.
    """
    is_recent = (col(by) >= pl.lit(mark).first()).fill_null(True)
    row, tag = pl.struct(pl.all()).hash(), unused_name(ours.collect_schema().names())
    # Counting each row's repeats tells a true duplicate from one that was transferred already.
    identity = pl.struct(row=row, repeat=pl.int_range(pl.len()).over(row)).alias(tag)
    known = ours.filter(is_recent).select(identity)
    recent = theirs.filter(is_recent).with_columns(identity)
    return recent.join(known, on=tag, how="anti", maintain_order="left").drop(tag)
