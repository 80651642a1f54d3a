"""Opening a realm, a project or a package to other people."""

import os

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Names, PackageName
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError
from injectlab.results import Outcome, listing
from injectlab.sharing.access import file_permissions
from injectlab.sharing.access.audiences import apply_audience, describe_audience, follow_origins
from injectlab.sharing.access.narrowing import close_downstream
from injectlab.sharing.access.origins import check_new_group
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.packages.lookup import find_state, resolve_ref
from injectlab.sharing.projects import all_projects, open_source
from injectlab.store.access.permissions import folder_owner
from injectlab.store.access.users import covers, gid_of, named, user
from injectlab.store.files.mounts import read_record
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import create
from injectlab.store.realm.package_rights import package_rights
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Output, PackageState, Pin


def set_up(path: str | os.PathLike[str], shared: bool, group: str | None, hub: str | None) -> str:
    """Make a realm, or open a private one to others. Return what was done, in words."""
    root = create.absolute(path)
    group = _group_name(group) if group is not None else None
    shared = shared or group is not None
    if read_record(root) is None:
        default = None if shared else create.default_hub()
        record = create.new_record(create.hub_location(hub) if hub else default)
        create.create_realm(root, replace(record, shared=shared, group=group))
        return f"Made realm {root} for {RealmStore(root).record.members_in_words}."

    realm = RealmStore(root, hub, create=True)
    if (realm.record.shared, realm.record.group) == (shared, group):
        return f"The {realm} is already set up for {realm.record.members_in_words}."
    if realm.record.shared or not realm.is_admin:
        raise RefusedError(
            f"The {realm} is already set up for {realm.record.members_in_words}, and its "
            "packages went to them. Nothing was changed. Make a new realm for other people."
        )
    realm.configure(create.lay_out(root, replace(realm.record, shared=True, group=group)))
    for project in all_projects(realm):
        _convert_to_shared(project)
    return f"Opened the {realm}, and its packages, to {realm.record.members_in_words}."


def share_package(realm: RealmStore, /, name: PackageName, share_with: Names) -> Outcome:
    """Change who may read a package, all its versions included. It takes effect at once.

    Packages that draw on it are narrowed too. Those whose files only their own owners can close
    are listed.

    Args:
        name: The package. A deleted one whose name is in use again goes by a version, as name@3.
        share_with: The users and @groups that may read it, or "*" for everyone in the realm.

    Returns:
        The new audience. Its `details` list the derived packages that are still open more widely.

    Raises:
        NotFoundError: The package or its source project does not exist.
        InputError: A name is not a user or group.
        AccessError: The package's source project is not yours.
        RefusedError: The audience cannot be enforced, or is wider than that of the data's origin.
    """
    state = _find_any(realm, name)

    def edit(draft: Draft) -> PackageState:
        output, _ = apply_audience(draft, draft.require(Output, state.id), [], share_with)
        draft.put(output)
        file_permissions.check_enforceable(draft, [output.state])
        return output.state

    if (source := open_source(realm, state.source)) is None:
        raise NotFoundError(f'The source of package "{name}" is gone, and its data with it.')
    audience = source.change(edit).audience
    sync_hub(realm, source.store)  # Finishes an earlier attempt that stopped after its commit.
    still_open = close_downstream(realm, replace(state, audience=audience))
    columns = dict.fromkeys(["package", "owner", "open_to"], pl.String)
    return Outcome(
        f'Package "{name}" is open to {describe_audience(audience, realm)}.',
        list(map(str, still_open)),
        listing([each[:3] for each in still_open], columns),
    )


def share_project(project: OpenProject, /, group: str | None = None) -> Outcome:
    """Let a Unix group own this project with you: its members can do in it all that you can.

    Args:
        group: A group that you are in. Leave it out to make the project private again.

    Returns:
        A confirmation, with the name under which members open the project.

    Raises:
        InputError: There is no such Unix group.
        AccessError: You are not the project's owner or root.
        RefusedError: The realm is private, the owner is not in the group, or the project holds data
            that the group may not read.
    """
    realm = project.realm
    name = _group_name(group) if group is not None else None
    _check_may_share(project, name)

    def edit(draft: Draft) -> None:
        draft.header = replace(draft.header, group=name)
        check_new_group(draft)
        if name:
            file_permissions.check_enforceable(draft, [o.state for o in draft.all(Output)])

    project.change(edit)
    file_permissions.restore_rights(project)
    if name is None:
        return Outcome(f'Project "{project.name}" is private to {project.ref.owner}.')
    opened_as = f"{project.ref.owner}/{project.ref.name}"
    return Outcome(f'Members of "{name}" in the {realm} can now open this project as {opened_as}.')


def _find_any(realm: RealmStore, ref: str) -> PackageState:
    """The package that has a name, or the deleted namesake that had a version."""
    name, number = resolve_ref(realm, ref)
    state = find_state(realm, name, deleted=True)
    if number is None:
        return state
    for old in state.former:
        if number in old.numbers:
            return old
    raise InputError(f'All versions of "{name}" have one audience. Leave out @{number}.')


def _check_may_share(project: OpenProject, group: str | None) -> None:
    realm, uid = project.realm, project.store.owners(None).uid
    if realm.hub.is_service:
        raise RefusedError(
            f"A project on the hub service {realm.hub} has one owner. Publish its tables to the "
            "group with %create_package."
        )
    if not realm.record.shared:
        raise RefusedError(
            f"The {realm} is private, so nobody else can enter it. Open it to others with: "
            f"injectlab init {realm.root} --shared"
        )
    if os.geteuid() not in (0, uid):
        raise AccessError(f"Only {project.ref.owner} can change who owns {project}. Ask them.")
    if group and not covers(named([f"@{group}"]), user(uid)):
        raise RefusedError(
            f'{project.ref.owner} is not in the group "{group}", and so could not read what its '
            "members write. Choose another group."
        )
    if group != project.state().header.group and os.geteuid() != 0:
        for output in project.state().all(Output):
            for path, _ in package_rights(realm.hub, output.state):
                if folder_owner(path) not in (None, uid):
                    raise RefusedError(
                        f'A colleague first published "{output.state.name}", and so owns its '
                        "folder on the hub. Nothing was changed. Ask root to run this command."
                    )


def _convert_to_shared(project: OpenProject) -> None:
    """Give a project of a realm that was private the layout and rights of a shared one."""
    follow_origins(project)
    for pin in project.state().all(Pin):
        project.realm.hub.put_pin(pin)
    file_permissions.restore_rights(project)


def _group_name(group: str) -> str:
    if gid_of(name := str(group).removeprefix("@")) is None:
        raise InputError(f'No Unix group "{name}". The command id lists those that you are in.')
    return name
