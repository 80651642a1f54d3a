"""Finishing erasures: in projects that have yet to follow one, and on a hub that has lost one."""

import os
import pwd
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from injectlab.maintenance.doctor.checks import Problem
from injectlab.maintenance.gc.owned_files import own_packages
from injectlab.sharing.erasure.follow import follow_erasures, follow_everywhere
from injectlab.sharing.erasure.pending import erasure_log, source_states, unfollowed
from injectlab.store.access.users import uid_of
from injectlab.store.log.history import History
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.packages import PackageState, Version
from injectlab.wording import quoted


def unfollowed_erasures(project: OpenProject) -> Iterator[Problem]:
    state = project.state()
    sources = source_states(project.realm, state)
    if due := unfollowed(project, state, sources):
        text = f"It has yet to follow an erasure in {quoted(source.name for source in due)}."
        yield Problem(text, partial(_follow, project, due))
    elif erasure_log(state).unfinished:
        yield Problem("An erasure was interrupted.", partial(_follow, project, due))
    for source in sources:
        project.realm.purge_cache(source, _owners_cache(project))


def unamended_versions(project: OpenProject) -> Iterator[Problem]:
    """Find versions from before an erasure, as on a hub that was restored from a backup."""
    hub = project.realm.hub
    erased = {package.id: package for package in own_packages(project.state()) if package.erasures}
    if not erased:
        return
    hub.forget_versions()
    logged = History(project.store).items(Version, project.head())
    for ref, new in {version.ref: version for version in logged if version.amendments}.items():
        is_there = ref.id in erased and hub.has_version(ref.name, ref.version)
        if is_there and len((old := hub.version(ref)).amendments) < len(new.amendments):
            amend = partial(_amend_again, project, erased[ref.id], old, new)
            yield Problem(f"The hub's {ref} still has rows that were erased.", amend)


def wrong_notices(project: OpenProject) -> Iterator[Problem]:
    """Consumers who have left an audience follow erasures by the notice, and by nothing else."""
    hub = project.realm.hub
    for mine in own_packages(project.state()):
        shown = hub.state_of(mine.ref(0)) if mine.erasures else None
        if shown and not shown.erasing and hub.notices.is_wrong(shown):
            text = f'The notice of the erasures in "{mine.name}" is missing, damaged or outdated.'
            yield Problem(text, partial(hub.notices.post, shown))


def _amend_again(project: OpenProject, package: PackageState, old: Version, new: Version) -> None:
    """The files go first, so that the problem is found again if this is interrupted."""
    realm = project.realm
    if realm.uploads:
        replaced = {file.id for file in old.files} - {file.id for file in new.files}
        erased = [id_ for id_ in replaced if not Path(project.data.path(id_)).exists()]
        realm.uploads.remove(project.ref.id, erased)
    realm.hub.add_version(new, package)
    realm.hub.forget_versions()


def _follow(project: OpenProject, due: Sequence[PackageState]) -> None:
    follow_erasures(project, due)
    follow_everywhere(project.realm)


def _owners_cache(project: OpenProject) -> str | None:
    """For root, the default cache folder of the project's owner, if it is really theirs."""
    if os.geteuid() != 0 or not (uid := uid_of(project.ref.owner)):
        return None
    folder = Path(pwd.getpwuid(uid).pw_dir, ".cache/injectlab/hub")
    return str(folder.resolve()) if folder.is_dir() and folder.stat().st_uid == uid else None
