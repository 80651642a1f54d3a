import json
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from types import SimpleNamespace
from unittest.mock import Mock

import polars as pl
import pytest
import xlsxwriter
from polars.testing import assert_frame_equal

import injectlab
from injectlab.errors import InputError, NotFoundError, RefusedError, UnreachableError
from injectlab.metadata.review import source_review
from injectlab.metadata.sources import locations
from tests.metadata.changes import flagged, orders
from tests.support.postgres import PASSWORD


def drift(project, name="erp"):
    project.import_metadata(name)
    return project.synchronize(name)


def load_all(project, location, **options):
    project.add_source("db", location, **options)
    project.synchronize("db").include("*").commit()
    return project.transfer("db")


def sqlite(path, script):
    with closing(sqlite3.connect(path)) as connection:
        connection.executescript(script)
    return path


def test_a_folder_has_a_table_for_each_file(project, folder):
    orders().write_parquet(folder / "a[1].parquet")
    for name in ("README.txt", ".hidden.csv", "notes.md"):
        (folder / name).write_text("not data")
    assert set(drift(project).changes["table"]) == {"orders", "shops", "a[1]"}
    assert_frame_equal(project["orders"].collect(), orders())
    assert project.sources().select("name", "kind", "tables").rows() == [("erp", "folder", 3)]


def test_a_workbook_has_a_table_for_each_sheet(project, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        orders().write_excel(book, "orders")
        pl.DataFrame({"*": [1], "^a$": ["x"]}).write_excel(book, "odd")
        book.add_worksheet("empty")
    assert load_all(project, tmp_path / "book.xlsx").tables == ["orders", "odd"]
    assert project["odd"].collect().rows(named=True) == [{"*": 1, "^a$": "x"}]


def test_only_a_commit_changes_the_working_copy(project, folder):
    orders().rename({"amount": "total"}).write_csv(folder / "orders.csv")
    assert flagged(project.synchronize("erp")) == {}
    drift(project).accept("*")
    assert flagged(project.synchronize("erp")) == {
        ("orders", "amount"): ["total", "renamed", "review"]
    }


def test_a_table_with_an_open_item_is_held_even_if_nobody_imported(project, folder, notices):
    swapped = orders(rows=130).rename({"billed_to": "shipped_to", "shipped_to": "billed_to"})
    swapped.write_csv(folder / "orders.csv")
    result = project.transfer("erp")
    assert result.details[:, :3].rows() == [("orders", None, "held"), ("shops", 2, "transferred")]
    assert not result.ok
    assert '"billed_to", "shipped_to"' in notices[0]
    assert_frame_equal(project["orders"].collect(), orders())
    project.synchronize("erp").accept("*").commit()
    assert project.transfer("erp").ok
    assert_frame_equal(project["orders"].collect(), orders(rows=130))


def test_working_names_outlast_renames_in_the_source(project, folder):
    project.derive("orders", double="amount * 2")
    (folder / "orders.csv").unlink()
    after = orders(rows=125).rename({"amount": "total", "email": "EMail"})
    after.write_csv(folder / "sales.csv")
    drift(project).accept("*").exclude("orders.status").commit()
    project.transfer("erp")
    expected = orders(rows=125).drop("status").with_columns(double=pl.col("amount") * 2)
    assert_frame_equal(project["orders"].collect(), expected)


def test_renames_here_reach_both_the_table_and_the_working_copy(project, folder):
    project.derive("orders", double="amount * 2")
    review = project.synchronize("erp").rename("orders", "amount", to="net")
    review.rename("orders", to="sales").commit()
    project.rename_column("sales", "id", "number")
    project.rename_table("shops", "stores")
    before = project["sales"].collect()
    assert project.transfer("erp").tables == ["sales", "stores"]
    assert_frame_equal(project["sales"].collect(), before)
    assert {"net", "number", "double"} < set(before.columns)


def test_a_delivery_with_narrower_values_keeps_the_types(project, folder):
    lean = orders().with_columns(pl.col("amount").cast(pl.Int64), day=None)
    lean.write_csv(folder / "orders.csv")
    assert project.transfer("erp").ok
    assert project["orders"].collect_schema() == orders().schema


def test_a_file_is_read_again_only_once_it_has_changed(project, folder, monkeypatch):
    monkeypatch.setattr(locations, "time", SimpleNamespace(time=lambda: time.time() + 5))
    project.import_metadata("erp")
    (folder / "shops.csv").write_text("shop,STAFF\nnorth,4\nsouth,7\n")
    monkeypatch.setattr(locations, "read", Mock(wraps=locations.read))
    assert list(flagged(drift(project))) == [("shops", "staff")]
    assert locations.read.call_count == 1


def test_a_stale_review_is_refused(project, folder):
    first, second = project.synchronize("erp"), project.synchronize("erp")
    first.exclude("shops").commit()
    with pytest.raises(RefusedError, match="has changed since this review"):
        second.exclude("orders").commit()
    assert project.transfer("erp").tables == ["orders"]


def test_a_source_that_is_down_changes_nothing(project, folder):
    shutil.rmtree(folder)
    revision = project._open.head().revision
    for command in (project.import_metadata, project.transfer):
        with pytest.raises(UnreachableError, match="cannot be opened"):
            command("erp")
    with pytest.raises(NotFoundError, match="No folder or file"):
        project.add_source("other", folder)
    assert project._open.head().revision == revision
    assert flagged(project.synchronize("erp")) == {}


def test_a_damaged_file_holds_up_no_other(project, folder, notices):
    (folder / "orders.csv").write_bytes(bytes(range(9)) * 99)
    assert 'Skipped "orders"' in project.import_metadata("erp").notes[0]
    assert project.transfer("erp").tables == ["shops"]
    assert_frame_equal(project["orders"].collect(), orders())


@pytest.mark.parametrize("excluded", [None, "t.pin", "t"])
@pytest.mark.parametrize("file", ["t.csv", "renamed.csv"])
def test_a_skipped_table_quotes_no_excluded_value(realm, tmp_path, excluded, file):
    (folder := tmp_path / "pins").mkdir()
    (folder / "t.csv").write_text("n,pin\n1,2\n")
    project = realm.project("pins", create=True)
    project.add_source("s", folder)
    project.synchronize("s").include("*").commit()
    if excluded:
        project.synchronize("s").exclude(excluded).commit()
    (folder / "t.csv").unlink()
    (folder / file).write_text("n,pin\n1,2\n3,secret,4\n")
    for outcome in (project.import_metadata("s"), project.add_source("s", folder)):
        (note,) = outcome.notes
        assert note.startswith("Skipped") and ("secret" in note) == (excluded is None)


def test_a_transfer_never_overwrites_a_table_of_ones_own(project, folder, notices):
    project.load_table("mine", pl.DataFrame({"a": [1]}))
    (folder / "mine.csv").write_text("b\n2\n")
    assert 'will skip "mine"' in str(drift(project).include("mine").commit())
    assert not project.transfer("erp", "mine").ok
    assert project["mine"].collect().columns == ["a"]


@pytest.mark.parametrize(
    ("choices", "cause"),
    [
        ({"rename": {"shops": "a/b"}}, "cannot name a table"),
        ({"include": " spaced"}, "cannot name a table"),
        ({"include": "SHOPS"}, "only in letter case"),
        ({"include": "SHOPS", "rename": {"SHOPS": "mine"}}, "another table of that name"),
        ({"exclude": "shops.*"}, "None of its columns"),
        ({"exclude": "orders.amount"}, 'built on column "amount"'),
        ({"rename": {"orders.tax": "double"}}, "derived or added one of that name"),
        ({"remap": {"orders.amount": "day"}, "exclude": "orders.day"}, "cannot be computed"),
    ],
)
def test_a_commit_refuses_what_the_transfer_would(project, folder, choices, cause):
    project.derive("orders", double="amount * 2")
    project.load_table("mine", pl.DataFrame({"a": [1]}))
    orders().with_columns(tax=1).write_csv(folder / "orders.csv")
    for name in (" spaced", "SHOPS"):
        (folder / f"{name}.csv").write_text("x\n1\n")
    project.import_metadata("erp")
    revision = project._open.head().revision
    for dry_run in (True, False):
        with pytest.raises((InputError, RefusedError), match=cause):
            project.commit_metadata("erp", **choices, dry_run=dry_run)
    assert project._open.head().revision == revision
    assert project.transfer("erp").ok


def test_a_commit_that_own_columns_can_follow_goes_through(project, folder):
    project.derive("orders", share="amount / sum(amount) OVER ()", year="extract(year FROM day)")
    project.add_columns("orders", orders().select("id", score=pl.col("id") * 2), on="id")
    before = project["orders"].collect()
    project.commit_metadata("erp", exclude="orders.email")
    assert_frame_equal(project["orders"].collect(), before)
    assert project.transfer("erp").ok
    assert_frame_equal(project["orders"].collect(), before.drop("email"))


def test_unticked_choices_are_offered_by_the_next_review(project, folder):
    review = project.synchronize("erp").rename("orders.amount", to="net").exclude("orders.email")
    review.rename("orders", to="sales").rename("shops", to="stores")
    review.tick(["sales.net", "sales.email", "stores"], ticked=False).commit()
    review = project.synchronize("erp")
    assert flagged(review) == {}
    assert review.selections.rows() == [
        ("sales", "email", "exclude (unticked last time)", False),
        ("sales", "amount", 'rename to "net" (unticked last time)', False),
        ("shops", None, 'rename to "stores" (unticked last time)', False),
    ]
    review.tick(["sales.amount", "shops"]).commit()
    assert project.transfer("erp").tables == ["sales", "stores"]
    assert_frame_equal(project["sales"].collect(), orders().rename({"amount": "net"}))
    assert project.synchronize("erp").selections.is_empty()


def test_a_review_says_how_old_the_cache_is(project, folder, monkeypatch):
    later = project.sources()["imported"].item() + timedelta(hours=3, minutes=5)
    monkeypatch.setattr(source_review, "now", lambda: later)
    assert "imported 3 hours ago" in repr(project.synchronize("erp"))


@pytest.mark.parametrize("by", [None, "n"])
def test_a_transfers_notes_quote_no_excluded_column(project, tmp_path, by):
    rows = [
        "diagnosis,ward,n,born",
        "flu,N/A,1,01/02/2024",
        "gout,b,2,03/04/2024",
        "Total secret,c,9,05/06/2024",
    ]
    (tmp_path / "t.csv").write_text("\n".join(rows))
    said = str(load_all(project, tmp_path / "t.csv"))
    assert "secret" in said
    assert "01/02/2024" in said
    project.commit_metadata("db", exclude=["t.diagnosis", "t.born"])
    project.transfer("db")
    assert project.transfer("db", by=by).notes == [
        't: The row "…" was kept, as it does not sum the others (skip_footer=1).',
        't: "ward": "N/A" kept as text (null_values).',
    ]


@pytest.mark.parametrize(
    ("name", "good", "bad", "advice"),
    [
        ("t.csv", "n,pin\n1,2\n", "3,secret,4\n", "3 fields"),
        ("t.csv", "n,pin\n1,2\n", "3,secret\n", '"pin" cannot be read as Int64'),
        ("t.csv", "n,pin\n" + "1,2\n" * 300_000, "3,secret\n", "data row 300,001"),
        ("t.jsonl", '{"n": 1, "pin": 2}\n', '{"n": 3, "pin": secret}\n', "Line 2 is not JSON"),
    ],
    ids=["long row", "wrong type", "late row", "broken JSON"],
)
def test_a_transfers_errors_quote_no_excluded_column(project, tmp_path, name, good, bad, advice):
    path = tmp_path / name
    path.write_text(good)
    assert load_all(project, path, schema={"pin": "Int64"}).ok
    path.write_text(good + bad)
    assert "secret" in project.transfer("db").details["reason"].item()
    project.commit_metadata("db", exclude="t.pin")
    reason = project.transfer("db").details["reason"].item()
    assert advice in reason
    assert "secret" not in reason


def test_a_transfers_errors_quote_an_included_column(project, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("n,pin\n1,2\n")
    load_all(project, path, schema={"n": "Int64"})
    project.commit_metadata("db", exclude="t.pin")
    path.write_text("n,pin\nmany,2\n")
    assert 'holds "many"' in project.transfer("db").details["reason"].item()


def test_running_it_all_again_makes_no_new_version(project, folder):
    project.create_package("erp_data")
    project.add_source("erp", folder)
    project.synchronize("erp").include("*").commit()
    project.transfer("erp")
    assert project.create_package("erp_data").version == 1


def test_a_source_inside_the_realm_moves_with_it(project, tmp_path):
    (tmp_path / "realm/in").mkdir()
    (tmp_path / "realm/in/t.csv").write_text("zip;n\n1234;1\n")
    load_all(project, tmp_path / "realm/in", schema={"zip": pl.String})
    moved = injectlab.Realm(shutil.move(tmp_path / "realm", tmp_path / "moved")).project("shop")
    assert moved.transfer("db").ok
    assert moved["t"].collect().rows() == [("1234", 1)]


def test_increments_take_late_rows_once_and_keep_what_the_source_purged(project, tmp_path):
    path = sqlite(
        tmp_path / "a.db",
        """CREATE TABLE log (day INT, note TEXT); CREATE TABLE kinds (kind TEXT);
        INSERT INTO log VALUES (1, 'a'), (2, 'b'), (NULL, 'n'); INSERT INTO kinds VALUES ('k')""",
    )
    load_all(project, f"sqlite:///{path}")
    sqlite(path, "DELETE FROM log WHERE day = 1; INSERT INTO log VALUES (2, 'b'), (3.5, 'c')")
    for _ in range(2):
        assert project.transfer("db", by="day").ok
        assert project["log"].collect().rows() == [
            (1, "a"),
            (2, "b"),
            (None, "n"),
            (2, "b"),
            (3.5, "c"),
        ]
    with pytest.raises(NotFoundError, match='Did you mean "day"'):
        project.transfer("db", by="dya")


def test_an_increment_gives_a_blank_column_its_first_type(project, tmp_path):
    (path := tmp_path / "t.csv").write_text("n,*\n1,\n")
    load_all(project, path)
    path.write_text("n,*\n1,\n2,7\n")
    assert project.transfer("db", by="n").ok
    assert project["t"].collect().rows() == [(1, None), (2, 7)]


def test_a_key_lets_increments_from_files_update_rows(project, folder):
    (folder / "shops.csv").write_text("shop,staff\nnorth,9\nsouth,7\n")
    assert project.transfer("erp", by="staff", key="shop").ok
    assert project["shops"].collect().rows() == [("north", 9), ("south", 7)]


def test_an_increment_is_refused_when_earlier_rows_lack_a_column(project, folder, notices):
    orders().with_columns(tax=1).write_csv(folder / "orders.csv")
    drift(project).commit()
    assert project.transfer("erp", by="id").tables == ["shops"]
    assert "Transfer it whole once" in notices[0]


def test_postgresql_increments_update_by_primary_key(project, postgres):
    postgres.run("""CREATE SCHEMA crm;
        CREATE TABLE crm.deal (id int PRIMARY KEY, worth numeric, seen date, "a""b" text);
        INSERT INTO crm.deal VALUES (1, 1.5, '2024-01-01', 'x'), (2, 2, '2024-01-02', 'y')""")
    load_all(project, postgres.uri)
    postgres.run("""ALTER TABLE crm.deal ALTER id TYPE bigint;
        UPDATE crm.deal SET worth = 1.125, seen = '2024-01-03' WHERE id = 1;
        INSERT INTO crm.deal VALUES (5000000000, 3, '2024-01-02', 'z')""")
    assert project.transfer("db", by="seen").ok
    assert project["crm.deal"].collect().rows() == [
        (1, Decimal("1.125"), date(2024, 1, 3), "x"),
        (2, 2, date(2024, 1, 2), "y"),
        (5_000_000_000, 3, date(2024, 1, 2), "z"),
    ]


def test_a_password_is_never_stored_and_a_preview_never_writes(project, postgres, tmp_path):
    postgres.run("CREATE TABLE t AS SELECT generate_series(1, 500) AS n")
    load_all(project, postgres.guarded_uri.replace("guarded@", f"guarded:{PASSWORD}@"))
    files = [path for path in (tmp_path / "realm").rglob("*") if path.is_file()]
    assert not any(PASSWORD.encode() in path.read_bytes() for path in files)
    assert project.preview("db", "t").height == 100
    assert project.preview("db", "select count(*) from t;").item() == 500
    for sql in (
        "WITH d AS (DELETE FROM t RETURNING n) SELECT * FROM d",
        "SELECT 1) a) b; COMMIT; BEGIN READ WRITE; DELETE FROM t; COMMIT; SELECT * FROM ((SELECT 1",
    ):
        with pytest.raises(InputError):
            project.preview("db", sql)
    assert postgres.run("SELECT count(*) FROM t") == "500\n"


def test_a_preview_of_files_takes_sql_that_cannot_reach_other_files(project, folder):
    assert project.preview("erp", "SELECT sum(staff) FROM shops").item() == 11
    with pytest.raises(InputError, match="cannot read or write files"):
        project.preview("erp", f"SELECT * FROM read_csv('{folder}/shops.csv')")


def test_adding_a_source_sets_up_its_import_task(project, folder):
    (folder / "shops.csv").unlink()
    project.run_task("Import Metadata erp")
    assert flagged(project.synchronize("erp")) == {("shops", None): [None, "removed", "unmapped"]}
    project.remove_source("erp")
    assert project.tasks().is_empty()


def test_a_server_that_is_down_changes_nothing(project, postgres, postgres_server):
    postgres.run("CREATE TABLE t AS SELECT 1 AS n")
    load_all(project, postgres.uri)
    postgres_server.run(f"ALTER DATABASE {postgres.name} ALLOW_CONNECTIONS false")
    for command in (project.import_metadata, project.transfer):
        with pytest.raises(UnreachableError):
            command("db")
    assert flagged(project.synchronize("db")) == {}


def test_the_round_from_the_command_line(project, folder, cli):
    orders().rename({"amount": "total"}).drop("status").write_csv(folder / "orders.csv")
    assert cli("transfer", "erp", "-p", "shop")[0] == 1
    changes = json.loads(cli("synchronize", "erp", "-p", "shop", "--json")[1])["changes"]
    assert [row["status"] for row in changes if row["status"]] == ["review", "unmapped"]
    commit = ["commit-metadata", "erp", "-p", "shop", "--remap", "orders.amount=total"]
    assert 'map to "total"' in cli(*commit, "--dry-run")[1]
    assert cli(*commit, "--exclude", "orders.status")[0] == 0
    assert cli("transfer", "erp", "-p", "shop")[0] == 0
    assert cli("remove-source", "erp", "-p", "shop", "--yes")[0] == 0
    assert_frame_equal(project["orders"].collect(), orders().drop("status"))


def test_the_round_in_magics(project, folder, shell):
    orders().rename({"amount": "<b>total"}).write_csv(folder / "orders.csv")
    shell("%project shop\n%import_metadata erp")
    assert "&lt;b&gt;total" in shell.shown("%synchronize erp")["text/html"]
    shell("%commit_metadata erp --accept *\n%transfer erp")
    assert shell("orders.collect().columns") == orders().columns


def test_a_date_in_the_future_does_not_hide_the_rows_that_follow(project, tmp_path):
    file = tmp_path / "log.csv"
    file.write_text("id,day\n1,2020-01-01\n2,9999-12-31\n")
    project.add_source("erp", file)
    project.synchronize("erp").include("*").commit()
    project.transfer("erp", by="day")
    file.write_text(file.read_text() + "3,2020-01-02\n")
    for _ in range(2):
        project.transfer("erp", by="day")
        assert project["log"].collect()["id"].to_list() == [1, 2, 3]
