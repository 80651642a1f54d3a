"""Running a command for an HTTP client, who may name no file and no server."""

from typing import Any

import msgspec
import polars as pl

from injectlab.arguments import Role
from injectlab.commands.encoding import to_json
from injectlab.commands.registry import REALM_COMMANDS, Command, Parameter, find_command
from injectlab.commands.script_calls import check_call
from injectlab.commands.scripts import checked_calls
from injectlab.commands.session import Session, Unconfirmed
from injectlab.commands.values import from_json
from injectlab.errors import AccessError, InputError, RefusedError, not_found
from injectlab.notices import listening
from injectlab.project import Project
from injectlab.realm import Realm
from injectlab.results import Results
from injectlab.sharing.projects import open_project
from injectlab.store.realm.approvals import requested_by

MAX_ROWS = 100_000


class CommandRequest(msgspec.Struct, forbid_unknown_fields=True):
    """Without `yes`, a destructive command only says what it would do."""

    arguments: dict[str, Any] = {}
    project: str | None = None
    yes: bool = False


def run(realm: Realm, name: str, body: bytes) -> bytes:
    """The JSON of the command's `result`, its `notices`, and whether it was `confirmed`."""
    request, command = _decode_request(body), find_command(name)
    if request.project is None:
        command = REALM_COMMANDS.get(command.name, command)
    _check_served(command)
    given = request.arguments
    if command.name == "run_chain":
        command, given = find_command("apply_chain"), _as_content(given)
    arguments = _arguments(command, given)
    session = Session.on(realm)
    notices: list[str] = []
    with listening(notices.append), requested_by("an HTTP request"):
        if request.project is not None:  # Not by `realm.project`: a dry run must move no pin.
            session.project = Project(open_project(realm._store, request.project)[0])
        result = session.run(command, arguments, confirmed=request.yes)
    if isinstance(result, Unconfirmed):
        return to_json({"result": result.preview, "confirmed": False, "notices": notices})
    return to_json({"result": _limit_rows(result), "confirmed": True, "notices": notices})


def _decode_request(body: bytes) -> CommandRequest:
    try:
        return msgspec.json.decode(body or b"{}", type=CommandRequest)
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(
            f'The request cannot be read: {error}. Send {{"project": ..., "arguments": {{...}}}}.'
        ) from None


def _check_served(command: Command) -> None:
    """Refuse class methods (another realm), `scheduler` (endless) and `to_pandas` (not JSON)."""
    if command.scope == "class" or command.name in ("scheduler", "to_pandas"):
        raise AccessError(f"{command.name} is not served over HTTP. Run it in a notebook.")


def _as_content(given: dict[str, Any]) -> dict[str, Any]:
    """Only a chain knows which of its parameters are files. `apply_chain` takes none as a path."""
    if given.get("output") is not None:
        raise _refusal("output")
    own = {key: given[key] for key in ("name", "input") if key in given}
    return own | {"parameters": {key: value for key, value in given.items() if key not in own}}


def _arguments(command: Command, given: dict[str, Any]) -> dict[str, Any]:
    arguments = {}
    for name, value in given.items():
        if (parameter := command.parameters.get(name, command.others)) is None:
            raise InputError(
                str(not_found("argument", name, command.parameters, where=command.name))
            )
        if command.name == "run_script" and name == "calls" and isinstance(value, list | dict):
            arguments[name] = _calls_without_paths(value)
        elif Role.PATH in parameter.roles:
            arguments[name] = _value_without_path(name, parameter, value)
        else:
            arguments[name] = from_json(parameter, value)
    for parameter in command.parameters.values():
        if parameter.required and parameter.name not in arguments:
            raise InputError(f'{command.name} needs the argument "{parameter.name}". Add it.')
    return arguments


def _calls_without_paths(given: object) -> list[dict[str, Any]]:
    """A script that is written out in the request, if none of its calls could name a file."""
    calls = checked_calls(given)
    for call in map(check_call, calls):
        _check_served(call.command)
        for name, value in call.arguments.items():
            parameter = call.command.parameters.get(name, call.command.others)
            if value is not None and (parameter is None or Role.PATH in parameter.roles):
                raise _refusal(name)
    return calls


def _value_without_path(name: str, parameter: Parameter, value: Any) -> Any:
    """For a parameter that may name a file, a value that cannot: rows or a flag."""
    if value is None or isinstance(value, bool):
        return from_json(parameter, value)
    takes_frame = Role.VALUE in parameter.roles and {Any, pl.DataFrame} & set(parameter.types)
    if not (takes_frame and isinstance(value, list) and all(isinstance(v, dict) for v in value)):
        raise _refusal(name)
    try:
        return pl.DataFrame(value, infer_schema_length=None)
    except (TypeError, OverflowError, pl.exceptions.PolarsError) as error:
        raise InputError(f'The rows of "{name}" do not make a table: {error}') from None


def _refusal(name: str) -> AccessError:
    return AccessError(
        f'"{name}" could name a file or a server, which is not accepted over HTTP. Send a list of '
        "rows where a table is wanted, or run the command in a notebook or a terminal."
    )


def _limit_rows(result: object) -> object:
    """A whole table must not end up in the server's memory."""
    if isinstance(result, Results):
        return list(map(_limit_rows, result))
    if not isinstance(result, pl.LazyFrame):
        return result
    rows = result.head(MAX_ROWS + 1).collect()
    if rows.height > MAX_ROWS:
        raise RefusedError(
            f"The result has more than {MAX_ROWS:,} rows, which is too many for one response. "
            "Use query with a LIMIT, or the command line."
        )
    return rows
