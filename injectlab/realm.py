"""The public realm. Its methods import what they need, so that `import injectlab` stays quick."""

import os
from pathlib import Path
from typing import Self

from injectlab.api.binding import command_scope
from injectlab.api.realm_methods import RealmMethods
from injectlab.arguments import FilePath, ProjectName
from injectlab.maintenance.restored_hub import mend_restored_hub
from injectlab.project import Project
from injectlab.results import Outcome, Result
from injectlab.store.realm.realm_store import RealmStore


class Realm(RealmMethods, Result):
    """A folder of projects, and the hub on which they share packages.

    Args:
        path: The folder. By default INJECTLAB_REALM, else the setting `Injectlab.realm`, else a
            folder private to this user.
        hub: A folder, an `s3://` URL or a hub service's URL, which several realms share. By
            default the hub is inside the realm. It is remembered.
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
        with command_scope():
            self._store = RealmStore(path, os.fspath(hub) if hub else None, create=create)

    @classmethod
    def init(
        cls,
        path: FilePath,
        shared: bool = False,
        group: str | None = None,
        hub: FilePath | None = None,
    ) -> Self:
        """Set up a realm: for yourself, for a Unix group, or for every user of the machine.

        It is safe to repeat. A private realm that exists is opened to others, with its packages;
        its projects stay private.

        Args:
            path: The realm's folder.
            shared: Let other users in. Their projects are private, whatever their umask.
            group: Let only this Unix group in.
            hub: A folder, an s3:// URL or a hub service's URL, which several realms share.

        Returns:
            The `Realm`.

        Raises:
            RefusedError: The realm is already set up for other users, or it is not yours.
            AccessError: You may not write to the folder.
        """
        from injectlab.sharing.access.commands import set_up

        with command_scope():
            summary = set_up(path, shared, group, str(hub) if hub else None)
        realm = cls(path)
        realm.news = Outcome(summary)
        return realm

    @classmethod
    def restore(cls, backup: FilePath, path: FilePath) -> Outcome:
        """Make a working realm from a backup, hashing every file. The backup stays as it is.

        The realm has a hub of its own, so a trial disturbs nobody. `rejoin` puts it back on a
        shared one.

        Args:
            backup: The backup's folder.
            path: A new or empty folder for the realm.

        Returns:
            An `Outcome` that says what was restored.

        Raises:
            NotFoundError: There is no backup in that folder.
            RefusedError: `path` is not empty.
            StorageError: A file in the backup is damaged.
        """
        from injectlab.maintenance.backup import restore

        with command_scope():
            return restore(backup, path)

    @classmethod
    def _around(cls, store: RealmStore) -> "Realm":
        realm = cls.__new__(cls)
        realm._store = store
        return realm

    @property
    def path(self) -> Path:
        return Path(self._store.root)

    def project(self, name: ProjectName, create: bool = False) -> Project:
        """Open a project, and give notice of changed dependencies, failures and late packages.

        Args:
            name: One of your own, such as hw1, or another's, such as alice/hw1.
            create: Create it if it is missing. The magic and the command line do so by default.

        Returns:
            The `Project`.

        Raises:
            NotFoundError: There is no such project, and `create` is False.
            InputError: The name cannot be a project's name.
            AccessError: The project belongs to another user, who has not shared it with you.

        Examples:
            >>> retail = realm.project("retail")
            >>> list(retail)
            ['sales']
            >>> realm.project("pricing", create=True).role
            'native'
        """
        from injectlab.flows.scheduling.problems import report_problems
        from injectlab.sharing.inject.refresh import catch_up
        from injectlab.sharing.projects import open_project

        with command_scope():
            mend_restored_hub(self._store)
            project, is_new = open_project(self._store, name, create=create)
            catch_up(project)
            report_problems(project)
        return Project(project, Outcome(f"{'Created' if is_new else 'Opened'} {project}."))

    def __repr__(self) -> str:
        return f"<{self._store}>"

    def as_json(self) -> dict[str, object]:
        return {"path": self._store.root, "id": self._store.id, "user": self._store.user}
