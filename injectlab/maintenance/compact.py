"""Merging a table's small files on request."""

from itertools import groupby

from msgspec.structs import replace

from injectlab.arguments import TableName
from injectlab.results import Outcome
from injectlab.store.files.datafiles import FILE_ROWS
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Part, Table
from injectlab.tables.load.compact import SMALL_BYTES, merge_files
from injectlab.wording import count


def compact(project: OpenProject, /, table: TableName | None = None) -> Outcome:
    """Merge the small files that appends and upserts left, so that tables read faster.

    The rows and their order do not change, and no package becomes outdated. Existing package
    versions keep their own files.

    Args:
        table: One table. By default, all.

    Returns:
        An outcome whose notes give each compacted table's number of files, before and after.

    Raises:
        NotFoundError: There is no such table.
    """

    def edit(draft: Draft) -> Outcome:
        notes = []
        for old in draft.all(Table) if table is None else [draft.require(Table, table)]:
            new = replace(old, parts=tuple(_compact_part(draft, part) for part in old.parts))
            if new != old:
                draft.put(new)
                notes.append(f'"{old.name}": {len(old.files):,} → {count(len(new.files), "file")}.')
        if not notes:
            return Outcome("Nothing to compact.")
        return Outcome(f"Compacted {count(len(notes), 'table')}. %gc frees the old files.", notes)

    return project.change(edit)


def _compact_part(draft: Draft, part: Part) -> Part:
    if part.injected:
        return part
    files: tuple[DataFile, ...] = ()
    for is_small, group in groupby(part.files, key=lambda file: file.size < SMALL_BYTES):
        run = tuple(group)
        fewest = max(1, -(-sum(file.rows for file in run) // FILE_ROWS))
        files += merge_files(draft, run) if is_small and len(run) > fewest else run
    return replace(part, files=files)
