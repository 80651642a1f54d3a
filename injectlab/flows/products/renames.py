"""Following a provider's renamed columns in a pipeline's work, key and warehouse tables."""

from collections.abc import Collection, Sequence

import polars as pl

from injectlab.flows.chains.resolve import link, names_in
from injectlab.store.log.state import State
from injectlab.store.records.products import Attribute, Entity, Pipeline, SourceNames, Work
from injectlab.store.records.tables import Table
from injectlab.tables.columns import col
from injectlab.tables.rename import rename_columns
from injectlab.tables.sql import outline_query


def as_named_in_work(
    state: State, frame: pl.LazyFrame, entity: Entity, pipeline: Pipeline, work: Work
) -> pl.LazyFrame:
    """A query or a chain that knows a column only by a former name gets it under that name."""
    if work.how == "copy" or not any(attribute.former for attribute in entity.attributes):
        return frame
    if work.how == "sql":
        words = set(outline_query(work.what).identifiers)
    else:
        words = set(names_in(link(state, work.what), pipeline.parameters))
    names = frame.collect_schema().names()
    renamed = (attribute for attribute in entity.attributes if attribute.name not in words)
    used = {a.name: old for a in renamed for old in a.former if old in words and old not in names}
    return frame.select(col(name).alias(used.get(name, name)) for name in names) if used else frame


def current_name(name: str, result: Collection[str], entities: Sequence[Entity]) -> str:
    """What a column is called in the `result`, which may have it under the provider's new name."""
    heirs = (a.name for entity in entities for a in entity.attributes if name in a.former)
    return next((each for each in (name, *heirs) if each in result), name)


def follow_renames(
    state: State, target: str, result: Collection[str], entities: Sequence[Entity]
) -> None:
    """Rename the columns of a warehouse table that the `result` has under new names."""
    passed = {f"{e.name}.{a.id}": a for e in entities for a in e.attributes if a.name in result}
    last = (state.get(SourceNames, target) or SourceNames(target)).names
    state.put(SourceNames(target, {source: a.name for source, a in passed.items()}))
    if (table := state.get(Table, target)) is None:
        return
    vanished = set(table.base.names).difference(result)

    def old_name(source: str, attribute: Attribute) -> str | None:
        return last.get(source) or next(iter(vanished.intersection(attribute.former)), None)

    moves = {
        old: attribute.name
        for source, attribute in passed.items()
        if (old := old_name(source, attribute))
        and old != attribute.name
        and old in table.base.names
    }
    if moves and (set(table.names) - moves.keys()).isdisjoint(moves.values()):
        rename_columns(state, table, moves)
