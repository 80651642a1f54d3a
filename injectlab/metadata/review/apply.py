"""What a commit makes of the items of a review."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.metadata.matching.types import short
from injectlab.metadata.review.reconcile import (
    ColumnItem,
    Found,
    Kept,
    ReviewItem,
    TableItem,
    working_type,
)
from injectlab.metadata.review.working_copy import Field, WorkingCopy, WorkingTable
from injectlab.wording import count, quoted


class PlannedChange(NamedTuple):
    """One thing that a commit would do. One that is `locked` cannot be ticked by itself."""

    table: str | None
    column: str | None
    action: str
    ticked: bool
    item: ReviewItem[Any, Any] | None = None
    locked: bool = False


def selections(items: Sequence[TableItem]) -> Iterator[PlannedChange]:
    """Everything that a commit would do, with what has been unticked, in words."""
    for table in items:
        if action := _table_action(table):
            yield PlannedChange(table.name, None, action, table.ticked, table)
        for column in table.columns if table.kept else ():
            if action := _column_action(column, waits=table.is_undecided):
                ticked = table.ticked and column.ticked
                yield PlannedChange(table.name, column.name, action, ticked, column)


def apply(items: Sequence[TableItem], passed: Collection[str] = ()) -> WorkingCopy:
    """The working copy after a commit. What is undecided or unticked stays as it was.

    `passed` are the source's tables that earlier commits saw and did not include.
    """
    claimed = _claimed(items)
    tables = tuple(filter(None, (_table(item, claimed) for item in items)))
    _require_distinct((table.name for table in tables), "tables")
    left = (
        t.found.name
        for t in items
        if t.found and (not (t.kept or _is_wanted(t)) if t.ticked else t.found.name in passed)
    )
    return WorkingCopy(tables, tuple(left))


def _claimed(items: Sequence[ReviewItem[Kept, Found]]) -> set[str]:
    """The names in the source whose mappings this commit decides."""
    return {i.found.name for i in items if i.found and i.ticked and not i.is_undecided}


def _table(item: TableItem, claimed: set[str]) -> WorkingTable | None:
    if item.kept and (item.is_undecided or not item.ticked):
        kept = replace(item.kept, displaced=item.kept.displaced or item.kept.source in claimed)
        if not item.ticked:
            return kept
        # The columns' mappings wait for the table's, but what was chosen for them does not.
        fields = tuple(_as_chosen(column, column.kept) for column in item.columns if column.kept)
        return replace(kept, name=item.name, included=item.included, fields=fields)
    if item.found is None or not (item.kept or (item.ticked and _is_wanted(item))):
        return None
    positions = {column.name: at for at, column in enumerate(item.found.columns)}
    claimed = _claimed(item.columns)
    fields = tuple(filter(None, (_field(column, positions, claimed) for column in item.columns)))
    _require_distinct((field.name for field in fields), f'columns of "{item.name}"')
    return WorkingTable(item.name, item.found.name, fields, item.included, item.found.id)


def _field(item: ColumnItem, positions: dict[str, int], claimed: set[str]) -> Field | None:
    kept, found = item.kept, item.found
    if kept and (item.is_undecided or not item.ticked):
        if kept.source.name in claimed:
            kept = replace(kept, source=replace(kept.source, displaced=True))
        return _as_chosen(item, kept)
    if found is None or not item.ticked:
        return None
    if kept and found.sketch is None and found.name == kept.source.name:
        # An empty delivery should not erase what is known of the values.
        found = replace(found, sketch=kept.source.sketch)
    return Field(item.name, working_type(item), found, positions[found.name], item.included)


def _as_chosen(item: ColumnItem, kept: Field) -> Field:
    return replace(kept, name=item.name, included=item.included) if item.ticked else kept


def _is_wanted(item: TableItem) -> bool:
    """Whether a new table enters the working copy: it is included, or has choices to remember."""
    is_edited = any(c.found and c.name != c.found.name for c in item.with_columns())
    return item.included or is_edited or not all(column.included for column in item.columns)


def _require_distinct(names: Iterable[str], what: str) -> None:
    if twice := [name for name, times in Counter(names).items() if times > 1]:
        raise RefusedError(f"Two {what} would be called {quoted(twice)}. Rename one of them.")


def _table_action(item: TableItem) -> str:
    if item.kept:
        return _edits(item, item.kept, item.kept.source)
    columns = count(sum(column.included for column in item.columns), "column")
    verb = "include" if item.included else "keep excluded"
    return f"{verb}, with {columns}" if _is_wanted(item) else ""


def _column_action(item: ColumnItem, *, waits: bool) -> str:
    if waits:
        return _edits(replace(item, status="review"), item.kept, "") if item.kept else ""
    if item.kept is None:
        return "include" if item.included else "leave out"
    type_ = item.kept.type if item.is_undecided else working_type(item)
    retyping = f"retype to {short(type_)}" * (type_ != item.kept.type)
    edits = ", ".join(filter(None, [_edits(item, item.kept, item.kept.source.name), retyping]))
    return edits or ("follow the source" if item.evidence and not item.is_undecided else "")


def _edits(item: ReviewItem[Kept, Found], kept: Kept, former: str) -> str:
    if item.found is None and not item.is_undecided:
        return "drop" if item.change else ""
    present = item.found.name if item.found and not item.is_undecided else former
    edits = [
        ("include" if item.included else "exclude") * (item.included != kept.included),
        f'rename from "{kept.name}"' * (item.name != kept.name),
        f'map to "{present}"' * (present != former),
    ]
    return ", ".join(filter(None, edits))
