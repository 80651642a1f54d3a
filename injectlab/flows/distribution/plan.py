"""Deciding what a workspace is to get: from which table, whose rows, and from when on."""

from collections.abc import Sequence
from dataclasses import dataclass

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.flows.distribution.matching import CLIENT_ID, DatasetMatch, StageTable, find_match
from injectlab.flows.distribution.split import StageSelection
from injectlab.flows.distribution.values import DAY
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.base import fingerprint
from injectlab.store.records.tables import Table
from injectlab.store.records.workspaces import Dataset, Delivery, Process
from injectlab.tables.scan import Scanner
from injectlab.wording import quoted


@dataclass(frozen=True)
class Feed:
    """A dataset and the rows that it is loaded from. `client_id` is None if that is all rows."""

    dataset: Dataset
    process: Process
    match: DatasetMatch

    @property
    def client_id(self) -> str | None:
        return self.process.client_id if self.match.client_id else None

    @property
    def terms(self) -> str:
        """A fingerprint of the feed's settings. If it changes, the next load must be full."""
        dataset, match, process = self.dataset, self.match, self.process
        stamp_type = match.timestamp and match.table.columns[match.timestamp]
        source = process.stage, match.table.name, dict(match.columns), stamp_type
        wanted = dataset.name, dataset.columns, dataset.key, self.client_id, process.time_zone
        return fingerprint(source, wanted, *match.table.withdrawn)


@dataclass(frozen=True)
class PlannedLoad:
    """A feed into one project, which had `table` and `last` when it was planned."""

    feed: Feed
    table: Table | None
    last: Delivery | None
    is_incremental: bool

    @property
    def watermark(self) -> int | None:
        return self.last.watermark if self.last and self.is_incremental else None

    @property
    def since(self) -> int | None:
        """The oldest time stamp to read, with a day's margin if the stage's zone is not UTC."""
        if self.watermark is None or self.feed.process.time_zone == "UTC":
            return self.watermark
        return self.watermark - DAY


def feeds_of(
    state: State, process: Process, tables: Sequence[StageTable], *, full: bool
) -> list[Feed]:
    """A feed for each dataset of the model. If one cannot be loaded, this raises."""
    if not (datasets := state.all(Dataset)):
        raise RefusedError(f"The {state.where} has no logical model. Use %define_dataset first.")
    feeds = [Feed(dataset, process, _source(dataset, process, tables)) for dataset in datasets]
    for feed in () if full else feeds:
        _check_harmless(state, feed)
    return feeds


def plan_load(project: OpenProject, state: State, feed: Feed, *, full: bool) -> PlannedLoad:
    """Plan a load. It is incremental if the table and the feed are as the last load left them."""
    name = feed.dataset.name
    table, last = state.get(Table, name), state.get(Delivery, name)
    is_incremental = bool(
        not full
        and feed.match.timestamp
        and feed.dataset.key
        and table
        and last
        and (last.terms, last.result) == (feed.terms, table_fingerprint(table))
        and not Scanner.of(project, table).faults(table.base)
    )
    return PlannedLoad(feed, table, last, is_incremental)


def selection_for(loads: Sequence[PlannedLoad], known: set[str]) -> StageSelection:
    """One reading of a table that serves all these loads. `known` clients have a workspace."""
    match = loads[0].feed.match
    columns = dict.fromkeys(column for load in loads for column in load.feed.match.read)
    # Where several loads read the same rows, the one that needs most comes last and decides.
    ordered = sorted(loads, key=lambda load: (load.since is None, -(load.since or 0)))
    since = {load.feed.client_id: load.since for load in ordered}
    others = sorted(known - since.keys())
    texts = {
        source
        for load in loads
        for name, dtype in load.feed.dataset.columns
        if dtype == "String" and (source := load.feed.match.columns[name]) != match.timestamp
    }
    return StageSelection(
        match.table, match.client_id, match.timestamp, tuple(columns), texts, since, others
    )


def table_fingerprint(table: Table | None) -> str:
    """A fingerprint of the loaded rows and columns. It ignores columns that users add."""
    return fingerprint(table and (table.base.content, table.base.columns, table.key, table.package))


def _source(dataset: Dataset, process: Process, tables: Sequence[StageTable]) -> DatasetMatch:
    match = find_match(dataset, process.prefix, tables)
    if match is None:
        raise NotFoundError(
            f'Stage {process.stage} has no table or view "{process.prefix}{dataset.name}" for '
            f'dataset "{dataset.name}". %sql_diff shows what it lacks.'
        )
    if match.missing:
        raise NotFoundError(
            f'"{match.table.name}" in stage {process.stage} has no column {quoted(match.missing)} '
            f'for dataset "{dataset.name}". %sql_diff shows what it lacks.'
        )
    if stale := match.table.stale:
        raise RefusedError(
            f"Derived table {quoted(stale)} in stage {process.stage} is stale. Bring it up to date "
            f"with %refresh {stale[0]} there."
        )
    if match.client_id and process.client_id is None:
        raise InputError(
            f'"{match.table.name}" has the column {CLIENT_ID}, and the workspace has no client '
            "id. Give it one with %set_output_stage."
        )
    return match


def _check_harmless(state: State, feed: Feed) -> None:
    name = feed.dataset.name
    last = state.get(Delivery, name)
    if last is None and state.get(Table, name):
        raise RefusedError(
            f'The workspace has a table "{name}" that no distribution loaded. Rename it, or '
            "replace it with a full reload (full=True)."
        )
    if last and last.by_client and not feed.match.client_id:
        raise RefusedError(
            f'"{feed.match.table.name}" no longer has the column {CLIENT_ID}, so the workspace '
            "would get every client's rows. Restore the column or, if the rows are now for "
            "everyone, force a full reload (full=True)."
        )
