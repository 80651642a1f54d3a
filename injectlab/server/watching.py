"""Keeping the overview current, at almost no cost while nothing happens."""

import threading
import time
from dataclasses import dataclass
from pathlib import Path

import xxhash

from injectlab.commands.encoding import to_json
from injectlab.realm import Realm
from injectlab.server.overview import overview
from injectlab.store.pulse import pulse, realm_stamp
from injectlab.store.records.packages import FileStamp
from injectlab.store.stamps import file_change

# A data file that goes missing leaves no trace in the pulse.
LOOK_AGAIN_SECONDS = 30


@dataclass(frozen=True)
class Overview:
    """The JSON, and what the realm looked like just before it was read."""

    body: bytes
    etag: str
    signs: object
    expires: float


class Watcher:
    """One realm, shared by all of a server's requests and opened by the first."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._opened: tuple[object, Realm] | None = None
        self._lock = threading.Lock()
        self._last: Overview | None = None
        self._files: list[FileStamp] = []

    def realm(self) -> Realm:
        """The realm, opened anew if it has been replaced or given other settings."""
        stamp, opened = realm_stamp(str(self._path)), self._opened
        if opened is None or stamp is None or opened[0] != stamp:
            opened = self._opened = stamp, Realm(self._path)
        return opened[1]

    def overview(self) -> Overview:
        with self._lock:  # Several browser tabs share one reading.
            realm, last = self.realm()._store, self._last
            signs = pulse(realm), [file_change(realm.root, file) for file in self._files]
            if last is None or last.signs != signs or last.expires < time.monotonic():
                found, self._files = overview(realm)
                body = to_json(found)
                # Open views reload with the tag, and they show more than the overview does.
                etag = f'"{xxhash.xxh3_64_hexdigest(body + repr(signs).encode())}"'
                last = self._last = Overview(
                    body, etag, signs, time.monotonic() + LOOK_AGAIN_SECONDS
                )
            return last
