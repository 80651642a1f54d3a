"""Recording each load in its table's load log."""

from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from datetime import date, datetime
from functools import partial
from typing import NamedTuple

import polars as pl
from msgspec.structs import astuple, replace
from polars.exceptions import PolarsError

from injectlab.errors import InjectlabError, InputError
from injectlab.progress import collect
from injectlab.store.backends import request_cache
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint, new_id
from injectlab.store.records.loads import Load, LoadLog
from injectlab.store.records.tables import Table
from injectlab.tables.cast import cast_exactly
from injectlab.tables.load.compact import append_files, edit_files
from injectlab.tables.load.rewrite import RowEdit
from injectlab.tables.positions import moved_up
from injectlab.tables.row_ranges import last_updates, owned_rows, owners_of
from injectlab.tables.scan import Scanner, scan_own

MAX_RECENT = 48
MIN_RECENT = 8

_SCHEMA = pl.Schema(Load.__annotations__)


class DatedRows(NamedTuple):
    """Consecutive rows of a load that share an asset date, and a fingerprint of them."""

    day: date | None
    content: str
    rows: int


def as_asset_date(given: date | str | None) -> date | None:
    """The day that a date, a time or ISO text names."""
    if given == "today":
        return date.today()
    if isinstance(given, str):
        with suppress(ValueError):
            given = datetime.fromisoformat(given)
    if given is None or isinstance(given, date):
        return given.date() if isinstance(given, datetime) else given
    raise InputError(f"{given!r} is not an asset date. Give a date, or text such as 2026-03-31.")


def with_load(
    draft: Draft,
    old: Table | None,
    new: Table,
    loaded: Sequence[DataFile],
    day: date | None,
    edit: RowEdit | None,
) -> Table:
    """Return `new`, with the load that made it from `old` added to its load log.

    A load that changed no row counts only if it brings a date that those rows did not have.
    Rows that were only given other types, or stored anew, have not changed.
    Without an `edit`, it replaced all the rows.
    """
    content, replaces = fingerprint([file.hash for file in loaded]), edit is None
    log = load_log_of(old, date.today()) if old else LoadLog()
    if old and old.base.content == new.base.content:
        known = loads(log, partial(scan_own, draft.project)) if day else []
        is_repeat = any((k.dated, k.day, k.content) == (True, day, content) for k in known)
        if not day or is_repeat or (edit and _have_date(draft, old, edit.matched, day)):
            return replace(new, ledger=old.ledger)
    if old and replaces and _keeps_date(log, day) and _has_same_values(draft, old, new):
        return replace(new, ledger=replace(log, content=new.base.content))
    kept = old.rows - len(edit.removed) if old and edit else 0
    return with_loads(draft, old, new, [DatedRows(day, content, new.rows - kept)], edit)


def with_loads(
    draft: Draft, old: Table | None, new: Table, added: Sequence[DatedRows], edit: RowEdit | None
) -> Table:
    """Return `new`, with a load for each of the parts that were `added` at its end."""
    log = LoadLog()
    if old and edit:
        log = log_without_rows(draft, load_log_of(old, date.today()), edit.removed)
    recent, dates = list(log.recent), log.dates
    start = new.rows - sum(part.rows for part in added)
    for day, content, rows in added:
        number = recent[-1].number + 1 if recent else 0
        recent.append(Load(new_id(), number, day or date.today(), bool(day), content, start, rows))
        dates = fingerprint(dates, number, day, content) if day else dates
        start += rows
    log = replace(log, content=new.base.content, dates=dates, recent=tuple(recent))
    if edit and len(edit.matched):
        log = _with_updates(draft, log, edit.matched, recent[-1].number, new.rows)
    return replace(new, ledger=_archive_old_loads(draft, log))


def with_correction(draft: Draft, old: Table, new: Table, edit: RowEdit) -> Table:
    """Return `new`, with a load for each date whose rows the `edit` removed or updated.

    So a corrected row keeps its asset date, and subscribers learn which dates have changed.
    """
    log, scan = load_log_of(old, date.today()), partial(scan_own, draft.project)
    every = loads(log, scan)
    touched = pl.concat([edit.removed, edit.matched]).cast(pl.Int64)
    owners = owners_of(
        touched, [load.span for load in every], scan(log.updates) if log.updates else None
    )
    dates = {number: (every[number].day, every[number].dated) for number in owners.unique()}
    numbers = {found: n for n, found in enumerate(sorted(set(dates.values())), len(every))}
    content = new.base.content
    added = (
        Load(new_id(), number, day, dated, fingerprint(content, number), new.rows, 0)
        for (day, dated), number in numbers.items()
    )
    log = log_without_rows(draft, log, edit.removed)
    log = replace(log, content=content, recent=(*log.recent, *added))
    if len(edit.matched):
        heirs = owners.replace_strict({owner: numbers[found] for owner, found in dates.items()})
        log = _with_updates(draft, log, edit.matched, heirs[len(edit.removed) :], new.rows)
    return replace(new, ledger=_archive_old_loads(draft, log))


def rows_of_dates(draft: Draft, table: Table, days: Collection[date]) -> pl.Series:
    """The sorted positions of a local table's rows that were loaded for these asset dates."""
    log, scan = load_log_of(table, date.today()), partial(scan_own, draft.project)
    ranges = [load.span for load in loads(log, scan) if load.dated and load.day in days]
    owned = owned_rows(ranges, scan(log.updates) if log.updates else None)
    return owned.select("row").collect().to_series().sort()


def load_log_of(table: Table, day: date) -> LoadLog:
    """The table's load log. Rows that did not arrive by a load count as one load on `day`."""
    content = table.base.content
    if table.ledger.content == content:
        return table.ledger
    return LoadLog(content, recent=(Load(content, 0, day, False, content, 0, table.rows),))


def loads(log: LoadLog, scan: Callable[[Sequence[DataFile]], pl.LazyFrame]) -> list[Load]:
    """All of a log's loads, in order."""

    def read_older() -> list[Load]:
        return [Load(*row) for row in scan(log.older).select(list(_SCHEMA)).collect().rows()]

    older = request_cache.once((Load, log.older), read_older) if log.older else []
    return [*older, *log.recent]


def are_same_loads(draft: Draft, one: LoadLog, other: LoadLog) -> bool:
    """Whether two logs of the same rows give each row the same load and the same asset date."""
    scan = partial(scan_own, draft.project)

    def outline(log: LoadLog) -> object:
        return [(k.start, k.rows, k.dated and k.day) for k in loads(log, scan)], bool(log.updates)

    if outline(one) != outline(other):
        return False
    updates = [last_updates(scan(log.updates)).sort("row") for log in (one, other) if log.updates]
    return not updates or collect(updates[0]).equals(collect(updates[1]))


def _have_date(draft: Draft, table: Table, positions: pl.Series, day: date) -> bool:
    """Whether there are rows at these positions, and all were loaded for `day`."""
    if positions.is_empty():
        return False
    return positions.cast(pl.Int64).is_in(rows_of_dates(draft, table, [day]).implode()).all()


def _keeps_date(log: LoadLog, day: date | None) -> bool:
    """Whether loading all the rows again for `day` would leave their asset date the same."""
    return not day or [(k.number, k.dated, k.day) for k in log.recent] == [(0, True, day)]


def _has_same_values(draft: Draft, old: Table, new: Table) -> bool:
    """Whether the tables have the same rows in the same order, whatever their types."""
    if old.base.columns == new.base.columns:  # They were compared when the rows were replaced.
        return old.base.content == new.base.content
    if (old.rows, old.base.names) != (new.rows, new.base.names):
        return False
    try:
        before, after = (Scanner.of(draft.project, t).part(t.base) for t in (old, new))
        # Other rows nearly always show at the start, which saves reading the rest.
        return _are_alike(before.head(100), after.head(100)) and _are_alike(before, after)
    except (InjectlabError, PolarsError, OSError):  # A value would change, or a file is damaged.
        return False


def _are_alike(before: pl.LazyFrame, after: pl.LazyFrame) -> bool:
    sides = {"before": cast_exactly(before, after.collect_schema(), "", ""), "after": after}
    rows = [frame.select(pl.struct(pl.all()).alias(side)) for side, frame in sides.items()]
    changed = pl.concat(rows, how="horizontal").filter(pl.col("before").ne_missing(pl.col("after")))
    return changed.head(1).collect().is_empty()


def _with_updates(
    draft: Draft, log: LoadLog, positions: pl.Series, load: int | pl.Series, table_rows: int
) -> LoadLog:
    matched = pl.LazyFrame({"row": positions, "load": load}).cast(pl.Int64)
    files = append_files(draft, log.updates, draft.write(matched))
    if sum(file.rows for file in files) > 2 * table_rows:
        files = draft.write(last_updates(scan_own(draft.project, files)).sort("row"))
    return replace(log, updates=files)


def log_without_rows(draft: Draft, log: LoadLog, removed: pl.Series) -> LoadLog:
    """The log once the rows at these sorted positions are gone, and later ones have moved up."""
    if removed.is_empty():
        return log
    shrunk = set(log.shrunk)

    def move_loads(found: pl.DataFrame) -> pl.DataFrame:
        start = moved_up(found["start"], removed)
        end = moved_up(found["start"] + found["rows"], removed)
        shrunk.update(found["number"].filter(end - start < found["rows"]))
        return found.with_columns(start=start, rows=end - start)

    def move_updates(found: pl.DataFrame) -> pl.DataFrame:
        is_removed = found["row"].is_in(removed.implode())
        shrunk.update(found["load"].filter(is_removed))
        left = found.filter(~is_removed)
        return left.with_columns(row=moved_up(left["row"], removed))

    recent = move_loads(pl.DataFrame(list(map(astuple, log.recent)), _SCHEMA, orient="row"))
    return replace(
        log,
        recent=tuple(Load(*row) for row in recent.rows()),
        older=edit_files(draft, log.older, move_loads),
        updates=edit_files(draft, log.updates, move_updates),
        shrunk=tuple(sorted(shrunk)),
    )


def _archive_old_loads(draft: Draft, log: LoadLog) -> LoadLog:
    if len(log.recent) <= MAX_RECENT:
        return log
    rows = [astuple(load) for load in log.recent[:-MIN_RECENT]]
    files = draft.write(pl.LazyFrame(rows, _SCHEMA, orient="row"))
    older = append_files(draft, log.older, files)
    return replace(log, recent=log.recent[-MIN_RECENT:], older=older)
