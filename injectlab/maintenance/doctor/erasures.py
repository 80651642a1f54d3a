"""Making projects follow the erasures at their sources, without waiting for their owners."""

import os
import pwd
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from injectlab.maintenance.doctor.checks import Problem
from injectlab.sharing.erasure.follow import follow_erasures, follow_everywhere
from injectlab.sharing.erasure.pending import erasure_log, source_states, unfollowed
from injectlab.store.access.users import uid_of
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.packages import PackageState
from injectlab.wording import quoted


def unfollowed_erasures(project: OpenProject) -> Iterator[Problem]:
    state = project.state()
    sources = source_states(project.realm, state)
    if due := unfollowed(state, sources):
        text = f"It has yet to follow an erasure in {quoted(source.name for source in due)}."
        yield Problem(text, partial(_follow, project, due))
    elif erasure_log(state).unfinished:
        yield Problem("An erasure was interrupted.", partial(_follow, project, due))
    for source in sources:
        project.realm.purge_cache(source, _owners_cache(project))


def _follow(project: OpenProject, due: Sequence[PackageState]) -> None:
    follow_erasures(project, due)
    follow_everywhere(project.realm)


def _owners_cache(project: OpenProject) -> str | None:
    """For root, the default cache folder of the project's owner, if it is really theirs."""
    if os.geteuid() != 0 or not (uid := uid_of(project.ref.owner)):
        return None
    folder = Path(pwd.getpwuid(uid).pw_dir, ".cache/injectlab/hub")
    return str(folder.resolve()) if folder.is_dir() and folder.stat().st_uid == uid else None
