"""Neither the order in which floats are added nor a tie is left to chance."""

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.store.files.datafiles import ROW_GROUP_ROWS
from injectlab.tables import sql

RANDOM = np.random.default_rng(17)
IDS = np.arange(ROW_GROUP_ROWS + 20_000)
ROWS = pl.DataFrame(
    {
        "unread": RANDOM.permutation(IDS),
        "id": IDS,
        "g": IDS % 7,
        "k": RANDOM.integers(0, 5000, len(IDS)),
        "x": RANDOM.lognormal(size=len(IDS)) * (IDS % 7 + 1),
    }
).with_columns(y=pl.when(pl.col("id") % 5 > 0).then(pl.col("x") - pl.col("k") / 1000))
LABELS = pl.DataFrame({"g": range(7), "label": list("aabbccd")})
SUMS = "SELECT g, sum(x) AS s FROM t GROUP BY g"
COUNTS = "SELECT k % 100 AS h, count(DISTINCT g) AS n FROM t GROUP BY"
JOINED = "FROM t JOIN labels USING (g) WHERE g > 0"

# DuckDB reads the part between « and », which spells out how the ties are to be broken.
QUERIES = [
    f"WITH u AS ({SUMS}) SELECT label, sum(s) AS s FROM u JOIN labels USING (g) WHERE g > 1 "
    "GROUP BY label",
    f"SELECT * FROM ({SUMS}) AS u WHERE g > 0",
    f"{SUMS} ORDER BY s DESC LIMIT 3",
    "SELECT g, sum(x) AS s, round(sum(x), 9) AS r FROM t WHERE g > 0 GROUP BY g",
    f"{SUMS} HAVING avg(x) > 2",
    "SELECT g, avg(y) / (SELECT sum(x) FROM t WHERE g > 0) AS a FROM t WHERE g > 0 GROUP BY g",
    "SELECT * FROM (SELECT g, stddev(y) AS s, variance(k) AS v, corr(x, y) AS r, "
    "covar_pop(y, x) FILTER (WHERE k > 9) AS c, avg(CAST(k AS DECIMAL(9, 2)) * 0.01) AS a "
    "FROM t GROUP BY g) AS u WHERE g > 0",
    "SELECT * FROM (SELECT id, g, x / sum(x) OVER (PARTITION BY g) AS part FROM t) u WHERE g > 0",
    f"WITH top AS ({SUMS} ORDER BY s DESC LIMIT 5) SELECT label, s FROM labels JOIN top USING (g)",
    "SELECT id, g FROM t ORDER BY g DESC«, id» LIMIT 10",
    "SELECT id FROM (SELECT * FROM t ORDER BY g DESC«, id» LIMIT 10 OFFSET 3) AS u",
    f"{COUNTS} h ORDER BY n DESC«, h» LIMIT 10",
    f"{COUNTS} h «ORDER BY h» LIMIT 10",
    f"SELECT id {JOINED} ORDER BY label«, id»",
    "SELECT k FROM t WHERE g = 1 UNION SELECT k FROM t WHERE g = 2 «ORDER BY k» LIMIT 5",
    f"SELECT DISTINCT ON (label) label, id {JOINED} ORDER BY label«, id»",
    f"SELECT id FROM (SELECT *, row_number() OVER (PARTITION BY k ORDER BY label«, id») AS n "
    f"{JOINED}) AS u WHERE n = 1",
    "SELECT id FROM t QUALIFY row_number() OVER (PARTITION BY k ORDER BY g DESC«, id») = 1",
    f"SELECT t.id, lag(t.id) OVER w AS n {JOINED} WINDOW w AS (ORDER BY label«, id»)",
    "SELECT k % 100 AS h, row_number() OVER (ORDER BY max(g)«, k % 100») AS n FROM t GROUP BY 1",
    f"SELECT label, string_agg(CAST(k AS TEXT), ',' «ORDER BY CAST(k AS TEXT)») AS ks {JOINED} "
    "GROUP BY label",
]


def ours(query):
    return "".join(query.replace("»", "«").split("«")[::2])


def in_duckdb(query, rows):
    oracle = duckdb.connect()
    oracle.register("t", rows)
    oracle.register("labels", LABELS)
    return oracle.sql(query.replace("«", "").replace("»", "")).pl()


def run(query, rows):
    return sql.run_repeatably(query, {"t": rows.lazy(), "labels": LABELS.lazy()}).collect()


def assert_same(found, expected, **options):
    by = pl.exclude(pl.Float64)
    found, expected = (f.sort(by) if f.select(by).width else f for f in (found, expected))
    assert_frame_equal(found, expected, check_dtypes=False, **options)


@pytest.mark.parametrize("query", QUERIES)
def test_the_result_is_right_and_the_same_for_rows_in_any_order(query):
    found = run(ours(query), ROWS)
    assert_same(found, in_duckdb(query, ROWS), rel_tol=1e-11, abs_tol=0)
    shuffled = ROWS.sample(fraction=1, shuffle=True, seed=1)
    assert_same(run(ours(query), shuffled), found, check_exact=True)


def test_changes_that_do_not_reach_the_results_make_no_version(realm):
    project = realm.project("figures", create=True)
    project.load_table("t", ROWS)
    project.load_table("labels", LABELS)
    queries = {
        f"d{number}": query
        for number, query in enumerate(QUERIES)
        if "«" not in query or "LIMIT" in query
    }
    with project.transaction():
        for name, query in queries.items():
            project.derive_table(name, ours(query))
    project.create_package("out", list(queries))
    changed = ROWS.filter(pl.col("id") != 7).with_columns(unread=-pl.col("unread")).reverse()
    assert not project.load_table("t", changed).notes
    assert project.create_package("out").version == 1


@pytest.mark.parametrize(
    "values",
    [
        [1e300, 1e300, -1e17],
        [1e-300, 3e-300],
        [2.0**55 - 4, 2.0**55, 0.5],
        [float("inf"), 1.0],
        [float("inf"), float("-inf")],
        [float("nan"), 1.0],
        [-0.1, None],
        [None],
        [],
    ],
)
def test_totals_of_unusual_floats_are_those_of_a_plain_query(values):
    rows = pl.DataFrame({"x": values}, {"x": pl.Float64})
    totals = ["sum(x)", "avg(x)", "total(x)", "sum(x) OVER (ORDER BY x ROWS 1 PRECEDING)"]
    spreads = ["stddev(x)", "corr(x, x)", "covar_pop(x, x)", "covar_samp(x, x)"]
    for total in totals + spreads * (len(values) < 2 or None in values):
        query = f"SELECT * FROM (SELECT {total} FROM t) AS u"
        plain = sql.run_query(query, {"t": rows.lazy()}).collect()
        assert_frame_equal(run(query, rows), plain, rel_tol=1e-15, abs_tol=0)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT k FROM t LIMIT 3", ROWS["k"][:3]),
        ("WITH u AS (SELECT * FROM t ORDER BY id DESC) SELECT k FROM u LIMIT 2", ROWS["k"][:-3:-1]),
        (
            "SELECT k FROM t QUALIFY row_number() OVER (PARTITION BY g) = 1",
            ROWS["k"][:7],
        ),
    ],
)
def test_rows_that_have_an_order_keep_it(query, expected):
    assert sorted(run(query, ROWS)["k"]) == sorted(expected)
