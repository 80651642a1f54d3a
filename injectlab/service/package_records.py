"""The records of a package, and who may read and write them."""

from contextlib import suppress

from injectlab.errors import AccessError, StorageError
from injectlab.service.access import draws_on
from injectlab.service.records import KeyedRecord, check_project, claim_project
from injectlab.store.log import codec
from injectlab.store.realm.names import (
    check_package_name,
    fold_package,
    may_take,
    name_taken,
    package_in,
    package_owner,
)
from injectlab.store.realm.outside_readers import outside_readers
from injectlab.store.realm.validity import (
    has_valid_numbers,
    has_valid_version,
    is_whole,
    may_be_named,
)
from injectlab.store.records.base import ID
from injectlab.store.records.packages import PackageState, Readme, Version
from injectlab.store.records.tables import distinct_packages

_NUMBER = "(?P<number>0|[1-9][0-9]{0,9})"
# Delta Sharing spells names with other punctuation, so a name with it could pass for another.
PACKAGE = r"packages/(?P<folder>([^/=]+=)?[-.0-9_a-z\x80-\U0010ffff]+)"


class PackageEntry(KeyedRecord):
    """A record of a package. A name belongs to the first user who writes under it, for good."""

    @property
    def name(self) -> str:
        return package_in(self.parts["folder"])

    @property
    def is_mine(self) -> bool:
        return self.store.owner_of_package(self.name) == self.user

    def _check_may_write(self) -> None:
        is_taken = self.store.owner_of_package(self.name) not in (None, self.user)
        if is_taken or not may_take(self.name, self.user):
            raise name_taken("package", self.name, package_owner(self.name))

    def _claim(self, value: bytes) -> None:
        """Call this last, once the write is known to be good."""
        self._charge(value)
        if not self.is_mine:
            self.store.claim_package(self.name, self.user)

    def _read_for(self, state: PackageState | None) -> bytes | None:
        """Read a record that is for the audience of `state`. With none, it is for the owner."""
        if state:
            self.access.check(state)
        return self.folder.read(self.key) if state or self.is_mine else None


class StateEntry(PackageEntry):
    """An earlier state may hold what is no longer shared, so only the owner reads these."""

    pattern = f"{PACKAGE}/state/{_NUMBER}"

    def read(self) -> bytes | None:
        return self._read_for(None)

    def create(self, value: bytes) -> bool:
        self._check_may_write()
        state, number = self._decode(value, PackageState), int(self.parts["number"])
        latest = self.store.hub.latest(self.name)[0]
        if number <= latest:
            return False
        self._require(number == latest + 1, f"the last state is number {latest}")
        states = [state, *state.former]
        for each in states:
            self._require_own(each.source)
            check_project(self.access, each.source.id)
            self._require(may_be_named(each, self.name), "it is another package's")
            self._require(has_valid_numbers(each), "its version numbers cannot be right")
        # What draws on a package depends on its audience, so no package may vanish or double.
        ids, known = {s.id for s in states}, {s.id for s in self.access.namesakes(self.name)}
        self._require(len(ids) == len(states) and known <= ids, "it loses a package of that name")
        self._check_unused(ids - known)
        self._claim(value)
        for each in states:
            claim_project(self.access, each.source.id, self.name)
        self._remove_abandoned_files(states)
        is_new = self.store.hub.log(self.name).append(number, state)
        self.store.changed()
        return is_new

    def replace(self, value: bytes) -> None:
        """An erasure removes fingerprints from earlier states. Nothing else in one may change."""
        self._check_may_write()
        if int(self.parts["number"]) >= self.store.hub.latest(self.name)[0]:
            raise self._refusal("replaced")
        old, new = (
            codec.load(self.folder, self.key, PackageState),
            self._decode(value, PackageState),
        )
        if not old or new != old.without_contents(old.contents.keys() - new.contents.keys()):
            raise self._refusal("replaced")
        self.folder.replace(self.key, codec.seal(new))

    def _remove_abandoned_files(self, states: list[PackageState]) -> None:
        """No realm will clean up after an abandoned package. Keep only what others still hold.

        This comes before the new state, so that an interrupted deletion can be run again.
        """
        before = {state.id for state in self.access.namesakes(self.name) if state.abandoned}
        gone = {s.id: s.source.id for s in states if s.abandoned and s.id not in before}
        for project in set(gone.values()):
            held = self.access.files(project, but=gone)
            self.store.remove_files(project, set(self.store.file_ids(project)) - held.keys())

    def _check_unused(self, ids: set[str]) -> None:
        """Realms tell origins apart by id, so a second package with one could hide the first."""
        for name in self.store.hub.names() if ids else ():
            with suppress(StorageError):
                if any(state.id in ids for state in self.access.namesakes(name)):
                    raise AccessError(f'The id of "{self.name}" belongs to another package.')


class FormerEntry(PackageEntry):
    """A deleted namesake's state, for its own audience. It is part of the present state."""

    pattern = f"{PACKAGE}/former/(?P<id>{ID})"

    def read(self) -> bytes | None:
        state = self.access.find(self.name, self.parts["id"])
        return codec.seal(self.access.shown(state)) if state else None


class NoticeEntry(PackageEntry):
    """A package's erasures, for all who know its id. It follows from the other records."""

    pattern = f"{PACKAGE}/erasures-(?P<id>{ID})"

    def read(self) -> bytes | None:
        state = self.access.find(self.name, self.parts["id"])
        return codec.seal(self.store.hub.notices.make(state)) if state and state.erasures else None


class ReadmeEntry(PackageEntry):
    pattern = f"{PACKAGE}/readme-(?P<id>{ID})"

    def read(self) -> bytes | None:
        return self._read_for(self.access.find(self.name, self.parts["id"]))

    def replace(self, value: bytes) -> None:
        self._check_may_write()
        self._decode(value, Readme)
        self._claim(value)
        self.folder.replace(self.key, value)

    def delete(self) -> None:
        self._check_may_write()
        self.folder.delete(self.key)


class OutsideReadersEntry(PackageEntry):
    """The audience does not see who read it through a package that is closed to them."""

    pattern = f"{PACKAGE}/readers-(?P<id>{ID})"

    def read(self) -> bytes | None:
        if (state := self.access.find(self.name, self.parts["id"])) is None:
            return None
        self.access.check(state)
        readers = outside_readers(self.store.hub, state)
        is_open = self.access.is_open
        return codec.seal(
            [r for r in readers if self.is_mine or not r.through or is_open(r.through)]
        )


class SummaryEntry(PackageEntry):
    """A version's summary. Until a state counts the version, only the owner can read it.

    To those outside the audience it is absent, or they could count a package's versions.
    """

    pattern = rf"{PACKAGE}/versions/{_NUMBER}\.txt"

    def read(self) -> bytes | None:
        return self._read_for(self._open_state)

    def replace(self, value: bytes) -> None:
        self._check_may_write()
        self._claim(value)
        self.folder.replace(self.key, value)

    def delete(self) -> None:
        self._check_may_write()
        self.folder.delete(self.key)

    @property
    def _state(self) -> PackageState | None:
        number, states = int(self.parts["number"]), self.access.namesakes(self.name)
        return next((state for state in states if number in state.numbers), None)

    @property
    def _open_state(self) -> PackageState | None:
        return state if (state := self._state) and self.access.may_read(state) else None


class VersionEntry(SummaryEntry):
    """A version. Its owner may replace it, which is how rows are erased."""

    pattern = f"{PACKAGE}/versions/{_NUMBER}"

    def read(self) -> bytes | None:
        state = self._open_state
        if state and not self.is_mine:  # Raises if the record is not of that very package.
            self.access.version(state, int(self.parts["number"]))
        return self._read_for(state)

    def create(self, value: bytes) -> bool:
        self._check_may_write()
        if is_new := self.folder.stamp(self.key) is None:
            self.replace(value)
        return is_new

    def replace(self, value: bytes) -> None:
        self._check_may_write()
        version = self._decode(value, Version)
        ref, place = version.ref, (self.name, int(self.parts["number"]))
        self._require((fold_package(ref.name), ref.version) == place, "it is another version's")
        self._require(is_whole(version), "it is not whole")
        for origin in draws_on(version):  # Every reader's listing looks these up.
            check_package_name(origin.name)
            self._require(has_valid_version(origin), "it draws on a version that cannot exist")
        self._check_files(version)
        self._claim(value)
        self._note_origins(version)
        was_seen = self._state or self.folder.stamp(self.key)
        self.folder.replace(self.key, value)
        if was_seen:
            self.store.forget_versions()
            self.store.changed()

    def delete(self) -> None:
        raise self._refusal("deleted")

    def _note_origins(self, version: Version) -> None:
        ref = version.ref
        known = self.store.origins(ref.name, ref.id)
        if (origins := distinct_packages([*known, *draws_on(version)])) != known:
            self.store.put_origins(ref, origins)

    def _check_files(self, version: Version) -> None:
        """Another user's files must have come through a package that the caller reads or pins.

        A pin is enough, since the audience may narrow between a commit and its arrival here. So is
        having had that project's files in this version, since an erasure must reach it whatever
        has happened since.
        """
        reached, had = set(), set()
        with suppress(StorageError):
            if stored := codec.load(self.folder, self.key, Version):
                had = _projects_read_by(stored)
        for ref in distinct_packages(draws_on(version)):
            if (state := self.access.find(ref.name, ref.id)) and (
                state.source.id in had
                or self.access.may_read(state)
                or any(p.package.id == ref.id for p in self.access.pins(ref.name, released=True))
            ):
                reached.add(state.source.id)
        for project in _projects_read_by(version) - reached:
            if self.store.owner_of_project(project) not in (None, self.user):
                raise AccessError(f"{version.ref} names files that are not open to {self.user}.")


def _projects_read_by(version: Version) -> set[str]:
    """Whose files a version's readers get from the hub. Those of a package file are not there."""
    members = (m for m in version.members if all(link.listed for link in m.via))
    return {file.project for member in members for file in member.files}
