"""Running JSON scripts. All of a script is checked before any of it runs."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

from injectlab.commands.paths import with_absolute_paths
from injectlab.commands.script_calls import ScriptCall, check_call, is_json, read_calls
from injectlab.commands.session import Session
from injectlab.errors import AccessError, InjectlabError, InputError, NotFoundError
from injectlab.readers.patterns import absolute_location
from injectlab.results import Preview, Results, is_harmless, succeeded
from injectlab.sharing.projects import open_project
from injectlab.sharing.scripts import find_script
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.realm_store import RealmStore

MAX_NESTING = 8
MAX_CALLS = 10_000


def run(
    store: RealmStore,
    project: OpenProject | None,
    calls: object,
    dry_run: bool = False,
    folder: str | None = None,
) -> Results:
    """Check the calls, then run them in order. A dry run describes them instead.

    A task gives the `folder` that relative paths start from. Its script stops at the first call
    whose result is not ok, since nobody is there to look.
    """
    checked = _Checker(store, project, folder).script(calls)
    session = Session.around(store, project)
    if dry_run:
        previews = [_preview(session, number, call) for number, call in enumerate(checked, 1)]
        return Results(previews, harmless=all(preview.harmless for preview in previews))
    results = Results()
    for number, call in enumerate(checked, 1):
        results.append(run_call(session, number, call, folder))
        if folder and not succeeded(results[-1]):
            break
    return results


def check_script(
    project: OpenProject, calls: object, folder: str | None = None
) -> list[ScriptCall]:
    """A script's calls, with those of the scripts that it runs. A task gives its `folder`."""
    return _Checker(project.realm, project, folder).script(calls)


def run_call(session: Session, number: int, call: ScriptCall, folder: str | None = None) -> Any:
    """Make one of a script's calls. With a `folder`, relative paths start from there."""
    done = f" The {number - 1} before it ran." if number > 1 else ""
    with _naming(number, call.method, "failed", done), approvals.requested_by(call.foreign):
        arguments = call.arguments
        if folder:
            project = session.opened(call.target)._open if call.target else None
            arguments = with_absolute_paths(project, call.command, arguments, folder)
        return session.run(call.command, arguments, project=call.target)


def checked_calls(calls: object) -> list[dict[str, Any]]:
    """The calls of a script that is to be saved. Its projects need not exist yet."""
    found = read_calls(calls)
    for number, call in enumerate(found, 1):
        with _naming(number, _method(call), "is not valid", ""):
            check_call(call)
    return found


class _Checker:
    """Follows which project is open, and which exist, as a script would run."""

    def __init__(self, store: RealmStore, project: OpenProject | None, folder: str | None) -> None:
        self.store, self.project, self.folder = store, project, folder
        self.open = project.name if project else None
        self.existing: set[str] = set()
        self.calls: list[ScriptCall] = []

    def script(self, calls: object, depth: int = 0, foreign: str | None = None) -> list[ScriptCall]:
        if depth > MAX_NESTING or len(self.calls) > MAX_CALLS:
            raise InputError(
                f"Scripts may run each other {MAX_NESTING} deep, with {MAX_CALLS:,} calls in all."
            )
        if isinstance(calls, str) and not is_json(calls):
            calls, foreign = self._find(calls, foreign)
        for number, given in enumerate(read_calls(calls), 1):
            with _naming(
                number, _method(given), "is not valid", "" if depth else " Nothing was run."
            ):
                self._add(replace(check_call(given), foreign=foreign), depth)
        return self.calls

    def _find(self, name: str, foreign: str | None) -> tuple[object, str | None]:
        """A saved script's calls or else a file's path, and who other than the caller wrote it."""
        if (found := find_script(self.store, self.project, name)) is None:
            if not self.folder:
                return name, foreign
            if not name.endswith(".json"):  # A stray file must not stand in for a dropped script.
                raise NotFoundError(
                    f'No saved script "{name}". %scripts lists them. A file must end in .json.'
                )
            return absolute_location(name, self.folder), foreign
        script, is_approved = found
        if self.folder and not is_approved:
            raise AccessError(
                f'A task cannot run script "{name}" with your rights, because it is not as you '
                "saved it in this project. Read it with %scripts, then save it with %save_script."
            )
        return script.calls, foreign if is_approved else f'script "{name}", which you did not save'

    def _add(self, call: ScriptCall, depth: int) -> None:
        for name in {call.opens, call.target} - self.existing:
            if name:
                open_project(self.store, name)
                self.existing.add(name)
        self.open = call.opens or self.open
        command = call.command
        if command.name == "run_script" and not call.arguments.get("dry_run"):
            self.script(call.arguments["calls"], depth + 1, call.foreign)
            return
        if command.name == "project":
            self.open = call.arguments["name"]
            self.existing.add(call.arguments["name"])
        is_projects = command.scope == "project" and not command.needs_realm(call.arguments)
        target = (call.target or self.open) if is_projects else None
        if is_projects and not target and not command.wider:
            raise InputError('It needs a project. Add the key "project".')
        self.calls.append(replace(call, target=target))


def _preview(session: Session, number: int, call: ScriptCall) -> Preview:
    place = f' in "{call.target}"' if call.target else ""
    summary = f"Would run call {number}, {call.method}{place}."
    if call.command.destructive:
        with suppress(InjectlabError):  # It may act on what an earlier call would make.
            arguments = call.arguments | {"dry_run": True}
            effect = session.run(call.command, arguments, project=call.target)
            return Preview(summary, repr(effect).splitlines(), harmless=is_harmless(effect))
    return Preview(summary, harmless=call.command.may_break or not call.command.destructive)


def _method(call: dict[str, Any]) -> str:
    return next((str(value) for key, value in call.items() if key.casefold() == "method"), "?")


@contextmanager
def _naming(number: int, method: str, verdict: str, after: str) -> Iterator[None]:
    try:
        yield
    except InjectlabError as error:
        kind = type(error) if type(error).__module__ == InjectlabError.__module__ else InputError
        raise kind(f"Call {number} ({method:.60}) {verdict}: {error}{after}") from error
