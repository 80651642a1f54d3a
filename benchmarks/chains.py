"""Chains against the same plan by hand, and `normalize_dates` against pandas.

Run: python -m benchmarks.chains [--rows 6000000] [--dates 1000000]
"""

import argparse
from datetime import date, datetime

import pandas as pd
import polars as pl
from polars.testing import assert_frame_equal

import injectlab
from benchmarks.harness import DATA, print_table, race, scratch, timed

SCHEMA = {"id": pl.Int64, "shop": pl.Int64, "day": pl.Date, "qty": pl.Int64, "price": pl.Float64}
SPELLINGS = [
    "%Y-%m-%d",
    "%d/%m/%Y",
    "%d.%m.%Y %H:%M",
    "%-d %b %Y",
    "%B %-d, %Y",
    "%A, %-dth %B %Y",
    "%Y%m%d",
    "%Y-%m-%d %H:%M:%S",
]
COMPONENTS = """
[parser.sales_csv]
format = "csv"
strict = true
schema = { id = "integer", shop = "integer", day = "date", qty = "integer", price = "float" }

[mapper.sold]
sql = "select * from input where qty >= 5"

[mapper.priced]
sql = "select *, qty * price as net from input"

[mapper.located]
inputs = ["shops"]
sql = "select day, net, region from input join shops using (shop)"

[mapper.totals]
group_by = ["region", "day"]
aggregate = { net = "sum(net)", orders = "count(*)" }

[mapper.ranked]
sort = { orders = "desc", region = "asc", day = "asc" }

[chain.report]
inputs = ["shops"]
steps = [
  { run_mapper = "sold" },
  { run_mapper = "priced" },
  { run_mapper = "located" },
  { run_mapper = "totals" },
  { run_mapper = "ranked" },
]

[chain.from_strict_csv]
inputs = ["shops"]
steps = [{ run_parser = "sales_csv" }, { run_chain = "report" }]

[chain.with_side_file]
inputs = ["shops"]
outputs = ["copy"]
steps = [{ run_serializer = "parquet", to = "copy" }, { run_chain = "report" }]
"""


def by_hand(sales, shops):
    return (
        sales.filter(pl.col("qty") >= 5)
        .with_columns(net=pl.col("qty") * pl.col("price"))
        .join(shops, on="shop")
        .group_by("region", "day")
        .agg(pl.col("net").sum(), orders=pl.len())
        .sort("orders", "region", "day", descending=[True, False, False])
    )


def sales_files(rows):
    parquet, csv = (DATA / f"chain-sales-{rows}.{suffix}" for suffix in ("parquet", "csv"))
    if not csv.exists():
        DATA.mkdir(exist_ok=True)
        sales = pl.select(
            id=pl.int_range(rows),
            shop=noise(rows, 1, 5000),
            day=pl.lit(date(2024, 1, 1)) + pl.duration(days=noise(rows, 2, 730)),
            qty=noise(rows, 3, 50),
            price=noise(rows, 4, 100_000) / 100,
        )
        sales.write_parquet(parquet)
        sales.write_csv(csv)
    return parquet, csv


def noise(rows, seed, below):
    return (pl.int_range(rows).hash(seed) % below).cast(pl.Int64)


def compared(ours, theirs, runs):
    """Both times and their ratio, after checking that the results agree."""
    assert_frame_equal(ours(), theirs(), check_dtypes=False)
    mine, other = race({"chain": ours, "by hand": theirs}, runs).values()
    return mine, other, mine / other


def chains(project, rows, repeats, folder):
    parquet, csv = sales_files(rows)
    shops = pl.select(shop=pl.int_range(5000)).with_columns(
        region=pl.format("r{}", pl.col("shop") % 20)
    )
    shops, copy = shops.lazy(), folder / "copy.parquet"

    def chain(name, source, **more):
        return lambda: project.run_chain(name, source, shops=shops, **more).collect()

    def hand(scan, **options):
        return lambda: by_hand(scan(**options), shops).collect()

    def hand_with_side_file():
        sales = pl.scan_parquet(parquet)
        return pl.collect_all([by_hand(sales, shops), sales.sink_parquet(copy, lazy=True)])[0]

    typed_csv = hand(pl.scan_csv, source=csv, schema=SCHEMA)
    cases = [
        ("from Parquet", chain("report", parquet), hand(pl.scan_parquet, source=parquet)),
        ("with a side file", chain("with_side_file", parquet, copy=copy), hand_with_side_file),
        ("from CSV, strict", chain("from_strict_csv", csv), typed_csv),
        ("from CSV, all worked out", chain("report", csv), typed_csv),
    ]
    print_table(
        f"A five-step chain over {rows:,} rows",
        ["input", "chain (ms)", "by hand (ms)", "ratio"],
        [(label, *compared(ours, theirs, repeats)) for label, ours, theirs in cases],
    )


def dates(project, rows):
    """Moments spread over 50 years, so that few of the texts with a time repeat."""
    moment = pl.lit(datetime(1980, 1, 1)) + pl.duration(seconds=noise(rows, 5, 50 * 365 * 86_400))
    which = noise(rows, 6, len(SPELLINGS))
    spelled = [pl.when(which == n).then(moment.dt.strftime(s)) for n, s in enumerate(SPELLINGS)]
    frame = pl.select(text=pl.coalesce(spelled), truth=moment.dt.date())
    texts = frame.get_column("text").to_pandas()

    def ours():
        return project.run_chain(
            "normalize_dates", frame, columns=["text"], day_first=True
        ).collect()

    assert ours().select(pl.col("text").eq_missing(pl.col("truth")).all()).item()
    mine = timed(ours, 3)
    other = timed(lambda: pd.to_datetime(texts, format="mixed", dayfirst=True), 1)
    print_table(
        f"{rows:,} dates in {len(SPELLINGS)} spellings",
        ["normalize_dates (ms)", "pandas (ms)", "times faster"],
        [(mine, other, other / mine)],
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=6_000_000)
    parser.add_argument("--dates", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    with scratch() as folder:
        project = injectlab.Realm(folder / "realm").project("bench", create=True)
        project.add_components(COMPONENTS)
        if options.rows:
            chains(project, options.rows, options.repeats, folder)
        if options.dates:
            dates(project, options.dates)


if __name__ == "__main__":
    main()
