"""Values outside tables: the sketches of a source's columns, and messages that quote rows."""

from collections.abc import Collection

from msgspec.structs import replace

from injectlab.metadata.profiles import TableProfile
from injectlab.metadata.review.working_copy import WorkingTable
from injectlab.metadata.sources.cache import put_cache, put_working, read_cache, read_working
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import Item
from injectlab.store.records.checks import FailedChecks
from injectlab.store.records.products import Asset, AssetPage
from injectlab.store.records.sources import Source
from injectlab.store.records.tasks import Run, RunPage

_REMOVED = "An erasure has removed this message, as it might have quoted a row."


def forget_sketches(draft: Draft, names: Collection[str]) -> None:
    """Forget what the project's sources have sampled of the tables that have had these names."""
    for source in draft.all(Source):
        working, cache = read_working(draft.project, source), read_cache(draft.project, source)
        theirs = {*names, *(table.source for table in working.tables if table.name in names)}
        tables = tuple(_unsketched(t) if t.source in theirs else t for t in working.tables)
        profiles = [_unsketched_profile(t) if t.name in theirs else t for t in cache]
        if tables != working.tables:
            put_working(draft, source, replace(working, tables=tables))
        if profiles != cache:
            put_cache(draft, draft.require(Source, source.name), profiles)


def without_messages(item: Item) -> Item:
    """The item without any message that might quote a row."""
    match item:
        case RunPage(entries=runs):
            return replace(item, entries=tuple(map(_redacted_run, runs)))
        case AssetPage(entries=assets):
            return replace(item, entries=tuple(map(_redacted_asset, assets)))
        case FailedChecks(reasons=reasons):
            return replace(item, reasons=dict.fromkeys(reasons, _REMOVED))
    return item


def _unsketched(table: WorkingTable) -> WorkingTable:
    fields = (replace(field, source=replace(field.source, sketch=None)) for field in table.fields)
    return replace(table, fields=tuple(fields))


def _unsketched_profile(table: TableProfile) -> TableProfile:
    columns = (replace(column, sketch=None) for column in table.columns)
    return replace(table, columns=tuple(columns), stamp=None)


def _redacted_run(run: Run) -> Run:
    """A task that succeeds keeps its notices, such as the first record that a parser rejected."""
    may_quote = run.message and (run.status == "failed" or run.kind != "pipeline")
    return replace(run, message=_REMOVED) if may_quote else run


def _redacted_asset(asset: Asset) -> Asset:
    imports = {
        name: replace(made, reason=_REMOVED) if made.status == "error" else made
        for name, made in asset.imports.items()
    }
    return replace(asset, imports=imports)
