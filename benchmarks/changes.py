"""What a change to a stored table costs, beside deltalake, pyiceberg and Lance.

Each run stores the table afresh and then makes one change. The results must be equal.
"""

import argparse
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import polars as pl

import injectlab
from benchmarks.harness import folder_bytes, milliseconds, print_table, scratch, tpch
from benchmarks.workloads import flights_workload
from injectlab.notices import listening


@dataclass
class Case:
    """A table that is in the order of its key, whose first column names an order."""

    title: str
    rows: pl.DataFrame
    key: list[str]
    amount: str

    def changed(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.with_columns((pl.col(self.amount) + 1).cast(self.rows.schema[self.amount]))

    def new(self, count: int) -> pl.DataFrame:
        order = self.key[0]
        return self.rows.head(count).with_columns(pl.col(order) + self.rows[order].max() + 1)

    def reloaded(self) -> pl.DataFrame:
        """The last 1% changed, 10,000 rows new, and 5 old ones gone."""
        rows, middle, last = self.rows, self.rows.height // 2, self.rows.height * 99 // 100
        parts = [
            rows[:middle],
            rows[middle + 5 : last],
            self.changed(rows[last:]),
            self.new(10_000),
        ]
        return pl.concat(parts)


class Injectlab:
    name = "injectlab"

    def __init__(self, folder: Path, case: Case) -> None:
        with listening(lambda _: None):
            self.realm = injectlab.Realm(folder)
        self.project = self.realm.project("source", create=True)
        self.project.load_table("t", case.rows, key=case.key)

    def reload(self, rows: pl.DataFrame) -> None:
        self.project.load_table("t", rows)

    def upsert(self, rows: pl.DataFrame) -> None:
        self.project.load_table("t", rows, "upsert")

    def delete(self, where: str) -> None:
        self.project.delete_rows("t", where)

    def read(self) -> pl.LazyFrame:
        return self.project["t"]


class Delta:
    name = "deltalake"

    def __init__(self, folder: Path, case: Case) -> None:
        self.path, self.match = str(folder), " AND ".join(f"s.{k} = t.{k}" for k in case.key)
        case.rows.write_delta(self.path)

    def reload(self, rows: pl.DataFrame) -> None:
        rows.write_delta(self.path, mode="overwrite")

    def upsert(self, rows: pl.DataFrame) -> None:
        options = {"predicate": self.match, "source_alias": "s", "target_alias": "t"}
        merge = rows.write_delta(self.path, mode="merge", delta_merge_options=options)
        merge.when_matched_update_all().when_not_matched_insert_all().execute()

    def delete(self, where: str) -> None:
        from deltalake import DeltaTable

        DeltaTable(self.path).delete(where)

    def read(self) -> pl.LazyFrame:
        return pl.scan_delta(self.path)


class Iceberg:
    """With a SQLite catalog. Its upsert is not measured."""

    name = "pyiceberg"
    upsert = None

    def __init__(self, folder: Path, case: Case) -> None:
        from pyiceberg.catalog.sql import SqlCatalog

        folder.mkdir()
        catalog = SqlCatalog("bench", uri=f"sqlite:///{folder}/db", warehouse=folder.as_uri())
        catalog.create_namespace("bench")
        self.table = catalog.create_table(("bench", "t"), case.rows.head(0).to_arrow().schema)
        case.rows.write_iceberg(self.table, mode="append")

    def reload(self, rows: pl.DataFrame) -> None:
        rows.write_iceberg(self.table, mode="overwrite")

    def delete(self, where: str) -> None:
        self.table.refresh().delete(where)

    def read(self) -> pl.LazyFrame:
        return pl.scan_iceberg(self.table.refresh())


class Lance:
    name = "Lance"

    def __init__(self, folder: Path, case: Case) -> None:
        import lance

        self.lance, self.path, self.key = lance, str(folder), case.key
        lance.write_dataset(case.rows.to_arrow(), self.path)

    def reload(self, rows: pl.DataFrame) -> None:
        self.lance.write_dataset(rows.to_arrow(), self.path, mode="overwrite")

    def upsert(self, rows: pl.DataFrame) -> None:
        merge = self.lance.dataset(self.path).merge_insert(self.key)
        merge.when_matched_update_all().when_not_matched_insert_all().execute(rows.to_arrow())

    def delete(self, where: str) -> None:
        self.lance.dataset(self.path).delete(where)

    def read(self) -> pl.LazyFrame:
        return pl.DataFrame(self.lance.dataset(self.path).to_table()).lazy()


STORES = [Delta, Iceberg, Lance, Injectlab]


def changes(case: Case) -> dict[str, tuple[str, object]]:
    """Each change, as the method to call and its argument."""
    rows, order = case.rows, case.key[0]
    recent = pl.concat([case.changed(rows.tail(10_000)), case.new(10_000)])
    return {
        "reload with 1% changed": ("reload", case.reloaded()),
        "upsert 20,000 recent and new rows": ("upsert", recent),
        "delete one order": ("delete", f"{order} = {rows[order][rows.height // 2]}"),
        "upsert 1,000 scattered rows": ("upsert", case.changed(rows.sample(1000, seed=0))),
    }


def measure(case: Case, method: str, argument: object, runs: int) -> Iterator[str | None]:
    """For each store, the median milliseconds and the megabytes that the change added."""
    checksums = set()
    for kind in STORES:
        if getattr(kind, method) is None:
            yield None
            continue
        times = []
        for _ in range(runs):
            with scratch() as top:
                store = kind(top / "store", case)
                before = folder_bytes(top)
                os.sync()
                times.append(milliseconds(lambda s=store: getattr(s, method)(argument)))
                added = (folder_bytes(top) - before) / 1e6
                if len(times) == runs:
                    total = (pl.struct(pl.all()).hash() // 2**32).sum()
                    checksums.add(store.read().select(pl.len(), total).collect().row(0))
        yield f"{median(times):,.0f} ms, {added:,.1f} MB"
    assert len(checksums) == 1, f"The stores disagree after {method}."


def consumer_costs(case: Case, runs: int) -> list[list[object]]:
    """A consumer's refresh with three derived columns, and a diff, after the reload."""
    times: dict[str, list[float]] = {"refresh": [], "diff": []}
    for _ in range(runs):
        with scratch() as top:
            source = Injectlab(top / "store", case)
            source.project.create_package("feed")
            team = source.realm.project("team", create=True)
            team.inject("feed")
            team.derive("t", **{f"d{n}": f"{case.amount} * {n} + {case.key[0]}" for n in (2, 3, 4)})
            source.reload(case.reloaded())
            source.project.create_package("feed")
            os.sync()
            work: dict[str, Callable[[], object]] = {
                "refresh": team.refresh,
                "diff": lambda realm=source.realm: realm.diff("feed@1", "feed@2"),
            }
            for name, call in work.items():
                times[name].append(milliseconds(call))
    return [[name, median(taken)] for name, taken in times.items()]


def case_of(data: str) -> Case:
    if data == "flights":
        rows = flights_workload().tables["flights"].with_row_index("id").cast({"id": pl.Int64})
        return Case("nycflights13", rows, ["id"], "distance")
    rows = pl.read_parquet(tpch(float(data), "lineitem"))
    return Case(f"TPC-H at scale {data}", rows, ["l_orderkey", "l_linenumber"], "l_quantity")


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="*", default=["1", "5", "flights"], help="scales, or flights")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--only", choices=["peers", "consumer"])
    arguments = parser.parse_args(argv)
    for case in map(case_of, arguments.data):
        if arguments.only != "consumer":
            rows = [
                [title, *measure(case, *change, arguments.runs)]
                for title, change in changes(case).items()
            ]
            print_table(case.title, ["change", *(kind.name for kind in STORES)], rows)
        if arguments.only != "peers":
            costs = consumer_costs(case, arguments.runs)
            print_table(f"{case.title}, after the reload", ["work", "ms"], costs)


if __name__ == "__main__":
    main()
