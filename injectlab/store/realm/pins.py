"""Pins on the hub: `packages/<package>/pins/<pin>/held`, or `released` once the need has ended.

Where users are kept apart, the column names in `Pin.uses` are in a record of their own, which only
the owners at both ends can read.
"""

import os
import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import StorageError
from injectlab.notices import notify
from injectlab.store.access.hub_access import HubAccess
from injectlab.store.access.permissions import Expected, Rights
from injectlab.store.access.users import EVERYONE, NOBODY
from injectlab.store.backends.base import ObjectStore
from injectlab.store.backends.local import Folder
from injectlab.store.log import codec
from injectlab.store.realm.names import fold
from injectlab.store.records.packages import ColumnUse, Pin

_NAME = re.compile(r"[0-9a-f]{24}(-[0-9a-f]{24}){2}")
_HELD, _RELEASED, _USES = "held", "released", "uses"


class PinStore:
    def __init__(self, objects: ObjectStore, guard: HubAccess | None) -> None:
        self.objects, self.guard = objects, guard

    def all(self, package: str, *, released: bool) -> list[Pin]:
        folder = _folder(package)
        keys = [f"{folder}/{n}" for n in sorted(self.objects.names(folder)) if _NAME.fullmatch(n)]
        return list(filter(None, map(self._for_clean_up if released else self._held, keys)))

    def put(self, pin: Pin) -> None:
        key, guard = _key(pin), self.guard
        if guard and not guard.make_pin(key, pin.consumer):
            return
        if guard and pin.uses and not pin.released:
            parties = guard.pin_parties(key, pin.consumer)
            self.objects.replace(f"{key}/{_USES}", codec.seal(pin.uses), readers=parties)
        elif guard:
            self.objects.delete(f"{key}/{_USES}")
        self.objects.replace(
            f"{key}/{_RELEASED if pin.released else _HELD}",
            codec.seal(replace(pin, uses=()) if guard else pin),
            readers=EVERYONE if guard else NOBODY,
        )
        if pin.released:
            self.objects.delete(f"{key}/{_HELD}")

    def remove(self, pin: Pin) -> None:
        key = _key(pin)
        if self.guard:
            return self.guard.remove_pin(key)
        for record in (_HELD, _RELEASED):
            self.objects.delete(f"{key}/{record}")
        if isinstance(self.objects, Folder):
            with suppress(OSError):
                os.rmdir(self.objects.describe(key))
        return None

    def rights(self, pin: Pin) -> Iterator[Expected]:
        key = _key(pin)
        if self.guard and self.objects.stamp(key):
            path, rights = self.objects.describe(key), self.guard.pin_rights(key, pin.consumer)
            yield path, rights
            yield f"{path}/{_HELD}", Rights(rights.owners, EVERYONE)
            yield f"{path}/{_USES}", Rights(rights.owners, rights.write)

    def _held(self, key: str) -> Pin | None:
        """Among many users, one's junk must not stop the others."""
        if not self.guard:
            return self._read(key, _HELD)
        try:
            pin = self._read(key, _HELD)
        except (OSError, StorageError):
            owner = self.guard.owner_name(key)
            notify(
                f"A pin of {owner} cannot be read, and is left out: {self.objects.describe(key)}"
            )
            return None
        if pin is None or not self.guard.is_by(key, pin.consumer):
            return None
        with suppress(OSError, StorageError):
            if data := self.objects.read(f"{key}/{_USES}"):
                return replace(pin, uses=codec.unseal(data, tuple[ColumnUse, ...], key))
        return pin

    def _for_clean_up(self, key: str) -> Pin | None:
        try:
            return self._read(key, _HELD) or self._read(key, _RELEASED)
        except (PermissionError, StorageError) as error:
            whose = f" of {self.guard.owner_name(key)}" if self.guard else ""
            raise StorageError(
                f"The pin {self.objects.describe(key)}{whose} is damaged or cannot be read, so "
                "nobody knows what it holds. Have its project run %doctor or, if it is junk, "
                "rename it so that it starts with a dot."
            ) from error

    def _read(self, key: str, record: str) -> Pin | None:
        if (data := self.objects.read(f"{key}/{record}")) is None:
            return None
        where = self.objects.describe(f"{key}/{record}")
        pin = codec.unseal(data, Pin, where)
        if _key(pin) != key:
            raise codec.damaged(where, "it is the record of another pin")
        return pin


def _folder(package: str) -> str:
    return f"packages/{fold(package)}/pins"


def _key(pin: Pin) -> str:
    if not _NAME.fullmatch(pin.name):
        raise codec.damaged(f"of pin {pin.name!r:.100}", "that is not a pin's name")
    return f"{_folder(pin.package.name)}/{pin.name}"
