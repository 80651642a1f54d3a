"""Rewriting a project's records on the hub, and detecting copies that must not do so."""

from functools import partial
from pathlib import Path

from msgspec.structs import replace

from injectlab.sharing.hub_sync import sync_hub
from injectlab.store.files.mounts import MountedFileLocator
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Output, PackageState


def republish(realm: RealmStore, store: ProjectStore) -> None:
    """Send all of a project's packages and pins to the hub again, whatever revision it has."""
    head = store.head()
    for output in head.changed_since(0, Output) if head else ():
        realm.hub.update_state(output.state.name, partial(_reset_revision, output.state))
    store.mark_synced(0)
    sync_hub(realm, store)


def original_elsewhere(realm: RealmStore) -> str | None:
    """The folder that the hub knows for this realm's id, if it is a different folder."""
    found = (
        realm.locator.locate(realm.id) if isinstance(realm.locator, MountedFileLocator) else None
    )
    return found if found and not Path(found).samefile(realm.root) else None


def why_not_original(project: OpenProject) -> str | None:
    """Explain why the project is a copy or out of date, if it is, compared with the hub."""
    realm = project.realm
    if original := original_elsewhere(realm):
        return (
            f"The {realm} is a copy of {original}, and has the same hub. Work in the original, or "
            "give the copy a hub of its own with %restore."
        )
    for output in project.state().all(Output):
        shown = realm.hub.state_of(output.state.ref(0))
        # Read the project after the hub, so a commit in between cannot make the hub look newer.
        if shown and shown.revision > project.head().revision:
            return (
                f'The hub knows a later state of project "{project.name}" than its folder holds, '
                "as after a copy from an older backup. Have the administrator run %rejoin."
            )
    return None


def _reset_revision(mine: PackageState, current: PackageState | None) -> PackageState | None:
    if current is None:
        return mine
    former = tuple(replace(s, revision=0) if s.id == mine.id else s for s in current.former)
    is_replaced = current.id == mine.id and (mine.abandoned or not current.abandoned)
    return replace(mine if is_replaced else current, former=former)
