"""Recording who reads a package through Delta Sharing, for `consumers` to list."""

from injectlab.service.store import Store
from injectlab.store.log import codec
from injectlab.store.realm.outside_readers import OutsideReader, outside_readers, readers_key
from injectlab.store.records.base import now
from injectlab.store.records.tables import Table
from injectlab.tables.last_use import INTERVAL


def note_read(store: Store, user: str, table: Table) -> None:
    """Note the version that a user read, in each package that the table came through."""
    time, outermost = now(), table.via[0].package
    for ref in (link.package for link in table.via if link.listed):
        through = None if ref == outermost else outermost.name
        with store.lock:
            if (state := store.hub.state_of(ref)) is None:
                continue
            readers = {(r.user, r.through): r for r in outside_readers(store.hub, state)}
            last = readers.get((user, through))
            if last and last.version == ref.version and time - last.last_used < INTERVAL:
                continue
            since = last.since if last else time
            readers[user, through] = OutsideReader(user, ref.version, since, time, through)
            store.folder.replace(readers_key(store.hub, state), codec.seal([*readers.values()]))
            store.changed()
