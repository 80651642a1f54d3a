"""Which pins a project needs. They follow from its items, so no command has to remember them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.erasure.pending import erasure_log
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.attachments import Attachment
from injectlab.store.records.base import Item, new_id, now
from injectlab.store.records.derivations import Derivation, VersionInputs
from injectlab.store.records.erasures import ErasureLog, FormerSource
from injectlab.store.records.packages import (
    AttachedFile,
    ColumnUse,
    Input,
    Kept,
    Member,
    Output,
    Pin,
)
from injectlab.store.records.products import Hold
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.derived_tables.needs import columns_needed, needs_may_differ
from injectlab.wording import quoted

_PINNING_KINDS: tuple[type[Item], ...] = (
    ErasureLog,
    Input,
    Kept,
    Hold,
    Attachment,
    Table,
    AttachedFile,
    Output,
    VersionInputs,
)


def update_pins(draft: Draft) -> list[Pin]:
    """Add, update and release the draft's pins. Return the new ones."""
    if not _may_differ(draft):
        return []
    held = {_identity(pin): pin for pin in draft.all(Pin) if not pin.released}
    new = []
    for pin in _required_pins(draft):
        if earlier := held.pop(_identity(pin), None):
            pin = replace(pin, name=earlier.name, created=earlier.created)
        else:
            new.append(pin)
        draft.put(pin)
    for pin in held.values():
        draft.put(replace(pin, released=now()))
    pinned = {pin.package.id for pin in draft.all(Pin) if not pin.released}
    for ref in (pin.package for pin in held.values() if pin.package.id not in pinned):
        draft.put(FormerSource(ref.id, ref))
    _check_distinct_ids(draft, new)
    return new


def uses(
    table: Table, attachments: Iterable[Attachment], needs: Mapping[str, Mapping[str, set[str]]]
) -> Iterator[ColumnUse]:
    """What a project has built on an injected table, in the package's own names."""
    injected = {name for part in table.parts if part.injected for name in part.names}
    theirs = {own: name for name, own in table.aliases.items()}

    def use(kind: str, name: str, columns: Iterable[str]) -> ColumnUse:
        names = tuple(theirs.get(each, each) for each in columns if each in injected)
        return ColumnUse(f"{kind} {name}", table.via[0].table_name, names, kind)

    for part in table.additions:
        yield use(ColumnUse.COLUMN, quoted(part.names), part.recipe.reads if part.recipe else ())
    for item in attachments:
        for own, name in item.tables.items():
            if name == table.name and item.package is None:
                yield use(item.kind, f'"{item.name}"', item.columns_here(own))
    for name, columns in sorted(needs.get(table.name, {}).items()):
        yield use(Derivation.kind, f'"{name}"', sorted(columns))


def upstream_packages(members: Iterable[Member]) -> tuple[PackageRef, ...]:
    """Every package on the hub, at any distance, that the tables and files came through."""
    links = (link for member in members for link in member.via)
    return tuple(dict.fromkeys(link.package for link in links if link.listed))


def _check_distinct_ids(draft: Draft, new: list[Pin]) -> None:
    """Erasures and deletions are followed by package id, so a twin could hide them."""
    if not new:
        return
    names = defaultdict[str, set[str]](set)
    for pin in draft.all(Pin):
        if not pin.released:
            names[pin.package.id].add(pin.package.name)
    for pin in new:
        if len(twins := names[pin.package.id]) > 1:
            raise RefusedError(
                f"Packages {quoted(sorted(twins))} have the same id, so one of them was "
                "tampered with, and a project cannot use both. Nothing was changed. Detach the one "
                "that you do not trust, and tell the administrator."
            )


def _may_differ(state: State) -> bool:
    changes = (change for kind in _PINNING_KINDS for change in state.changed(kind))
    items = (item for change in changes for item in change if item)
    return needs_may_differ(state) or any(map(_affects_pins, items))


def _affects_pins(item: Item) -> bool:
    """Whether an item of one of the `_PINNING_KINDS` may have to do with another package."""
    match item:
        case Table() | AttachedFile():
            return bool(item.via)
        case Output():
            return bool(item.upstream)
        case VersionInputs():
            return bool(upstream_packages(item.tables))
    return True


def _identity(pin: Pin) -> object:
    return pin.package, pin.purpose, pin.through


def _required_pins(draft: Draft) -> Iterator[Pin]:
    me, attachments, needs = draft.project.ref, draft.attachments(), columns_needed(draft)
    inputs = {held.ref: held for held in draft.all(Input) if held.listed}
    tables: dict[tuple[PackageRef, str | None], list[str]] = defaultdict(list)
    built: dict[PackageRef, list[ColumnUse]] = defaultdict(list)
    for member in draft.all(Table) + draft.all(AttachedFile):
        for distance, link in enumerate(member.via):
            if link.listed:
                through = member.via[0].package.name if distance else None
                through = None if link.staged and link.package.name == through else through
                tables[link.package, through].append(link.table_id)
    for table in draft.all(Table):
        if table.package:
            built[table.package] += uses(table, attachments, needs)
    followed = erasure_log(draft).followed
    brought = {item.package for item in attachments}
    for ref in inputs:
        if ref.name in brought:
            tables.setdefault((ref, None), [])

    def pin(ref: PackageRef) -> Pin:
        name, erasures = f"{me.realm}-{me.id}-{new_id()}", sum(followed.get(ref.id, {}).values())
        return Pin(name, ref, me, "injected", now(), erasures=erasures)

    for (ref, through), ids in tables.items():
        direct = None if through else inputs.get(ref)
        yield replace(
            pin(ref),
            through=through,
            tables=tuple(sorted(set(ids))),
            uses=tuple(built[ref]) if direct else (),
            follow=bool(direct and direct.follow),
        )
    packaged = [ref for output in draft.all(Output) for ref in output.upstream]
    packaged += upstream_packages(t for each in draft.all(VersionInputs) for t in each.tables)
    for ref in dict.fromkeys(packaged):
        yield replace(pin(ref), purpose="packaged")
    kept = [(k.ref, None) for k in draft.all(Kept)]
    for ref, through in dict.fromkeys(
        [*kept, *((above, k.ref.name) for k in draft.all(Kept) for above in k.upstream)]
    ):
        yield replace(pin(ref), purpose="kept", through=through)
    for hold in draft.all(Hold):
        yield replace(pin(hold.ref), purpose="subscribed" if hold.onward else "awaited")
    for ref, through in {(up, hold.ref.name) for hold in draft.all(Hold) for up in hold.upstream}:
        yield replace(pin(ref), purpose="awaited", through=through)
