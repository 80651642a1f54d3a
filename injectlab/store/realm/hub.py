"""The hub: package versions, the state of their sources, pins and shared scripts."""

from collections.abc import Callable, Collection, Hashable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import lru_cache
from typing import TypeVar

from injectlab.errors import AccessError, InjectlabError, StorageError
from injectlab.store.access.hub_access import HubAccess, package_key
from injectlab.store.access.permissions import Expected, readers
from injectlab.store.access.users import EVERYONE, NOBODY, People
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import (
    ObjectStore,
    translate_os_errors,
    unreachable,
)
from injectlab.store.backends.local import Folder
from injectlab.store.backends.s3 import Bucket
from injectlab.store.log import codec
from injectlab.store.log.commit_log import Log
from injectlab.store.realm.erasure_notices import NoticeStore
from injectlab.store.realm.hub_errors import forgery_error, hub_failure
from injectlab.store.realm.names import fold, fold_package, is_hub_name, package_in
from injectlab.store.realm.pins import PinStore
from injectlab.store.realm.pulse import touch
from injectlab.store.realm.validity import has_valid_numbers, is_whole, may_be_named
from injectlab.store.records.base import Id, Record
from injectlab.store.records.erasure_notice import ErasureNotice
from injectlab.store.records.exposure import Provenance
from injectlab.store.records.packages import PackageState, Pin, Readme, Version
from injectlab.store.records.scripts import Script
from injectlab.store.records.tables import PackageRef

R = TypeVar("R")

MARKER = "hub.json"
PROVENANCE = ".provenance"


class Marker(Record, frozen=True):
    """`hub.json`. It distinguishes an empty hub from a folder that is not mounted."""

    id: Id | None = None


class Hub:
    """A hub's records. If the hub is down, methods raise UnreachableError and never return empty.

    `access` is set if other Unix users can enter the hub.
    """

    is_service = False

    def __init__(
        self, objects: ObjectStore, hub_id: str | None = None, access: HubAccess | None = None
    ) -> None:
        self.objects, self.id, self.access = objects, hub_id, access
        self.is_remote = not isinstance(objects, Folder)
        self._pin_store = PinStore(objects, access)
        self.notices = NoticeStore(objects, access, self.version)
        self._states: dict[str, Log[PackageState]] = {}
        self._version = lru_cache(maxsize=2048)(self._read_version)
        self._marker_seen: object = None

    def __str__(self) -> str:
        return self.objects.describe("").rstrip("/")

    def failure(self, error: OSError) -> InjectlabError:
        return hub_failure(str(self), self.access, error)

    @translate_os_errors
    def marker(self) -> Marker | None:
        return codec.load(self.objects, MARKER, Marker)

    @translate_os_errors
    def mark(self, marker: Marker) -> None:
        """Write `hub.json`, unless it exists."""
        self.objects.create(MARKER, codec.seal(marker), readers=EVERYONE)

    @translate_os_errors
    def check_server(self) -> None:
        """Raise RefusedError if the hub is on an S3 server that could lose a commit."""
        if isinstance(self.objects, Bucket):
            self.objects.check_conditional_writes()

    def default_audience(self) -> tuple[str, ...] | None:
        """That of a new package, if neither its author nor its realm names one."""
        return None

    @translate_os_errors
    def names(self) -> list[str]:
        """Every name that was ever claimed, folded."""
        return self._listing("packages", package_in)

    def prefetch_packages(self) -> list[str]:
        """Like `names`, but on S3 it also fetches the packages' records in parallel."""
        names = self.names()
        if self.is_remote:
            request_cache.prefetch(self._prefetch, names)
        return names

    @translate_os_errors
    def state(self, name: str) -> PackageState | None:
        """The package that has this name or, if it was deleted, had it last."""
        return self._cached(f"state/{fold_package(name)}", lambda: self.latest(name)[1])

    @translate_os_errors
    def state_of(self, ref: PackageRef) -> PackageState | None:
        """The package that `ref` refers to, even if a newer package has reused its name.

        Raises AccessError if the caller is not in that package's own audience.
        """
        key = self.former_key(ref.name, ref.id)
        try:
            current = self.state(ref.name)
        except AccessError:
            if (former := codec.load(self.objects, key, PackageState)) is None:
                raise
            return former
        if (self.access or self.is_service) and not (current and current.id == ref.id):
            self.objects.read(key)  # Raises outside that package's audience.
        candidates = (current, *current.former) if current else ()
        return next((state for state in candidates if state.id == ref.id), None)

    @translate_os_errors
    def update_state(
        self, name: str, update: Callable[[PackageState | None], PackageState | None]
    ) -> PackageState | None:
        """Commit `update(current)`, retrying if another writer is first. Return the new state."""
        self._check_present()
        request_cache.forget()
        while True:
            number, current = self.latest(name)
            wanted = update(current)
            if wanted is None:
                break
            if self.access and (current is None or current.id != wanted.id):
                self.access.claim(name, wanted.source)
            self.notices.update(wanted)  # First, so that a notice is never behind its state.
            if wanted == current:
                break
            if self.log(name).append(number + 1, wanted, readers=self._audience(wanted)):
                current = wanted
                touch(self.objects)
                break
        for old in current.former if current and wanted and self.access else ():
            key, data = self.former_key(name, old.id), codec.seal(old)
            if self.objects.read(key) != data:
                self.objects.replace(key, data, readers=self._audience(old))
        return current

    @translate_os_errors
    def erasure_notice(self, ref: PackageRef) -> ErasureNotice | None:
        """None if the package has had no erasure since that version. Anyone may read this.

        One who can read the versions, as root can, does not rely on the notice that is stored.
        """
        with suppress(AccessError):
            if state := self.state_of(ref):
                return self.notices.make(state) if state.erasures else None
        key = self.notices.key(ref.name, ref.id)
        if (notice := self._cached(key, lambda: self.notices.read(ref.name, ref.id))) is None:
            self._check_present()
        return notice if notice and ref.version <= notice.last else None

    @translate_os_errors
    def redact_states(self, package: PackageState, ids: Collection[str]) -> None:
        """Remove these tables' fingerprints from a package's earlier states, for an erasure."""
        request_cache.forget()
        for number in range(1, self.latest(package.name)[0]):
            key = f"{self.package_key(package.name)}/state/{number}"
            with suppress(AccessError, PermissionError, StorageError):  # A namesake's, or damaged.
                old = codec.load(self.objects, key, PackageState)
                if old and old.id == package.id and (new := old.without_contents(ids)) != old:
                    self.objects.replace(key, codec.seal(new), readers=self._audience(package))

    @translate_os_errors
    def version(self, ref: PackageRef) -> Version:
        """A version's record. It is read again only if an erasure may have amended it."""
        if self.is_remote:
            state = self.state_of(ref)
            return self._version(ref, state.erasure_count if state else 0)
        return self._version(ref, self.objects.stamp(self._version_key(ref.name, ref.version)))

    def forget_versions(self) -> None:
        """Read each version's record again when it is next needed."""
        self._version.cache_clear()

    @translate_os_errors
    def has_version(self, name: str, number: int) -> bool:
        return self.objects.stamp(self._version_key(name, number)) is not None

    @translate_os_errors
    def add_version(self, version: Version, state: PackageState) -> None:
        """Write a new or an amended version, for the audience that `state` has."""
        self._check_present()
        if self.access and self.objects.stamp(self.package_key(state.name)) is None:
            self.access.claim(state.name, state.source)
        key = self._version_key(version.ref.name, version.ref.version)
        if self.access and (provenance := Provenance.of(version, state)).origins:
            self.objects.create(key + PROVENANCE, codec.seal(provenance), readers=EVERYONE)
        record, audience = codec.seal(version), self._audience(state)
        there = codec.load(self.objects, key, Version) if version.amendments else None
        if there is None:
            self.objects.create(key, record, readers=audience)
        elif len(there.amendments) < len(version.amendments):
            self.objects.replace(key, record, readers=audience)

    @translate_os_errors
    def provenances(self, name: str) -> list[Provenance]:
        """The provenance of each version that draws on other packages. Anyone may read these."""
        folder = f"{self.package_key(name)}/versions"
        keys = [f"{folder}/{n}" for n in self.objects.names(folder) if n.endswith(PROVENANCE)]
        return [
            codec.unseal(data, Provenance, self.objects.describe(key))
            for key in keys
            if (data := self.objects.read(key))
        ]

    @translate_os_errors
    def put_summary(self, ref: PackageRef, text: str) -> str:
        """Write a version's summary beside its record, for the same readers. Return its path."""
        key = self._version_key(ref.name, ref.version) + ".txt"
        state = self.state_of(ref)
        self.objects.replace(key, text.encode(), readers=self._audience(state) if state else NOBODY)
        return self.objects.describe(key)

    @translate_os_errors
    def readme(self, state: PackageState) -> str | None:
        """A package's README, if it has one."""
        if state.info.readme is None:
            return None
        key = self.readme_key(state)
        if (readme := self._cached(key, lambda: codec.load(self.objects, key, Readme))) is None:
            self._check_present()
        return readme.text if readme else None

    @translate_os_errors
    def put_readme(self, readme: Readme, state: PackageState) -> None:
        """Write a README for the audience that `state` has, or remove it if it is empty."""
        self._check_present()
        request_cache.forget()
        key = self.readme_key(state)
        if readme.text:
            self.objects.replace(key, codec.seal(readme), readers=self._audience(state))
        else:
            self.objects.delete(key)

    @translate_os_errors
    def readers(self, ref: PackageRef, unknown: People = NOBODY) -> People:
        """Who may read a version, according to its file permissions. On S3, everyone may.

        Returns `unknown` for a version that is missing, as other realms' are from a restored
        realm's own hub. So does a hub service, if the caller may not read the package.
        """
        if not self.access:
            return EVERYONE
        with suppress(AccessError, StorageError):
            # A publisher's record may give an origin the number of a more open namesake's version.
            if (state := self.state_of(ref)) and not state.first <= ref.version <= state.last:
                ref = state.ref(state.last)
        with suppress(FileNotFoundError):
            return readers(self.objects.describe(self._version_key(ref.name, ref.version)))
        self._check_present()
        return unknown

    @translate_os_errors
    def pins(self, name: str, *, released: bool = False) -> list[Pin]:
        """The pins on every package that has had this name.

        gc passes `released=True` to get released pins too. An unreadable pin is then an error, and
        pins that look forged are included.
        """
        if released:
            return self._pins(name, released=True)
        return list(
            self._cached(f"pins/{fold_package(name)}", lambda: self._pins(name, released=False))
        )

    @translate_os_errors
    def put_pin(self, pin: Pin) -> None:
        self._check_present()
        self._pin_store.put(pin)
        if not pin.pending:
            touch(self.objects)

    @translate_os_errors
    def remove_pin(self, pin: Pin) -> None:
        self._pin_store.remove(pin)
        touch(self.objects)

    @translate_os_errors
    def last_use(self, pin: Pin) -> datetime | None:
        """When the pin's project last read from it, if that was recorded."""
        return self._pin_store.last_use(pin)

    @translate_os_errors
    def note_use(self, pin: Pin, time: datetime) -> None:
        """Record a use. The write is not durable, and watchers are not told."""
        self._pin_store.note_use(pin, time)

    @translate_os_errors
    def scripts(self) -> list[str]:
        """The names of the shared scripts. Invalid and forged files are skipped."""
        return [name for name in self._listing("scripts") if self._is_script(name)]

    @translate_os_errors
    def script(self, name: str) -> Script | None:
        """A shared script, or None. One that its `author` did not write is refused."""
        key = f"scripts/{fold(name)}"
        if (script := codec.load(self.objects, key, Script)) is None:
            self._check_present()
            return None
        if self.access and not self.access.is_authored(key, script.author):
            raise forgery_error(self.objects.describe(key), self.access.owner_name(key))
        return script

    @translate_os_errors
    def put_script(self, name: str, script: Script | None) -> None:
        """Share a script with everyone on the hub or, given None, withdraw it."""
        self._check_present()
        if script is None:
            self.objects.delete(f"scripts/{fold(name)}")
        else:
            self.objects.replace(f"scripts/{fold(name)}", codec.seal(script), readers=EVERYONE)

    def pin_rights(self, pin: Pin) -> Iterator[Expected]:
        return self._pin_store.rights(pin)

    def package_key(self, name: str) -> str:
        return package_key(name, self.access)

    def readme_key(self, state: PackageState) -> str:
        return f"{self.package_key(state.name)}/readme-{state.id}"

    def former_key(self, name: str, package_id: str) -> str:
        return f"{self.package_key(name)}/former/{package_id}"

    def log(self, name: str) -> Log[PackageState]:
        """The states of every package that has had a name."""
        key = self.package_key(name)
        if key not in self._states:
            self._states[key] = Log(self.objects, f"{key}/state", PackageState, hint_for=EVERYONE)
        return self._states[key]

    def latest(self, name: str) -> tuple[int, PackageState | None]:
        """The last state in a name's log, with its number. Unlike `state`, it may raise OSError."""
        if (latest := self.log(name).latest()) is None:
            self._check_present()
            return 0, None
        package, state = self.package_key(name), latest[1]
        if not has_valid_numbers(state):
            where = self.objects.describe(f"{package}/state/{latest[0]}")
            raise codec.damaged(where, "its version numbers cannot be right")
        if self.access and not (
            may_be_named(state, name) and self.access.is_by(package, state.source)
        ):
            raise forgery_error(self.objects.describe(package), self.access.owner_name(package))
        return latest

    def _version_key(self, name: str, number: int) -> str:
        return f"{self.package_key(name)}/versions/{number}"

    def _cached(self, key: str, fetch: Callable[[], R]) -> R:
        """Ask a remote hub only once in a command. A folder is quick enough to ask each time."""
        return request_cache.once((self, key), fetch) if self.is_remote else fetch()

    def _audience(self, state: PackageState) -> People:
        return self.access.audience(state) if self.access else NOBODY

    def _pins(self, name: str, *, released: bool) -> list[Pin]:
        if not (found := self._pin_store.all(name, released=released)):
            self._check_present()
        return found

    def _read_version(self, ref: PackageRef, _stamp: Hashable) -> Version:
        key = self._version_key(ref.name, ref.version)
        if (version := codec.load(self.objects, key, Version)) is None:
            self._check_present()
            raise StorageError(
                f"The record of {ref} is missing: {self.objects.describe(key)}. The package's "
                "owner can write it again with %doctor."
            )
        if version.ref != ref or not is_whole(version):
            raise codec.damaged(self.objects.describe(key), f"it is not a whole record of {ref}")
        return version

    def _is_script(self, name: str) -> bool:
        with suppress(AccessError, StorageError):
            return not self.access or self.script(name) is not None
        return False

    def _prefetch(self, name: str) -> None:
        if (state := self.state(name)) and state.exists:
            self.version(state.ref(state.latest or state.last))
            self.pins(name)

    def _listing(self, prefix: str, name_in: Callable[[str], str] = str) -> list[str]:
        """The sorted names under `prefix`, skipping any that injectlab could not have made."""
        if not (names := self.objects.names(prefix)):
            self._check_present()
        found = set(map(name_in, names))
        return sorted(n for n in found if is_hub_name(n) and n == fold_package(n))

    def _check_present(self) -> None:
        stamp = self._cached(MARKER, lambda: self.objects.stamp(MARKER))
        if stamp is None:
            raise unreachable(self, f"its {MARKER} is not there")
        if stamp != self._marker_seen:
            if self.id and self.marker() != Marker(self.id):
                raise unreachable(self, "another hub is in its place")
            self._marker_seen = stamp
