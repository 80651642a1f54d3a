"""Whether the files that someone else's record names may be opened.

A record is only a claim. So its publisher must be able to read each file by the file's own
permissions, and must have recorded the hash of its footer.
"""

from collections.abc import Iterable

from injectlab.store.access.linked_rights import first_closed
from injectlab.store.access.users import OTHERS, Party, find_party
from injectlab.store.files import external, linked
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.links import LinkedData


def find_distrust(realm: RealmStore, link: LinkedData, publishers: Iterable[str]) -> str | None:
    """Why files that came through these users' packages are not opened, if they are not."""
    if not (realm.record.shared or realm.record.hub):
        return None  # Only one account writes records here.
    for name in dict.fromkeys(publishers):
        try:
            closed = first_closed(local_paths(link), account_of(realm, name))
        except OSError as error:
            raise linked.unreachable(link.location, error) from error
        if closed:
            return f"{name} published linked files, but may not read {closed}"
    return None


def account_of(realm: RealmStore, owner: str) -> Party:
    """The account behind an owner's name. One that nothing vouches for counts as anybody."""
    party = None if realm.hub.is_remote else find_party(owner)
    return party if party and party.kind == "user" else OTHERS


def local_paths(link: LinkedData) -> list[str]:
    return [file.path for file in link.files if not external.is_remote(file.path)]
