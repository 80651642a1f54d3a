"""Keeping the overview current, at almost no cost while nothing happens."""

import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import xxhash

from injectlab.commands.encoding import to_json
from injectlab.errors import UnreachableError
from injectlab.realm import Realm
from injectlab.server.overview import overview
from injectlab.sharing.projects import all_projects
from injectlab.store.files.stamps import file_change
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.change_token import change_token, realm_stamp
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.packages import FileStamp

# A missing data file does not change the realm's change token, so the overview also expires.
# A slow overview expires later, so that reading it takes at most IDLE_SHARE of the time.
EXPIRY_SECONDS = 30
IDLE_SHARE = 0.002


@dataclass(frozen=True)
class Overview:
    """The JSON, and what the realm looked like just before it was read."""

    body: bytes
    etag: str
    fingerprint: object
    expires: float


class Watcher:
    """One realm, shared by all of a server's requests and opened by the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened: tuple[object, Realm] | None = None
        self._lock = threading.Lock()
        self._last: Overview | None = None
        self._known: dict[tuple[RealmStore, ProjectRef], OpenProject] = {}
        self._files: list[FileStamp] = []

    def realm(self) -> Realm:
        """The realm, opened anew if it has been replaced or given other settings.

        A realm that has disappeared is not created again, because it may only be unmounted.
        """
        stamp, opened = realm_stamp(str(self._path)), self._opened
        if opened and stamp is None:
            raise UnreachableError(
                f"The realm {self._path} cannot be reached. Check that it is mounted and has not "
                "been moved. injectlab init makes a new one."
            )
        if opened is None or opened[0] != stamp:
            opened = self._opened = stamp, Realm(self._path)
        return opened[1]

    def overview(self) -> Overview:
        with self._lock:  # Several browser tabs share one reading.
            realm, last = self.realm()._store, self._last
            fingerprint = (
                change_token(realm),
                [file_change(realm.root, file) for file in self._files],
            )
            if last is None or last.fingerprint != fingerprint or last.expires < time.monotonic():
                last = self._last = self._read(realm, fingerprint)
            return last

    def _read(self, realm: RealmStore, fingerprint: object) -> Overview:
        started = time.monotonic()
        found, self._files = overview(realm, self._projects(realm))
        body = to_json(found)
        # Open views reload with the tag, and they show more than the overview does.
        etag = f'"{xxhash.xxh3_64_hexdigest(body + repr(fingerprint).encode())}"'
        pause = max(EXPIRY_SECONDS, (time.monotonic() - started) / IDLE_SHARE)
        return Overview(body, etag, fingerprint, started + pause)

    def _projects(self, realm: RealmStore) -> Iterator[OpenProject]:
        """All projects. Those opened last time are reused, because they cache their state."""
        known, self._known = self._known, {}
        for project in all_projects(realm):
            key = realm, project.ref
            yield self._known.setdefault(key, known.get(key, project))
