"""The service's folder: a hub, the uploaded files, and who owns what. It decides no access."""

import threading
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from injectlab.errors import InputError, StorageError
from injectlab.sharing.access.file_permissions import held_files
from injectlab.store.backends.local import Folder, make_folder, sync
from injectlab.store.log import codec
from injectlab.store.realm.hub import MARKER, Hub, Marker
from injectlab.store.realm.names import is_hub_name
from injectlab.store.records.base import DataFile, Record, data_file_name, new_id
from injectlab.store.records.packages import PackageState
from injectlab.store.records.service import Copy
from injectlab.store.records.tables import PackageRef
from injectlab.wording import quoted

_SERVICE_MARKER = "service"


class ProjectClaim(Record, frozen=True):
    """`projects/<id>`: the first user of a project id, and the packages published from it."""

    owner: str
    packages: tuple[str, ...] = ()


class Store:
    """Opens the folder. With `set_up`, it checks the folder, and makes it if need be.

    Attributes:
        lock: Held while a write is checked and made. One process serves a folder.
        on_remove: Called with the key of each data file that is removed.
    """

    def __init__(self, root: str, *, set_up: bool = True) -> None:
        self.root, self.folder = root, Folder(root)
        if set_up:
            _set_up(self.folder)
        self.hub = Hub(self.folder)
        self.lock = threading.RLock()
        self.on_remove: list[Callable[[str], None]] = []
        self.pulse = self.run_id = new_id()
        self._held = lru_cache(maxsize=1024)(self._find_held)
        self._rewrites = 0

    def changed(self) -> None:
        """Tell watchers that a package or a pin has changed."""
        self.pulse = new_id()

    def forget_versions(self) -> None:
        """Call this after a version that readers may have seen was written again."""
        self._rewrites += 1

    def owner_of_package(self, name: str) -> str | None:
        """Whose name it is. None if it is free, or could not be a package's."""
        owner = is_hub_name(name) and self.folder.read(f"{self.hub.package_key(name)}/owner")
        return owner.decode() if owner else None

    def claim_package(self, name: str, user: str) -> None:
        self.folder.create(f"{self.hub.package_key(name)}/owner", user.encode())

    def project(self, project: str) -> ProjectClaim | None:
        return codec.load(self.folder, f"projects/{project}", ProjectClaim)

    def owner_of_project(self, project: str) -> str | None:
        claim = self.project(project)
        return claim.owner if claim else None

    def projects_of(self, user: str) -> set[str]:
        return {p for p in self.folder.names("projects") if self.owner_of_project(p) == user}

    def claim_project(self, project: str, user: str, package: str | None = None) -> None:
        before = self.project(project)
        packages = {*(before.packages if before else ()), *filter(None, [package])}
        if (claim := ProjectClaim(user, tuple(sorted(packages)))) != before:
            self.folder.replace(f"projects/{project}", codec.seal(claim))

    def origins(self, name: str, package_id: str) -> tuple[PackageRef, ...]:
        """The newest version that this package has drawn on, of each other package."""
        key = self._origins_key(name, package_id)
        return codec.load(self.folder, key, tuple[PackageRef, ...]) or ()

    def put_origins(self, ref: PackageRef, origins: tuple[PackageRef, ...]) -> None:
        self.folder.replace(self._origins_key(ref.name, ref.id), codec.seal(origins))

    def held(self, state: PackageState) -> Mapping[str, DataFile]:
        """The source's own files, by id, that the versions which `state` counts hold.

        A version that has arrived since may be for a narrower audience than that state's.
        """
        number = self.hub.latest(state.name)[0]
        return self._held(state.ref(state.last), number, self._rewrites)

    def data_key(self, project: str, file_id: str) -> str:
        return f"data/{project}/{data_file_name(file_id)}"

    def data_path(self, project: str, file_id: str) -> str:
        return self.folder.describe(self.data_key(project, file_id))

    def file_ids(self, project: str) -> list[str]:
        return [name.partition(".")[0] for name in self.folder.names(f"data/{project}")]

    def copies(self, project: str, ids: Iterable[str]) -> dict[str, Copy]:
        """Those of the files that are here."""
        found = {}
        for file_id in ids:
            with suppress(FileNotFoundError):
                status = Path(self.data_path(project, file_id)).stat()
                found[file_id] = Copy(status.st_size, status.st_mtime_ns)
        return found

    def remove_files(self, project: str, ids: Iterable[str]) -> None:
        for file_id in ids:
            Path(self.data_path(project, file_id)).unlink(missing_ok=True)
            for listener in self.on_remove:
                listener(self.data_key(project, file_id))
        with suppress(FileNotFoundError):
            sync(self.folder.describe(f"data/{project}"))

    def _origins_key(self, name: str, package_id: str) -> str:
        return f"{self.hub.package_key(name)}/origins/{package_id}"

    def _find_held(self, last: PackageRef, *_cache_key: int) -> dict[str, DataFile]:
        state, held = self.hub.state_of(last), dict[str, DataFile]()
        if state is None or state.source_deleted:
            return held
        for entry in self.folder.names(f"{self.hub.package_key(last.name)}/versions"):
            if entry.isdecimal() and state.first <= int(entry) <= last.version:
                with suppress(StorageError):  # A damaged version opens nothing.
                    version = self.hub.version(state.ref(int(entry)))
                    held |= {file.id: file for file in held_files(version, state)}
        return held


def is_service_folder(root: str) -> bool:
    return Folder(root).stamp(_SERVICE_MARKER) is not None


def _set_up(folder: Folder) -> None:
    """Make an empty folder into the service's, closed to other users. Refuse any other."""
    make_folder(folder.root)
    names = set(folder.names("")) - {"lost+found"}
    if names and _SERVICE_MARKER not in names:
        raise InputError(
            f"{folder.root} is not a hub service's folder: it holds "
            f"{quoted(sorted(names), most=3)}. Name a new or empty folder."
        )
    Path(folder.root).chmod(0o700)
    folder.create(_SERVICE_MARKER, b"")
    folder.create(MARKER, codec.seal(Marker(new_id())))
