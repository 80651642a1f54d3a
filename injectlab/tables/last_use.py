"""Telling the hub, at most once an hour, that a project reads what it has pinned."""

from contextlib import suppress
from datetime import datetime, timedelta

from injectlab.errors import InjectlabError
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.hub import Hub
from injectlab.store.records.base import now
from injectlab.store.records.packages import Member, Pin
from injectlab.store.records.tables import PackageRef

INTERVAL = timedelta(hours=1)

_due: dict[tuple[str, PackageRef], datetime] = {}
"""When to ask the hub again, by the id of a table or a file and the version that it is from."""


def note_use(project: OpenProject, member: Member) -> None:
    """Record a read in the pin of each package that brought it. A failure is ignored."""
    if not member.via:
        return
    key, time = (member.id, member.via[0].package), now()
    if _due.get(key, time) > time:
        return
    packages = {link.package for link in member.via}
    with suppress(InjectlabError, OSError):
        pins = [
            pin
            for pin in project.state().all(Pin)
            if pin.package in packages and pin.purpose == "injected" and not pin.released
        ]
        if pins:  # A transaction that has just injected has none yet.
            _due[key] = time + INTERVAL  # After a failure, reads are not held up again.
            _due[key] = min(_record(project.realm.hub, pin, time) for pin in pins) + INTERVAL


def _record(hub: Hub, pin: Pin, time: datetime) -> datetime:
    """Write the time, unless a recent one is there. Return the one that stands."""
    if (last := hub.last_use(pin)) and abs(time - last) < INTERVAL:
        return last
    hub.note_use(pin, time)
    return time
