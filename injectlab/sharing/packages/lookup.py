"""Finding the package or the version that a name such as `sales@3` stands for."""

import re
from datetime import datetime

from injectlab.errors import InputError, NotFoundError, not_found
from injectlab.sharing.packages.dates import parse_moment, version_at
from injectlab.sharing.packages.package import Package
from injectlab.store.realm.names import check_package_name, split_version
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import PackageState
from injectlab.store.records.tables import PackageRef
from injectlab.wording import count


def parse_ref(ref: str | Package) -> tuple[str, int | datetime | None]:
    """Split `name`, `name@3` or `name@2026-03-01`."""
    name, version = split_version(str(ref))
    if version is None or re.fullmatch(r"[0-9]{1,18}", version):
        return check_package_name(name), int(version) if version else None
    if (moment := parse_moment(version)) is None:
        raise InputError(
            f'"{ref}" is not a package version. Write it as {name} or {name}@3, or give a date or '
            f"a time, as in {name}@2026-03-01 or {name}@2026-03-01T09:30+01:00."
        )
    return check_package_name(name), moment


def resolve_ref(realm: RealmStore, ref: str | Package) -> tuple[str, int | None]:
    """Like `parse_ref`, but a date becomes the number of the version that it names."""
    name, version = parse_ref(ref)
    if isinstance(version, datetime):
        return name, version_at(realm.hub, find_state(realm, name, deleted=True), version)
    return name, version


def find_state(realm: RealmStore, name: str, *, deleted: bool = False) -> PackageState:
    """Find a package by name. With `deleted`, also find one that was deleted."""
    state = realm.hub.state(check_package_name(name))
    if state and state.name == name:
        if state.exists or deleted:
            return state
        if state.deleted:
            raise NotFoundError(
                f'Package "{name}" of {realm} was deleted. %packages lists those that exist.'
            )
    others = [state.name] if state and state.name != name else realm.hub.names()
    known = [other for other in others if other != name]
    raise not_found("package", name, known, where=str(realm), next_step="%packages lists them.")


def find_package(realm: RealmStore, ref: str | Package) -> Package:
    """The version that `name@3` or `name@2026-03-01` names, or the latest of `name`."""
    name, number = resolve_ref(realm, ref)
    state = find_state(realm, name, deleted=number is not None)
    if number is not None:  # Numbers are never reused, so a kept version outlasts its package.
        state = next((old for old in state.former if number in old.numbers), state)
    if (number := state.latest if number is None else number) is None:
        raise NotFoundError(f'Every version of "{name}" was yanked. %versions {name} says why.')
    if number not in state.numbers:
        raise NotFoundError(
            f'Package "{name}" of {realm} has no version {number}: it has '
            f"{count(len(state.numbers), 'version')}, {state.first} to {state.last}. "
            f"%versions {name} lists them."
        )
    return Package(realm, state, realm.hub.version(state.ref(number)))


def pinned_package(realm: RealmStore, ref: PackageRef) -> Package:
    """Find the exact version that `ref` names, even if its package has been deleted."""
    if (state := realm.hub.state_of(ref)) is None:
        raise NotFoundError(f"Package {ref} is no longer on the hub. Ask its owner for a new one.")
    return Package(realm, state, realm.hub.version(ref))
