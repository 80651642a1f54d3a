"""Making a stored call's paths absolute, since a scheduler may start in any folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from injectlab.arguments import Role
from injectlab.commands.registry import Command
from injectlab.errors import AccessError
from injectlab.flows.chains.resolve import link
from injectlab.readers.patterns import absolute_location
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import approvals
from injectlab.store.records.tables import Table

# A colleague or a package could change a chain so that it writes to a path that it used to read,
# or takes a plain value for a path. So a task remembers which arguments are files.
_CHAIN_FILES = "files of chain"


def with_absolute_paths(
    project: OpenProject | None, command: Command, arguments: Mapping[str, Any], folder: str
) -> dict[str, Any]:
    """The arguments, with each relative path taken from `folder`."""

    def absolute(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(absolute, value))
        return absolute_location(value, folder) if isinstance(value, str) else value

    paths = {
        name
        for name, parameter in command.parameters.items()
        if Role.PATH in parameter.roles and parameter.takes(os.PathLike)
    }
    if command.name == "set_output_stage" and not Path(arguments["stage"]).suffix:
        paths.clear()  # It names a project.
    given = dict(arguments)
    if project and command.others and runs_chain(command):
        others = given.get(command.others.name, {})
        paths |= _check_chain_files(project, given["name"], given | others)
        given[command.others.name] = {
            k: absolute(v) if k in paths else v for k, v in others.items()
        }
    return {name: absolute(value) if name in paths else value for name, value in given.items()}


def runs_chain(command: Command) -> bool:
    """Whether it is up to a chain which of the command's arguments are paths."""
    return command.others is not None and Role.PATH in command.others.roles


def approve_chain_files(project: OpenProject, name: str) -> list[str]:
    """Let tasks use a chain with its present inputs and outputs. Return the outputs' names."""
    files = _, outputs = _chain_files(project, name)
    approvals.approve(project, _CHAIN_FILES, name, files)
    return outputs


def _check_chain_files(project: OpenProject, name: str, given: Mapping[str, Any]) -> set[str]:
    """The arguments of a chain that are files. An input may name a table instead."""
    files = inputs, outputs = _chain_files(project, name)
    if not approvals.is_as_first_seen(project, _CHAIN_FILES, name, files):
        raise AccessError(
            f'Chain "{name}" has other inputs or outputs than when its task was scheduled. Look '
            "at it with %show_component, then use %schedule again."
        )
    tables = project.state().names(Table)
    return {*outputs, *(key for key in inputs if given.get(key) not in tables)}


def _chain_files(project: OpenProject, name: str) -> tuple[list[str], list[str]]:
    component = link(project.state(), name).component
    return ["input", *component.inputs], ["output", *component.outputs]
