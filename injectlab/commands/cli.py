"""`injectlab <command>`."""

import io
import os
import re
import sys
from collections.abc import Sequence
from functools import partial
from importlib import import_module
from typing import Any

import polars as pl

from injectlab import display
from injectlab.api.binding import command_scope
from injectlab.arguments import Role
from injectlab.commands import overview
from injectlab.commands.encoding import to_json
from injectlab.commands.helptext import help_text, usage
from injectlab.commands.parsing import HELP, PROJECT, YES, UsageError, missing, parse
from injectlab.commands.registry import COMMANDS, Command, Parameter, find_command
from injectlab.commands.session import Session, Unconfirmed
from injectlab.commands.tokenize import from_argv
from injectlab.errors import InjectlabError, NotFoundError
from injectlab.notices import listening
from injectlab.realm import Realm
from injectlab.results import result_text, succeeded
from injectlab.tables.export.cells import as_cells

OK, FAILED, MISUSED, UNCONFIRMED, INTERRUPTED = 0, 1, 2, 3, 130

_COMMON = [PROJECT, YES, HELP, Parameter("realm", (str,)), Parameter("hub", (str,))]
_COMMON += [Parameter("json", (bool,))]
_COMMON_HELP = {
    "-p, --project NAME": "The project. Default: INJECTLAB_PROJECT.",
    "--realm PATH": "The realm. Default: INJECTLAB_REALM, then the setting Injectlab.realm.",
    "--hub PATH": "The realm's hub, if it is a shared one.",
    "--json": "Print the result, or the error, as JSON.",
}


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        with listening(lambda text: _say(f"Notice: {text}")), command_scope():
            return _run(words, as_json)
    except InjectlabError as error:
        if isinstance(error.__cause__, BrokenPipeError):  # As after `| head`.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return OK
        if as_json:
            print(to_json({"error": str(error), "kind": type(error).__name__}).decode())
        _say(f"Error: {error}")
        return MISUSED if isinstance(error, UsageError) else FAILED
    except KeyboardInterrupt as interrupt:
        _say(str(interrupt) or "Interrupted.")
        return INTERRUPTED


def _run(words: list[str], as_json: bool) -> int:
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    if words[:1] in (["serve"], ["serve-token"], ["serve-delete"]):
        import_module("injectlab.service.cli").main(words)  # The layer above, loaded by name.
        return OK
    if words[:1] == ["topics"]:
        print(_topics([word for word in words[1:] if not word.startswith("-")]))
        return OK
    if (command := _take_command(words)) is None:
        print(_version() if "--version" in words else _overview())
        return OK if words else MISUSED
    prefix = f"injectlab {_spelled(command.name)}"
    parsed = parse(command, from_argv(words), _COMMON)
    if parsed.common.get("help"):
        print(_for_shell(help_text(command, prefix, _COMMON_HELP)))
        return OK
    body = command.body
    unnamed = "-" if body and body.required and not sys.stdin.isatty() else None
    if body and parsed.arguments.get(body.name, unnamed) == "-":
        parsed.arguments[body.name] = sys.stdin.read()
    is_quiet = _connect_streams(command, parsed.arguments, as_json)
    if lacking := missing(command, parsed):
        raise UsageError(f"{lacking[0].name.upper()} is missing. Usage: {usage(command, prefix)}")

    options = parsed.common
    session = Session(partial(Realm, options.get("realm"), options.get("hub")))
    project = options.get("project")
    if not (project or command.needs_realm(parsed.arguments)):
        project = os.environ.get("INJECTLAB_PROJECT")
    result = session.run(
        command, parsed.arguments, project=project, confirmed=options.get("yes", False)
    )
    if as_json:
        print(to_json(result).decode())
    elif not is_quiet:
        _show(result)
    if isinstance(result, Unconfirmed):
        return UNCONFIRMED
    return OK if succeeded(result) else FAILED


def _connect_streams(command: Command, arguments: dict[str, Any], as_json: bool) -> bool:
    """Put standard input and output in the arguments that take them. True if output is used."""
    streams, writes = {Role.STDIN: sys.stdin, Role.STDOUT: sys.stdout}, False
    for parameter in command.parameters.values():
        for role in parameter.roles & streams.keys():
            is_piped = not streams[role].isatty() and not (as_json and role is Role.STDOUT)
            given = arguments.get(parameter.name, "-" if is_piped else None)
            if isinstance(given, str) and given == "-":
                arguments[parameter.name] = streams[role].buffer
            writes |= role is Role.STDOUT and parameter.name in arguments
    return writes


def _take_command(words: list[str]) -> Command | None:
    """Remove the command's name from the words. Common options may stand before it."""
    with_value = ("-p", "--project", "--realm", "--hub")
    for index, word in enumerate(words):
        if not word.startswith("-") and not (index and words[index - 1] in with_value):
            try:
                return find_command(words.pop(index))
            except NotFoundError as error:
                raise UsageError(str(error).replace("_", "-")) from None
    return None


def _show(result: Any) -> None:
    if isinstance(result, pl.LazyFrame) and not sys.stdout.isatty():
        sys.stdout.flush()
        as_cells(result).sink_csv(sys.stdout.buffer)
    elif isinstance(result, pl.LazyFrame):
        print(display.as_text(result.head(20).collect(), display.Card(), types=True))
    elif isinstance(result, pl.DataFrame):
        print(display.as_text(result, display.Card(), most=result.height))
    elif isinstance(result, list):
        for item in result:
            _show(item)
    elif isinstance(result, str | os.PathLike):
        print(result)
    elif result is not None:
        print(_for_shell(result_text(result)))


def _say(text: str) -> None:
    print(_for_shell(text), file=sys.stderr)


def _for_shell(text: str) -> str:
    """Rewrite the magics that a message mentions as shell commands."""

    def spelled(found: re.Match[str]) -> str:
        return f"injectlab {_spelled(found[1])}" if found[1] in COMMANDS else found[0]

    text = text.replace("create=True makes one", "%project NAME makes one")
    text = text.replace("Open one with %project NAME", "Set INJECTLAB_PROJECT")
    return re.sub(r"(?<![^\s(])%%?(\w+)", spelled, text)


def _spelled(name: str) -> str:
    return name.replace("_", "-")


def _version() -> str:
    from importlib.metadata import version

    return f"injectlab {version('injectlab')}"


def _overview() -> str:
    """Fits a screen of 24 lines."""
    return (
        "Usage: injectlab COMMAND [arguments] [--project NAME] [--realm PATH] [--json]\n"
        f"{overview.everyday_commands(_spelled)}\n\n"
        "Help: injectlab COMMAND --help. All commands and options: injectlab topics\n"
        f"{overview.topic_names('injectlab topics')}"
    )


def _topics(names: list[str]) -> str:
    """The commands of these topics. With no names, those of all topics."""
    sections = [overview.topic_commands(name, _spelled) for name in names or overview.TOPICS]
    options = [f"  {option:<23} {text}" for option, text in _COMMON_HELP.items()]
    exit_codes = "Exit codes: 0 done, 1 failed, 2 wrong usage, 3 needs --yes."
    if not names:
        sections.append("The hub service: injectlab serve|serve-token|serve-delete --help")
    return "\n\n".join([*sections, "\n".join(["Options of every command:", *options]), exit_codes])
