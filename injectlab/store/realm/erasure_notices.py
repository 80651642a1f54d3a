"""Erasure notices on the hub: `packages/<package>/erasures-<package id>`.

A shared folder stores them. A hub service makes one when it is asked, and S3 has no audiences.
"""

from collections.abc import Callable
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import AccessError, StorageError
from injectlab.store.access.hub_access import HubAccess, package_key
from injectlab.store.access.users import EVERYONE
from injectlab.store.backends.base import ObjectStore
from injectlab.store.log import codec
from injectlab.store.records.erasure_notice import ErasureNotice
from injectlab.store.records.packages import PackageState, Version
from injectlab.store.records.tables import PackageRef


class NoticeStore:
    def __init__(
        self,
        objects: ObjectStore,
        access: HubAccess | None,
        read_version: Callable[[PackageRef], Version],
    ) -> None:
        self.objects, self.access, self._read_version = objects, access, read_version

    def key(self, name: str, package_id: str) -> str:
        return f"{package_key(name, self.access)}/erasures-{package_id}"

    def read(self, name: str, package_id: str) -> ErasureNotice | None:
        notice = codec.load(self.objects, key := self.key(name, package_id), ErasureNotice)
        if notice and notice.state.id != package_id:
            raise codec.damaged(self.objects.describe(key), "it is another package's")
        return notice

    def make(self, state: PackageState) -> ErasureNotice:
        versions = []
        for number in state.uncollected:
            with suppress(AccessError, StorageError):  # doctor reports a lost record.
                versions.append(self._read_version(state.ref(number)))
        return ErasureNotice.of(state, versions)

    def update(self, state: PackageState) -> None:
        """Post the notices of a package and its former namesakes, unless they are current."""
        for each in filter(self._needs_notice, (state, *state.former)):
            if not ((posted := self._posted(each)) and posted.is_current(each)):
                self.post(each)

    def post(self, state: PackageState) -> None:
        key, notice = self.key(state.name, state.id), self.make(state)
        self.objects.replace(key, codec.seal(notice), readers=EVERYONE)

    def is_wrong(self, state: PackageState) -> bool:
        """Whether a package's notice is missing or damaged, or disagrees with its versions."""
        if not self._needs_notice(state):
            return False
        posted = self._posted(state)
        return not posted or posted != self.make(replace(state, last=min(posted.last, state.last)))

    def _needs_notice(self, state: PackageState) -> bool:
        return bool(self.access and state.erasures)

    def _posted(self, state: PackageState) -> ErasureNotice | None:
        with suppress(PermissionError, StorageError):
            return self.read(state.name, state.id)
        return None
