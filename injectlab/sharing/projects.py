"""Opening, creating and listing projects."""

from collections.abc import Iterator
from contextlib import suppress

import polars as pl

from injectlab.errors import AccessError, InjectlabError, RefusedError, StorageError, not_found
from injectlab.notices import notify
from injectlab.results import TIME, listing
from injectlab.sharing.access.audiences import follow_origins
from injectlab.sharing.hub_sync import HubSync, sync_hub
from injectlab.sharing.packages.abandon import follow_abandonment
from injectlab.store.access.users import check_user_name
from injectlab.store.log.state import Snapshot, State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.names import check_folder_name, check_same_case
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef, new_id, now
from injectlab.store.records.packages import Input, Output, PackageState
from injectlab.store.records.projects import Header
from injectlab.store.records.tables import Table
from injectlab.tables.derived.repair import repair_formulas


def open_project(
    realm: RealmStore, name: str, *, create: bool = False, container: bool = False
) -> tuple[OpenProject, bool]:
    """Open `hw1` or `alice/hw1`, and finish any work that a crash interrupted.

    Return the project, and whether it was just created.
    """
    owner, slash, short = str(name).partition("/")
    owner, short = (check_user_name(owner, name), short) if slash else (realm.user, name)
    store = realm.project_store(owner, check_folder_name("project", short))
    try:
        head = _head(realm, store, owner)
    except PermissionError:
        raise AccessError(
            f'Project "{name}" is private to its owners. Ask them to do this or, to read its '
            "tables, inject one of its packages."
        ) from None
    if head and not head.commit.header.deleted:
        if create or head.commit.header.name == short:
            check_same_case("project", short, head.commit.header.name)
            project = as_project(realm, owner, store, head.commit.header)
            with suppress(InjectlabError):  # Local tables must open while the hub is down.
                sync_hub(realm, store)
                follow_abandonment(project)
                follow_origins(project)
            repair_formulas(project)
            return project, False
    elif head:
        finish_deletion(realm, store)
    if not create:
        known = [project.name for project in all_projects(realm)]
        hint = "%projects lists them, and create=True makes one."
        raise not_found("project", name, known, where=str(realm), next_step=hint)
    if owner != realm.user:
        raise RefusedError(f'No project "{name}", and only {owner} can create it. Use "{short}".')
    realm.make_home(owner)
    store = realm.project_store(owner, short)
    header = Header(new_id(), short, now(), container=container, formulas_trusted=True)
    if store.start(header, realm.user, after=head.revision if head else 0):
        return as_project(realm, owner, store, header), True
    return open_project(realm, name, create=True, container=container)


def open_source(realm: RealmStore, source: ProjectRef) -> OpenProject | None:
    """The project that a record points at, or None if it no longer exists."""
    if source.realm != realm.id:
        raise RefusedError(
            f'Project "{source.owner}/{source.name}" is in another realm. Run this command there.'
        )
    if not realm.locator.exists(source):
        return None
    head = realm.project_store(source.owner, source.name).head
    with suppress(PermissionError):  # Opening it gives the better message.
        if (last := head()) is None or last.commit.header.deleted:
            return None
    return open_project(realm, f"{source.owner}/{source.name}")[0]


def require_source(realm: RealmStore, package: PackageState) -> OpenProject:
    """Open the project that publishes a package, or refuse if it no longer exists."""
    if (source := open_source(realm, package.source)) is None:
        name = package.name
        raise RefusedError(f'The source of "{name}" is gone. %delete_package {name} removes it.')
    return source


def finish_deletion(realm: RealmStore, store: ProjectStore) -> None:
    """Tell the hub of a deleted project, and then remove its data."""
    sync_hub(realm, store)
    store.vacate()


def all_projects(realm: RealmStore) -> Iterator[OpenProject]:
    """Every project that the caller may open."""
    for owner, name in realm.project_folders():
        store = realm.project_store(owner, name)
        try:
            head = _head(realm, store, owner)
        except PermissionError:
            continue
        except (StorageError, OSError) as error:
            notify(f'Project "{owner}/{name}" is left out. {error}')
            continue
        if head and not head.commit.header.deleted:
            yield as_project(realm, owner, store, head.commit.header)


def projects(realm: RealmStore, /) -> pl.DataFrame:
    """List the projects that you can open, each with its input and output packages.

    Returns:
        One row per project, with its owner, role, number of tables, packages and last change.
    """
    rows = [
        (
            project.name,
            project.ref.owner,
            role(state),
            len(state.names(Table)),
            state.names(Input),
            output_names(state),
            state.header.locked,
            state.base.commit.time,
        )
        for project in all_projects(realm)
        if not (state := project.state()).header.container
    ]
    texts = dict.fromkeys(["name", "owner", "role"], pl.String)
    packages = dict.fromkeys(["inputs", "outputs"], pl.List(pl.String))
    return listing(
        rows, {**texts, "tables": pl.Int64, **packages, "locked": pl.Boolean, "updated": TIME}
    )


def output_names(state: State) -> list[str]:
    return [output.state.name for output in state.all(Output) if output.state.exists]


def role(state: State) -> str:
    """`native`, `consumer`, `source`, or `consumer and source`."""
    roles = {"consumer": state.names(Input), "source": output_names(state)}
    return " and ".join(name for name, packages in roles.items() if packages) or "native"


def _head(realm: RealmStore, store: ProjectStore, owner: str) -> Snapshot | None:
    """Read the project's latest snapshot. Raise PermissionError if it is another user's.

    When all users share a uid, file permissions protect nothing. This check prevents accidents.
    """
    head = store.head()
    is_private = head and owner != realm.user and not head.commit.header.group
    if is_private and realm.record.shared and realm.shares_uid:
        raise PermissionError
    return head


def as_project(realm: RealmStore, owner: str, store: ProjectStore, header: Header) -> OpenProject:
    """Wrap a store as a project. Unlike `open_project`, this writes nothing."""
    return OpenProject(realm, store, ProjectRef(realm.id, header.id, owner, header.name), HubSync())
