"""Reading the data of other realms from a remote hub: S3, or a hub service."""

from collections.abc import Sequence

import polars as pl

from injectlab.store.backends import request_cache
from injectlab.store.files import datafiles
from injectlab.store.files.cache import ATTACHED_BYTES, Cache, cache_folder
from injectlab.store.files.locator import CheckedFile, FileLocator, Homes, home_of, unreadable
from injectlab.store.files.uploads import Uploads
from injectlab.store.records.base import DataFile, ProjectRef


class RemoteFileLocator(FileLocator):
    """This realm's files are read from its folder, and all others from the hub or the cache."""

    def __init__(self, realm_id: str, root: str, uploads: Uploads, cache: Cache | None) -> None:
        super().__init__({realm_id: root})
        self.uploads, self.cache = uploads, cache

    def exists(self, project: ProjectRef) -> bool:
        """A project in another realm counts as existing. Its packages' states record a deletion."""
        return project.realm not in self.realms or super().exists(project)

    def paths_for_tools(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> list[str]:
        """A hub service has no lasting URLs, so its files are downloaded to the cache."""
        if self.uploads.has_lasting_urls:
            return self.paths(files, homes, what=what)
        return [self.local_path(file, homes, what=what) for file in files]

    def local_path(self, file: DataFile, homes: Homes, *, what: str) -> str:
        if not self._is_remote(file, homes):
            return super().local_path(file, homes, what=what)
        cache = self.cache or Cache(cache_folder(), ATTACHED_BYTES)
        if path := cache.find(file):
            return path
        (url,) = self.paths([file], homes, what=what)
        if path := cache.require(file, self.uploads):
            return path
        raise unreadable(what, f"data file {url} {datafiles.WRONG_HASH}")

    @request_cache.request_scope()
    def scan(self, files: Sequence[DataFile], homes: Homes, *, what: str) -> pl.LazyFrame:
        if not any(self._is_remote(file, homes) for file in files):
            return super().scan(files, homes, what=what)
        if cached := self._cached(files):
            return datafiles.scan_files(cached)
        self.paths(files, homes, what=what)
        if self.cache:
            self.cache.fill(files, self.uploads)
        if cached := self._cached(files):
            return datafiles.scan_files(cached)
        return self.uploads.scan(files)

    def _check(self, file: DataFile, homes: Homes, *, deep: bool = False) -> CheckedFile:
        if not self._is_remote(file, homes):
            return super()._check(file, homes, deep=deep)
        return CheckedFile(self._path(file, homes), self.uploads.find_damage(file, deep=deep))

    def _cached(self, files: Sequence[DataFile]) -> list[str] | None:
        """The copies of all the files, or None: one scan cannot mix paths and URLs."""
        found = [path for file in files if self.cache and (path := self.cache.find(file))]
        return found if len(found) == len(files) else None

    def _is_remote(self, file: DataFile, homes: Homes) -> bool:
        return home_of(file, homes).realm not in self.realms

    def _path(self, file: DataFile, homes: Homes) -> str:
        if self._is_remote(file, homes):
            return self.uploads.describe(file)
        return super()._path(file, homes)
