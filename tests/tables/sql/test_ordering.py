"""ORDER BY where an output column has the name of an input column. DuckDB has the answers."""

import duckdb
import polars as pl
import pytest

from injectlab.errors import InputError
from injectlab.tables.sql import run_query

T = pl.DataFrame({"x": [1, 3, 2, 4], "y": [5, 4, 9, 7], "g": ["b", "a", "b", "c"]})
U = pl.DataFrame({"x": [7, 9, 8, 6], "y": [9, 5, 4, 7]})


def run(sql, t=T):
    return run_query(sql, {"t": t.lazy(), "u": U.lazy()}).collect()


def expected(sql, t=T):
    return duckdb.connect().register("t", t).register("u", U).sql(sql).fetchall()


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT -x AS x FROM t ORDER BY t.x",
        "SELECT -x AS x FROM t ORDER BY x",
        "SELECT -x AS x FROM t ORDER BY (x) DESC",
        'SELECT y AS x FROM t AS s ORDER BY s."x" DESC NULLS LAST LIMIT 2 OFFSET 1',
        "SELECT y x FROM t ORDER BY x + 0",
        "SELECT y AS x, x AS y FROM t ORDER BY t.x, t.y",
        "SELECT y AS x, y + 1 AS z FROM t ORDER BY x * 10 + z",
        "SELECT y AS x FROM t ORDER BY g, CASE WHEN x > 1 THEN -x ELSE x END",
        "SELECT y AS x FROM t ORDER BY sum(x) OVER (PARTITION BY g), t.x",
        "SELECT y AS g FROM t ORDER BY sha256(g), x",
        "SELECT * REPLACE (-x AS x) FROM t ORDER BY t.x",
        "SELECT u.x FROM t JOIN u ON t.y = u.y ORDER BY t.x",
        "SELECT u.* FROM t JOIN u ON t.y = u.y ORDER BY t.x",
        "SELECT t.x, u.x FROM t JOIN u ON t.y = u.y ORDER BY u.x",
        "SELECT t.x FROM t JOIN u ON t.y = u.y ORDER BY u.x",
        "SELECT sum(y) AS x FROM t GROUP BY x ORDER BY -x",
        "SELECT sum(y) AS x FROM t GROUP BY g ORDER BY max(t.x)",
        "SELECT g, sum(y) AS y FROM t GROUP BY g ORDER BY -sum(y)",
        "SELECT DISTINCT -x AS x FROM t ORDER BY -x",
        "SELECT DISTINCT 2 AS two, y FROM t ORDER BY 2",
        "SELECT -x AS x FROM t GROUP BY -x ORDER BY -x",
        "SELECT x FROM t FULL JOIN u USING (x) ORDER BY t.x NULLS FIRST, u.x",
        "SELECT DISTINCT g FROM t ORDER BY t.g",
        "SELECT DISTINCT ON (g) g, y AS x FROM t ORDER BY g, t.x DESC",
        "SELECT (SELECT y AS x FROM u ORDER BY u.x LIMIT 1) + 1",
        "WITH s AS (SELECT y AS x FROM t ORDER BY t.x LIMIT 1) SELECT * FROM s",
        "SELECT y AS x FROM t UNION ALL SELECT y FROM u ORDER BY x",
    ],
)
def test_only_a_bare_name_means_the_output_column(sql):
    assert run(sql).rows() == expected(sql)


def test_the_order_holds_in_a_large_table():
    t = pl.select(x=pl.int_range(400_000).shuffle(1), y=pl.int_range(400_000))
    sql = "SELECT y AS x FROM t ORDER BY t.x"
    assert run(sql, t).rows() == expected(sql, t)


def test_after_grouping_a_name_that_is_no_key_means_the_output_column():
    assert run("SELECT sum(y) AS y FROM t GROUP BY g ORDER BY -y")["y"].to_list() == [14, 7, 4]


def test_distinct_rows_cannot_be_sorted_by_a_column_that_is_left_out():
    with pytest.raises(InputError, match="SELECT DISTINCT leaves out"):
        run("SELECT DISTINCT g AS x FROM t ORDER BY t.x")
