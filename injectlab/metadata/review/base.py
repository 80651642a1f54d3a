"""A review: the changes in a source or a package, the decisions on them, and their commit."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Self

import polars as pl
from msgspec.structs import replace

from injectlab import display
from injectlab.arguments import Names
from injectlab.errors import InjectlabError, InputError, RefusedError, not_found
from injectlab.metadata.profiles import ColumnProfile, TableProfile
from injectlab.metadata.review import apply
from injectlab.metadata.review.apply import PlannedChange
from injectlab.metadata.review.choices import (
    choices_made,
    describe_choice,
    locate,
    rename_together,
    set_included,
    source_name,
)
from injectlab.metadata.review.reconcile import (
    ColumnItem,
    Found,
    ReviewItem,
    TableItem,
    add_new_columns,
    map_column,
    map_table,
    reconcile,
    with_new_tables,
)
from injectlab.metadata.review.ticks import path, with_dependents_unticked
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.metadata.sources.addresses import AnyItem, Picked, pick, pick_all, split
from injectlab.results import Outcome, Result
from injectlab.store.realm.names import check_new_name
from injectlab.store.records.sources import Choice
from injectlab.wording import count, quoted

_CHANGES = ("table", "column", "maps_to", "change", "status", "evidence")
_STATUS_LABELS = {"fixed": "fixed", "review": "to review", "unmapped": "unmapped", "added": "added"}


class StaleReviewError(RefusedError):
    """Someone else committed after the review was made."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} has changed since this review was made. Nothing was changed. "
            "Synchronize again."
        )


class Review(Result):
    """The differences between a source and the working copy. Nothing changes until `commit`.

    Each decision takes a table and, if it is about a column, that column. Both are working names
    or patterns such as `"sales_*"`, or lists of them; a name that exists is never taken as a
    pattern. One text, `"sales.price"`, will do for the two. Decisions can be chained.
    """

    def __init__(
        self,
        subject: str,
        working: WorkingCopy,
        source: Sequence[TableProfile],
        save: Callable[[WorkingCopy, "Review"], Outcome],
        deferred: Sequence[Choice] = (),
    ) -> None:
        self.subject = subject
        self.source = source
        self.items = reconcile(working, source)
        self._passed = set(working.passed)
        self._save = save
        self._is_committed = False
        self._deferred = list(deferred)
        self._proposals: dict[tuple[str, ...], str] = {}
        self._preselected: set[str] = set()

    @property
    def basis(self) -> str:
        """One line that says what the working copy is compared with."""
        return ""

    @property
    def changes(self) -> pl.DataFrame:
        """A row for every table and column. `change` and `status` are null where all is as it was.

        `table` and `column` are working names; `maps_to` is the source's present name.
        """
        rows = [
            (
                table.name,
                column.name if column else None,
                source_name(item),
                item.change,
                item.status,
                item.evidence or None,
                item.included and table.included,
            )
            for table in self.items
            for column in (None, *table.columns)
            for item in (column or table,)
        ]
        schema = dict.fromkeys(_CHANGES, pl.String) | {"included": pl.Boolean}
        return pl.DataFrame(rows, schema, orient="row")

    @property
    def selections(self) -> pl.DataFrame:
        """What `commit` would do: `table`, `column`, `action`, and whether it is still `ticked`."""
        schema = dict.fromkeys(("table", "column", "action"), pl.String) | {"ticked": pl.Boolean}
        return pl.DataFrame([line[:4] for line in self.lines()], schema, orient="row")

    def lines(self) -> Iterator[PlannedChange]:
        """The rows of `selections`, each with its item."""
        unticked = {
            (table.name, None if item is table else item.name)
            for table in self.items
            for item in table.with_columns()
            if not item.ticked
        }
        for line in apply.selections(self._as_committed()):
            if line.ticked or (line.table, line.column) in unticked:
                yield line
            else:
                yield line._replace(action=f"{line.action} (needs an unticked line)", locked=True)
        for table, item, choice in self._offered():
            if action := describe_choice(choice, item):
                column = None if item is table else item.name
                yield PlannedChange(
                    table.name, column, f"{action} (unticked last time)", False, item
                )

    def include(self, table: Names, column: Names | None = None) -> Self:
        """Use tables, or columns of them. A table's columns start out included."""
        return self._set_included(table, column, included=True)

    def exclude(self, table: Names, column: Names | None = None) -> Self:
        """Stop using tables, or columns of them. One that is unmapped is dropped."""
        return self._set_included(table, column, included=False)

    def accept(self, table: Names, column: Names | None = None) -> Self:
        """Accept the proposals for columns, or for tables together with their columns.

        Raises:
            NotFoundError: There is no such table or column.
            RefusedError: A named item is unmapped, so it has no proposal.
        """
        for _, item, is_by_name in self._pick(table, column):
            if item.status == "unmapped" and is_by_name:
                raise RefusedError(
                    f'"{item.name}" is unmapped, so there is no proposal to accept. '
                    "Remap it, or exclude it to drop it."
                )
            for proposal in item.with_columns():
                if proposal.status == "review":
                    proposal.status = None
        return self

    def reject(self, table: Names, column: Names | None = None) -> Self:
        """Turn down proposals, as `accept` picks them. What is rejected becomes unmapped."""
        for parent, item, _ in self._pick(table, column):
            if item is parent and item.status == "review":
                self._map_table(parent, None)
            for proposal in parent.columns if item is parent else [item]:
                if proposal.status == "review":
                    self._map_column(parent, proposal, None)
                    add_new_columns(parent)
        self.items = with_new_tables(self.items, self.source, self._passed)
        return self

    def remap(self, table: str, column: str | None = None, to: str | None = None) -> Self:
        """Map a table to the source's table `to`, or a column to the source's column `to`.

        Whatever mapped to `to` before becomes unmapped. `remap(old, new)` is short for a table.

        Raises:
            NotFoundError: There is no such table or column, here or in the source.
            RefusedError: The item is not in the working copy yet, or its table is unmapped.
        """
        if to is None:
            column, to = None, column
        if to is None:
            raise InputError(f'Say what "{table}" should map to: remap(table, column, to=...).')
        table, column = split(self.items, table, column)
        item = self.table(table)
        if column is None:
            found = _source_of(item, to, self.source, "table", self.subject)
            for rival in _rivals(item, self.items, to):
                self._map_table(rival, None)
            if item.found is found:
                item.status = None
            else:
                self._map_table(item, found)
            self.items = with_new_tables(self.items, self.source, self._passed)
        elif item.found is None:
            raise RefusedError(f'Table "{table}" is unmapped. Remap it before its columns.')
        else:
            field = self.column(table, column)
            target = _source_of(field, to, item.found.columns, "column", f'"{item.found.name}"')
            for other in _rivals(field, item.columns, to):
                self._map_column(item, other, None)
            self._map_column(item, field, target)
            add_new_columns(item)
        return self

    def rename(self, table: str, column: str | None = None, *, to: str) -> Self:
        """Give a table or a column another working name.

        Raises:
            NotFoundError: There is no such table or column.
            InputError: The new name is taken or not valid.
        """
        table, column = split(self.items, table, column)
        parent = self.table(table)
        item = parent if column is None else self.column(table, column)
        siblings = self.items if column is None else parent.columns
        if column is None:
            check_new_name("table", to, ())
        if not (to and isinstance(to, str)):
            raise InputError(f'"{item.name}" cannot be called {to!r}. Give it a name.')
        if any(other.name == to and other is not item for other in siblings):
            raise InputError(f'"{item.name}" cannot be called "{to}". Choose a name that is free.')
        item.name = to
        return self

    def tick(self, table: Names, column: Names | None = None, *, ticked: bool = True) -> Self:
        """With `ticked=False`, leave a selection out of this commit, for the next review."""
        picked = self._pick(table, column)
        for _, item, _ in picked:
            item.ticked = ticked
        if ticked:
            self._apply_deferred({id(item) for _, item, _ in picked})
        return self

    def carry_over(self, earlier: "Review") -> list[str]:
        """Make the choices of an earlier review here. Return the items for which that fails."""
        return self._replay(earlier.choices())

    def choices(self) -> list[Choice]:
        """What has been chosen since the review was made."""
        return choices_made(self.items, self._proposals, self._preselected)

    def check(self) -> list[str]:
        """Raise what `commit` would refuse. Return a line for each side effect that it has."""
        apply.apply(self._as_committed())
        return []

    def commit(self) -> Outcome:
        """Apply the selections, all or none. Undecided items stay open.

        Raises:
            RefusedError: The working copy has changed since this review was made, or a table
                could not be transferred as chosen.
        """
        if self._is_committed:
            raise RefusedError(f"This review of {self.subject} is committed. Synchronize again.")
        result = self._save(apply.apply(self._as_committed(), self._passed), self)
        self._is_committed = True
        return result

    def table(self, name: str) -> TableItem:
        """The item of exactly one table."""
        return pick(self.items, name, "table", self.subject, patterns=False)[0]

    def column(self, table: str, name: str) -> ColumnItem:
        """The item of exactly one column."""
        return pick(self.table(table).columns, name, "column", f'"{table}"', patterns=False)[0]

    def summary(self) -> str:
        """One line that counts the items by status."""
        columns = [c for t in self.items if t.kept and t.included for c in t.columns]
        items: list[ReviewItem[Any, Any]] = [*self.items, *columns]
        tally = Counter[str | None](i.status or i.change for i in items if i.status or i.change)
        parts = [f"{tally[key]:,} {text}" for key, text in _STATUS_LABELS.items() if tally[key]]
        included = sum(table.included for table in self.items)
        return (
            f"{included:,} of {count(len(self.items), 'table')} included; "
            f"{', '.join(parts) or 'nothing to decide'}"
        )

    def __repr__(self) -> str:
        return str(self._repr_mimebundle_()["text/plain"])

    def _repr_mimebundle_(self, **_: object) -> display.Bundle:
        card = display.Card(f"Review of {self.subject}", (self.summary(), self.basis))
        return display.draw(self._noteworthy().drop("included"), card, types=False)

    def as_json(self) -> dict[str, object]:
        about = {"subject": self.subject, "summary": self.summary(), "basis": self.basis}
        return {**about, "changes": self.changes}

    def _noteworthy(self) -> pl.DataFrame:
        """The rows that differ, undecided ones first. Columns of new tables are left out."""
        new = [table.name for table in self.items if table.kept is None]
        differs = pl.col("change").is_not_null() | pl.col("status").is_not_null()
        rows = self.changes.filter(
            differs, pl.col("column").is_null() | ~pl.col("table").is_in(new)
        )
        is_open = pl.col("status").is_in(["review", "unmapped"]).fill_null(False)
        return rows.sort(~is_open, maintain_order=True)

    def _pick(self, tables: Names, columns: Names | None) -> list[Picked]:
        return pick_all(self.items, tables, columns, self.subject)

    def _set_included(self, table: Names, column: Names | None, *, included: bool) -> Self:
        for _, item, _ in self._pick(table, column):
            set_included(item, included)
        return self

    def _map_table(self, table: TableItem, found: TableProfile | None) -> None:
        if table.found:
            self._proposals.setdefault(path(table), table.found.name)
        map_table(table, found)

    def _map_column(
        self, table: TableItem, column: ColumnItem, found: ColumnProfile | None
    ) -> None:
        if column.found:
            self._proposals.setdefault(path(table, column), column.found.name)
        map_column(column, found)

    def _as_committed(self) -> list[TableItem]:
        return with_dependents_unticked(self.items, self._proposals)

    def _offered(self) -> Iterator[tuple[TableItem, ReviewItem[Any, Any], Choice]]:
        """The choices that the last commit left out, each after its table and its item."""
        for choice in self._deferred:
            if table := locate(self.items, choice):
                yield table, table, choice
                for own in choice.columns:
                    if column := locate(table.columns, own):
                        yield table, column, own

    def _apply_deferred(self, ids: set[int]) -> None:
        """Make the deferred choices about these items. A table stands for its columns too."""
        for at, choice in enumerate(self._deferred):
            if not (table := locate(self.items, choice)):
                continue
            rest = bare = Choice(choice.name, choice.source, choice.is_new)
            if id(table) not in ids:
                due = tuple(c for c in choice.columns if id(locate(table.columns, c)) in ids)
                rest = replace(choice, columns=tuple(c for c in choice.columns if c not in due))
                choice = replace(bare, ticked=table.ticked, columns=due)
            self._deferred[at] = rest
            if lost := self._replay([choice]):
                raise RefusedError(f"The choice for {quoted(lost)} no longer fits. Choose again.")

    def _replay(self, choices: Sequence[Choice]) -> list[str]:
        """Make earlier choices here. Return the items for which that is no longer possible."""
        lost = self._replay_in(None, choices)
        for choice in choices:
            if choice.columns and (table := locate(self.items, choice)):
                lost += [f"{table.name}.{name}" for name in self._replay_in(table, choice.columns)]
        return lost

    def _replay_in(self, table: TableItem | None, choices: Sequence[Choice]) -> list[str]:
        """Make choices about the columns of `table`, or about tables if it is None."""

        def siblings() -> Sequence[ReviewItem[Any, Any]]:
            return table.columns if table else self.items

        lost, renames = [], []
        # Mappings go first, since they decide which new items there are.
        for choice in sorted(choices, key=lambda choice: (choice.is_new, not choice.maps_to)):
            item = locate(siblings(), choice)
            if item is None or not self._replay_mapping(table, item, choice):
                lost.append(choice.name or choice.source or "")
            if item:
                item.ticked = choice.ticked
                if choice.included is not None:
                    set_included(item, choice.included)
                if choice.new_name:
                    renames.append((item, choice.new_name))
        return lost + rename_together(siblings(), renames)

    def _replay_mapping(
        self, table: TableItem | None, item: ReviewItem[Any, Any], choice: Choice
    ) -> bool:
        address: tuple[str, str | None] = (table.name, item.name) if table else (item.name, None)
        if choice.rejected and item.status == "review" and source_name(item) == choice.rejected:
            self.reject(*address)
        if not choice.maps_to:
            return True
        offered = table.found.columns if table and table.found else ()
        if table and (choice.maps_to, choice.type) not in [(c.name, c.type) for c in offered]:
            return False
        try:
            if table and item.status == "review" and source_name(item) == choice.maps_to:
                self.accept(*address)
            else:
                self.remap(*address, choice.maps_to)
        except InjectlabError:
            return False
        return True


def _source_of(
    item: ReviewItem[Any, Any], name: str, offered: Sequence[Found], kind: str, where: str
) -> Found:
    if item.kept is None:
        raise RefusedError(
            f'"{item.name}" is not in the working copy yet, so there is nothing to remap. '
            f'Include "{name}" and rename it instead.'
        )
    for found in offered:
        if found.name == name:
            return found
    raise not_found(kind, name, (found.name for found in offered), where=where)


def _rivals(item: AnyItem, items: Sequence[AnyItem], name: str) -> list[AnyItem]:
    source_id = getattr(item.kept, "source_id", None) or object()
    rivals = (i for i in items if i is not item and i.kept and i.found and i.found.name == name)
    return [rival for rival in rivals if getattr(rival.kept, "source_id", None) != source_id]
