"""Joins and reports."""

from injectlab.topics.binding import ProjectTopic, RealmTopic


class ProjectCommands(ProjectTopic):
    pass


class RealmCommands(RealmTopic):
    pass
