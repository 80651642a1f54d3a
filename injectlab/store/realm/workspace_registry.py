"""The workspaces that one operator serves in one product, kept where nobody else can write.

A distribution reads the stage with the operator's rights, and a workspace's users can edit its
records. So whose rows a workspace gets is decided here, and never by the workspace.
"""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from tempfile import TemporaryDirectory

from injectlab.errors import RefusedError
from injectlab.store.backends.local import Folder, make_folder
from injectlab.store.log import codec
from injectlab.store.log.commit_log import Log
from injectlab.store.realm.names import check_folder_name, fold
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef, fingerprint
from injectlab.store.records.workspaces import Registration

STALE_SECONDS = 24 * 3600

_FOLDER = ".clients"


class WorkspaceRegistry:
    """The caller's registry, or another `operator`'s. Its cost per workspace is constant."""

    def __init__(self, realm: RealmStore, product: str, operator: str | None = None) -> None:
        self.realm, self.product = realm, fold(check_folder_name("product", product))
        self._operator = operator or realm.user

    @property
    def _folder(self) -> Folder:
        return Folder(f"{self.realm.homes.path(self._operator)}/{_FOLDER}/{self.product}")

    def get(self, workspace_id: str) -> Registration | None:
        return codec.load(self._folder, f"workspaces/{workspace_id}", Registration)

    def all(self) -> list[Registration]:
        """The entries whose workspace still exists, sorted by owner and name."""
        entries = filter(None, map(self.get, self._folder.names("workspaces")))
        alive = (entry for entry in entries if self.realm.locator.may_exist(entry.workspace))
        return sorted(alive, key=lambda entry: (entry.workspace.owner, entry.workspace.name))

    def register(self, entry: Registration) -> None:
        """Add or change an entry. Of workspaces that race for one client id, one is refused."""
        self.realm.make_home(self._operator)
        before = self.get(entry.workspace.id)
        if client_id := entry.process.client_id:
            self._check_free_elsewhere(client_id, entry.workspace)
            claims = self._claims(client_id)
            number, last = claims.latest() or (0, None)
            if (before, last) == (entry, entry.workspace):
                return
            self._check_free(client_id, last, entry.workspace)
        # The entry goes first, because a claim counts only while an entry matches it.
        self.restore(entry.workspace.id, entry)
        if client_id and not claims.append(number + 1, entry.workspace):
            self.restore(entry.workspace.id, before)
            self.register(entry)

    def restore(self, workspace_id: str, entry: Registration | None) -> None:
        """Put back an entry that `get` returned earlier. None removes the entry."""
        if entry:
            self._folder.replace(f"workspaces/{workspace_id}", codec.seal(entry))
        else:
            self._folder.delete(f"workspaces/{workspace_id}")

    def copy_to(self, realm: RealmStore) -> None:
        """Copy this registry into a new copy of the realm."""
        copy = WorkspaceRegistry(realm, self.product, self._operator)
        for entry in self.all():
            realm.make_home(self._operator)
            copy.restore(entry.workspace.id, entry)
            if entry.process.client_id:
                copy._claims(entry.process.client_id).append(1, entry.workspace)

    @contextmanager
    def scratch(self) -> Iterator[str]:
        """Yield a private folder that workers can use too. Stale ones are removed."""
        make_folder(root := self._folder.describe("scratch"))
        for entry in os.scandir(root):
            with suppress(FileNotFoundError):
                if entry.stat().st_mtime < time.time() - STALE_SECONDS:
                    shutil.rmtree(entry.path)
        with TemporaryDirectory(dir=root, ignore_cleanup_errors=True) as folder:
            yield folder

    def _claims(self, client_id: str) -> Log[ProjectRef]:
        return Log(self._folder, f"claims/{fingerprint(client_id)}", ProjectRef)

    def _check_free(self, client_id: str, last: ProjectRef | None, wanted_by: ProjectRef) -> None:
        entry = self.get(last.id) if last and last.id != wanted_by.id else None
        is_held = entry and entry.process.client_id == client_id
        if entry and is_held and self.realm.locator.may_exist(entry.workspace):
            raise RefusedError(
                f'Client id "{client_id}" belongs to workspace '
                f'"{entry.workspace.seen_by(self.realm.user)}", and must be unique in product '
                f'"{self.product}". Choose another id, or use %remove_output_stage there.'
            )

    def _check_free_elsewhere(self, client_id: str, wanted_by: ProjectRef) -> None:
        """Check other operators' registries, which are readable under a shared Unix account."""
        for operator in set(self.realm.homes.owners()) - {self.realm.user}:
            other = WorkspaceRegistry(self.realm, self.product, operator)
            with suppress(PermissionError):
                if latest := other._claims(client_id).latest():
                    other._check_free(client_id, latest[1], wanted_by)


def all_registries(realm: RealmStore) -> Iterator[WorkspaceRegistry]:
    """Every operator's registries. The caller must be able to read them all."""
    for operator in realm.homes.owners():
        for product in Folder(realm.homes.path(operator)).names(_FOLDER):
            yield WorkspaceRegistry(realm, product, operator)
