"""Publishing packages."""

from injectlab.sharing import (
    catalog,
    consumers,
    deleting,
    mapping,
    publishing,
    searching,
    verifying,
)
from injectlab.topics.binding import ProjectTopic, RealmTopic, project_command, realm_command


class ProjectCommands(ProjectTopic):
    create_package = project_command(publishing.create_package)


class RealmCommands(RealmTopic):
    packages = realm_command(catalog.packages)
    package = realm_command(catalog.package)
    search = realm_command(searching.search)
    consumers = realm_command(consumers.consumers)
    verify_package = realm_command(verifying.verify_package)
    add_memory_map = realm_command(mapping.add_memory_map)
    drop_memory_map = realm_command(mapping.drop_memory_map)
    delete_package = realm_command(deleting.delete_package)
