import polars as pl
import pytest

from injectlab import InputError, NotFoundError, RefusedError
from tests.support.snapshots import column, unchanged


@pytest.fixture
def second(retail):
    """`core@2`: row 3 is gone, 1 has changed, 7 is new, and so are a column and a table."""
    rows = {"id": [1, 2, 7], "price": [4.5, 1.0, 1.0], "qty": [1.0, 10, 1], "note": list("abc")}
    retail.load_table("sales", pl.DataFrame(rows, strict=False))
    retail.load_table("stock", pl.DataFrame({"left": [1]}))
    return retail.create_package("core", tables=["sales", "stock"], message="Second")


def test_versions_are_listed_with_their_messages(realm, team, second):
    listed = realm.versions("core").select("version", "message", "consumers", "latest")
    assert listed.rows() == [(1, None, 1, False), (2, "Second", 0, True)]


def test_a_diff_covers_tables_columns_types_and_rows(realm, second):
    assert realm.diff("core@1", "core@2").drop("old").rows() == [
        ("sales", "qty", "column retyped", "Float64", None),
        ("sales", "note", "column added", "String", None),
        ("sales", None, "rows added", None, 1),
        ("sales", None, "rows removed", None, 1),
        ("sales", None, "rows changed", None, 1),
        ("shops", None, "table removed", None, 2),
        ("stock", None, "table added", None, 1),
    ]
    rows = realm.diff("core@1", "core@2", table="sales").collect()
    assert rows.select("change", "id", "price (old)", "price (new)").rows() == [
        ("changed", 1, 4.0, 4.5),
        ("added", 7, None, 1.0),
        ("removed", 3, 2.5, None),
    ]
    assert realm.diff("core@2", "core").is_empty()


def test_a_kept_version_outlasts_refreshes_and_its_package(realm, team, second, sales):
    team.keep("core")
    team.refresh()
    team.rebuild()
    assert realm.consumers("core").select("version", "purpose").rows() == [(1, "kept")]
    realm.delete_package("core", force=True)
    assert realm.package("core@1")["sales"].collect().equals(sales)
    team.delete_dependencies("core@1")
    assert realm.consumers("core").is_empty()


def test_a_yank_sends_followers_back_and_tells_the_pinned(realm, retail, second, notices):
    for name, follow in (("follower", True), ("pinned", False)):
        realm.project(name, create=True).inject("core", follow=follow)
    realm.yank("core@2", "wrong prices")

    assert realm.package("core").version == 1
    assert column(realm.project("follower")["sales"], "id") == [3, 1, 2]
    assert column(realm.project("pinned")["sales"], "id") == [1, 2, 7]
    assert "core@2 was yanked: wrong prices" in notices[-1]
    with pytest.raises(RefusedError, match="same content as core@2"):
        retail.create_package("core")
    realm.unyank("core@2")
    assert realm.package("core").version == 2


def test_a_yank_needs_a_version_and_may_leave_none(realm, retail, sales):
    with pytest.raises(InputError, match="core@3"):
        realm.yank("core", "bad")
    realm.yank("core@1", "bad")
    with pytest.raises(NotFoundError, match="was yanked"):
        realm.project("team", create=True).inject("core")
    retail.load_table("sales", sales.head(1))
    assert retail.create_package("core").version == 2


@pytest.mark.parametrize(
    ("rule", "fault"),
    [
        ({"unique": "price"}, "1 of 4 rows.*repeat"),
        ({"not_null": ["id", "qty"]}, "1 of 4 rows.*null"),
        ({"condition": "qty > 0"}, "1 of 4 rows.*do not meet qty > 0"),
        ({"join": "known"}, "1 of 4 rows.*no match, such as id=9"),
        ({"row_count": True}, "4 rows after 3"),
    ],
)
def test_a_check_gates_publishing_within_its_tolerance(realm, retail, sales, rule, fault):
    retail.load_table("ids", sales.select("id"))
    retail.add_join("sales", "ids", on="id", name="known")
    retail.add_check("sales", **rule, tolerance=0.2, name="gate")
    retail.load_table("sales", pl.DataFrame({"id": [9], "price": [1.0], "qty": [None]}), "append")
    with pytest.raises(RefusedError, match=f'"gate".*{fault}'):
        retail.create_package("core")
    assert realm.package("core").version == 1
    with unchanged(realm):
        assert retail.create_package("core", waive="gate", dry_run=True).version == 2
    retail.add_check("sales", **rule, tolerance=0.34, name="gate")
    assert retail.create_package("core").version == 2


def test_a_check_outlasts_a_rebuild_and_fails_if_it_cannot_run(retail, sales):
    retail.add_check("sales", not_null="qty")
    retail.rebuild()
    retail.load_table("sales", sales.drop("qty"))
    with pytest.raises(RefusedError, match='cannot be run. No column "qty"'):
        retail.create_package("core")


def test_the_author_hears_what_a_version_would_break(realm, retail, sales, notices):
    team = realm.project("team", create=True)
    team.inject("core", prefix="c_", follow=True)
    team.derive("c_sales", twice="qty * 2", fine="price")
    team.load_table("sizes", pl.DataFrame({"qty": [1]}))
    team.add_join("c_sales", "sizes", on="qty", name="by_size")
    team.add_report("units", "SELECT sum(qty) FROM c_sales")
    retail.load_table("sales", sales.drop("qty"))

    with unchanged(realm):
        retail.create_package("core", dry_run=True)
    said = notices.pop()
    assert all(f'"{name}"' in said for name in ("team", "twice", "by_size", "units"))
    assert "fine" not in said
    retail.create_package("core")
    assert column(realm.project("team").deps(), "version") == [1]
    assert any("stays on core@1" in notice for notice in notices)
