"""Pins that are on the hub although their projects do not hold them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import AccessError, StorageError
from injectlab.sharing.hub_sync import sync_hub
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import new_id, now
from injectlab.store.records.maintenance import ONLY, GcMark
from injectlab.store.records.packages import Pin


def pins_by_consumer(realm: RealmStore) -> dict[str, list[Pin]]:
    """Every unreleased pin that the caller can read, by the id of its project."""
    found = defaultdict(list)
    for name in realm.hub.names():
        with suppress(AccessError, StorageError):
            for pin in realm.hub.pins(name):
                found[pin.consumer.id].append(pin)
    return found


def pins_unknown_to(state: State, pins: Iterable[Pin]) -> list[Pin]:
    names = set(state.names(Pin))
    return [pin for pin in pins if pin.name not in names]


def drop_abandoned_pins(realm: RealmStore, projects: Sequence[OpenProject]) -> None:
    """Remove the pending pins of injections that were killed before they could commit."""
    on_hub = pins_by_consumer(realm) if projects else {}
    for project in projects:
        release_stale_pins(project, [pin for pin in on_hub.get(project.ref.id, ()) if pin.pending])


def release_stale_pins(project: OpenProject, pins: Sequence[Pin]) -> None:
    """Release those of the hub's `pins` that the project does not hold.

    A pin may belong to an injection that is still running. Committing first makes that injection
    start again with a new pin.
    """

    def edit(draft: Draft) -> list[Pin]:
        if stale := pins_unknown_to(draft, pins):
            mark = draft.get(GcMark, ONLY)
            draft.put(GcMark(ONLY, new_id(), mark.doomed if mark else frozenset()))
        return stale

    hub = project.realm.hub
    if pins:
        sync_hub(project.realm, project.store)
        for pin in project.change(edit):
            if pin.pending:
                hub.remove_pin(pin)
            else:
                hub.put_pin(replace(pin, released=now()))


def is_lost(realm: RealmStore, pin: Pin) -> bool:
    """Whether the pinned version was collected even though the project still needs it."""
    with suppress(AccessError):
        state = realm.hub.state_of(pin.package)
        return bool(state and state.is_collected(pin.package.version) and not pin.released)
    return False
