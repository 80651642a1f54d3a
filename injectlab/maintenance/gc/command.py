"""Freeing the files that nobody needs.

Two races decide the order of the steps. An injection pins and then looks for a condemnation,
so a clean-up condemns and then looks for pins. Any other change is a commit to the project, so
the decision to delete is one too, and is made again if another commit is first.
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
from injectlab.maintenance.doctor.republish import why_not_the_original
from injectlab.maintenance.doctor.stale_pins import drop_abandoned_pins
from injectlab.maintenance.gc.roots import Verdict, runs_with
from injectlab.maintenance.gc.survey import GRACE, Survey, Surveyor, checked
from injectlab.progress import progress
from injectlab.results import Outcome, listing
from injectlab.sharing.hub_sync import sync_hub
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

# A reader takes no lease, and fetches the items of a state only as it needs them.
RECORDS_STAY = timedelta(days=1)


@dataclass(frozen=True)
class _Haul:
    project: str
    files: list[StoredFile]
    versions: tuple[PackageRef, ...] = ()

    @property
    def size(self) -> int:
        return sum(file.size for file in self.files)


def gc(realm: RealmStore, /, grace: timedelta = GRACE, dry_run: bool = False) -> Outcome:
    """Free the files of your own projects that nobody needs any more.

    It keeps each project's current state, each package's latest version, what a retention
    setting names and all that a pin reaches. It is safe to run while others work.

    Args:
        grace: Also keep what was still needed this long ago, for frames in live kernels.
        dry_run: Only say what would be freed.
    """
    grace = checked(grace)
    projects = [
        project
        for project in all_projects(realm)
        if project.ref.owner == realm.user and not project.state().get(Handover, ONLY)
    ]
    for project in projects:
        if doubt := why_not_the_original(project):
            raise RefusedError(f"Nothing was freed. {doubt}")
    surveyors = [Surveyor(project, grace) for project in projects]
    with _room([] if dry_run else projects):
        if not dry_run:
            drop_abandoned_pins(realm, projects)
        # All are surveyed first, so that a pin that cannot be read stops it before any deletion.
        surveys = [surveyor.survey(surveyor.project.state()) for surveyor in surveyors]
        hauls = list(_deleted_projects(realm, dry_run))
        with progress("Cleaning up", unit="projects", total=len(projects)) as advance:
            for surveyor, survey in zip(surveyors, surveys, strict=True):
                hauls.append(_haul(surveyor, survey) if dry_run else _clean(surveyor, survey))
                advance(1)
    return _account([haul for haul in hauls if haul.files], surveys, dry_run)


def condemn(draft: Draft, refs: Collection[PackageRef]) -> None:
    """Have exactly these versions take no new pin."""
    for output in draft.all(Output):
        numbers = tuple(sorted(ref.version for ref in refs if ref.id == output.name))
        draft.put(replace(output, state=replace(output.state, condemned=numbers)))


def _haul(surveyor: Surveyor, survey: Survey, verdict: Verdict | None = None) -> _Haul:
    verdict = verdict or survey.verdict()
    return _Haul(surveyor.project.name, survey.stored(verdict.files), verdict.versions)


def _clean(surveyor: Surveyor, survey: Survey) -> _Haul:
    project, verdict = surveyor.project, survey.verdict()
    if verdict.files or any(output.state.condemned for output in project.state().all(Output)):
        try:
            project.change(lambda draft: condemn(draft, verdict.versions))
            survey, verdict = project.change(lambda draft: _decide(draft, surveyor))
        except BaseException:
            with suppress(InjectlabError, OSError):
                project.change(lambda draft: condemn(draft, ()))
            raise
        disk_usage.remove(survey.stored(verdict.files))
        if uploads := project.realm.uploads:
            uploads.remove(project.ref.id, verdict.files)
    for pin in survey.lapsed:
        with suppress(AccessError):
            project.realm.hub.remove_pin(pin)
    with suppress(StorageError):  # An old record that is damaged is no reason to stop.
        surveyor.history.empty_before(min(survey.cutoff, now() - RECORDS_STAY), project.head())
    return _haul(surveyor, survey, verdict)


def _decide(draft: Draft, surveyor: Surveyor) -> tuple[Survey, Verdict]:
    """Collect the condemned versions that are still unpinned, and doom the files to delete."""
    condemned = set(_condemned_for_all_to_see(draft))
    survey = surveyor.survey(draft, own_lease=draft.lease)
    verdict = survey.verdict(condemned)
    for output in draft.all(Output):
        numbers = [ref.version for ref in verdict.versions if ref.id == output.name]
        runs = runs_with(output.state.collected, numbers)
        draft.put(replace(output, state=replace(output.state, condemned=(), collected=runs)))
    draft.put(GcMark(ONLY, new_id(), verdict.files))
    return survey, verdict


def _condemned_for_all_to_see(draft: Draft) -> Iterator[PackageRef]:
    sync_hub(draft.realm, draft.project.store)
    request_cache.forget()
    for output in draft.all(Output):
        for ref in map(output.state.ref, output.state.condemned):
            shown = draft.realm.hub.state_of(ref)
            if shown and ref.version in shown.condemned:
                yield ref


def _deleted_projects(realm: RealmStore, dry_run: bool) -> Iterator[_Haul]:
    """Finish the deletions that were interrupted."""
    for owner, name, store in stores(realm):
        # Listed first: if the name is then still unused, none of it is a successor's.
        files = disk_usage.stored_files(store) if owner == realm.user else []
        with suppress(InjectlabError):
            if files and (head := store.head()) and head.commit.header.deleted:
                if not dry_run:
                    finish_deletion(realm, store)
                    disk_usage.remove(files)
                yield _Haul(name, files)


@contextmanager
def _room(projects: list[OpenProject]) -> Iterator[None]:
    """Use the room that projects have set aside, in case the disk is full."""
    used = [project.store for project in projects if disk_reserve.release_reserve(project.store)]
    try:
        yield
    finally:
        for store in used:
            disk_reserve.keep_reserve(store)


def _account(hauls: list[_Haul], surveys: list[Survey], dry_run: bool) -> Outcome:
    files, versions = sum(len(h.files) for h in hauls), sum(len(h.versions) for h in hauls)
    summary = (
        f"{'Would free' if dry_run else 'Freed'} {wording.size(sum(h.size for h in hauls))} in "
        f"{count(files, 'file')}, collecting {count(versions, 'package version')}."
    )
    notes = []
    if waiting := sum(map(_waiting, surveys)):
        notes.append(
            f"{wording.size(waiting)} more is kept only for the grace period or for work in "
            "progress. %usage says who holds the rest."
        )
    rows = [(h.project, len(h.files), h.size, list(map(str, h.versions))) for h in hauls]
    columns = {"project": pl.String, "files": pl.Int64, "bytes": pl.Int64}
    details = listing(rows, {**columns, "collected": pl.List(pl.String)})
    return Outcome(summary if hauls else "Nothing to free.", notes, details)


def _waiting(survey: Survey) -> int:
    passing = [hold.files for hold in survey.holds if hold.why in ("grace", "in progress")]
    lasting = [hold.files for hold in survey.holds if hold.why not in ("grace", "in progress")]
    return sum(file.size for file in survey.stored(set().union(*passing).difference(*lasting)))
