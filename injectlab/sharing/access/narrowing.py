"""After a package is narrowed: closing the packages that are built on it.

Only its owner or root can close a file. So the command closes what its caller can and lists the
rest, and each user's Jupyter server and scheduler close that user's own.
"""

from contextlib import suppress
from typing import NamedTuple

from injectlab.errors import InjectlabError
from injectlab.notices import notify
from injectlab.sharing.access.audiences import describe_audience, exposure_of, follow_origins
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.projects import all_projects
from injectlab.store.access.users import OTHERS, covers, name_of, named
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef
from injectlab.store.records.exposure import Provenance
from injectlab.store.records.packages import PackageState
from injectlab.store.records.tables import PackageRef


class StillOpen(NamedTuple):
    """A package that `readers` can read, though they may not read the data in it."""

    package: str
    owner: str
    readers: str
    next_step: str

    def __str__(self) -> str:
        return (
            f'Package "{self.package}" of {self.owner} is still open to {self.readers}. '
            f"{self.next_step}"
        )


def close_derived(project: OpenProject) -> None:
    """Close the project's packages to those who have left the audiences of their origins."""
    try:
        if project.realm.record.shared and exposure_of(project.state()).origins:
            follow_origins(project)
            sync_hub(project.realm, project.store)  # An earlier attempt may have stopped halfway.
    except InjectlabError as error:
        notify(f'Project "{project.name}" may have files that should be closed. {error}')


def close_all_derived(realm: RealmStore) -> None:
    """Run `close_derived` on every project that the caller can open."""
    for project in all_projects(realm) if realm.record.shared else ():
        close_derived(project)


def close_downstream(realm: RealmStore, narrowed: PackageState) -> list[StillOpen]:
    """Close the derived packages that the caller can. Return those that others must close."""
    if not realm.record.shared or narrowed.audience is None:
        return []
    close_all_derived(realm)
    allowed = realm.hub.readers(narrowed.ref(narrowed.last))
    found = []
    for ref, source, next_step in _find_related(realm, narrowed):
        with suppress(InjectlabError):
            readers = realm.hub.readers(ref) - named([source.owner])
            extra = [party for party in readers if not covers(allowed, party)]
            if extra and realm.locator.exists(source):
                audience = None if OTHERS in extra else tuple(sorted(map(name_of, extra)))
                found.append(
                    StillOpen(ref.name, source.owner, describe_audience(audience), next_step)
                )
    return found


def _find_related(
    realm: RealmStore, state: PackageState
) -> list[tuple[PackageRef, ProjectRef, str]]:
    """A version of each package that may hold this one's data, its source, and how it closes."""
    related = {}
    for old in state.former:
        ref = old.ref(old.last)
        how = f"It is a deleted package of this name. %share_package {ref} narrows it."
        related[old.id] = ref, old.source, how
    for made in packages_built_on(realm, state):
        how = (
            f'It draws on "{state.name}". Its files close when {made.source.owner} runs a Jupyter '
            f'server or a scheduler or opens "{made.source.name}", or when root runs doctor.'
        )
        related[made.ref.id] = made.ref, made.source, how
    return list(related.values())


def packages_built_on(realm: RealmStore, state: PackageState) -> list[Provenance]:
    """The provenance of one version of each package that draws on this one."""
    found: dict[str, Provenance] = {}
    for name in realm.hub.names():
        with suppress(InjectlabError):  # Another user's junk must not fail this command.
            versions = realm.hub.provenances(name) or _infer_provenance(realm, name)
            found |= {made.ref.id: made for made in versions if state.id in made.origins}
    return list(found.values())


def _infer_provenance(realm: RealmStore, name: str) -> list[Provenance]:
    """injectlab 0.1 wrote no provenance, so its packages are judged by their last version."""
    if (state := realm.hub.state(name)) is None or state.last < state.first:
        return []
    return [Provenance.of(realm.hub.version(state.ref(state.last)), state)]
