"""What a new version would break in a consumer."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cache

from injectlab.metadata.matching.types import is_same_kind, short
from injectlab.metadata.review.reconcile import ColumnItem, TableItem, reconcile
from injectlab.sharing.packages.schema_drift import compare
from injectlab.store.realm.containers import container_of, is_holder
from injectlab.store.realm.hub import Hub
from injectlab.store.records.packages import ColumnUse, PackageState, Pin, Version
from injectlab.store.records.tables import PackageRef


def describe_broken_uses(uses: Iterable[ColumnUse], items: Sequence[TableItem]) -> Iterator[str]:
    """Yield a line for each use of the old version that the new version breaks."""
    tables = {item.kept.source: item for item in items if item.kept}
    for use in uses:
        if table := tables.get(use.table):
            if table.found is None or table.is_guess:
                causes = [f'table "{use.table}" {_fate(table)}']
            else:
                causes = [
                    f'column "{column.kept.source.name}" of "{table.found.name}" {fate}'
                    for column in table.columns
                    if column.kept and column.kept.source.name in use.columns
                    if (fate := _column_fate(column))
                ]
            if causes:
                yield f"{use.by} ({'; '.join(causes)})"


def find_breaking_changes(hub: Hub, state: PackageState, new: Version, user: str) -> list[str]:
    """A line for each thing that a consumer has injected or built, and `new` would take away."""

    @cache
    def items(pinned: PackageRef) -> list[TableItem]:
        return reconcile(*compare(hub.version(pinned).tables, new.tables))

    kept = {*new.contents, *state.deleted_tables}  # Consumers lose deleted tables in any case.
    pins = [pin for pin in hub.pins(state.name) if pin.package.id == state.id and not pin.pending]
    compounds = {pin.through for pin in pins if pin.through}
    containers = {name for name in compounds if any(is_holder(pin.consumer, name) for pin in pins)}
    lines = []
    for pin in pins:
        missing = set(pin.tables) - kept
        # A container passes the change on as it is. Another compound package's owner may not.
        if (missing or pin.uses) and (pin.through is None or pin.through in containers):
            changes = items(pin.package)
            found = [*_describe_losses(missing, changes), *describe_broken_uses(pin.uses, changes)]
            found += [
                f'the injected file "{file.name}" (it is gone)'
                for file in hub.version(pin.package).attached
                if file.id in missing and file.name not in (other.name for other in new.attached)
            ]
            lines += [f"in {_describe_consumer(pin, user)}, {line}" for line in found]
    return lines


def _describe_consumer(pin: Pin, user: str) -> str:
    container = container_of(pin.consumer)
    who = f'container "{container}"' if container else f'project "{pin.consumer.seen_by(user)}"'
    return f'{who} (through "{pin.through}")' if pin.through else who


def _describe_losses(table_ids: Collection[str], items: Sequence[TableItem]) -> Iterator[str]:
    for item in items:
        if item.kept and item.kept.source_id in table_ids and (not item.found or item.is_guess):
            yield f'the injected table "{item.kept.source}" (it {_fate(item)})'


def _fate(item: TableItem | ColumnItem) -> str:
    return f'is gone, perhaps renamed "{item.found.name}"' if item.found else "is gone"


def _column_fate(column: ColumnItem) -> str | None:
    if column.found is None or column.is_guess:
        return _fate(column)
    old, new = column.kept.type if column.kept else "Null", column.found.type
    if column.is_undecided and not is_same_kind(old, new):
        return f"changes from {short(old):.40} to {short(new):.40}"
    return None
