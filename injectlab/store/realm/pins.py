"""Pins on the hub: `packages/<package>/pins/<pin>/held`, or `released` once the need has ended.

Where users are kept apart, the column names in `Pin.uses` are in a record of their own, which only
the owners at both ends can read. `used` has the time of the last use. It too is apart, so that
writing it can never undo a change of the pin.
"""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any

from msgspec.structs import replace

from injectlab.errors import StorageError
from injectlab.notices import notify
from injectlab.store.access.hub_access import HubAccess, package_key
from injectlab.store.access.permissions import Expected, Rights
from injectlab.store.access.users import EVERYONE, NOBODY
from injectlab.store.backends.base import ObjectStore
from injectlab.store.backends.local import Folder, retry_on
from injectlab.store.log import codec
from injectlab.store.realm.validity import has_valid_version
from injectlab.store.records.base import ID
from injectlab.store.records.packages import AwareTime, ColumnUse, Pin

_NAME = re.compile(f"{ID}-{ID}-{ID}")
_HELD, _RELEASED, _USES, _USED = "held", "released", "uses", "used"
UseTime: Any = AwareTime


class PinStore:
    def __init__(self, objects: ObjectStore, access: HubAccess | None) -> None:
        # Only `access` can make a pin's folder with the rights that both ends need.
        self.objects = Folder(access.folder.root, makes_folders=False) if access else objects
        self.access = access

    def all(self, package: str, *, released: bool) -> list[Pin]:
        folder = self._folder(package)
        keys = [f"{folder}/{n}" for n in sorted(self.objects.names(folder)) if _NAME.fullmatch(n)]
        return list(filter(None, map(self._read_for_gc if released else self._read_held, keys)))

    def put(self, pin: Pin) -> None:
        # gc may remove the folder of a pending or released pin while it is being written.
        retry_on({errno.ENOENT, errno.ESTALE}, lambda: self._write(pin))

    def last_use(self, pin: Pin) -> datetime | None:
        with suppress(PermissionError, StorageError):  # A power cut may have emptied the record.
            return codec.load(self.objects, f"{self._key(pin)}/{_USED}", UseTime)
        return None

    def note_use(self, pin: Pin, time: datetime) -> None:
        key, readers = self._key(pin), EVERYONE if self.access else NOBODY
        if self.objects.stamp(f"{key}/{_HELD}"):  # The package's owner may have removed the pin.
            self.objects.replace(f"{key}/{_USED}", seal_pin(time), readers=readers, durable=False)

    def remove(self, pin: Pin) -> None:
        key = self._key(pin)
        if self.access:
            return self.access.remove_pin(key)
        for record in (_HELD, _RELEASED, _USED):
            self.objects.delete(f"{key}/{record}")
        if isinstance(self.objects, Folder):
            with suppress(OSError):
                os.rmdir(self.objects.describe(key))
        return None

    def rights(self, pin: Pin) -> Iterator[Expected]:
        key = self._key(pin)
        if self.access and self.objects.stamp(key):
            path, rights = self.objects.describe(key), self.access.pin_rights(key, pin.consumer)
            yield path, rights
            yield f"{path}/{_HELD}", Rights(rights.owners, EVERYONE)
            yield f"{path}/{_USED}", Rights(rights.owners, EVERYONE)
            yield f"{path}/{_USES}", Rights(rights.owners, rights.write)

    def _write(self, pin: Pin) -> None:
        key, access = self._key(pin), self.access
        if access and not access.make_pin(key, pin.consumer):
            return
        if access and pin.uses and not pin.released:
            parties = access.pin_parties(key, pin.consumer)
            self.objects.replace(f"{key}/{_USES}", seal_pin(pin.uses), readers=parties)
        elif access:
            self.objects.delete(f"{key}/{_USES}")
        self.objects.replace(
            f"{key}/{_RELEASED if pin.released else _HELD}",
            seal_pin(replace(pin, uses=()) if access else pin),
            readers=EVERYONE if access else NOBODY,
        )
        if pin.released:
            self.objects.delete(f"{key}/{_HELD}")
            self.objects.delete(f"{key}/{_USED}")

    def _read_held(self, key: str) -> Pin | None:
        """Read an active pin. On a shared hub, skip a bad one so that it blocks nobody else."""
        if not self.access:
            return self._read(key, _HELD)
        try:
            pin = self._read(key, _HELD)
        except (OSError, StorageError):
            owner = self.access.owner_name(key)
            notify(
                f"A pin of {owner} cannot be read, and is left out: {self.objects.describe(key)}"
            )
            return None
        if not (pin and has_valid_version(pin.package) and self.access.is_by(key, pin.consumer)):
            return None
        with suppress(OSError, StorageError):
            if uses := codec.load(self.objects, f"{key}/{_USES}", tuple[ColumnUse, ...]):
                return replace(pin, uses=uses)
        return pin

    def _read_for_gc(self, key: str) -> Pin | None:
        try:
            return self._read(key, _HELD) or self._read(key, _RELEASED)
        except (PermissionError, StorageError) as error:
            whose = f" of {self.access.owner_name(key)}" if self.access else ""
            raise StorageError(
                f"The pin {self.objects.describe(key)}{whose} is damaged or cannot be read, so "
                "nobody knows what it holds. Have its project run %doctor or, if it is junk, "
                "rename it so that it starts with a dot."
            ) from error

    def _read(self, key: str, record: str) -> Pin | None:
        pin = codec.load(self.objects, where := f"{key}/{record}", Pin)
        if pin and self._key(pin) != key:
            raise codec.damaged(self.objects.describe(where), "it is the record of another pin")
        return pin

    def _folder(self, package: str) -> str:
        return f"{package_key(package, self.access)}/pins"

    def _key(self, pin: Pin) -> str:
        if not _NAME.fullmatch(pin.name):
            raise codec.damaged(f"of pin {pin.name!r:.100}", "that is not a pin's name")
        return f"{self._folder(pin.package.name)}/{pin.name}"


def consumer_id(pin_name: str) -> str:
    """The id of the project whose pin has this name."""
    return pin_name.split("-")[1]


def seal_pin(record: object) -> bytes:
    """Pins stay in format 1, so that a source that has not upgraded still knows its consumers.

    injectlab 0.1 skips a pin that it cannot read, and would delete a pinned table unasked.
    """
    return codec.seal(record, format=1)
