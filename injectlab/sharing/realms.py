"""The settings by which a realm reaches the data of the hub's other realms."""

import re

from msgspec.structs import replace

from injectlab import wording
from injectlab.arguments import FilePath
from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.results import Outcome
from injectlab.store.cache import Cache, cache_folder
from injectlab.store.founding import absolute
from injectlab.store.mounts import read_record
from injectlab.store.realm_store import RealmStore

_SIZE = re.compile(r"(\d{1,15}(?:\.\d+)?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)


def mount(realm: RealmStore, /, path: FilePath) -> Outcome:
    """Say where another realm of the hub is mounted here, so that its packages are read in place.

    This is needed only where its folder has another path than it has for its own users.

    Args:
        path: The other realm's folder.
    """
    root = absolute(path)
    if (other := read_record(root)) is None:
        raise NotFoundError(f"No realm at {root}. Name the folder that holds its realm.json.")
    if other.id == realm.id or other.hub_id != realm.record.hub_id or realm.hub.is_remote:
        raise RefusedError(
            f"{root} is not another realm of a hub folder that the {realm} has, so there is "
            "nothing to read in it. Open both realms with the same hub folder."
        )
    realm.configure(replace(realm.record, mounts=realm.record.mounts | {other.id: root}))
    return Outcome(f"The packages of realm {other.id} are read from {root}.")


def set_cache(realm: RealmStore, /, size: str | int) -> Outcome:
    """Keep local copies of the tables that are read from an S3 hub. Each user has one cache.

    Args:
        size: The most that it may hold, such as 20GB. 0 turns it off.
    """
    if not (found := _SIZE.fullmatch(str(size).strip())):
        raise InputError(f'"{size}" is not a size. Write it as 500MB or 20GB, or as 0 for none.')
    if not realm.hub.is_remote:
        raise RefusedError(f"The hub {realm.hub} is a folder, which is read in place, uncached.")
    power = "kmgt".index(found[2].lower()) + 1 if found[2] else 0
    most = int(float(found[1]) * (1024 if found[3] else 1000) ** power)
    realm.configure(replace(realm.record, cache_bytes=most))
    cache = Cache(cache_folder(), most)
    cache.trim()
    if not most:
        return Outcome("The cache is off: tables are scanned on the hub.")
    return Outcome(f"Up to {wording.size(most)} of the hub's data is kept in {cache.root}.")
