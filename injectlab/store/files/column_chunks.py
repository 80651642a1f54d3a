"""Finding the bytes that a new Parquet file has in common with the files that it replaces.

Polars writes the same bytes for the same values. So after an update, the columns that did not
change are in the old files already, one chunk for each row group.
"""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from injectlab.store.files.datafiles import DataFolder, hash_blocks, read_blocks
from injectlab.store.records.base import DataFile
from injectlab.store.records.service import MAX_SPLICES, Splice

MIN_FILE_BYTES = 2**20  # A smaller file is sent sooner than PyArrow is imported.
_MIN_CHUNK_BYTES = 2**10


class ColumnChunks:
    """The chunks of some files of a project. It reads only those whose size is asked for."""

    def __init__(self, data: DataFolder, files: Iterable[DataFile]) -> None:
        self.data, self._files = data, files
        self._by_hash = cache(self._hash_chunks)

    def splices(self, path: str) -> list[Splice]:
        """The chunks of the file at `path` that these files have, in order."""
        if os.path.getsize(path) < MIN_FILE_BYTES or not self._by_size:
            return []
        found = []
        for span in _chunks(path):
            alike = self._by_hash(len(span))
            if alike and (source := alike.get(hash_blocks(read_blocks(path, span)))):
                found.append(Splice(span.start, len(span), *source))
        return found[:MAX_SPLICES]

    @cached_property
    def _by_size(self) -> dict[int, list[tuple[str, range]]]:
        found = defaultdict(list)
        for file in self._files:
            for span in _chunks(self.data.path(file.id)):
                found[len(span)].append((file.id, span))
        return found

    def _hash_chunks(self, size: int) -> dict[str, tuple[str, int]]:
        found = {}
        for file_id, span in self._by_size.get(size, ()):
            with suppress(FileNotFoundError):  # gc has just removed it.
                found[hash_blocks(read_blocks(self.data.path(file_id), span))] = file_id, span.start
        return found


def _chunks(path: str) -> Iterator[range]:
    """Where a file's chunks are. It has none if it is gone, or PyArrow cannot read it."""
    from pyarrow import ArrowException
    from pyarrow.parquet import read_metadata

    with suppress(ArrowException, OSError), open(path, "rb") as file:
        footer = read_metadata(file)
        for group in map(footer.row_group, range(footer.num_row_groups)):
            for chunk in map(group.column, range(group.num_columns)):
                start = chunk.dictionary_page_offset or chunk.data_page_offset
                if chunk.total_compressed_size >= _MIN_CHUNK_BYTES:
                    yield range(start, start + chunk.total_compressed_size)
