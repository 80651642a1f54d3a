"""The users of a service that runs without JupyterHub, and their tokens."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from datetime import datetime, timedelta

from injectlab.errors import InputError, not_found
from injectlab.service.accounts import Caller, SignInError
from injectlab.store.backends.local import Folder, sync
from injectlab.store.log import codec
from injectlab.store.records.base import Record, now
from injectlab.store.records.service import DirectoryEntry

_NAME = re.compile(r"\w[\w.@+-]{0,99}", re.ASCII)


class Grant(Record, frozen=True):
    user: str
    expires: datetime | None = None


class TokenAccounts:
    """`users/<name>` has a user's groups, and `tokens/<SHA-256 of a token>` says whose it is.

    Both are read for every request, so a change needs no restart.
    """

    def __init__(self, folder: Folder) -> None:
        self.folder = folder

    def sign_in(self, token: str) -> Caller:
        grant = codec.load(self.folder, _key(token), Grant)
        if grant is None or (user := self.find_user(grant.user)) is None:
            raise SignInError("the token is unknown or was revoked. Ask for a new one")
        if grant.expires and grant.expires <= now():
            raise SignInError("the token has expired. Ask for a new one")
        return Caller(user.name, frozenset(user.groups))

    def find_user(self, name: str) -> DirectoryEntry | None:
        is_valid = _NAME.fullmatch(name)
        return codec.load(self.folder, f"users/{name}", DirectoryEntry) if is_valid else None

    def has_group(self, name: str) -> bool:
        users = filter(None, map(self.find_user, self.folder.names("users")))
        return any(name in user.groups for user in users)

    def add_user(self, name: str, groups: Sequence[str] | None) -> None:
        """Add a user if they are new. `groups` replace those that they have."""
        for each in (name, *(groups or ())):
            if not _NAME.fullmatch(each):
                raise InputError(
                    f"{each!r} cannot name a user or a group. Use up to 100 ASCII letters, digits "
                    "and underscores, with . @ + or - only after the first."
                )
        if groups is not None or self.find_user(name) is None:
            entry = DirectoryEntry("user", name, tuple(groups or ()))
            self.folder.replace(f"users/{name}", codec.seal(entry))

    def issue(self, user: str, lifetime: timedelta | None) -> str:
        token = secrets.token_hex(32)
        grant = Grant(user, None if lifetime is None else now() + lifetime)
        self.folder.create(_key(token), codec.seal(grant))
        return token

    def revoke(self, user: str) -> None:
        """End all of a user's tokens."""
        if self.find_user(user) is None:
            raise not_found("user", user, self.folder.names("users"), where=self.folder.root)
        for name in self.folder.names("tokens"):
            if (grant := codec.load(self.folder, f"tokens/{name}", Grant)) and grant.user == user:
                self.folder.delete(f"tokens/{name}")
                sync(self.folder.describe("tokens"))


def _key(token: str) -> str:
    """A token is 256 random bits, so a fast hash with no salt keeps it safe."""
    return f"tokens/{hashlib.sha256(token.encode()).hexdigest()}"
