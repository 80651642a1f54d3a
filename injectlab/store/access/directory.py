"""The users and groups that an audience can name: the machine's, or the hub service's."""

import grp
import pwd
from collections.abc import Iterable
from typing import Protocol

from injectlab.store.access import users
from injectlab.store.access.users import Party, People


class Directory(Protocol):
    def describe(self, name: str) -> str:
        """What a message calls a user or group that is not there."""

    def find(self, name: str) -> Party | None:
        """`@name` is a group. A bare name is a user or, failing that, a group."""

    def named(self, names: Iterable[str]) -> People:
        """The users and groups that these stored names stand for."""

    def groups_of(self, user: Party) -> People: ...

    def suggestions(self) -> list[str]:
        """The names among which to look for one that was mistyped."""


class UnixDirectory:
    find = staticmethod(users.find_party)
    named = staticmethod(users.named)
    groups_of = staticmethod(users.unix_groups)

    def describe(self, name: str) -> str:
        return f'Unix user or group "{name}"'

    def suggestions(self) -> list[str]:
        return [u.pw_name for u in pwd.getpwall()] + [f"@{g.gr_name}" for g in grp.getgrall()]


def service_user(name: str) -> Party:
    return Party("user", name=name)


def service_group(name: str) -> Party:
    return Party("group", name=f"@{name}")


def service_people(names: Iterable[str]) -> People:
    return frozenset(service_group(n[1:]) if n.startswith("@") else service_user(n) for n in names)
