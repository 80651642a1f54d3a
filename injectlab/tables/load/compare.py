"""Whether two lists of files hold the same rows, however those are cut into files."""

from collections.abc import Iterator, Sequence
from itertools import takewhile

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.progress import interruptible
from injectlab.store.files.row_hashes import hash_rows, is_comparable
from injectlab.store.records.base import DataFile
from injectlab.store.records.tables import Part
from injectlab.tables.scan import Scanner

_BATCH_ROWS = 2**16


def has_same_rows(scanner: Scanner, one: Part, other: Part) -> bool:
    """Whether two parts have the same values in the same order. Shared files are not read."""
    if one.link or other.link:
        return one.content == other.content
    if one.rows != other.rows or _layout(one) != _layout(other) or one.excerpts or other.excerpts:
        return False
    ours, theirs = _without_common_start(one.files, other.files)
    if not any(file.rows for file in ours):
        return True
    has_digests = all(is_comparable(file.digest) for file in (ours[0], theirs[0]))
    if has_digests and ours[0].rows == theirs[0].rows and not (one.evolution or other.evolution):
        return False
    ours, theirs = (files[::-1] for files in _without_common_start(ours[::-1], theirs[::-1]))
    try:
        sides = scanner.stored(one, ours), scanner.stored(other, theirs)
        pairs = zip(*map(_hashes, sides), strict=True)
        return interruptible(lambda stop: all(a.equals(b) and not stop.is_set() for a, b in pairs))
    except (InjectlabError, pl.exceptions.PolarsError):  # A file is missing or damaged.
        return False


def _layout(part: Part) -> list[tuple[str, str]]:
    return [(column.in_files, column.type) for column in (*part.key, *part.columns)]


def _without_common_start(
    one: Sequence[DataFile], other: Sequence[DataFile]
) -> tuple[Sequence[DataFile], Sequence[DataFile]]:
    common = len(list(takewhile(lambda pair: _are_equal(*pair), zip(one, other, strict=False))))
    return one[common:], other[common:]


def _are_equal(one: DataFile, other: DataFile) -> bool:
    return one.hash == other.hash or (bool(one.digest) and one.digest == other.digest)


def _hashes(rows: pl.LazyFrame) -> Iterator[pl.Series]:
    return map(hash_rows, rows.collect_batches(chunk_size=_BATCH_ROWS))
