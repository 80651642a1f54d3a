"""The user's choices in a review, in a form that can be made again in a later review."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from injectlab.metadata.review.reconcile import ReviewItem, TableItem
from injectlab.metadata.review.ticks import Proposals, former_source, path
from injectlab.metadata.sources.addresses import AnyItem
from injectlab.store.records.sources import Choice


def choices_made(
    items: Sequence[TableItem], proposals: Proposals, preselected: Collection[str]
) -> list[Choice]:
    """A choice for each table that differs from how its review began.

    `preselected` are the new tables that began as included.
    """
    made = []
    for table, choice in _targets(items):
        columns = (
            _with_edits(target, column, True, proposals.get(path(table, column)))
            for column, target in _targets(table.columns)
        )
        choice = _with_edits(
            choice, table, choice.source in preselected, proposals.get(path(table))
        )
        made.append(replace(choice, columns=tuple(filter(_is_made, columns))))
    return list(filter(_is_made, made))


def choices_unticked(items: Sequence[TableItem]) -> tuple[Choice, ...]:
    """What the user chose and then unticked, by the names that the commit leaves.

    Proposals are left out, since the next review makes them again.
    """

    def by_hand(target: Choice, item: ReviewItem[Any, Any], default: bool) -> Choice:
        choice = _with_edits(target, item, default, None)
        is_remapped = item.basis is None and choice.maps_to != former_source(item)
        return replace(choice, ticked=True, maps_to=choice.maps_to if is_remapped else None)

    unticked = []
    for table, target in _targets(items):
        if table.ticked and all(column.ticked for column in table.columns):
            continue
        columns = (
            by_hand(column_target, column, True)
            for column, column_target in _targets(table.columns)
            if not (table.ticked and column.ticked)
        )
        committed = replace(target, name=table.name, is_new=False)
        choice = committed if table.ticked else by_hand(target, table, False)
        unticked.append(replace(choice, columns=tuple(filter(_is_made, columns))))
    return tuple(filter(_is_made, unticked))


def locate(items: Sequence[AnyItem], choice: Choice) -> AnyItem | None:
    """The item that a choice is about, even if another commit has since added or renamed it."""
    same_source = (item for item in items if item.found and item.found.name == choice.source)
    if choice.is_new:
        return next((i for i in same_source if not i.kept or i.kept.name == choice.name), None)
    same_name = (item for item in items if item.kept and item.kept.name == choice.name)
    return next(same_name, None) or next((item for item in same_source if item.kept), None)


def describe_choice(choice: Choice, item: ReviewItem[Any, Any]) -> str:
    """What making the choice would change about the item, in words."""
    edits = [
        ("include" if choice.included else "exclude") * (choice.included is (not item.included)),
        f'rename to "{choice.new_name}"' * (choice.new_name not in (None, item.name)),
        f'map to "{choice.maps_to}"' * (choice.maps_to not in (None, source_name(item))),
    ]
    return ", ".join(filter(None, edits))


def set_included(item: ReviewItem[Any, Any], included: bool) -> None:
    """Include or exclude an item. One with no source is red only while it is included."""
    item.included = included
    if item.found is None and item.change:
        item.status = "unmapped" if included else None


def source_name(item: ReviewItem[Any, Any]) -> str | None:
    return item.found.name if item.found else None


def _targets(items: Sequence[AnyItem]) -> Iterator[tuple[AnyItem, Choice]]:
    """Each item, with a choice that identifies it and changes nothing."""
    in_use = {item.kept.name for item in items if item.kept}
    for item in items:
        source = source_name(item)
        if item.kept:
            yield item, Choice(item.kept.name, former_source(item))
        else:
            yield item, Choice(None if source in in_use else source, source, is_new=True)


def _with_edits(
    target: Choice, item: ReviewItem[Any, Any], included_if_new: bool, proposal: str | None
) -> Choice:
    included = item.kept.included if item.kept else included_if_new
    # A new item whose name is in use gets a number from the review, which says so as evidence.
    is_numbered = target.name is None and item.evidence and item.name == f"{target.source}_2"
    is_decided = item.kept and item.found and item.evidence and not item.status
    return replace(
        target,
        new_name=None if item.name == target.name or is_numbered else item.name,
        included=None if item.included == included else item.included,
        maps_to=source_name(item) if is_decided else None,
        type=getattr(item.found, "type", None) if is_decided else None,
        rejected=proposal if item.kept and not item.found else None,
        ticked=item.ticked,
    )


def _is_made(choice: Choice) -> bool:
    edits = choice.new_name, choice.included, choice.maps_to, choice.rejected
    return edits != (None,) * 4 or bool(choice.columns) or not choice.ticked


def rename_together(
    items: Sequence[ReviewItem[Any, Any]], renames: Sequence[tuple[ReviewItem[Any, Any], str]]
) -> list[str]:
    """Rename items together, so that two can swap. Return those whose new name is taken."""
    renamed = [(item, item.name) for item, _ in renames]
    for item, name in renames:
        item.name = name
    undone: list[str] = []
    while True:
        uses = Counter(item.name for item in items)
        clashes = [(i, old) for i, old in renamed if i.name != old and uses[i.name] > 1]
        if not clashes:
            return undone
        for item, old in clashes:
            item.name = old
            undone.append(old)
