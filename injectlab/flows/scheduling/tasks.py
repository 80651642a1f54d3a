"""Defining, scheduling and listing tasks."""

from collections.abc import Iterable
from typing import Any

import msgspec
import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, listed
from injectlab.errors import AccessError, InputError
from injectlab.flows.scheduling.cron import next_fire
from injectlab.flows.scheduling.history import PIPELINE, own_projects, recent_runs
from injectlab.results import TIME, Outcome, listing
from injectlab.sharing.packages.lookup import find_state
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import fingerprint, now
from injectlab.store.records.tasks import Task
from injectlab.wording import quoted


def put_task(
    draft: Draft,
    name: str,
    command: str,
    arguments: dict[str, Any],
    cron: str | None,
    on_version: Names | None,
    timezone: str | None,
    folder: str | None = None,
) -> Outcome:
    """Set a task's call and its schedule. An unchanged schedule keeps its due time.

    A task that is given a `folder` is approved to run with the caller's rights.
    """
    if timezone and not cron:
        raise InputError("A time zone applies only to a cron schedule. Give one with cron=.")
    old = draft.get(Task, name) or Task(name, command)
    packages = listed(on_version)
    for package in set(packages) - set(old.on_version):
        find_state(draft.realm, package)
    is_same = (cron, timezone) == (old.cron, old.timezone)
    due = old.due if is_same else next_fire(cron, timezone, now()) if cron else None
    task = replace(old, command=command, arguments=arguments, on_version=packages)
    _store(draft, name, replace(task, cron=cron, timezone=timezone, due=due, folder=folder))
    starts = [f'at "{cron}" (next {due:%Y-%m-%d %H:%M} UTC)'] if due else []
    starts += [f"on each new version of {quoted(packages)}"] if packages else []
    if not starts:
        return Outcome(f'Task "{name}" has no schedule. %run_task runs it.')
    summary = f'Task "{name}" runs {command} {" and ".join(starts)}.'
    return Outcome(summary, ["`injectlab scheduler` starts it, and so does a sync once it is due."])


def is_task_approved(project: OpenProject, task: Task) -> bool:
    return approvals.is_approved(project, Task.kind, task.name, _definition(task))


def require_unaltered(draft: Draft, task: Task) -> None:
    """Refuse to build on a task that someone else has written, which would approve their work."""
    approvals.require_owner(draft.project, f'Changing task "{task.name}"')
    # A second attempt at the edit would find the approval that the first one left.
    if not draft.once(fingerprint(task), lambda: is_task_approved(draft.project, task)):
        raise unapproved_error(task)


def unapproved_error(task: Task) -> AccessError:
    return AccessError(
        f'Task "{task.name}" is not as you last scheduled it from this account, so it does not run '
        "with your rights. Look at it with %tasks, then give its whole call to %schedule."
    )


def _definition(task: Task) -> Task:
    """The task without what its runs change."""
    return replace(task, due=None, seen={}, failed=None)


def _store(draft: Draft, name: str, task: Task | None) -> None:
    """Put or remove a task, and keep its approval in step."""
    if (old := draft.get(Task, name)) and old.folder:
        approvals.require_owner(draft.project, f'Changing task "{name}"')
    if task and task.folder:
        approvals.approve(draft.project, Task.kind, name, _definition(task))
    elif old and old.folder:
        approvals.revoke(draft.project, Task.kind, name)
    if task:
        draft.put(task)
    else:
        draft.remove(Task, name)


def _set_paused(draft: Draft, name: str, paused: bool) -> None:
    if (task := draft.require(Task, name)).folder:
        require_unaltered(draft, task)
    _store(draft, name, replace(task, paused=paused))


def pause_task(project: OpenProject, /, name: str) -> Outcome:
    """Keep a task or a trigger from starting by itself.

    Args:
        name: The task or trigger.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such task or trigger.
        AccessError: Only the project's owner may change this task.
    """
    project.change(lambda draft: _set_paused(draft, name, True))
    return Outcome(f'Task "{name}" is paused. %resume_task lets it start again.')


def resume_task(project: OpenProject, /, name: str) -> Outcome:
    """Let a paused task start again. If it has missed its time, it is due once.

    Args:
        name: The task or trigger.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such task or trigger.
        AccessError: Only the project's owner may change this task.
    """
    project.change(lambda draft: _set_paused(draft, name, False))
    return Outcome(f'Task "{name}" is resumed.')


def drop_task(project: OpenProject, /, name: str) -> Outcome:
    """Remove a task or a trigger. Its runs stay in the history.

    Args:
        name: The task or trigger.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such task or trigger.
        AccessError: Only the project's owner may change this task.
    """
    project.change(lambda draft: _store(draft, draft.require(Task, name).name, None))
    return Outcome(f'Dropped task "{name}".')


def tasks(project: OpenProject, /) -> pl.DataFrame:
    """List tasks and triggers, with when each is due. With no project, those of all yours.

    Returns:
        One row per task, with its command, its schedule and the status of its last run.
    """
    return _listing([project])


def all_tasks(realm: RealmStore, /) -> pl.DataFrame:
    """List the tasks and triggers of all your projects.

    Returns:
        One row per task, with its command, its schedule and the status of its last run.
    """
    return _listing(own_projects(realm))


def _listing(projects: Iterable[OpenProject]) -> pl.DataFrame:
    rows = []
    for project in projects:
        history = [(run, status) for run, status in recent_runs(project) if run.kind != PIPELINE]
        last = {run.name: (run.started, status) for run, status in reversed(history)}
        for task in project.state().all(Task):
            call = task.command, msgspec.json.encode(task.arguments).decode()
            when = task.cron, task.timezone, list(task.on_version), task.paused, task.due
            rows.append((project.name, task.name, *call, *when, *last.get(task.name, (None, None))))
    texts = ["project", "name", "command", "arguments", "cron", "timezone"]
    return listing(
        rows,
        {
            **dict.fromkeys(texts, pl.String),
            "on_version": pl.List(pl.String),
            "paused": pl.Boolean,
            **dict.fromkeys(["due", "last_run"], TIME),
            "status": pl.String,
        },
    )
