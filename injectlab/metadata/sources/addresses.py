"""Finding the items of a review by name, by pattern, or as `table.column`."""

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import product
from typing import Any, NamedTuple, TypeVar

from injectlab.arguments import Names, listed
from injectlab.errors import InputError, not_found
from injectlab.metadata.review.reconcile import ReviewItem, TableItem

AnyItem = TypeVar("AnyItem", bound=ReviewItem[Any, Any])


class Picked(NamedTuple):
    """A table or a column, with its table, and whether it was named and not only matched."""

    table: TableItem
    item: ReviewItem[Any, Any]
    is_by_name: bool


def pick_all(
    items: Sequence[TableItem], tables: Names, columns: Names | None, where: str
) -> list[Picked]:
    """The tables that are meant or, if `columns` are given, those columns of them."""
    picked: list[Picked] = []
    by_name = {item.name: [item] for item in items}
    for address in product(_names(tables), [None] if columns is None else _names(columns)):
        table, column = split(items, *address)
        for parent in by_name.get(table) or pick(items, table, "table", where):
            if column is None:
                picked.append(Picked(parent, parent, parent.name == table))
            elif parent.name == table:
                found = pick(parent.columns, column, "column", f'"{table}"')
                picked += [Picked(parent, item, item.name == column) for item in found]
            else:
                picked += [Picked(parent, c, False) for c in _matching(parent.columns, column)]
    return picked


def pick(
    items: Sequence[AnyItem], name: str, kind: str, where: str, *, patterns: bool = True
) -> list[AnyItem]:
    """The item of this name, or else those that match it as a pattern."""
    picked = [item for item in _matching(items, name) if patterns or item.name == name]
    if picked or (patterns and name == "*"):
        return picked
    next_step = "Reviews go by working names, which `changes` lists."
    raise not_found(kind, name, (item.name for item in items), where=where, next_step=next_step)


def split(items: Sequence[TableItem], table: str, column: str | None) -> tuple[str, str | None]:
    """Take `table.column` apart, at the last dot that leaves the name of a table."""
    if column is None and "." in table and not any(_matching(items, table)):
        for dot in reversed([at for at, letter in enumerate(table) if letter == "."]):
            if any(_matching(items, table[:dot])):
                return table[:dot], table[dot + 1 :]
    return table, column


def _names(given: Names) -> tuple[str, ...]:
    names = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"{given!r:.80} is no name. Give a name, a pattern or a list of them.")
    return listed(names)


def _matching(items: Sequence[AnyItem], pattern: str) -> Iterator[AnyItem]:
    exact = [item for item in items if item.name == pattern]
    return iter(exact) if exact else (item for item in items if fnmatchcase(item.name, pattern))
