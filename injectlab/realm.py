"""The public realm."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from injectlab.arguments import ProjectName
from injectlab.project import Project
from injectlab.results import Outcome
from injectlab.sharing.projects import open_project
from injectlab.sharing.refreshing import catch_up
from injectlab.store.realm_store import RealmStore
from injectlab.topics import (
    access,
    packages,
    projects,
    releases,
    scripts,
)
from injectlab.topics.binding import expected_failures

if TYPE_CHECKING:
    from injectlab.topics.specialised import SpecialisedRealm
else:
    from injectlab.topics.deferring import SpecialisedRealm


class Realm(
    projects.RealmCommands,
    packages.RealmCommands,
    releases.RealmCommands,
    scripts.RealmCommands,
    access.RealmCommands,
    SpecialisedRealm,
):
    """A folder of projects, and the hub on which they share packages.

    Args:
        path: The folder. By default INJECTLAB_REALM, else the setting `Injectlab.realm`, else a
            folder private to this user.
        hub: A folder or an `s3://` URL that several realms share. By default the hub is inside
            the realm. It is remembered.
        create: Make the realm if it is missing, and say so in a notice. With False, a mistyped
            path is an error.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        hub: str | os.PathLike[str] | None = None,
        *,
        create: bool = True,
    ) -> None:
        if not (path := path or os.environ.get("INJECTLAB_REALM")):
            from injectlab.settings import configured_realm  # traitlets is slow to import.

            path = configured_realm()
        with expected_failures():
            self._store = RealmStore(path, os.fspath(hub) if hub else None, create=create)

    @classmethod
    def _around(cls, store: RealmStore) -> "Realm":
        realm = cls.__new__(cls)
        realm._store = store
        return realm

    @property
    def path(self) -> Path:
        return Path(self._store.root)

    def project(self, name: ProjectName, create: bool = False) -> Project:
        """Open a project, and give notice of any dependency that has changed.

        Args:
            name: One of your own, such as hw1, or another's, such as alice/hw1.
            create: Create it if it is missing. The magic and the command line do so unasked.
        """
        with expected_failures():
            project, is_new = open_project(self._store, name, create=create)
            catch_up(project)
        return Project(project, Outcome(f"{'Created' if is_new else 'Opened'} {project}."))

    def __repr__(self) -> str:
        return f"<{self._store}>"

    def as_json(self) -> dict[str, object]:
        return {"path": self._store.root, "id": self._store.id, "user": self._store.user}
