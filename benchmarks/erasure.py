"""Erasing one order from nightly versions of TPC-H's `lineitem`, and a consumer following it."""

import argparse

import polars as pl

import injectlab
from benchmarks.harness import milliseconds, print_table, scratch, tpch
from injectlab.notices import listening


def measure(scale: float, nights: int) -> list[object]:
    """Half of the table is loaded first, and the rest is appended night by night."""
    rows = pl.read_parquet(tpch(scale, "lineitem"))
    order, nightly = rows["l_orderkey"][rows.height // 4], rows.height // 2 // (nights - 1)
    first = rows.height - nightly * (nights - 1)
    with scratch() as folder, listening(lambda _: None):
        realm, other = (injectlab.Realm(folder / name, folder / "hub") for name in ("a", "b"))
        source, team = realm.project("source", create=True), other.project("team", create=True)
        for start in [0, *range(first, rows.height, nightly)]:
            night = rows.slice(start, nightly if start else first)
            source.load_table("lineitem", night, "append", key=["l_orderkey", "l_linenumber"])
            source.create_package("tpch")
        team.inject("tpch")
        team.derive("lineitem", net="l_extendedprice * (1 - l_discount)")
        source.erase("lineitem", "l_orderkey = -1")  # Imports what the command needs.

        before = {path: path.stat().st_size for path in realm.path.rglob("*.parquet")}
        holding = sum(
            pl.scan_parquet(path).filter(l_orderkey=order).collect().height > 0
            for path in before
            if "l_orderkey" in pl.read_parquet_schema(path)
        )
        erasing = milliseconds(lambda: source.erase("lineitem", f"l_orderkey = {order}"))
        following = milliseconds(team.tables)
        written = [path for path in realm.path.rglob("*.parquet") if path not in before]
        assert realm.versions("tpch")["amended"].count() == nights
        assert team["lineitem"].filter(l_orderkey=order).collect().is_empty()
        megabytes = sum(path.stat().st_size for path in written) / 1e6
    return [scale, nights, len(before), holding, len(written), megabytes, erasing, following]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("scale", type=float, nargs="?", default=1)
    scale = parser.parse_args().scale
    head = ["scale", "versions", "files", "that hold it", "written", "MB", "ms", "consumer's ms"]
    print_table("Erasing one order", head, [measure(scale, nights) for nights in (30, 300)])


if __name__ == "__main__":
    main()
