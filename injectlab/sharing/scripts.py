"""Keeping JSON scripts in a project, and sharing them on the hub."""

from contextlib import suppress
from functools import partial
from typing import Any

import msgspec
import polars as pl

from injectlab.errors import InputError, RefusedError, not_found, refuse_passwords
from injectlab.results import Outcome, listing
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.names import check_folder_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.scripts import Script
from injectlab.store.records.tasks import Task
from injectlab.wording import count


def save(project: OpenProject, name: str, calls: list[dict[str, Any]], share: bool) -> Outcome:
    realm = project.realm
    try:
        stored = msgspec.json.decode(msgspec.json.encode(calls))
    except TypeError as error:
        raise InputError(f"A saved script holds only JSON, and no frame. {error}.") from None
    refuse_passwords(stored, "script")
    script = Script(check_folder_name("script", name), stored, realm.user)
    if share:
        _own_shared(realm, name)
        realm.hub.put_script(name, script)
    else:
        project.change(partial(_put, script=script))
        approvals.approve_if_possible(project, Script.kind, name, script.calls)
    place = "on the hub" if share else f'in project "{project.name}"'
    return Outcome(f'Saved script "{name}" ({count(len(calls), "call")}) {place}.')


def scripts(project: OpenProject, /) -> pl.DataFrame:
    """List the project's scripts, and those that are shared on the hub.

    Returns:
        One row per script: its name, place (`project` or `hub`), author and calls as JSON.
    """
    hub = project.realm.hub
    shared = filter(None, (hub.script(name) for name in hub.scripts()))
    rows = [
        (script.name, place, script.author, msgspec.json.encode(script.calls).decode())
        for place, found in [("project", project.state().all(Script)), ("hub", shared)]
        for script in found
    ]
    return listing(rows, dict.fromkeys(["name", "place", "author", "calls"], pl.String))


def drop_script(project: OpenProject, /, name: str, *, shared: bool = False) -> Outcome:
    """Remove a saved script.

    Args:
        name: The script.
        shared: Remove your script of that name from the hub, not from the project.

    Returns:
        A confirmation.

    Raises:
        NotFoundError: There is no such script.
        RefusedError: The shared script belongs to another user.
        AccessError: A task runs the script, and the project is a colleague's.
    """
    realm = project.realm
    if not shared:
        project.change(partial(_remove, name=name))
        approvals.revoke(project, Script.kind, name)
    elif _own_shared(realm, check_folder_name("script", name)):
        realm.hub.put_script(name, None)
    else:
        raise not_found("script", name, realm.hub.scripts(), where="the hub")
    return Outcome(f'Dropped script "{name}".')


def find_script(
    realm: RealmStore, project: OpenProject | None, name: str
) -> tuple[Script, bool] | None:
    """The project's script of this name, or else the hub's, and whether the caller approved it."""
    if project and (script := project.state().get(Script, name)):
        return script, approvals.is_approved(project, Script.kind, name, script.calls)
    if not name.endswith(".json"):  # A file is never shadowed by the hub.
        with suppress(InputError):
            if script := realm.hub.script(check_folder_name("script", name)):
                return script, False
    return None


def _put(draft: Draft, script: Script) -> None:
    _check_may_change(draft, script.name)
    draft.put(script)


def _remove(draft: Draft, name: str) -> None:
    _check_may_change(draft, draft.require(Script, name).name)
    draft.remove(Script, name)


def _check_may_change(draft: Draft, name: str) -> None:
    for task in draft.all(Task):
        if task.command == "run_script" and task.arguments.get("calls") == name:
            action = f'Changing script "{name}", which task "{task.name}" runs,'
            approvals.require_owner(draft.project, action)


def _own_shared(realm: RealmStore, name: str) -> Script | None:
    script = realm.hub.script(name)
    if script and script.author != realm.user:
        raise RefusedError(f'The shared script "{name}" is {script.author}\'s. Use another name.')
    return script
