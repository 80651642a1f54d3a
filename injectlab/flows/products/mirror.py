"""Keeping a warehouse table equal to its work over the provider's current rows.

Each date's result is a load of the warehouse table, so its load log knows which rows to take out
when that date changes. Work that mixes dates is done again on all of them.
"""

from collections.abc import Collection, Sequence
from datetime import date

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.flows.chains.resolve import link
from injectlab.flows.products.backfill import Dates
from injectlab.flows.products.inventory import Inventory, why_disabled
from injectlab.flows.products.pipeline_run import PipelineRun
from injectlab.flows.products.query_dates import splits_by_date, totals_by_date
from injectlab.progress import progress
from injectlab.sharing.packages.attachments import choose_reports, tables_behind
from injectlab.store.log.state import State
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import fingerprint
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.products import Entity, Pipeline, Provider, TableSources, Work
from injectlab.store.records.tables import Table
from injectlab.tables.load.fingerprints import match_versions
from injectlab.tables.query.commands import Frames
from injectlab.tables.sql import outline_query


def is_behind(state: State, pipeline: Pipeline) -> bool:
    """Whether a mirror's work, inputs or tables have changed, even if no asset is new."""

    def has_changed(target: str) -> bool:
        if (last := state.get(TableSources, target)) is None:
            assets = Inventory(state).assets(*pipeline.entities)
            has_run = any(asset.status(pipeline.name) == "imported" for asset in assets)
            return has_run or state.get(Table, target) is not None
        now = _inputs(state, pipeline, target, last.lookups), last_load(state, target)
        return now != (last.inputs, last.result)

    if not pipeline.is_mirror or pipeline.behavior == "ignored":
        return False
    if None in _entity_contents(state, pipeline):  # Losing a provider does not empty its mirror.
        return False
    try:
        return any(map(has_changed, pipeline.warehouse))
    except InjectlabError:  # Its chain is broken. A run records that as its failure.
        return True


def mirror(run: PipelineRun, target: str, again: Dates | None) -> bool:
    """Bring a warehouse table up to date. False if the provider has nothing to make it from."""
    draft, pipeline, work = run.draft, run.pipeline, run.pipeline.warehouse[target]
    last = draft.get(TableSources, target) or TableSources(target)
    entities, lookups = _reads(run, work)
    seen = replace(last, lookups=lookups, inputs=_inputs(draft, pipeline, target, lookups))
    new = _with_dates(run, seen, entities)
    needed = [work.what] if work.how == "copy" else pipeline.mandatory
    if not (new.days and all(run.current(entity).by_day for entity in needed)):
        is_intact = last.result == (result := last_load(draft, target))
        draft.put(replace(seen, result=result, basis=last.basis if is_intact else ""))
        return False

    layouts = [run.current(entity).layout for entity in entities]
    contents = [_content(draft, name) for name in lookups]
    new = replace(new, basis=fingerprint(_recipe(draft, pipeline, target), layouts, contents))
    changed = _changed_dates(run, last, new) | {day for day in new.days if again and day in again}
    is_reusable = (last.basis, last.result) == (new.basis, last_load(draft, target))
    if not is_reusable or changed >= new.days.keys():
        _make_anew(run, target, sorted(new.days))
    elif _is_by_date(run, work):
        run.remove(target, changed & last.days.keys())
        _load_dates(run, target, sorted(changed & new.days.keys()), replaces=False)
    elif changed:
        _make_anew(run, target, sorted(new.days))
    # The commit may put back the load log of an equal version, so do that before recording it.
    draft.put(match_versions(draft, draft.require(Table, target)))
    draft.put(replace(new, result=last_load(draft, target)))
    return True


def restate_totals(run: PipelineRun, target: str, coming: Collection[date]) -> None:
    """Prepare a table of upserted daily totals for the `coming` dates, and redo dates that changed.

    A date's totals are removed first, since a group may have vanished. Dates that the provider
    has replaced with others stay.
    """
    pipeline, work = run.pipeline, run.pipeline.warehouse[target]
    if not (
        work.how == "sql" and totals_by_date(work.what, pipeline.key or (), pipeline.date_column)
    ):
        return
    last = run.draft.get(TableSources, target) or TableSources(target)
    new = _with_dates(run, TableSources(target), _reads(run, work)[0])
    offered = (run.current(entity).by_day.keys() for entity in pipeline.mandatory)
    changed = (_changed_dates(run, last, new) & last.days.keys()).intersection(new.days, *offered)
    if not run.inventory.shares_table(pipeline, target):
        run.remove(target, changed.union(coming))
    for day in sorted(changed.difference(coming)):
        run.stage_days([day])
        run.load(target, day, "upsert")
    run.draft.put(new)


def _make_anew(run: PipelineRun, target: str, days: Sequence[date]) -> None:
    if table := run.draft.get(Table, target):  # Rows that stay the same may have other dates now.
        run.draft.put(replace(table, ledger=LoadLog()))
    if _is_by_date(run, run.pipeline.warehouse[target]):
        _load_dates(run, target, days, replaces=True)
    else:
        run.stage_days(days)
        run.load(target, days[-1], "replace")


def _load_dates(run: PipelineRun, target: str, days: Sequence[date], *, replaces: bool) -> None:
    with progress(f"Making {target}", unit="dates", total=len(days)) as advance:
        for day in days:
            run.stage_days([day])
            run.load(target, day, "replace" if replaces and day == days[0] else "append")
            advance(1)


def _is_by_date(run: PipelineRun, work: Work) -> bool:
    pipeline = run.pipeline
    if pipeline.per_date or work.how == "copy":
        return True
    if work.how == "chain":
        chain = link(run.draft, work.what).component
        return "asset_date" in (*chain.required, *chain.parameters)
    staging = [run.inventory.entities[name].staging for name in pipeline.entities]
    is_dated = "asset_date" in outline_query(work.what).parameters
    return is_dated or splits_by_date(work.what, staging, pipeline.date_column)


def _reads(run: PipelineRun, work: Work) -> tuple[list[str], tuple[str, ...]]:
    """The entities whose staging tables the work reads, and the names of its other inputs."""
    entities = run.inventory.entities
    staged = {entities[name].staging: name for name in run.pipeline.entities}
    if work.how == "copy":
        return [work.what], ()
    if work.how == "chain":
        root = link(run.draft, work.what)
        inputs = (name for name in root.component.inputs if name not in run.pipeline.entities)
        names = [*staged, *inputs, *root.all_stored]
    else:
        known = [*Frames(run.draft.project, run.draft), *staged, *entities]
        spelled = {name.casefold() for name in outline_query(work.what).tables}
        names = [name for name in known if name.casefold() in spelled]
    read = [entity for table, entity in staged.items() if table in names]
    lookups = tuple(sorted(set(names) - staged.keys()))
    return read or list(staged.values()), lookups


def _with_dates(run: PipelineRun, sources: TableSources, entities: Sequence[str]) -> TableSources:
    current = {name: run.current(name) for name in entities}
    days = sorted({day for rows in current.values() for day in rows.by_day})
    sizes = {day: [rows.sizes(day) for rows in current.values()] for day in days}
    return replace(
        sources,
        days={day: fingerprint(loads)[:16] for day, loads in sizes.items()},
        ends={name: rows.ends for name, rows in current.items()},
    )


def _changed_dates(run: PipelineRun, last: TableSources, new: TableSources) -> set[date]:
    days = last.days.keys() | new.days.keys()
    if any(run.current(name).was_rewound(last.ends.get(name, ())) for name in new.ends):
        return days
    return {day for day in days if last.days.get(day) != new.days.get(day)}


def _inputs(state: State, pipeline: Pipeline, target: str, lookups: Sequence[str]) -> str:
    entities = _entity_contents(state, pipeline)
    contents = [_content(state, name) for name in lookups]
    return fingerprint(pipeline.name, _recipe(state, pipeline, target), entities, contents)


def _entity_contents(state: State, pipeline: Pipeline) -> list[str | None]:
    """A fingerprint of each entity, or None for one that is disabled."""
    entities = (state.require(Entity, name) for name in pipeline.entities)
    return [
        None if why_disabled(entity, state.require(Provider, entity.provider)) else entity.content
        for entity in entities
    ]


def _recipe(state: State, pipeline: Pipeline, target: str) -> object:
    work = pipeline.warehouse[target]
    calls = link(state, work.what).walk() if work.how == "chain" else ()
    components = [call.component for call in calls]
    settings = pipeline.parameters, pipeline.key, pipeline.date_column, pipeline.per_date
    return work, components, settings


def _content(state: State, name: str) -> object:
    """What a table, a saved dataset or a whole entity now holds."""
    if table := state.get(Table, name):
        return table.content
    if reports := choose_reports(state.all(Report), [name]):
        return reports, [table.content for table in tables_behind(state, name)]
    return (entity := state.get(Entity, name)) and entity.content


def last_load(state: State, target: str) -> str:
    """The id of the table's last load, which any change to its rows replaces."""
    table = state.get(Table, target)
    is_logged = table and table.ledger.recent and table.ledger.content == table.base.content
    return table.ledger.recent[-1].id if table and is_logged else ""
