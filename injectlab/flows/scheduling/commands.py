"""The commands that a task may call, and the commands that schedule and start tasks."""

from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from typing import Any

from injectlab.arguments import PackageNames
from injectlab.errors import InjectlabError
from injectlab.flows.distribution.commands import distribute
from injectlab.flows.products.sync import run_triggered, sync_product, sync_steps
from injectlab.flows.scheduling import runner
from injectlab.flows.scheduling.calls import Commands, check_call, to_json_values
from injectlab.flows.scheduling.history import describe_failure, own_projects
from injectlab.flows.scheduling.scheduler import Scheduler
from injectlab.flows.scheduling.tasks import put_task
from injectlab.maintenance.compact import compact
from injectlab.metadata.sources.commands import import_metadata
from injectlab.metadata.sources.load_source import transfer
from injectlab.results import Outcome, summarize_steps
from injectlab.sharing.inject.detach import drop_deleted_tables
from injectlab.sharing.inject.refresh import refresh
from injectlab.sharing.packages.publish import create_package
from injectlab.sharing.projects import open_project, output_names
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Input
from injectlab.store.records.products import Pipeline, Provider
from injectlab.store.records.tasks import Task
from injectlab.wording import count

# Nothing here deletes data, or reads or writes a file that the task names.
SCHEDULABLE: Commands = {
    "compact": compact,
    "create_package": create_package,
    "distribute": distribute,
    "import_metadata": import_metadata,
    "refresh": refresh,
    "run_pipeline": run_triggered,
    "sync": sync_product,
    "transfer": transfer,
}


def schedule(
    project: OpenProject,
    /,
    task: str,
    command: str | None = None,
    *,
    cron: str | None = None,
    on_version: PackageNames | None = None,
    timezone: str | None = None,
    **arguments: Any,
) -> Outcome:
    """Store a command call as a task, and say when it runs. With no time, it runs only if asked.

    Args:
        task: The task. One that exists keeps its command, unless you give another.
        command: What to run, such as sync, transfer or distribute. By default, the task's name.
        cron: Minute, hour, day, month and weekday, as in a crontab.
        on_version: Packages whose new versions start it.
        timezone: The schedule's time zone, such as Europe/Berlin. By default, the local one.
        arguments: The command's arguments, such as name=crm.

    Returns:
        An outcome that says when the task runs next.

    Raises:
        NotFoundError: The command cannot be scheduled, or the task or a package does not exist.
        InputError: The schedule or time zone is not valid, or the arguments do not fit the command.
            Arguments may not name a file or hold a password.
    """
    given = to_json_values(arguments, f'arguments of task "{task}"')

    def edit(draft: Draft) -> Outcome:
        called, values = (command or task).replace("-", "_"), given
        if not command and (draft.get(Task, task) or called not in SCHEDULABLE):
            old = draft.require(Task, task)
            called, values = old.command, old.arguments | given
        check_call(SCHEDULABLE, called, values)
        return put_task(draft, task, called, values, cron, on_version, timezone)

    return project.change(edit)


def run_task(project: OpenProject, /, name: str) -> Outcome:
    """Run a task now, and note it in the history. Its schedule stays as it is.

    Args:
        name: The task or trigger.

    Returns:
        The command's outcome. If the command fails, `ok` is false and nothing is raised.

    Raises:
        NotFoundError: There is no such task.
    """
    outcome = runner.run_task(project, SCHEDULABLE, name, if_due=False)
    return outcome or Outcome(f'Task "{name}" is being run by another process.')


def sync(project: OpenProject, /) -> Outcome:
    """Read the providers, run pipelines and due tasks, and update followed packages.

    With no project open, it syncs all your projects, which suits a crontab. A failure is recorded
    and does not stop the other steps. The next sync retries a pipeline that failed.

    To move injected tables to a newer version, use `refresh`. To review changes in a source or a
    package, use `synchronize`.

    Returns:
        An outcome with a note for each step. `ok` is false if any step failed.
    """
    return _summarize(_sync(project), f'project "{project.name}"')


def sync_all(realm: RealmStore, /) -> Outcome:
    """Sync all your projects, each after those whose packages it reads.

    To move injected tables to a newer version, use `refresh`. To review changes in a source or a
    package, use `synchronize`.

    Returns:
        An outcome with a note for each step. `ok` is false if any step failed.
    """
    steps, projects = [], _providers_first(own_projects(realm))
    for project in projects:
        try:
            opened, _ = open_project(realm, project.name)  # Opening repairs what a crash left.
            drop_deleted_tables(opened)
            done = _sync(opened)
        except (InjectlabError, OSError) as error:
            done = [Outcome(describe_failure(error), ok=False)]
        steps += [Outcome(f"{project.name}: {s.summary}", s.notes, ok=s.ok) for s in done]
    return _summarize(steps, count(len(projects), "project"))


def scheduler(
    realm: RealmStore,
    /,
    *,
    poll: timedelta = timedelta(seconds=5),
    workers: int = 4,
    duration: timedelta | None = None,
) -> Outcome:
    """Run the tasks and triggers of all your projects when they are due, until it is stopped.

    Several schedulers and syncs may run at once: only one of them starts each run.

    Args:
        poll: How often to look for due tasks and new versions.
        workers: How many projects may be worked on at once.
        duration: Stop after this long. By default, only when interrupted or terminated.

    Returns:
        An outcome that counts the runs and the failures.

    Raises:
        InputError: `workers` is less than 1.
    """
    return Scheduler(realm, SCHEDULABLE, workers).run(poll, duration)


def _sync(project: OpenProject) -> list[Outcome]:
    """Tasks go first, as a transfer may bring what the rest is waiting for."""
    due = runner.due_tasks(project)
    ran = [runner.run_task(project, SCHEDULABLE, name, if_due=True) for name in due]
    tasks = [task for task in project.state().all(Task) if task.name in due]
    started = {task.arguments.get("name") for task in tasks if task.command == "run_pipeline"}
    return [*filter(None, ran), *sync_steps(project, besides=started)]


def _summarize(steps: list[Outcome], what: str) -> Outcome:
    failures = sum(not step.ok for step in steps)
    ending = f", with {count(failures, 'failure')}." if failures else "."
    return summarize_steps(f"Synced {what}{ending if steps else ': nothing is new.'}", steps)


def _providers_first(projects: list[OpenProject]) -> list[OpenProject]:
    states = {project: project.state() for project in projects}
    sources = {
        package: project
        for project, state in states.items()
        for package in [*output_names(state), *(p.publish for p in state.all(Pipeline))]
    }
    reads = {
        project: [sources[n] for n in [*state.names(Provider), *state.names(Input)] if n in sources]
        for project, state in states.items()
    }
    try:
        return list(TopologicalSorter(reads).static_order())
    except CycleError:
        return projects
