"""Running a command for a front end: on which realm and project, and whether for real."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from injectlab.commands.registry import Command
from injectlab.commands.script_calls import makes_project
from injectlab.errors import InputError, NotFoundError
from injectlab.project import Project
from injectlab.realm import Realm
from injectlab.results import is_harmless
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore


@dataclass(frozen=True, repr=False)
class Unconfirmed:
    """What a destructive command would do. It has done nothing."""

    preview: object

    def __repr__(self) -> str:
        return f"{self.preview!r}\nNothing was changed. To go ahead, run it again with --yes."


class Session:
    """A realm, opened on first use, and the project that is open in it.

    A missing realm is created only by a command that creates a project. Otherwise a mistyped path
    would look like an empty realm.
    """

    def __init__(self, open_realm: Callable[..., Realm] = Realm) -> None:
        self._open_realm = open_realm
        self._realm: Realm | None = None
        self.project: Project | None = None

    @classmethod
    def on(cls, realm: Realm) -> "Session":
        return cls(lambda create: realm)

    @classmethod
    def around(cls, store: RealmStore, project: OpenProject | None) -> "Session":
        """A session for a command that runs other commands."""
        session = cls.on(Realm._around(store))
        session.project = Project(project) if project else None
        return session

    @property
    def realm(self) -> Realm:
        """The realm as `Realm(path)` gives it: made, with a notice, if it is missing."""
        return self.open(create=True)

    def open(self, *, create: bool) -> Realm:
        self._realm = self._realm or self._open_realm(create=create)
        return self._realm

    def run(
        self,
        command: Command,
        arguments: Mapping[str, Any],
        *,
        project: str | None = None,
        confirmed: bool = True,
    ) -> Any:
        """Run a command on `project`, or else on the open one.

        Some commands exist on both the project and the realm. The realm's one runs if there is no
        project, or if only it takes these arguments.
        """
        if command.wider and (command.needs_realm(arguments) or not (project or self.project)):
            if project and command.needs_realm(arguments):
                raise InputError(
                    f"With these options {command.name} takes no project. Leave it out."
                )
            command = command.wider
        target = self._target(command, arguments, project)
        if command.destructive and not confirmed and not arguments.get("dry_run"):
            preview = command.call(target, {**arguments, "dry_run": True})
            if not is_harmless(preview):
                return Unconfirmed(preview)
        result = command.call(target, arguments)
        if isinstance(result, Project):
            self.project = result
        return result

    def opened(self, project: str) -> Project:
        """The project of this name. The open one stays as it is."""
        if self.project and self.project.name == project:
            return self.project
        return self.open(create=False).project(project)

    def _target(
        self, command: Command, arguments: Mapping[str, Any], project: str | None
    ) -> object:
        if command.scope == "class":
            return Realm
        if command.scope == "realm":
            try:
                return self.open(create=False)
            except NotFoundError:
                if not makes_project(command, arguments):
                    raise
            return self.realm
        if project:
            return self.opened(project)
        if self.project is None:
            raise InputError(
                f"{command.name} needs a project. Open one with %project NAME, or add "
                "--project NAME."
            )
        return self.project
