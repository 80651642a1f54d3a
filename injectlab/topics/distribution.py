"""Distribution to client workspaces."""

from injectlab.flows.distribution import diffing, distributing, model, processes
from injectlab.topics.binding import ProjectTopic, RealmTopic, project_command, realm_command


class ProjectCommands(ProjectTopic):
    define_dataset = project_command(model.define_dataset)
    drop_dataset = project_command(model.drop_dataset)
    model = project_command(model.model)
    set_output_stage = project_command(processes.set_output_stage)
    remove_output_stage = project_command(processes.remove_output_stage)
    sql_diff = project_command(diffing.sql_diff)
    distribute = project_command(distributing.distribute)


class RealmCommands(RealmTopic):
    workspaces = realm_command(processes.workspaces)
    release_workspace = realm_command(processes.release_workspace)
    distribute = realm_command(distributing.distribute_all)
