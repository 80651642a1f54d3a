"""The texts that a package shows. A container takes those that it lacks from its target."""

from collections.abc import Set
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import asdict, replace

from injectlab.errors import InjectlabError
from injectlab.store.realm.containers import is_holder
from injectlab.store.realm.names import fold_package
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Deprecation, PackageInfo, PackageState
from injectlab.store.records.tables import PackageRef


class ShownInfo(NamedTuple):
    """A version's texts, the package that holds its README, and its deprecation."""

    info: PackageInfo
    readme_of: PackageState
    deprecation: Deprecation | None


def shown_info(realm: RealmStore, state: PackageState, version: int) -> ShownInfo:
    """They are read with the caller's rights, so a target that is closed to them gives none."""
    shown, ref, seen = ShownInfo(state.info, state, state.deprecation), state.ref(version), set()
    with suppress(InjectlabError):  # The version's status says what is wrong.
        while is_holder(state.source, state.name) and ref not in seen:
            seen.add(ref)
            targets = realm.hub.version(ref).upstream
            if not (targets and (target := realm.hub.state_of(targets[0]))):
                break
            state, ref = target, targets[0]
            own = {field: text for field, text in asdict(shown.info).items() if text}
            holder = shown.readme_of if shown.info.readme else state
            inherited = _inherited(state.deprecation, seen)
            shown = ShownInfo(replace(state.info, **own), holder, shown.deprecation or inherited)
    return shown


def _inherited(deprecation: Deprecation | None, containers: Set[PackageRef]) -> Deprecation | None:
    """A target's deprecation, unless it sends consumers to one of these containers."""
    use = deprecation and deprecation.use and fold_package(deprecation.use.partition("@")[0])
    return None if any(fold_package(ref.name) == use for ref in containers) else deprecation
