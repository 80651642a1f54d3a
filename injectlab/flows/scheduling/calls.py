"""Which command calls may be stored in a task, and making them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, get_args

import msgspec

from injectlab.arguments import Role
from injectlab.errors import InputError, not_found, refuse_passwords
from injectlab.store.log.transactions import OpenProject
from injectlab.wording import quoted

Commands: TypeAlias = Mapping[str, Callable[..., Any]]
"""The commands that a task may call, by name. Each takes the open project first."""

MAX_BYTES = 100_000


def check_call(commands: Commands, command: str, arguments: Mapping[str, Any]) -> None:
    """Refuse an unknown command, arguments that do not fit, and any that could name a file."""
    if command not in commands:
        hint = f"There are {quoted(commands, most=20)}."
        raise not_found("command", command, commands, where="those for tasks", next_step=hint)
    signature = inspect.signature(commands[command])
    try:
        signature.bind(None, **arguments)
    except TypeError as error:
        takes = quoted(list(signature.parameters)[1:]) or "no arguments"
        raise InputError(
            f"A task cannot call {command} this way: {error}. It takes {takes}."
        ) from None
    for name in arguments:
        parameter = signature.parameters.get(name) or list(signature.parameters.values())[-1]
        if _may_be_path(parameter.annotation):
            raise InputError(
                f'A task cannot give "{name}" to {command}, as it can name a file or a server. '
                "Leave it out."
            )


def call(
    project: OpenProject, commands: Commands, command: str, arguments: Mapping[str, Any]
) -> Any:
    """Run a stored call. It is checked again, as anyone with write access can edit the record."""
    check_call(commands, command, arguments)
    return commands[command](project, **arguments)


def to_json_values(values: Mapping[str, Any], what: str) -> dict[str, Any]:
    """The values as JSON gives them back, so that they mean the same before and after a commit."""
    try:
        if len(text := msgspec.json.encode(dict(values))) > MAX_BYTES:
            raise ValueError(f"they take more than {MAX_BYTES:,} bytes")
        stored = msgspec.json.decode(text, type=dict[str, Any])
    except (TypeError, ValueError, RecursionError) as error:
        raise InputError(
            f"The {what} cannot be stored: {error}. Give text, numbers and lists of them."
        ) from None
    refuse_passwords(stored, what)
    return stored


def _may_be_path(annotation: object) -> bool:
    return annotation is Role.PATH or any(map(_may_be_path, get_args(annotation)))
