"""Sources and schema drift."""

from injectlab.metadata import renames, sources, transfer
from injectlab.sharing import reviewing
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    add_source = project_command(sources.add_source)
    import_metadata = project_command(sources.import_metadata)
    synchronize = project_command(reviewing.synchronize)
    commit_metadata = project_command(reviewing.commit_metadata)
    preview = project_command(reviewing.preview)
    transfer = project_command(transfer.transfer)
    remove_source = project_command(sources.remove_source)
    rename_table = project_command(renames.rename_table)
    rename_column = project_command(renames.rename_column)
    sources = project_command(sources.sources)
