"""The copies of packaged data files that a remote hub holds, on S3 or on a hub service."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.progress import progress
from injectlab.store.backends.base import request_failure, translate_os_errors
from injectlab.store.backends.request_cache import request_scope
from injectlab.store.files.column_chunks import ColumnChunks
from injectlab.store.files.datafiles import WRONG_HASH, DataFolder, hash_blocks, wrong_size
from injectlab.store.records.base import DataFile, data_file_name


class Uploaded(NamedTuple):
    """A copy on the hub. Its `tag` changes when it is written to."""

    size: int
    tag: Hashable
    is_unchanged: bool


class Uploads(ABC):
    """`data/<project id>/<file name>` on the hub at `url`."""

    has_lasting_urls = True
    """Whether other programs can read a file at the URL that `describe` gives."""

    def __init__(self, url: str) -> None:
        self.url = url
        self._hashes: dict[tuple[str, Hashable], str] = {}

    def failure(self, error: OSError) -> InjectlabError:
        return request_failure(self.url, error)

    def key(self, file: DataFile) -> str:
        return f"data/{file.project}/{data_file_name(file.id)}"

    def describe(self, file: DataFile) -> str:
        return f"{self.url}/{self.key(file)}"

    @translate_os_errors
    @request_scope()
    def push(
        self, data: DataFolder, files: Iterable[DataFile], earlier: Iterable[DataFile]
    ) -> None:
        """Upload those of a project's files that are not there yet. Run it again to resume.

        `earlier` are the files of the version before. A hub may copy unchanged columns from them.
        """
        copies = {file: self._find(file) for file in files}
        missing = [file for file, copy in copies.items() if not (copy and copy.is_unchanged)]
        if len(missing) > 1:
            self._check_room(sum(file.size for file in missing if not copies[file]))
        replaced = ColumnChunks(data, (f for f in earlier if f not in copies and self._find(f)))
        with progress("Uploading", unit="B", total=sum(file.size for file in missing)) as advance:
            for file in missing:
                self._upload(file, data.path(file.id), replaced)
                advance(file.size)

    @translate_os_errors
    def find_damage(self, file: DataFile, *, deep: bool = False) -> str | None:
        """Describe any damage to the copy. It is hashed if `deep`, or once if it was modified."""
        if (copy := self._find(file)) is None:
            return "is missing"
        if copy.size != file.size:
            return wrong_size(copy.size, file)
        if deep or not copy.is_unchanged:
            key = self.key(file), copy.tag
            if deep or key not in self._hashes:
                self._hashes[key] = hash_blocks(self.blocks(file))
            return None if self._hashes[key] == file.hash else WRONG_HASH
        return None

    @abstractmethod
    def ids(self, project: str) -> list[str]:
        """The files that the hub has of the project with this id."""

    @abstractmethod
    def remove(self, project: str, ids: Collection[str]) -> None: ...

    @abstractmethod
    def blocks(self, file: DataFile) -> Iterator[bytes]:
        """The bytes of a copy. Failures are `OSError`s."""

    @abstractmethod
    def scan(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        """The copies as one frame, which reads only the ranges that a query needs."""

    @abstractmethod
    def _check_room(self, size: int) -> None:
        """Refuse at once what would not fit, or the files sent first would fill the quota."""

    @abstractmethod
    def _find(self, file: DataFile) -> Uploaded | None:
        """The file's copy. A command lists each project only once."""

    @abstractmethod
    def _upload(self, file: DataFile, path: str, replaced: ColumnChunks) -> None: ...
