"""A package version's tables and datasets, as its queries and reports see them."""

from collections.abc import Callable

import polars as pl

from injectlab.errors import not_found
from injectlab.store.records.attachments import Report, unpack
from injectlab.store.records.packages import Version
from injectlab.tables.query.commands import FrameSet
from injectlab.wording import quoted


class VersionFrames(FrameSet):
    """`read` gives one of the version's tables by its name."""

    def __init__(self, version: Version, read: Callable[[str], pl.LazyFrame]) -> None:
        self._read, self.where = read, f"package {version.ref}"
        self._tables = [table.name for table in version.tables]
        self._reports = {r.name: r for r in unpack(version.attachments) if isinstance(r, Report)}

    def table_names(self) -> list[str]:
        return self._tables

    def reports(self) -> list[Report]:
        return list(self._reports.values())

    def report(self, name: str) -> Report:
        if name not in self._reports:
            has = f"It has {quoted(self._reports) or 'none'}."
            raise not_found("report", name, self._reports, where=self.where, next_step=has)
        return self._reports[name]

    def __getitem__(self, name: str) -> pl.LazyFrame:
        if name not in self._tables and (report := self._reports.get(name)) and report.dataset:
            return self.result(report, {})
        return self._read(name)
