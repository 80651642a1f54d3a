"""A realm's folder: its record, its hub and its projects."""

import os

import msgspec

from injectlab.errors import InputError
from injectlab.store import codec
from injectlab.store.folder import Folder, make_folder
from injectlab.store.hub import Hub
from injectlab.store.project_store import ProjectStore
from injectlab.store.reach import Reach, project_root
from injectlab.store.records.base import new_id
from injectlab.store.records.projects import RealmRecord
from injectlab.store.users import current_user

RECORD = "realm.json"


class RealmStore:
    """An open realm. One that does not exist yet is made, private to the caller."""

    def __init__(self, path: str | os.PathLike[str], hub: str | None = None) -> None:
        self.root = os.path.abspath(os.path.expanduser(path))
        self.folder = Folder(self.root)
        self.user = current_user()
        hub = hub and os.path.abspath(os.path.expanduser(hub))
        data = self.folder.read(RECORD) or self._start(hub)
        self.record = codec.decode_plain(data, RealmRecord, self.folder.describe(RECORD))
        self.id = self.record.id
        self.hub = self._open_hub(hub or self.record.hub)
        self.reach = Reach({self.id: self.root})

    def __str__(self) -> str:
        return f"realm {self.root}"

    def project_store(self, owner: str, name: str) -> ProjectStore:
        return ProjectStore(project_root(self.root, owner, name))

    def project_folders(self) -> list[tuple[str, str]]:
        """The owner and folded name of each project folder that the caller can see."""
        return [
            (owner, name)
            for owner in sorted(self.folder.names("projects"))
            if os.access(self.folder.describe(f"projects/{owner}"), os.R_OK)
            for name in sorted(self.folder.names(f"projects/{owner}"))
        ]

    def _open_hub(self, location: str | None) -> Hub:
        return Hub(Folder(location or self.folder.describe("hub")))

    def _start(self, hub: str | None) -> bytes:
        if os.path.isfile(self.root):
            raise InputError(f"{self.root} is a file, so it cannot be a realm. Name a folder.")
        if self.folder.names("projects") and self.folder.stamp(RECORD) is None:
            raise InputError(
                f"{self.root} has a projects folder but no {RECORD}. If it was a realm, restore "
                "that file from a backup; if not, name another folder."
            )
        make_folder(self.root, 0o700)
        self._open_hub(hub).start()
        record = RealmRecord(codec.FORMAT, new_id(), hub)
        self.folder.create(RECORD, msgspec.json.format(msgspec.json.encode(record)))
        return self.folder.read(RECORD) or b""
