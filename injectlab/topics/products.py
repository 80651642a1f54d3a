"""Data products and schedules."""

from injectlab.flows.products import listings, pipelines, subscribing, syncing, templates
from injectlab.flows.scheduling import commands, history, tasks
from injectlab.topics.binding import ProjectTopic, RealmTopic, project_command, realm_command


class ProjectCommands(ProjectTopic):
    subscribe = project_command(subscribing.subscribe)
    unsubscribe = project_command(subscribing.unsubscribe)
    sync = project_command(commands.sync)
    providers = project_command(listings.providers)
    entities = project_command(listings.entities)
    attributes = project_command(listings.attributes)
    formats = project_command(listings.formats)
    assets = project_command(listings.assets)
    disable = project_command(subscribing.disable)
    enable = project_command(subscribing.enable)
    add_pipeline = project_command(pipelines.add_pipeline)
    run_pipeline = project_command(syncing.run_pipeline)
    drop_pipeline = project_command(pipelines.drop_pipeline)
    add_trigger = project_command(pipelines.add_trigger)
    pipelines = project_command(listings.pipelines)
    add_pipeline_template = project_command(templates.add_pipeline_template)
    use_pipeline_template = project_command(templates.use_pipeline_template)
    drop_pipeline_template = project_command(templates.drop_pipeline_template)
    pipeline_templates = project_command(templates.pipeline_templates)
    schedule = project_command(commands.schedule)
    run_task = project_command(commands.run_task)
    pause_task = project_command(tasks.pause_task)
    resume_task = project_command(tasks.resume_task)
    drop_task = project_command(tasks.drop_task)
    tasks = project_command(tasks.tasks)
    runs = project_command(history.runs)


class RealmCommands(RealmTopic):
    sync = realm_command(commands.sync_all)
    scheduler = realm_command(commands.scheduler)
    tasks = realm_command(tasks.all_tasks)
    runs = realm_command(history.all_runs)
