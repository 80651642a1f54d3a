"""Examining a realm, and mending what can be mended with no risk."""

import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.maintenance.admin import as_project, is_confined, stores
from injectlab.maintenance.doctor import checks, owners
from injectlab.maintenance.doctor.checks import Symptom
from injectlab.maintenance.doctor.republish import why_not_the_original
from injectlab.maintenance.doctor.stale_pins import pins_by_consumer
from injectlab.progress import progress
from injectlab.results import Outcome, listing
from injectlab.sharing.access import file_permissions
from injectlab.sharing.projects import finish_deletion
from injectlab.store.access.permissions import can_enforce
from injectlab.store.access.users import user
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
    """Check the file system, permissions, records, pins and data, and mend what is safe to.

    It looks at the projects that you can open; root can open all. It is safe to run while others
    work, and never deletes data that a record names.

    Args:
        deep: Hash every data file, and compute each derived column again to compare it.
            Otherwise, hash only the files whose time stamp has changed.
        dry_run: Mend nothing.
    """
    visit = _Visit(realm, dry_run)
    visit.check("file system", realm.root, partial(_file_system, realm))
    visit.check("permissions", realm.root, partial(_realm_rights, realm))
    visit.check("permissions", realm.root, partial(owners.misowned_homes, realm))
    projects = visit.find_projects()
    names = [project.ref.owner for project in projects]
    visit.check("permissions", realm.root, partial(owners.locked_out, realm, names))
    pins = visit.read_pins()
    with progress("Examining", unit="projects", total=len(projects)) as advance:
        speaking = []
        for project in projects:
            name = project.name
            is_readable = visit.check("records", name, partial(checks.records, project))
            if (
                is_readable
                and pins is not None
                and visit.check("hub", name, partial(_standing, project))
            ):
                own = pins.get(project.ref.id, [])
                visit.check("hub", name, partial(checks.listings, project))
                visit.check("pins", name, partial(checks.own_pins, project, own))
                visit.check("data", name, partial(checks.uploads, project))
                speaking.append(project)
            if is_readable:
                with lease(project.store.folder.root):
                    if visit.check("data", name, partial(checks.data, project, deep=deep)):
                        visit.check("data", name, partial(checks.memory_maps, project))
                        if deep:
                            visit.check("data", name, partial(checks.derived_columns, project))
            advance(1)
    for project in speaking:  # Last, as a consumer may just have mended its pin.
        visit.check("pins", project.name, partial(checks.others_pins, project))
        visit.check("permissions", project.name, partial(checks.rights, project))
    if pins is not None:
        visit.check("hub", str(realm.hub), partial(checks.sourceless, realm))
    return visit.outcome(len(projects))


class _Visit:
    """Runs checks, tries each remedy, and keeps a row for each symptom."""

    def __init__(self, realm: RealmStore, dry_run: bool) -> None:
        self.realm, self.dry_run = realm, dry_run
        self.rows: list[tuple[str, str, str, bool, str | None]] = []

    def check(self, name: str, subject: str, look: Callable[[], Iterable[Symptom]]) -> bool:
        """Return whether all is well afterwards. A check that fails has found something too."""
        before = len(self.rows)
        try:
            for symptom in look():
                self.rows.append((name, subject, symptom.problem, *self._treat(symptom)))
        except (InjectlabError, OSError) as error:
            self.rows.append((name, subject, str(error), False, None))
        return all(mended for *_, mended, _ in self.rows[before:])

    def find_projects(self) -> list[OpenProject]:
        found: list[OpenProject] = []

        def look(owner: str, store: ProjectStore) -> Iterator[Symptom]:
            head = store.head()
            if head and not head.commit.header.deleted:
                found.append(as_project(self.realm, owner, store, head.commit.header))
            elif head and holds_data(store):
                remedy = partial(finish_deletion, self.realm, store)
                yield Symptom("It was deleted, but its data is still there.", remedy)

        for owner, name, store in stores(self.realm):
            is_own = owner == self.realm.user
            if is_own or (os.access(store.folder.root, os.R_OK) and not is_confined(self.realm)):
                subject = name if is_own else f"{owner}/{name}"
                self.check("records", subject, partial(look, owner, store))
        return found

    def read_pins(self) -> dict[str, list[Pin]] | None:
        """None if the hub is down."""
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

    def _treat(self, symptom: Symptom) -> tuple[bool, str | None]:
        if isinstance(symptom.remedy, str):
            return False, symptom.remedy
        if self.dry_run:
            return False, "%doctor mends this."
        try:
            symptom.remedy()
        except (InjectlabError, OSError) as error:
            return False, str(error)
        return True, None


def _file_system(realm: RealmStore) -> Iterator[Symptom]:
    place = realm.folder.describe("projects")
    for lack, consequence in missing_features(place):
        yield Symptom(f"It {lack}.", consequence)
    if realm.record.shared and not can_enforce(place, frozenset({user(0), user(1), user(2)})):
        yield Symptom("It has no POSIX ACLs.", "Share packages with one group, or with everyone.")


def _realm_rights(realm: RealmStore) -> Iterator[Symptom]:
    if paths := file_permissions.wrong_realm_rights(realm):
        yield checks.wrong_rights(paths, partial(file_permissions.restore_realm_rights, realm))


def _standing(project: OpenProject) -> Iterator[Symptom]:
    """Whether the project may speak to the hub at all."""
    if handover := project.state().get(Handover, ONLY):
        again = f"%transfer_project {project.ref.owner}/{project.ref.name} {handover.to.owner}"
        yield Symptom("Its transfer was interrupted.", f"Run {again} again.")
    elif doubt := why_not_the_original(project):
        problem, _, next_step = doubt.rpartition(". ")
        yield Symptom(f"{problem}.", next_step)
