"""Whether a package version is online, outdated, invalid or unknown, and why."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from injectlab.errors import AccessError, StorageError, UnreachableError
from injectlab.store.backends.request_cache import request_scope
from injectlab.store.files import linked
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Member, PackageState, Version
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.links.trust import find_distrust
from injectlab.wording import quoted

StatusCode = Literal["online", "outdated", "invalid", "unknown"]

_COLLECTED = "data files missing: the version was collected by a clean-up"


@dataclass(frozen=True)
class Status:
    """A version's status, with the reason.

    Attributes:
        orphan: Whether an upstream package is invalid.
        yanked: Which version was yanked, and why, if it or one that it is built on was.
    """

    code: StatusCode
    reason: str | None = None
    orphan: bool = False
    yanked: str | None = None


@dataclass(frozen=True)
class Findings:
    """The result of checking a version's source project and files."""

    source_exists: bool = True
    damage: str | None = None
    unreachable: str | None = None


def closed_reason(
    version: Version, state: PackageState, *, source_exists: bool = True
) -> str | None:
    """The reason why the version can no longer be injected at all, if there is one."""
    if state.source_deleted or not source_exists:
        return f'source project missing: "{state.source.name}"'
    if state.deleted:
        return "package deleted"
    if state.generation != version.generation:
        return f'source project rebuilt: "{state.source.name}"'
    return None


def judge(
    version: Version, state: PackageState, found: Findings, upstream: Mapping[PackageRef, Status]
) -> Status:
    """Decide a version's status without any I/O. The most serious problem wins."""
    deleted = [member for member in version.members if member.id in state.deleted_tables]
    changed = [
        m.name for m in version.members if state.contents.get(m.id) != version.contents[m.id]
    ]
    above = {
        status.code: f"upstream package {ref} is {status.code}: {_root_cause(status)}"
        for ref, status in upstream.items()
        if status.code in ("invalid", "unknown")
    }
    collected = state.is_collected(version.ref.version)
    verdicts: list[tuple[StatusCode, str | None]] = [
        ("invalid", closed_reason(version, state, source_exists=found.source_exists)),
        ("invalid", _describe_deleted(deleted)),
        ("invalid", _COLLECTED if collected else None),
        ("invalid", found.damage and f"data files missing or damaged: {found.damage}"),
        ("invalid", above.get("invalid")),
        ("unknown", found.unreachable or above.get("unknown")),
        ("outdated", f"changed in the source since: {quoted(changed)}" if changed else None),
    ]
    code, reason = next((verdict for verdict in verdicts if verdict[1]), ("online", None))
    own = state.yanked.get(version.ref.version)
    yanks = [own and f"{version.ref} was yanked: {own}", *(s.yanked for s in upstream.values())]
    return Status(code, reason, "invalid" in above, next(filter(None, yanks), None))


def _describe_deleted(members: list[Member]) -> str | None:
    kind = "table" if any(isinstance(member, Table) for member in members) else "file"
    return f"packaged {kind} deleted: {quoted(m.name for m in members)}" if members else None


def composition(version: Version, status: Status) -> str:
    if status.orphan:
        return "orphan"
    return "compound" if any(member.via for member in version.members) else "simple"


class Inspector:
    """Finds the status of versions, and caches it. Use a new one for each command."""

    def __init__(self, realm: RealmStore) -> None:
        self.realm = realm
        self._known: dict[PackageRef, Status] = {}

    @request_scope()
    def status(self, ref: PackageRef, state: PackageState | None = None) -> Status:
        if ref not in self._known:
            self._known[ref] = Status("invalid", f"{ref} is built on itself")
            self._known[ref] = self._inspect(ref, state)
        return self._known[ref]

    def offered(self, ref: PackageRef, state: PackageState) -> Status:
        """The status to list a package with. One that has no version left to offer is invalid."""
        if state.exists and state.latest is None:
            return Status("invalid", "every version was yanked")
        return self.status(ref, state)

    def _inspect(self, ref: PackageRef, state: PackageState | None) -> Status:
        try:
            if (state := state or self.realm.hub.state_of(ref)) is None:
                return Status("invalid", "package deleted")
            version = self.realm.hub.version(ref)
        except (UnreachableError, AccessError) as error:
            return Status("unknown", str(error))
        except StorageError as error:
            return Status("invalid", str(error))
        upstream = {above: self.status(above) for above in version.upstream}
        return judge(version, state, self._look(version, state), upstream)

    def _look(self, version: Version, state: PackageState) -> Findings:
        locator, source = self.realm.locator, state.source
        homes = {source.id: source}
        try:
            if not locator.exists(source):
                return Findings(source_exists=False)
            for member in version.members:
                for file in member.files:  # Other projects' files are checked in their packages.
                    if file.project == source.id and (fault := locator.find_damage(file, homes)):
                        return Findings(damage=f'in {member.kind} "{member.name}", {fault}')
            for table in version.tables:
                for link in () if table.via else table.links:
                    fault = find_distrust(self.realm, link, [source.owner])
                    if fault := fault or linked.find_damage(link):
                        return Findings(damage=f'in table "{table.name}", {fault}')
        except UnreachableError as error:
            return Findings(unreachable=str(error))
        return Findings()


def _root_cause(status: Status) -> str:
    """The reason without the tiers in between, which `deps` shows."""
    reason = status.reason or ""
    return reason.partition(": ")[2] if reason.startswith("upstream package") else reason
