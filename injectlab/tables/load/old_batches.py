"""Recognising a file that injectlab 0.1 appended, and that has grown or changed since.

That version recorded only a hash of each file. So a file has grown if its first lines have such a
hash, and it may have been corrected if the table has some of its rows.
"""

import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl
from msgspec.structs import replace

from injectlab.readers import read
from injectlab.store.files.row_hashes import hash_all_rows
from injectlab.store.log.transactions import Draft
from injectlab.store.records.batches import UNPLACED, Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.batches import all_batches, earlier_ids, with_only_batches
from injectlab.tables.load.schema import fit_to_table
from injectlab.tables.load.source import LoadSource
from injectlab.tables.scan import Scanner, scan_own
from injectlab.wording import count

_FINGERPRINT = re.compile("[0-9a-f]{32}")


def recognise_files(
    draft: Draft, source: LoadSource, table: Table, known: Sequence[Batch]
) -> tuple[Table, list[str]]:
    """The table with batches for such files, so that they are compared like any others; notes.

    `known` has the table's batches with the id or the path of one of the source's files.
    """
    if not any(b.delivered < 0 for b in known) and any(b.source for b in table.recent_batches):
        return table, []
    files, every = source.batches(), all_batches(draft, table)
    ids, last = {file.id for file in files.values()}, {b.source: b for b in known}
    old = [b for b in every if b.delivered < 0 and _FINGERPRINT.fullmatch(b.id)]
    present = {b.id for b in known}
    changed = {path: file for path, file in files.items() if file.id not in present}
    suspects = {p: [b] for p, file in changed.items() if (b := last.get(file.source)) in old}
    gone = [b for b in old if not b.source and b.id not in ids]
    unknown = [path for path, file in changed.items() if file.source not in last]
    # Comparing rows reads the whole table, so it is done only when a folder is first seen again.
    is_first = any(not b.source and b.id in ids for b in old) or not any(b.source for b in every)
    if gone and unknown and is_first:
        suspects |= dict.fromkeys(_sharing_rows(draft, source, table, unknown), gone)
    else:
        gone = []
    found = {path: _as_it_was(source, path, batches) for path, batches in suspects.items()}
    grown = {batch.id: batch for batch in found.values() if batch}
    doubtful = [files[p].source for p, batch in found.items() if not batch and p in unknown]
    if grown or doubtful:
        kept = [b for b in every if b.delivered >= 0 or b.id not in grown]
        marks = [Batch(id=name, source=name) for name in doubtful]  # No content has such an id.
        table = with_only_batches(draft, table, [*kept, *grown.values(), *marks])
        draft.put(table)
    lost = sum(b.id not in grown for b in gone) - len(doubtful)
    if lost <= 0 or found.keys() >= set(unknown):
        return table, []
    return table, [
        f"injectlab 0.1 appended {count(lost, 'file')} that this load does not have. If a new file "
        "is a correction of one, remove the earlier rows with %delete_rows."
    ]


def _sharing_rows(
    draft: Draft, source: LoadSource, table: Table, paths: Sequence[Path]
) -> Iterator[Path]:
    """The files of which the table has a row."""
    written = source.write(draft, table, paths, extends=True)
    fit = fit_to_table(draft, table, written.files, evolve=source.evolve)
    ours = hash_all_rows(Scanner.of(draft.project, fit.table).stored(fit.table.base))
    is_held, start = hash_all_rows(scan_own(draft.project, fit.rows)).is_in(ours.implode()), 0
    for path, rows in written.rows_of.items():
        if is_held.slice(start, rows).any():
            yield path
        start += rows


def _as_it_was(source: LoadSource, path: Path, batches: Sequence[Batch]) -> Batch | None:
    """The full record of one of the batches, if the file is that batch with more lines."""
    if source.kind not in ("csv", "jsonl"):
        return None
    ids = {batch.id for batch in batches}
    matches = [(size, was) for size, was in earlier_ids(path, source.options) if was in ids]
    if not matches:
        return None
    size, was = matches[-1]
    with tempfile.TemporaryDirectory() as folder:
        start = Path(shutil.copyfile(path, Path(folder, path.name)))
        os.truncate(start, size)
        with read(start, **source.options) as reading:
            rows = reading.frame.select(pl.len()).collect().item()
    file = source.batches()[path]
    return replace(file, id=was, size=size, delivered=rows, start=UNPLACED, end=UNPLACED)
