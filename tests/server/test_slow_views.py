"""The views that read every row: a profile, a diff, and the rows that differ."""

import json
import socket
from urllib.parse import urlencode, urlsplit

import duckdb
import polars as pl
import pytest

from tests.tables.test_round_trips import NAMES, SERIES


@pytest.fixture
def realm(served):
    return served


@pytest.fixture
def compare(realm, http):
    """Publish two frames as versions of a table, and give the answer on the rows that differ."""

    def compared(old, new, key):
        project = realm.project("source", create=True)
        for frame in (old, new):
            project.load_table("t", frame)
            project.create_package("p")
        query = {"old": "p@1", "new": "p@2", "table": "t", "key": json.dumps(key)}
        return http(f"views/rows?{urlencode(query)}")[:2]

    return compared


def test_counts_of_rows_agree_with_duckdb(compare):
    db = duckdb.connect()
    db.sql("""CREATE TABLE a AS SELECT i // 3 AS k, i % 3 AS n, i AS v, 'x' AS same
        FROM range(300000) r(i)""")
    db.sql("""CREATE TABLE b AS SELECT k + 7 * (k > 99990)::INT AS k, n,
        nullif(v, v // 999 * 999) AS v, same FROM a WHERE v % 1000 > 0""")
    groups = compare(db.table("a").pl(), db.table("b").pl(), ["k", "n"])[1]
    expected = db.sql("""SELECT count(*) FILTER (a.k IS NULL), count(*) FILTER (b.k IS NULL),
        count(*) FILTER (a.k = b.k AND a.v IS DISTINCT FROM b.v)
        FROM a FULL JOIN b ON a.k = b.k AND a.n = b.n""")
    assert [tuple(group["count"] for group in groups)] == expected.fetchall()
    assert (groups[2]["columns"], len(groups[2]["rows"])) == (["k", "n", "v"], 20)
    assert groups[2]["rows"][0] == [["333"], ["0"], ["999", None]]


def test_rows_of_every_type_and_name_are_compared(compare):
    names = [*NAMES, "change", "a (new)", *map(str, range(len(SERIES)))]
    old = pl.DataFrame(dict(zip(names[1:], SERIES, strict=False)))
    new, key = old[[1, 1, 2]], pl.Series("*", [1, 2, 3])
    (changed,) = compare(old.with_columns(key), new.with_columns(key), ["*"])[1]
    assert changed["columns"] == ["*", *(c.name for c in old if c.dtype != pl.Null)]
    assert [len(cell) for cell in changed["rows"][0][1:]] == [2] * (len(SERIES) - 1)
    assert ["-170141183460469231731687303715884105728"] in [c[1:] for c in changed["rows"][0]]


@pytest.mark.parametrize(
    ("key", "words"),
    [([], "has no key"), (["n"], "another key"), (["later"], '"later"'), ("n", "JSON list")],
)
def test_a_key_that_cannot_match_rows_is_explained(compare, key, words):
    old = pl.DataFrame({"n": [1, 1]})
    status, answer = compare(old, old.with_columns(later=pl.Series([1, 2])), key)
    assert status in (400, 404)
    assert words in answer["message"]


def test_a_wide_table_is_profiled_whole_and_abandoned_requests_block_nothing(server, http, realm):
    project = realm.project("source", create=True)
    project.load_table("t", pl.DataFrame({f"c{n}": [n, None] for n in range(1000)}))
    path, url = "views/profile?project=source&table=t", urlsplit(server.url)
    for _ in range(100):  # More than the server has threads.
        with socket.create_connection((url.hostname, url.port)) as abandoned:
            line = f"GET {url.path}injectlab/{path}&token={server.token} HTTP/1.1"
            abandoned.sendall(f"{line}\r\nHost: {url.netloc}\r\n\r\n".encode())
    found = [(c["name"], c["nulls"], c["max"]) for c in http(path)[1]["columns"]]
    assert found == [(f"c{n}", 1, str(n)) for n in range(1000)]


def test_values_that_would_look_alike_are_shown_where_they_differ(compare):
    old = pl.DataFrame({"id": [1, 2, 3], "text": ["x" * 500 + "a", "a\nb", "a"]})
    new = old.with_columns(text=pl.Series(["x" * 500 + "b", "a b", "a "]))
    assert [row[1] for row in compare(old, new, ["id"])[1][0]["rows"]] == [
        [f"…{'x' * 20}a'", f"…{'x' * 20}b'"],
        ["'a\\nb'", "'a b'"],
        ["'a'", "'a '"],
    ]
