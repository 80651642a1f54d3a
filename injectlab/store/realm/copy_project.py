"""Putting one state of a project in another folder, for a backup or for a new owner.

Root does this with folders that users control, so it follows none of their links.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress

import msgspec

from injectlab.errors import AccessError
from injectlab.store.access.permissions import Owners, folder_owner, staged_beside
from injectlab.store.access.users import covers, uid_of, user
from injectlab.store.backends.local import sync
from injectlab.store.files.datafiles import DataFolder, find_damage
from injectlab.store.files.disk_usage import stored_files
from injectlab.store.log.commits import Address
from injectlab.store.log.state import Snapshot
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.names import fold
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import DataFile, Item, now
from injectlab.store.records.projects import Commit, Header
from injectlab.store.records.scripts import Script

Contents = Mapping[Address, msgspec.Raw]
"""A state's items, encoded. Those of a kind that this process does not know are kept too."""


def read_items(store: ProjectStore, head: Snapshot) -> dict[Address, msgspec.Raw]:
    held = store.commits.addresses(head.revision)
    return {address: store.commits.item(holder, address).value() for address, holder in held}


def encode_items(items: Iterable[Item]) -> dict[Address, msgspec.Raw]:
    return {(item.kind, item.name): msgspec.Raw(msgspec.json.encode(item)) for item in items}


def commit_full_state(
    store: ProjectStore, after: int, header: Header, author: str, items: Contents
) -> bool:
    """Commit a state that needs no earlier record. False if another writer was first."""
    by_kind: dict[str, dict[str, msgspec.Raw]] = {}
    for (kind, name), item in items.items():
        by_kind.setdefault(kind, {})[name] = item
    index = {
        kind: msgspec.Raw(msgspec.json.encode(dict.fromkeys(named, after + 1)))
        for kind, named in by_kind.items()
    }
    return store.log.append(after + 1, Commit(header, now(), author, index, by_kind))


def copy_file(file: DataFile, source: DataFolder, target: DataFolder) -> str | None:
    """Copy a data file and verify the copy. If it is damaged, skip it and return the reason."""
    if found := find_damage(source.path(file.id), file):
        return found
    path = target.path(file.id)
    shutil.copyfile(source.path(file.id), path, follow_symlinks=False)
    if found := find_damage(path, file, deep=True):
        os.unlink(path)
        return found
    os.chmod(path, 0o400)
    os.utime(path, (file.mtime, file.mtime))
    sync(path)
    return None


def link_files(source: ProjectStore, target: ProjectStore, owners: Owners) -> None:
    """Hard-link the data files into `target`. Refuse any that the `owners` do not own."""
    for file in stored_files(source):
        name = os.path.basename(file.path)
        if name.startswith(file.id):
            with suppress(FileExistsError):
                os.link(file.path, target.folder.describe(f"data/{name}"), follow_symlinks=False)
            status = os.lstat(path := target.folder.describe(f"data/{name}"))
            if not (stat.S_ISREG(status.st_mode) and covers(owners.people, user(status.st_uid))):
                os.unlink(path)
                raise AccessError(
                    f"{file.path} is not a file of the project's owners, so it is not handed "
                    "over. Remove it or run %doctor, and then run this command again."
                )
    sync(target.folder.describe("data"))


def leave_symlinks(source: ProjectStore, target: ProjectStore, project_id: str) -> None:
    """Replace each data file with a link to its new path, for frames in running kernels."""
    source.remove_marker(project_id)
    for file in stored_files(source):
        new = target.folder.describe(f"data/{os.path.basename(file.path)}")
        with staged_beside(file.path) as link:
            os.symlink(os.path.relpath(new, os.path.dirname(file.path)), link)
            os.replace(link, file.path)


def chown_package_to_root(hub: Hub, package: str) -> None:
    """Give a package's folder to root. Readers trust root's records for any owner."""
    path = hub.objects.describe(hub.package_key(package))
    if hub.access and os.geteuid() == 0 and folder_owner(path) is not None:
        os.chown(path, 0, -1, follow_symlinks=False)


def chown_script_to_author(hub: Hub, script: Script) -> None:
    """Give a script that root wrote to its author, so that the author can replace it."""
    if hub.access and os.geteuid() == 0 and (uid := uid_of(script.author)) is not None:
        os.chown(hub.objects.describe(f"scripts/{fold(script.name)}"), uid, -1)
