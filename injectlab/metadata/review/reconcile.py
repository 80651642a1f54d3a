"""Compare a source's current metadata with the working copy, and classify each difference."""

from collections.abc import Collection, Sequence
from itertools import count
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from injectlab.metadata.matching.assignment import Basis, Pairing, in_order
from injectlab.metadata.matching.columns import match_columns
from injectlab.metadata.matching.tables import match_tables
from injectlab.metadata.matching.types import is_widening, short
from injectlab.metadata.profiles import ColumnProfile, TableProfile
from injectlab.metadata.review.working_copy import Field, WorkingCopy, WorkingTable

Change = Literal["added", "removed", "renamed", "retyped"]
Status = Literal["fixed", "review", "unmapped"]
Kept = TypeVar("Kept", Field, WorkingTable)
Found = TypeVar("Found", ColumnProfile, TableProfile)


class ReviewItem(Struct, Generic[Kept, Found], gc=False):
    """One table or column under review. Decisions edit it in place."""

    name: str
    kept: Kept | None
    """As the working copy has it; None if it is new there."""
    found: Found | None
    """What it maps to in the source; None if nothing."""
    included: bool
    change: Change | None = None
    status: Status | None = None
    evidence: str = ""
    basis: Basis | None = None
    ticked: bool = True
    columns: Sequence["ColumnItem"] = ()

    @property
    def is_undecided(self) -> bool:
        return self.status in ("review", "unmapped")

    @property
    def is_guess(self) -> bool:
        """Whether it is a proposed rename that nobody has decided on."""
        return self.status == "review" and self.basis == "guess"

    @property
    def is_renamed(self) -> bool:
        """Whether a commit would give it another working name."""
        return self.kept is not None and self.ticked and self.name != self.kept.name

    @property
    def is_open(self) -> bool:
        """Whether it, or a column of it, is in use and waits for a decision."""
        flagged = (item for item in self.with_columns() if item.status and item.included)
        return self.included and any(item.is_undecided for item in flagged)

    def with_columns(self) -> "list[ReviewItem[Any, Any]]":
        return [self, *self.columns]


ColumnItem: TypeAlias = ReviewItem[Field, ColumnProfile]
TableItem: TypeAlias = ReviewItem[WorkingTable, TableProfile]


def reconcile(working: WorkingCopy, source: Sequence[TableProfile]) -> list[TableItem]:
    """An item for each table of the working copy, then for each that only the source has."""
    ids = {table.id for table in source if table.id}  # Another table may have reused a name.
    passed = set(working.passed) - {t.source for t in working.tables if t.source_id not in ids}
    offered = [table for table in source if table.name not in passed]
    # A package's table can be injected twice, under two prefixes. Both get the same match.
    firsts: dict[object, WorkingTable] = {}
    for table in working.tables:
        firsts.setdefault(table.source_id or table.name, table)
    found = match_tables([table.remembered for table in firsts.values()], offered)
    matches = {key: found.get(i) for i, key in enumerate(firsts)}
    items: list[TableItem] = []
    for kept in working.tables:
        item: TableItem = ReviewItem(kept.name, kept, None, kept.included)
        match = matches[kept.source_id or kept.name]
        map_table(item, offered[match.index] if match else None, match)
        items.append(item)
    return with_new_tables(items, source, passed)


def map_table(item: TableItem, found: TableProfile | None, match: Pairing | None = None) -> None:
    """Point a table at `found` and match its columns afresh. Without `match`, the user chose."""
    assert item.kept
    _judge_name(item, item.kept.source, found, match)
    fields = item.kept.by_position
    if found and not item.columns and tuple([field.source for field in fields]) == found.columns:
        # Most tables, most of the time.
        item.columns = [ReviewItem(f.name, f, f.source, f.included) for f in item.kept.fields]
        return
    columns: dict[str, ColumnItem] = {
        field.name: ReviewItem(field.name, field, None, field.included)
        for field in item.kept.fields
    }
    for earlier in item.columns:  # What the user chose for a column holds for any mapping.
        if earlier.kept:
            column = columns[earlier.kept.name]
            column.name, column.included = earlier.name, earlier.included
    item.columns = list(columns.values())
    if found is None:
        return
    matches = match_columns(item.kept.remembered, found)
    unmoved = dict(in_order({i: match.index for i, match in matches.items()}))
    for i, field in enumerate(fields):
        column, match = columns[field.name], matches.get(i)
        map_column(column, found.columns[match.index] if match else None, match)
        if column.is_guess and _is_undone(column, found):
            column.status, column.evidence = "fixed", f"back to its own name: {column.evidence}"
        if match and i not in unmoved and not column.status:
            column.status = "fixed"
            column.evidence = f"moved from position {field.position + 1} to {match.index + 1}"
    add_new_columns(item)


def _is_undone(item: ColumnItem, table: TableProfile) -> bool:
    """Whether a package merely takes back a rename that was accepted, as a rollback does."""
    kept, found = item.kept, item.found
    if not (kept and found and table.id and (found.name, found.type) == (kept.name, kept.type)):
        return False
    return all(column.name != kept.source.name for column in table.columns)


def map_column(item: ColumnItem, found: ColumnProfile | None, match: Pairing | None = None) -> None:
    """Point a column at `found`. Without `match`, the user chose."""
    assert item.kept
    _judge_name(item, item.kept.source.name, found, match)
    if found is None or found.type == item.kept.source.type:
        return
    ours = replace(item.kept.source, type=item.kept.type)
    is_safe = ours.type == found.type or is_widening(ours, found) or is_widening(found, ours)
    retyping = f"{short(item.kept.source.type)} became {short(found.type)}"
    item.evidence = "; ".join(filter(None, [item.evidence, retyping + ", losslessly" * is_safe]))
    item.change = item.change or "retyped"
    if match and item.status != "review":
        item.status = "fixed" if is_safe else "review"


def working_type(item: ColumnItem) -> str:
    """The type that the project gives a column once its mapping is applied."""
    kept, found = item.kept, item.found
    if kept is None or found is None:
        return found.type if found else kept.type if kept else "Null"
    stays = found.type == kept.source.type or is_widening(
        found, replace(kept.source, type=kept.type)
    )
    return kept.type if stays else found.type


def with_new_tables(
    items: Sequence[TableItem], source: Sequence[TableProfile], passed: Collection[str]
) -> list[TableItem]:
    """The items, with a new one for each source table that none maps to. It starts excluded."""
    items = _with_new_items(items, source, included=False)
    for item in items:
        if item.kept is None and item.found and not item.columns:
            item.change = None if item.found.name in passed else "added"
            add_new_columns(item)
    return items


def add_new_columns(table: TableItem) -> None:
    """Give each source column that nothing maps to an item. It starts included."""
    if table.found:
        change = "added" if table.kept else table.change
        table.columns = _with_new_items(table.columns, table.found.columns, True, change)


def _with_new_items(
    items: Sequence[ReviewItem[Kept, Found]],
    source: Sequence[Found],
    included: bool,
    change: Change | None = "added",
) -> list[ReviewItem[Kept, Found]]:
    claimed = {item.found.name for item in items if item.kept and item.found}
    result = [i for i in items if i.kept or (i.found and i.found.name not in claimed)]
    listed = {item.found.name for item in result if item.found}
    unmatched = [found for found in source if found.name not in listed]
    taken = {item.name for item in result} if unmatched else set()
    wanted = {found.name for found in unmatched}
    for found in unmatched:
        name, evidence = found.name, ""
        if name in taken:
            # The existing item keeps its name, and the new one gets a number.
            numbered = (f"{found.name}_{number}" for number in count(2))
            name = next(n for n in numbered if n not in taken and n not in wanted)
            evidence = f'the name "{found.name}" is in use here for something else'
        result.append(ReviewItem(name, None, found, included, change, evidence=evidence))
    return result


def _judge_name(
    item: ReviewItem[Kept, Found], former: str, found: Found | None, match: Pairing | None
) -> None:
    item.found, item.basis = found, match.basis if match else None
    if found is None:
        item.change, item.evidence = "removed", f'nothing in the source matches "{former}"'
        item.status = "unmapped" if item.included else None
        return
    item.change = None if found.name == former else "renamed"
    if match is None:
        item.status, item.evidence = None, "mapped by hand"
    elif match.basis == "reused":
        item.status, item.evidence = (
            "review",
            f"the name may stand for other data: {match.evidence}",
        )
    else:
        is_certain = match.basis not in ("guess", "unsure")
        item.status = "review" if not is_certain else "fixed" if item.change else None
        item.evidence = match.evidence
