"""Chains."""

from injectlab.flows.chains import catalog, commands
from injectlab.topics.binding import ProjectTopic, project_command


class ProjectCommands(ProjectTopic):
    add_components = project_command(catalog.add_components)
    components = project_command(catalog.components)
    show_component = project_command(catalog.show_component)
    drop_component = project_command(catalog.drop_component)
    check_chain = project_command(commands.check_chain)
    draw_chain = project_command(catalog.draw_chain)
    run_chain = project_command(commands.run_chain)
    map_chain = project_command(commands.map_chain)
    apply_chain = project_command(commands.apply_chain)
