"""injectlab and its peers behind one interface. All write and scan through Polars.

Each object holds no more than a path, so `open` starts as a new kernel would.
"""

from collections.abc import Sequence
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

import polars as pl

import injectlab
from injectlab.notices import listening


class Store:
    """Bare Polars: LZ4 Parquet files, with no bookkeeping and no sync."""

    name = "bare Polars"
    appends = True

    def __init__(self, folder: Path) -> None:
        self.folder = folder / self.name.replace(" ", "-")
        self.folder.mkdir(parents=True, exist_ok=True)

    def write(self, table: str, frame: pl.DataFrame) -> None:
        (self.folder / table).mkdir()
        self.append(table, frame)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        number = len(list((self.folder / table).iterdir()))
        frame.write_parquet(self.folder / table / f"{number:05}.parquet", compression="lz4")

    def publish(self) -> None:
        """Make what was written ready for a reader."""

    def open(self, tables: Sequence[str]) -> list[pl.LazyFrame]:
        return [pl.scan_parquet(self.folder / table / "*.parquet") for table in tables]


class Injectlab(Store):
    """Written in one project, and read in another that has injected it."""

    name = "injectlab"
    memory_map = False
    _source: injectlab.Project | None = None

    @property
    def source(self) -> injectlab.Project:
        self._source = self._source or injectlab.Realm.init(self.folder).project("source", True)
        return self._source

    def write(self, table: str, frame: pl.DataFrame) -> None:
        self.source.load_table(table, frame)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        self.source.load_table(table, frame, mode="append")

    def publish(self) -> None:
        package = self.source.create_package("bench", memory_map=self.memory_map)
        with listening(lambda _: None):
            injectlab.Realm(self.folder).project("consumer", create=True).inject(package)

    def open(self, tables: Sequence[str]) -> list[pl.LazyFrame]:
        project = injectlab.Realm(self.folder).project("consumer")
        return [project[table] for table in tables]


class Mapped(Injectlab):
    name = "injectlab mapped"
    memory_map = True


class Delta(Store):
    name = "deltalake"

    def write(self, table: str, frame: pl.DataFrame) -> None:
        frame.write_delta(self.folder / table)

    def append(self, table: str, frame: pl.DataFrame) -> None:
        frame.write_delta(self.folder / table, mode="append")

    def open(self, tables: Sequence[str]) -> list[pl.LazyFrame]:
        return [pl.scan_delta(str(self.folder / table)) for table in tables]


class Iceberg(Store):
    """With a SQLite catalog, which is opened once and not timed."""

    name = "pyiceberg"

    def __init__(self, folder: Path) -> None:
        from pyiceberg.catalog.sql import SqlCatalog

        super().__init__(folder)
        uri, warehouse = f"sqlite:///{self.folder}/catalog.db", self.folder.as_uri()
        self.catalog = SqlCatalog("bench", uri=uri, warehouse=warehouse)
        self.catalog.create_namespace_if_not_exists("bench")

    def write(self, table: str, frame: pl.DataFrame) -> None:
        made = self.catalog.create_table(("bench", table), frame.head(0).to_arrow().schema)
        frame.write_iceberg(made, mode="append")

    def append(self, table: str, frame: pl.DataFrame) -> None:
        frame.write_iceberg(self.catalog.load_table(("bench", table)), mode="append")

    def open(self, tables: Sequence[str]) -> list[pl.LazyFrame]:
        return [pl.scan_iceberg(self.catalog.load_table(("bench", table))) for table in tables]


class Pins(Store):
    """A Parquet file as Polars writes it by default, pinned on a folder board."""

    name = "pins"
    appends = False

    def write(self, table: str, frame: pl.DataFrame) -> None:
        import pins

        staged = self.folder.with_name(f"{table}.parquet")
        frame.write_parquet(staged)
        with redirect_stdout(None), redirect_stderr(None):
            pins.board_folder(str(self.folder)).pin_upload(str(staged), table)
        staged.unlink()

    def open(self, tables: Sequence[str]) -> list[pl.LazyFrame]:
        import pins

        board = pins.board_folder(str(self.folder))
        return [pl.scan_parquet(board.pin_download(table)) for table in tables]


PEERS = [Delta, Iceberg, Pins]
STORES = {store.name: store for store in (*PEERS, Store, Injectlab, Mapped)}
