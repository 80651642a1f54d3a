"""Workbooks and exports."""

from injectlab.tables import exporting
from injectlab.tables.workbooks import commands, starter
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    decode = project_command(commands.decode)
    band = project_command(commands.band)
    bulk_decode = project_command(commands.bulk_decode)
    bulk_band = project_command(commands.bulk_band)
    load_workbook = project_command(commands.load_workbook)
    starter_workbook = project_command(starter.starter_workbook)
    export_table = project_command(exporting.export_table)
    files = project_command(exporting.files)
