"""Which commands a task may call, and how its stored call is checked and made."""

import inspect
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from injectlab.arguments import Role
from injectlab.commands import scripts
from injectlab.commands.paths import approve_chain_files, runs_chain, with_absolute_paths
from injectlab.commands.registry import COMMANDS, Command
from injectlab.commands.session import Session
from injectlab.commands.values import from_json
from injectlab.errors import InjectlabError, InputError, not_found
from injectlab.flows.products.sync import run_triggered, sync_product
from injectlab.flows.scheduling.tasks import is_task_approved, unapproved_error
from injectlab.sharing.projects import open_project
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import approvals
from injectlab.store.records.tasks import Task
from injectlab.wording import quoted

# These act within the project, so any of its owners may schedule them, unless given a path.
_OPEN_TO_ALL = (
    *("compact", "create_package", "distribute", "import_metadata"),
    *("refresh", "run_pipeline", "sync", "transfer"),
)
SCHEDULABLE = sorted([*_OPEN_TO_ALL, "gc", "load_table", "run_chain", "run_script"])

# In a task these do not start other tasks, and the history names the trigger as the cause.
_TASK_FORMS: Mapping[str, Any] = {"sync": sync_product, "run_pipeline": run_triggered}


def needs_approval(command: str, arguments: Mapping[str, Any]) -> bool:
    """Whether the call could reach beyond the project, with the rights of whoever runs it."""
    if command not in _OPEN_TO_ALL:
        return True
    parameters = COMMANDS[command].parameters
    return any(Role.PATH in parameters[name].roles for name in arguments if name in parameters)


def prepare_call(
    project: OpenProject, name: str, command: str, given: dict[str, Any], folder: str | None
) -> str | None:
    """Check a call that is to be stored. If it needs approval, return the folder of its paths."""
    _, arguments = _bind(command, given)
    if not needs_approval(command, given):
        return None
    approvals.require_owner(project, f"Scheduling {command} with these arguments")
    folder = folder or str(Path.cwd())
    if command == "run_script":
        for call in scripts.check_script(project, arguments["calls"], folder):
            if call.target and runs_chain(call.command):
                with suppress(InjectlabError):  # An earlier call may make the chain.
                    target, _ = open_project(project.realm, call.target)
                    approve_chain_files(target, call.arguments["name"])
    if command == "run_chain":
        outputs = approve_chain_files(project, arguments["name"])
        if not any(map(given.get, outputs)):
            raise InputError(f'Task "{name}" would write nothing. Give the chain an output=.')
    return folder


def make_call(project: OpenProject, task: Task) -> object:
    """Run a stored call. It is checked again, as anyone with write access can edit the record."""
    command, arguments = _bind(task.command, task.arguments)
    if needs_approval(task.command, task.arguments) and not is_task_approved(project, task):
        raise unapproved_error(task)
    with approvals.unattended():
        if function := _TASK_FORMS.get(command.name):
            return function(project, **arguments)
        if command.name == "run_script":
            return scripts.run(project.realm, project, folder=task.folder, **arguments)
        if task.folder:
            arguments = with_absolute_paths(project, command, arguments, task.folder)
        return Session.around(project.realm, project).run(command, arguments)


def _bind(name: str, given: Mapping[str, Any]) -> tuple[Command, dict[str, Any]]:
    """The command, and the stored values as its parameters take them."""
    if name not in SCHEDULABLE:
        hint = f"There are {quoted(SCHEDULABLE, most=20)}. A saved script can call the others."
        raise not_found("command", name, SCHEDULABLE, where="those for tasks", next_step=hint)
    command = COMMANDS[name]
    own = inspect.signature(command.function).parameters
    parameters = {
        key: parameter
        for key, parameter in command.parameters.items()
        if key in own or not command.wider
    }
    others = {key: value for key, value in given.items() if key not in parameters}
    missing = [key for key, p in parameters.items() if p.required and key not in given]
    if missing or (others and not command.others):
        fault = f"it lacks {quoted(missing)}" if missing else f"{quoted(others)} is unexpected"
        takes = quoted(parameters, most=30) or "no arguments"
        raise InputError(f"A task cannot call {name} this way: {fault}. It takes {takes}.")
    arguments = {key: from_json(parameters[key], given[key]) for key in given if key in parameters}
    return command, arguments | ({command.others.name: others} if command.others else {})
