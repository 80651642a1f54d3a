"""What is wrong with a project's unattended work: failed runs, failed checks and late packages."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import astuple, dataclass
from datetime import datetime, timedelta

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import PackageName
from injectlab.errors import InjectlabError, InputError, not_found
from injectlab.flows.scheduling.history import PIPELINE, TASK, recent_runs
from injectlab.notices import notify
from injectlab.results import TIME, Outcome, listing
from injectlab.sharing.packages.freshness import describe_lateness, late_since
from injectlab.sharing.packages.outputs import find_output
from injectlab.sharing.projects import all_projects, output_names
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.checks import Check, FailedChecks
from injectlab.store.records.packages import Input, Output
from injectlab.store.records.products import Pipeline, Provider
from injectlab.store.records.tasks import Task
from injectlab.wording import quoted


@dataclass(frozen=True)
class OpenProblem:
    """One thing that needs attention.

    Attributes:
        summary: Made only of names and times, so that it can be sent anywhere.
        reason: The error, which may quote values. It is shown only to the project's owners.
    """

    project: str
    kind: str
    name: str
    time: datetime
    summary: str
    reason: str | None = None


def problems(project: OpenProject, /) -> pl.DataFrame:
    """List failed tasks, pipelines and checks, and late packages. With no project, of all yours.

    A task or a pipeline is listed until it next succeeds, and a check until its package is
    published. The packages are those that the project publishes, injects or subscribes to.

    Returns:
        One row per problem, with its kind, name, time, summary and reason.
    """
    return _listing([project])


def all_problems(realm: RealmStore, /) -> pl.DataFrame:
    """List the failures and the late packages of all the projects that you can open.

    Returns:
        One row per problem, with its project, kind, name, time, summary and reason.
    """
    return _listing(all_projects(realm))


def set_freshness(
    project: OpenProject, /, name: PackageName, within: timedelta | None = None
) -> Outcome:
    """Say how often a package should get a new version. If none comes in time, it is late.

    Its owners and its consumers see that it is late. This makes no new version.

    Args:
        name: A package of this project.
        within: The longest time between versions, such as "26h" or `timedelta(hours=26)`.
            Leave it out to promise nothing.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: The project has no such package.
        InputError: `within` is not more than zero.
    """
    if within is not None and within <= timedelta(0):
        raise InputError(f'Package "{name}" would always be late. Give a time such as 26h.')

    def edit(draft: Draft) -> None:
        if (output := find_output(draft, name)) is None:
            hint = "%create_package makes one."
            raise not_found(
                "package", name, output_names(draft), where=str(project), next_step=hint
            )
        draft.put(replace(output, state=replace(output.state, freshness=within)))

    project.change(edit)
    if within is None:
        return Outcome(f'Package "{name}" is never late.')
    hours = within / timedelta(hours=1)
    return Outcome(f'Package "{name}" is late after {hours:g} hours with no new version.')


def find_problems(project: OpenProject) -> list[OpenProblem]:
    state = project.state()
    return [
        *_failed_runs(project, state),
        *_failed_checks(project, state),
        *_late_packages(project, state),
    ]


def report_problems(project: OpenProject) -> None:
    """On opening a project, give notice of its problems."""
    if found := find_problems(project):
        lines = "".join(f"\n  {problem.summary}" for problem in found)
        notify(f'Project "{project.name}" needs attention. %problems gives the reasons.{lines}')


def _failed_runs(project: OpenProject, state: State) -> Iterator[OpenProblem]:
    """The tasks and pipelines whose last finished run did not succeed."""
    unseen = {(TASK, name) for name in state.names(Task)}
    unseen |= {(PIPELINE, name) for name in state.names(Pipeline)}
    for run, status in recent_runs(project) if unseen else ():
        kind = PIPELINE if run.kind == PIPELINE else TASK
        if status == "running" or (kind, run.name) not in unseen:
            continue
        if status != "succeeded":
            yield _failure(project, kind, run.name, run.started, status, run.message)
        unseen.remove((kind, run.name))
        if not unseen:
            return
    for task in state.all(Task):
        if task.failed and (TASK, task.name) in unseen:  # Its run has left the history.
            yield _failure(project, TASK, task.name, task.failed, "failed", None)


def _failure(
    project: OpenProject, kind: str, name: str, time: datetime, status: str, reason: str | None
) -> OpenProblem:
    verb = "failed" if status == "failed" else "was interrupted"
    summary = f'{kind.capitalize()} "{name}" {verb} at {time:%Y-%m-%d %H:%M} UTC.'
    return OpenProblem(project.name, kind, name, time, summary, reason)


def _failed_checks(project: OpenProject, state: State) -> Iterator[OpenProblem]:
    for refusal in state.all(FailedChecks):
        if lines := {name: why for name, why in refusal.reasons.items() if state.get(Check, name)}:
            checks = f"check{'s' * (len(lines) > 1)} {quoted(lines)}"
            summary = f'Package "{refusal.name}" was not published, because {checks} failed.'
            reason = " ".join(lines.values())
            yield OpenProblem(project.name, "check", refusal.name, refusal.time, summary, reason)


def _late_packages(project: OpenProject, state: State) -> Iterator[OpenProblem]:
    packages = {
        output.state.name: output.state for output in state.all(Output) if output.state.exists
    }
    read = [held.name for held in state.all(Input) if held.listed and not held.forgotten]
    read += [provider.name for provider in state.all(Provider) if provider.is_read]
    for name in read:
        with suppress(InjectlabError):  # `deps` reports it as unreachable.
            if package := project.realm.hub.state(name):
                packages[name] = package
    for name, package in packages.items():
        if due := late_since(project.realm, package):
            summary = f'Package "{name}" is late: {describe_lateness(due)}.'
            yield OpenProblem(project.name, "late", name, due, summary)


def _listing(projects: Iterable[OpenProject]) -> pl.DataFrame:
    rows = [astuple(problem) for project in projects for problem in find_problems(project)]
    texts = dict.fromkeys(["project", "kind", "name"], pl.String)
    return listing(rows, {**texts, "time": TIME, "summary": pl.String, "reason": pl.String})
