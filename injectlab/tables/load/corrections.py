"""Deciding what to do with a file or a batch id that the table has had before.

What is the same is skipped, and a file that has only grown gives its new rows. Anything else is a
correction, which needs `if_changed`.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from pathlib import Path
from typing import Literal

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.batches import Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.batch_rows import batch_hashes, fitted_file
from injectlab.tables.load.batches import (
    all_batches,
    batch_of,
    day_of,
    find_batches,
    with_only_batches,
)
from injectlab.tables.load.erased_batches import (
    describe_repeat,
    describe_return,
    erased_batch,
    has_rows_left,
)
from injectlab.tables.load.file_dates import file_dates
from injectlab.tables.load.old_batches import recognise_files
from injectlab.tables.load.path_dates import date_in
from injectlab.tables.load.put import LoadRequest
from injectlab.tables.load.schema import fit_to_table
from injectlab.tables.load.source import LoadSource, WrittenRows
from injectlab.tables.load.upsert import upsert_rows
from injectlab.tables.scan import scan_own
from injectlab.wording import count, quoted

IfChanged = Literal["replace", "append", "skip"]
Days = Mapping[str, date]
"""The date of each file that has one in its path, by the file's `source`."""


@dataclass
class NewRows:
    """What a load has for a table, once all that the table holds already is left out.

    Attributes:
        written: None if that leaves nothing.
        files: The rows to add, which are those of `written` or some of them.
        batches: What to record of them, with positions that count from the first.
        replaced: Earlier batches whose rows are to go.
    """

    written: WrittenRows | None = None
    files: tuple[DataFile, ...] = ()
    batches: list[Batch] = field(default_factory=list)
    replaced: list[Batch] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def new_batch(
    draft: Draft,
    source: LoadSource,
    old: Table | None,
    request: LoadRequest,
    batch: str,
    if_changed: IfChanged | None,
) -> NewRows:
    """The rows of a load, as one batch if it has an id."""
    earlier = find_batches(draft, old, [batch]) if old and batch and request.extends else []
    is_unknown = any(b.delivered < 0 for b in earlier)
    if earlier and (if_changed == "skip" or (is_unknown and not if_changed)):
        unknown = "Its rows cannot be compared, since injectlab 0.1 recorded only the id."
        return NewRows(notes=[] if if_changed else [unknown])
    written = source.write(draft, old, source.paths, extends=request.extends)
    content = fingerprint([file.hash for file in written.files])
    record = Batch(batch, content=content, delivered=written.rows, end=written.rows)
    new = NewRows(written, written.files, [record] if batch else [])
    if not (old and earlier):
        return new
    is_known = content in (b.content for b in earlier)
    if (last := earlier[-1]).is_erased and last.delivered == written.rows:
        if request.mode == "upsert" and not if_changed:  # Later ones may have changed its rows.
            return NewRows(notes=["Its rows cannot be compared, since an erasure."])
        if request.mode != "upsert" and not (if_changed and last.end == last.start):
            fit = fit_to_table(draft, old, written.files, evolve=request.evolve)
            is_known |= has_rows_left(*batch_hashes(draft, fit, [last]))
    has_others = if_changed == "replace" and len(earlier) > 1
    if not has_others and (is_known or _is_repeat(draft, old, request, earlier[-1], written)):
        return NewRows(notes=[describe_repeat([batch])] if last.is_erased else [])
    new.notes += [describe_return([batch])] if last.is_erased else []
    if if_changed != "append":
        new.replaced = _replaceable(old, {f'batch "{batch}"': earlier}, if_changed)
    return new


def new_files(
    draft: Draft,
    source: LoadSource,
    old: Table | None,
    request: LoadRequest,
    if_changed: IfChanged | None,
) -> NewRows:
    """The rows of a load in which each file is a batch."""
    files, new = source.batches(), NewRows()
    skips: dict[Path, int] = dict.fromkeys(files, 0)
    if old and request.mode == "append":
        dated = {path: day for path in files if (day := date_in(path.name))}
        days = {files[p].source: day for p, day in (dated | file_dates(source, request)).items()}
        skips, new.replaced, new.notes = _compare_files(draft, source, old, if_changed, days)
    if not skips:
        return new
    new.written = source.write(draft, old, skips, extends=request.extends)
    new.files, spans, start, taken = new.written.files, [], 0, 0
    for path, rows in new.written.rows_of.items():
        skipped = min(skips[path], rows)
        end = taken + rows - skipped
        new.batches.append(
            replace(files[path], delivered=rows, skipped=skipped, start=taken, end=end)
        )
        new.notes += [f'"{path.name}" has {count(end - taken, "new row")}.'] if skipped else []
        spans.append((start + skipped, end - taken))
        start, taken = start + rows, end
    if old and taken < start:
        every = scan_own(draft.project, new.files)
        wanted = pl.concat([every.slice(*span) for span in spans])
        new.files = draft.write(wanted, compression=source.compression or old.compression)
    return new


def _compare_files(
    draft: Draft, source: LoadSource, table: Table, if_changed: IfChanged | None, days: Days
) -> tuple[dict[Path, int], list[Batch], list[str]]:
    """The files to read, with how many rows to skip in each; the batches to replace; notes."""
    files = source.batches()
    follows_paths = bool(if_changed) or not source.is_one_file
    find = partial(
        find_batches,
        draft,
        ids={f.id for f in files.values()},
        sources={f.source for f in files.values()},
        erased_sizes={f.size for f in files.values()},
    )
    known, notes = find(table), list[str]()
    if follows_paths:
        recognised, notes = recognise_files(draft, source, table, known)
        if recognised is not table:
            table, known = recognised, find(recognised)
    sizes = {batch.size for batch in known if batch.is_erased}
    erased = {p: b for p in files if (b := erased_batch(draft, source, table, p, known))}
    if guessed := [p.name for p, batch in erased.items() if batch.modified != files[p].modified]:
        notes.append(describe_repeat(guessed))
    files = files | {path: replace(files[path], id=batch.id) for path, batch in erased.items()}
    known = _follow_moves(draft, table, list(files.values()), known, days)
    by_id = defaultdict(list)
    for batch in known:
        by_id[batch.id].append(batch)
    deliveries = _last_deliveries(known) if follows_paths else {}
    skips, changed, held = dict[Path, int](), dict[Path, list[Batch]](), list[str]()
    for path, file in files.items():
        before = deliveries.get(file.source)
        if any(_is_same_file(b, file, days) for b in (before[-1:] if before else by_id[file.id])):
            held.append(path.name)
        elif before and _has_grown(draft, source, table, path, before):
            skips[path] = before[-1].delivered
        elif before and if_changed != "append":
            changed[path] = before
        else:
            skips[path] = 0
    replaced = []
    if changed and if_changed == "skip":
        notes.append(f"Left out {quoted([p.name for p in changed], most=3)}: changed (if_changed).")
    elif changed:
        replaced = _replaceable(table, {f'"{p}"': b for p, b in changed.items()}, if_changed)
        skips |= dict.fromkeys(changed, 0)
    corrected = [path for path, before in changed.items() if any(b.is_erased for b in before)]
    if doubtful := [p.name for p in skips if files[p].size in sizes or p in corrected]:
        notes.append(describe_return(doubtful))
    if held and skips:
        notes.append(f"Left out {quoted(held, most=3)}: already in the table.")
    return skips, replaced, notes


def _is_same_file(batch: Batch, file: Batch, days: Days) -> bool:
    """Files with equal content are one, unless their paths give them different dates."""
    if batch.id != file.id or file.source not in days:
        return batch.id == file.id
    if batch.source in days and days[batch.source] != days[file.source]:
        return False
    return day_of(batch.source) in ("", day_of(file.source))  # The earlier file may be gone.


def _last_deliveries(batches: Sequence[Batch]) -> dict[str, list[Batch]]:
    """For each path, the last whole file that came from it, followed by what that has grown by."""
    found: dict[str, list[Batch]] = defaultdict(list)
    for batch in batches:
        if batch.source:
            found[batch.source] = [*found[batch.source], batch] if batch.skipped else [batch]
    return dict(found)


def _follow_moves(
    draft: Draft, table: Table, files: Sequence[Batch], known: list[Batch], days: Days
) -> list[Batch]:
    """The `known` batches of these files, once those of moved files have the new paths.

    So a file that takes a moved one's name, as when logs are rotated, is no correction of it.
    """
    content_at = {file.source: file.id for file in files}
    ids = set(content_at.values())
    last = {source: batches[-1].id for source, batches in _last_deliveries(known).items()}
    held = {batch.id for batch in known}
    if all(last.get(file.source) == file.id for file in files if file.id in held):
        return known
    every = all_batches(draft, table)
    deliveries = _last_deliveries(every)
    movable = {b.id: [b] for b in every if b.delivered < 0 and not b.source}
    movable |= {d[-1].id: d for s, d in deliveries.items() if content_at.get(s) != d[-1].id}
    moves: dict[int, Batch] = {}
    for file in files:
        earlier = movable.get(file.id)
        if last.get(file.source) != file.id and earlier and _is_same_file(earlier[-1], file, days):
            moves |= {id(b): replace(b, source=file.source) for b in movable.pop(file.id)}
    if not moves:
        return known
    touched = {b.source for b in moves.values()} | {b.source for b in every if id(b) in moves}
    every = [moves.get(id(b), replace(b, source="") if b.source in touched else b) for b in every]
    draft.put(with_only_batches(draft, table, every))
    return [batch for batch in every if batch.id in ids or batch.source in content_at]


def _replaceable(
    table: Table, changed: dict[str, list[Batch]], if_changed: IfChanged | None
) -> list[Batch]:
    """The batches that are to be replaced. Refuse unless that is asked for, and possible."""
    first, *others = changed
    what = f"{first} and {count(len(others), 'other file')}" if others else first
    if if_changed is None:
        is_guess = any(batch.id == batch.source for batch in changed[first])
        held = f"rows of {what}, which may have changed since injectlab 0.1 appended it"
        held = held if is_guess else f"{what}, but with other rows"
        raise InputError(
            f'Table "{table.name}" already holds {held}. Nothing was changed. Use '
            'if_changed="replace" to swap the earlier rows for these, "append" to keep both, or '
            '"skip" to keep just the earlier ones.'
        )
    for name, batches in changed.items():
        if not all(batch.is_placed for batch in batches):
            raise InputError(
                f'Table "{table.name}" has no record of where the rows of {name} are: injectlab '
                "0.1 loaded them, or replace_where found them scattered. Nothing was changed. "
                'Remove them with %delete_rows and use if_changed="append", or load the whole '
                "table again."
            )
    return [batch for batches in changed.values() for batch in batches]


def _is_repeat(
    draft: Draft, table: Table, request: LoadRequest, batch: Batch, written: WrittenRows
) -> bool:
    """Whether the table has just these rows from that batch, in any order."""
    if batch.delivered != written.rows:
        return False
    fit = fit_to_table(draft, table, written.files, evolve=request.evolve)
    if request.mode == "upsert":
        files = fit.table.base.files
        return (
            bool(table.key) and upsert_rows(draft, fit.table, fit.rows, fit.missing).files == files
        )
    ours, theirs = batch_hashes(draft, fit, [batch])
    return ours.sort().equals(theirs.sort())


def _has_grown(
    draft: Draft, source: LoadSource, table: Table, path: Path, before: Sequence[Batch]
) -> bool:
    """Whether a file begins with all the rows that it had before.

    Its bytes tell even if those rows have since been changed in the table.
    """
    last = before[-1]
    if last.delivered < 0:
        return False
    if source.kind in ("csv", "jsonl") and batch_of(path, source.options, last.size) == last.id:
        with path.open("rb") as file:
            file.seek(max(last.size - 1, 0))
            seam = file.read(2)
        if b"\n" in seam or b"\r" in seam:  # Otherwise its last line may have become longer.
            return True
    if not (fit := fitted_file(draft, source, table, path)):
        return False
    ours, theirs = batch_hashes(draft, fit, before)
    if last.is_erased and len(ours) and len(theirs) == last.delivered:
        # Had the erased rows been removed from the file, its last known row would have moved up.
        return (
            has_rows_left(ours, theirs)
            and ours[-1] == theirs[-1]
            and last.size < path.stat().st_size
        )
    return len(ours) == last.delivered and ours.equals(theirs)
