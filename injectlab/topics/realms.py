"""Realms and hubs."""

from injectlab.sharing import realms
from injectlab.topics.binding import ProjectTopic, RealmTopic, realm_command


class ProjectCommands(ProjectTopic):
    pass


class RealmCommands(RealmTopic):
    mount = realm_command(realms.mount)
    realm_settings = realm_command(realms.realm_settings)
