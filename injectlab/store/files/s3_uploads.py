"""The copies of packaged data files that an S3 hub holds."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from injectlab.errors import InjectlabError
from injectlab.progress import progress
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import request_failure, translate_os_errors
from injectlab.store.backends.s3 import Bucket
from injectlab.store.files.datafiles import WRONG_HASH, DataFolder, hash_blocks, wrong_size
from injectlab.store.records.base import DataFile, fingerprint

if TYPE_CHECKING:
    from obstore import ObjectMeta


class Uploads:
    """`data/<project id>/<file id>.parquet`, each with a receipt.

    A receipt is an empty object whose name holds the tag that the upload was given. So one listing
    tells, for all of a project's files, whether they are there and whether they were written to.
    """

    def __init__(self, bucket: Bucket) -> None:
        self.bucket = bucket
        self._hashes: dict[tuple[str, str | None], str] = {}

    def failure(self, error: OSError) -> InjectlabError:
        return request_failure(self.bucket.url, error)

    def key(self, file: DataFile) -> str:
        return f"data/{file.project}/{file.id}.parquet"

    @translate_os_errors
    def push(self, data: DataFolder, files: Iterable[DataFile]) -> None:
        """Upload those of a project's files that are not there yet. Run it again to resume."""
        there = self._entries(data.project)
        missing = [file for file in dict.fromkeys(files) if not _is_unchanged(file, there)]
        with progress("Uploading", unit="B", total=sum(file.size for file in missing)) as advance:
            for file in missing:
                tag = self.bucket.upload(self.key(file), data.path(file.id))
                self.bucket.replace(f"data/{file.project}/{_receipt(file, tag)}", b"")
                advance(file.size)

    @translate_os_errors
    def ids(self, project: str) -> list[str]:
        """The files that the hub has of the project with this id."""
        return sorted({name.partition(".")[0] for name in self._entries(project)})

    @translate_os_errors
    def remove(self, project: str, ids: Collection[str]) -> None:
        for name in self._entries(project) if ids else ():
            if name.partition(".")[0] in ids:
                self.bucket.delete(f"data/{project}/{name}")

    @translate_os_errors
    def find_damage(self, file: DataFile, *, deep: bool = False) -> str | None:
        """Describe any damage to the copy. It is hashed if `deep`, or once if it was modified."""
        there = self._entries(file.project)
        if (entry := there.get(f"{file.id}.parquet")) is None:
            return "is missing"
        if entry["size"] != file.size:
            return wrong_size(entry["size"], file)
        if deep or not _is_unchanged(file, there):
            copy = self.key(file), entry["e_tag"]
            if deep or copy not in self._hashes:
                self._hashes[copy] = hash_blocks(self.bucket.blocks(self.key(file)))
            return None if self._hashes[copy] == file.hash else WRONG_HASH
        return None

    def _entries(self, project: str) -> "dict[str, ObjectMeta]":
        return request_cache.once((self, project), lambda: self.bucket.entries(f"data/{project}"))


def _is_unchanged(file: DataFile, there: "dict[str, ObjectMeta]") -> bool:
    entry = there.get(f"{file.id}.parquet")
    return entry is not None and _receipt(file, entry["e_tag"]) in there


def _receipt(file: DataFile, tag: str | None) -> str:
    bare = (tag or "").strip('"')  # Servers differ in whether a listing quotes it.
    return f"{file.id}.{fingerprint(bare)}.sent"
