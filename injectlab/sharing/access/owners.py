"""Who owns a project, and which packages they may not read."""

from collections.abc import Iterable

from injectlab.store.access.users import NOBODY, People, covers, named
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.tables import PackageRef, distinct_packages


def closed_to(
    realm: RealmStore, names: Iterable[str], refs: Iterable[PackageRef], unknown: People = NOBODY
) -> list[PackageRef]:
    """The packages that not all of these users and @groups may read."""
    people = named(names)
    return [
        ref
        for ref in distinct_packages(refs)
        if not all(covers(realm.hub.readers(ref, unknown), party) for party in people)
    ]


def other_owners(project: OpenProject, state: State) -> str | None:
    """The project's @group, or else its owner if that is not the caller.

    The caller needs no check: file permissions already limit what they can read.
    """
    group, owner = state.header.group, project.ref.owner
    return f"@{group}" if group else owner if owner != project.realm.user else None
