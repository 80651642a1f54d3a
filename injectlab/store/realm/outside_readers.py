"""Who has read a package through Delta Sharing. Only the hub service writes this record."""

from datetime import datetime

from injectlab.store.log import codec
from injectlab.store.realm.hub import Hub
from injectlab.store.records.base import Record
from injectlab.store.records.packages import PackageState


class OutsideReader(Record, frozen=True):
    """A user, and the version that they read last. Unlike a pin, this keeps no version alive.

    Attributes:
        through: The compound package that they read it through, if any.
    """

    user: str
    version: int
    since: datetime
    last_used: datetime
    through: str | None = None


def readers_key(hub: Hub, state: PackageState) -> str:
    return f"{hub.package_key(state.name)}/readers-{state.id}"


def outside_readers(hub: Hub, state: PackageState) -> tuple[OutsideReader, ...]:
    try:
        return codec.load(hub.objects, readers_key(hub, state), tuple[OutsideReader, ...]) or ()
    except OSError as error:
        raise hub.failure(error) from error
