"""Joins and reports."""

from injectlab.tables import joins, reports, selecting
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    add_join = project_command(joins.add_join)
    drop_join = project_command(joins.drop_join)
    joins = project_command(joins.joins)
    select = project_command(selecting.select)
    add_report = project_command(reports.add_report)
    add_dataset = project_command(reports.add_dataset)
    add_dashboard = project_command(reports.add_dashboard)
    drop_report = project_command(reports.drop_report)
    report = project_command(reports.report)
    reports = project_command(reports.reports)
