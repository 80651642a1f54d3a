"""Generated formulas give DuckDB's values or an overflow, by every route that computes them."""

from collections import Counter
from functools import partial
from random import Random

import polars as pl
import pytest

from injectlab import InjectlabError
from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from tests.tables.sql.arithmetic import Oracle, aggregate, formulas, numbers

MANY = ROW_GROUP_ROWS + 1000


def column(project, sql):
    return project.query(sql).collect().to_series()


def stored(project, name):
    return project["t"].sort("id").collect()[name]


@pytest.mark.parametrize(
    ("seed", "rows", "largest", "count"),
    [(1, 9, 2**127, 250), (2, 9, 2**63, 250), (3, 40, 2**32, 250), (4, MANY, 2**32, 20)],
)
def test_queries_agree_with_duckdb(realm, seed, rows, largest, count):
    frame = numbers(seed, rows, largest=largest)
    project, oracle, outcomes = realm.project("p", create=True), Oracle(frame), Counter()
    project.load_table("t", frame)
    for formula in formulas(seed, count):
        sql = f"SELECT {formula.sql} AS x FROM t ORDER BY id"
        outcomes[oracle.check(formula, partial(column, project, sql))] += 1
    random, rest = Random(seed), "FROM t GROUP BY part ORDER BY part"
    for formula in (aggregate(random) for _ in range(count // 4)):
        sql = f"SELECT {formula.sql} AS x {rest}"
        outcomes[oracle.check(formula, partial(column, project, sql), rest)] += 1
    assert outcomes["equal"] > count * 0.6, outcomes


@pytest.mark.parametrize("is_mapped", [False, True])
@pytest.mark.parametrize(("rows", "count"), [(7, 24), (MANY, 6)])
def test_derived_columns_agree_with_duckdb_as_rows_change(realm, is_mapped, rows, count):
    seed = rows + is_mapped
    old = numbers(seed, rows, largest=2**24)
    new = numbers(seed + 2, 5, first_id=rows, largest=2**24)
    source, team = (realm.project(name, create=True) for name in ("source", "team"))
    source.load_table("t", old)
    source.create_package("p", memory_map=is_mapped)
    team.inject("p")

    def derived(project, name, formula):
        project.derive("t", **{name: formula.sql})
        return stored(project, name)

    oracle, kept = Oracle(old), []
    for number, formula in enumerate(formulas(seed, count)):
        project, name = (source, team)[number // 2 % 2], f"x{number}"
        if oracle.check(formula, partial(derived, project, name, formula)) == "equal":
            kept.append((project, name, formula))
    assert len(kept) > count * 0.6
    source.load_table("t", new, mode="append")
    source.create_package("p", memory_map=is_mapped)
    team.refresh()
    oracle = Oracle(pl.concat([old, new]))
    for project, name, formula in kept:
        for reader in {project, team}:
            assert oracle.check(formula, partial(stored, reader, name)) == "equal"


def test_rows_that_would_overflow_a_formula_are_refused(realm):
    project = realm.project("p", create=True)
    project.load_table("t", pl.DataFrame({"n": [3]}))
    project.derive("t", square="n * n")
    with pytest.raises(InjectlabError, match=f'"square".*{2**64} does not fit in Int64'):
        project.load_table("t", pl.DataFrame({"n": [2**32]}), mode="append")
    assert project["t"].collect().rows() == [(3, 9)]
