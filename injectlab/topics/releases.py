"""Versions and releases."""

from injectlab.sharing import comparing, switching, versions
from injectlab.tables import checks
from injectlab.topics.binding import ProjectTopic, RealmTopic, project_command, realm_command


class ProjectCommands(ProjectTopic):
    add_check = project_command(checks.add_check)
    drop_check = project_command(checks.drop_check)
    checks = project_command(checks.checks)
    keep = project_command(versions.keep)
    restore_table = project_command(versions.restore_table)


class RealmCommands(RealmTopic):
    yank = realm_command(versions.yank)
    unyank = realm_command(versions.unyank)
    versions = realm_command(versions.versions)
    diff = realm_command(comparing.diff)
    switch = realm_command(switching.switch)
