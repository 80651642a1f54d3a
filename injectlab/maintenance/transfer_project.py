"""Giving a project to another owner.

The project is frozen and gets a second folder with hard links to its files. The first folder is
retired only once the hub points to the second. So consumers can read throughout, and running the
command again finishes an interrupted transfer.
"""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from injectlab.arguments import ProjectName, destructive
from injectlab.errors import AccessError, InputError, RefusedError, not_found
from injectlab.maintenance.admin import every_project, require_all_access
from injectlab.maintenance.doctor.republish import republish
from injectlab.results import Outcome
from injectlab.sharing.access import file_permissions
from injectlab.sharing.access.origins import stored_origins
from injectlab.sharing.access.owners import closed_to
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.projects import as_project, finish_deletion, output_names
from injectlab.store.access.users import People, check_user_name, covers, named, uid_of, user
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import copy_project
from injectlab.store.realm.names import check_folder_name, fold, package_owner
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import Item, ProjectRef
from injectlab.store.records.maintenance import ONLY, Arrival, Handover
from injectlab.store.records.packages import Input, Output, Pin
from injectlab.store.records.projects import Header
from injectlab.wording import count, quoted


@destructive
def transfer_project(
    realm: RealmStore,
    /,
    name: ProjectName,
    to: str,
    *,
    rename: str | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Give a project to another user, with its packages, its consumers and its own pins.

    No data is copied. Where users have their own Unix accounts, only root can do this. To load
    tables from a source into a project, use `transfer` instead.

    Args:
        name: The project, as owner/name.
        to: The new owner.
        rename: Its new name, if the new owner already has a project with this name.
        dry_run: Only say what would happen.

    Returns:
        An outcome whose notes say which groups and packages the new owner has no access to.

    Raises:
        AccessError: The caller is not root, or the account that all the realm's users share.
        NotFoundError: There is no such project.
        InputError: `to` is not a user, or `rename` is not a valid name.
        RefusedError: The new owner has a project of that name, is not in the realm's group, or may
            not read data that the project derived from a package. Also if another transfer of the
            project is unfinished, or `rename` is given for a container's project, or the
            project has published under a name such as alice/hw1.
    """
    require_all_access(realm, "transfer_project")
    project = _find(realm, name)
    state = project.state()
    target = replace(
        project.ref, owner=to, name=check_folder_name("project", rename or project.ref.name)
    )
    _check_target(project, target)
    notes = list(_access_notes(project, state, to))
    if not dry_run:
        if not state.get(Handover, ONLY):
            project.change(lambda draft: draft.put(Handover(ONLY, target)))
        _hand_over(project, target)
    packages = count(len(output_names(state)), "package")
    old, new = (f"{ref.owner}/{ref.name}" for ref in (project.ref, target))
    verb = "Would transfer" if dry_run else "Transferred"
    return Outcome(f'{verb} project "{old}" to "{new}", with its {packages} and all pins.', notes)


def _find(realm: RealmStore, name: str) -> OpenProject:
    projects = {f"{p.ref.owner}/{p.ref.name}": p for p in every_project(realm)}
    if project := projects.get(name if "/" in name else f"{realm.user}/{name}"):
        return project
    raise not_found("project", name, projects, where=str(realm), next_step="Write owner/name.")


def _check_target(project: OpenProject, target: ProjectRef) -> None:
    realm = project.realm
    try:
        uid = uid_of(check_user_name(target.owner, target.owner))
    except InputError:
        raise InputError(f"{target.owner!r} cannot name a user. Give their login name.") from None
    if realm.hub.is_service and target.owner != realm.user:
        raise RefusedError(
            f"A project on the hub service {realm.hub} stays with its first owner. Nothing was "
            f"changed. Have {target.owner} load its tables into a project of their own."
        )
    if realm.record.shared:
        _check_account(project, target.owner, uid)
    for other in (p.ref for p in every_project(realm)):
        if other.id == target.id and other not in (project.ref, target):
            raise RefusedError(
                f'A transfer between "{project.name}" and "{other.seen_by(realm.user)}" was '
                "interrupted. Run that one again first."
            )
    head = realm.project_store(target.owner, target.name).head()
    is_taken = head and not head.commit.header.deleted and head.commit.header.id != target.id
    if is_taken or (target.owner, fold(target.name)) == (project.ref.owner, fold(project.ref.name)):
        raise RefusedError(
            f'{target.owner} already has a project "{target.name}". Give another name with rename.'
        )
    names = {output.state.name for output in project.state().all(Output)}
    if reserved := sorted(n for n in names if package_owner(n) not in (None, target.owner)):
        raise RefusedError(
            f'Project "{project.name}" has published {quoted(reserved)}, which only '
            f"{project.ref.owner} can own. Nothing was changed. Have {target.owner} load its "
            "tables into a project of their own, and publish them from there."
        )
    held = stored_origins(project, project.state()) if realm.record.shared else ()
    if closed := closed_to(realm, [target.owner], held):
        raise RefusedError(
            f'Project "{project.name}" holds values derived from package '
            f"{quoted(ref.name for ref in closed)}, which {target.owner} may not read. Nothing "
            "was changed. Share that with them first, or choose someone who may."
        )
    if project.state().header.container and target.name != project.ref.name:
        raise RefusedError("A container's project is found by its name. Leave out rename.")


def _check_account(project: OpenProject, name: str, uid: int | None) -> None:
    """The new owner needs a Unix account, unless the realm's users share one."""
    realm = project.realm
    if uid is None:
        if uid_of(project.ref.owner) is not None:
            raise InputError(f'No Unix user "{name}". Give the login name of the new owner.')
    elif os.geteuid() not in (0, uid):
        raise AccessError(f"Only root can give files to {name}. Run this as root.")
    elif not covers(realm.members | {user(realm.admin)}, user(uid)):
        raise RefusedError(f"{name} is not in the group of the {realm}. Add them to it first.")


def _access_notes(project: OpenProject, state: State, to: str) -> Iterator[str]:
    realm = project.realm
    if (group := state.header.group) and not _includes(named([f"@{group}"]), to):
        yield f'{to} is not in the group "{group}", so the project becomes private.'
    inputs = [held.ref for held in state.all(Input) if held.listed]
    if closed := closed_to(realm, [to], inputs):
        yield f"{to} cannot read {quoted(closed)} until its owner shares it with them."


def _includes(people: People, name: str) -> bool:
    return (uid := uid_of(name)) is None or covers(people, user(uid))


def _hand_over(project: OpenProject, target: ProjectRef) -> None:
    realm, old, state = project.realm, project.store, State(project.head(), "")
    sync_hub(realm, old)
    realm.make_home(target.owner)
    new = realm.project_store(target.owner, target.name)
    _start_in_new_folder(project, state, new, target)
    for output in state.all(Output):
        if (current := realm.hub.state(output.state.name)) and current.id == output.name:
            copy_project.chown_package_to_root(realm.hub, current.name)
    republish(realm, new)
    file_permissions.restore_rights(as_project(realm, target.owner, new, _header(state, target)))

    gone = replace(state.header, deleted=True)
    copy_project.commit_full_state(old, state.base.revision, gone, realm.user, {})
    copy_project.leave_symlinks(old, new, gone.id)


def _start_in_new_folder(
    project: OpenProject, state: State, new: ProjectStore, target: ProjectRef
) -> None:
    """Start the project in its new folder, unless an earlier attempt has."""
    realm, header = project.realm, _header(state, target)
    head = new.head()
    if head is None or head.commit.header.deleted:
        if head:
            finish_deletion(realm, new)
        new.start(header, realm.user, after=head.revision if head else 0)
        head = new.head()
    if head and head.commit.header.id == target.id and not head.commit.index:
        copy_project.link_files(project.store, new, project.store.owners(state.header.group))
        items = copy_project.read_items(project.store, state.base)
        items |= copy_project.encode_items(
            [Arrival(ONLY, project.ref), *_readdress_items(state, target)]
        )
        del items[Handover.kind, ONLY]
        copy_project.commit_full_state(new, head.revision, header, realm.user, items)
    head = new.head()
    if not (head and head.commit.header.id == target.id and head.get(Arrival, ONLY)):
        raise RefusedError(
            f'Someone began to work in "{target.owner}/{target.name}" before {project} arrived '
            "there. Delete that project, and run this command again."
        )


def _header(state: State, target: ProjectRef) -> Header:
    group = state.header.group
    is_member = group and _includes(named([f"@{group}"]), target.owner)
    return replace(state.header, name=target.name, group=group if is_member else None)


def _readdress_items(state: State, target: ProjectRef) -> Iterator[Item]:
    for output in state.all(Output):
        yield replace(output, state=replace(output.state, source=target))
    for pin in state.all(Pin):
        yield replace(pin, consumer=target)
