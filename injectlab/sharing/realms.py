"""A realm's settings, and where the hub's other realms are mounted."""

import re

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import FilePath, Names, listed
from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.results import Outcome
from injectlab.sharing.access.audiences import (
    default_audience,
    describe_audience,
    validate_audience,
)
from injectlab.store.files.cache import Cache, cache_folder
from injectlab.store.files.mounts import read_record
from injectlab.store.realm.create import absolute
from injectlab.store.realm.realm_store import RealmStore

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def mount(realm: RealmStore, /, path: FilePath) -> Outcome:
    """Say where another realm of the hub is mounted here, so that its packages are read in place.

    This is needed only where its folder has another path than it has for its own users.

    Args:
        path: The other realm's folder.

    Returns:
        A confirmation that names the other realm.

    Raises:
        AccessError: You are not this realm's administrator.
        NotFoundError: There is no realm at `path`.
        RefusedError: That realm does not share a hub folder with this one.
    """
    root = absolute(path)
    if (other := read_record(root)) is None:
        raise NotFoundError(f"No realm at {root}. Name the folder that holds its realm.json.")
    if other.id == realm.id or other.hub_id != realm.record.hub_id or realm.hub.is_remote:
        raise RefusedError(
            f"{root} is not another realm of a hub folder that the {realm} has, so there is "
            "nothing to read in it. Open both realms with the same hub folder."
        )
    record = read_record(realm.root) or realm.record  # Keeps settings that changed meanwhile.
    realm.configure(replace(record, mounts=record.mounts | {other.id: root}))
    return Outcome(f"The packages of realm {other.id} are read from {root}.")


def realm_settings(
    realm: RealmStore,
    /,
    *,
    memory_map: bool | None = None,
    cache: str | int | None = None,
    share_with: Names | None = None,
) -> Outcome:
    """Show the realm's settings or, as its administrator, change them.

    Args:
        memory_map: Whether new packages are memory-mapped, unless their authors say otherwise.
        cache: How much of a remote hub's data each user keeps on the disk, such as 20GB, or 0.
        share_with: The users and groups that may read a new package, unless its author says
            otherwise, or "*" for everyone in the realm. Existing packages keep their audiences.

    Returns:
        The settings after any change, one per line.

    Raises:
        AccessError: You change a setting, but are not the realm's administrator.
        InputError: `cache` is not a size, or a name in `share_with` is not a user or group.
        RefusedError: `cache` is given but the hub is a folder, or `share_with` cannot be enforced.
    """
    record = stored = read_record(realm.root) or realm.record
    if share_with is not None:
        record = replace(record, share_with=validate_audience(realm, listed(share_with)))
    if memory_map is not None:
        record = replace(record, settings=record.settings | {"memory_map": bool(memory_map)})
    if cache is not None:
        record = replace(record, cache_bytes=byte_count(cache))
        if not realm.hub.is_remote:
            raise RefusedError(f"The hub {realm.hub} is a folder: it is read in place, uncached.")
    if record != stored:
        realm.configure(record)
    if cache is not None:
        Cache(cache_folder(), record.cache_bytes).trim()
    cap = record.cache_bytes
    lines = [
        f"for: {record.members_in_words}",
        f"hub: {realm.hub}",
        f"share_with: {describe_audience(default_audience(realm), realm)}",
        f"memory_map: {record.memory_map}",
        f"cache: {f'{wording.size(cap)} in {cache_folder()}' if cap else 'none'}",
        *(f"mount: {path}" for path in record.mounts.values()),
    ]
    return Outcome(f"Settings of {realm}:", lines)


def byte_count(size: str | int) -> int:
    if not (found := _SIZE.fullmatch(str(size).strip())):
        raise InputError(f'"{size}" is not a size. Write it as 500MB or 20GB, or as 0 for none.')
    power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
    return int(float(found[1]) * (1024 if found[3] else 1000) ** power)
