"""Data files on a hub service. They are read by signed links, which last minutes."""

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
import polars as pl
from polars._plr import PyLazyFrame
from polars._utils.wrap import wrap_ldf

from injectlab.errors import InputError
from injectlab.failures import cause
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import translate_os_errors, unreachable
from injectlab.store.backends.service import Service
from injectlab.store.files import bounds
from injectlab.store.files.column_chunks import ColumnChunks
from injectlab.store.files.datafiles import read_blocks
from injectlab.store.files.uploads import Uploaded, Uploads
from injectlab.store.records.base import DataFile
from injectlab.store.records.service import MAX_FOOTERS, Copy, Splice

R = TypeVar("R")

_SCAN_OPTIONS = {"max_retries": 3}


class ServiceUploads(Uploads):
    """The service checks an upload's hash, and then gives it the time that its record has."""

    has_lasting_urls = False

    def __init__(self, service: Service) -> None:
        super().__init__(service.url)
        self.service = service

    @translate_os_errors
    def ids(self, project: str) -> list[str]:
        return sorted(self._copies(project))

    @translate_os_errors
    def remove(self, project: str, ids: Collection[str]) -> None:
        if ids and (there := sorted(self._copies(project).keys() & set(ids))):
            self.service.write("POST", f"files/{project}", {}, msgspec.json.encode(there))

    def blocks(self, file: DataFile) -> Iterator[bytes]:
        return self.service.download(self.links([file])[0])

    def scan(self, files: Sequence[DataFile]) -> pl.LazyFrame:
        dataset = _SignedDataset(self, tuple(files), _schema(self, files[0]))
        return wrap_ldf(PyLazyFrame.new_from_dataset_object(dataset))

    @translate_os_errors
    def links(self, files: Sequence[DataFile]) -> list[str]:
        """New signed URLs. Raises AccessError if a file is no longer open to the caller."""
        return list(map(self.service.describe, self._ask("links", files, list[str])))

    @translate_os_errors
    def footers(self, files: Sequence[DataFile]) -> list[bytes | None]:
        return self._ask("footers", files, list[bytes | None])

    def _ask(self, route: str, files: Sequence[DataFile], kind: type[R]) -> R:
        wanted = msgspec.json.encode([(file.project, file.id) for file in files])
        return self.service.decode(self.service.request("POST", route, {}, wanted), kind)

    def _check_room(self, size: int) -> None:
        self.service.request("POST", "room", {}, msgspec.json.encode(size))

    def _find(self, file: DataFile) -> Uploaded | None:
        if (copy := self._copies(file.project).get(file.id)) is None:
            return None
        return Uploaded(copy.size, copy.mtime_ns, copy == Copy(file.size, file.mtime_ns))

    def _upload(self, file: DataFile, path: str, replaced: ColumnChunks) -> None:
        if splices := replaced.splices(path):
            with suppress(InputError):  # The hub's copy of a replaced file is gone or damaged.
                return self._put(file, path, splices)
        return self._put(file, path, [])

    def _put(self, file: DataFile, path: str, splices: Sequence[Splice]) -> None:
        """Send the splices, and then the bytes between them."""
        head = msgspec.json.encode(splices) if splices else b""
        starts = [0, *(splice.at + splice.size for splice in splices)]
        stops = [*(splice.at for splice in splices), os.path.getsize(path)]

        def body() -> Iterator[bytes]:
            yield head
            for gap in map(range, starts, stops):
                yield from read_blocks(path, gap)

        query = {"size": file.size, "mtime": file.mtime, "hash": file.hash, "splices": len(head)}
        self.service.write("PUT", f"files/{file.project}/{file.id}", query, body)

    def _copies(self, project: str) -> dict[str, Copy]:
        return request_cache.once(
            (self.service, "files", project),
            lambda: self.service.get(f"files/{project}", dict[str, Copy]),
        )


def remember_copies(service: Service, projects: Mapping[str, Mapping[str, Copy]]) -> None:
    """Keep, for this command, the listings that came with another answer."""
    for project, copies in projects.items():
        request_cache.keep((service, "files", project), copies)


@dataclass(frozen=True)
class _SignedDataset:
    """A Polars dataset provider that gets new links for each run.

    So a frame works for as long as its user may read the files, and no longer.
    """

    uploads: ServiceUploads
    files: tuple[DataFile, ...]
    columns: pl.Schema

    def schema(self) -> pl.Schema:
        return self.columns

    def to_dataset_scan(
        self, *, filter_columns: Sequence[str] | None = None, **_: object
    ) -> tuple[pl.LazyFrame, str]:
        links, statistics = self.uploads.links(self.files), self._statistics(filter_columns or ())
        return _scan(links, self.files, schema=self.columns, _table_statistics=statistics), links[0]

    def _statistics(self, names: Sequence[str]) -> pl.DataFrame | None:
        """Without them, Polars asks for the last 256 KiB of every file in every query."""
        columns = tuple(
            (n, t) for n, t in self.columns.items() if n in names and bounds.has_exact_bounds(t)
        )
        if not columns or len(self.files) == 1:
            return None
        batches = (
            self.files[at : at + MAX_FOOTERS] for at in range(0, len(self.files), MAX_FOOTERS)
        )
        return pl.concat(_bounds(self.uploads, batch, columns) for batch in batches)


@lru_cache(maxsize=1024)
def _bounds(
    uploads: ServiceUploads,
    files: tuple[DataFile, ...],
    columns: tuple[tuple[str, pl.DataType], ...],
) -> pl.DataFrame:
    rows = pl.Series("len", [file.rows for file in files], pl.get_index_type())
    return bounds.from_footers(uploads.footers(files), dict(columns)).with_columns(rows)


@lru_cache(maxsize=1024)
def _schema(uploads: ServiceUploads, file: DataFile) -> pl.Schema:
    try:
        return _scan(uploads.links([file]), [file]).collect_schema()
    except OSError as error:
        raise unreachable(uploads.url, cause(error)) from None


def _scan(links: list[str], files: Sequence[DataFile], **known: Any) -> pl.LazyFrame:
    return pl.scan_parquet(
        links,
        glob=False,
        hive_partitioning=False,
        storage_options=_SCAN_OPTIONS,
        credential_provider=None,
        _expand_paths=False,
        _source_sizes=[file.size for file in files],
        **known,
    )
