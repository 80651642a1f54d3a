"""The commands that run and save scripts."""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any

from injectlab.arguments import Role, destructive
from injectlab.commands.scripts import checked_calls, run
from injectlab.results import Outcome, Results
from injectlab.sharing import scripts
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore

Calls = Annotated[
    str | os.PathLike[str] | Mapping[str, Any] | Sequence[Mapping[str, Any]],
    Role.BODY,
    Role.VALUE,
    Role.PATH,
]


@destructive
def run_script(
    place: RealmStore | OpenProject, /, calls: Calls, *, dry_run: bool = False
) -> Results:
    """Run JSON calls in order, and return their results. All are checked before any runs.

    Only a script that has a destructive call needs --yes.

    Args:
        calls: A call or a list of calls: as JSON, a path, or the name of a saved script.
        dry_run: Only check the script, and say what it would do.

    Returns:
        A list with the result of each call. In a dry run, with a description of each call.

    Raises:
        InputError: The script or one of its calls is not valid. Nothing was run.
        InjectlabError: A call failed. The message gives its number; the calls before it ran.
    """
    if isinstance(place, OpenProject):
        return run(place.realm, place, calls, dry_run)
    return run(place, None, calls, dry_run)


def save_script(
    project: OpenProject, /, name: str, calls: Calls, *, share: bool = False
) -> Outcome:
    """Check a script and save it, so that `run_script` can run it by name.

    Args:
        name: The script.
        calls: A call or a list of calls, as JSON or a path.
        share: Put it on the hub, for everyone, not in the project.

    Returns:
        An `Outcome` that says where the script was saved.

    Raises:
        InputError: The script or one of its calls is not valid, or it contains a password.
    """
    return scripts.save(project, name, checked_calls(calls), share)
