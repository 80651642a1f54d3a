"""Projects."""

from injectlab.sharing import deleting, projects
from injectlab.topics.binding import ProjectTopic, RealmTopic, project_command, realm_command


class RealmCommands(RealmTopic):
    projects = realm_command(projects.projects)
    delete_project = realm_command(deleting.delete_project)


class ProjectCommands(ProjectTopic):
    rebuild = project_command(deleting.rebuild)
    lock = project_command(deleting.lock)
    unlock = project_command(deleting.unlock)
