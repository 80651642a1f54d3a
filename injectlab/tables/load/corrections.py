"""Deciding what to do with a file or a batch id that the table has had before.

What is the same is skipped, and a file that has only grown gives its new rows. Anything else is a
correction, which needs `if_changed`.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from pathlib import Path
from typing import Literal

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.store.files.row_hashes import hash_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.batches import Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.batches import all_batches, batch_of, find_batches, with_only_batches
from injectlab.tables.load.put import LoadRequest
from injectlab.tables.load.schema import Fit, fit_to_table
from injectlab.tables.load.source import LoadSource, WrittenRows
from injectlab.tables.load.upsert import upsert_rows
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import count, quoted

IfChanged = Literal["replace", "append", "skip"]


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
    written = source.write(draft, old, (), extends=request.extends)
    content = fingerprint([file.hash for file in written.files])
    record = Batch(batch, content=content, delivered=written.rows, end=written.rows)
    new = NewRows(written, written.files, [record] if batch else [])
    if not (old and earlier):
        return new
    is_known = content in (b.content for b in earlier)
    has_others = if_changed == "replace" and len(earlier) > 1
    if not has_others and (is_known or _is_repeat(draft, old, request, earlier[-1], written)):
        return NewRows()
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
    earlier: dict[Path, list[Batch]] = {}
    held: list[Path] = []
    if old and request.extends:
        known = _follow_moves(draft, old, list(files.values()))
        ids, deliveries = {batch.id for batch in known}, _last_deliveries(known)
        if if_changed or not source.is_one_file:
            earlier = {p: deliveries[b.source] for p, b in files.items() if b.source in deliveries}
        held = [
            p
            for p, b in files.items()
            if (b.id == earlier[p][-1].id if p in earlier else b.id in ids)
        ]
    if len(held) == len(files):
        return new
    if held:
        new.notes.append(
            f"Left out {quoted([p.name for p in held], most=3)}: already in the table."
        )
    written = source.write(draft, old, held, extends=request.extends)

    changed: dict[str, list[Batch]] = {}
    spans: list[tuple[int, int]] = []
    starts, taken = accumulate(written.rows_of.values(), initial=0), 0
    for (path, rows), start in zip(written.rows_of.items(), starts, strict=False):
        skipped = 0
        if old and (before := earlier.get(path)):
            if _has_grown(draft, source, old, path, before, written, start):
                skipped = before[-1].delivered
                new.notes.append(f'"{path.name}" has {count(rows - skipped, "new row")}.')
            elif if_changed == "skip":
                new.notes.append(f'Left out "{path.name}", which has changed (if_changed).')
                continue
            elif if_changed != "append":
                changed[f'"{path}"'] = before
        spans.append((start + skipped, rows - skipped))
        place = {"start": taken, "end": (taken := taken + rows - skipped)}
        new.batches.append(replace(files[path], delivered=rows, skipped=skipped, **place))
    if old and changed:
        new.replaced = _replaceable(old, changed, if_changed)
    if spans:
        new.written, new.files = written, written.files
    if old and spans and taken < written.rows:
        every = scan_own(draft.project, written.files)
        wanted = pl.concat([every.slice(*span) for span in spans])
        new.files = draft.write(wanted, compression=source.compression or old.compression)
    return new


def _last_deliveries(batches: Sequence[Batch]) -> dict[str, list[Batch]]:
    """For each path, the last whole file that came from it, followed by what that has grown by."""
    found: dict[str, list[Batch]] = defaultdict(list)
    for batch in batches:
        if batch.source:
            found[batch.source] = [*found[batch.source], batch] if batch.skipped else [batch]
    return dict(found)


def _follow_moves(draft: Draft, table: Table, files: Sequence[Batch]) -> list[Batch]:
    """The table's batches that concern these files, once those of moved files have the new paths.

    So a file that takes a moved one's name, as when logs are rotated, is no correction of it.
    """
    content_at = {file.source: file.id for file in files}
    ids = set(content_at.values())
    known = find_batches(draft, table, ids, content_at)
    last = {source: batches[-1].id for source, batches in _last_deliveries(known).items()}
    if all(last.get(f.source) == f.id for f in files if f.id in {b.id for b in known}):
        return known
    every = all_batches(draft, table)
    deliveries = _last_deliveries(every)
    movable = {b.id: [b] for b in every if b.delivered < 0 and not b.source}
    movable |= {d[-1].id: d for s, d in deliveries.items() if content_at.get(s) != d[-1].id}
    moves: dict[int, Batch] = {}
    for file in files:
        if last.get(file.source) != file.id:
            moves |= {id(b): replace(b, source=file.source) for b in movable.pop(file.id, ())}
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
        raise InputError(
            f'Table "{table.name}" already holds {what}, but with other rows. Nothing was changed. '
            'Use if_changed="replace" to swap the earlier rows for these, "append" to keep both, '
            'or "skip" to keep just the earlier ones.'
        )
    for name, batches in changed.items():
        if any(batch.delivered < 0 for batch in batches):
            raise InputError(
                f'Table "{table.name}" got {name} from injectlab 0.1, which did not record where '
                "its rows are. Nothing was changed. Remove them with %delete_rows and use "
                'if_changed="append", or load the whole table again.'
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
    ours, theirs = _row_hashes(draft, fit, [batch], 0)
    return ours.sort().equals(theirs.sort())


def _has_grown(
    draft: Draft,
    source: LoadSource,
    table: Table,
    path: Path,
    before: Sequence[Batch],
    written: WrittenRows,
    start: int,
) -> bool:
    """Whether a file, whose rows are at `start`, begins with all that it had before.

    Its bytes tell even if those rows have since been changed in the table.
    """
    last = before[-1]
    if not 0 <= last.delivered <= written.rows_of[path]:
        return False
    if source.kind in ("csv", "jsonl") and batch_of(path, source.options, last.size) == last.id:
        with path.open("rb") as file:
            file.seek(max(last.size - 1, 0))
            seam = file.read(2)
        if b"\n" in seam or b"\r" in seam:  # Otherwise its last line may have become longer.
            return True
    fit = fit_to_table(draft, table, written.files, evolve=source.evolve)
    ours, theirs = _row_hashes(draft, fit, before, start)
    return ours.equals(theirs)


def _row_hashes(draft: Draft, fit: Fit, batches: Sequence[Batch], start: int) -> list[pl.Series]:
    """Those of the batches' rows in the table, and of as many new rows as they delivered."""
    stored = Scanner.of(draft.project, fit.table).stored(fit.table.base)
    ours = pl.concat([stored.slice(batch.start, batch.end - batch.start) for batch in batches])
    theirs = scan_own(draft.project, fit.rows).slice(start, batches[-1].delivered)
    return [
        pl.concat([pl.Series(dtype=pl.UInt64), *map(hash_rows, rows.collect_batches())])
        for rows in (ours, theirs)
    ]
