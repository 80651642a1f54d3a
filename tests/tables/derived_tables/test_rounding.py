"""Sums of floats vary from run to run. That is no change, but the smallest real one is."""

from dataclasses import dataclass

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.tables import sql
from injectlab.tables.derived_tables import compute

IDS = np.arange(1000)
ROWS = pl.DataFrame({"id": IDS, "g": IDS % 4, "x": np.sin(IDS) + 2, "unread": 0})
LABELS = pl.DataFrame({"g": range(4), "label": list("aabc")})
SUMS = "SELECT g, sum(x) AS x FROM t WHERE g < 3 GROUP BY g"


@dataclass
class Jitter:
    """Gives each run other last digits, as Polars does only by chance and for many rows."""

    original: object
    runs: int = 0

    def __call__(self, result, query):
        self.runs += 1
        factor = 1 + self.runs * 2.0**-50
        return self.original(result, query).with_columns(pl.selectors.float() * factor)


@pytest.fixture
def project(realm, monkeypatch):
    monkeypatch.setattr(compute, "with_sorted_groups", Jitter(compute.with_sorted_groups))
    project = realm.project("figures", create=True)
    project.load_table("t", ROWS)
    project.load_table("labels", LABELS)
    return project


@pytest.mark.parametrize(
    "query",
    [
        SUMS,
        "SELECT g, 100 * (sum(x) / sum(x * x)) AS ratio FROM t WHERE g < 3 GROUP BY g",
        "SELECT avg(x) AS a, stddev(x) AS s, count(*) AS n FROM t WHERE g // 3 = 0",
        "SELECT label, sum(t.x) AS s FROM t JOIN labels USING (g) WHERE label <> 'c' GROUP BY 1",
        "WITH u AS (SELECT * FROM t WHERE g < 3) SELECT g % 2 AS odd, sum(x) AS s FROM u "
        "GROUP BY odd HAVING s > 0 ORDER BY s DESC LIMIT 5",
        "SELECT id, x / sum(x) OVER (PARTITION BY g) AS share FROM t WHERE g < 3",
    ],
)
def test_a_change_to_other_rows_or_columns_makes_no_version(project, query):
    project.derive_table("d", query)
    project.create_package("out", ["d"])
    with project.transaction():
        project.delete_rows("t", "id = 3")
        project.update_rows("t", "id = 7", x="5e0")
    project.update_rows("t", "id = 0", unread="1")
    project.load_table("t", project["t"].collect().reverse())
    assert project.create_package("out").version == 1

    project.update_rows("t", "id = 0", x="9e0")
    oracle = duckdb.connect()
    oracle.register("t", project["t"].collect())
    oracle.register("labels", LABELS)
    assert_frame_equal(project["d"].collect(), oracle.sql(query).pl(), check_row_order=False)
    assert project.create_package("out").version == 2


def test_a_change_as_small_as_rounding_is_still_a_change(project):
    project.derive_table("d", SUMS)
    assert not project.delete_rows("t", "id = 3").notes
    assert project.update_rows("t", "id = 0", x="x + 1e-12").notes


def test_a_total_that_is_only_rounding_is_no_change(realm):
    project = realm.project("books", create=True)
    amounts = pl.DataFrame({"x": np.concatenate([np.sin(IDS), -np.sin(IDS)]) * 1e6})
    project.load_table("t", amounts)
    project.derive_table("balance", "SELECT sum(x) AS x FROM t")
    for seed in range(3):
        assert not project.load_table(
            "t", amounts.sample(fraction=1, shuffle=True, seed=seed)
        ).notes


def test_one_that_waits_is_compared_with_the_inputs_of_its_version(realm, project):
    project.derive_table("d", SUMS, wait=True)
    project.create_package("out", ["d"])
    project.delete_rows("t", "id = 3")
    project.refresh("d")
    assert project.create_package("out").version == 1
    project.update_rows("t", "id = 0", x="x + 1e-12")
    project.refresh("d")
    assert project.create_package("out").version == 2


@pytest.mark.parametrize(
    "query",
    [
        "SELECT x FROM t",
        "SELECT first(x) FROM t",
        "SELECT sum(x), string_agg(CAST(id AS TEXT), ',') FROM t",
        "SELECT sum(x) OVER (ORDER BY g) FROM t",
        "SELECT sum(x) OVER (), row_number() OVER () FROM t",
        "SELECT *, sum(x) OVER () FROM t",
        "SELECT sum(x) / (SELECT count(*) FROM labels) FROM t",
        "SELECT sum(x) FROM t UNION ALL SELECT g FROM labels",
    ],
)
def test_the_rows_do_not_stand_for_a_result_that_depends_on_more(query):
    assert sql.aggregated_rows(query, {"t": ROWS.lazy(), "labels": LABELS.lazy()}) is None


def test_a_name_that_is_both_an_alias_and_a_column_is_compared():
    query = "SELECT sum(x) AS unread FROM t GROUP BY g HAVING max(unread) = 0"
    rows = sql.aggregated_rows(query, {"t": ROWS.lazy()}).collect()
    assert sorted(c.sum() for c in rows) == sorted(ROWS.drop("id").sum().row(0))
