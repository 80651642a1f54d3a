"""One project's folder: its log of states and its data files."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache

from injectlab.store.access.permissions import Expected, Owners, Rights, permit
from injectlab.store.access.users import EVERYONE, NOBODY, People, gid_of
from injectlab.store.backends.local import Folder, make_folder
from injectlab.store.files.datafiles import DataFolder
from injectlab.store.log import codec
from injectlab.store.log.commit_log import Log
from injectlab.store.log.commits import Commits
from injectlab.store.log.state import Snapshot
from injectlab.store.records.base import Item, now
from injectlab.store.records.projects import Commit, Header

_SYNCED_REVISION = "mirrored"
_DATA = (".parquet", ".bin", ".arrow")


class ProjectStore:
    """The folder of one project name. It survives deletion, so revisions are never reused."""

    def __init__(self, root: str, *, shared: bool = False) -> None:
        self.folder = Folder(root)
        self._home = os.path.dirname(root)
        self._may_enter = EVERYONE if shared else NOBODY
        self.log = Log(self.folder, "log", Commit)
        self._head: Snapshot | None = None
        self.commits = Commits(self._read, self.folder.describe("log"))
        self._read_once = lru_cache(maxsize=64)(lambda revision, _stamp: self.log.read(revision))
        self._items: dict[tuple[type[Item], str], tuple[int, Item]] = {}

    def head(self) -> Snapshot | None:
        """The current state, or None if the name was never used."""
        if (latest := self.log.latest()) is None:
            return None
        head = self._head
        if head is None or head.commit is not latest[1]:
            head = self._head = Snapshot(*latest, self.commits, self._fetch)
        return head

    def snapshot(self, revision: int) -> Snapshot:
        """The state as of an earlier commit."""
        return Snapshot(revision, self._read(revision), self.commits, self._fetch)

    def remember(self, revision: int, items: Iterable[Item | None]) -> None:
        """Keep the items of a commit that was just made, which saves reading them back."""
        self._items |= {(type(item), item.name): (revision, item) for item in items if item}

    def start(self, header: Header, author: str, after: int) -> bool:
        """Commit a new, empty project after revision `after`. False if someone else was first."""
        for path, rights in self.folder_rights(Owners(make_folder(self._home).uid)):
            make_folder(path, rights)
            if self._may_enter:  # It may be left from a crash, or from a group's project.
                permit(path, rights)
        self.put_marker(header.id)
        if self.log.append(after + 1, Commit(header, now(), author)):
            return True
        self.remove_marker(header.id)
        return False

    def put_marker(self, project_id: str) -> None:
        """Write the file by which consumers recognise the project. See `holds_project`."""
        self.folder.create(_marker(project_id), b"")

    def remove_marker(self, project_id: str) -> None:
        self.folder.delete(_marker(project_id))

    def data(self, project_id: str) -> DataFolder:
        return data_folder(self.folder.root, project_id)

    def owners(self, group: str | None) -> Owners:
        """Whoever owns the folder that the project is in, and that group."""
        return Owners(os.stat(self._home).st_uid, gid_of(group) if group else None)

    def folder_rights(self, owners: Owners) -> Iterator[Expected]:
        """The folders' rights. Others can get to a data file by its id, but cannot list files.

        If a group owns one of the owner's projects, others can list those projects, so that the
        group can find it.
        """
        may_enter = self._may_enter
        if os.geteuid() in (0, owners.uid):
            is_listed = owners.team or os.stat(self._home).st_mode & stat.S_IROTH
            listers = may_enter if is_listed else NOBODY
            yield self._home, Rights(Owners(owners.uid), listers, enter=may_enter)
        yield self.folder.root, Rights(owners, enter=may_enter)
        yield self.folder.describe("data"), Rights(owners, enter=may_enter)
        yield self.folder.describe("log"), Rights(owners)

    def record_rights(self, owners: Owners) -> Iterator[Expected]:
        """The rights of the project's other files, except leases and the data folder."""
        beside = set(self.folder.names("")) - {"data", "log"}
        keys = [*beside, *(f"log/{name}" for name in self.folder.names("log"))]
        paths = (self.folder.describe(key) for key in keys if not key.endswith(".lease"))
        return ((path, Rights(owners)) for path in paths)

    def data_rights(self, owners: Owners, readers: Mapping[str, People]) -> Iterator[Expected]:
        """The rights of each data file and Arrow cache. `readers` has audiences by file id."""
        for name in self.folder.names("data"):
            opened = readers.get(name.partition(".")[0], NOBODY)
            yield self.folder.describe(f"data/{name}"), Rights(owners, opened)

    def vacate(self) -> None:
        """Remove the data of a deleted project."""
        # List before checking, so that no file of a new project with this name is included.
        names = [name for name in self.folder.names("data") if name.endswith(_DATA)]
        if (head := self.head()) and head.commit.header.deleted:
            self.remove_marker(head.commit.header.id)
            for name in names:
                self.folder.delete(f"data/{name}")

    @property
    def synced_revision(self) -> int:
        """The last revision known to have been sent to the hub. It may lag."""
        text = self.folder.read(_SYNCED_REVISION) or b""
        return int(text) if text.isdigit() else 0

    def mark_synced(self, revision: int) -> None:
        with suppress(OSError):
            self.folder.replace(_SYNCED_REVISION, b"%d" % revision, durable=False)

    def _read(self, revision: int) -> Commit:
        """A commit. It is read again if its file was replaced, as by a copy from a backup."""
        if (head := self._head) and head.revision == revision:
            return head.commit
        return self._read_once(revision, self.folder.stamp(f"log/{revision}"))

    def _fetch(self, revision: int, kind: type[Item], name: str) -> Item:
        known = self._items.get((kind, name))
        if known is None or known[0] != revision:
            stored = self.commits.item(revision, (kind.kind, name))
            known = revision, codec.decode(stored.value(), kind, stored.where)
            self._items[kind, name] = known
        return known[1]


def data_folder(project_root: str, project_id: str) -> DataFolder:
    return DataFolder(f"{project_root}/data", project_id)


def holds_project(project_root: str, project_id: str) -> bool:
    """Whether the folder is that project's. Consumers can ask this, though not read its log."""
    return Folder(project_root).stamp(_marker(project_id)) is not None


def _marker(project_id: str) -> str:
    return f"data/{project_id}.id"
