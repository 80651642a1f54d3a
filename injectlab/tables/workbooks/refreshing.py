"""Applying again the workbooks that have changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from injectlab.errors import NotFoundError
from injectlab.store.records.tables import Table
from injectlab.store.records.workbooks import Use, Workbook
from injectlab.store.stamps import file_change, stamped_path
from injectlab.store.transactions import Draft
from injectlab.tables.workbooks.applying import Application, is_live, lookup_of
from injectlab.wording import quoted


@dataclass(frozen=True)
class Refreshed:
    """`what` was applied again, or None if it stays. `tables` were loaded from it."""

    what: str | None
    notes: list[str]
    tables: list[str]


def refresh_workbooks(draft: Draft, only: str | None = None) -> Iterator[Refreshed]:
    """Apply each changed workbook again, or the one named. Unless named, a missing one stays."""
    for name in draft.names(Workbook):
        record = draft.get(Workbook, name)
        if not record or only not in (None, name) or not file_change(draft.realm.root, record.file):
            continue
        path = stamped_path(draft.realm.root, record.file)
        if Path(path).is_file():
            yield _applied_again(draft, record, Application(draft, path))
            continue
        problem = (
            f'The workbook "{name}" is missing from {path}, so what was made from it stays. Put '
            "it back, apply it from its new place, or forget it with %delete_dependencies."
        )
        if only:
            raise NotFoundError(problem)
        yield Refreshed(None, [problem], [])


def _applied_again(draft: Draft, record: Workbook, book: Application) -> Refreshed:
    live = [use for use in record.uses if is_live(draft, use)]
    for use in sorted(live, key=lambda use: use.method != "load"):
        if lookup := lookup_of(draft, use):
            book.label(use.method, use.table, lookup.reads[0], use.sheet, use.column)
        else:
            book.load(use.sheet, use.table, use.options)
    # A new sheet never takes the place of a table that came from somewhere else.
    others = [Use("load", "", name) for name in draft.names(Table)]
    for sweep in record.sweeps:
        book.sweep(sweep, done=[*record.uses, *others])
    loaded = [use for use in record.uses if use.method == "load" and use not in live]
    if changed := [use.table for use in loaded if draft.get(Table, use.table)]:
        book.notes.append(f"Left {quoted(changed)} alone, as other rows were loaded since.")
    book.record()
    tables = [use.table for use in book.made if use.method == "load"]
    return Refreshed(f'the workbook "{record.name}"', book.notes, tables)
