"""Tying a workspace to an output stage, which gives it its distribution process."""

import re
from zoneinfo import ZoneInfo

import polars as pl

from injectlab.arguments import Names, ProjectName, listed
from injectlab.errors import InputError, RefusedError, not_found
from injectlab.flows.distribution.stage_location import StageArgument, locate
from injectlab.results import Outcome, listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.realm.tasks import declare_task, forget_tasks
from injectlab.store.realm.workspace_registry import WorkspaceRegistry
from injectlab.store.records.workspaces import PROCESS, Delivery, Process, Registration


def set_output_stage(
    project: OpenProject,
    /,
    stage: StageArgument,
    client_id: str | None = None,
    prefix: str | None = None,
    product: str = "default",
    *,
    schema: str | None = None,
    time_zone: str = "UTC",
    common: Names | None = None,
) -> Outcome:
    """Say where the workspace's rows come from. This creates "Automated Data Distribution".

    You become the workspace's operator: only you can distribute to it, and only as set here.

    Args:
        stage: A project, a package as name@3 or name@latest, a SQLite file or a PostgreSQL URI. A
            password is never stored.
        client_id: Whose rows it gets: up to 255 ASCII letters, digits and underscores.
        prefix: What the names of the stage's tables and views begin with, in any letter case.
        product: The set of workspaces that are served together. A client id is unique in it.
        schema: The schema in PostgreSQL. By default, the connection's own.
        time_zone: That of the stage's times which have none, such as Europe/Prague.
        common: Tables that are for every client, although a column looks like a client id.

    Returns:
        An outcome that names the stage and the client.

    Raises:
        InputError: The stage, the client id or the time zone is not valid.
        NotFoundError: There is no project or package version of that name.
        RefusedError: Another workspace of the product has this client id, or the version is
            yanked or invalid.
    """
    realm = project.realm
    _check_client_id(client_id)
    _check_time_zone(time_zone)
    registry = WorkspaceRegistry(realm, product)
    place, notes = locate(project, stage, schema)
    process = Process(
        PROCESS,
        place,
        realm.user,
        registry.product,
        client_id,
        prefix or "",
        time_zone,
        listed(common),
    )

    def edit(draft: Draft) -> Process | None:
        old = draft.get(Process, PROCESS)
        draft.put(process)
        declare_task(draft, PROCESS, "distribute", {})
        return old

    before = registry.get(project.ref.id)
    registry.register(Registration(project.ref, process))
    try:
        old = project.change(edit)
    except BaseException:
        registry.restore(project.ref.id, before)
        raise
    if old and old.product != process.product:
        WorkspaceRegistry(realm, old.product).restore(project.ref.id, None)
    if old and old.client_id not in (None, client_id) and project.state().names(Delivery):
        notes.append(f'It has the rows of client "{old.client_id}" until its next distribution.')
    whose = f' as client "{client_id}"' if client_id else ""
    return Outcome(
        f'Workspace "{project.name}" is fed from {place}{whose}. Run its process "{PROCESS}" '
        "with %distribute, or %schedule it.",
        notes,
    )


def remove_output_stage(project: OpenProject, /) -> Outcome:
    """Stop distributing to the workspace, and free its client id. Its tables and model stay.

    Returns:
        An outcome that confirms the change.

    Raises:
        RefusedError: The workspace has no output stage.
    """

    def edit(draft: Draft) -> Process:
        process = process_of(draft)
        draft.remove(Process, PROCESS)
        forget_tasks(draft, "distribute", {})
        return process

    process = project.change(edit)
    WorkspaceRegistry(project.realm, process.product).restore(project.ref.id, None)
    return Outcome(f'Workspace "{project.name}" is no longer fed from {process.stage}.')


def release_workspace(realm: RealmStore, /, name: ProjectName, product: str = "default") -> Outcome:
    """Stop serving a workspace and free its client id, even if you can no longer open it.

    Args:
        name: The workspace.
        product: The set of workspaces that it is in.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: You serve no such workspace in the product.
    """
    registry = WorkspaceRegistry(realm, product)
    served = {entry.workspace.seen_by(realm.user): entry.workspace for entry in registry.all()}
    if name not in served:
        hint = "%workspaces lists them."
        raise not_found("workspace", name, served, where=f'product "{product}"', next_step=hint)
    registry.restore(served[name].id, None)
    return Outcome(f'Workspace "{name}" is no longer served.')


def workspaces(realm: RealmStore, /, product: str = "default") -> pl.DataFrame:
    """List the workspaces that you distribute to, each with its client id and output stage.

    Args:
        product: The set of workspaces.

    Returns:
        One row per workspace, with its client id, stage, prefix and time zone.
    """
    rows = [
        (entry.workspace.seen_by(realm.user), p.client_id, str(p.stage), p.prefix, p.time_zone)
        for entry in WorkspaceRegistry(realm, product).all()
        for p in [entry.process]
    ]
    names = ["workspace", "client_id", "stage", "prefix", "time_zone"]
    return listing(rows, dict.fromkeys(names, pl.String))


def process_of(state: State) -> Process:
    if process := state.get(Process, PROCESS):
        return process
    raise RefusedError(f"The {state.where} has no output stage. Use %set_output_stage first.")


def _check_client_id(client_id: object) -> None:
    is_valid = isinstance(client_id, str) and re.fullmatch(r"\w{1,255}", client_id, re.ASCII)
    if not (client_id is None or is_valid):
        raise InputError(
            f"{client_id!r:.80} cannot be a client id. Use text of 1 to 255 characters, all ASCII "
            "letters, digits or underscores."
        )


def _check_time_zone(name: str) -> None:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, TypeError, OSError):
        raise InputError(
            f"{name!r} is not a time zone. Use a name such as UTC or Europe/Prague."
        ) from None
