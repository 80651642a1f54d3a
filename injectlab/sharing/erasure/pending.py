"""Telling whether a project has an erasure to apply. Every command asks, so this is quick."""

from collections.abc import Iterable
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError, StorageError
from injectlab.sharing.access.owners import closed_to, other_owners
from injectlab.store.access.users import EVERYONE
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.erasures import ErasureCounts, ErasureLog, FormerSource
from injectlab.store.records.exposure import Exposure
from injectlab.store.records.packages import PackageState, Pin
from injectlab.store.records.tables import PackageRef, Table, distinct_packages
from injectlab.tables.awaited import lagging_pin

_NO_ERASURES = ErasureLog()


def erasure_log(state: State) -> ErasureLog:
    return state.get(ErasureLog, _NO_ERASURES.name) or _NO_ERASURES


def source_states(realm: RealmStore, state: State) -> list[PackageState]:
    """The states of the packages whose erasures a project follows."""
    former = (source.ref for source in state.all(FormerSource))
    return _known_states(realm, [*sources_in_use(state), *former])


def sources_in_use(state: State) -> list[PackageRef]:
    """The packages that a project has pinned, or that its versions drew on."""
    pinned = (pin.package for pin in state.all(Pin) if not pin.released)
    drawn_on = (ref for e in state.all(Exposure) for refs in e.origins.values() for ref in refs)
    return [*pinned, *drawn_on]


def has_erasures_due(project: OpenProject, state: State, name: str) -> bool:
    """Whether this table's own sources have had an erasure that the project has yet to apply.

    Any other name may be a dataset, which can read every table.
    """
    realm, table = project.realm, state.get(Table, name) if isinstance(name, str) else None
    sources = _known_states(realm, table.origins) if table else source_states(realm, state)
    return bool(unfollowed(project, state, sources))


def unfollowed(
    project: OpenProject, state: State, sources: Iterable[PackageState]
) -> list[PackageState]:
    """Those of the packages that have had erasures which the project has yet to apply."""
    followed = followed_erasures(project, erasure_log(state))
    return [s for s in sources if s.erasures and s.erasures != followed.get(s.id)]


def followed_erasures(project: OpenProject, log: ErasureLog) -> dict[str, ErasureCounts]:
    """None counts once the project is let in again or a wait is over, so that it catches up."""
    for ref in log.shut_out:
        with suppress(InjectlabError):
            if not is_shut_out(project, ref):
                return {}
    for origins in log.awaited:
        with suppress(InjectlabError):
            if not lagging_pin(project.realm, origins):
                return {}
    return log.followed


def is_shut_out(project: OpenProject, ref: PackageRef) -> bool:
    """Whether a package is closed to the caller, or to any of the project's other owners.

    So is one whose injected version was collected, until the project refreshes.
    """
    realm = project.realm
    try:
        package = realm.hub.state_of(ref)
    except AccessError:
        return True
    except StorageError:
        return False
    if package and _uses_collected_version(project.state(), package):
        return True
    owners = other_owners(project, project.state()) if realm.hub.access else None
    return bool(owners and closed_to(realm, [owners], [ref], unknown=EVERYONE))


def _uses_collected_version(state: State, package: PackageState) -> bool:
    """A table that its source has deleted does not count, as no refresh will bring it back."""
    return any(
        package.is_collected(link.package.version) and not package.removal(link.table_id)
        for table in state.all(Table)
        for link in table.via
        if link.listed and link.package.id == package.id
    )


def _known_states(realm: RealmStore, refs: Iterable[PackageRef]) -> list[PackageState]:
    """Of a closed package, only the erasures are known. One that is out of reach is left out."""
    states = []
    for ref in distinct_packages(refs):
        with suppress(InjectlabError):
            try:
                states.append(realm.hub.state_of(ref))
            except AccessError:
                notice = realm.hub.erasure_notice(replace(ref, version=0))
                states.append(notice.state if notice else None)
    return list(filter(None, states))
