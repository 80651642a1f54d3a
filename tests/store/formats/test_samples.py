"""What a release has stored opens, whole, in every later one."""

import shutil
from decimal import Decimal
from pathlib import Path

import pytest

import injectlab
from injectlab.store.log.codec import FORMAT
from tests.store.formats.make_sample import SALES, USER
from tests.support.snapshots import column, row


@pytest.fixture(params=range(1, FORMAT + 1))
def realm(request, tmp_path, monkeypatch):
    monkeypatch.setenv("JUPYTERHUB_USER", USER)
    shutil.unpack_archive(Path(__file__).with_name(f"format-{request.param}.zip"), tmp_path)
    return injectlab.Realm()


def test_everything_reads_as_it_was_stored(realm):
    assert realm.doctor().ok
    assert realm.packages().select("name", "version", "status").rows() == [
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
