"""The administrator's view: every project of a realm, whoever owns it."""

import os
from collections.abc import Iterator

from injectlab.errors import AccessError
from injectlab.sharing.projects import as_project
from injectlab.store.access.permissions import folder_owner
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore


def is_confined(realm: RealmStore) -> bool:
    """Whether the caller shares a uid with other users, so only injectlab separates them."""
    return realm.record.shared and realm.shares_uid


def require_all_access(realm: RealmStore, command: str) -> None:
    """Refuse unless the caller is root, or the one account that all of the realm's users share."""
    uids = {folder_owner(realm.homes.path(owner)) for owner in realm.homes.owners()}
    if is_confined(realm) or (os.geteuid() != 0 and uids - {os.geteuid()}):
        raise AccessError(
            f"Only the administrator of the {realm} can use {command}. Run it as root or, where "
            "users share one account, as that account without JUPYTERHUB_USER."
        )


def stores(realm: RealmStore) -> Iterator[tuple[str, str, ProjectStore]]:
    """The owner, folded name and store of each project folder that the caller can see."""
    for owner, name in realm.project_folders():
        store = realm.project_store(owner, name)
        if folder_owner(store.folder.root) is not None:
            yield owner, name, store


def every_project(realm: RealmStore) -> Iterator[OpenProject]:
    for owner, _, store in stores(realm):
        if (head := store.head()) and not head.commit.header.deleted:
            yield as_project(realm, owner, store, head.commit.header)
