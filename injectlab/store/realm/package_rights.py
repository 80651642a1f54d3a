"""The file permissions that a package's records must have in a shared hub folder."""

from collections.abc import Iterator
from contextlib import suppress

from injectlab.errors import StorageError
from injectlab.store.access.permissions import Expected, Rights
from injectlab.store.access.users import EVERYONE
from injectlab.store.log.commit_log import HINT, Log
from injectlab.store.realm.hub import PROVENANCE, Hub
from injectlab.store.records.packages import PackageState


def package_rights(hub: Hub, state: PackageState, *, folders: bool = True) -> Iterator[Expected]:
    """Each of a package's paths with its rights, given the source's own `state`."""
    if not hub.access or (current := hub.state(state.name)) is None:
        return
    package, path, log = hub.package_key(state.name), hub.objects.describe, hub.log(state.name)
    owners = hub.access.owners(state.source)
    rights, public = Rights(owners, hub.access.audience(state)), Rights(owners, EVERYONE)
    if current.id == state.id:
        yield from hub.access.package_folders(package, state.source) if folders else ()
        yield path(f"{package}/state/{HINT}"), public
    for number in sorted(log.numbers(), reverse=True):
        # The log also has the records of earlier packages of this name, for other audiences.
        if (_id_at(log, number) if current.former else current.id) == state.id:
            yield path(f"{package}/state/{number}"), rights
    yield path(hub.former_key(state.name, state.id)), rights
    yield path(hub.readme_key(state)), rights
    yield path(hub.notices.key(state.name, state.id)), public
    for name in hub.objects.names(f"{package}/versions"):
        stem = name.removesuffix(".txt").removesuffix(PROVENANCE)
        if stem.isdecimal() and int(stem) in state.numbers:
            yield (
                path(f"{package}/versions/{name}"),
                public if name.endswith(PROVENANCE) else rights,
            )


def _id_at(log: Log[PackageState], number: int) -> str | None:
    with suppress(PermissionError, StorageError):
        return log.read(number).id
    return None
