"""Unticked selections, and the others that must be left out with them."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from injectlab.metadata.review.reconcile import ReviewItem, TableItem
from injectlab.metadata.review.working_copy import Field
from injectlab.metadata.sources.addresses import AnyItem

Proposals = Mapping[tuple[str, ...], str]
"""What an item mapped to before the user changed that, by `path`."""


def path(*items: ReviewItem[Any, Any]) -> tuple[str, ...]:
    """Identifies a table, or a table and its column, whatever a review renames them to."""
    return tuple(item.kept.name for item in items if item.kept)


def former_source(item: ReviewItem[Any, Any]) -> str | None:
    """The source's name for an item at the last commit."""
    if isinstance(item.kept, Field):
        return item.kept.source.name
    return item.kept.source if item.kept else None


def with_dependents_unticked(items: Sequence[TableItem], proposals: Proposals) -> list[TableItem]:
    """The items as a commit takes them. What depends on an unticked change is unticked too.

    Mapping `net` to `net_eur` frees the source's `net`, which then shows as a new column. If that
    column were committed without the mapping, `net` would be left with nothing.
    """
    return [
        table
        if all(column.ticked for column in table.columns)
        else replace(table, columns=_untick(table.columns, path(table), proposals))
        for table in _untick(items, (), proposals)
    ]


def _untick(
    siblings: Sequence[AnyItem], parent: tuple[str, ...], proposals: Proposals
) -> list[AnyItem]:
    def sources(item: AnyItem) -> set[str | None]:
        return {former_source(item), proposals.get((*parent, *path(item)))}

    def depends(item: AnyItem, on: AnyItem) -> bool:
        if on.kept and item.name == on.kept.name:  # It took the name that `on` gave up.
            return True
        if on.found is None or on.is_undecided or sources(on) <= {on.found.name, None}:
            return False
        if item.found is None:  # It lost its source to `on`.
            return not item.is_undecided and on.found.name in sources(item)
        return item.found.name in sources(on) - {on.found.name}

    items = list(siblings)
    pending = [item for item in items if item.kept and not item.ticked]
    while pending:
        cause = pending.pop()
        for at, item in enumerate(items):
            if item.ticked and depends(item, cause):
                items[at] = replace(item, ticked=False)
                pending += [items[at]] if item.kept else []
    return items
