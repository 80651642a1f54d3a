"""What one caller may read. It follows from the stored records alone, anew for each request."""

from collections.abc import Container, Iterator
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import AccessError, NotFoundError, StorageError
from injectlab.service.accounts import Caller
from injectlab.service.store import Store
from injectlab.store.access.directory import service_group, service_people, service_user
from injectlab.store.access.users import EVERYONE, NOBODY, People, covers
from injectlab.store.realm.names import not_open, package_owner
from injectlab.store.records.base import DataFile
from injectlab.store.records.packages import PackageState, Pin, Version
from injectlab.store.records.tables import PackageRef


def readers(state: PackageState) -> People:
    """A package's owner and its audience. With none named, that is all who can sign in."""
    audience = EVERYONE if state.audience is None else service_people(state.audience)
    return audience | {service_user(state.source.owner)}


class Access:
    """The hub as `caller` may see it. Every method may block."""

    def __init__(self, store: Store, caller: Caller) -> None:
        self.store, self.caller, self.user = store, caller, caller.user
        self._groups = frozenset(map(service_group, caller.groups))
        self._is_open: dict[str, bool] = {}

    def may_read(self, state: PackageState) -> bool:
        """Whether the caller owns a package, or may read it and all that it draws on."""
        if state.source.owner == self.user:
            return True
        me = service_user(self.user)
        return all(covers(each, me, lambda _: self._groups) for each in self._audiences(state))

    def check(self, state: PackageState) -> None:
        if not self.may_read(state):
            raise not_open(state.name, package_owner(state.name))

    def is_open(self, name: str) -> bool:
        """Whether the caller may read any package that has had a name."""
        if name not in self._is_open:
            try:
                self._is_open[name] = any(map(self.may_read, self.namesakes(name)))
            except StorageError:
                self._is_open[name] = self.store.owner_of_package(name) == self.user
        return self._is_open[name]

    def knows(self, name: str) -> bool:
        """Whether the caller owns, may read or pins a package of that name."""
        with suppress(StorageError):
            return self.is_open(name) or bool(self.pins(name, released=True))
        return False

    def is_hidden(self, name: str) -> bool:
        """Whether a name must look free. Nobody but `ann` needs to know `ann/hw1` is taken."""
        return package_owner(name) not in (None, self.user) and not self.knows(name)

    def namesakes(self, name: str) -> list[PackageState]:
        """Every package that has had a name, the present one first. Nothing is checked."""
        current = self.store.hub.state(name) if self.store.owner_of_package(name) else None
        return [current, *current.former] if current else []

    def find(self, name: str, package_id: str) -> PackageState | None:
        """The one of `namesakes` that has this id."""
        return next((state for state in self.namesakes(name) if state.id == package_id), None)

    def state(self, name: str) -> PackageState | None:
        """The package that has a name. Raises AccessError if it is closed but not hidden."""
        states = [] if self.is_hidden(name) else self.namesakes(name)
        return self.shown(states[0]) if states else None

    def shown(self, state: PackageState) -> PackageState:
        """A state without the former packages that are closed to the caller. Raises if it is."""
        self.check(state)
        return replace(state, former=tuple(filter(self.may_read, state.former)))

    def packages(self) -> Iterator[PackageState]:
        """The present state under each name that is open to the caller, deleted ones too."""
        for name in self.store.hub.names():
            with suppress(AccessError, StorageError):
                if state := self.state(name):
                    yield state

    def version(self, state: PackageState, number: int) -> Version:
        self.check(state)
        if number not in state.numbers:
            raise NotFoundError(f'Package "{state.name}" has no version {number}.')
        return self.store.hub.version(state.ref(number))

    def files(self, project: str, *, but: Container[str] = ()) -> dict[str, DataFile]:
        """The files of a project, by id, that a version which the caller may read holds.

        The packages whose ids are in `but` do not count.
        """
        claim, found = self.store.project(project), dict[str, DataFile]()
        for name in claim.packages if claim else ():
            with suppress(StorageError):  # A damaged package opens nothing.
                for state in self.namesakes(name):
                    if state.source.id == project and state.id not in but and self.may_read(state):
                        found |= self.store.held(state)
        return found

    def file_ids(self, project: str) -> list[str]:
        """Like `files`. The project's owner also gets the uploads that no version holds."""
        if self.store.owner_of_project(project) == self.user:
            return self.store.file_ids(project)
        return list(self.files(project))

    def pins(self, name: str, *, released: bool = False) -> list[Pin]:
        """The pins under a name that the caller may know of."""
        namesakes = self.namesakes(name)
        pins = self.store.hub.pins(name, released=released) if namesakes else []
        states = {state.id: state for state in namesakes if self.may_read(state)}
        return list(filter(None, (self._shown_pin(p, states.get(p.package.id)) for p in pins)))

    def pin(self, pin: Pin) -> Pin | None:
        """A pin as the caller may see it, if at all."""
        state = self.find(pin.package.name, pin.package.id)
        return self._shown_pin(pin, state if state and self.may_read(state) else None)

    def _shown_pin(self, pin: Pin, readable: PackageState | None) -> Pin | None:
        """Only a pin's two ends see the columns that it uses, or that it serves a closed package.

        Readers of the consumer's packages see each pin, as it says which erasures were followed.
        """
        if self.user in (pin.consumer.owner, readable and readable.source.owner):
            return pin
        if not readable:
            return None
        through = pin.through if pin.through and self.is_open(pin.through) else None
        if pin.purpose == "packaged" or through != pin.through:
            consumer = self.store.project(pin.consumer.id)
            if not (consumer and any(map(self.is_open, consumer.packages))):
                return None
        return replace(pin, uses=(), through=through)

    def _audiences(self, state: PackageState) -> Iterator[People]:
        """The readers of a package, and of each that it draws on at any distance.

        A restored hub may lack an origin's version, and then cannot know who may read it.
        """
        pending, seen = [state], set[PackageRef]()
        for each in pending:
            yield readers(each)
            for origin in set(self.store.origins(each.name, each.id)) - seen:
                seen.add(origin)
                if (found := self.find(origin.name, origin.id)) and origin.version <= found.last:
                    pending.append(found)
                else:
                    yield NOBODY


def draws_on(version: Version) -> list[PackageRef]:
    """Every package that a version names as a source of its values."""
    links = [link.package for member in version.members for link in member.via if link.listed]
    derived = [ref for table in version.tables for ref in table.derived_from]
    return [*links, *derived, *version.upstream]
