"""Write a sample realm in the present format: `python -m tests.store.formats.make_sample`.

Run it once for each format that is released. A sample that exists is never written again.
"""

import os
import shutil
import tempfile
from contextlib import chdir
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import polars as pl

import injectlab
from injectlab.store.log.codec import FORMAT

USER = "analyst"
SALES = pl.DataFrame(
    {
        "id": [1, 2, 3],
        "shop": pl.Series(["n", "s", "n"], dtype=pl.Enum(["s", "n"])),
        "price": [Decimal("2.50"), Decimal("4.00"), None],
    }
)


def fill(realm):
    shop = realm.project("shop", create=True)
    shop.load_table("sales", SALES.head(2), key="id", asset_date="2026-03-01")
    shop.load_table("shops", pl.DataFrame({"shop": ["n", "s"], "place": ["Leeds", "Hove"]}))
    shop.rename_column("shops", "place", "town")
    shop.describe_table("sales", "Receipts", {"price": {"unit": "EUR"}})
    shop.add_join("sales", "shops", on="shop")
    shop.add_report("one", "SELECT price FROM sales WHERE id = :id", parameters={"id": 2})
    shop.add_components({"mapper": {"counted": {"sql": "SELECT count(*) AS n FROM input"}}})
    shop.add_check("sales", unique="id")
    shop.save_script("publish", {"method": "CreatePackage", "name": "core"})
    shop.save_script("take", {"method": "InjectPackage", "name": "core"}, share=True)
    shop.create_package("core", message="First", memory_map=True)
    realm.retention("core", versions=5)
    realm.switch("live", to="core")

    team = realm.project("team", create=True)
    team.inject("core")
    team.keep("core@1")
    team.derive("sales", twice="price * 2", rank="row_number() OVER (ORDER BY id DESC)")
    team.add_columns("sales", pl.DataFrame({"id": [2, 3], "score": [0.2, 0.3]}), on="id")
    pl.DataFrame({"code": ["n"], "label": ["North"]}).write_excel("realm/labels.xlsx")
    team.decode("shops", "shop", "realm/labels.xlsx")
    team.create_package("onward")
    realm.project("third", create=True).inject("onward", prefix="o_", follow=True)

    mart = realm.project("mart", create=True)
    mart.subscribe("core")
    mart.add_pipeline("history", "sales", target="history")
    mart.add_trigger("on_news", "history", on_version=True)
    mart.sync()

    Path("realm/feed").mkdir()
    Path("realm/feed/orders.csv").write_text("x__client_id,id\nacme,1\nglobex,2\n")
    stage, client = (realm.project(name, create=True) for name in ("stage", "client"))
    stage.add_source("feed", "realm/feed")
    stage.commit_metadata("feed", include="*")
    stage.transfer("feed")
    client.define_dataset("orders", {"id": pl.Int64}, key=["id"])
    client.set_output_stage("stage", client_id="acme")
    client.distribute()

    shop.load_table("sales", SALES.tail(1), mode="upsert", asset_date="2026-03-02")
    shop.create_package("core")
    shop.load_table("sales", SALES.clear())
    realm.yank(shop.create_package("core"), "empty")
    shop.restore_table("sales", "core@2")


def fill_format_2(realm):
    """Patches, corrections, files of several schemas, a linked table and a stated freshness."""
    life = realm.project("life", create=True)
    for number in range(40):
        day = pl.DataFrame({"id": pl.Series([number], dtype=pl.Int32), "qty": [number]})
        life.load_table("days", day, "append", key="id", batch=number)
    life.derive("days", twice="qty * 2")
    life.load_table("days", pl.DataFrame({"id": [2**40], "qty": [1], "note": ["new"]}), "append")
    life.update_rows("days", "id = 1", qty="100")
    life.delete_rows("days", "id BETWEEN 3 AND 39")
    life.create_package("days")
    life.set_freshness("days", timedelta(days=1))

    Path("realm/rates.csv").write_text("id;rate\n1;1,5\n2;-999\n")
    life.load_table("rates", "realm/rates.csv", null_values=["-999"], compression="zstd")
    life.schedule("nightly", "create_package", cron="0 2 * * *", name="days")

    mirror = realm.project("mirror", create=True)
    mirror.subscribe("days")
    mirror.add_pipeline("copy", "days", target="copy", mode="mirror")
    mirror.sync()
    mirror.run_pipeline("copy")

    SALES.write_parquet("outside.parquet")
    realm.project("linked", create=True).link_table("outside", "outside.parquet")


def fill_erased(realm):
    """A described slice with an attached file, in a version that an erasure has amended."""
    club = realm.project("club", create=True)
    club.load_table("members", pl.DataFrame({"id": [1, 2, 3, 4], "fee": [5, 6, 7, 8]}), key="id")
    club.derive_table("dear", "SELECT id FROM members WHERE fee > 5")
    club.attach_file("rates", "realm/rates.csv")
    club.create_package("club", files="rates")
    realm.describe_package("club", licence="CC0", readme="# Members")
    realm.deprecate("club", "Closed")
    fan = realm.project("fan", create=True)
    fan.inject("club")
    fan.derive("members", total="sum(fee) OVER ()")
    club.erase("members", "id = 2")


if __name__ == "__main__":
    os.environ["JUPYTERHUB_USER"] = USER
    target = Path(__file__).absolute().with_name(f"format-{FORMAT}.zip")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        fill(realm := injectlab.Realm("realm"))
        fill_format_2(realm)
        fill_erased(realm)
        with target.open("xb") as sample:
            sample.write(Path(shutil.make_archive("sample", "zip", base_dir="realm")).read_bytes())
