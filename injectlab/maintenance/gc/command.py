"""Freeing the files that nobody needs.

The order of the steps guards against two races:

- An injection writes its pin and then checks that the version is not condemned (marked for
  collection). So gc condemns first and then reads the pins. One always sees the other.
- Every other change is a commit to the project. So the decision to delete is a commit too, and gc
  decides again if another commit comes first.

An abandoned upload still has its local file, so a publication that races gc just sends it again.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta

import polars as pl
from msgspec.structs import replace

from injectlab import wording
from injectlab.errors import AccessError, InjectlabError, RefusedError, StorageError
from injectlab.maintenance.admin import stores
from injectlab.maintenance.doctor.republish import why_not_original
from injectlab.maintenance.doctor.stale_pins import drop_abandoned_pins
from injectlab.maintenance.gc.owned_files import own_packages
from injectlab.maintenance.gc.roots import Garbage, add_to_ranges
from injectlab.maintenance.gc.survey import GRACE, Survey, Surveyor, check_grace
from injectlab.progress import progress
from injectlab.results import Outcome, listing
from injectlab.sharing.access.file_permissions import upload
from injectlab.sharing.erasure.follow import forget_former_sources
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.packages.outputs import all_versions
from injectlab.sharing.projects import all_projects, finish_deletion
from injectlab.store.backends import request_cache
from injectlab.store.files import disk_usage
from injectlab.store.files.disk_usage import StoredFile
from injectlab.store.log import disk_reserve
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import new_id, now
from injectlab.store.records.maintenance import ONLY, GcMark, Handover
from injectlab.store.records.packages import Output
from injectlab.store.records.tables import PackageRef
from injectlab.wording import count

# Readers take no lease and load a state's items lazily, so old log records must stay a while.
MIN_RECORD_AGE = timedelta(days=1)


@dataclass(frozen=True)
class _Freed:
    project: str
    files: list[StoredFile]
    versions: tuple[PackageRef, ...] = ()
    uploads: int = 0

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def gc(realm: RealmStore, /, grace: timedelta = GRACE, dry_run: bool = False) -> Outcome:
    """Free the files of your own projects that nobody needs any more.

    It keeps each project's current state, each package's latest version, the versions that
    `retention` keeps and everything that is pinned. It is safe to run while others work.

    Args:
        grace: How long to keep a file after it was last needed, as a kernel may still read it.
        dry_run: Only say what would be freed.

    Returns:
        An outcome whose `details` list the files, bytes and versions freed in each project.

    Raises:
        InputError: `grace` is negative.
        RefusedError: The realm is a copy, or a project is older than what the hub knows of it.
        StorageError: A pin or a record cannot be read, so gc cannot tell what it protects.
    """
    grace = check_grace(grace)
    projects = [
        project
        for project in all_projects(realm)
        if project.ref.owner == realm.user and not project.state().get(Handover, ONLY)
    ]
    for project in projects:
        if reason := why_not_original(project):
            raise RefusedError(f"Nothing was freed. {reason}")
    surveyors = [Surveyor(project, grace) for project in projects]
    with _use_disk_reserve([] if dry_run else projects):
        if not dry_run:
            drop_abandoned_pins(realm, projects)
        # Survey every project first, so that an unreadable pin stops gc before any deletion.
        surveys = [surveyor.survey(surveyor.project.state()) for surveyor in surveyors]
        results = list(_deleted_projects(realm, dry_run))
        with progress("Cleaning up", unit="projects", total=len(projects)) as advance:
            for surveyor, survey in zip(surveyors, surveys, strict=True):
                results.append(
                    _list_freed(surveyor, survey) if dry_run else _clean(surveyor, survey)
                )
                advance(1)
    return _summarize([r for r in results if r.files or r.versions or r.uploads], surveys, dry_run)


def condemn(draft: Draft, refs: Collection[PackageRef]) -> None:
    """Mark exactly these versions as about to be collected, so that they take no new pin."""
    for output in draft.all(Output):
        numbers = tuple(sorted(ref.version for ref in refs if ref.id == output.name))
        draft.put(replace(output, state=replace(output.state, condemned=numbers)))


def _list_freed(surveyor: Surveyor, survey: Survey, garbage: Garbage | None = None) -> _Freed:
    garbage = garbage or survey.garbage()
    uploads = len(survey.abandoned - garbage.files)
    return _Freed(surveyor.project.name, survey.stored(garbage.files), garbage.versions, uploads)


def _clean(surveyor: Surveyor, survey: Survey) -> _Freed:
    project, garbage = surveyor.project, survey.garbage()
    is_unfinished = any(output.state.condemned for output in project.state().all(Output))
    if garbage.files or garbage.versions or is_unfinished:
        try:
            project.change(lambda draft: condemn(draft, garbage.versions))
            survey, garbage = project.change(lambda draft: _decide(draft, surveyor))
        except BaseException:
            with suppress(InjectlabError, OSError):
                project.change(lambda draft: condemn(draft, ()))
            raise
        disk_usage.remove(survey.stored(garbage.files))
        if uploads := project.realm.uploads:
            uploads.remove(project.ref.id, garbage.files)
    _remove_abandoned_uploads(project, survey.abandoned - garbage.files)
    for pin in survey.expired_pins:
        with suppress(AccessError):
            project.realm.hub.remove_pin(pin)
    with suppress(StorageError):  # An old record that is damaged is no reason to stop.
        surveyor.history.empty_before(min(survey.cutoff, now() - MIN_RECORD_AGE), project.head())
        forget_former_sources(project)
    return _list_freed(surveyor, survey, garbage)


def _remove_abandoned_uploads(project: OpenProject, ids: set[str]) -> None:
    """A publication that began since the survey may have found these on the hub, and sent none.

    It looks again after its commit, and gc looks for commits after removing. One sees the other.
    """
    if ids and (uploads := project.realm.uploads):
        uploads.remove(project.ref.id, ids)
        request_cache.forget()
        state = project.state()
        for package in own_packages(state):
            for version in all_versions(project.realm.hub, package, state):
                if not ids.isdisjoint(file.id for file in version.files):
                    upload(project.realm, project.store, version, package)


def _decide(draft: Draft, surveyor: Surveyor) -> tuple[Survey, Garbage]:
    """Collect the condemned versions that are still unpinned, and record the files to delete."""
    condemned = set(_condemned_on_hub(draft))
    survey = surveyor.survey(draft, own_lease=draft.lease)
    garbage = survey.garbage(condemned)
    for output in draft.all(Output):
        numbers = [ref.version for ref in garbage.versions if ref.id == output.name]
        runs = add_to_ranges(output.state.collected, numbers)
        draft.put(replace(output, state=replace(output.state, condemned=(), collected=runs)))
    draft.put(GcMark(ONLY, new_id(), garbage.files))
    return survey, garbage


def _condemned_on_hub(draft: Draft) -> Iterator[PackageRef]:
    sync_hub(draft.realm, draft.project.store)
    request_cache.forget()
    for output in draft.all(Output):
        for ref in map(output.state.ref, output.state.condemned):
            shown = draft.realm.hub.state_of(ref)
            if shown and ref.version in shown.condemned:
                yield ref


def _deleted_projects(realm: RealmStore, dry_run: bool) -> Iterator[_Freed]:
    """Finish the deletions that were interrupted."""
    for owner, name, store in stores(realm):
        # List before checking, so that no file of a new project with this name is included.
        files = disk_usage.stored_files(store) if owner == realm.user else []
        with suppress(InjectlabError):
            if files and (head := store.head()) and head.commit.header.deleted:
                if not dry_run:
                    finish_deletion(realm, store)
                    disk_usage.remove(files)
                yield _Freed(name, files)


@contextmanager
def _use_disk_reserve(projects: list[OpenProject]) -> Iterator[None]:
    """Release the projects' disk reserves during the block, in case the disk is full."""
    used = [project.store for project in projects if disk_reserve.release_reserve(project.store)]
    try:
        yield
    finally:
        for store in used:
            disk_reserve.keep_reserve(store)


def _summarize(results: list[_Freed], surveys: list[Survey], dry_run: bool) -> Outcome:
    files, versions = sum(len(h.files) for h in results), sum(len(h.versions) for h in results)
    summary = (
        f"{'Would free' if dry_run else 'Freed'} {wording.size(sum(h.size for h in results))} in "
        f"{count(files, 'file')}, collecting {count(versions, 'package version')}."
    )
    notes = []
    if uploads := sum(freed.uploads for freed in results):
        verb = "would remove" if dry_run else "removed"
        notes.append(f"From the hub it {verb} {count(uploads, 'upload')} that no version holds.")
    if waiting := sum(map(_bytes_in_grace, surveys)):
        notes.append(
            f"{wording.size(waiting)} more is kept only for the grace period or for work in "
            "progress. %usage says who holds the rest."
        )
    rows = [(h.project, len(h.files), h.size, list(map(str, h.versions))) for h in results]
    columns = {"project": pl.String, "files": pl.Int64, "bytes": pl.Int64}
    details = listing(rows, {**columns, "collected": pl.List(pl.String)})
    return Outcome(summary if results else "Nothing to free.", notes, details)


def _bytes_in_grace(survey: Survey) -> int:
    passing = [hold.files for hold in survey.holds if hold.why in ("grace", "in progress")]
    lasting = [hold.files for hold in survey.holds if hold.why not in ("grace", "in progress")]
    return sum(file.size for file in survey.stored(set().union(*passing).difference(*lasting)))
