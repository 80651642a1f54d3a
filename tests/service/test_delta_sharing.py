"""The protocol's calls, and what they may and may not serve."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import polars as pl
import pytest
import urllib3
from msgspec.structs import replace
from polars.testing import assert_frame_equal

from injectlab.store.log import codec
from tests.service.sharing import call, converted, error, files, lines, query, rows
from tests.support.service import RunningService
from tests.support.traces import traces

SALES = pl.DataFrame({"id": [3, 1, 2], "who": ["cy", "secret-al", "bo"], "qty": [2, 1, 10]})
TABLE = "shares/core/schemas/default/tables/sales"
PYTHON = {"User-Agent": "Delta-Sharing-Python/1.4"}


def wide(ids):
    """So wide that a file has 32,768 rows."""
    return pl.select(id=ids).with_columns(**{f"c{n}": pl.lit(n, pl.Int8) for n in range(127)})


@pytest.fixture
def ann(service):
    for path in converted(service):  # Earlier tests shared the service.
        path.unlink()
    return service.realm("ann")


@pytest.fixture
def shop(ann):
    project = ann.project("shop", create=True)
    project.load_table("sales", SALES, key="id")
    project.load_table("shops", pl.DataFrame({"shop": ["north"]}))
    project.create_package("core")
    return project


@pytest.fixture
def mix(service, shop):
    """bob's compound package `mix`, which adds a column of its own."""
    project = service.realm("bob").project("mixer", create=True)
    project.inject("core")
    project.derive("sales", shout="upper(who)", total="sum(qty) OVER ()")
    project.create_package("mix", tables=["sales"])
    return project


def mixed(sales):
    return sales.with_columns(shout=pl.col("who").str.to_uppercase(), total=pl.col("qty").sum())


def test_listings_and_their_pages(service, ann, shop):
    for name in ("Zoo", "b", "gone"):
        shop.create_package(name)
    ann.delete_package("gone")
    names, token = [], ""
    while token is not None:
        page = call(service, "bob", f"shares?maxResults=2&pageToken={token}").json()
        names.append([item["name"] for item in page["items"]])
        token = page.get("nextPageToken")
    assert names == [["Zoo", "b"], ["core"]]
    none = call(service, "bob", "shares?maxResults=0").json()
    assert none["items"] == []
    assert (
        len(call(service, "bob", f"shares?pageToken={none['nextPageToken']}").json()["items"]) == 3
    )

    share = call(service, "bob", "shares/ZOO").json()["share"]
    assert share["name"] == "Zoo"
    schemas = call(service, "bob", "shares/zoo/schemas").json()
    assert schemas == {"items": [{"name": "default", "share": "Zoo"}]}
    tables = call(service, "bob", "shares/zoo/schemas/DEFAULT/tables").json()
    assert tables == call(service, "bob", "shares/zoo/all-tables").json()
    assert [(t["name"], t["shareId"]) for t in tables["items"]] == [
        ("sales", share["id"]),
        ("shops", share["id"]),
    ]
    for path in ("gone", "core/schemas/main/tables", "core/schemas/default/tables/x"):
        assert error(call(service, "bob", f"shares/{path}"))[0] == 404


def test_bad_requests(service, shop):
    assert error(call(service, None, "shares"))[0] == 401
    for path in ("shares?maxResults=-1", "shares?maxResults=x", "shares?pageToken=%C3%A9"):
        assert error(call(service, "bob", path))[0] == 400
    for path in ("changes?startingVersion=1", "version?startingTimestamp=2999-01-01T00:00:00Z"):
        assert error(call(service, "bob", f"{TABLE}/{path}"))[0] == 400
    assert error(call(service, "bob", f"{TABLE}/query", "POST", body=b"["))[0] == 400
    for body in (
        {"startingVersion": 1},
        {"version": 1, "timestamp": "2030-01-01T00:00:00Z"},
        {"timestamp": "soon"},
        {"limitHint": -1},
        {"pageToken": "e30="},
    ):
        assert error(query(service, "bob", "core.sales", **body))[0] == 400
    for body in ({"version": 0}, {"version": 2}, {"timestamp": "2001-01-01T00:00:00Z"}):
        assert error(query(service, "bob", "core.sales", **body))[0] == 404


def test_metadata_and_headers(service, shop):
    shop.describe_table("sales", "Sold\u2028goods", columns={"qty": "Pieces"})
    capabilities = {"Delta-Sharing-Capabilities": "responseFormat=delta,parquet"}
    response = call(service, "bob", f"{TABLE}/metadata", headers=capabilities)
    assert response.headers["content-type"] == "application/x-ndjson; charset=utf-8"
    assert response.headers["delta-sharing-capabilities"] == "responseformat=parquet"
    protocol, metadata = lines(response)
    assert protocol == {"protocol": {"minReaderVersion": 1}}
    assert metadata["metaData"]["description"] == "Sold\u2028goods"
    qty = json.loads(metadata["metaData"]["schemaString"])["fields"][2]
    assert qty == {
        "name": "qty",
        "type": "long",
        "nullable": True,
        "metadata": {"comment": "Pieces"},
    }
    assert call(service, "bob", TABLE, "HEAD").headers["delta-table-version"] == "1"

    asked = {"delta-sharing-capabilities": "includeEndStreamAction=true"}
    response = query(service, "bob", "core.sales", asked)
    assert "includeendstreamaction=true" in response.headers["delta-sharing-capabilities"]
    expires = files(response)[0]["expirationTimestamp"]
    assert lines(response)[-1] == {"endStreamAction": {"minUrlExpirationTimestamp": expires}}
    assert 0 < expires / 1000 - time.time() <= 15 * 60


def test_pages_limits_and_refreshes_keep_to_one_version(service, shop):
    shop.load_table("sales", source := wide(pl.int_range(100_000)))
    shop.create_package("core")
    first = query(service, "bob", "core.sales", maxFiles=2, includeRefreshToken=True)
    end = lines(first)[-1]["endStreamAction"]
    assert rows(query(service, "bob", "core.sales", limitHint=32_769)).height == 65_536
    filtered = query(service, "bob", "core.sales", limitHint=1, predicateHints=["id > 90000"])
    assert rows(filtered).height == 100_000

    shop.load_table("sales", SALES)
    shop.create_package("core")
    second = query(service, "bob", "core.sales", maxFiles=2, pageToken=end["nextPageToken"])
    assert_frame_equal(pl.concat([rows(first), rows(second)]), source)
    assert "nextPageToken" not in lines(second)[-1]["endStreamAction"]
    refreshed = query(service, "bob", "core.sales", refreshToken=end["refreshToken"])
    assert [f["id"] for f in files(refreshed)] == [f["id"] for f in files(first) + files(second)]


def test_a_change_converts_only_the_files_that_it_changed(service, shop):
    shop.load_table("sales", source := wide(pl.int_range(100_000)), key="id")
    shop.derive("sales", twice="id * 2")
    shop.create_package("core")
    with ThreadPoolExecutor(8) as threads:
        service.token("bob")
        first, *others = threads.map(lambda _: query(service, "bob", "core.sales"), range(8))
    source = source.with_columns(twice=pl.col("id") * 2)
    assert_frame_equal(rows(first), source)
    assert all(len(files(other)) == 3 for other in others)
    before = {path: path.stat().st_mtime_ns for path in converted(service)}
    assert len(before) == 3

    shop.delete_rows("sales", "id = 50000")
    shop.create_package("core")
    assert_frame_equal(rows(query(service, "bob", "core.sales")), source.filter(pl.col.id != 50000))
    after = {path: path.stat().st_mtime_ns for path in converted(service)}
    assert len(after) == 4
    assert before.items() <= after.items()


@pytest.mark.parametrize("headers", [PYTHON, {}])
def test_evolved_renamed_and_added_columns_arrive_in_order(service, shop, headers):
    source = wide(pl.int_range(50_000, dtype=pl.Int32).reverse())
    more = wide(pl.int_range(2**40, 2**40 + 50_000)).with_columns(note=pl.lit("new"))
    shop.load_table("sales", source, key="id")
    shop.load_table("sales", more, mode="append")
    for old, new in [("c1", "spare"), ("c2", "c1"), ("spare", "c2")]:
        shop.rename_column("sales", old, new)
    source = pl.concat([source, more], how="diagonal_relaxed").rename({"c1": "c2", "c2": "c1"})
    shop.create_package("core")
    assert_frame_equal(rows(query(service, "bob", "core.sales", headers)), source)

    shop.add_columns("sales", source.select("id", minus=-pl.col("id")).sort("id"), on="id")
    shop.derive("sales", rank="row_number() OVER (ORDER BY id)")
    shop.create_package("core")
    source = source.with_columns(minus=-pl.col("id"), rank=pl.col("id").rank("ordinal"))
    found = rows(query(service, "bob", "core.sales", headers))
    assert_frame_equal(found, source, check_dtypes=False)


def test_a_staging_table_has_only_its_own_loads(service, shop):
    for day in (1, 2):
        rows_of_day = wide(pl.int_range(50_000) + day * 50_000)
        shop.load_table("orders", rows_of_day, "append", asset_date=f"2026-03-0{day}")
    shop.load_table("rates", pl.DataFrame({"rate": [2]}), asset_date="2026-03-02")
    shop.create_package("feed", tables=["orders", "rates"])
    mart = service.realm("bob").project("mart", create=True)
    mart.subscribe("feed")
    mart.add_pipeline("both", ["orders", "rates"], sql="SELECT * FROM stg_rates")
    mart.sync()
    mart.create_package("staged", tables=["stg_orders"])
    assert_frame_equal(rows(query(service, "cy", "staged.stg_orders", PYTHON)), rows_of_day)


def test_stored_files_are_linked_if_the_client_reads_their_codec(service, shop):
    assert "/data/" in files(query(service, "bob", "core.sales", PYTHON))[0]["url"]
    assert "/converted/" in files(query(service, "bob", "core.sales"))[0]["url"]
    shop.load_table("sales", SALES.reverse(), compression="snappy")
    shop.create_package("core")
    assert "/data/" in files(query(service, "bob", "core.sales"))[0]["url"]


def test_an_outsider_gets_nothing(service, ann, mix):
    assert_frame_equal(rows(query(service, "cy", "mix.sales")), mixed(SALES))
    ann.share_package("core", "bob")
    assert call(service, "cy", "shares").json() == {"items": []}
    for share in ("core", "mix"):
        table = "/schemas/default/tables/sales"
        paths = ["", "/schemas", "/all-tables", "/schemas/default/tables", table]
        for path in [*paths, f"{table}/version", f"{table}/metadata"]:
            assert error(call(service, "cy", f"shares/{share}{path}"))[0] == 403
        assert error(query(service, "cy", f"{share}.sales", version=1))[0] == 403
    assert_frame_equal(rows(query(service, "bob", "mix.sales")), mixed(SALES))
    ann.share_package("core", "ann")
    assert call(service, "bob", "shares/mix/all-tables").json() == {"items": []}
    assert error(query(service, "bob", "mix.sales"))[0] == 403


def test_yanked_collected_and_deleted_data_is_not_served(service, ann, shop):
    for qty in (20, 30):
        shop.load_table("sales", SALES.with_columns(qty=qty))
        shop.create_package("core")
    ann.yank("core@3", "wrong units")
    assert rows(query(service, "bob", "core.sales"))["qty"][0] == 20
    status, message = error(query(service, "bob", "core.sales", version=3))
    assert (status, "wrong units" in message) == (400, True)

    link = files(query(service, "bob", "core.sales", version=1))[0]["url"]
    ann.gc(grace=timedelta(0))
    assert "clean-up" in error(query(service, "bob", "core.sales", version=1))[1]
    assert urllib3.request("GET", link).status == 404

    shop.drop_table("sales", force=True)
    assert error(query(service, "bob", "core.sales"))[0] == 404
    assert [t["name"] for t in call(service, "bob", "shares/core/all-tables").json()["items"]] == [
        "shops"
    ]


def test_a_deletion_reaches_a_compound_package(service, shop, mix):
    rows(query(service, "cy", "mix.sales"))
    shop.drop_table("sales", force=True)
    assert "deleted" in error(query(service, "cy", "mix.sales"))[1]
    assert call(service, "cy", "shares/mix/all-tables").json() == {"items": []}


def test_readers_are_consumers_but_pin_nothing(service, ann, shop, mix):
    call(service, "dee", f"{TABLE}/metadata")
    query(service, "cy", "core.sales")
    query(service, "cy", "mix.sales")
    readers = ann.consumers("core").filter(project="(Delta Sharing)")
    assert readers.select("owner", "version", "through").rows() == [
        ("cy", 1, None),
        ("cy", 1, "mix"),
    ]
    assert readers["last_used"].null_count() == 0
    shop.delete_rows("sales", "id = 1")
    shop.create_package("core")
    query(service, "cy", "core.sales")
    assert ann.consumers("core@2").select("project", "owner").rows() == [("(Delta Sharing)", "cy")]


def test_copies_stay_within_their_space_and_none_outlasts_a_kill(tmp_path):
    with RunningService(tmp_path, "--converted-space=30kB", movable_clock=True) as service:
        project = service.realm("ann").project("p", create=True)
        for name, size in {"a": 2000, "b": 2001, "huge": 9000}.items():
            project.load_table(
                name, pl.select(n=pl.int_range(size).hash().reinterpret(signed=True))
            )
        project.create_package("p")
        assert "--converted-space" in error(query(service, "ann", "p.huge"))[1]
        assert converted(service) == []
        first = query(service, "ann", "p.a")
        assert "--converted-space" in error(query(service, "ann", "p.b"))[1]
        assert rows(first).height == 2000
        service.advance(minutes=16)
        assert rows(query(service, "ann", "p.b")).height == 2001
        [copy] = converted(service)

        service.kill()
        copy.write_bytes(copy.read_bytes()[:100])
        service.start()
        assert rows(query(service, "ann", "p.b")).height == 2001


def test_an_erasure_reaches_every_version_copy_and_compound_package(service, shop, mix):
    mix.derive_table("buyers", "SELECT who FROM sales")
    mix.create_package("mix", tables=["sales", "buyers"])
    shop.load_table("sales", SALES.with_columns(qty=pl.col("qty") + 1), key="id")
    shop.create_package("core")
    names = [("core.sales", 1), ("core.sales", 2), ("mix.sales", 1), ("mix.buyers", 2)]
    links = [files(query(service, "cy", name, version=n))[0]["url"] for name, n in names]
    assert len(converted(service)) == 4

    shop.erase("sales", "id = 1")
    assert [urllib3.request("GET", link).status for link in links[:3]] == [404] * 3
    left = SALES.filter(pl.col("id") != 1)
    assert_frame_equal(rows(query(service, "cy", "core.sales", version=1)), left)
    for name, number in names[2:]:
        assert "follow an erasure" in error(query(service, "cy", name, version=number))[1]

    service.realm("bob").project("mixer")
    assert_frame_equal(rows(query(service, "cy", "mix.sales", version=1)), mixed(left))
    assert_frame_equal(rows(query(service, "cy", "mix.buyers")), left.select("who"))
    assert traces("secret-al", service.folder) == traces("SECRET-AL", service.folder) == []
    assert traces("CY", service.folder / "converted")


def test_a_linked_tables_paths_are_never_opened(service, ann, shop, realm, tmp_path):
    SALES.write_parquet(tmp_path / "outside.parquet")
    elsewhere = realm.project("elsewhere", create=True)
    elsewhere.link_table("sales", tmp_path / "outside.parquet")
    linked = elsewhere.create_package("linked").record.tables[0].parts
    version = ann.package("core").record
    record = codec.seal(replace(version, tables=(replace(version.tables[0], parts=linked),)))
    stored = service.request("ann", "PUT", "api/record?key=packages/core/versions/1", body=record)
    assert stored.status == 200
    assert "outside the hub" in error(query(service, "bob", "core.sales"))[1]
