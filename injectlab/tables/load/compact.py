"""Merging the small files that appends leave, so that reads stay quick."""

from itertools import takewhile

from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.tables.scan import scan_own

SMALL_BYTES = 4_000_000
MAX_SMALL_FILES = 12


def append_files(
    draft: Draft, files: tuple[DataFile, ...], more: tuple[DataFile, ...]
) -> tuple[DataFile, ...]:
    """Append `more` to `files`. If many small files end the list, merge them."""
    files += more
    small = tuple(takewhile(lambda file: file.size < SMALL_BYTES, reversed(files)))[::-1]
    if len(small) <= MAX_SMALL_FILES:
        return files
    return files[: -len(small)] + merge_files(draft, small)


def merge_files(draft: Draft, files: tuple[DataFile, ...]) -> tuple[DataFile, ...]:
    """Write the same rows, in the same order, to as few files as possible."""
    return draft.once(("merged", files), lambda: draft.write(scan_own(draft.project, files)))
