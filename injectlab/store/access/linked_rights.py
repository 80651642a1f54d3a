"""Who can read linked files. Their permissions are their owner's, so we only look at them."""

import os
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import PurePosixPath
from typing import NamedTuple

from injectlab.store.access import acl
from injectlab.store.access.users import OTHERS, Party, People, covers, user
from injectlab.store.backends import nfs

_ROOT = user(0)


class _Gate(NamedTuple):
    """A file that has to be read, or a folder that has to be entered on the way to it."""

    path: str
    owner: Party
    allowed: People
    denied: People

    def admits(self, party: Party) -> bool:
        if party == _ROOT or party in self.allowed:
            return True
        if party in self.denied:
            return False
        # The entries of the groups that a user is in count before that of others.
        is_listed = party.kind == "user" and covers(self.allowed - {OTHERS}, party)
        is_denied = party.kind == "user" and covers(self.denied - {OTHERS}, party)
        return is_listed or (OTHERS in self.allowed and not is_denied)


def first_closed(paths: Iterable[str], party: Party) -> str | None:
    """The first file or folder that keeps the party from reading one of these files, if any."""
    gates = {gate for way in _ways(paths) for gate in way}
    return min((gate.path for gate in gates if not gate.admits(party)), default=None)


def first_open(paths: Iterable[str], people: People) -> str | None:
    """The first file that someone can read who is neither among these people nor its owner."""

    def confines(gate: _Gate) -> bool:
        return all(covers(people, party) for party in gate.allowed - {gate.owner, _ROOT})

    return next((way[0].path for way in _ways(paths) if not any(map(confines, way))), None)


def _ways(paths: Iterable[str]) -> Iterator[list[_Gate]]:
    """For each file that exists, its own gate and those of the folders above it."""
    folders: dict[str, list[_Gate]] = {}
    for path in paths:
        with suppress(FileNotFoundError, NotADirectoryError):
            if (folder := os.path.dirname(path)) not in folders:
                real = PurePosixPath(os.path.realpath(folder))
                folders[folder] = [_gate(str(each), stat.S_IXOTH) for each in (real, *real.parents)]
            yield [_gate(path, stat.S_IROTH), *folders[folder]]


def _gate(path: str, needed: int) -> _Gate:
    status = nfs.stat(path)
    owner = user(status.st_uid)
    bits = acl.read(path, status) | {owner: status.st_mode >> 6}
    allowed = frozenset(party for party, given in bits.items() if given & needed)
    return _Gate(path, owner, allowed, frozenset(bits) - allowed)
