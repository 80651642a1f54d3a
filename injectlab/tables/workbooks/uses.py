"""What a project has made from workbooks, and the records of those dependencies."""

from collections.abc import Callable, Sequence
from itertools import count
from pathlib import Path

from msgspec.structs import replace

from injectlab.store.files.stamps import stamped_path
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.packages import FileStamp
from injectlab.store.records.tables import Lookup, Part, Table
from injectlab.store.records.workbooks import SheetUse, WholeWorkbookUse, Workbook


def made_by(state: State, use: SheetUse) -> tuple[Table, Part] | None:
    """The table, and the part of it, that `use` made, under whatever names they have now.

    None once that has been dropped, or filled from somewhere else.
    """
    table = next((table for table in state.all(Table) if table.id == use.table_id), None)
    if table is None:
        return None
    if use.method == "load":
        return (table, table.base) if table.base.content == use.made else None
    for part in table.additions:
        is_as_made = isinstance(part.recipe, Lookup) and part.recipe.labels == use.made
        if is_as_made and part.columns[0].id == use.column_id:
            return table, part
    return None


def record_uses(
    draft: Draft,
    stamp: FileStamp,
    made: Sequence[SheetUse],
    whole_use: WholeWorkbookUse | None,
    is_current: Callable[[SheetUse], bool],
) -> tuple[Workbook, list[str]]:
    """Record the dependency, and name what else was made from it that is not current.

    While there is any such thing, the dependency stays changed.
    """
    record = _earlier(draft, stamp) or Workbook(_free_name(draft, stamp), stamp)
    places = {use.place for use in made}
    for other in draft.all(Workbook):
        uses = tuple(use for use in other.uses if use.place not in places)
        if other != record and uses != other.uses:
            draft.put(replace(other, uses=uses))
            if not any(made_by(draft, use) for use in uses):
                draft.remove(Workbook, other.name)
    uses = tuple({use.place: use for use in (*record.uses, *made)}.values())
    behind = [
        part.names[0] if part.recipe else table.name
        for use in uses
        if use.place not in places and (found := made_by(draft, use)) and not is_current(use)
        for table, part in [found]
    ]
    is_new = whole_use and whole_use not in record.sweeps
    record = replace(
        record,
        file=replace(record.file, path=stamp.path) if behind else stamp,
        uses=uses,
        sweeps=(*record.sweeps, whole_use) if is_new else record.sweeps,
    )
    draft.put(record)
    return record, behind


def _earlier(draft: Draft, stamp: FileStamp) -> Workbook | None:
    """The record of this file, or else of a missing one of the same name, which has moved here."""
    records = draft.all(Workbook)
    same = [record for record in records if record.file.path == stamp.path]
    moved = [
        record
        for record in records
        if Path(record.file.path).name == Path(stamp.path).name
        and not Path(stamped_path(draft.realm.root, record.file)).exists()
    ]
    return next(iter(same + moved), None)


def _free_name(state: State, stamp: FileStamp) -> str:
    taken = {name.casefold() for name in state.names(Workbook)}
    stem = Path(stamp.path).name.replace("\\", "_").strip(". ")[:190]
    names = (stem if number == 1 else f"{stem} ({number})" for number in count(1))
    return next(name for name in names if name.casefold() not in taken)
