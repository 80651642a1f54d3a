"""A source's cache and working copy, which are too bulky for a record, in data files."""

from collections.abc import Iterable
from typing import TypeVar

import msgspec
import polars as pl
from msgspec.structs import replace

from injectlab.metadata.profiles import TableProfile
from injectlab.metadata.review.working_copy import WorkingCopy, WorkingTable
from injectlab.store.files.datafiles import find_damage
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import DataFile, new_id, now
from injectlab.store.records.sources import Source
from injectlab.tables.scan import scan_own

T = TypeVar("T", TableProfile, WorkingTable)


def read_cache(project: OpenProject, source: Source) -> list[TableProfile]:
    return _read(project, source.cache, TableProfile)


def read_working(project: OpenProject, source: Source) -> WorkingCopy:
    return WorkingCopy(tuple(_read(project, source.working, WorkingTable)), source.passed)


def put_cache(draft: Draft, source: Source, tables: Iterable[TableProfile]) -> None:
    draft.put(replace(source, cache=_write(draft, tables, source.cache), imported=now()))


def put_working(draft: Draft, source: Source, working: WorkingCopy) -> None:
    files = _write(draft, working.tables, source.working)
    draft.put(replace(source, working=files, passed=working.passed, revision=new_id()))


def _read(project: OpenProject, files: tuple[DataFile, ...], kind: type[T]) -> list[T]:
    rows = scan_own(project, files).collect().to_series() if files else ()
    return [msgspec.msgpack.decode(row, type=kind) for row in rows]


def _write(draft: Draft, tables: Iterable[T], old: tuple[DataFile, ...]) -> tuple[DataFile, ...]:
    """One row of MessagePack for each table. Files that would come out the same are kept."""
    rows = pl.Series("table", [msgspec.msgpack.encode(table) for table in tables], pl.Binary)
    new = draft.write(rows.to_frame().lazy())
    is_same = [file.hash for file in new] == [file.hash for file in old]
    return (
        old
        if is_same and not any(find_damage(draft.project.data.path(f.id), f) for f in old)
        else new
    )
