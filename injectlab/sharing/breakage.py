"""What a new version would break in a consumer."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from injectlab.store.hub import Hub
from injectlab.store.records.packages import PackageState, Use, Version
from injectlab.store.records.tables import Column, Table

Named = TypeVar("Named", Table, Column)


def successor(old: Named, candidates: Sequence[Named]) -> Named | None:
    """The same table or column in another version: by its id, or else by its name."""
    by_id = (candidate for candidate in candidates if candidate.id == old.id)
    by_name = (candidate for candidate in candidates if candidate.name == old.name)
    return next(by_id, None) or next(by_name, None)


def broken(uses: Iterable[Use], old: Version, new: Version) -> Iterator[str]:
    """A line for each use of `old` that `new` no longer serves."""
    tables = {table.name: table for table in old.tables}
    for use in uses:
        if before := tables.get(use.table):
            if after := successor(before, new.tables):
                used = [column for column in before.columns if column.name in use.columns]
                causes = [cause for column in used if (cause := _change(column, after))]
            else:
                causes = [f'table "{use.table}" is gone']
            if causes:
                yield f"{use.by} ({'; '.join(causes)})"


def broken_for_consumers(hub: Hub, state: PackageState, new: Version, user: str) -> list[str]:
    """A line for each thing that a consumer of the package has built and `new` would break."""
    return [
        f'in project "{pin.consumer.seen_by(user)}", {line}'
        for pin in hub.pins(state.name)
        if pin.package.id == state.id and pin.uses and not pin.pending
        for line in broken(pin.uses, hub.version(pin.package), new)
    ]


def _change(column: Column, table: Table) -> str | None:
    what = f'column "{column.name}" of "{table.name}"'
    if (after := successor(column, table.columns)) is None:
        return f"{what} is gone"
    if _family(after.type) != _family(column.type):
        return f"{what} changes from {column.type:.40} to {after.type:.40}"
    return None


def _family(dtype: str) -> str:
    name = re.split(r"[\d(]", dtype)[0]
    if name in ("Int", "UInt", "Float", "Decimal"):
        return "number"
    return "text" if name in ("String", "Categorical", "Enum") else name
