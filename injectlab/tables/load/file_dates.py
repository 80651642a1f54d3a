"""The asset dates that the paths of daily files state."""

import os
from collections.abc import Iterable, Mapping
from datetime import date
from itertools import groupby
from pathlib import Path

from injectlab.readers.files import parts_below
from injectlab.store.records.base import fingerprint
from injectlab.store.records.batches import Batch
from injectlab.tables.load.load_log import DatedRows
from injectlab.tables.load.path_dates import date_in
from injectlab.tables.load.put import LoadRequest
from injectlab.tables.load.source import LoadSource


def file_dates(source: LoadSource, request: LoadRequest) -> dict[Path, date]:
    """The date of each file that has one, if a folder or a pattern is appended without a date."""
    if request.mode != "append" or request.asset_date or not isinstance(source.data, str | Path):
        return {}
    below = parts_below(source.paths, os.fspath(source.data))
    days = (date_in("/".join(parts)) for parts in below)
    return {path: day for path, day in zip(source.paths, days, strict=True) if day}


def by_date(files: Iterable[tuple[Path, Batch]], dates: Mapping[Path, date]) -> list[DatedRows]:
    """The rows of each run of files with one date."""
    found = []
    for day, alike in groupby(files, lambda file: dates.get(file[0])):
        batches = [batch for _, batch in alike]
        content = fingerprint([(batch.id, batch.skipped) for batch in batches])
        found.append(DatedRows(day, content, sum(batch.end - batch.start for batch in batches)))
    return found
