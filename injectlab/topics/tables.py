"""Tables and columns."""

from injectlab.sharing import deleting
from injectlab.tables import deriving, describing, loading, overviews, querying
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    load_table = project_command(loading.load_table)
    tables = project_command(overviews.tables)
    table = project_command(querying.table)
    columns = project_command(overviews.columns)
    query = project_command(querying.query)
    to_pandas = project_command(querying.to_pandas)
    derive = project_command(deriving.derive)
    add_columns = project_command(deriving.add_columns)
    drop_columns = project_command(deriving.drop_columns)
    describe_table = project_command(describing.describe_table)
    drop_table = project_command(deleting.drop_table)
