"""Taking out of records the checksums by which someone could confirm a guess of an erased row.

A record whose rows are gone is redacted: it loses all its checksums. One that is still read loses
those of the loads and files that once brought rows which it no longer has.
"""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import TypeVar

import polars as pl
from msgspec.structs import astuple, replace

from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint, new_id, now
from injectlab.store.records.batches import ERASED, Batch
from injectlab.store.records.erasures import Amendment
from injectlab.store.records.loads import Load, LoadLog
from injectlab.store.records.packages import Version
from injectlab.store.records.tables import Part, Table
from injectlab.tables.derived.recompute import without_given
from injectlab.tables.load.batches import all_batches
from injectlab.tables.load.compact import edit_files

R = TypeVar("R", Load, Batch)


def salted(draft: Draft, *values: object) -> str:
    """A fingerprint that no guess leads to, as its salt is not stored. Equal values stay equal."""
    return fingerprint(draft.once("salt", new_id), *values)


def redacted(table: Table) -> Table:
    """The table's record with its shape and its file ids, but no checksum. It cannot be read."""
    log = table.ledger
    loads = tuple(map(_redacted_load, log.recent))
    log = LoadLog(
        recent=loads, older=_redacted_files(log.older), updates=_redacted_files(log.updates)
    )
    if not loads or table.ledger.content != table.base.content:  # It was not this table's log.
        log = LoadLog(ERASED)
    parts = tuple(map(_redacted_part, without_given(table).parts))
    return replace(table.without_batches(), parts=parts, ledger=log)


def redacted_version(version: Version, ids: Collection[str]) -> Version:
    """The version with the tables that have these ids redacted."""
    return with_amended_tables(version, [redacted(t) if t.id in ids else t for t in version.tables])


def with_amended_tables(version: Version, tables: Sequence[Table]) -> Version:
    """The version with these tables. Its amendments lose the checksums of files that it lacks."""
    if tuple(tables) == version.tables:
        return version
    held = {file for table in tables for file in table.base.files}

    def without_lost_files(amendment: Amendment) -> Amendment:
        replaced = {
            id_: replace(new, files=tuple(f if f in held else f.redacted() for f in new.files))
            for id_, new in amendment.replaced.items()
        }
        return replace(amendment, replaced=replaced)

    amendments = tuple(map(without_lost_files, version.amendments))
    return replace(version.with_tables(tables), amendments=amendments)


def as_silent_amendment(version: Version) -> Version:
    """Count a change of checksums as an amendment, so that the hub takes the new record."""
    return replace(version, amendments=(*version.amendments, Amendment(now(), changes_rows=False)))


def without_load_checksums(draft: Draft, table: Table) -> Table:
    """The loaded table without the checksums of what it no longer holds whole."""
    log, shrunk = table.ledger, _shrunk_sources(all_batches(draft, table))
    if log.shrunk:
        mask = partial(_salted_load, draft)
        older = _edit_stored(draft, log.older, Load, partial(_forget_load, set(log.shrunk), mask))
        log = replace(_without_recent_loads(log, mask), older=older, shrunk=())
    forget = partial(_forget_batch, shrunk)
    return replace(
        _without_lost_hashes(table),
        ledger=log,
        recent_batches=tuple(map(forget, table.recent_batches)),
        older_batches=_edit_stored(draft, table.older_batches if shrunk else (), Batch, forget)
        or table.older_batches,
    )


def without_recent_checksums(table: Table) -> Table:
    """As `without_load_checksums`, but only in the record itself, so that no file is written."""
    forget = partial(_forget_batch, _shrunk_sources(table.recent_batches))
    log = table.ledger
    log = _without_recent_loads(log, _redacted_load) if log.shrunk else log
    batches = tuple(map(forget, table.recent_batches))
    return replace(_without_lost_hashes(table), ledger=log, recent_batches=batches)


def _redacted_part(part: Part) -> Part:
    selections = (
        replace(s, parts=tuple(map(_redacted_part, s.parts)), updates=_redacted_files(s.updates))
        for s in part.excerpts
    )
    bare = replace(part, content="", aligned="", inputs=(), evolution=None)
    return replace(bare, files=_redacted_files(part.files), excerpts=tuple(selections))


def _redacted_files(files: Sequence[DataFile]) -> tuple[DataFile, ...]:
    return tuple(file.redacted() for file in files)


def _redacted_load(load: Load) -> Load:
    """Subscribers take loads with equal content for repeats, so each needs one of its own."""
    return replace(load, content=load.id)


def _salted_load(draft: Draft, load: Load) -> Load:
    """Subscribers can still tell that it repeats a load of an earlier version."""
    return replace(load, content=salted(draft, load.content))


def _forget_load(shrunk: Collection[int], mask: Callable[[Load], Load], load: Load) -> Load:
    """A correction adds no rows, and its fingerprint is that of the whole table."""
    return mask(load) if load.number in shrunk or not load.rows else load


def _without_recent_loads(log: LoadLog, mask: Callable[[Load], Load]) -> LoadLog:
    """`dates` was made from the loads' fingerprints too."""
    recent = tuple(_forget_load(log.shrunk, mask, load) for load in log.recent)
    dates = log.dates and fingerprint([load.dated and load.span for load in recent])
    return replace(log, recent=recent, dates=dates)


def _shrunk_sources(batches: Sequence[Batch]) -> set[str]:
    return {batch.source for batch in batches if batch.may_have_shrunk}


def _forget_batch(shrunk_sources: Collection[str], batch: Batch) -> Batch:
    """The id of a file is a hash of it. If it has grown, that covers its earlier rows too."""
    is_due = batch.may_have_shrunk or (batch.skipped and batch.source in shrunk_sources)
    if batch.is_erased or not is_due:
        return batch
    id_ = batch.id if batch.content else fingerprint(batch.source, batch.size, batch.delivered)
    return replace(batch, id=id_, content=ERASED)


def _without_lost_hashes(table: Table) -> Table:
    if not (evolution := table.base.evolution):
        return table
    held = {file.hash for file in table.base.files}
    older = (replace(g, hashes=tuple(h for h in g.hashes if h in held)) for g in evolution.older)
    base = replace(table.base, evolution=replace(evolution, older=tuple(older)))
    return replace(table, parts=(base, *table.parts[1:]))


def _edit_stored(
    draft: Draft, files: Sequence[DataFile], kind: type[R], edit: Callable[[R], R]
) -> tuple[DataFile, ...]:
    """Edit records that are stored in files, a row each."""

    def edit_rows(found: pl.DataFrame) -> pl.DataFrame:
        rows = [astuple(edit(kind(*row))) for row in found.rows()]
        return pl.DataFrame(rows, found.schema, orient="row")

    return edit_files(draft, files, edit_rows)
