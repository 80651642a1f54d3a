"""The records of a pin, and who may read and write them."""

import shutil

from msgspec.structs import replace

from injectlab.errors import AccessError
from injectlab.service.package_records import PACKAGE, PackageEntry
from injectlab.service.records import check_project, claim_project
from injectlab.store.backends.local import sync
from injectlab.store.log import codec
from injectlab.store.realm.names import fold_package
from injectlab.store.realm.pins import UseTime, consumer_id, seal_pin
from injectlab.store.realm.validity import has_valid_version
from injectlab.store.records.base import ID
from injectlab.store.records.packages import Pin

_PIN = f"{PACKAGE}/pins/(?P<pin>{ID}-{ID}-{ID})"


class PinEntry(PackageEntry):
    """A consumer writes its pins. The package's owner can only release or remove them."""

    pattern = f"{_PIN}/(?P<record>held|released)"

    def read(self) -> bytes | None:
        stored = codec.load(self.folder, self.key, Pin)
        shown = stored and self.access.pin(stored)
        return seal_pin(shown) if shown else None

    def replace(self, value: bytes) -> None:
        pin, stored = self._decode(value, Pin), self._stored()
        place = self.name, self.parts["pin"], self.parts["record"] == "released"
        is_here = (fold_package(pin.package.name), pin.name, bool(pin.released)) == place
        self._require(is_here and consumer_id(pin.name) == pin.consumer.id, "it is another pin's")
        self._require(has_valid_version(pin.package), "its version number cannot be right")
        if (state := self.access.find(self.name, pin.package.id)) is None:
            return  # As in a folder, a package that is not on the hub takes no pin.
        if self.is_mine and pin.consumer.owner != self.user and pin.released:
            if stored:
                released = replace(stored, pending=False, released=pin.released)
                self._write(seal_pin(released), is_news=True)
            return
        self._require_own(pin.consumer)
        check_project(self.access, pin.consumer.id)  # First, or the refusal would tell of the pin.
        # A former member may keep or release a pin, but not take a released one up again.
        if (
            stored is None
            or stored.package != pin.package
            or (stored.released and not pin.released)
        ):
            self.access.check(state)
        self._charge(value)
        claim_project(self.access, pin.consumer.id)
        self._write(value, is_news=not pin.pending)

    def delete(self) -> None:
        if not self.is_mine and self._consumer not in (None, self.user):
            raise AccessError(f'Only its consumer or the owner of "{self.name}" can remove a pin.')
        if self._stored() is None:
            return
        self.folder.delete(self.key)
        if self._stored() is None:
            shutil.rmtree(self.folder.describe(self._pin_key))
            sync(self.folder.describe(self._pin_key.rpartition("/")[0]))
        self.store.changed()

    @property
    def _pin_key(self) -> str:
        return self.key.rpartition("/")[0]

    @property
    def _consumer(self) -> str | None:
        """The user whose pin it is or would be. None if that project has never written one."""
        return self.store.owner_of_project(consumer_id(self.parts["pin"]))

    def _stored(self) -> Pin | None:
        found = (codec.load(self.folder, f"{self._pin_key}/{n}", Pin) for n in ("held", "released"))
        return next(filter(None, found), None)

    def _write(self, value: bytes, *, is_news: bool) -> None:
        self.folder.replace(self.key, value)
        if is_news:
            self.store.changed()


class LastUseEntry(PinEntry):
    """When a pin was last used. Its consumer writes it, and whoever sees the pin reads it."""

    pattern = f"{_PIN}/used"

    def read(self) -> bytes | None:
        stored = self._stored()
        return self.folder.read(self.key) if stored and self.access.pin(stored) else None

    def replace(self, value: bytes) -> None:
        if self._consumer != self.user:
            raise AccessError("Only a pin's consumer can say when it was used.")
        if self._stored():
            self.folder.replace(self.key, seal_pin(self._decode(value, UseTime)), durable=False)
