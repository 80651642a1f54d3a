"""Recognising a file that injectlab 0.1 appended, and that has grown or changed since.

That version recorded a hash of each file, but not its path. So a file has grown if its first lines
have such a hash, and it may have been corrected if the table has some of its rows. If every row
has changed, nothing tells it from a new file that came when an old one was deleted.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from injectlab.readers import ReadOptions, read
from injectlab.store.files.row_hashes import hash_all_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.batches import UNPLACED, Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.batches import all_batches, earlier_ids, with_only_batches
from injectlab.tables.load.schema import fit_to_table
from injectlab.tables.load.source import LoadSource
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import count

_FILE_ID = re.compile("[0-9a-f]{32}")


def recognise_files(
    draft: Draft, source: LoadSource, table: Table, known: Sequence[Batch]
) -> tuple[Table, list[str]]:
    """The table with batches for such files, so that they are compared like any others; notes.

    `known` has the table's batches with the id or the path of one of the source's files.
    """
    if not any(map(_is_old, known)) and any(batch.source for batch in table.recent_batches):
        return table, []
    files, batches = source.batches(), all_batches(draft, table)
    known_ids, last_at = {b.id for b in known}, {b.source: b for b in known}
    changed = [path for path, file in files.items() if file.id not in known_ids]

    # An earlier load has noted the path of each old file that was then unchanged.
    earlier = {path: last_at.get(files[path].source) for path in changed}
    candidates = {path: [b] for path, b in earlier.items() if b and _is_old_file(b)}

    # A file at any other path may once have been one of the old files that are missing.
    strangers = [path for path, batch in earlier.items() if batch is None]
    missing = _missing_files(batches, files) if strangers else []
    familiar = list(_sharing_rows(draft, source, table, strangers)) if missing else []
    candidates |= dict.fromkeys(familiar, missing)

    grown = {
        path: b for path in candidates if (b := _before_growing(source, path, candidates[path]))
    }
    corrected = [files[path] for path in familiar if path not in grown]
    completed = {batch.id: batch for batch in grown.values()}
    if completed or corrected:
        table = _record(draft, table, batches, completed, corrected)

    unexplained = sum(batch.id not in completed for batch in missing) - len(corrected)
    if unexplained <= 0 or len(familiar) == len(strangers):
        return table, []
    return table, [
        f"injectlab 0.1 appended {count(unexplained, 'file')} that this load does not have. If a "
        "new file is a correction of one, remove the earlier rows with %delete_rows."
    ]


def _is_old(batch: Batch) -> bool:
    return batch.delivered < 0


def _is_old_file(batch: Batch) -> bool:
    """Whether 0.1 recorded the batch for a file, and not for an id that the user gave."""
    return _is_old(batch) and _FILE_ID.fullmatch(batch.id) is not None


def _missing_files(batches: Sequence[Batch], files: Mapping[Path, Batch]) -> list[Batch]:
    """The old files that have no known path and are not among `files`.

    Looking for their rows reads the whole table. So none are returned unless this is the folder's
    first load since 0.1: it has an old file with no path yet, or no batch at all has a path.
    """
    ids = {file.id for file in files.values()}
    pathless = [batch for batch in batches if _is_old_file(batch) and not batch.source]
    is_first_load = any(b.id in ids for b in pathless) or not any(b.source for b in batches)
    return [batch for batch in pathless if batch.id not in ids] if is_first_load else []


def _sharing_rows(
    draft: Draft, source: LoadSource, table: Table, paths: Sequence[Path]
) -> Iterator[Path]:
    """The files of which the table has a row."""
    written = source.write(draft, table, paths, extends=True)
    fit = fit_to_table(draft, table, written.files, evolve=source.evolve)
    ours = hash_all_rows(Scanner.of(draft.project, fit.table).stored(fit.table.base))
    is_held = hash_all_rows(scan_own(draft.project, fit.rows)).is_in(ours.implode())
    start = 0
    for path, rows in written.rows_of.items():
        if is_held.slice(start, rows).any():
            yield path
        start += rows


def _before_growing(source: LoadSource, path: Path, candidates: Sequence[Batch]) -> Batch | None:
    """The full record of one of the candidates, if the file is that batch with more lines."""
    if source.kind not in ("csv", "jsonl"):
        return None
    ids = {batch.id for batch in candidates}
    matches = [
        (size, old_id) for size, old_id in earlier_ids(path, source.options) if old_id in ids
    ]
    if not matches:
        return None
    size, old_id = matches[-1]
    rows = _count_rows(source, path, size)
    file = source.batches()[path]
    return replace(file, id=old_id, size=size, delivered=rows, start=UNPLACED, end=UNPLACED)


def _count_rows(source: LoadSource, path: Path, size: int) -> int:
    """How many rows the first `size` bytes of a file hold. 0.1 took a total for one of them."""
    defaults: ReadOptions = {"skip_footer": 0} if source.kind == "csv" else {}
    with tempfile.TemporaryDirectory() as folder:
        start = Path(shutil.copyfile(path, Path(folder, path.name)))
        os.truncate(start, size)
        with read(start, **(defaults | source.options)) as reading:
            rows: int = reading.frame.select(pl.len()).collect().item()
    return rows


def _record(
    draft: Draft,
    table: Table,
    batches: Sequence[Batch],
    completed: Mapping[str, Batch],
    corrected: Sequence[Batch],
) -> Table:
    """Put the `completed` records in place of the old ones, and mark the `corrected` files.

    A mark is a batch at the file's path with an id that no content has, so the file has changed.
    """
    kept = [batch for batch in batches if not (_is_old(batch) and batch.id in completed)]
    marks = [Batch(id=file.source, source=file.source) for file in corrected]
    table = with_only_batches(draft, table, [*kept, *completed.values(), *marks])
    draft.put(table)
    return table
