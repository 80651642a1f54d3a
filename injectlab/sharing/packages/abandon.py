"""Deleting a package without its source project, whose realm is lost or whose user has left.

Only a hub service allows it, since only a service knows who the caller is. To consumers it is the
deletion of the source project. The project may yet come back from a backup, so the deletion is
marked as one that the project must accept.
"""

from collections.abc import Collection

from msgspec.structs import replace

from injectlab.notices import notify
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.hub import Hub
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Output, PackageInfo, PackageState, Readme


def abandon(hub: Hub, name: str, packages: Collection[PackageState]) -> None:
    """Mark these packages, which have or had this name, as deleted along with their data."""
    ids = {package.id for package in packages}

    def update(state: PackageState) -> PackageState:
        state = replace(state, former=tuple(map(update, state.former)))
        return _abandoned(state) if state.id in ids else state

    for package in packages:
        hub.put_readme(Readme(package.id, ""), package)
    hub.update_state(name, lambda current: current and update(current))


def follow_abandonment(project: OpenProject) -> None:
    """Record in a project that its packages were deleted without it, if any were."""
    if _abandoned_outputs(project.realm, project.state()):
        for text in project.change(accept_abandonment):
            notify(text)


def accept_abandonment(draft: Draft) -> list[str]:
    """Like `follow_abandonment`, in a draft. Return a notice for each package."""
    outputs = _abandoned_outputs(draft.realm, draft)
    for output in outputs:
        draft.put(replace(output, state=_abandoned(output.state), upstream=()))
        if output.state.info.readme:
            draft.put(Readme(output.name, ""))
    return [
        f'Package "{output.state.name}" was deleted from another realm, or by the administrator.'
        for output in outputs
    ]


def _abandoned_outputs(realm: RealmStore, state: State) -> list[Output]:
    outputs = state.all(Output) if realm.hub.is_service else []
    shown = ((o, realm.hub.state_of(o.state.ref(0))) for o in outputs if not o.state.abandoned)
    return [output for output, there in shown if there and there.abandoned]


def _abandoned(state: PackageState) -> PackageState:
    return replace(
        state,
        abandoned=True,
        deleted=True,
        source_deleted=True,
        collected=((state.first, state.last),) if state.last >= state.first else (),
        condemned=(),
        about={},
        info=PackageInfo(),
        deprecation=None,
    )
