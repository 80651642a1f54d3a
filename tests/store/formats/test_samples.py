"""What a release has stored opens, whole, in every later one."""

import errno
import json
import shutil
from decimal import Decimal
from pathlib import Path

import polars as pl
import pytest

import injectlab
from injectlab import InjectlabError
from injectlab.store.log.codec import FORMAT
from tests.store.formats.make_sample import SALES, USER
from tests.support.snapshots import column, row


@pytest.fixture(params=range(1, FORMAT + 1))
def realm(request, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", USER)
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path)
    return injectlab.Realm()


def test_everything_reads_as_it_was_stored(realm):
    # The linked file is outside the realm, so the sample lacks it.
    assert (
        realm.doctor().details.filter(~pl.col("mended"), pl.col("subject") != "linked").is_empty()
    )
    packages = realm.packages().filter(~pl.col("name").is_in(["club", "days"]))
    assert packages.select("name", "version", "status").rows() == [
        ("core", 2, "online"),
        ("live", 1, "online"),
        ("onward", 1, "online"),
    ]
    assert column(realm.versions("core"), "yanked") == [None, None, "empty"]
    assert realm.package("core")["sales"].collect().equals(SALES)
    assert realm.package("live")["sales"].collect().equals(SALES.head(2))

    third = realm.project("third")
    assert third.select(["town", "shop_label", "twice", "rank", "score"]).collect().rows() == [
        ("Leeds", "North", 5, 2, None),
        ("Hove", None, 8, 1, 0.2),
    ]
    assert column(third.report("o_one"), "price") == [Decimal(4)]
    assert column(third.run_chain("o_counted", "o_sales"), "n") == [2]
    assert row(third.columns("o_sales"), "price")["unit"] == "EUR"
    assert column(realm.project("team").deps(), "kind") == ["package", "kept", "workbook"]
    assert column(realm.project("shop").scripts(), "name") == ["publish", "take"]
    assert column(realm.project("shop").checks(), "rule") == ["unique"]
    assert column(realm.project("client")["orders"], "id") == [1]


def test_work_goes_on_from_there(realm):
    team, mart = realm.project("team"), realm.project("mart")
    team.refresh()
    assert column(team["sales"], "score") == [None, 0.2, 0.3]
    mart.sync()
    assert column(mart["history"], "id") == [1, 2, 3]
    assert realm.project("shop").run_script("publish")[0].version == 2

    (realm.path / "feed/orders.csv").write_text("x__client_id,id\nacme,7\n")
    realm.project("stage").transfer("feed")
    assert realm.distribute().ok
    assert column(realm.project("client")["orders"], "id") == [7]


@pytest.mark.parametrize("realm", range(2, FORMAT + 1), indirect=True)
def test_what_format_2_added_reads_and_goes_on(realm):
    life = realm.project("life")
    days = [(0, 0, None, 0), (1, 100, None, 200), (2, 2, None, 4), (2**40, 1, "new", 2)]
    for table in (life["days"], realm.package("days")["days"], realm.project("mirror")["copy"]):
        assert table.select("id", "qty", "note", "twice").sort("id").collect().rows() == days
    assert any(b'"days":[' in log.read_bytes() for log in realm.path.glob("projects/*/life/log/*"))
    assert column(life.tasks(), "name") == ["nightly"]

    first = pl.DataFrame({"id": pl.Series([0], dtype=pl.Int32), "qty": [0]})
    assert "already holds" in str(life.load_table("days", first, "append", batch=0))
    assert life.create_package("days").version == 1
    (more := realm.path / "more.csv").write_text("id;rate\n3;-999\n")
    life.load_table("rates", more, "append")
    assert column(life["rates"], "rate") == [1.5, None, None]

    linked = realm.project("linked")
    assert column(linked.tables(), "rows") == [3]
    with pytest.raises(InjectlabError, match="outside.parquet"):
        linked["outside"]


@pytest.mark.parametrize("realm", range(2, FORMAT + 1), indirect=True)
def test_an_amended_slice_reads_and_can_be_amended_again(realm):
    package, fan = realm.package("club"), realm.project("fan")
    assert (package.licence, package.readme, package.deprecated) == ("CC0", "# Members", "Closed.")
    assert package.amended and package.file("rates").read_text().startswith("id;rate")
    assert (column(fan["dear"], "id"), column(fan["members"], "total")) == ([3, 4], [20] * 3)

    realm.project("club").erase("members", "id = 3")

    assert (column(fan["dear"], "id"), column(fan["members"], "total")) == ([4], [13] * 2)


def test_pins_are_written_so_that_the_first_release_reads_them(realm):
    realm.project("new", create=True).inject("core")
    assert all(
        json.loads(pin.read_bytes())["format"] == 1
        for pin in realm.path.glob("hub/packages/*/pins/*/held")
    )


def test_a_follower_that_is_behind_opens_where_nothing_can_be_written(realm, monkeypatch, notices):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    team = realm.project("team")
    team.refresh()
    team.create_package("onward")
    monkeypatch.setattr("injectlab.store.backends.local.Folder._staged", refuse)
    assert column(injectlab.Realm().project("third")["o_sales"], "id") == [1, 2]
    assert any("stays on onward@1" in notice for notice in notices)
