"""Merging a table's small files on request."""

from itertools import groupby

from msgspec.structs import replace

from injectlab.arguments import TableName
from injectlab.results import Outcome
from injectlab.store.files.chunking import file_rows
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Table
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.load.compact import merge_files
from injectlab.wording import count


def compact(project: OpenProject, /, table: TableName | None = None) -> Outcome:
    """Merge the small files that appends and upserts left, so that tables read faster.

    Files from before a change to the table's columns or types get the present schema.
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
            new = _compact_table(draft, old)
            if new != old:
                draft.put(new)
                notes.append(f'"{old.name}": {len(old.files):,} → {count(len(new.files), "file")}.')
        if not notes:
            return Outcome("Nothing to compact.")
        return Outcome(f"Compacted {count(len(notes), 'table')}. %gc frees the old files.", notes)

    return project.change(edit)


def _compact_table(draft: Draft, table: Table) -> Table:
    if table.package:
        return table
    columns = len(table.base.columns)
    files: tuple[DataFile, ...] = ()
    older = table.base.older_hashes
    for is_due, group in groupby(
        table.base.files, lambda f: f.rows < file_rows(columns) // 2 or f.hash in older
    ):
        run = tuple(group)
        is_merged = is_due and (len(run) > 1 or run[0].hash in older)
        files += merge_files(draft, run, table) if is_merged else run
    if files == table.base.files:
        return table
    # A column that has a file for each of the table's gets its new ones.
    additions = [replace(p, aligned="compacted") if p.inputs else p for p in table.additions]
    return with_additions(draft, table.with_base(files), additions)
