"""Set-up scripts, which build a project: each runs once, in order."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from injectlab.arguments import FilePath
from injectlab.commands.script_calls import ScriptCall
from injectlab.commands.scripts import check_script, run_call
from injectlab.commands.session import Session
from injectlab.errors import InjectlabError, RefusedError
from injectlab.readers.files import local_path, source_files
from injectlab.readers.patterns import absolute_location
from injectlab.results import Outcome, result_text, succeeded
from injectlab.store.log.locks import working_on
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.base import fingerprint
from injectlab.store.records.scripts import SetupProgress
from injectlab.wording import count


class _SetupScript(NamedTuple):
    path: Path
    calls: list[ScriptCall]
    done: int


def set_up(project: OpenProject, /, folder: FilePath, *, dry_run: bool = False) -> Outcome:
    """Run the folder's JSON scripts that this project has not run yet, in the order of their names.

    Keep them under version control, and they build the same tables, pipelines and triggers in any
    realm. Each call is committed together with the record that it ran. So after a failure or a
    crash, the next `set_up` goes on from the call that did not finish.

    Args:
        folder: Scripts with names such as 1-tables.json.
        dry_run: Only check the scripts, and say which would run.

    Returns:
        An outcome with a note for each script that ran.

    Raises:
        NotFoundError: The folder has no scripts.
        InputError: A script is not valid. Nothing was run.
        RefusedError: A call that has run was changed, or a new script sorts before one that ran.
        InjectlabError: A call failed. The message names it; the calls before it ran.
    """
    paths = source_files(absolute_location("*.json", str(local_path(folder))), [])
    with working_on(project.store, SetupProgress.kind, wait=True):
        pending = _pending(project, paths)
        for script in () if dry_run else pending:
            _run(project, script)
    if not pending:
        return Outcome(f'Project "{project.name}" has already run every set-up script.')
    notes = [f"{s.path.name}: {count(len(s.calls) - s.done, 'call')}" for s in pending]
    verb = "Would run" if dry_run else "Ran"
    return Outcome(f"{verb} {count(len(pending), 'set-up script')}.", notes)


def _pending(project: OpenProject, paths: Sequence[Path]) -> list[_SetupScript]:
    """The scripts that have calls left to run. All are checked first."""
    pending: list[_SetupScript] = []
    for path in paths:
        try:
            calls = check_script(project, path)
        except InjectlabError as error:
            raise _in_script(path, error) from error
        progress = project.state().get(SetupProgress, path.name)
        if progress is None:
            pending.append(_SetupScript(path, calls, 0))
            continue
        ran = calls if progress.finished else calls[: len(progress.calls)]
        if _fingerprints(ran) != progress.calls:
            raise RefusedError(
                f'Set-up script "{path.name}" was changed after it ran. Nothing was run. Put it '
                "back as it was, and make the change in a new script."
            )
        if pending:
            raise RefusedError(
                f'Set-up script "{pending[0].path.name}" sorts before "{path.name}", which has '
                "already run. Nothing was run. Give it a later name."
            )
        if not progress.finished:
            pending.append(_SetupScript(path, calls, len(ran)))
    return pending


def _run(project: OpenProject, script: _SetupScript) -> None:
    path, calls, done = script
    session = Session.around(project.realm, project)
    for number, call in enumerate(calls[done:], done + 1):
        try:
            with project.transaction():
                if not succeeded(result := run_call(session, number, call)):
                    raise RefusedError(f"Call {number} failed: {result_text(result)}")
                _record(project, script, number)
        except InjectlabError as error:
            raise _in_script(path, error) from error
    _record(project, script, len(calls))


def _record(project: OpenProject, script: _SetupScript, done: int) -> None:
    ran = _fingerprints(script.calls[:done])
    progress = SetupProgress(script.path.name, ran, finished=done == len(script.calls))
    project.change(lambda draft: draft.put(progress))


def _fingerprints(calls: Sequence[ScriptCall]) -> tuple[str, ...]:
    return tuple(fingerprint(call.command.name, call.arguments, call.opens) for call in calls)


def _in_script(path: Path, error: InjectlabError) -> InjectlabError:
    return type(error)(f'Set-up script "{path.name}": {error}')
