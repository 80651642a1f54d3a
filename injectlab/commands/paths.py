"""Making a stored call's paths absolute, since a scheduler may start in any folder."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_origin

from injectlab.arguments import Role
from injectlab.commands.registry import Command
from injectlab.flows.chains.resolve import link
from injectlab.readers.patterns import absolute_location
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.tables import Table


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
        if Role.PATH in parameter.roles and os.PathLike in map(get_origin, parameter.types)
    }
    if command.name == "set_output_stage" and not Path(arguments["stage"]).suffix:
        paths.clear()  # It names a project.
    given = dict(arguments)
    if project and command.others and Role.PATH in command.others.roles:
        others = given.get(command.others.name, {})
        paths |= _chain_files(project, given["name"], given | others)
        given[command.others.name] = {
            k: absolute(v) if k in paths else v for k, v in others.items()
        }
    return {name: absolute(value) if name in paths else value for name, value in given.items()}


def chain_ports(project: OpenProject, name: str) -> tuple[list[str], list[str]]:
    """The names under which a chain takes what it reads, and the files that it writes."""
    component = link(project.state(), name).component
    return ["input", *component.inputs], ["output", *component.outputs]


def _chain_files(project: OpenProject, name: str, given: Mapping[str, Any]) -> set[str]:
    """The arguments of a chain that are files. An input may name a table instead."""
    inputs, outputs = chain_ports(project, name)
    tables = project.state().names(Table)
    return {*outputs, *(key for key in inputs if given.get(key) not in tables)}
