"""Keeping an earlier result where a new one would differ only by rounding.

Polars adds floats in another order on each run, so the last digits of a sum vary. No tolerance can
tell that from a small change. What decides is whether the same rows went into the sum.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from math import isclose
from typing import NamedTuple

import polars as pl

from injectlab.errors import InjectlabError
from injectlab.progress import collect
from injectlab.store.files.row_hashes import row_sum
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.derivations import Derivation, VersionInputs
from injectlab.store.records.packages import Output
from injectlab.store.records.tables import Table
from injectlab.tables import sql
from injectlab.tables.derived_tables.compute import input_frames, result_files, source_fingerprint
from injectlab.tables.derived_tables.row_order import row_hashes
from injectlab.tables.load.put import reusable_files
from injectlab.tables.scan import scan_own

# Totals that differ by more than this have changed, so their inputs need not be compared.
MAX_ROUNDING = 1e-11
MAX_REMAINDER = 1e-3  # Of large terms that cancel out, where all that is left is rounding.


class _Computation(NamedTuple):
    """A derived table's query at some time, and the tables as they were then."""

    derivation: Derivation
    tables: Mapping[str, Table]

    @property
    def table(self) -> Table:
        return self.tables[self.derivation.name]


def stable_result(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table], old: Table | None
) -> tuple[DataFile, ...]:
    """The files of the query's result: published or committed ones if those are still right."""
    earlier = _earlier_results(draft, old) if old else ()
    results = [each for each in earlier if each.derivation.sql == derivation.sql]
    source = source_fingerprint(derivation, inputs)
    for each in results:
        if each.derivation.computed_from == source and (kept := reusable_files(draft, each.table)):
            return kept
    rows, now = result_files(draft, derivation, inputs, old), _Computation(derivation, inputs)
    for each in results:
        with suppress(InjectlabError, pl.exceptions.PolarsError):  # Its inputs may be gone.
            if _is_close(draft, each.table, rows) and _has_same_terms(draft, each, now):
                return reusable_files(draft, each.table) or rows
    return rows


def _earlier_results(draft: Draft, table: Table) -> Iterator[_Computation]:
    """The table in each package's latest version, and as the last commit has it."""
    for state in (output.state for output in draft.all(Output)):
        if state.latest and (kept := draft.get(VersionInputs, str(state.ref(state.latest)))):
            tables = kept.tables_by_name
            yield from (
                _Computation(d, tables) for d in kept.derivations if tables[d.name].id == table.id
            )
    committed = State(draft.base, draft.where)
    if was := committed.get(Derivation, table.name):
        yield _Computation(
            was, {name: committed.require(Table, name) for name in [was.name, *was.reads]}
        )


def _is_close(draft: Draft, table: Table, rows: tuple[DataFile, ...]) -> bool:
    """Whether `rows` are other than the table's, with floats that add up to nearly the same."""
    files = table.base.files
    has_floats = any(column.type.startswith("Float") for column in table.base.columns)
    is_same = [file.hash for file in files] == [file.hash for file in rows]
    if not has_floats or is_same or table.rows != sum(file.rows for file in rows):
        return False
    floats = pl.selectors.float().cast(pl.Float64)
    totals = floats.filter(floats.is_finite()).abs().sum()
    before, after = (collect(scan_own(draft.project, f).select(totals)) for f in (files, rows))
    return before.schema == after.schema and all(
        isclose(one.item(), after[one.name].item(), rel_tol=MAX_ROUNDING, abs_tol=MAX_REMAINDER)
        for one in before
    )


def _has_same_terms(draft: Draft, then: _Computation, now: _Computation) -> bool:
    """Whether the query aggregates the same rows, in any order."""
    if then.derivation.computed_from != source_fingerprint(*then):  # It was stale.
        return False
    before, after = (
        sql.aggregated_rows(each.derivation.sql, input_frames(draft, *each)) for each in (then, now)
    )
    if before is None or after is None or before.collect_schema() != after.collect_schema():
        return False
    return row_sum(row_hashes(before)) == row_sum(row_hashes(after))
