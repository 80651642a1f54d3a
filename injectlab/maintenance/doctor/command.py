"""Checking a realm, and repairing the problems that are safe to repair."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from injectlab.errors import InjectlabError, RefusedError
from injectlab.maintenance.admin import is_confined, stores
from injectlab.maintenance.doctor import checks, erasures, owners
from injectlab.maintenance.doctor.checks import Problem
from injectlab.maintenance.doctor.republish import why_not_original
from injectlab.maintenance.doctor.stale_pins import pins_by_consumer
from injectlab.progress import progress
from injectlab.results import Outcome, listing
from injectlab.sharing.access import file_permissions
from injectlab.sharing.projects import as_project, finish_deletion
from injectlab.store.access.permissions import can_enforce
from injectlab.store.access.users import user
from injectlab.store.backends import nfs
from injectlab.store.backends.fs_probe import missing_features
from injectlab.store.files.disk_usage import holds_data
from injectlab.store.log.leases import lease
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.maintenance import ONLY, Handover
from injectlab.store.records.packages import Pin
from injectlab.wording import count

_COLUMNS = {
    **dict.fromkeys(["check", "subject", "problem"], pl.String),
    "mended": pl.Boolean,
    "next_step": pl.String,
}


def doctor(realm: RealmStore, /, *, deep: bool = True, dry_run: bool = False) -> Outcome:
    """Check the file system, permissions, erasures, records, pins and data, and repair what it can.

    It checks the projects that you can open; root can open all. It is safe to run while others
    work, and never deletes data that a record refers to.

    Args:
        deep: Hash every data file, and compute each derived column again to compare it.
            Otherwise, hash only the files whose time stamp has changed.
        dry_run: Only report the problems.

    Returns:
        An outcome that is `ok` if no problem remains. Its `details` have a row for each problem,
        with the columns check, subject, problem, mended and next_step.
    """
    runner = _CheckRunner(realm, dry_run)
    runner.check("file system", realm.root, partial(_file_system, realm))
    runner.check("permissions", realm.root, partial(_realm_rights, realm))
    runner.check("permissions", realm.root, partial(owners.misowned_homes, realm))
    projects = runner.find_projects()
    names = [project.ref.owner for project in projects]
    runner.check("permissions", realm.root, partial(owners.locked_out, realm, names))
    for project in projects:  # First, because it replaces files and moves pins.
        runner.check("erasures", project.name, partial(erasures.unfollowed_erasures, project))
    pins = runner.read_pins()
    with progress("Examining", unit="projects", total=len(projects)) as advance:
        on_hub = []
        for project in projects:
            name = project.name
            is_readable = runner.check("records", name, partial(checks.records, project))
            if (
                is_readable
                and pins is not None
                and runner.check("hub", name, partial(_hub_eligibility, project))
            ):
                own = pins.get(project.ref.id, [])
                runner.check("erasures", name, partial(erasures.unamended_versions, project))
                runner.check("hub", name, partial(checks.listings, project))
                runner.check("hub", name, partial(checks.version_records, project))
                runner.check("erasures", name, partial(erasures.wrong_notices, project))
                runner.check("pins", name, partial(checks.own_pins, project, own))
                runner.check("data", name, partial(checks.uploads, project))
                runner.check("data", name, partial(checks.links, project))
                on_hub.append(project)
            if is_readable:
                with lease(project.store.folder.root):
                    if runner.check("data", name, partial(checks.data, project, deep=deep)):
                        runner.check("data", name, partial(checks.memory_maps, project))
                        if deep:
                            runner.check("data", name, partial(checks.derived_columns, project))
            advance(1)
    for project in on_hub:  # Last, because another project may just have repaired a pin or record.
        runner.check("pins", project.name, partial(checks.pinned_records, project))
        runner.check("pins", project.name, partial(checks.others_pins, project))
        runner.check("permissions", project.name, partial(checks.rights, project))
    if pins is not None:
        runner.check("hub", str(realm.hub), partial(_server, realm))
        runner.check("hub", str(realm.hub), partial(checks.missing_sources, realm))
    return runner.outcome(len(projects))


class _CheckRunner:
    """Runs checks, tries each remedy, and keeps a row for each problem."""

    def __init__(self, realm: RealmStore, dry_run: bool) -> None:
        self.realm, self.dry_run = realm, dry_run
        self.rows: list[tuple[str, str, str, bool, str | None]] = []

    def check(self, name: str, subject: str, look: Callable[[], Iterable[Problem]]) -> bool:
        """Return whether no problem remains. An error in the check counts as a problem."""
        before = len(self.rows)
        try:
            for problem in look():
                self.rows.append((name, subject, problem.text, *self._try_repair(problem)))
        except (InjectlabError, OSError) as error:
            self.rows.append((name, subject, str(error), False, None))
        return all(mended for *_, mended, _ in self.rows[before:])

    def find_projects(self) -> list[OpenProject]:
        found: list[OpenProject] = []

        def look(owner: str, store: ProjectStore) -> Iterator[Problem]:
            head = store.head()
            if head and not head.commit.header.deleted:
                found.append(as_project(self.realm, owner, store, head.commit.header))
            elif head and holds_data(store):
                remedy = partial(finish_deletion, self.realm, store)
                yield Problem("It was deleted, but its data is still there.", remedy)

        for owner, name, store in stores(self.realm):
            is_own = owner == self.realm.user
            if is_own or (nfs.access(store.folder.root, os.R_OK) and not is_confined(self.realm)):
                subject = name if is_own else f"{owner}/{name}"
                self.check("records", subject, partial(look, owner, store))
        return found

    def read_pins(self) -> dict[str, list[Pin]] | None:
        """The pins by consumer, or None if the hub is down."""
        try:
            return pins_by_consumer(self.realm)
        except InjectlabError as error:
            self.rows.append(("hub", str(self.realm.hub), str(error), False, None))
            return None

    def outcome(self, projects: int) -> Outcome:
        details = listing(self.rows, _COLUMNS)
        mended = int(details["mended"].sum())
        found = (
            f"{count(len(self.rows), 'problem')}, {mended} mended" if self.rows else "all is well"
        )
        summary = f"Examined the {self.realm} and {count(projects, 'project')}: {found}."
        return Outcome(summary, details=details, ok=mended == len(self.rows))

    def _try_repair(self, problem: Problem) -> tuple[bool, str | None]:
        if isinstance(problem.remedy, str):
            return False, problem.remedy
        if self.dry_run:
            return False, "%doctor repairs this."
        try:
            problem.remedy()
        except (InjectlabError, OSError) as error:
            return False, str(error)
        return True, None


def _file_system(realm: RealmStore) -> Iterator[Problem]:
    place = realm.folder.describe("projects")
    for lack, consequence in missing_features(place):
        yield Problem(f"It {lack}.", consequence)
    if realm.record.shared and not can_enforce(place, frozenset({user(0), user(1), user(2)})):
        yield Problem("It has no ACLs.", "Share packages with one group, or with everyone.")


def _server(realm: RealmStore) -> Iterator[Problem]:
    try:
        realm.hub.check_server()
    except RefusedError as error:
        yield _problem_from(str(error))


def _realm_rights(realm: RealmStore) -> Iterator[Problem]:
    if paths := file_permissions.wrong_realm_rights(realm):
        yield checks.wrong_rights(paths, partial(file_permissions.restore_realm_rights, realm))


def _hub_eligibility(project: OpenProject) -> Iterator[Problem]:
    """The reason, if any, why this project must not update the hub."""
    if handover := project.state().get(Handover, ONLY):
        again = f"%transfer_project {project.ref.owner}/{project.ref.name} {handover.to.owner}"
        yield Problem("Its transfer was interrupted.", f"Run {again} again.")
    elif reason := why_not_original(project):
        yield _problem_from(reason)


def _problem_from(message: str) -> Problem:
    """Split a message whose last sentence is the next step."""
    problem, _, next_step = message.rpartition(". ")
    return Problem(f"{problem}.", next_step)
