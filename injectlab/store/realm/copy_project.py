"""Putting one state of a project in another folder, for a backup or for a new owner.

Root does this with folders that users control, so it follows none of their links.
"""

import os
import shutil
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache

import msgspec

from injectlab.errors import AccessError
from injectlab.store.access.permissions import Owners, folder_owner, staged_beside
from injectlab.store.access.users import covers, uid_of, user
from injectlab.store.backends.local import sync
from injectlab.store.files.datafiles import DataFolder, find_damage
from injectlab.store.files.disk_usage import stored_files
from injectlab.store.log import codec
from injectlab.store.log.history import Address, addresses
from injectlab.store.log.state import Snapshot
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.names import fold
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.records.base import DataFile, Item, now
from injectlab.store.records.projects import Commit, Header
from injectlab.store.records.scripts import Script

Contents = Mapping[Address, msgspec.Raw]
"""A state's items, encoded. Those of a kind that this process does not know are kept too."""


def snapshot(store: ProjectStore, revision: int) -> Snapshot:
    """A project's state as of an earlier commit."""
    read = cache(store.log.read)

    def fetch(number: int, kind: type[Item], name: str) -> Item:
        where = store.folder.describe(f"log/{number}")
        return codec.decode(read(number).items[kind.kind][name], kind, where)

    return Snapshot(revision, read(revision), fetch)


def contents(store: ProjectStore, head: Snapshot) -> dict[Address, msgspec.Raw]:
    read = cache(store.log.read)
    return {(k, name): read(number).items[k][name] for (k, name), number in addresses(head.commit)}


def encoded(items: Iterable[Item]) -> dict[Address, msgspec.Raw]:
    return {(item.kind, item.name): msgspec.Raw(msgspec.json.encode(item)) for item in items}


def commit_whole(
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
    """Copy a data file and hash the copy. One with a fault is left out, and the fault returned."""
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
    """Give the data files, which are the `owners`', a second name each. Nothing is copied."""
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


def leave_signposts(source: ProjectStore, target: ProjectStore, project_id: str) -> None:
    """Put a link to its new place where each data file was: frames in live kernels look there."""
    source.folder.delete(f"data/{project_id}.id")
    for file in stored_files(source):
        new = target.folder.describe(f"data/{os.path.basename(file.path)}")
        with staged_beside(file.path) as link:
            os.symlink(os.path.relpath(new, os.path.dirname(file.path)), link)
            os.replace(link, file.path)


def take_into_custody(hub: Hub, package: str) -> None:
    """Give a package's folder to root, whose records readers trust whichever owner they name."""
    path = hub.objects.describe(f"packages/{fold(package)}")
    if hub.access and os.geteuid() == 0 and folder_owner(path) is not None:
        os.chown(path, 0, -1, follow_symlinks=False)


def hand_script_to_author(hub: Hub, script: Script) -> None:
    """Let its author replace a shared script that root has put on a hub."""
    if hub.access and os.geteuid() == 0 and (uid := uid_of(script.author)) is not None:
        os.chown(hub.objects.describe(f"scripts/{fold(script.name)}"), uid, -1)
