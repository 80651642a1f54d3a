"""Data files on an S3 hub."""

from collections.abc import Collection, Iterator, Sequence
from typing import TYPE_CHECKING

import polars as pl

from injectlab.store.backends import request_cache
from injectlab.store.backends.base import translate_os_errors
from injectlab.store.backends.s3 import Bucket
from injectlab.store.files.column_chunks import ColumnChunks
from injectlab.store.files.datafiles import scan_files
from injectlab.store.files.uploads import Uploaded, Uploads
from injectlab.store.records.base import DataFile, data_file_name, fingerprint

if TYPE_CHECKING:
    from obstore import ObjectMeta


class S3Uploads(Uploads):
    """Each file has a receipt: an empty object whose name holds the tag that the upload was given.

    So one listing tells, for all of a project's files, whether they are there and whether they
    were written to.
    """

    def __init__(self, bucket: Bucket) -> None:
        super().__init__(bucket.url)
        self.bucket = bucket

    @translate_os_errors
    def ids(self, project: str) -> list[str]:
        return sorted({name.partition(".")[0] for name in self._entries(project)})

    @translate_os_errors
    def remove(self, project: str, ids: Collection[str]) -> None:
        for name in self._entries(project) if ids else ():
            if name.partition(".")[0] in ids:
                self.bucket.delete(f"data/{project}/{name}")

    def blocks(self, file: DataFile) -> Iterator[bytes]:
        return self.bucket.blocks(self.key(file))

    def scan(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        return scan_files(list(map(self.describe, files)), self.bucket.scan_options)

    def _check_room(self, size: int) -> None:
        """A bucket tells of no quota."""

    def _find(self, file: DataFile) -> Uploaded | None:
        there = self._entries(file.project)
        if (entry := there.get(data_file_name(file.id))) is None:
            return None
        return Uploaded(entry["size"], entry["e_tag"], _receipt(file, entry["e_tag"]) in there)

    def _upload(self, file: DataFile, path: str, replaced: ColumnChunks) -> None:
        tag = self.bucket.upload(self.key(file), path)
        self.bucket.replace(f"data/{file.project}/{_receipt(file, tag)}", b"")

    def _entries(self, project: str) -> "dict[str, ObjectMeta]":
        return request_cache.once((self, project), lambda: self.bucket.entries(f"data/{project}"))


def _receipt(file: DataFile, tag: str | None) -> str:
    bare = (tag or "").strip('"')  # Servers differ in whether a listing quotes it.
    return f"{file.id}.{fingerprint(bare)}.sent"
