"""Which keys a hub has. Any other key is refused."""

import re

from injectlab.errors import InputError
from injectlab.service.access import Access
from injectlab.service.package_records import (
    PACKAGE,
    FormerEntry,
    NoticeEntry,
    OutsideReadersEntry,
    ReadmeEntry,
    StateEntry,
    SummaryEntry,
    VersionEntry,
)
from injectlab.service.pin_records import LastUseEntry, PinEntry
from injectlab.service.quota import Quota
from injectlab.service.records import KeyedRecord, MarkerEntry, PulseEntry, ScriptEntry
from injectlab.store.realm.names import (
    as_file_name,
    fold_package,
    is_hub_name,
    package_in,
)

_KINDS: list[type[KeyedRecord]] = [
    *(MarkerEntry, PulseEntry, ScriptEntry, StateEntry, FormerEntry, ReadmeEntry),
    *(VersionEntry, SummaryEntry, PinEntry, LastUseEntry, OutsideReadersEntry, NoticeEntry),
]


def find_entry(access: Access, quota: Quota, key: str) -> KeyedRecord:
    for kind in _KINDS:
        if (found := re.fullmatch(kind.pattern, key)) and _is_good(found):
            return kind(access, quota, key, found.groupdict())
    raise InputError(f"{key!r:.200} is not the key of a hub's record. Upgrade the hub service.")


def list_names(access: Access, prefix: str) -> list[str]:
    """The names under `prefix` that the caller may know of."""
    if prefix == "scripts":
        return access.store.hub.scripts()
    if prefix == "packages":
        return [as_file_name(name) for name in known_packages(access)]
    found = re.fullmatch(f"{PACKAGE}/(?P<part>pins|state|versions)", prefix)
    if not (found and _is_good(found)):
        raise InputError(f"{prefix!r:.200} cannot be listed on a hub service.")
    name = package_in(found["folder"])
    if found["part"] == "pins":
        return [pin.name for pin in access.pins(name, released=True)]
    is_mine = access.store.owner_of_package(name) == access.user
    return access.store.folder.names(prefix) if is_mine else []


def known_packages(access: Access) -> list[str]:
    return list(filter(access.knows, access.store.hub.names()))


def _is_good(key: re.Match[str]) -> bool:
    """Whether a key of a package or a script is the one place for a good name."""
    if (folder := key.groupdict().get("folder") or key.groupdict().get("name")) is None:
        return True
    name = package_in(folder)
    return is_hub_name(name) and as_file_name(fold_package(name)) == folder
