"""Who may sign in. The users and groups are those of `serve-token`, or those of JupyterHub."""

from typing import NamedTuple, Protocol

from injectlab.errors import AccessError
from injectlab.store.records.service import DirectoryEntry


class Caller(NamedTuple):
    user: str
    groups: frozenset[str]


class SignInError(AccessError):
    """A request has no token, or one that is not good."""


class Accounts(Protocol):
    """Both methods may block."""

    def sign_in(self, token: str) -> Caller:
        """Whose token this is. Raises SignInError if it is not good."""

    def find_user(self, name: str) -> DirectoryEntry | None: ...

    def has_group(self, name: str) -> bool: ...


def look_up(accounts: Accounts, name: str) -> DirectoryEntry | None:
    """`@name` is a group. A bare name is a user or, failing that, a group."""
    bare = name.removeprefix("@")
    if bare == name and (found := accounts.find_user(name)):
        return found
    return DirectoryEntry("group", bare) if accounts.has_group(bare) else None
