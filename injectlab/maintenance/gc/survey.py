"""Finding out from the disk, the log and the hub why each of a project's files is kept."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache, partial

import msgspec

from injectlab.errors import InputError
from injectlab.maintenance.gc.roots import (
    Garbage,
    Holding,
    Why,
    retained,
    select_garbage,
    version_claims,
)
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.store.files.disk_usage import StoredFile, stored_files
from injectlab.store.log.history import History, Past, files_in
from injectlab.store.log.leases import busy_since
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.derivations import VersionInputs
from injectlab.store.records.maintenance import ONLY, GcMark, Retention
from injectlab.store.records.packages import Output, PackageState, Pin
from injectlab.store.records.tables import PackageRef, Table

GRACE = timedelta(days=7)
_FOREVER = timedelta(days=36_500)


@dataclass(frozen=True)
class Survey:
    """One project's files at one point in time.

    Attributes:
        cutoff: Files that were needed at any time after this are kept.
        uploaded: The ids of the files that a remote hub has.
        abandoned: Those of them that no version holds. It is empty while work is in progress.
        unheld: The files of each version that nobody holds and that is not yet collected.
        expired_pins: Released pins whose grace is over.
        pinning: The versions whose derived tables were computed from injected ones.
    """

    cutoff: datetime
    files: list[StoredFile]
    uploaded: list[str]
    abandoned: set[str]
    holds: list[Holding]
    unheld: dict[PackageRef, frozenset[str]]
    expired_pins: list[Pin]
    pinning: set[PackageRef]

    def garbage(self, may_collect: Collection[PackageRef] | None = None) -> Garbage:
        allowed = self.unheld if may_collect is None else may_collect
        stored = {*self.uploaded, *(file.id for file in self.files)}
        return select_garbage(stored, self.holds, self.unheld, allowed, self.pinning)

    def stored(self, ids: Collection[str]) -> list[StoredFile]:
        return [file for file in self.files if file.id in ids]


def check_grace(grace: timedelta) -> timedelta:
    if grace < timedelta(0):
        raise InputError("A grace period cannot be negative. Give zero or more.")
    return min(grace, _FOREVER)


class Surveyor:
    """Surveys one project, repeatedly if needed. It reads immutable records only once."""

    def __init__(self, project: OpenProject, grace: timedelta) -> None:
        self.project, self.grace = project, grace
        self.history = History(project.store)
        self._version = cache(self._read_version)

    def survey(self, state: State, *, own_lease: str | None = None) -> Survey:
        """List the files and what holds them. Raises if a record or a pin cannot be read."""
        project = self.project
        sync_hub(project.realm, project.store)
        now = datetime.now(UTC)
        # List files before leases. A writer that starts in between then has no file in the list.
        uploaded = uploads.ids(project.ref.id) if (uploads := project.realm.uploads) else []
        files = stored_files(project.store)
        busy = busy_since(project.store.folder.root, but=own_lease)
        cutoff = min(now - self.grace, datetime.fromtimestamp(busy, UTC) if busy else now)
        past = self.history.since(cutoff, state.base)

        current = self.history.current(state.base)
        holds = [
            Holding("current", f'{k} "{name}"', ids) for (k, name), ids in current.items() if ids
        ]
        inputs = {each.ref: each.tables for each in state.all(VersionInputs)}
        pinning = {ref for ref, tables in inputs.items() if upstream_packages(tables)}
        abandoned = set(() if busy else uploaded)  # Less the files of each version, below.
        survey = Survey(cutoff, files, uploaded, abandoned, holds, {}, [], pinning)
        for output in state.all(Output):
            retention = state.get(Retention, output.name) or Retention(output.name)
            self._add_package(survey, output.state, retention, inputs, past, now)
        mark = state.get(GcMark, ONLY)
        doomed = mark.doomed if mark else frozenset()
        young = frozenset(file.id for file in files if file.written >= cutoff)
        recently_used = past.files if past.known else frozenset(file.id for file in files)
        holds.append(Holding("grace", None, recently_used - doomed))
        holds.append(Holding("in progress" if busy else "grace", None, young - doomed))
        return survey

    def _add_package(
        self,
        survey: Survey,
        state: PackageState,
        retention: Retention,
        inputs: Mapping[PackageRef, Sequence[Table]],
        past: Past,
        now: datetime,
    ) -> None:
        hub = self.project.realm.hub
        pins = [pin for pin in hub.pins(state.name, released=True) if pin.package.id == state.id]
        earlier = [output.state for output in past.outputs if output.name == state.id]
        # Deleting a table overrides every pin, once the grace is over.
        gone = set(state.deleted_tables).intersection(*(e.deleted_tables for e in earlier))
        version = partial(self._version, erasures=state.erasure_count)
        kept = retained(state, retention, lambda n: version(state.ref(n))[0], now)
        claims: dict[int, dict[Why, dict[ProjectRef | None, None]]] = defaultdict(dict)
        for number, why, consumer in version_claims(state, earlier, pins, kept, survey.cutoff):
            claims[number].setdefault(why, {})[consumer] = None

        for number in self._numbers(state, claims):
            ref = state.ref(number)
            parts = version(ref)[1]
            files = frozenset().union(*(ids for table, ids in parts.items() if table not in gone))
            survey.abandoned.difference_update(files)
            files |= files_in(msgspec.json.encode(inputs.get(ref)))
            if number not in claims:
                survey.unheld[ref] = files
            for why, consumers in claims.get(number, {}).items():
                survey.holds.append(Holding(why, str(ref), files, tuple(filter(None, consumers))))
        survey.expired_pins.extend(p for p in pins if p.released and p.released <= survey.cutoff)

    def _numbers(self, state: PackageState, claimed: Collection[int]) -> Iterator[int]:
        """The versions that still have their files. After a restore, pins may name newer ones."""
        hub = self.project.realm.hub
        yield from state.uncollected
        yield from (n for n in claimed if n > state.last and hub.has_version(state.name, n))

    def _read_version(
        self, ref: PackageRef, erasures: int
    ) -> tuple[datetime, dict[str | None, frozenset[str]]]:
        """A version's creation time, and its files by member id. Attachments are under None.

        `erasures` is only for the cache: another one may have amended the version.
        """
        version = self.project.realm.hub.version(ref)
        parts = {None: version.attachments} | {member.id: member for member in version.members}
        return version.created, {k: files_in(msgspec.json.encode(v)) for k, v in parts.items()}
