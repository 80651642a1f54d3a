"""Shared labs and hubs."""

from collections.abc import Callable
from typing import Self, cast

from injectlab.arguments import FilePath
from injectlab.results import Outcome
from injectlab.sharing import access, realms
from injectlab.topics.binding import (
    ProjectTopic,
    RealmTopic,
    expected_failures,
    project_command,
    realm_command,
)


class ProjectCommands(ProjectTopic):
    share_project = project_command(access.share_project)


class RealmCommands(RealmTopic):
    news: Outcome | None = None

    share_package = realm_command(access.share_package)
    mount = realm_command(realms.mount)
    realm_settings = realm_command(realms.realm_settings)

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
            hub: A folder or an s3:// URL that several realms share.
        """
        with expected_failures():
            summary = access.set_up(path, shared, group, str(hub) if hub else None)
        realm = cast(Callable[[FilePath], Self], cls)(path)
        realm.news = Outcome(summary)
        return realm
