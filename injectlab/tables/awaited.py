"""Refusing a derived table whose values are not right since an erasure at one of its origins."""

from collections.abc import Iterable
from contextlib import suppress

from injectlab.errors import InjectlabError, RefusedError
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import PackageState, Pin
from injectlab.store.records.tables import PackageRef, Table, distinct_packages


class WaitingError(RefusedError):
    """A table cannot be read until another project has followed an erasure.

    Attributes:
        origins: The table's, if `lagging_pin` tells when that has happened.
    """

    origins: tuple[PackageRef, ...] = ()


def check_erasures_followed(realm: RealmStore, table: Table) -> None:
    """Call this before rows or files are handed out. `Scanner.frame` does, for injected tables.

    Only the project that derived a table can compute it again. Its pins say whether it has.
    """
    if table.is_emptied or (table.stale and table.package):  # No version is published stale.
        where = f" of {table.package}" if table.package else ""
        raise RefusedError(
            f'Table "{table.name}"{where} could not be computed again after an erasure, so it has '
            f"no right rows. {_how_it_returns(table)}"
        )
    if table.derived_from and (pin := lagging_pin(realm, table.origins)):
        error = WaitingError(
            f'Table "{table.name}" waits for project "{pin.consumer.name}" of '
            f"{pin.consumer.owner} to follow an erasure. Ask them to open that project, "
            "or root to run doctor."
        )
        error.origins = table.origins
        raise error


def lagging_pin(realm: RealmStore, origins: Iterable[PackageRef]) -> Pin | None:
    """The pin of one of these packages' projects that has yet to follow an erasure in another."""
    states = package_states(realm, origins)
    projects = {state.source.id for state in states}
    for state in (state for state in states if state.erasures):
        for pin in realm.hub.pins(state.name):
            is_theirs = pin.package.id == state.id and pin.consumer.id in projects
            is_behind = pin.erasures < state.erasure_count - state.idle_erasures
            if is_theirs and is_behind and not pin.pending:
                return pin
    return None


def _how_it_returns(table: Table) -> str:
    if table.package and table.awaits_rows:
        return "They return once its owner's project can read its inputs, and has been used."
    if table.package:
        return "Ask its owner for a new version."
    if table.awaits_rows:
        return f"They return once its inputs can be read. %refresh {table.name} tries now."
    return f"Mend the cause, and use %derive_table or %refresh {table.name}."


def package_states(realm: RealmStore, refs: Iterable[PackageRef]) -> list[PackageState]:
    """A package that the hub cannot give is left out, as if nothing had happened to it."""
    states = []
    for ref in distinct_packages(refs):
        with suppress(InjectlabError):
            states.append(realm.hub.state_of(ref))
    return list(filter(None, states))
