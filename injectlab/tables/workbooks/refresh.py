"""Applying again the workbooks that have changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from injectlab.errors import NotFoundError
from injectlab.store.files.stamps import file_change, stamped_path
from injectlab.store.log.transactions import Draft
from injectlab.store.realm import approvals
from injectlab.store.records.tables import Table
from injectlab.store.records.workbooks import Workbook
from injectlab.tables.workbooks.apply import WorkbookSession
from injectlab.tables.workbooks.uses import made_by
from injectlab.wording import quoted


@dataclass(frozen=True)
class Refreshed:
    """The result for one workbook. `what` names it, or is None if its file is missing."""

    what: str | None
    notes: list[str]
    tables: list[str]


def refresh_workbooks(draft: Draft, only: str | None = None) -> Iterator[Refreshed]:
    """Apply each changed workbook again, or `only` that one. Raises if that one is missing."""
    for name in draft.names(Workbook):
        record = draft.get(Workbook, name)
        if not record or only not in (None, name) or not file_change(draft.realm.root, record.file):
            continue
        approvals.check_location(draft.project, "workbook", record.file.path, "refresh")
        path = stamped_path(draft.realm.root, record.file)
        if Path(path).is_file():
            yield _apply_again(draft, record, WorkbookSession(draft, path))
            continue
        problem = (
            f'The workbook "{name}" is missing from {path}, so what was made from it stays. Put '
            "it back, apply it from its new place, or forget it with %delete_dependencies."
        )
        if only:
            raise NotFoundError(problem)
        yield Refreshed(None, [problem], [])


def _apply_again(draft: Draft, record: Workbook, book: WorkbookSession) -> Refreshed:
    for use in sorted(record.uses, key=lambda use: use.method != "load"):
        if found := made_by(draft, use):
            table, part = found
            if part.recipe:
                (column,), (name,) = part.recipe.reads, part.names
                book.label(use.method, table.name, column, name, use.sheet, use.target)
            else:
                book.load(use.sheet, table.name, use.options)
    for whole_use in record.sweeps:
        book.apply_all(whole_use, since=record.uses)
    loaded = {use.table_id for use in record.uses if use.method == "load"}
    if kept := [t.name for t in draft.all(Table) if t.id in loaded and t.name not in book.tables]:
        book.notes.append(f"Left {quoted(kept)} alone, as other rows were loaded since.")
    book.record()
    return Refreshed(f'the workbook "{record.name}"', book.notes, book.tables)
