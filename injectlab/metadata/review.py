"""A review: the changes in a source or a package, the decisions on them, and their commit."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, Self, TypeVar

import polars as pl

from injectlab import display
from injectlab.arguments import Names, listed
from injectlab.errors import InputError, RefusedError, not_found
from injectlab.metadata import outcome
from injectlab.metadata.profiles import Table
from injectlab.metadata.reconcile import (
    ColumnItem,
    Found,
    Item,
    TableItem,
    add_spare_columns,
    map_column,
    map_table,
    reconcile,
    with_spare_tables,
)
from injectlab.metadata.working import WorkingCopy
from injectlab.results import Outcome
from injectlab.wording import count

AnyItem = TypeVar("AnyItem", bound=Item[Any, Any])

_CHANGES = ("table", "column", "maps_to", "change", "status", "evidence")
_STANDINGS = {"fixed": "fixed", "review": "to review", "unmapped": "unmapped", "added": "added"}


class Review:
    """The differences between a source and the working copy. Nothing changes until `commit`.

    Each decision takes a table and, if it is about a column, that column. Both are working names
    or patterns such as `"sales_*"`, or lists of them; a name that exists is never taken as a
    pattern. One text, `"sales.price"`, will do for the two. Decisions can be chained.
    """

    def __init__(
        self,
        subject: str,
        working: WorkingCopy,
        source: Sequence[Table],
        save: Callable[[WorkingCopy, "Review"], Outcome],
        *,
        whole_tables: bool = False,
    ) -> None:
        self.subject = subject
        self.source = source
        self.whole_tables = whole_tables
        self.items = reconcile(working, source)
        self._passed = set(working.passed)
        self._save = save
        self._is_committed = False

    @property
    def changes(self) -> pl.DataFrame:
        """A row for every table and column. `change` and `status` are null where all is as it was.

        `table` and `column` are working names; `maps_to` is the source's present name.
        """
        rows = [
            (
                table.name,
                column.name if column else None,
                item.found.name if item.found else None,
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
        return pl.DataFrame(list(outcome.selections(self.items)), schema, orient="row")

    def include(self, table: Names, column: Names | None = None) -> Self:
        """Use tables, or columns of them. A table's columns start out included."""
        return self._set_included(table, column, included=True)

    def exclude(self, table: Names, column: Names | None = None) -> Self:
        """Stop using tables, or columns of them. One that is unmapped is dropped."""
        return self._set_included(table, column, included=False)

    def accept(self, table: Names, column: Names | None = None) -> Self:
        """Agree to the proposals for columns, or for tables together with their columns."""
        for _, item, is_by_name in self._chosen(table, column):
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
        for parent, item, _ in self._chosen(table, column):
            if item is parent and item.status == "review":
                map_table(parent, None)
            for proposal in parent.columns if item is parent else [item]:
                if proposal.status == "review":
                    map_column(proposal, None)
                    add_spare_columns(parent)
        self.items = with_spare_tables(self.items, self.source, self._passed)
        return self

    def remap(self, table: str, column: str | None = None, to: str | None = None) -> Self:
        """Map a table to the source's table `to`, or a column to the source's column `to`.

        Whatever mapped to `to` before becomes unmapped. `remap(old, new)` is short for a table.
        """
        if to is None:
            column, to = None, column
        if to is None:
            raise InputError(f'Say what "{table}" should map to: remap(table, column, to=...).')
        table, column = self._split(table, column)
        item = self.table(table)
        if column is None:
            found = _source_of(item, to, self.source, "table", self.subject)
            for rival in _rivals(item, self.items, to):
                map_table(rival, None)
            if item.found is found:
                item.status = None
            else:
                map_table(item, found)
            self.items = with_spare_tables(self.items, self.source, self._passed)
        elif item.found is None:
            raise RefusedError(f'Table "{table}" is unmapped. Remap it before its columns.')
        else:
            field = self.column(table, column)
            target = _source_of(field, to, item.found.columns, "column", f'"{item.found.name}"')
            for other in _rivals(field, item.columns, to):
                map_column(other, None)
            map_column(field, target)
            add_spare_columns(item)
        return self

    def rename(self, table: str, column: str | None = None, *, to: str) -> Self:
        """Give a table or a column another working name."""
        table, column = self._split(table, column)
        parent = self.table(table)
        item = parent if column is None else self.column(table, column)
        siblings = self.items if column is None else parent.columns
        if not to or any(other.name == to and other is not item for other in siblings):
            raise InputError(f'"{item.name}" cannot be called "{to}". Choose a name that is free.')
        item.name = to
        return self

    def tick(self, table: Names, column: Names | None = None, *, ticked: bool = True) -> Self:
        """With `ticked=False`, leave a selection out of this commit, for the next review."""
        for _, item, _ in self._chosen(table, column):
            item.ticked = ticked
        return self

    def commit(self) -> Outcome:
        """Apply the selections, all or none. Undecided items stay open.

        Raises:
            RefusedError: The working copy has changed since this review was made.
        """
        if self._is_committed:
            raise RefusedError(f"This review of {self.subject} is committed. Synchronize again.")
        result = self._save(outcome.apply(self.items), self)
        self._is_committed = True
        return result

    def table(self, name: str) -> TableItem:
        """The item of exactly one table."""
        return _pick(self.items, name, "table", self.subject, patterns=False)[0]

    def column(self, table: str, name: str) -> ColumnItem:
        """The item of exactly one column."""
        return _pick(self.table(table).columns, name, "column", f'"{table}"', patterns=False)[0]

    def summary(self) -> str:
        """One line that counts the items by status."""
        columns = [c for t in self.items if t.kept and t.included for c in t.columns]
        items: list[Item[Any, Any]] = [*self.items, *columns]
        tally = Counter[str | None](i.status or i.change for i in items if i.status or i.change)
        parts = [f"{tally[key]:,} {text}" for key, text in _STANDINGS.items() if tally[key]]
        included = sum(table.included for table in self.items)
        return (
            f"{included:,} of {count(len(self.items), 'table')} included; "
            f"{', '.join(parts) or 'nothing to decide'}"
        )

    def __repr__(self) -> str:
        return str(self._repr_mimebundle_()["text/plain"])

    def _repr_mimebundle_(self, **_: object) -> display.Bundle:
        card = display.Card(f"Review of {self.subject}", (self.summary(),))
        return display.draw(self._noteworthy().drop("included"), card, types=False)

    def as_json(self) -> dict[str, object]:
        return {"subject": self.subject, "summary": self.summary(), "changes": self.changes}

    def _noteworthy(self) -> pl.DataFrame:
        """The rows that differ, open ones first, less the columns of tables that are new."""
        new = [table.name for table in self.items if table.kept is None]
        differs = pl.col("change").is_not_null() | pl.col("status").is_not_null()
        rows = self.changes.filter(
            differs, pl.col("column").is_null() | ~pl.col("table").is_in(new)
        )
        is_open = pl.col("status").is_in(["review", "unmapped"]).fill_null(False)
        return rows.sort(~is_open, maintain_order=True)

    def _set_included(self, table: Names, column: Names | None, *, included: bool) -> Self:
        for parent, item, _ in self._chosen(table, column):
            if self.whole_tables and item is not parent and item.found and not included:
                raise RefusedError(
                    f"The tables of {self.subject} are injected whole, so only a column that is "
                    "unmapped can be excluded."
                )
            item.included = included
            if item.found is None and item.change:
                item.status = "unmapped" if included else None
        return self

    def _split(self, table: str, column: str | None) -> tuple[str, str | None]:
        """Take `table.column` apart, at the last dot that leaves the name of a table."""
        if column is None and "." in table and not any(_matching(self.items, table)):
            for dot in reversed([at for at, letter in enumerate(table) if letter == "."]):
                if any(_matching(self.items, table[:dot])):
                    return table[:dot], table[dot + 1 :]
        return table, column

    def _chosen(
        self, tables: Names, columns: Names | None
    ) -> list[tuple[TableItem, Item[Any, Any], bool]]:
        """Each item that is meant, after its table, and whether it was named outright."""
        chosen: list[tuple[TableItem, Item[Any, Any], bool]] = []
        by_name = {item.name: [item] for item in self.items}
        for address in product(_names(tables), [None] if columns is None else _names(columns)):
            table, column = self._split(*address)
            for parent in by_name.get(table) or _pick(self.items, table, "table", self.subject):
                if column is None:
                    chosen.append((parent, parent, parent.name == table))
                elif parent.name == table:
                    picked = _pick(parent.columns, column, "column", f'"{table}"')
                    chosen += [(parent, item, item.name == column) for item in picked]
                else:
                    chosen += [(parent, item, False) for item in _matching(parent.columns, column)]
        return chosen


def _names(given: Names) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{given!r:.80} is no name. Give a name, a pattern or a list of them.")
    return listed(names)


def _matching(items: Sequence[AnyItem], pattern: str) -> Iterator[AnyItem]:
    exact = [item for item in items if item.name == pattern]
    return iter(exact) if exact else (item for item in items if fnmatchcase(item.name, pattern))


def _pick(
    items: Sequence[AnyItem], name: str, kind: str, where: str, *, patterns: bool = True
) -> list[AnyItem]:
    picked = [item for item in _matching(items, name) if patterns or item.name == name]
    if picked or (patterns and name == "*"):
        return picked
    next_step = "Reviews go by working names, which `changes` lists."
    raise not_found(kind, name, (item.name for item in items), where=where, next_step=next_step)


def _source_of(
    item: Item[Any, Any], name: str, offered: Sequence[Found], kind: str, where: str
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
    twin = getattr(item.kept, "source_id", None) or object()
    rivals = (i for i in items if i is not item and i.kept and i.found and i.found.name == name)
    return [rival for rival in rivals if getattr(rival.kept, "source_id", None) != twin]
