"""Computing a derived table from its query and the records of its inputs."""

from collections.abc import Mapping
from functools import partial

import polars as pl
from msgspec.structs import replace

from injectlab.errors import InputError
from injectlab.failures import explained
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.derivations import Derivation, QueryInput
from injectlab.store.records.packages import origins_of
from injectlab.store.records.tables import Part, Table
from injectlab.tables import sql
from injectlab.tables.columns import col, unused_name
from injectlab.tables.derived_tables.row_order import (
    files_worth_seeking,
    is_reshuffled,
    with_sorted_groups,
)
from injectlab.tables.load.put import check_new_key, replace_rows, reusable_files
from injectlab.tables.load.schema import current_names
from injectlab.tables.scan import scan, scan_own
from injectlab.wording import quoted


def compute_table(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table], old: Table | None
) -> Table:
    """Run the query on `inputs`, which are by name, and return `old` with the result as its rows.

    The key is checked, derived and added columns are brought up to date, and files whose rows
    are the same are kept. The table is not put in the draft, and its load log is left as it is.
    """
    return with_result(draft, derivation, inputs, old, result_files(draft, derivation, inputs, old))


def result_files(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table], old: Table | None
) -> tuple[DataFile, ...]:
    """Run the query and store its result. A commit that is retried does not run it again."""
    write = partial(_write_result, draft, derivation, inputs, old)
    return draft.once((source_fingerprint(derivation, inputs), old and old.base), write)


def with_result(
    draft: Draft,
    derivation: Derivation,
    inputs: Mapping[str, Table],
    old: Table | None,
    rows: tuple[DataFile, ...],
) -> Table:
    """As `compute_table`, given the files that hold the query's result."""
    name, key = derivation.name, old.key if old else ()
    result = scan_own(draft.project, rows)
    renames = _own_names(old, result)
    if lost := [column for column in key if column not in result.rename(renames).collect_schema()]:
        raise InputError(
            f'The result lacks column {quoted(lost)}, which is in the key of "{name}". Nothing was '
            "changed. Select it, or choose another key (an empty one for none)."
        )
    if key:
        check_new_key(draft, old, name, rows, key, renames)
    table = replace_rows(draft, old and replace(old, emptied=None), name, rows, key, renames)
    return replace(with_input_origins(table, derivation, inputs), stale=False, reading=None)


def with_input_origins(table: Table, derivation: Derivation, inputs: Mapping[str, Table]) -> Table:
    return table.with_origins(origins_of(inputs[name] for name in derivation.reads))


def source_fingerprint(derivation: Derivation, inputs: Mapping[str, Table]) -> str:
    """Equal whenever the same query reads the same values. Renames and compaction keep it."""

    def content(read: QueryInput) -> object:
        table = inputs[read.table]
        names = _names_in_query(read, table)
        return [
            (p.content, [(c.in_files, names[c.name]) for c in p.columns])
            for p in _parts_read(read, table)
        ]

    return fingerprint(derivation.sql, {own: content(r) for own, r in derivation.inputs.items()})


def input_frames(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table]
) -> dict[str, pl.LazyFrame]:
    """The inputs, with the names that the query has for them and for their columns."""
    frames = {}
    for own, read in derivation.inputs.items():
        names = _names_in_query(read, table := inputs[read.table])
        columns = (name for part in _parts_read(read, table) for name in part.names)
        frames[own] = scan(draft.project, table).select(col(c).alias(names[c]) for c in columns)
    return frames


def _write_result(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table], old: Table | None
) -> tuple[DataFile, ...]:
    frame = sql.run_repeatably(derivation.sql, input_frames(draft, derivation, inputs))
    earlier = reusable_files(draft, old)
    sought = files_worth_seeking(derivation.sql, earlier)
    with explained("The query failed", "Nothing was changed."):
        frame = with_sorted_groups(frame, derivation.sql)
        rows = draft.write(frame, reuse=sought, compression=old.compression if old else "lz4")
    return earlier if is_reshuffled(draft.project, derivation.sql, earlier, rows) else rows


def _parts_read(read: QueryInput, table: Table) -> list[Part]:
    """The table's rows, and those of its derived and added columns that the query may read."""
    named = set(table.names if read.has_wildcard else read.columns_here)
    return [table.base, *(part for part in table.parts[1:] if named.intersection(part.names))]


def _names_in_query(read: QueryInput, table: Table) -> dict[str, str]:
    """What the query calls each of a table's columns."""
    present = set(table.names)
    names = {here: own for own, here in read.renamed.items() if here in present}
    former = set(names.values())
    for name in table.names:
        if name not in names:  # A new column may have the name that a renamed one had.
            names[name] = unused_name({*present, *names.values()}, name) if name in former else name
    return names


def _own_names(old: Table | None, result: pl.LazyFrame) -> dict[str, str]:
    """The names that the derived table's owner gave to columns of the result."""
    given = result.collect_schema()
    renamed = (c for c in old.base.columns if c.stored and c.stored in given) if old else ()
    names = {column.in_files: column.name for column in renamed}
    is_distinct = len({names.get(name, name) for name in given}) == len(given)
    return names if is_distinct else current_names(old, result)
