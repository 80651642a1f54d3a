"""Injection and dependencies."""

from injectlab.sharing import dependencies, detaching, injecting, refreshing
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    inject = project_command(injecting.inject)
    deps = project_command(dependencies.deps)
    refresh = project_command(refreshing.refresh)
    detach_table = project_command(detaching.detach_table)
    detach_package = project_command(detaching.detach_package)
    detach_all_tables = project_command(detaching.detach_all_tables)
    delete_dependencies = project_command(dependencies.delete_dependencies)
