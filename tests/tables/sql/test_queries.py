"""Arithmetic is true in each clause and kind of query, and the rest of a query is left alone."""

import hashlib
import re
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import polars as pl
import pytest

from injectlab import InjectlabError

SMALL = {"a": pl.Int8, "b": pl.Int32, "u": pl.UInt8, "year": pl.Int16, "offset": pl.Int8}
T = pl.DataFrame(
    {
        "id": [1, 2, 3, 4],
        "a": [100, -128, 49, None],
        "b": [2**31 - 1, 2**31 - 2, 49, -5],
        "u": [200, 0, 3, 3],
        "year": [2024, 2025, 2024, 2025],
        "offset": [120, 7, 0, 1],
        "f": [1.5, -2.25, 0.5, 4.0],
        "d": [Decimal("0.05"), Decimal("99.99"), None, Decimal("-1.15")],
        "s": ["x", "é", None, "x"],
        "day": [date(2024, 1, 31), date(2025, 2, 28), None, date(2024, 3, 1)],
        "list": [[2**31 - 1, 5], [1], [7], [2, 3]],
        "point": [{"x": 100}, {"x": -100}, {"x": 0}, {"x": None}],
    },
    schema_overrides=SMALL | {"list": pl.List(pl.Int32), "point": pl.Struct({"x": pl.Int8})},
)
R = pl.DataFrame(
    {"id": [1, 2, 5], "a": [0.5, 1.5, 2.5], "n": [10_000, 16_384, 7], "mail": ["x", "y", None]},
    schema_overrides={"n": pl.Int16},
)

QUERIES = [
    "SELECT a * 60, -a, abs(a), u - 201, 1 - u, b + b, a * a * a - u FROM t",
    "SELECT a-1*-5, a- -a, -a*-a, 2*(a+1), a%7*a, a * a // 7, +a*a, mod(a * a, 7) FROM t",
    "SELECT b / 49, 1.0 * a / 83000000 * 1000000, d / 3, a / f / 3, floor(a / 49) FROM t",
    "SELECT power(10, u % 31), power(a, 8) + 1, 2147483647 + 1, 3000000000 * 4 FROM t",
    "SELECT sum(b), sum(b) + 1, sum(DISTINCT b), sum(b) FILTER (WHERE -a < 0 OR -a > 0) FROM t",
    "SELECT sum(a > 0) - sum(a < 1000), count(*) * 2000000000, max(a) * min(a) FROM t",
    "SELECT avg(CASE id WHEN 1 THEN 9e18::bigint WHEN 3 THEN -9e18::bigint ELSE id END) FROM t",
    "SELECT sum(d) OVER (ORDER BY id ROWS 1 PRECEDING), avg(id) OVER (PARTITION BY s) FROM t",
    "SELECT id FROM t WHERE a * a > 9000 AND -a BETWEEN -100 AND 128 OR u - 4 IN (-1)",
    "SELECT a * 2, (a * 2) * 100, a * 2 * 3, count(*) FROM t GROUP BY a * 2",
    "SELECT id + id AS k, id + id + 1, count(*) FROM t GROUP BY 1",
    "SELECT id + id, (id + id) * 2, sum(b) FROM t GROUP BY ROLLUP (id + id)",
    "SELECT year * 100, sum(b) FROM t GROUP BY ALL",
    "SELECT s, sum(b) AS total FROM t GROUP BY s HAVING sum(b) * 2 > 0 AND total * 2 > 0",
    "SELECT id FROM t ORDER BY a * a DESC NULLS LAST LIMIT 1",
    "SELECT f / 9 AS x FROM t ORDER BY x * 1 DESC LIMIT 1",
    "SELECT s, max(f) AS b FROM t GROUP BY s ORDER BY sum(b) DESC LIMIT 1",
    "SELECT DISTINCT -u FROM t",
    "SELECT DISTINCT ON (u) -a, u, id FROM t ORDER BY u, id",
    "SELECT t.id, r.n * r.n, r.a * 3, t.a * 3 FROM t JOIN r ON t.a * t.a = r.n",
    "SELECT id, n * n FROM t FULL JOIN r USING (id)",
    "SELECT x.id FROM t x JOIN t y USING (u) LEFT JOIN r ON u * 50 = n WHERE n * n > 0",
    "SELECT a * a FROM t SEMI JOIN r ON t.a * t.a = n",
    "SELECT t.id FROM (t JOIN r ON t.a * t.a = n) JOIN t z ON z.a * z.a = n",
    "SELECT u * n FROM t, r WHERE t.id = r.id",
    "SELECT z * z FROM t, LATERAL (SELECT a * 2 AS z) AS twice",
    "SELECT x * x FROM (SELECT a, f FROM t) AS q (x, y) WHERE y * 2 <> 1",
    "SELECT x * x FROM (VALUES (2000000000), (-3)) AS v (x)",
    "WITH p AS (SELECT a AS x FROM t), q (y) AS (SELECT x * x FROM p) SELECT y * y FROM q",
    "WITH t AS (SELECT f AS a FROM t) SELECT a * 3 FROM t",
    "WITH p AS (SELECT a FROM t) SELECT * FROM (WITH q AS (FROM p) SELECT a * a FROM q) AS z",
    "WITH RECURSIVE c (n) AS (SELECT 1 UNION ALL SELECT n * 7 FROM c WHERE n < 99) SELECT n FROM c",
    "SELECT a * a FROM t UNION ALL SELECT n * n FROM r",
    "(SELECT a * a AS x FROM t) EXCEPT (SELECT n * 1 FROM r) ORDER BY x LIMIT 2",
    "SELECT a * (SELECT max(a) FROM t) AS x, (SELECT max(a) FROM r) * 3 AS y FROM t",
    "SELECT id, n * (SELECT max(t.a) FROM t WHERE t.id = r.id) AS x FROM r",
    "SELECT id FROM t WHERE EXISTS (SELECT 1 FROM r WHERE n = u * 50)",
    "SELECT id FROM t WHERE a * a IN (SELECT n * 1 FROM r)",
    "SELECT sum(CASE WHEN id IN (SELECT id FROM r) THEN b ELSE 0 END) AS x FROM t",
    "SELECT CASE u WHEN 200 THEN-a ELSE a END * 100, coalesce(a, 7) * 100 FROM t",
    "SELECT sum(b) OVER w, lag(a) OVER w * 100, rank() OVER w - 5 FROM t WINDOW w AS (ORDER BY id)",
    "SELECT id, sum(b) OVER (ORDER BY a * a, id ROWS BETWEEN 1 PRECEDING AND CURRENT ROW) FROM t",
    "SELECT id FROM t QUALIFY sum(b) OVER (PARTITION BY u * u > 9 OR u = 0) > 3000000000",
    "SELECT sum(sum(b)) OVER (), sum(b) / sum(sum(b)) OVER () FROM t GROUP BY s",
    "SELECT extract(year FROM day) * year, length(s) - 5, a::smallint * 300 // 1 FROM t",
    "SELECT CAST(a AS DOUBLE PRECISION) * 2, f::double precision * 3, d::decimal(9, 3) * a FROM t",
    "SELECT day + 1, day - a::int, (day + INTERVAL '1 month')::date FROM t",
    "SELECT point.x * 100, t.point.x * 100, list[1] * 2, array_sum(list) FROM t",
    "SELECT list_transform(list, lambda a: a * 2), list_filter(list, lambda v:v>2) FROM t",
    "SELECT percentile_disc(0.5) WITHIN GROUP (ORDER BY a) * 100 FROM t",
    'SELECT "offset" * 2, t."offset" * 2 "a * b", \'a * b\' /* a * b */ FROM t -- a * b',
    "SELECT a IS DISTINCT FROM u * u, substring(s FROM 2 - 1 FOR 1), NULL + a FROM t;",
    "SELECT * EXCLUDE (list, point) REPLACE (a * a AS a) FROM t",
    "SELECT * FROM (SELECT s, b, 1 AS k FROM t WHERE b > 0) PIVOT (sum(b) FOR k IN (1))",
    f"SELECT {' + '.join(['id'] * 300)} FROM t",
]
HASHING = [
    "SELECT sha256(s), sha256('salt' || s), sha256(sha256(s)), sha256('x'), sha256(NULL) FROM t",
    "SELECT *, sha256(mail) FROM r UNION ALL SELECT r.*, 'z' FROM r WHERE sha256(mail) > '3'",
    "SELECT * EXCLUDE (n) FROM r ORDER BY sha256(mail) NULLS LAST LIMIT 1",
    "SELECT sha256(s) AS h, count(*) FROM t GROUP BY 1",
    "SELECT sha256(s), count(DISTINCT sha256(s)) FROM t GROUP BY s",
    "SELECT t.id, sha256(mail) FROM t LEFT JOIN r ON sha256(t.s) = sha256(r.mail)",
    "WITH p AS (SELECT s AS z FROM t) SELECT left(sha256(q.z), 8) FROM p q WHERE z IS NOT NULL",
    "SELECT sha256(CAST(a * a AS TEXT)) FROM (SELECT a FROM t) AS q",
]


@pytest.fixture
def project(realm):
    project = realm.project("p", create=True)
    project.load_table("t", T)
    project.load_table("r", R)
    return project


def in_duckdb(sql):
    connection = duckdb.connect()
    wide = {pl.Int8: pl.Int64, pl.Int16: pl.Int64, pl.Int32: pl.Int64, pl.UInt8: pl.Int64}
    for name, frame in {"t": T, "r": R}.items():
        connection.register(name, frame.cast(wide).to_arrow())
    sql = sql.replace("list[1]", "list[1]::bigint").replace("a: a * 2", "a: a::bigint * 2")
    sql = sql.replace("x * 100", "x::bigint * 100").replace("x * x", "x::bigint * x")
    sql = sql.replace("::smallint", "::bigint").replace("2147483647 +", "2147483647::bigint +")
    return connection.execute(sql.replace("array_sum", "list_sum")).fetchall()


def comparable(rows):
    def cell(value):
        return float(f"{value:.14g}") + 0 if isinstance(value, float | Decimal | int) else value

    return sorted((tuple(map(cell, row)) for row in rows), key=repr)


def test_queries_agree_with_duckdb(project):
    for sql in QUERIES + HASHING:
        assert comparable(project.query(sql).collect().rows()) == comparable(in_duckdb(sql)), sql


def test_columns_have_the_names_that_polars_gives_them(project):
    pivot = "SELECT * FROM (SELECT s, b, u FROM t) PIVOT (sum(b), max(b) FOR u IN (3))"
    for sql in [*QUERIES, pivot, "SELECT offset * 2 FROM t"]:
        plain = pl.SQLContext(t=T, r=R).execute(sql).collect_schema().names()
        assert project.query(sql).collect_schema().names() == plain, sql


def test_results_have_the_documented_types(project):
    sql = "SELECT a + a, sum(u) OVER (), d * a, d / 2, f::real * 2, id::ubigint - 1 FROM t"
    assert project.query(sql).collect().dtypes == [
        *(pl.Int64, pl.Int64, pl.Decimal(38, 2), pl.Float64, pl.Float64, pl.Int128)
    ]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id + 9223372036854775807 FROM t",
        "SELECT id * :large FROM t",
        "SELECT sum(id + :large) FROM t",
        "SELECT abs(-9223372036854775807 - id) FROM t WHERE id = 1",
        "SELECT id::hugeint * :large * :large * :large FROM t",
        f"SELECT sum(id * 0 + {'9' * 38}.), median(a) FROM t GROUP BY id > 0",
        "SELECT sum((day - DATE '1900-01-01') * 1500) FROM t",
        "SELECT (day - DATE '1900-01-01') * b FROM t",
    ],
)
def test_an_overflow_is_a_short_error(project, sql):
    with pytest.raises(InjectlabError, match=r"^Numeric overflow: [^\n]{20,170}$"):
        project.query(sql, large=2**62).head(5).collect()


def test_a_large_uint128_is_never_null_beside_a_signed_integer(project):
    project.load_table("big", pl.DataFrame({"n": pl.Series([2**128 - 1], dtype=pl.UInt128)}))
    assert project.query("SELECT n > 1 FROM big").collect().item() is True
    with pytest.raises(InjectlabError, match="Numeric overflow"):
        project.query("SELECT n > -1 FROM big").collect()
    with pytest.raises(InjectlabError, match="Cast both"):
        project.query("SELECT n FROM big UNION ALL SELECT a FROM t")


def test_a_mistake_is_told_in_the_words_of_its_author(project):
    with pytest.raises(InjectlabError, match='unable to find column "nope"; valid columns: ."id"'):
        project.query("SELECT nope * 2 FROM t")
    with pytest.raises(InjectlabError, match=r"Expected: \)"):
        project.query("SELECT (a * 2 FROM t")
    with pytest.raises(InjectlabError, match="list_transform"):
        project.query("SELECT list * 2 FROM t")
    with pytest.raises(InjectlabError, match="nested too deeply"):
        project.query(f"SELECT a{' / 3' * 40} FROM t")


def test_filters_reach_the_files(project):
    project.derive("t", square="id * id", ratio="a / 3")
    plan = project.query("SELECT square * b, ratio FROM t WHERE id = 1 + 1").explain()
    assert re.search(r'SELECTION: \W*col\("id"\)\W* == \W*2', plan)


@pytest.mark.parametrize(
    ("condition", "values", "wanted"),
    [
        ("id IN (:v)", [1, 3], [1, 3]),
        ("id in :v", {1, 3}, [1, 3]),
        ("id NOT IN (:v) AND 'IN (:v)' = 'IN (' || ':v)'", range(3), [3, 4]),
        ("id NOT IN (:v)", (1, None), []),
        ("a * a IN (:v)", np.array([16384]), [2]),
        ("s IN (:v)", pl.Series(["é", "') OR TRUE --"]), [2]),
        ("day IN (:v)", [date(2024, 1, 31) + timedelta(30)], [4]),
        ("a IN (:v)", [], []),
        ("a NOT IN (:v)", [], [1, 2, 3, 4]),
        ("id IN (:v) AND id = ANY(:v)", [2], [2]),
        ("s IN (:v)", "x", [1, 4]),
    ],
)
def test_a_list_can_be_bound_to_in(project, condition, values, wanted):
    rows = project.query(f"SELECT id FROM t WHERE {condition} ORDER BY id", v=values).collect()
    assert rows["id"].to_list() == wanted


def test_formulas_divide_and_hash_and_follow_renames(project):
    project.derive("t", tens="a // 10", hidden="sha256('salt' || s)")
    project.rename_column("t", "a", "amount")
    project.rename_column("t", "s", "mail")
    project.load_table("t", T.rename({"a": "amount", "s": "mail"}).head(2), mode="append")
    rows = project["t"].collect()
    assert rows["tens"].to_list() == [10, -12, 4, None, 10, -12]
    digests = [s and hashlib.sha256(f"salt{s}".encode()).hexdigest() for s in rows["mail"]]
    assert rows["hidden"].to_list() == digests


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sha256(a) FROM t",
        "SELECT sha256(max(s)) FROM t",
        "SELECT sha256(s || mail) FROM t, r",
        "SELECT sha256(coalesce(mail, '')) FROM t LEFT JOIN r USING (id)",
    ],
)
def test_sha256_refuses_what_it_cannot_hash(project, sql):
    with pytest.raises(InjectlabError, match="sha256 takes"):
        project.query(sql)


@pytest.mark.parametrize(
    ("items", "wanted"),
    [
        ("a AS x, x * 2 AS y, y - 1 AS z", [(100, 200, 199), (-128, -256, -257)]),
        ("u AS x, sum(x - 201) OVER (ORDER BY id) AS y", [(200, -1), (0, -202)]),
        ("b AS a, a * 2 AS y", [(2**31 - 1, 200), (2**31 - 2, -256)]),
        ("COLUMNS('^off') * 2", [(240,), (14,)]),
    ],
)
def test_an_operand_may_be_an_earlier_alias_or_a_pattern(project, items, wanted):
    rows = project.query(f"SELECT {items} FROM t WHERE id < 3 ORDER BY id").collect()
    assert rows.rows() == wanted


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN", "RIGHT OUTER JOIN", "FULL JOIN"])
def test_a_star_has_each_key_of_using_once(project, join):
    left, right = "(SELECT s, id, b FROM t) AS l", '(SELECT n, id, mail FROM r) "R r"'
    both = f"{left} {join} {right} USING (id)"
    third = "(SELECT id + 1 AS id, id AS z FROM t) third"
    for sql in [
        f"SELECT * FROM {both}",
        f"SELECT * FROM ({both})",
        f"SELECT DISTINCT *, n + 1 AS m FROM {both} WHERE id > 1 ORDER BY id",
        f'SELECT * FROM {both} {join} {third} USING ("id")',
        f"SELECT * FROM (SELECT id, s AS mail FROM t) q {join} r USING (id, mail)",
        f"SELECT l.*, n FROM {both}",
        f"SELECT * EXCLUDE (id) FROM {both}",
        f"SELECT * EXCLUDE s RENAME (id AS k) FROM {both}",
        f"SELECT * REPLACE (id * 2 AS id) FROM {both}",
        f"SELECT * EXCLUDE (s) REPLACE (id AS n) FROM {both}",
        f"SELECT *, sha256(mail) AS h FROM {both}",
        f"WITH w AS (SELECT * FROM {both}) SELECT * FROM w",
    ]:
        assert comparable(project.query(sql).collect().rows()) == comparable(in_duckdb(sql)), sql


@pytest.mark.parametrize("engine", ["in-memory", "streaming"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT g, sum(x * x) FROM big GROUP BY g",
        "SELECT g, avg(-x * x) FROM big GROUP BY g",
        "SELECT g FROM big GROUP BY g HAVING sum(x * x) FILTER (WHERE x > 0) > 0",
        "SELECT g, sum(y) FROM (SELECT g, x * x AS y FROM big) q GROUP BY g",
        "SELECT sum(x * x) OVER (PARTITION BY g) FROM big",
    ],
)
def test_a_sum_of_decimal_products_never_wraps(project, sql, engine):
    def total(rows):
        x = pl.Series([9 * 10**17] * (rows + 1), dtype=pl.Decimal(18, 0))
        project.load_table("big", pl.DataFrame({"g": [1] * rows + [2], "x": x}))
        return project.query(sql).collect(engine=engine)

    assert max(map(abs, total(100)[:, -1])) in (2, 81 * 10**36, pytest.approx(81e34))
    with pytest.raises((InjectlabError, pl.exceptions.PolarsError)):
        total(450)


@pytest.mark.parametrize("dtype", [pl.Decimal(38, 0), pl.Int128])
def test_a_sum_in_a_pivot_never_wraps(project, dtype):
    def total(value):
        project.load_table(
            "big", pl.DataFrame({"g": 1, "k": 1, "x": [value] * 4}).cast({"x": dtype})
        )
        pivot = project.query("SELECT * FROM big PIVOT (sum(x) FOR k IN (1))")
        return pivot.collect(engine="in-memory")[0, 1]

    assert total(9 * 10**27) == 36 * 10**27
    with pytest.raises((InjectlabError, pl.exceptions.PolarsError)):
        total(9 * 10**37)


def test_a_pivot_refuses_to_sum_durations_and_says_what_works(project):
    project.load_table("t", pl.DataFrame({"g": 1, "k": 1, "x": [timedelta(days=1)] * 4}))
    with pytest.raises(InjectlabError, match="CASE WHEN"):
        project.query("SELECT * FROM t PIVOT (sum(x) FOR k IN (1))")
    instead = project.query("SELECT sum(CASE WHEN k = 1 THEN x END) FROM t GROUP BY g")
    assert instead.collect().item() == timedelta(days=4)


def test_a_sum_of_a_list_of_durations_never_wraps(project):
    def total(ticks):
        times = pl.Series([[ticks] * 4]).cast(pl.List(pl.Duration("us")))
        project.load_table("big", times.to_frame("x"))
        return project.query("SELECT array_sum(x) FROM big").collect().item()

    assert total(5) == timedelta(microseconds=20)
    with pytest.raises((InjectlabError, pl.exceptions.PolarsError)):
        total(2**62)
