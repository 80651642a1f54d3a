"""Deciding that a task is due, and running it once however many processes think so."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import datetime, timedelta

from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError
from injectlab.flows.scheduling.cron import next_fire
from injectlab.flows.scheduling.history import TASK, describe_failure, end_run, start_run
from injectlab.notices import listening
from injectlab.results import Outcome, Results, outcome_of, summarize_steps
from injectlab.sharing.inject.source_changes import obey_sources
from injectlab.store.log.locks import working_on
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import now
from injectlab.store.records.sources import Source
from injectlab.store.records.tasks import Run, Task
from injectlab.wording import count

RETRY_AFTER = timedelta(minutes=1)

Versions = Mapping[str, int | None]
Call = Callable[[OpenProject, Task], object]
"""Makes a task's call, and returns the command's result."""


def cause_to_run(task: Task, latest: Versions, time: datetime) -> str | None:
    """Why the task should start now, if it should. Several missed times count as one."""
    if task.paused:
        return None
    if task.due and task.due <= time:
        return "schedule"
    is_new = any(version != task.seen.get(name) for name, version in latest.items())
    is_backing_off = task.failed and time < task.failed + RETRY_AFTER
    return "new version" if is_new and not is_backing_off else None


def due_tasks(project: OpenProject) -> list[str]:
    tasks = [task for task in project.state().all(Task) if _may_start(project, task)]
    return [t.name for t in tasks if cause_to_run(t, _latest(project.realm, t), now())]


def run_task(project: OpenProject, call: Call, name: str, *, if_due: bool) -> Outcome | None:
    """Make the task's call, and note it in the history. None means that it was not started."""

    def start(draft: Draft) -> tuple[Task, Run, Versions] | None:
        if (task := draft.get(Task, name) if if_due else draft.require(Task, name)) is None:
            return None
        if not _may_start(project, task):
            raise AccessError(f'Task "{name}" runs only for its owner. Ask {project.ref.owner}.')
        latest = _latest(draft.realm, task)
        if (cause := cause_to_run(task, latest, now()) if if_due else "request") is None:
            return None
        if task.cron and cause == "schedule":
            draft.put(replace(task, due=next_fire(task.cron, task.timezone, now())))
        return task, start_run(draft, name, task.command, cause), latest

    def end(draft: Draft) -> None:
        end_run(draft, run, " ".join([outcome.summary, *notices]), ok=outcome.ok)
        if current := draft.get(Task, name):
            seen = {**current.seen, **latest} if outcome.ok else current.seen
            draft.put(replace(current, seen=seen, failed=None if outcome.ok else now()))

    with working_on(project.store, TASK, name) as is_mine:
        if not (is_mine and (started := project.change(start))):
            return None
        task, run, latest = started
        notices: list[str] = []
        try:
            obey_sources(project)
            with listening(notices.append):
                outcome = _as_outcome(call(project, task))
        except Exception as error:  # Unattended, the history is the only place to report to.
            outcome = Outcome(describe_failure(error), ok=False)
        project.change(end)
    verb = "ran" if outcome.ok else "failed"
    notes = [*outcome.notes, *(text for text in notices if text not in outcome.notes)]
    return Outcome(f'Task "{name}" {verb}: {outcome.summary}', notes, ok=outcome.ok)


def _may_start(project: OpenProject, task: Task) -> bool:
    """False for a colleague who could only fail, and so use up the owner's scheduled time."""
    if project.ref.owner == project.realm.user:
        return True
    if task.command in ("import_metadata", "transfer"):
        source = project.state().get(Source, str(task.arguments.get("name")))
        return not source or approvals.is_own_location(project, Source.kind, source.location)
    return task.folder is None


def _latest(realm: RealmStore, task: Task) -> Versions:
    """The latest version of each package that the task watches, as far as the hub can tell."""
    latest = {}
    for name in task.on_version:
        with suppress(InjectlabError):
            if (state := realm.hub.state(name)) and state.exists:
                latest[name] = state.latest
    return latest


def _as_outcome(result: object) -> Outcome:
    """What the history keeps of a result. Rows, such as a chain returns, are left out."""
    if not isinstance(result, Results):
        return outcome_of(result) or Outcome("Done.")
    steps = list(map(_as_outcome, result))
    if result.ok:
        return summarize_steps(f"Made {count(len(steps), 'call')}.", steps)
    reason = " ".join([steps[-1].summary, *steps[-1].notes])
    return Outcome(f"Call {len(steps)} failed, so the script stopped: {reason}", ok=False)
