"""What derived tables cost in work, versions and files, and what is kept to compute them again."""

import os
from datetime import timedelta

import msgspec
import numpy as np
import polars as pl
import pytest

from injectlab.errors import RefusedError
from injectlab.store.records.derivations import VersionInputs
from injectlab.tables.derived_tables import compute
from tests.tables.derived_tables.helpers import computed_again

NONE = timedelta(0)
ROWS = 300_000
SUMS = "SELECT g, sum(x) AS x FROM t GROUP BY g"


def numbers(start=0, end=ROWS):
    ids = np.arange(start, end)
    return pl.DataFrame({"id": ids, "g": ids % 7, "x": np.sin(ids) * 1e6, "unread": 0})


@pytest.fixture
def big(realm):
    project = realm.project("big", create=True)
    project.load_table("t", numbers())
    project.load_table("labels", pl.DataFrame({"g": range(7), "label": list("aabbccd")}))
    return project


@pytest.fixture
def runs(monkeypatch):
    """The derived tables whose queries were run."""
    names, write = [], compute._write_result

    def counted(draft, derivation, *others):
        names.append(derivation.name)
        return write(draft, derivation, *others)

    monkeypatch.setattr(compute, "_write_result", counted)
    return names


def test_equal_inputs_mean_no_work(big, runs):
    big.derive_table("sums", SUMS)
    big.load_table("t", numbers())
    big.derive("t", other="id + 1")
    big.rename_column("t", "x", "y")
    big.rename_table("t", "u")
    big.describe_table("u", "Numbers.")
    big.compact()
    revision = big._open.head().revision
    assert "unchanged" in big.derive_table("sums", SUMS).summary
    assert (runs, big._open.head().revision) == (["sums"], revision)


def test_run_all_makes_no_version_though_float_sums_vary(big):
    for _ in range(3):
        big.load_table("t", numbers())
        big.derive_table("sums", SUMS, key="g")
        big.load_table("t", numbers(ROWS, 2 * ROWS), "append")
        big.derive_table("most", "SELECT * FROM sums WHERE g > 0")
        big.derive_table("draft", SUMS)
        big.rename_table("draft", "final")
        assert big.create_package("figures", ["most", "final"]).version == 1


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT g, count(*) FROM t GROUP BY g",
        "SELECT id // 2 AS pair, count(*) AS n FROM t GROUP BY pair",
        "SELECT id // 2 AS pair, count(*) AS n FROM t GROUP BY pair ORDER BY count(*) DESC",
        "SELECT id, label FROM t JOIN labels USING (g)",
        "SELECT id FROM t WHERE g IN (SELECT g FROM labels WHERE label = 'a')",
        "SELECT id, max(id) OVER (PARTITION BY g) AS last FROM t",
        "SELECT id FROM t UNION ALL SELECT g AS id FROM t",
        "SELECT id, x FROM t WHERE g > 1",
    ],
)
def test_an_equal_result_from_changed_inputs_makes_no_version(big, runs, sql):
    big.derive_table("d", sql)
    big.create_package("figures", ["d"])
    files = big.files("d")
    big.update_rows("t", "id = 5", unread="1")
    assert (runs, big.files("d"), big.create_package("figures").version) == (["d", "d"], files, 1)


def test_other_rows_or_another_order_that_was_asked_for_are_a_change(big):
    big.derive_table("by_x", "SELECT id FROM t WHERE id < 3 ORDER BY x")
    big.derive_table("joined", "SELECT g, label FROM labels JOIN t USING (g) WHERE id IN (0, 2)")
    big.update_rows("t", "id = 0", x="1e9")
    big.update_rows("labels", "g IN (0, 2)", label="CASE g WHEN 0 THEN 'b' ELSE 'a' END")
    assert big["by_x"].collect()["id"].to_list() == [1, 2, 0]
    assert sorted(big["joined"].collect().rows()) == [(0, "b"), (2, "a")]
    big.derive_table("by_x", "SELECT id FROM t WHERE id < 3")
    assert big["by_x"].collect()["id"].to_list() == [0, 1, 2]


def test_a_slice_keeps_the_order_and_shares_files(big, monkeypatch):
    monkeypatch.setattr("injectlab.store.files.chunking.FILE_CELLS", 2**16)
    big.derive_table("d", "SELECT id, x FROM t WHERE g > 0")
    before = big.files("d")
    big.delete_rows("t", "id = 100000")
    assert len(before) > 5
    assert len(set(big.files("d")) - set(before)) == 1
    expected = numbers().filter(pl.col("g") > 0, pl.col("id") != 100_000).select("id", "x")
    assert big["d"].collect().equals(expected)


def test_a_version_keeps_its_inputs_until_it_is_collected(realm, shop):
    shop.create_package("feed", ["orders"])
    middle = realm.project("middle", create=True)
    middle.inject("feed")
    middle.load_table("least", pl.DataFrame({"least": [5]}))
    middle.derive_table("large", "SELECT id FROM orders, least WHERE qty > least")
    middle.derive_table("n", "SELECT count(*) AS n FROM large")
    middle.create_package("counted", ["n"])
    end = realm.project("end", create=True)
    end.inject("counted")
    own = middle.files("least")

    shop.delete_rows("orders", "id = 3")
    shop.create_package("feed")
    middle.refresh()
    middle.load_table("least", pl.DataFrame({"least": [50]}))
    middle.derive_table("n", "SELECT count(*) + 7 AS n FROM large")
    middle.create_package("counted")
    realm.gc(NONE)
    again = computed_again(middle, "counted@1")
    assert (sorted(again["large"]), again["n"]) == ([(2,), (3,)], [(2,)])

    end.refresh()
    realm.gc(NONE)
    realm.gc(NONE)
    assert middle._open.state().names(VersionInputs) == ["counted@2"]
    assert realm.versions("feed")["collected"].to_list() == [True, False]
    assert not any(map(os.path.exists, own))
    assert realm.doctor().ok


def test_a_version_with_no_files_of_its_own_to_lose_still_lets_go_of_its_inputs(realm, shop):
    shop.create_package("feed", ["orders"])
    middle = realm.project("middle", create=True)
    middle.inject("feed")
    middle.derive_table("eu", "SELECT id FROM orders WHERE region = 'eu'")
    middle.create_package("slices", ["eu"])
    shop.delete_rows("orders", "region = 'us'")
    shop.create_package("feed")
    middle.refresh()
    middle.derive_table("none", "SELECT 1 AS one")
    middle.create_package("slices", ["eu", "none"])
    assert sorted(realm.consumers("feed")["version"]) == [1, 2]
    realm.gc(NONE)
    assert realm.consumers("feed")["version"].to_list() == [2]


def test_a_result_whose_inputs_were_collected_is_not_published(realm, shop):
    shop.create_package("feed", ["orders"])
    middle = realm.project("middle", create=True)
    middle.inject("feed")
    middle.derive_table("n", "SELECT count(*) FROM orders")
    shop.delete_rows("orders", "id = 1")
    shop.create_package("feed")
    realm.unpin("feed", "middle", force=True)
    realm.gc(NONE)
    with pytest.raises(RefusedError, match="feed@1 was collected"):
        middle.create_package("counted", ["n"])
    middle.refresh()
    assert middle.create_package("counted", ["n"])["n"].collect().item() == 2


def test_dropping_a_derived_table_lets_go_of_its_inputs(realm, shop):
    shop.create_package("figures", ["totals"])
    old = shop.files("orders")
    shop.delete_rows("orders", "id = 1")
    shop.drop_table("totals")
    realm.gc(NONE)
    assert not any(map(os.path.exists, old))
    assert shop._open.state().names(VersionInputs) == []


def test_commits_do_not_grow_with_versions(realm, shop):
    sizes = []
    for number in range(12):
        shop.update_rows("orders", "id = 1", qty=str(number + 2))
        shop.create_package("figures", ["totals"])
        sizes.append(len(msgspec.json.encode(shop._open.head().commit.items)))
    assert sizes[-1] < sizes[1] * 1.1


def test_files_of_another_polars_release_are_read_to_be_compared(big, monkeypatch):
    big.derive_table("d", "SELECT id, label FROM t JOIN labels USING (g)")
    files = big.files("d")
    monkeypatch.setattr("injectlab.store.files.row_hashes._RELEASE", "next:")
    big.update_rows("t", "id = 5", unread="1")
    assert big.files("d") == files
