"""Telling whether a project has an erasure to apply. Every command asks, so this is quick."""

from collections.abc import Iterable

from injectlab.store.log.state import State
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.erasures import ErasureLog, FormerSource
from injectlab.store.records.exposure import Exposure
from injectlab.store.records.packages import PackageState, Pin
from injectlab.store.records.tables import PackageRef, Table
from injectlab.tables.awaited import package_states

_NO_ERASURES = ErasureLog()


def erasure_log(state: State) -> ErasureLog:
    return state.get(ErasureLog, _NO_ERASURES.name) or _NO_ERASURES


def source_states(realm: RealmStore, state: State) -> list[PackageState]:
    """The states of the packages whose erasures a project follows."""
    former = (source.ref for source in state.all(FormerSource))
    return package_states(realm, [*sources_in_use(state), *former])


def sources_in_use(state: State) -> list[PackageRef]:
    """The packages that a project has pinned, or that its versions drew on."""
    pinned = (pin.package for pin in state.all(Pin) if not pin.released)
    drawn_on = (ref for e in state.all(Exposure) for refs in e.origins.values() for ref in refs)
    return [*pinned, *drawn_on]


def has_erasures_due(realm: RealmStore, state: State, name: str) -> bool:
    """Whether this table's own sources have had an erasure that the project has yet to apply.

    Any other name may be a dataset, which can read every table.
    """
    table = state.get(Table, name) if isinstance(name, str) else None
    sources = package_states(realm, table.origins) if table else source_states(realm, state)
    return bool(unfollowed(state, sources))


def unfollowed(state: State, sources: Iterable[PackageState]) -> list[PackageState]:
    """Those of the packages that have had erasures which the project has yet to apply."""
    followed = erasure_log(state).followed
    return [s for s in sources if s.erasures and s.erasures != followed.get(s.id)]
