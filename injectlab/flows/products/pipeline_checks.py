"""Checking a pipeline when it is defined, since it will run with nobody watching."""

from injectlab.errors import InputError, RefusedError, not_found
from injectlab.flows.chains.resolve import accepted_names, link
from injectlab.flows.products.mirror import last_load
from injectlab.flows.products.staging import staging_table
from injectlab.store.log.transactions import Draft
from injectlab.store.records.products import (
    Entity,
    Pipeline,
    TableSources,
)
from injectlab.store.records.tables import Table
from injectlab.tables.load.put import writable
from injectlab.tables.query.commands import Frames
from injectlab.tables.sql import outline_query
from injectlab.wording import quoted


def check_work(draft: Draft, pipeline: Pipeline) -> None:
    """Refuse work that is sure to fail later, when the pipeline runs unattended."""
    staging = {entity.staging: entity for entity in draft.all(Entity)}
    for name in pipeline.entities:
        staging_table(draft, draft.require(Entity, name))
    for target, work in pipeline.warehouse.items():
        if target in staging:
            raise InputError(f'"{target}" is a staging table. Give the target another name.')
        writable(draft, target)
        needed: tuple[str, ...] = ()
        if work.how == "sql":
            needed = outline_query(work.what).parameters
        elif work.how == "chain":
            chain = link(draft, work.what).component
            needed = chain.required
            known = set(accepted_names(chain)) - {*chain.inputs, *chain.outputs}
            for name in pipeline.parameters.keys() - known:
                raise not_found("parameter", name, known, where=f'chain "{work.what}"')
        if missing := set(needed) - {"asset_date", *pipeline.parameters}:
            raise InputError(
                f'Pipeline "{pipeline.name}" needs a value for {quoted(sorted(missing))}. Give it '
                "in parameters."
            )


def check_mirrors(draft: Draft, pipeline: Pipeline) -> None:
    """A mirror is made from its inputs alone, so it has no other writer and is not an input."""
    hint = 'Choose another target, or add to it with mode="append" or mode="upsert".'
    for other in draft.all(Pipeline):
        shared = [table for table in other.warehouse if table in pipeline.warehouse]
        if shared and other.name != pipeline.name and (other.is_mirror or pipeline.is_mirror):
            raise RefusedError(
                f'Pipeline "{other.name}" fills {quoted(shared)} too, and a mirror cannot share '
                'its table. Choose another target, or give both mode="append" or mode="upsert".'
            )
    if not pipeline.is_mirror:
        return
    old, targets = draft.get(Pipeline, pipeline.name), list(pipeline.warehouse)
    for number, (target, work) in enumerate(pipeline.warehouse.items()):
        table = draft.get(Table, target)
        made = draft.get(TableSources, target)
        is_own = (old and target in old.warehouse) or (
            made and made.result == last_load(draft, target)
        )
        if table and table.rows and not is_own:
            raise RefusedError(f'Table "{target}" has rows that a mirror would overwrite. {hint}')
        read = {t.casefold() for t in outline_query(work.what).tables} if work.how == "sql" else ()
        if unmade := [later for later in targets[number:] if later.casefold() in read]:
            raise InputError(
                f'The query for "{target}" reads {quoted(unmade)} before the mirror has made it. '
                + hint
            )


def missing_tables(draft: Draft, pipeline: Pipeline) -> list[str]:
    """The tables that its SQL reads and that nothing provides. They may be loaded later."""
    staged = (draft.require(Entity, name).staging for name in pipeline.entities)
    names = [*Frames(draft.project, draft), *draft.names(Entity), *staged, *pipeline.warehouse]
    known = {name.casefold() for name in names}
    queries = (work.what for work in pipeline.warehouse.values() if work.how == "sql")
    return [t for sql in queries for t in outline_query(sql).tables if t.casefold() not in known]
