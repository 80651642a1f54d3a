"""Tab completion of options, projects, packages, tables, columns and reports in magics."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)

from injectlab.arguments import Role
from injectlab.commands.parsing import PROJECT, YES
from injectlab.commands.session import Session
from injectlab.commands.table import COMMANDS, Command, Parameter, letters
from injectlab.commands.words import split_line
from injectlab.errors import InjectlabError
from injectlab.sharing.catalog import visible_packages
from injectlab.sharing.package import find_package
from injectlab.sharing.projects import all_projects
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table

Matcher = Callable[[CompletionContext], SimpleMatcherResult]

IDENTIFIER = "injectlab"

_MAGIC = re.compile(r"\s*(?:[\w.]+\s*=\s*)?%%?(\w+)\s(.*)")
_TYPING = re.compile(r"[^\s,]*$")


def matcher(session: Callable[[], Session]) -> Matcher:
    """A matcher for IPython's completer, over whichever session is current."""

    def match(context: CompletionContext) -> SimpleMatcherResult:
        names: Iterable[str] = ()
        typing, exclusive = "", False
        found = _MAGIC.fullmatch(context.text_until_cursor)
        if found and (command := COMMANDS.get(found[1])):
            before, typing = _TYPING.split(found[2])[0], _TYPING.findall(found[2])[0]
            with suppress(InjectlabError, OSError):
                words = [word.text for word in split_line(before)]
                names, exclusive = _candidates(session(), command, words, typing)
        completions = [
            SimpleCompletion(name if name.isidentifier() else shlex.quote(name), type="param")
            for name in names
            if name.casefold().startswith(typing.casefold())
        ]
        return {
            "completions": completions,
            "matched_fragment": typing,
            "suppress": exclusive and bool(completions),
        }

    marked: Matcher = context_matcher(identifier=IDENTIFIER)(match)
    return marked


def _candidates(
    session: Session, command: Command, words: Sequence[str], typing: str
) -> tuple[Iterable[str], bool]:
    """What may come next, and whether nothing else, such as a path or a variable, can."""
    options = [*command.parameters.values(), *([PROJECT] if command.scope == "project" else [])]
    if typing.startswith("-"):
        return [p.option for p in [*options, *([YES] if command.destructive else [])]], True
    if (parameter := _being_given(command, options, words)) is None:
        return (), False
    if parameter.choices:
        return map(str, parameter.choices), True
    return _names(session, command, parameter, words), Role.PATH not in parameter.roles


def _being_given(
    command: Command, options: Sequence[Parameter], words: Sequence[str]
) -> Parameter | None:
    by_letters = {letters(p.name): p for p in options}
    slots = [p for p in command.parameters.values() if p.positional]
    option = None
    for word in words:
        if word.startswith("--"):
            named = by_letters.get(letters(word))
            option = named if named and not named.is_flag else None
        elif option:
            option = option if option.takes(Sequence) else None
        elif slots and not (len(slots) == 1 and slots[0].takes(Sequence)):
            slots.pop(0)
    return option or next(iter(slots), command.others)


def _names(
    session: Session, command: Command, parameter: Parameter, words: Sequence[str]
) -> Iterable[str]:
    realm, roles = session.open(create=False)._store, parameter.roles
    if Role.PROJECT in roles:
        return [p.name for p in all_projects(realm) if not p.state().header.container]
    state = session.project._open.state() if session.project else None
    if Role.PACKAGE in roles:
        if state and command.name in ("refresh", "detach_package", "delete_dependencies"):
            return state.names(Input)
        return [package.name for package in visible_packages(realm)]
    if Role.TABLE in roles and command.name == "inject" and words:
        return find_package(realm, words[0]).table_names
    if state is None or Role.PATH in roles:
        return ()
    if Role.REPORT in roles:
        return state.names(Report)
    if roles & {Role.TABLE, Role.BODY}:
        return state.names(Table)
    table = state.get(Table, words[0]) if words else None
    return table.names if table else ()
