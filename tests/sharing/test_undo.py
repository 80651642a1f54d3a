from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import injectlab
from injectlab import NotFoundError, RefusedError

NEW = pl.DataFrame({"id": [1], "price": [9.0], "qty": [9], "note": ["x"]})
CHANGES = {
    "replace": lambda p: p.load_table("sales", NEW),
    "upsert": lambda p: p.load_table("sales", NEW, "upsert"),
    "delete": lambda p: p.delete_rows("sales", "id = 1"),
    "derive": lambda p: p.derive("sales", net="price * qty"),
    "rename": lambda p: p.rename_column("sales", "qty", "n"),
}


@pytest.mark.parametrize("change", CHANGES)
def test_undo_brings_back_the_table_and_a_second_one_the_change(realm, retail, sales, change):
    CHANGES[change](retail)
    changed = retail["sales"].collect()
    retail.describe_table("sales", "Kept"), retail.compact(), retail.derive("shops", n="1")
    realm.gc()
    retail.undo("sales"), retail.undo("shops")
    assert_frame_equal(retail["sales"].collect(), sales)
    assert realm.package("core").status == "online"
    assert "Kept" in retail.tables()["description"]
    retail.undo("sales")
    assert_frame_equal(retail["sales"].collect(), changed)


def test_steps_go_further_back_and_through_a_rename(retail, sales):
    retail.delete_rows("sales", "id = 1"), retail.rename_table("sales", "sold")
    retail.delete_rows("sold", "id = 2")
    with pytest.raises(RefusedError, match="2 earlier states"):
        retail.undo("sold", 3)
    with pytest.raises(NotFoundError):
        retail.undo("sales")
    retail.undo("sold", 2)
    assert_frame_equal(retail["sold"].collect(), sales)


def test_an_undone_batch_can_be_loaded_again(retail):
    retail.load_table("shops", pl.DataFrame({"shop": ["east"]}), "append", batch="x")
    retail.undo("shops")
    assert retail.load_table("shops", pl.DataFrame({"shop": ["west"]}), "append", batch="x").added


def test_a_dropped_table_comes_back_but_not_to_its_consumers(retail, team, sales):
    retail.drop_table("sales", force=True)
    retail.undo("sales")
    assert_frame_equal(retail["sales"].collect(), sales)
    with pytest.raises(NotFoundError):
        team["sales"].collect()


def test_nothing_is_undone_once_gc_has_the_files(realm, retail):
    retail.load_table("t", NEW), retail.load_table("t", NEW.select("id"))
    realm.gc(timedelta(0))
    with pytest.raises(RefusedError, match="%gc"):
        retail.undo("t")
    assert retail["t"].collect().rows() == [(1,)]


def test_a_consumer_undoes_its_own_columns_but_not_a_refresh(retail, team, sales):
    team.derive("sales", net="price * qty")
    team.undo("sales")
    assert_frame_equal(team["sales"].collect(), sales)
    retail.delete_rows("sales", "id = 1"), retail.create_package("core"), team.refresh()
    with pytest.raises(RefusedError, match="%inject"):
        team.undo("sales")


def test_someone_elses_newer_change_is_not_undone(realm, retail, tmp_path):
    retail.delete_rows("sales", "id = 1")
    other = injectlab.Realm(tmp_path / "realm").project("retail")
    with pytest.raises(RefusedError, match="Someone else"), retail.transaction():
        retail.undo("sales")
        other.delete_rows("sales", "id = 2")
    assert retail["sales"].collect()["id"].to_list() == [3]
