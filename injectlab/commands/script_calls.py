"""Reading a JSON script, and checking each call against the registry."""

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from injectlab.commands.registry import COMMANDS, Command, Parameter, letters
from injectlab.commands.values import from_json
from injectlab.errors import InputError, NotFoundError, not_found
from injectlab.wording import size

MAX_BYTES = 10**7

# Spellings that existing scripts use, where they are not a command's or a parameter's own.
_METHODS = {
    "InjectPackage": "inject",
    "GetDependencies": "deps",
    "ExcelDecode": "decode",
    "BulkBanding": "bulk_band",
    "CreateTableFromWorkbook": "load_workbook",
}
_KEYS = {
    "create_package": {
        "includeProjectMetadata": "metadata",
        "createMetafile": "metafile",
        "autoLock": "lock",
    },
    "inject": {
        "name": "ref",
        "includeProjectMetaData": "metadata",
        "errorOnMissingDataFiles": "require_data",
    },
    "verify_package": {"name": "ref"},
    "detach_table": {"table": "name"},
    "detach_package": {"package": "name"},
    "delete_dependencies": {"name": "names"},
}
_PROJECT_KEYS = ("targetProject", "project")


@dataclass(frozen=True)
class ScriptCall:
    """One checked call. `opens` is its `project`, and `target` the one that it acts on.

    `foreign` names the saved script that it is from, if someone other than the caller wrote that.
    """

    method: str
    command: Command
    arguments: dict[str, Any]
    opens: str | None
    target: str | None
    foreign: str | None = None


def method_name(command: str) -> str:
    return command.title().replace("_", "")


def is_json(calls: object) -> bool:
    return isinstance(calls, str) and calls.lstrip("\ufeff \t\r\n").startswith(("[", "{"))


def read_calls(calls: object) -> list[dict[str, Any]]:
    """The calls in a path, a JSON text, a dict or a list."""
    if isinstance(calls, str | os.PathLike):
        calls = _decoded(str(calls).encode() if is_json(calls) else _read(Path(calls).expanduser()))
    many: Sequence[Any] = calls if isinstance(calls, list | tuple) else [calls]
    for number, call in enumerate(many, 1):
        if not (isinstance(call, Mapping) and all(isinstance(key, str) for key in call)):
            raise InputError(f'Call {number} is {call!r:.60}, not an object with a "method".')
    return [dict(call) for call in many]


def check_call(call: Mapping[str, Any]) -> ScriptCall:
    """Match a call's method and keys, in any letter case, and check each value."""
    given: dict[str, tuple[str, Any]] = {}
    for key, value in call.items():
        if given.setdefault(letters(key), (key, value))[0] != key:
            raise InputError(f'It has the key "{key}" twice. Keep one.')
    method = given.pop("method", ("", None))[1]
    if not isinstance(method, str):
        raise InputError('It has no "method". Add one, such as "CreatePackage".')
    command = _command(method)
    target, opens = (
        from_json(Parameter(key, (str,)), given.pop(letters(key), ("", None))[1])
        for key in _PROJECT_KEYS
    )
    if command.name == "inject" and given.pop("sortmode", ("", 0))[1] != 0:
        raise InputError("sortMode is reserved, and must be 0.")

    parameters = command.parameters
    names = {**{name: name for name in parameters}, **_KEYS.get(command.name, {})}
    by_letters = {letters(key): parameters[name] for key, name in names.items()}
    arguments: dict[str, Any] = {}
    for folded, (key, value) in given.items():
        if parameter := by_letters.get(folded):
            arguments[parameter.name] = _value(parameter, key, value)
        elif (others := command.others) and folded == others.name and isinstance(value, Mapping):
            arguments[others.name] = {name: _value(others, name, v) for name, v in value.items()}
        else:
            known = [*map(_camel, names), *([command.others.name] if command.others else [])]
            hint = f"It takes {', '.join([*known, *_PROJECT_KEYS])}."
            raise InputError(str(not_found("key", key, known, where=method, next_step=hint)))
    for parameter in command.parameters.values():
        if parameter.required and parameter.name not in arguments:
            spelled = [key for key, name in names.items() if name == parameter.name]
            raise InputError(f'It lacks the key "{_camel(spelled[-1])}".')
    return ScriptCall(method, command, arguments, opens, target or opens)


def makes_project(command: Command, arguments: Mapping[str, Any]) -> bool:
    """Whether a command would create a missing project, or is a script in which one would."""
    if command.name == "run_script" and not arguments.get("dry_run"):
        calls = map(check_call, read_calls(arguments["calls"]))
        return any(call.command.name == "project" for call in calls)
    return command.name == "project" and bool(arguments.get("create", True))


def _command(method: str) -> Command:
    names = {**{method_name(name): name for name in COMMANDS}, **_METHODS}
    for spelled, name in names.items():
        if letters(spelled) == letters(method):
            return COMMANDS[name]
    raise not_found("method", method, names, where="injectlab")


def _value(parameter: Parameter, key: str, value: Any) -> Any:
    """Convert a JSON value. Other values can only come from Python; the command checks them."""
    if not isinstance(value, str | int | float | list | dict | None):
        return value
    try:
        return from_json(parameter, value)
    except InputError as error:
        raise InputError(str(error).replace(parameter.name, f'"{key}"', 1)) from None


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(map(str.title, rest))


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except (FileNotFoundError, IsADirectoryError):
        raise NotFoundError(
            f'"{path}" is neither a saved script, nor a file, nor JSON. %scripts lists saved ones.'
        ) from None


def _decoded(data: bytes) -> object:
    if len(data) > MAX_BYTES:
        raise InputError(f"The script is past the limit of {size(MAX_BYTES)}. Split it.")
    try:
        return json.loads(data)
    except RecursionError:
        raise InputError("The script is nested too deeply to be a list of calls.") from None
    except ValueError as error:
        raise InputError(f"The script is not valid JSON: {error}. Nothing was run.") from None
