"""One project's folder: its log of states and its data files."""

from contextlib import suppress
from functools import lru_cache

from injectlab.store import codec
from injectlab.store.datafiles import DataFolder
from injectlab.store.folder import Folder, make_folder
from injectlab.store.log import Log
from injectlab.store.records.base import Item, now
from injectlab.store.records.projects import Commit, Header
from injectlab.store.state import Snapshot

_MIRRORED = "mirrored"


class ProjectStore:
    """The folder of one project name. It outlasts a deletion, so numbers are never reused."""

    def __init__(self, root: str) -> None:
        self.folder = Folder(root)
        self.log = Log(self.folder, "log", Commit)
        self._head: Snapshot | None = None
        self._read = lru_cache(maxsize=16)(self.log.read)
        self._items: dict[tuple[type[Item], str], tuple[int, Item]] = {}

    def head(self) -> Snapshot | None:
        """The current state, or None if the name was never used."""
        if (latest := self.log.latest()) is None:
            return None
        head = self._head
        if head is None or head.commit is not latest[1]:
            head = self._head = Snapshot(*latest, self._fetch)
        return head

    def start(self, header: Header, author: str, after: int) -> bool:
        """Commit a new, empty project after revision `after`. False if someone else was first."""
        make_folder(self.folder.root, 0o700)
        self.folder.create(_marker(header.id), b"")
        if self.log.append(after + 1, Commit(header, now(), author)):
            return True
        self.folder.delete(_marker(header.id))
        return False

    def data(self, project_id: str) -> DataFolder:
        return data_folder(self.folder.root, project_id)

    def vacate(self) -> None:
        """Remove the data of a deleted project."""
        # Listed first: if the name is then still unused, none of it is a successor's.
        names = [name for name in self.folder.names("data") if name.endswith(".parquet")]
        if (head := self.head()) and head.commit.header.deleted:
            self.folder.delete(_marker(head.commit.header.id))
            for name in names:
                self.folder.delete(f"data/{name}")

    @property
    def mirrored(self) -> int:
        """The revision up to which the hub is known to have been told. It may lag."""
        text = self.folder.read(_MIRRORED) or b""
        return int(text) if text.isdigit() else 0

    def mark_mirrored(self, revision: int) -> None:
        with suppress(OSError):
            self.folder.replace(_MIRRORED, b"%d" % revision, durable=False)

    def _fetch(self, revision: int, kind: type[Item], name: str) -> Item:
        known = self._items.get((kind, name))
        if known is None or known[0] != revision:
            head = self._head
            commit = head.commit if head and head.revision == revision else self._read(revision)
            where = self.folder.describe(f"log/{revision}")
            known = revision, codec.decode(commit.items[kind.kind][name], kind, where)
            self._items[kind, name] = known
        return known[1]


def data_folder(project_root: str, project_id: str) -> DataFolder:
    return DataFolder(f"{project_root}/data", project_id)


def holds_project(project_root: str, project_id: str) -> bool:
    """Whether the folder is that project's. Consumers can ask this, though not read its log."""
    return Folder(project_root).stamp(_marker(project_id)) is not None


def _marker(project_id: str) -> str:
    return f"data/{project_id}.id"
