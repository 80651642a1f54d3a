"""What all the hub's records have in common, and the kinds that belong to no package.

Nothing that a client sends is trusted. A value must decode, and an owner's name in it must be the
caller's.
"""

import re
from typing import ClassVar, TypeVar

from msgspec import Raw

from injectlab.errors import AccessError, InjectlabError, InputError, StorageError
from injectlab.failures import without_next_step
from injectlab.service.access import Access
from injectlab.service.quota import Quota
from injectlab.store.log import codec
from injectlab.store.realm.hub import MARKER
from injectlab.store.realm.names import (
    check_folder_name,
    fold,
    name_taken,
)
from injectlab.store.realm.pulse import change_key
from injectlab.store.records.base import ProjectRef, fingerprint
from injectlab.store.records.scripts import Script

R = TypeVar("R")

_SPARE_DEPTH = 700


def check_project(access: Access, project: str) -> None:
    """A project id belongs to the first user who uses it."""
    if access.store.owner_of_project(project) not in (None, access.user):
        raise AccessError(f"The project with the id {project} belongs to another user.")


def claim_project(access: Access, project: str, package: str | None = None) -> None:
    check_project(access, project)
    access.store.claim_project(project, access.user, package)


class KeyedRecord:
    """One key, for one caller. Unless a kind says otherwise, it can only be read."""

    pattern: ClassVar[str]

    def __init__(self, access: Access, quota: Quota, key: str, parts: dict[str, str]) -> None:
        self.access, self.quota, self.key, self.parts = access, quota, key, parts
        self.store, self.folder, self.user = access.store, access.store.folder, access.user

    def read(self) -> bytes | None:
        return self.folder.read(self.key)

    def create(self, value: bytes) -> bool:
        raise self._refusal("created")

    def replace(self, value: bytes) -> None:
        raise self._refusal("replaced")

    def delete(self) -> None:
        raise self._refusal("deleted")

    def _decode(self, value: bytes, kind: type[R]) -> R:
        try:
            # One user's record must not be too deep for the listings of all the others.
            codec.decode(b"[" * _SPARE_DEPTH + value + b"]" * _SPARE_DEPTH, Raw, self.key)
            return codec.unseal(value, kind, self.key)
        except StorageError as error:
            cause = without_next_step(error)
            raise InputError(f"The hub service refuses a record. {cause}") from None

    def _require(self, holds: object, what: str) -> None:
        if not holds:
            raise InputError(f"The hub service refuses the record {self.key}: {what}.")

    def _require_own(self, project: ProjectRef) -> None:
        if project.owner != self.user:
            raise AccessError(
                f'You are signed in as {self.user}, so you cannot act for "{project.owner}/'
                f'{project.name}". Use a project of your own.'
            )

    def _charge(self, value: bytes) -> None:
        self.quota.charge(self.user, len(value), is_record=True)

    def _refusal(self, verb: str) -> InjectlabError:
        return AccessError(f"The record {self.key} cannot be {verb} on a hub service.")


class MarkerEntry(KeyedRecord):
    pattern = re.escape(MARKER)


class PulseEntry(KeyedRecord):
    pattern = "pulse"

    def read(self) -> bytes:
        """It also changes with the caller's groups, as what they may see does."""
        outside = str(self.folder.stamp(change_key(self.folder)))  # `serve-delete` changes this.
        return fingerprint(self.store.pulse, outside, sorted(self.access.caller.groups)).encode()


class ScriptEntry(KeyedRecord):
    """Everyone may read a script, and only its author may change it."""

    pattern = "scripts/(?P<name>[^/]+)"

    def replace(self, value: bytes) -> None:
        script = self._decode(value, Script)
        self._require(fold(check_folder_name("script", script.name)) == self.name, "wrong name")
        self._require(script.author == self.user, f"its author is not {self.user}")
        self._check_author()
        self._charge(value)
        self.folder.replace(self.key, value)

    def delete(self) -> None:
        self._check_author()
        self.folder.delete(self.key)

    @property
    def name(self) -> str:
        return self.parts["name"]

    def _check_author(self) -> None:
        if (stored := codec.load(self.folder, self.key, Script)) and stored.author != self.user:
            raise name_taken("script", stored.name, stored.author)
