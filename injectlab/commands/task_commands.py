"""The commands that schedule and start tasks."""

from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from graphlib import CycleError, TopologicalSorter
from typing import Any

from injectlab.arguments import PackageNames
from injectlab.commands.task_calls import SCHEDULABLE, make_call, needs_approval, prepare_call
from injectlab.errors import InjectlabError
from injectlab.flows.products.sync import sync_steps
from injectlab.flows.scheduling import runner
from injectlab.flows.scheduling.alerts import send_alerts
from injectlab.flows.scheduling.calls import to_json_values
from injectlab.flows.scheduling.history import describe_failure, own_projects
from injectlab.flows.scheduling.scheduler import Scheduler
from injectlab.flows.scheduling.tasks import put_task, require_unaltered
from injectlab.results import Outcome, summarize_steps
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.sharing.projects import all_projects, open_project, output_names
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Input
from injectlab.store.records.products import Pipeline, Provider
from injectlab.store.records.tasks import Task
from injectlab.wording import count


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

    A task runs with the rights of the project's owner. So only the owner may store or change one
    that names a path or calls load_table, run_chain, run_script or gc, and not over HTTP. Relative
    paths start from the folder in which the command was given.

    Args:
        task: The task. One that exists keeps its command, unless you give another.
        command: What to run, such as sync, load_table or run_script. By default, the task's name.
        cron: Minute, hour, day, month and weekday, as in a crontab.
        on_version: Packages whose new versions start it.
        timezone: The schedule's time zone, such as Europe/Berlin. By default, the local one.
        arguments: The command's arguments, such as name=crm.

    Returns:
        An outcome that says when the task runs next.

    Raises:
        NotFoundError: The command cannot be scheduled, or the task or a package does not exist.
        InputError: The schedule or time zone is not valid, or the arguments do not fit the command.
            Arguments may not hold a password.
        AccessError: Only the project's owner may store or change this task.
    """
    given = to_json_values(arguments, f'arguments of task "{task}"')

    def edit(draft: Draft) -> Outcome:
        called, values, folder = (command or task).replace("-", "_"), given, None
        if not command and (draft.get(Task, task) or called not in SCHEDULABLE):
            old = draft.require(Task, task)
            if needs_approval(old.command, old.arguments):
                require_unaltered(draft, old)
            called, values, folder = old.command, old.arguments | given, old.folder
        folder = prepare_call(project, task, called, values, folder)
        return put_task(draft, task, called, values, cron, on_version, timezone, folder)

    return project.change(edit)


def run_task(project: OpenProject, /, name: str) -> Outcome:
    """Run a task now, and note it in the history. Its schedule stays as it is.

    Args:
        name: The task or trigger.

    Returns:
        The command's outcome. If the command fails, `ok` is false and nothing is raised.

    Raises:
        NotFoundError: There is no such task.
        AccessError: The task names a path, and the project is a colleague's.
    """
    outcome = runner.run_task(project, make_call, name, if_due=False)
    if outcome is None:
        return Outcome(f'Task "{name}" is being run by another process.')
    return replace(
        outcome, notes=[*outcome.notes, *(sent.summary for sent in send_alerts(project))]
    )


def sync(project: OpenProject, /) -> Outcome:
    """Read the providers, run pipelines and due tasks, and update followed packages.

    With no project open, it syncs all your projects, which suits a crontab. A failure is recorded
    and does not stop the other steps. The next sync retries a pipeline that failed. Last, it sends
    your alerts.

    To move injected tables to a newer version, use `refresh`. To review changes in a source or a
    package, use `synchronize`.

    Returns:
        An outcome with a note for each step. `ok` is false if any step failed.
    """
    return _summarize([*_sync(project), *send_alerts(project)], f'project "{project.name}"')


def sync_all(realm: RealmStore, /) -> Outcome:
    """Sync all your projects, each after those whose packages it reads.

    To move injected tables to a newer version, use `refresh`. To review changes in a source or a
    package, use `synchronize`.

    Returns:
        An outcome with a note for each step. `ok` is false if any step failed.
    """
    projects = _providers_first(own_projects(realm))
    steps = [step for project in projects for step in _steps_of(project, _open_and_sync)]
    steps += [step for project in all_projects(realm) for step in _steps_of(project, send_alerts)]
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

    Several schedulers and syncs may run at once: only one of them starts each run. It also
    sends your alerts.

    Args:
        poll: How often to look for due tasks and new versions.
        workers: How many projects may be worked on at once.
        duration: Stop after this long. By default, only when interrupted or terminated.

    Returns:
        An outcome that counts the runs and the failures.

    Raises:
        InputError: `workers` is less than 1.
    """
    return Scheduler(realm, make_call, workers).run(poll, duration)


def _steps_of(project: OpenProject, work: Callable[[OpenProject], list[Outcome]]) -> list[Outcome]:
    """Work on one of many projects. Its name leads each step, and an error stops only this one."""
    try:
        steps = work(project)
    except (InjectlabError, OSError) as error:
        steps = [Outcome(describe_failure(error), ok=False)]
    return [Outcome(f"{project.name}: {s.summary}", s.notes, ok=s.ok) for s in steps]


def _open_and_sync(project: OpenProject) -> list[Outcome]:
    opened, _ = open_project(project.realm, project.name)  # Opening repairs what a crash left.
    obey_sources(opened)
    return _sync(opened)


def _sync(project: OpenProject) -> list[Outcome]:
    """Tasks go first, as a transfer may bring what the rest is waiting for."""
    due = runner.due_tasks(project)
    ran = [runner.run_task(project, make_call, name, if_due=True) for name in due]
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
