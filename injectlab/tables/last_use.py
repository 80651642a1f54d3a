"""Telling the hub, at most once an hour, that a pinned version is read. Failures are ignored."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime, timedelta

from injectlab.errors import InjectlabError
from injectlab.store.backends.local import Folder
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import now
from injectlab.store.records.packages import Kept, Member, Pin

INTERVAL = timedelta(hours=1)

_due: dict[Hashable, datetime] = {}
"""When to ask the hub again, by reader and version."""


def note_use(project: OpenProject, member: Member) -> None:
    """Record a read in the project's pins on each package that brought the table or file."""
    if member.via:
        reader = project.ref.id, member.id
        _note(project.realm.hub, reader, member, lambda: project.state().all(Pin))


def note_kept_use(realm: RealmStore, member: Member) -> None:
    """Record a read that is outside any project, in the caller's pins that keep the version."""
    _note(realm.hub, (realm.id, realm.user), member, lambda: _keeping_pins(realm))


def note_new_pins() -> None:
    """Make the next read look for pins again."""
    _due.clear()


def pass_on_use(hub: Hub, released: Pin, pins: Iterable[Pin]) -> None:
    """Give a released pin's time to the pin that replaces it, as after a refresh."""

    def need(pin: Pin) -> Hashable:
        return pin.package.id, pin.purpose, pin.through

    heirs = [pin for pin in pins if need(pin) == need(released) and not pin.released]
    with suppress(InjectlabError):
        if heirs and (time := hub.last_use(released)):
            for pin in heirs:
                if (last := hub.last_use(pin)) is None or last < time:
                    hub.note_use(pin, time)


def _note(hub: Hub, reader: Hashable, member: Member, pins: Callable[[], Iterable[Pin]]) -> None:
    packages, time = frozenset(link.package for link in member.via), now()
    if _due.get(key := (reader, packages), time) > time:
        return
    _due[key] = time + INTERVAL  # After a failure, reads are not held up again.
    ids = {ref.id for ref in packages}

    def is_read(pin: Pin) -> bool:  # A subscription stands for every version.
        return pin.package.id in ids if pin.purpose == "subscribed" else pin.package in packages

    with suppress(InjectlabError, OSError):
        times = [_record(hub, pin, time) for pin in pins() if is_read(pin) and not pin.released]
        _due[key] = min(times, default=time) + INTERVAL


def _record(hub: Hub, pin: Pin, time: datetime) -> datetime:
    """Write the time, unless a recent one is there. Return the one that stands."""
    if (last := hub.last_use(pin)) and abs(time - last) < INTERVAL:
        return last
    hub.note_use(pin, time)
    return time


def _keeping_pins(realm: RealmStore) -> Iterator[Pin]:
    for name in Folder(realm.homes.path(realm.user)).names(""):
        with suppress(InjectlabError, OSError):
            head = realm.project_store(realm.user, name).head()
            if head and head.index(Kept.kind):
                yield from (pin for pin in head.changed_since(0, Pin) if pin.purpose == "kept")
