import shutil
from collections import namedtuple
from pathlib import Path

import polars as pl
import pyarrow as pa
import pytest

from injectlab import RefusedError
from injectlab.store.files import arrow_cache, chunking
from tests.support.snapshots import column, files, flipped, overwrite, row, unchanged
from tests.tables.test_round_trips import NAMES, SERIES

MAPS = Path("/proc/self/maps")


def is_mapped(frame):
    return "Parquet" not in frame.explain()


def mapped_ranges(path):
    with MAPS.open() as maps:
        spans = [line.split()[0].split("-") for line in maps if line.rstrip().endswith(str(path))]
    return [range(int(start, 16), int(end, 16)) for start, end in spans]


@pytest.fixture
def mapped(retail, team):
    retail.create_package("core", memory_map=True)


def test_consumers_change_nothing_and_their_columns_still_work(realm, team, mapped, sales):
    assert row(realm.packages(), "core")["mapped"] and realm.package("core").version == 1
    assert is_mapped(team["sales"]) and team["sales"].collect().equals(sales)
    team.derive("sales", net="price * qty", all="sum(qty) OVER ()")
    assert team["sales"].select("net", "all").collect().rows() == [(5, 13), (4, 13), (10, 13)]


@pytest.mark.skipif(not MAPS.exists(), reason="needs Linux")
def test_strings_and_decimals_of_many_batches_are_not_copied(realm, monkeypatch):
    monkeypatch.setattr(arrow_cache, "BATCH_BYTES", 9_000)
    n = pl.int_range(1001)
    frame = pl.select(
        odd=n.cast(pl.Int8, wrap_numerical=True),
        text=pl.format("a text too long for a view: {}", n),
        money=pl.when(n % 7 > 0).then(n).cast(pl.Decimal(15, 2)),
    )
    source = realm.project("source", create=True)
    source.load_table("t", frame)
    read = source.create_package("p", memory_map=True)["t"].collect()
    assert read.equals(frame) and read.n_chunks() > 3

    ranges = mapped_ranges(*files(realm, "*.arrow"))
    for series in read.get_columns():
        for chunk in series.get_chunks():
            values = chunk.to_arrow(compat_level=pl.CompatLevel.newest()).buffers()[1]
            assert any(values.address in mapping for mapping in ranges), series.name
    assert pa.ipc.open_stream(*files(realm, "*.arrow")).read_all().num_rows == 1001


def test_every_type_and_name_reads_the_same(realm, monkeypatch):
    monkeypatch.setattr(chunking, "MAX_FILE_ROWS", 2)
    wide = [s for s in SERIES if s.dtype in (pl.Int128, pl.UInt128)]
    tables = {
        "types": pl.DataFrame(
            {str(n): s for n, s in enumerate(SERIES) if s.dtype not in (w.dtype for w in wide)}
        ),
        "names": pl.DataFrame({name: [n] for n, name in enumerate([*NAMES, "column_0"])}),
        "empty": pl.DataFrame(schema={"a": pl.String}),
        "wide": pl.DataFrame({str(s.dtype): s for s in wide}),
    }
    source = realm.project("source", create=True)
    for name, frame in tables.items():
        source.load_table(name, frame)
    package = source.create_package("p", memory_map=True)
    assert '"wide" is not mapped' in repr(package)
    for name, frame in tables.items():
        read = package[name].collect()
        assert is_mapped(package[name]) == (name != "wide")
        assert (read.schema, repr(read.to_dicts())) == (frame.schema, repr(frame.to_dicts()))


def test_later_versions_are_mapped_until_the_caches_are_dropped(realm, retail, team, mapped):
    retail.load_table("shops", pl.DataFrame({"shop": ["east"]}), mode="append")
    assert column(retail["shops"], "shop") == ["north", "south", "east"]
    held = retail.create_package("core")["shops"]
    assert is_mapped(held)
    realm.drop_memory_map("core")
    assert not files(realm, "*.arrow") and not is_mapped(team["shops"])
    assert column(held, "shop") == ["north", "south", "east"]
    realm.add_memory_map("core")
    assert is_mapped(realm.package("core")["shops"])


def test_a_cache_that_was_written_to_is_not_read(realm, team, mapped, sales):
    for path in files(realm, "*.arrow"):
        overwrite(path, flipped(path, -60))
    assert not is_mapped(team["sales"]) and team["sales"].collect().equals(sales)


def test_deep_verification_hashes_caches_too(realm, mapped):
    assert realm.verify_package("core", deep=True).ok
    path = next(iter(files(realm, "*.arrow")))
    overwrite(path, flipped(path, -60), keep_stamp=True)
    assert "damaged Arrow cache" in repr(realm.verify_package("core", deep=True))


def test_free_disk_is_checked_first(realm, retail, monkeypatch):
    usage = namedtuple("usage", "total used free")(10**6, 10**6 - 100, 100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    with unchanged(realm), pytest.raises(RefusedError, match="would fill the disk"):
        retail.create_package("core", memory_map=True)


def test_wide_rows_after_narrow_ones_count_towards_size_and_batches(realm, monkeypatch):
    monkeypatch.setattr(arrow_cache, "BATCH_BYTES", 10**6)
    n = pl.int_range(40_000)
    source = realm.project("source", create=True)
    source.load_table("t", pl.select(note=pl.when(n >= 20_000).then(pl.format("x" * 99 + "{}", n))))
    planned = repr(source.create_package("p", memory_map=True, dry_run=True))
    assert "Would write Arrow caches of 2.7" in planned and not files(realm, "*.arrow")
    assert source.create_package("p", memory_map=True)["t"].collect().n_chunks() == 3


def test_a_version_without_caches_keeps_its_quick_plan(realm, retail, team, sales):
    retail.derive("sales", net="price * qty")
    retail.create_package("core")
    team.refresh()
    before = team["sales"].explain()
    retail.load_table("sales", sales.head(2))
    retail.create_package("core", memory_map=True)
    assert team["sales"].explain() == before


def test_a_compound_package_says_whose_caches_it_lacks(realm, retail, team):
    assert "%add_memory_map core" in repr(team.create_package("more", memory_map=True))
    realm.add_memory_map("core")
    assert not realm.add_memory_map("more").notes and is_mapped(realm.package("more")["sales"])


def test_caches_go_with_the_last_package_that_is_mapped(realm, retail, mapped):
    retail.create_package("some", tables="shops", memory_map=True)
    retail.create_package("core", memory_map=False)
    assert len(files(realm, "*.arrow")) == 1
    realm.delete_package("some")
    assert not files(realm, "*.arrow")


def test_doctor_writes_lost_caches_again(realm, team, mapped):
    for path in files(realm, "*.arrow"):
        path.unlink()
    assert realm.doctor().details["mended"].to_list() == [True]
    assert is_mapped(team["sales"]) and realm.doctor().details.is_empty()


def test_a_cache_that_was_cut_short_is_not_read(realm, team, mapped, sales):
    for path in files(realm, "*.arrow"):
        overwrite(path, path.read_bytes()[:-70], keep_stamp=True)
    assert team["sales"].collect().equals(sales)
