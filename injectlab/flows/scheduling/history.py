"""The runs of a project's tasks and pipelines."""

from collections.abc import Iterable, Iterator
from itertools import islice

import polars as pl
from msgspec.structs import replace

from injectlab import failures
from injectlab.errors import InjectlabError
from injectlab.results import TIME, listing
from injectlab.sharing.projects import all_projects
from injectlab.store.log.locks import is_worked_on
from injectlab.store.log.pages import Pages
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import now
from injectlab.store.records.tasks import Run, RunPage

RUNS_KEPT = 1000
MAX_CHARACTERS = 600
PIPELINE, TASK = "pipeline", "task"


def runs(project: OpenProject, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
    """List the runs of tasks and pipelines, newest first. With no project, those of all yours.

    Args:
        name: One task or pipeline. By default, all.
        last: How many runs to list.

    Returns:
        One row per run, with its cause, status, start, duration and message.
    """
    return _listing([project], name, last)


def all_runs(realm: RealmStore, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
    """List the runs of tasks and pipelines in all your projects, newest first.

    Args:
        name: One task or pipeline. By default, all.
        last: How many runs to list.

    Returns:
        One row per run, with its cause, status, start, duration and message.
    """
    return _listing(own_projects(realm), name, last)


def own_projects(realm: RealmStore) -> list[OpenProject]:
    """The projects that the caller owns. Shared projects are run by their owners."""
    return [project for project in all_projects(realm) if project.ref.owner == realm.user]


def start_run(state: State, name: str, kind: str, cause: str) -> Run:
    pages = Pages[Run](state, RunPage)
    run = Run(pages.next_number(), name, kind, cause, now())
    pages.put([run])
    pages.keep_last(RUNS_KEPT)
    return run


def end_run(state: State, run: Run, message: str, *, ok: bool) -> None:
    seconds = round((now() - run.started).total_seconds(), 3)
    ended = replace(run, seconds=seconds, message=message[:MAX_CHARACTERS])
    Pages[Run](state, RunPage).put([replace(ended, status="succeeded" if ok else "failed")])


def describe_failure(error: Exception) -> str:
    if isinstance(error, pl.exceptions.PolarsError):
        return f"Polars cannot do this with the data: {failures.cause(error)}."
    return str(error) if isinstance(error, InjectlabError) else f"{type(error).__name__}: {error}"


def recent_runs(project: OpenProject) -> Iterator[tuple[Run, str]]:
    """Each run, newest first, with its status: one whose process has gone was `interrupted`."""
    later = set()
    for run in reversed(Pages[Run](project.state(), RunPage)):
        work = PIPELINE if run.kind == PIPELINE else TASK, run.name
        is_over = run.status == "running" and (
            work in later or not is_worked_on(project.store, *work)
        )
        yield run, "interrupted" if is_over else run.status
        later.add(work)


def _listing(projects: Iterable[OpenProject], name: str | None, last: int) -> pl.DataFrame:
    def rows(project: OpenProject) -> Iterator[tuple[object, ...]]:
        for run, status in recent_runs(project):
            if name in (None, run.name):
                what = project.name, run.number, run.name, run.kind, run.cause
                yield *what, status, run.started, run.seconds, run.message

    last = max(last, 0)
    found = [row for project in projects for row in islice(rows(project), last)]
    found.sort(key=lambda row: str(row[6]), reverse=True)
    texts = dict.fromkeys(["name", "kind", "cause", "status"], pl.String)
    what = {"project": pl.String, "run": pl.Int64, **texts}
    return listing(
        found[:last], {**what, "started": TIME, "seconds": pl.Float64, "message": pl.String}
    )
