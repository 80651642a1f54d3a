"""Finding each user's folder of projects. Anyone can make a folder, so its owner is checked."""

import os

from injectlab.store.access.permissions import folder_owner
from injectlab.store.access.users import uid_of
from injectlab.store.backends.local import Folder
from injectlab.store.realm.names import fold
from injectlab.store.records.base import new_id

_SEPARATOR = "="
"""`alice=<id>` is alice's folder if someone else took `alice` first. No user's name has one."""


class HomeFolders:
    """The folders under `projects` in the realm at `realm_root`."""

    def __init__(self, realm_root: str) -> None:
        self._projects = Folder(f"{realm_root}/projects")
        self._found: dict[str, str] = {}

    def path(self, owner: str) -> str:
        """The owner's folder or, if there is none, a place where it can be made."""
        plain = self._projects.describe(owner)
        return self.find(owner) or (
            f"{plain}{_SEPARATOR}{new_id()}" if os.path.lexists(plain) else plain
        )

    def project(self, owner: str, name: str) -> str:
        return f"{self.path(owner)}/{fold(name)}"

    def find(self, owner: str) -> str | None:
        if owner not in self._found and (found := self._search(owner)):
            self._found[owner] = found
        return self._found.get(owner)

    def owners(self) -> list[str]:
        """Those who have a folder."""
        claimed = {name.partition(_SEPARATOR)[0] for name in self._projects.names("")}
        return sorted(owner for owner in claimed if owner and self.find(owner))

    def _search(self, owner: str) -> str | None:
        if self._belongs_to(owner, plain := self._projects.describe(owner)):
            return plain
        names = sorted(n for n in self._projects.names("") if n.startswith(owner + _SEPARATOR))
        return next(
            (p for p in map(self._projects.describe, names) if self._belongs_to(owner, p)), None
        )

    def _belongs_to(self, owner: str, path: str) -> bool:
        uid = folder_owner(path)
        return uid is not None and speaks_for(uid, owner, admin=folder_owner(self._projects.root))


def speaks_for(uid: int, owner: str, *, admin: int | None) -> bool:
    """Whether files written by `uid` can be trusted as the owner's.

    A name without a Unix account belongs to a JupyterHub user under a shared uid. Any uid passes
    for it.
    """
    return uid in (0, admin) or uid_of(owner) in (None, uid)
