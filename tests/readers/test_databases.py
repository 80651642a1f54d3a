import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

from injectlab.errors import AccessError, InputError, NotFoundError, UnreachableError
from injectlab.readers.databases.connect import connect, quote, without_password
from tests.support.postgres import PASSWORD


@pytest.fixture
def sqlite(tmp_path):
    def make(script):
        path = tmp_path / "my data?.db"
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(script)
        return path

    return make


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    def make(script):
        if request.param == "sqlite":
            return request.getfixturevalue("sqlite")(script)
        server = request.getfixturevalue("postgres")
        server.run(script)
        return server.uri

    return make


def fetch(location, query, parameters=()):
    with connect(location) as opened:
        reading = opened.read(query, parameters)
        return reading.frame.collect(), reading.notes


def test_tables_are_listed_with_columns_and_keys(database):
    location = database(
        'CREATE TABLE "Odd ""name" (a integer, "b c" text, PRIMARY KEY ("b c", a));'
        'CREATE VIEW v AS SELECT a FROM "Odd ""name";'
    )
    with connect(location) as opened:
        table, view = opened.tables()
        assert (table.label, table.kind, table.primary_key) == ('Odd "name', "table", ("b c", "a"))
        assert (view.kind, list(view.columns), view.primary_key) == ("view", ["a"], ())
        assert opened.table('odd "NAME') == table
        empty = opened.read(opened.table(table.name).select).frame.collect()
        assert empty.schema["a"].is_integer() and empty.schema["b c"] == pl.String
        with pytest.raises(NotFoundError, match="Did you mean"):
            opened.table("odd name")
        with pytest.raises(InputError, match='table or query.*"v"'):
            opened.table(None)


def test_a_query_keeps_its_order_and_binds_parameters(database):
    location = database(
        'CREATE TABLE t (id integer, "*" text, "^a$" numeric(6,2));'
        "INSERT INTO t VALUES (1, 'x''; --', 1), (3, '007', 2.5), (2, 'NA', 0.07);"
    )
    with connect(location) as opened:
        query = f"SELECT *, id FROM t WHERE {quote('*')} <> {opened.placeholder(1)} ORDER BY id;"
        reading = opened.read(query, ["x'; --"])
        frame = reading.frame.collect()
    assert frame.columns == ["id", "*", "^a$", "id_2"]
    assert frame.rows() == [(2, "NA", Decimal("0.07"), 2), (3, "007", Decimal("2.50"), 3)]
    assert "id_2" in reading.notes[0]


def test_nothing_can_be_written_and_a_failure_leaves_the_connection_usable(database):
    location = database("CREATE TABLE t (a integer); INSERT INTO t VALUES (1);")
    with connect(location) as opened:
        for query in "DELETE FROM t RETURNING a", "SELECT 1; DROP TABLE t", "SELECT b FROM t":
            with pytest.raises(InputError, match="cannot be read"):
                opened.read(query)
        assert opened.read(opened.table("t").select).frame.collect().rows() == [(1,)]


def test_sqlite_columns_are_typed_by_all_their_values(sqlite):
    path = sqlite("""
        CREATE TABLE t (late numeric, sparse, mixed, long, gaps integer, flag boolean, day date,
                        fine numeric(5,2), bytes blob);
        WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n LIMIT 70000)
        INSERT INTO t SELECT 1, NULL, 0.1 + 0.2, 9007199254740993, 4, 1, '2024-01-05', 1, NULL
        FROM n;
        INSERT INTO t VALUES (2.5, 'x', 'A17', 0.5, '', 0, NULL, 1.005, x'ff');
    """)
    frame, _ = fetch(path, "SELECT * FROM t")
    assert frame.height == 70_001
    assert frame.row(-1) == (2.5, "x", "A17", Decimal("0.5"), None, False, None, 1.005, b"\xff")
    assert float(frame["mixed"][0]) == 0.1 + 0.2
    assert frame.row(0)[3:7] == (9007199254740993, 4, True, date(2024, 1, 5))


def test_a_broken_sqlite_view_hides_no_table(sqlite):
    path = sqlite("CREATE TABLE a (x); CREATE TABLE b (y); CREATE VIEW v AS SELECT * FROM a;")
    sqlite("DROP TABLE a")
    with connect(f"sqlite:///{path}") as opened:
        assert [(t.name, list(t.columns)) for t in opened.tables()] == [("b", ["y"]), ("v", [])]


def test_a_sqlite_writer_is_waited_for(sqlite):
    path = sqlite("CREATE TABLE t (x)")
    writer = (
        "import sqlite3, sys, time; db = sqlite3.connect(sys.argv[1]);"
        "db.execute('BEGIN EXCLUSIVE'); db.execute('INSERT INTO t VALUES (1)');"
        "print(flush=True); time.sleep(0.3); db.commit()"
    )
    with subprocess.Popen([sys.executable, "-c", writer, path], stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        with connect(path) as opened:
            assert opened.read("SELECT x FROM t").frame.collect().item() == 1


def test_a_missing_sqlite_file_is_not_created(tmp_path):
    with pytest.raises(NotFoundError), connect(tmp_path / "none.db"):
        pass
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("sql", "value", "dtype"),
    [
        ("1.5::numeric(10,2)", Decimal("1.50"), pl.Decimal(10, 2)),
        ("1.123456789012345678901", Decimal("1.123456789012345678901"), pl.Decimal(38, 21)),
        ("'NaN'::numeric", "NaN", pl.String),
        ("1e40", "1" + "0" * 40, pl.String),
        ("12.34::money", Decimal("12.34"), pl.Decimal(38, 2)),
        ("'2024-01-01 10:00+03'::timestamptz", datetime(2024, 1, 1, 7, tzinfo=UTC), None),
        ("'infinity'::date", date.max, pl.Date),
        ("'10:00'::time", time(10), pl.Time),
        ("'24:00'::time", "24:00:00", pl.String),
        ("4000000000::oid", 4_000_000_000, pl.Int64),
        ("'2 days 3 hours'::interval", timedelta(hours=51), pl.Duration("us")),
        ("'1 mon'::interval", "1 mon", pl.String),
        (f"'{'1' * 32}'::uuid", "11111111-1111-1111-1111-111111111111", pl.String),
        ("'{\"a\": 1}'::jsonb", '{"a": 1}', pl.String),
        ("'10.0.0.0/8'::cidr", "10.0.0.0/8", pl.String),
        ("'{1,2}'::int[]", [1, 2], pl.List(pl.Int32)),
        ("'{1.50}'::numeric[]", [Decimal("1.50")], pl.List(pl.Decimal(38, 2))),
        ("'007'::text", "007", pl.String),
        ("NULL", None, pl.String),
    ],
)
def test_postgres_values_arrive_exactly(postgres_server, sql, value, dtype):
    frame, _ = fetch(postgres_server.uri, f"SELECT {sql} AS v")
    assert frame.to_series().to_list() == [value]
    assert frame.dtypes == [dtype or pl.Datetime("us", "UTC")]


def test_postgres_arrays_are_not_flattened(postgres_server):
    with pytest.raises(InputError, match="arrays of arrays"):
        fetch(postgres_server.uri, "SELECT '{{1},{2}}'::int[] AS v")


def test_postgres_reads_share_one_state_and_cannot_write(postgres):
    postgres.run("CREATE SCHEMA s; CREATE TABLE s.t (a int); CREATE SEQUENCE n")
    with connect(postgres.uri) as opened:
        assert opened.read(opened.table("s.t").select).frame.collect().height == 0
        postgres.run("INSERT INTO s.t VALUES (1)")
        assert opened.read(opened.table("t").select).frame.collect().height == 0
        with pytest.raises(InputError, match="read-only"):
            opened.read("SELECT nextval('n')")


def test_the_password_comes_from_the_environment_or_the_drivers_file(
    postgres_server, monkeypatch, tmp_path
):
    uri, passfile = postgres_server.guarded_uri, tmp_path / "pgpass"
    monkeypatch.setenv("PGPASSFILE", str(passfile))
    monkeypatch.delenv("PGPASSWORD", raising=False)
    with pytest.raises(AccessError, match="PGPASSWORD"):
        fetch(uri, "SELECT 1")
    passfile.touch(0o600)
    passfile.write_text(f"*:*:*:guarded:{PASSWORD}\n")
    assert fetch(uri, "SELECT 1")[0].item() == 1
    passfile.unlink()
    monkeypatch.setenv("PGPASSWORD", PASSWORD)
    assert fetch(uri, "SELECT 1")[0].item() == 1


@pytest.mark.parametrize("password", ["wrong-one", "p@ss/w:rd", "50%zz"])
def test_no_error_shows_a_password(postgres_server, password):
    with pytest.raises(AccessError) as caught:
        fetch(postgres_server.guarded_uri.replace("@", f":{password}@"), "SELECT 1")
    assert password not in "".join(traceback.format_exception(caught.value))


def test_a_database_that_is_not_there_is_named(postgres_server):
    with pytest.raises(UnreachableError, match='"absent" does not exist'):
        fetch(postgres_server.uri.replace("/postgres", "/absent"), "SELECT 1")


@pytest.mark.parametrize(
    ("given", "shown"),
    [
        ("postgresql://ana:p@ss/x@db:5432/shop", "postgresql://ana@db:5432/shop"),
        ("postgresql://ana@corp:pw@db/shop", "postgresql://ana@corp@db/shop"),
        ("postgresql://ana@db:5432/shop?application_name=a@b", None),
        ("postgresql://db/shop?password=x&sslmode=require", "postgresql://db/shop?sslmode=require"),
        ("postgresql://db/shop?user=a&password=x", "postgresql://db/shop?user=a"),
        ("data/a:b@c.db", None),
    ],
)
def test_passwords_are_removed_from_locations(given, shown):
    assert without_password(given) == (shown or given)


def test_sqlite_reals_among_text_keep_their_point(sqlite):
    path = sqlite("""
        CREATE TABLE t (gaps real, mixed, texts);
        INSERT INTO t VALUES (1.234, 1.234, '1,5'), ('', '1,5', 2);
    """)
    assert fetch(path, "SELECT * FROM t")[0].rows() == [(1.234, "1.234", 1.5), (None, "1,5", 2.0)]


def test_sqlite_text_that_is_not_utf8_is_refused(sqlite):
    path = sqlite("CREATE TABLE t (a text); INSERT INTO t VALUES (CAST(x'4dfc' AS text));")
    with pytest.raises(InputError, match="UTF"):
        fetch(path, "SELECT * FROM t")


@pytest.mark.parametrize(
    "form", ["postgresql://{0}:{1}@{2}", "postgresql://{2}?user={0}&password={1}"]
)
@pytest.mark.parametrize("password", ["one?x=two", "12?a=two", "one?word=two", "one&two"])
def test_a_password_may_look_like_parameters(postgres, form, password):
    user = f"{postgres.name}@corp"
    postgres.run(f"""CREATE ROLE "{user}" LOGIN PASSWORD '{password}'""")
    uri = form.format(user, password, postgres.uri.partition("@")[2])
    assert "two" not in without_password(uri)
    assert fetch(uri, "SELECT 1")[0].item() == 1


@pytest.mark.parametrize(
    "location", ["host=127.0.0.1 password=hush", Path("postgresql://ana:hush@127.0.0.1/shop")]
)
def test_a_database_that_is_given_in_another_form_is_not_quoted(load, location):
    with pytest.raises(InputError, match="PGPASSWORD") as caught:
        load(location)
    assert "hush" not in str(caught.value)
