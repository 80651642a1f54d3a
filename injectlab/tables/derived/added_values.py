"""Merging a further batch of added values with those that a table has."""

import polars as pl

from injectlab.errors import InputError
from injectlab.store.log.transactions import Draft
from injectlab.store.records.tables import KeyedColumns, Table
from injectlab.tables import keys
from injectlab.tables.cast import cast_exactly
from injectlab.tables.columns import cols
from injectlab.tables.derived.recompute import given_values
from injectlab.tables.row_ranges import union_frames
from injectlab.tables.scan import scan
from injectlab.tables.widening import wider_type
from injectlab.wording import quoted

_FIX = 'Nothing was changed. Make it match, or give all the values with mode="replace".'


def with_earlier_values(
    draft: Draft, table: Table, values: pl.LazyFrame, key: tuple[str, ...]
) -> pl.LazyFrame:
    """The `values`, after those that their columns had for other keys."""
    given, doing = values.collect_schema(), f'The frame does not fit the columns of "{table.name}"'
    types = dict(scan(draft.project, table).select(cols(key)).collect_schema())
    earlier: pl.LazyFrame | None = None
    for part in table.additions:
        if not (shared := [name for name in part.names if name in given and name not in key]):
            continue
        if not isinstance(part.recipe, KeyedColumns) or set(part.recipe.reads) != set(key):
            raise InputError(f"{doing}: {quoted(shared)} was not added on {quoted(key)}. {_FIX}")
        own = given_values(draft, table, part)[1].select(cols([*key, *shared]))
        ours = own.collect_schema()
        types |= {
            name: wider_type(ours[name], given[name], or_nearest=True) or ours[name]
            for name in shared
        }
        own = cast_exactly(own, {name: types[name] for name in ours}, doing, _FIX)
        earlier = own if earlier is None else keys.join_in_order(earlier, own, key, "full")
    if earlier is None:
        return values
    values = cast_exactly(values, types, doing, _FIX)
    others = keys.join_in_order(earlier, values.select(cols(key)), key, "anti")
    return union_frames([others, values], list(given))
