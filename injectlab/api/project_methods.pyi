# Written by `make generate` from the commands' own functions. Do not edit it.

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, Unpack

import pandas as pd
import polars as pl

from injectlab.arguments import (
    Body,
    FilePath,
    Names,
    PackageName,
    PackageNames,
    ReportName,
    ReportNames,
    Role,
    TableName,
    TableNames,
)
from injectlab.commands.script_commands import Calls
from injectlab.engine import Engine
from injectlab.flows.chains.commands import Given
from injectlab.flows.chains.draw import Drawing
from injectlab.flows.distribution.commands import Distribution
from injectlab.flows.distribution.ddl import SqlDiff
from injectlab.flows.distribution.stage_location import StageArgument
from injectlab.flows.products.listings import Status
from injectlab.flows.products.pipelines import Need
from injectlab.flows.products.subscriptions import Kind
from injectlab.metadata.review.base import Review
from injectlab.readers import Data, ReadOptions
from injectlab.results import Outcome, Results, RowChanges
from injectlab.sharing.inject.review import Subject
from injectlab.sharing.packages.package import Package
from injectlab.store.records.attachments import Cardinality
from injectlab.store.records.base import Compression
from injectlab.store.records.products import Behavior, PipelineMode
from injectlab.tables.load.corrections import IfChanged
from injectlab.tables.load.put import Mode
from injectlab.tables.profiling.profile import Profile
from injectlab.tables.query.reports import Dashboard

class ProjectMethods:
    def rebuild(self, /, force: bool = False, *, dry_run: bool = False) -> Outcome:
        """Empty the project so that it can be loaded afresh.

        Its packages are invalid until they are made again. Pinned consumers go on reading.

        Args:
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.

        Returns:
            A summary. Its `details` list the consumers that are affected.

        Raises:
            RefusedError: The project is locked, or it has consumers and `force` is not set.
        """

    def lock(self, /) -> Outcome:
        """Keep the project and its tables from being deleted or rebuilt, even with force.

        Returns:
            A confirmation.
        """

    def unlock(self, /) -> Outcome:
        """Allow the project and its tables to be deleted or rebuilt again.

        Returns:
            A confirmation.
        """

    def load_table(
        self,
        /,
        name: TableName,
        data: Annotated[Data, Role.VALUE, Role.PATH],
        mode: Mode = "replace",
        key: Names | None = None,
        *,
        batch: str | int | date | None = None,
        asset_date: date | str | None = None,
        replace_where: str | None = None,
        if_changed: IfChanged | None = None,
        evolve: bool = True,
        compression: Compression | None = None,
        **options: Unpack[ReadOptions],
    ) -> RowChanges:
        """Load files, a database table or a frame into a local table.

        Rows are streamed, so the table may be larger than memory. Derived columns are computed
        again, and added columns are matched by key. Loading the same rows again changes nothing.
        Rows that are added to a table are read with the options of its first load.

        Args:
            name: The table. It is created if it is missing.
            data: A file, a folder, a pattern, a database URI, or a Polars, pandas or Arrow frame.
            mode: Replace the rows, append to them, or upsert: update by key and append the rest.
            key: Columns that tell rows apart. They are checked, and remembered for later loads.
            batch: An id for these rows. A table takes each batch only once. Without an id, each
                file's content counts as a batch.
            asset_date: The day that these rows are for, as subscribers see it, or "today". By default
                it is today, but a file that is appended from a folder or a pattern has the date in
                its path, such as 2026-03-01.
            replace_where: Replace only the rows for which this SQL condition holds, such as one day's.
                The new rows go at the end, and each must meet the condition.
            if_changed: What to do with a known batch id or file whose rows are now different: replace
                its earlier rows, append the new ones too, or skip it. By default it is refused. A
                file that has only grown gives its new rows. A file that you name by itself counts as
                a new delivery, unless you set this.
            evolve: Let added rows bring a new column, lack one, or widen a type. False refuses that.
            compression: How this load and later ones compress their files. The default, lz4, reads
                fastest. zstd makes smaller files, for a slow disk.

        Returns:
            A summary with notes on how the data was read, and the numbers of rows in `added`,
            `changed` and `removed`.

        Raises:
            NotFoundError: There is no such file, or the data lacks a column of the key.
            InputError: The data cannot be read, does not fit the table's columns and types, has a
                null or duplicate key, or corrects an earlier load without `if_changed`.
            RefusedError: The table is injected or derived, or a derived column or table cannot be
                computed from the new rows.

        Examples:
            >>> retail = realm.project("retail")
            >>> stores = pl.DataFrame({"id": [1, 2], "city": ["Oslo", "Lima"]})
            >>> print(retail.load_table("stores", stores, key="id"))
            Loaded table "stores": 2 rows, 2 columns.
            >>> more = pl.DataFrame({"id": [3], "city": ["Pune"]})
            >>> print(retail.load_table("stores", more, mode="append"))
            Appended 1 row to "stores": now 3 rows, 2 columns.
        """

    def delete_rows(self, /, table: TableName, where: Body, *, dry_run: bool = False) -> RowChanges:
        """Remove the rows for which a condition holds. A row whose condition is null stays.

        Only the files that hold those rows are written again. Published versions keep their rows.

        Args:
            table: A local table.
            where: A SQL condition, such as "qty = 0". It may use derived and added columns.
            dry_run: Only count the rows.

        Returns:
            A summary, with the number of rows in `removed`.

        Raises:
            NotFoundError: There is no such table.
            InputError: The condition cannot be computed.
            RefusedError: The table is injected.

        Examples:
            >>> print(realm.project("retail").delete_rows("sales", "qty > 5"))
            Removed 1 row from "sales": now 2 rows.
        """

    def update_rows(
        self, table: TableName, where: str, /, **columns: Annotated[str, Role.FORMULAS]
    ) -> RowChanges:
        """Give new values to the rows for which a condition holds. A null condition does not hold.

        Rows keep their places, and only the files that hold them are written again. Every expression
        sees the row as it was before the update. Derived columns are computed again. A column of the
        type Null takes the type of its new values.

        Args:
            table: A local table.
            where: A SQL condition, such as "id = 2". It may use derived and added columns.
            columns: A SQL expression for each loaded column to set, such as price="price * 2".

        Returns:
            A summary, with the number of rows whose values now differ in `changed`.

        Raises:
            NotFoundError: There is no such table or column.
            InputError: An expression cannot be computed, a value does not fit its column's type, or
                the key would no longer be unique.
            RefusedError: The table is injected, or a column is derived or added.

        Examples:
            >>> print(realm.project("retail").update_rows("sales", "id = 2", price="price * 2"))
            Changed 1 row of "sales".
        """

    def erase(
        self,
        /,
        table: TableName,
        where: Body,
        *,
        by_key: bool = False,
        force: bool = False,
        dry_run: bool = False,
    ) -> RowChanges:
        """Remove rows from a table and from every earlier version of it. This cannot be undone.

        Use it for a request under data protection law. Version numbers and pins stay, with all other
        rows. Derived columns and tables are computed again, in every version. Consumers stop seeing
        the rows at once, and drop what they derived from them at their next access. The condition is
        not stored. Run it again to see who has yet to follow, or if it was interrupted.

        It also removes what might hold such values, here and in consumers: added values for rows that
        no version has, old checksums and the messages of runs. If nothing matches, nothing is removed.

        Args:
            table: A table that this project loaded. It may have been dropped since.
            where: A SQL condition, such as "customer_id = 42". It is applied to each version.
            by_key: Also erase, from every version, the rows that have the key of a matching row. Use
                it when the condition names a value that may have changed, such as an address.
            force: Remove those leftovers even if nothing matches. Use it for rows that were deleted
                long ago, and whose versions `gc` has collected.
            dry_run: Only list what would be done.

        Returns:
            A summary. Its `details` list what is done, what waits for whom, and what is beyond reach.
            It is not `ok` if the condition could not be applied to some version, or if nothing matches
            but a version that `gc` has collected since the last erasure may have had the rows.

        Raises:
            NotFoundError: The project has no such table, and no record of one.
            InputError: The condition cannot be computed.
            RefusedError: The table is injected, linked or derived, or a transaction is under way.
            StorageError: A version's file is missing or damaged. Nothing is changed.

        Examples:
            >>> print(realm.project("retail").erase("sales", "id = 2").summary)
            Erased 1 row from "sales", and amended 1 version.
        """

    def undo(self, /, table: TableName, steps: int = 1) -> Outcome:
        """Bring back a table as it was before its last change, published or not. No data is copied.

        A change is one to its rows, columns or key, or dropping it. A transaction counts as one.
        So does an undo: a second undo reverses the first. It works until `gc` removes the earlier
        files, which is not before the grace period is over. Published versions do not change.

        Args:
            table: A local table, an injected one whose own columns you changed, or a derived one
                whose query or own columns you changed.
            steps: How many changes to go back.

        Returns:
            A summary, with a note for each column that was renamed or removed.

        Raises:
            NotFoundError: The project has no such table, and no record of one.
            RefusedError: There is no such earlier state, `gc` has removed it, or the change was to
                which package version the table comes from, or to a derived table's inputs.

        Examples:
            >>> retail = realm.project("retail")
            >>> _ = retail.delete_rows("sales", "qty > 0")
            >>> print(retail.undo("sales"))
            Undid 1 change to "sales": now 3 rows, 3 columns.
        """

    def link_table(
        self,
        /,
        name: TableName,
        path: FilePath,
        key: Names | None = None,
        *,
        version: int | None = None,
    ) -> Outcome:
        """Make a table of Parquet, Delta or Iceberg data, which is read where it lies.

        Nothing is copied, and the files are never written to. The table is the data as it is now:
        %deps says when that has moved on, and %refresh takes the new state. If a linked file changes
        or goes, the table refuses to be read until then.

        Args:
            name: The table. The rows of one that exists are replaced.
            path: A Parquet file or folder, a Delta or Iceberg table's folder, or an Iceberg metadata
                file, on a disk or at an s3:// URL.
            key: Columns that tell rows apart. They are read to check that, now and at each refresh.
            version: A Delta version or an Iceberg snapshot id to stay on. By default, the latest.

        Returns:
            A summary, with the numbers of rows, columns and files.

        Raises:
            NotFoundError: There is no such data, or it lacks a column of the key.
            InputError: The data cannot be read, or has a null or duplicate key.
            RefusedError: The table is injected, or the data cannot be read in place, such as a Delta
                table with deletion vectors.
            UnreachableError: The files cannot be reached.

        Examples:
            >>> retail = realm.project("retail")
            >>> pl.DataFrame({"id": [1, 2], "city": ["Oslo", "Lima"]}).write_parquet("stores.parquet")
            >>> print(retail.link_table("stores", "stores.parquet"))
            Linked table "stores": 2 rows, 2 columns in 1 file.
        """

    def tables(self, /) -> pl.DataFrame:
        """List the project's tables, local, derived and injected.

        Returns:
            One row per table, with its origin, size, package, version, key and description. The
            source of a derived table is its query.

        Examples:
            >>> retail = realm.project("retail")
            >>> retail.tables().select("name", "origin", "rows").rows()
            [('sales', 'local', 3)]
        """

    def table(self, /, name: TableName) -> pl.LazyFrame:
        """Get a snapshot of a table or a dataset as a LazyFrame. The same as `project[name]`.

        Args:
            name: The table or dataset.

        Returns:
            A LazyFrame. Later changes to the table do not affect it.

        Raises:
            NotFoundError: There is no such table or dataset, or its source has deleted it.
            StorageError: One of its files is missing or damaged.
        """

    def columns(self, /, table: TableName) -> pl.DataFrame:
        """List a table's columns, with where each comes from and what it means.

        Args:
            table: A local or injected table.

        Returns:
            One row per column, with its type, origin, formula and description.

        Raises:
            NotFoundError: There is no such table.

        Examples:
            >>> retail = realm.project("retail")
            >>> retail.columns("sales").select("name", "type").rows()
            [('id', 'Int64'), ('price', 'Float64'), ('qty', 'Int64')]
        """

    def profile_table(
        self, /, table: TableName, columns: Names | None = None, *, exact: bool = False
    ) -> Profile:
        """Profile a table's columns: nulls, distinct values, range, and a histogram or common values.

        It reads every row, and stores nothing.

        Args:
            table: A table or a dataset.
            columns: The columns to profile. By default, all.
            exact: Count distinct values exactly, which takes memory for each. Otherwise more than
                about a million are estimated, and marked so.

        Returns:
            A profile. `profile["price"]` has one column's figures.

        Raises:
            NotFoundError: There is no such table or column.

        Examples:
            >>> qty = realm.project("retail").profile_table("sales")["qty"]
            >>> qty.nulls, qty.approximate
            (0, False)
        """

    def query(self, sql: Body, /, **parameters: Annotated[Any, Role.VALUE]) -> pl.LazyFrame:
        """Plan a SQL query over the project's tables and datasets, all read from one snapshot.

        Args:
            sql: A SELECT in Polars' dialect. It cannot touch files.
            parameters: A value for each `:name` in the query.

        Returns:
            A LazyFrame. Call `.collect()` to run it.

        Raises:
            NotFoundError: The query names a table that the project does not have.
            InputError: The SQL is not one valid query, or a parameter has no value.

        Examples:
            >>> retail = realm.project("retail")
            >>> sql = "SELECT id FROM sales WHERE price > :least ORDER BY id"
            >>> retail.query(sql, least=2).collect().rows()
            [(1,), (2,)]
        """

    def to_pandas(
        self, /, name: TableName, columns: Names | None = None, where: str | None = None
    ) -> pd.DataFrame:
        """Read a table, or just a part of it, into pandas.

        Args:
            name: The table or dataset.
            columns: The columns to read. By default, all.
            where: A SQL condition on the rows.

        Returns:
            A pandas DataFrame. Nested columns, and integers with nulls, use Arrow types.

        Raises:
            NotFoundError: There is no such table or column.
            InputError: The condition is not valid SQL, or pandas is not installed.
        """

    def derive(self, table: TableName, /, **columns: Annotated[str, Role.FORMULAS]) -> Outcome:
        """Add columns that SQL expressions compute, or redefine them.

        The values are stored in this project, and computed again whenever the rows change. An
        expression may use window functions and other derived columns.

        Args:
            table: A local or injected table.
            columns: An expression for each new column, such as net="price * qty".

        Returns:
            A summary that names each column and its type.

        Raises:
            NotFoundError: There is no such table.
            InputError: An expression is not valid, or does not give one value for each row.
            RefusedError: A loaded or injected column has that name, or a column would depend on itself.

        Examples:
            >>> retail = realm.project("retail")
            >>> print(retail.derive("sales", net="price * qty"))
            Derived "net" (Float64) in "sales".
            >>> retail["sales"].collect()["net"].to_list()
            [5.0, 4.0, 10.0]
        """

    def derive_table(
        self,
        /,
        name: TableName,
        sql: Body,
        *,
        key: Names | None = None,
        wait: bool | None = None,
        force: bool = False,
    ) -> Outcome:
        """Store a query's result as a table that follows its inputs, or redefine one.

        Whenever a table that the query reads changes, the result is computed again in the same
        commit. If that fails, the change is refused. A package of the table holds only the result:
        its consumers see neither the query nor the inputs.

        Args:
            name: The derived table.
            sql: A SELECT over local, injected and other derived tables.
            key: Columns that tell the result's rows apart. They are checked each time.
            wait: For a costly query: when an input changes, only mark the table as stale. `refresh`
                with its name then computes it. If you omit `key` or `wait`, it keeps its value.
            force: Let the result replace the rows of a table that was loaded.

        Returns:
            A summary, with a note for each other derived table that changed.

        Raises:
            NotFoundError: The query names a table that the project does not have.
            InputError: The SQL is not valid, has a parameter, or uses now() or random(), or the key
                is null or repeated.
            RefusedError: The name is that of a loaded or injected table, or the table would be built
                on itself.

        Examples:
            >>> retail = realm.project("retail")
            >>> print(retail.derive_table("totals", "SELECT sum(qty) AS sold FROM sales"))
            Derived table "totals": 1 row, 1 column.
            >>> print(retail.delete_rows("sales", "id = 1"))
            Removed 1 row from "sales": now 2 rows.
              Updated derived table "totals": 1 row.
        """

    def add_columns(
        self,
        /,
        table: TableName,
        frame: Annotated[Data, Role.VALUE, Role.PATH],
        on: Names,
        *,
        mode: Literal["replace", "upsert"] = "replace",
    ) -> Outcome:
        """Add columns that were computed elsewhere, such as model scores, or replace them.

        Rows are matched by key, never by position. When the table's rows change, the values are
        matched again by that key. Rows that the frame has no value for get nulls.

        Args:
            table: A local or injected table.
            frame: The key and the new columns: a frame or a path.
            on: Columns that tell rows apart, in the table and in the frame.
            mode: Replace all the values of a column that was added before, or upsert: set those of
                the frame's keys and keep the others.

        Returns:
            A summary, with notes that count the unmatched rows on each side.

        Raises:
            NotFoundError: There is no such table, or the table or the frame lacks a column of `on`.
            InputError: The key is null or repeated, the frame has no other column, or an upsert
                has another key or type than the earlier values.
            RefusedError: A loaded or injected column has the name of a new one.

        Examples:
            >>> retail = realm.project("retail")
            >>> scores = pl.DataFrame({"id": [3, 1, 2], "score": [0.9, 0.2, 0.5]})
            >>> print(retail.add_columns("sales", scores, on="id"))
            Added "score" to "sales".
            >>> retail["sales"].collect()["score"].to_list()
            [0.2, 0.5, 0.9]
        """

    def drop_columns(
        self, /, table: TableName, columns: Names, *, dry_run: bool = False
    ) -> Outcome:
        """Remove columns that this project derived or added.

        Args:
            table: A local or injected table.
            columns: The columns to remove.
            dry_run: Only say what would happen.

        Returns:
            A summary that names the columns.

        Raises:
            NotFoundError: There is no such table or column.
            RefusedError: A column was loaded or injected, or another column is built on it.
        """

    def describe_table(
        self,
        /,
        table: TableName,
        description: str | None = None,
        columns: Mapping[str, str | Mapping[str, Any]] | None = None,
        *,
        label: str | None = None,
        tags: Names | None = None,
    ) -> Outcome:
        """Describe a table and its columns. Consumers see it at once, with no new version.

        Arguments that you omit keep their values, and an empty text clears one. On an injected table,
        your text is shown in place of the source's.

        Args:
            table: A local or injected table.
            description: What the table holds.
            columns: For each column a description, or a mapping with any of description, label,
                unit, format (such as ",.2f" or "%d.%m.%Y") and tags.
            label: A readable name.
            tags: Words to find it by.

        Returns:
            A one-line confirmation.

        Raises:
            NotFoundError: There is no such table, column or field.
            InputError: A value is not text or is too long, or a format is not valid.

        Examples:
            >>> retail = realm.project("retail")
            >>> print(retail.describe_table("sales", "One row per sale.", {"price": {"unit": "EUR"}}))
            Described "sales".
            >>> retail.columns("sales")["unit"].to_list()
            [None, 'EUR', None]
        """

    def drop_table(
        self, /, name: TableName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a local table. Every consumer loses it too, whichever version it has pinned.

        Args:
            name: The local table.
            force: Do so even if it has consumers, or derived tables read it. Those keep their rows.
            dry_run: Only say what would happen.

        Returns:
            A summary. Its `details` list the consumers that are affected.

        Raises:
            NotFoundError: There is no such table.
            RefusedError: The table is injected, the project is locked, or the table has consumers or
                derived tables and `force` is not set.

        Examples:
            >>> _ = forecast.load_table("scratch", pl.DataFrame({"n": [1, 2]}))
            >>> forecast.drop_table("scratch").summary
            'Dropped table "scratch" (2 rows).'
        """

    def create_package(
        self,
        /,
        name: PackageName,
        tables: TableNames | None = None,
        reports: ReportNames | None = None,
        memory_map: bool | None = None,
        share_with: Names | None = None,
        *,
        files: Names | None = None,
        message: str | None = None,
        metadata: bool | None = None,
        waive: Names | None = None,
        lock: bool = False,
        push: bool | None = None,
        path: FilePath | None = None,
        with_data: bool = False,
        metafile: bool = False,
        dry_run: bool = False,
    ) -> Package:
        """Publish tables as the next version of a package. No data is copied.

        If the latest version already has this content, none is made. By default the first version gives
        every table to the realm's default audience, which is everyone unless its administrator changed
        that. After that, arguments that you omit keep their values from the previous version, so a
        table that you loaded since stays private. Stored checks must pass, and a notice tells what the
        version would break for consumers.

        Args:
            name: The package. A name such as alice/hw1 is reserved for that user's projects.
            tables: The tables to publish, or "*" for all, now and in later versions.
            reports: The reports to publish, or "*" for all that the tables allow. A new package then
                needs `tables` too, because the tables that a report reads go out whole.
            memory_map: Also keep uncompressed Arrow caches, which kernels on a host share in memory.
            share_with: The users and groups that may read it, or "*" for everyone in the realm.
            files: The attached files to publish, or "*" for all, now and in later versions. A new
                package has none unless you name them.
            message: What is new in this version.
            metadata: Whether descriptions, labels, units, formats and tags go along.
            waive: Checks that may fail, this once.
            lock: Also lock the project.
            push: Whether to list it on the hub. If not, it is injected from its file.
            path: Also write a package file: a zip, or a folder to put one in.
            with_data: Put the data in that file too, for a realm that cannot reach this one.
            metafile: Write a readable summary beside that file, or else in the realm's hub.
            dry_run: Only say what would be published, and what it would break.

        Returns:
            The new version, or the latest one if nothing has changed.

        Raises:
            NotFoundError: A named table, report, file or check does not exist.
            InputError: There is nothing to publish, or a name in `share_with` is not a user or group.
            RefusedError: Another project owns the name, a check fails, or the audience cannot be
                enforced or is wider than the data allows. Nothing is published.
            StorageError: A data file is missing or damaged.

        Examples:
            >>> _ = retail.derive("sales", total="price * qty")
            >>> package = retail.create_package("retail_core", message="Adds the total.")
            >>> package.version, package.table_names
            (2, ['sales'])
        """

    def attach_file(self, /, name: str, path: FilePath) -> Outcome:
        """Store a copy of a file, such as a model or a codebook, so that packages can carry it.

        `create_package` publishes it if you name it in `files`. Attaching the same content again
        changes nothing. Other content replaces it, and makes its packages outdated.

        Args:
            name: What the project and its consumers call it.
            path: A local file of any format.

        Returns:
            A summary with the file's size.

        Raises:
            NotFoundError: There is no file at `path`.
            InputError: `name` is not valid, or `path` is not a regular file or is being written to.
            RefusedError: A package brought a file of that name.

        Examples:
            >>> _ = pl.DataFrame({"code": [1], "means": ["cash"]}).write_csv("codes.csv")
            >>> retail.attach_file("codebook", "codes.csv").summary
            'Attached "codebook" (18 B).'
            >>> retail.create_package("retail_core", files=["codebook"]).file("codebook").name
            'codebook.csv'
        """

    def attached_files(self, /) -> pl.DataFrame:
        """List the project's attached files, both its own and those that packages brought.

        Returns:
            One row per file, with its suffix, size, xxh3-128 hash, origin, package and version.
        """

    def attached_file(self, /, name: str) -> Path:
        """Get a path from which to read an attached file: your own, or an injected one as pinned.

        Args:
            name: The attached file.

        Returns:
            A read-only local path that ends in the file's name and suffix.

        Raises:
            NotFoundError: There is no such file, or its source has deleted it.
            StorageError: It is missing or damaged.
        """

    def drop_file(self, /, name: str, force: bool = False, *, dry_run: bool = False) -> Outcome:
        """Delete an attached file. Every consumer loses it too, whichever version it has pinned.

        To leave it out of later versions only, name the other files in `create_package`.

        Args:
            name: The attached file.
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.

        Returns:
            A summary. Its `details` list the consumers that are affected.

        Raises:
            NotFoundError: There is no such file.
            RefusedError: The file is injected, the project is locked, or the file has consumers and
                `force` is not set.
        """

    def inject(
        self,
        /,
        ref: Annotated[str | Package, Role.PACKAGE],
        tables: TableNames | None = None,
        prefix: str | None = None,
        follow: bool | None = None,
        *,
        reports: Names | None = None,
        templates: Names | None = None,
        files: Names | None = None,
        metadata: bool | None = None,
        source_name: str | None = None,
        path: FilePath | None = None,
        home_path: FilePath | None = None,
        pull: bool | None = None,
        require_data: bool = True,
    ) -> Outcome:
        """Bring a package's tables into this project: read-only, uncopied and pinned to a version.

        If the project already has the package, a name without a version keeps the pinned version. To
        move to another one, give `name@3` or use `refresh`.

        Args:
            ref: The package, as name, name@3 or name@2026-03-01.
            tables: The tables to inject. By default all, and those that later versions add.
            prefix: Text to put before the name of each table, report and file.
            follow: Move to the latest version whenever the project is opened, if nothing breaks.
            reports: The reports to inject. By default, all that the tables allow.
            templates: The reports with parameters to inject, to choose them separately from `reports`.
            files: The attached files to inject. By default all, and those that later versions add.
            metadata: Whether to show the source's descriptions, labels, units, formats and tags.
            source_name: What to show as the tables' source.
            path: Inject from this package file. The file becomes a dependency.
            home_path: The source's realm or data folder, if the package file holds no data.
            pull: Whether to inject from the hub. By default, true unless `path` is given.
            require_data: Fail if data files are missing. If false, only reading such a table fails.

        Returns:
            A summary, which shows the injected tables in a notebook.

        Raises:
            NotFoundError: There is no such package, version, table, report or file.
            AccessError: The package is not shared with you.
            RefusedError: A name clashes with one in this project, the version is invalid, or moving to
                it would break your own columns, joins or reports. Nothing is changed.
            InputError: `path` holds another package or version, or `home_path` is given without it.
            StorageError: A data file is missing or damaged.
            UnreachableError: The hub or the source cannot be reached.

        Examples:
            >>> forecast.inject("retail_core").summary
            'Injected retail_core@1: 1 table ("sales").'
            >>> forecast["sales"].collect()["qty"].to_list()
            [2, 1, 10]
        """

    def deps(self, /, changed: bool = False, *, graph: bool = False) -> pl.DataFrame:
        """List what this project was built from, as a tree through compound packages.

        A package has changed if it has a newer version with other content, was deleted or is not
        online. A workbook has changed if it is missing or has another size or time stamp. A linked
        table has changed if its files have, or if its Delta or Iceberg table has a newer version.

        Args:
            changed: List only those that have changed.
            graph: Show it in a notebook as a graph, with what lies downstream of the project too.

        Returns:
            One row per dependency, with the pinned and latest versions, the status, and whether and why
            it has changed.

        Examples:
            >>> _ = forecast.inject("retail_core")
            >>> forecast.deps().select("name", "version", "status", "changed").rows()
            [('retail_core', 1, 'online', False)]
        """

    def refresh(
        self,
        /,
        package: PackageName | None = None,
        dry_run: bool = False,
        *,
        force: bool = False,
        keep_tables: bool = False,
    ) -> Outcome:
        """Move injected packages and linked tables to their latest versions, and reapply workbooks.

        Derived columns and tables are computed again, and added columns are matched to the new rows by
        key. To review the changes one by one, use `synchronize`. To update subscriptions to data
        products, use `sync`.

        Args:
            package: One package, linked table or workbook. By default, all. A derived table that
                waits is computed only if you name it here.
            dry_run: Only say what would change.
            force: Go ahead even if one of your joins or reports breaks. A column that seems to have
                been renamed is then treated as a new column.
            keep_tables: Refuse a version that lacks a table which the project has injected.

        Returns:
            A summary of the versions that moved, with a note for each table that changed.

        Raises:
            NotFoundError: `package` is not a dependency, or was deleted.
            RefusedError: Your own columns, tables, joins or reports would break, a rename needs a
                review, or the latest version of `package` is invalid. Nothing is changed.

        Examples:
            >>> _ = forecast.inject("retail_core")
            >>> _ = retail.derive("sales", total="price * qty")
            >>> _ = retail.create_package("retail_core")
            >>> forecast.refresh().summary
            'Refreshed retail_core@1 → retail_core@2.'
        """

    def detach_table(self, /, name: TableName, *, dry_run: bool = False) -> Outcome:
        """Take out an injected table. Columns that you derived or added stay, as a local table.

        Derived tables that read it keep their rows, and become ordinary local tables. So does a
        derived table that you name here.

        Args:
            name: The injected or derived table.
            dry_run: Only say what would happen.

        Returns:
            A summary, with notes on the columns that stay and on anything that breaks.

        Raises:
            NotFoundError: There is no such table.
            RefusedError: The table was loaded.
        """

    def detach_package(self, /, name: PackageName, *, dry_run: bool = False) -> Outcome:
        """Take out all that a package brought, and release its pin. Your own columns stay.

        Args:
            name: The injected package.
            dry_run: Only say what would happen.

        Returns:
            A summary, with notes on the columns that stay and on anything that breaks.

        Raises:
            NotFoundError: The package is not injected in this project.
        """

    def detach_all_tables(self, /, *, dry_run: bool = False) -> Outcome:
        """Take out all that any package brought, and release the pins. Your own columns stay.

        Args:
            dry_run: Only say what would happen.

        Returns:
            A summary, with notes on the columns that stay and on anything that breaks.
        """

    def delete_dependencies(
        self, /, names: PackageNames | None = None, *, dry_run: bool = False
    ) -> Outcome:
        """Forget dependencies, so that their changes are no longer reported.

        No table or column goes, and a package whose tables are still injected stays pinned.

        Args:
            names: The packages, workbooks and linked tables to forget. By default, all.
            dry_run: Only say what would happen.

        Returns:
            A summary, with a note for each package that stays pinned.

        Raises:
            NotFoundError: A name is not one of the project's dependencies.
        """

    def add_join(
        self,
        /,
        left: TableName,
        right: TableName,
        on: Names | Mapping[str, str],
        *,
        cardinality: Cardinality | None = None,
        name: str | None = None,
    ) -> Outcome:
        """Declare that two tables relate, check it, and count the rows that find no match.

        A join is published with every package that has both its tables, and `select` follows it.

        Args:
            left: A local or injected table, usually the one with many rows for each key.
            right: A local or injected table.
            on: Columns of both, or for each column of the left one its match in the right one.
            cardinality: What must hold. By default, that one side has each key only once.
            name: A name for it. By default, one made from the tables and columns.

        Returns:
            A summary with the join's name and cardinality, and notes on unmatched rows.

        Raises:
            NotFoundError: There is no such table or column.
            InputError: The data breaks the cardinality, or the columns' types cannot be compared.
            RefusedError: A package brought a join of that name.
        """

    def drop_join(self, /, name: str) -> Outcome:
        """Remove a join of the project's own.

        Args:
            name: The join.

        Returns:
            A one-line confirmation.

        Raises:
            NotFoundError: There is no such join.
            RefusedError: A package brought the join.
        """

    def joins(self, /) -> pl.DataFrame:
        """List the project's joins, its own and those that packages brought.

        Returns:
            One row per join, with its tables, columns, cardinality and origin.
        """

    def select(
        self, /, columns: Names, *, where: str | None = None, joins: Names | None = None
    ) -> pl.LazyFrame:
        """Take columns of several related tables, with no hand-written join.

        The result has the rows of the table on the "many" side, in their order. Where another table
        has no match, its columns are null.

        Args:
            columns: Each as table.column, table.* or, if only one table has it, column.
            where: A SQL condition on the result's columns.
            joins: The joins to take, where there is more than one way.

        Returns:
            A LazyFrame. Columns that share a name are called table.column.

        Raises:
            NotFoundError: There is no such column or join.
            InputError: A column is ambiguous, no joins or several relate the tables, or a join would
                multiply rows.
        """

    def add_report(
        self,
        /,
        name: ReportName,
        sql: Body,
        *,
        parameters: Mapping[str, Any] | None = None,
        chart: Literal["bar", "line", "point", "area"] | None = None,
        x: str | None = None,
        y: str | None = None,
        color: str | None = None,
        description: str | None = None,
    ) -> Outcome:
        """Save a query as a report or, if it has `:name` parameters, as a template.

        Args:
            name: The report.
            sql: A SELECT over the project's tables and datasets.
            parameters: Defaults for its parameters.
            chart: Draw the result in this way.
            x: The chart's horizontal column. By default, the result's first.
            y: The chart's vertical column. By default, the result's second.
            color: The column that colours the chart.
            description: What it shows.

        Returns:
            A summary that names the report and its parameters.

        Raises:
            NotFoundError: A table, a chart's column or a default's parameter does not exist.
            InputError: The SQL or the chart is not valid.
            RefusedError: A package brought a report of that name.
        """

    def add_dataset(
        self,
        /,
        name: ReportName,
        table: TableName,
        where: Body,
        *,
        columns: Names | None = None,
        description: str | None = None,
    ) -> Outcome:
        """Save a selection of rows, which can then be queried by name as if it were a table.

        Args:
            name: The dataset.
            table: The table or dataset to select from.
            where: A SQL condition on its rows.
            columns: The columns to keep. By default, all.
            description: What it holds.

        Returns:
            A one-line confirmation.

        Raises:
            NotFoundError: There is no such table or dataset.
            InputError: The condition is not valid or has parameters, or the dataset would be built on
                itself.
            RefusedError: A table or an injected report has that name.
        """

    def add_dashboard(
        self, /, name: ReportName, reports: ReportNames, *, description: str | None = None
    ) -> Outcome:
        """Name a group of reports, which `report` then shows as one dashboard.

        Args:
            name: The dashboard.
            reports: Its reports, templates and datasets, in order.
            description: What it shows.

        Returns:
            A summary that names the dashboard's reports.

        Raises:
            NotFoundError: There is no such report.
            InputError: No report is given, or one of them is a dashboard.
            RefusedError: A package brought a report of that name.
        """

    def drop_report(self, /, name: ReportName) -> Outcome:
        """Remove a report, template, dataset or dashboard of the project's own.

        Args:
            name: The report.

        Returns:
            A one-line confirmation.

        Raises:
            NotFoundError: There is no such report.
            RefusedError: A package brought it, or another report is built on it.
        """

    def report(
        self, name: ReportName, /, **parameters: Annotated[Any, Role.VALUE]
    ) -> pl.LazyFrame | Dashboard:
        """Run a report: a LazyFrame that a notebook shows as its chart or its rows, or a dashboard.

        Args:
            name: The report, template, dataset or dashboard.
            parameters: A value for each of its parameters. They are bound, never pasted in as text.

        Returns:
            A LazyFrame, or for a dashboard a mapping from each report's name to its LazyFrame.

        Raises:
            NotFoundError: There is no such report or parameter.
            InputError: A parameter has no value, or the SQL no longer runs.
        """

    def reports(self, /) -> pl.DataFrame:
        """List the project's reports, templates, datasets and dashboards.

        Returns:
            One row for each, with its kind, origin, SQL, parameters and the tables that it uses.
        """

    def add_check(
        self,
        /,
        table: TableName,
        *,
        unique: Names | None = None,
        not_null: Names | None = None,
        condition: str | None = None,
        row_count: bool = False,
        join: str | None = None,
        tolerance: float = 0.0,
        name: str | None = None,
    ) -> Outcome:
        """Store a check that a table must pass before a new version of it is published.

        Give one rule. Checks are kept when the table is dropped and built again.

        Args:
            table: The table.
            unique: Columns whose values, together, no two rows share.
            not_null: Columns in which no row is null.
            condition: SQL that is true for every row. A row for which it is null fails.
            row_count: The number of rows stays within the tolerance of the previous version's.
            join: A join by which every row finds a match.
            tolerance: The share of the rows, from 0 to 1, that may break the rule.
            name: A name for it. By default, one made from the rule.

        Returns:
            A summary with the check's name, and a note if the check fails now.

        Raises:
            NotFoundError: There is no such table, column or join.
            InputError: Not exactly one rule is given, or the condition or tolerance is not valid.
        """

    def drop_check(self, /, name: str) -> Outcome:
        """Remove a stored check.

        Args:
            name: The check.

        Returns:
            A one-line confirmation.

        Raises:
            NotFoundError: There is no such check.
        """

    def checks(self, /) -> pl.DataFrame:
        """List the stored checks. `create_package` with a dry run tries them.

        Returns:
            One row per check, with its table, rule, subject and tolerance.
        """

    def keep(self, /, ref: PackageName) -> Outcome:
        """Pin a version permanently, so that a figure made from it can be made again next year.

        No refresh or clean-up touches it. `delete_dependencies` with its name@3 releases it.

        Args:
            ref: The version, as name@3. A bare name is the version that is injected, or the latest.

        Returns:
            A confirmation that names the version.

        Raises:
            NotFoundError: There is no such package or version.
            RefusedError: `gc` has already removed the version's data.
        """

    def restore_table(self, /, name: TableName, ref: PackageName) -> Outcome:
        """Make a local table exactly what it was in a version. No data is copied.

        It gets that version's rows, key, column names, and derived and added columns. Columns that
        were derived or added since are removed, and the result names them.

        Args:
            name: The table, as that version calls it or, if it was renamed since, as it is called now.
            ref: A version of one of this project's packages, as name@3.

        Returns:
            A summary, with a note for each column that was renamed or removed.

        Raises:
            NotFoundError: There is no such package or version, or it lacks the table.
            RefusedError: The table is not this project's own data, or `gc` has removed the version's
                data.
            StorageError: A data file is missing or damaged.
        """

    def decode(
        self,
        /,
        table: TableName,
        column: str,
        workbook: FilePath,
        sheet: str | None = None,
        name: str | None = None,
    ) -> Outcome:
        """Add a column of labels, from a sheet with the columns code and label.

        Rows that come later are labelled too. The workbook becomes a dependency: %deps tells when it
        has changed, and %refresh applies it again.

        Args:
            table: A local or injected table.
            column: The column that holds the codes.
            workbook: An xlsx, xls or ods file.
            sheet: By default, the sheet named after the column, or the only one.
            name: The new column. By default, the column's name with "_label".

        Returns:
            A summary, with a note on values that got no label.

        Raises:
            NotFoundError: There is no such table, column, workbook or sheet.
            InputError: The sheet has no labels, or a code is repeated.
            RefusedError: A column that no workbook made has the new name.
        """

    def band(
        self,
        /,
        table: TableName,
        column: str,
        workbook: FilePath,
        sheet: str | None = None,
        name: str | None = None,
    ) -> Outcome:
        """Add a column of labels, from a sheet of ranges with the columns from, to and label.

        A band includes both its ends, except one at which the next band starts. An empty end is no
        limit. The workbook becomes a dependency.

        Args:
            table: A local or injected table.
            column: A column of numbers, dates or times.
            workbook: An xlsx, xls or ods file.
            sheet: By default, the sheet named after the column, or the only one.
            name: The new column. By default, the column's name with "_band".

        Returns:
            A summary, with a note on values that got no label.

        Raises:
            NotFoundError: There is no such table, column, workbook or sheet.
            InputError: The sheet has no labels, or bands overlap.
            RefusedError: A column that no workbook made has the new name.
        """

    def bulk_decode(self, /, workbook: FilePath, tables: TableNames | None = None) -> Outcome:
        """Decode every column that a workbook has codes for, all or none.

        A sheet is named `column` or `table.column`, or has columns headed table and column.

        Args:
            workbook: An xlsx, xls or ods file.
            tables: The tables to label. By default, all.

        Returns:
            A summary of the new columns, with notes on unused sheets and unlabelled values.

        Raises:
            NotFoundError: There is no such table or workbook.
            InputError: No sheet matches a column, two sheets match one, or a code is repeated.
            RefusedError: A column that no workbook made has the new name.
        """

    def bulk_band(self, /, workbook: FilePath, tables: TableNames | None = None) -> Outcome:
        """Band every column that a workbook has ranges for, all or none.

        A sheet is named `column` or `table.column`, or has columns headed table and column.

        Args:
            workbook: An xlsx, xls or ods file.
            tables: The tables to label. By default, all.

        Returns:
            A summary of the new columns, with notes on unused sheets and unlabelled values.

        Raises:
            NotFoundError: There is no such table or workbook.
            InputError: No sheet matches a column, two sheets match one, or bands overlap.
            RefusedError: A column that no workbook made has the new name.
        """

    def load_workbook(
        self,
        /,
        workbook: FilePath,
        sheets: Names | None = None,
        *,
        prefix: str = "",
        **options: Unpack[ReadOptions],
    ) -> Outcome:
        """Make a table of each sheet, named after it. The workbook becomes a dependency.

        Args:
            workbook: An xlsx, xls or ods file.
            sheets: The sheets to load. By default, all but the empty, the hidden and notes.
            prefix: Put before the name of each table.

        Returns:
            A summary, with a note for each table and for the sheets that were left out.

        Raises:
            NotFoundError: There is no such workbook or sheet.
            InputError: The workbook cannot be read, or has no sheet with data.
            RefusedError: An injected table has the name of a sheet.
        """

    def starter_workbook(
        self, /, workbook: FilePath, table: TableName | None = None, columns: Names | None = None
    ) -> Outcome:
        """Write a workbook of codes and bands in which only the labels are left to fill in.

        Args:
            workbook: The xlsx file to write. It must not exist.
            table: The table whose values to list. Without it, the sheets are examples.
            columns: By default, those with few values (as codes), and other numbers (as bands).

        Returns:
            A summary that names the file and its sheets.

        Raises:
            NotFoundError: There is no such table or column.
            InputError: The file is not xlsx, or no column is suitable.
            RefusedError: The file exists.
        """

    def export_table(
        self,
        /,
        table: TableName,
        path: FilePath,
        format: str | None = None,
        *,
        escape_formulas: bool = True,
    ) -> Outcome:
        """Write a table to a CSV, TSV, Parquet, xlsx, JSON or JSON Lines file, whole or not at all.

        Text that starts with = never becomes a formula. In CSV and TSV it gets a leading apostrophe.

        Args:
            table: A table or dataset.
            path: The file. One that exists is replaced.
            format: By default, the one that the file's suffix names.
            escape_formulas: False writes CSV and TSV text exactly, for programs to read.

        Returns:
            A summary with the file's path and size, and a note if any text was escaped.

        Raises:
            NotFoundError: There is no such table or dataset.
            InputError: The format is unknown, the path is a folder, or the table is too large for xlsx.
            RefusedError: A table of the project is linked to that file.
            StorageError: The file cannot be written.

        Examples:
            >>> retail = realm.project("retail")
            >>> print(retail.export_table("sales", "sales.csv"))
            Wrote "sales" to "...sales.csv" (...).
            >>> pl.read_csv("sales.csv").shape
            (3, 3)
        """

    def duckdb_views(self, /, tables: TableNames | None = None) -> str:
        """Write SQL that makes a DuckDB view of each table, which reads its files in place.

        A view has the table's present names and all its columns, derived ones too. It shows the table
        as it is now, so write the views again after a change.

        Args:
            tables: The tables. By default, all.

        Returns:
            A CREATE OR REPLACE VIEW statement for each table. A comment and a notice tell of anything
            that DuckDB does not read as injectlab does.

        Raises:
            NotFoundError: There is no such table.
            StorageError: A file is missing or damaged.

        Examples:
            >>> import duckdb
            >>> database = duckdb.connect().execute(realm.project("retail").duckdb_views())
            >>> database.sql("SELECT count(*) FROM sales").fetchall()
            [(3,)]
        """

    def files(self, /, table: TableName, column: str | None = None) -> list[str]:
        """List a table's Parquet files in row order, for DuckDB, R or Spark to read in place.

        The files never change. Once the table no longer uses them, %gc may remove them. Derived
        columns are in files of their own, with the same rows in the same order.

        Args:
            table: A local or injected table.
            column: List the files that hold this column. By default, those of the loaded columns.

        Returns:
            The files' paths or URLs.

        Raises:
            NotFoundError: There is no such table or column.
            RefusedError: The table is a selection of rows from other files, or the files hold wrong
                values from injectlab 0.1.
            StorageError: A file is missing or damaged.
        """

    def add_source(
        self,
        /,
        name: str,
        location: FilePath,
        *,
        as_table: str | None = None,
        **options: Unpack[ReadOptions],
    ) -> Outcome:
        """Add a source and import its metadata. That is also a task, which can be scheduled.

        Adding a name again points it at the new location, and keeps its working copy.

        Args:
            name: What to call the source.
            location: A folder of files, a workbook, a SQLite file or a PostgreSQL URI; or a pattern.
            as_table: Read all the files in the folder and below it as one table of this name, as suits
                daily files. A pattern's files are always one table, by default named as the source.

        Returns:
            An outcome that counts tables and columns, with a note for each table that was skipped.

        Raises:
            NotFoundError: There is no such folder or file.
            InputError: The name or a read option is not valid.
            UnreachableError: The source cannot be opened.
        """

    def import_metadata(self, /, name: str) -> Outcome:
        """Read a source's present tables and columns into the cache. The working copy stays as it is.

        Args:
            name: The source.

        Returns:
            An outcome that counts tables and columns. If a table cannot be read, a note says why and
            `ok` is false.

        Raises:
            NotFoundError: There is no such source.
            UnreachableError: The source cannot be opened.
        """

    def synchronize(self, /, name: Subject) -> Review:
        """Review what has changed in a source, or in the latest version of an injected package.

        Nothing changes until the review is committed. A source is compared as it was last imported:
        `import_metadata` reads it again. To move to a package's latest version without a review, use
        `refresh`. To update subscriptions to data products, use `sync`.

        Args:
            name: A source, a package, or a package's version as name@3.

        Returns:
            The review. Make your decisions on it, and then call its `commit`.

        Raises:
            NotFoundError: `name` is not a source or an injected package.
        """

    def commit_metadata(
        self,
        /,
        name: Subject,
        *,
        include: Names | None = None,
        exclude: Names | None = None,
        accept: Names | None = None,
        reject: Names | None = None,
        remap: Mapping[str, str] | None = None,
        rename: Mapping[str, str] | None = None,
        untick: Names | None = None,
        dry_run: bool = False,
    ) -> Outcome:
        """Synchronize, decide and commit in one step. Items are written table or table.column.

        Args:
            name: A source, a package, or a package's version as name@3.
            include: Items to use. Here and below, * stands for any text.
            exclude: Items to stop using. One that is unmapped is dropped.
            accept: Proposals to agree to. A table stands for its columns too.
            reject: Proposals to turn down.
            remap: For each item, the source's table or column that it is to map to.
            rename: For each item, another working name.
            untick: Items to leave out of this commit.
            dry_run: Only list what would be committed.

        Returns:
            A summary of what was committed, or with `dry_run` of what would be.

        Raises:
            NotFoundError: `name` is not a source or an injected package, or an item does not exist.
            RefusedError: The decisions cannot be committed, as when an item of a package is undecided.
        """

    def preview(self, /, name: Subject, sql: Body) -> pl.DataFrame:
        """Show the first 100 rows of a table or a query, as a source or a package has them now.

        Args:
            name: A source, a package, or a package's version as name@3.
            sql: A table, or a SELECT, in the source's own names. A database runs it, read-only.

        Returns:
            At most 100 rows.

        Raises:
            NotFoundError: `name` is not a source or an injected package, or has no such table.
            InputError: The query cannot be run.
        """

    def transfer(
        self,
        /,
        name: str,
        tables: Names | None = None,
        by: str | None = None,
        key: Names | None = None,
    ) -> Outcome:
        """Load a source's included tables and columns under their working names, in one commit.

        The source is checked against the working copy first. A table that has a yellow or red item
        open, or that cannot be loaded, is held back and keeps its rows; the others go on.

        To give a project to another owner, use `transfer_project`.

        Args:
            name: The source.
            tables: The tables to load, by working name. By default, all that are included.
            by: A number or a time that grows as rows arrive. Tables that have it take only the rows
                from their highest value on, updating by key if they have one.
            key: Columns that tell rows apart, in place of the source's primary key, for the tables
                that have them. They are remembered; an empty list stands for no key.

        Returns:
            An outcome whose details give each table's rows, or why it was held back. `ok` is false if
            any was.

        Raises:
            NotFoundError: There is no such source, included table or column.
            RefusedError: No table of the source is included.
            UnreachableError: The source cannot be opened.
        """

    def remove_source(self, /, name: str, *, dry_run: bool = False) -> Outcome:
        """Forget a source, with its working copy and tasks. The tables transferred from it stay.

        Args:
            name: The source.
            dry_run: Only say what would happen.

        Returns:
            An outcome that says what was removed, or would be.

        Raises:
            NotFoundError: There is no such source.
        """

    def rename_table(self, /, name: TableName, to: str) -> Outcome:
        """Give a table another name. Joins, reports and consumers go on working.

        Args:
            name: The table, local or injected.
            to: Its new name.

        Returns:
            An outcome that names the table.

        Raises:
            NotFoundError: There is no such table.
            InputError: The new name is not valid.
            RefusedError: A pipeline or a distribution fills the table.
        """

    def rename_column(self, /, table: TableName, column: str, to: str) -> Outcome:
        """Give a column another name. Derived columns, joins, reports and consumers go on working.

        Nothing is rewritten. An injected column gets a name of this project's own.

        Args:
            table: The table, local or injected.
            column: The column's present name.
            to: Its new name.

        Returns:
            An outcome that names the table.

        Raises:
            NotFoundError: There is no such table or column.
            RefusedError: A pipeline or a distribution fills the column.
        """

    def sources(self, /) -> pl.DataFrame:
        """List this project's sources.

        Returns:
            One row per source, with its kind, its location and the time of its last import.
        """

    def run_script(self, /, calls: Calls, *, dry_run: bool = False) -> Results:
        """Run JSON calls in order, and return their results. All are checked before any runs.

        Only a script that has a destructive call needs --yes.

        Args:
            calls: A call or a list of calls: as JSON, a path, or the name of a saved script.
            dry_run: Only check the script, and say what it would do.

        Returns:
            A list with the result of each call. In a dry run, with a description of each call.

        Raises:
            InputError: The script or one of its calls is not valid. Nothing was run.
            InjectlabError: A call failed. The message gives its number; the calls before it ran.
        """

    def save_script(self, /, name: str, calls: Calls, *, share: bool = False) -> Outcome:
        """Check a script and save it, so that `run_script` can run it by name.

        Args:
            name: The script.
            calls: A call or a list of calls, as JSON or a path.
            share: Put it on the hub, for everyone, not in the project.

        Returns:
            An `Outcome` that says where the script was saved.

        Raises:
            InputError: The script or one of its calls is not valid, or it contains a password.
        """

    def set_up(self, /, folder: FilePath, *, dry_run: bool = False) -> Outcome:
        """Run the folder's JSON scripts that this project has not run yet, in the order of their names.

        Keep them under version control, and they build the same tables, pipelines and triggers in any
        realm. Each call is committed together with the record that it ran. So after a failure or a
        crash, the next `set_up` goes on from the call that did not finish.

        Args:
            folder: Scripts with names such as 1-tables.json.
            dry_run: Only check the scripts, and say which would run.

        Returns:
            An outcome with a note for each script that ran.

        Raises:
            NotFoundError: The folder has no scripts.
            InputError: A script is not valid. Nothing was run.
            RefusedError: A call that has run was changed, or a new script sorts before one that ran.
            InjectlabError: A call failed. The message names it; the calls before it ran.
        """

    def drop_script(self, /, name: str, *, shared: bool = False) -> Outcome:
        """Remove a saved script.

        Args:
            name: The script.
            shared: Remove your script of that name from the hub, not from the project.

        Returns:
            A confirmation.

        Raises:
            NotFoundError: There is no such script.
            RefusedError: The shared script belongs to another user.
            AccessError: A task runs the script, and the project is a colleague's.
        """

    def scripts(self, /) -> pl.DataFrame:
        """List the project's scripts, and those that are shared on the hub.

        Returns:
            One row per script: its name, place (`project` or `hub`), author and calls as JSON.
        """

    def add_components(
        self, /, definitions: Annotated[str | Mapping[str, Any], Role.BODY]
    ) -> Outcome:
        """Define parsers, mappers, serializers and chains, or replace those of the same names.

        You can define them in any order.

        Args:
            definitions: TOML with a table for each, such as [chain.clean], or the same as a dict.

        Returns:
            A message that lists the components, with a warning for each problem that keeps one from
            running.

        Raises:
            InputError: A definition is invalid, or uses the name of a built-in component.
            RefusedError: A component of that name was injected, so it is read-only.
        """

    def components(self, /, built_in: bool = False) -> pl.DataFrame:
        """List the project's components, each with the problem that keeps it from running, if any.

        Args:
            built_in: Also list those that every project has.

        Returns:
            A row for each component, with its name, kind, origin, package, description and problem.
        """

    def show_component(self, /, name: str) -> dict[str, Any]:
        """Give a component's definition, in the form that add_components takes.

        Args:
            name: The component.

        Returns:
            A dict of the form {kind: {name: definition}}.

        Raises:
            NotFoundError: There is no component of that name.
        """

    def drop_component(self, /, name: str, force: bool = False) -> Outcome:
        """Remove one of the project's own components.

        Args:
            name: The component.
            force: Remove it even if others call it.

        Returns:
            A confirmation.

        Raises:
            NotFoundError: There is no component of that name.
            RefusedError: The component was injected, or others call it and force is not set.
        """

    def check_chain(
        self, name: str, /, input: Annotated[Given, Role.TABLE] = None, **parameters: Given
    ) -> Outcome:
        """Check a chain for unknown names and cycles and, given an input, for missing columns.

        Input files are parsed, but no step runs and nothing is written.

        Args:
            name: The chain, or any other component.
            input: As for run_chain.
            parameters: As for run_chain. Side files need no path.

        Returns:
            A confirmation. If you gave an input, its details list the result's columns and types.

        Raises:
            ChainError: A step is invalid or calls an unknown component, or a step needs a
                column that its input lacks.
            NotFoundError: The component, or a table that an input names, does not exist.
        """

    def draw_chain(self, /, name: str) -> Drawing:
        """Draw a chain: as a flowchart in JupyterLab, and as a tree of steps elsewhere.

        Args:
            name: The chain, or any other component.

        Returns:
            A drawing that displays itself. Its `text` and `mermaid` hold the two forms.

        Raises:
            NotFoundError: There is no component of that name.
            ChainError: A step is invalid or calls an unknown component.
        """

    def run_chain(
        self,
        name: str,
        /,
        input: Annotated[Given, Role.TABLE, Role.STDIN] = None,
        *,
        output: Annotated[FilePath | BinaryIO | None, Role.STDOUT] = None,
        **parameters: Given,
    ) -> pl.LazyFrame:
        """Run a chain, or any other component, and return its result as a LazyFrame.

        With no file to write, the steps run when the frame is collected. Otherwise they run at once,
        and the files appear together or not at all.

        Args:
            name: The component.
            input: A table's name, a frame, bytes, or a file, folder or pattern.
            output: The file for the result, in the format of the last serializer or of its suffix.
            parameters: The component's parameters, its other inputs, and a path for each side file.

        Returns:
            The result. If its steps run later, a step that fails raises ChainError when you collect it.

        Raises:
            ChainError: A step is invalid or calls an unknown component, an argument is
                missing, or a step fails. The message names the step.
            NotFoundError: The component, or a table that an input names, does not exist.
        """

    def map_chain(
        self,
        name: str,
        /,
        files: Annotated[FilePath | Sequence[FilePath], Role.VALUE],
        *,
        output: FilePath | None = None,
        engine: Engine | None = None,
        **parameters: Given,
    ) -> Outcome:
        """Run a chain on each of many files by itself, here or on Dask, and write files for each.

        In every output's path, {file} stands for the input's name without its suffix. The outputs
        appear when all the files are done, or not at all.

        Args:
            name: The chain, or any other component.
            files: A folder, a pattern or a list of files.
            output: Where each result goes, such as out/{file}.parquet.
            engine: A Dask client or a scheduler's address. Its workers must see the same folders.
            parameters: As for run_chain.

        Returns:
            A message with the number of input files.

        Raises:
            InputError: There is no output, or an output's path lacks {file}.
            NotFoundError: The component or an input table does not exist, or no file matches.
            ChainError: A step is invalid or calls an unknown component, or a step fails on
                one of the files.
        """

    def apply_chain(
        self, /, name: str, input: Any = None, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Run a chain on content and return content. It touches no file, so it is served over HTTP.

        Each output file is returned as {"text": ...} or {"base64": ...}. If the chain ends in a
        serializer, that file is called "output".

        Args:
            name: The chain, or any other component.
            input: A table's name, a list of rows, {"text": ...} or {"base64": ...}.
            parameters: The component's parameters, and its other inputs in the forms of input.

        Returns:
            A dict with "files" and, unless the chain ends in a serializer, "rows" as a DataFrame.

        Raises:
            InputError: An input is in none of the accepted forms.
            NotFoundError: The component, or a table that an input names, does not exist.
            ChainError: A step is invalid or calls an unknown component, or a step fails.
        """

    def subscribe(self, /, package: Annotated[str | Package, Role.PACKAGE]) -> Outcome:
        """Make this project a data product of a package, whose loads it then sees as assets.

        No data is copied. The package's owner sees the project among its consumers.

        Args:
            package: The provider. All its versions are read, so give no version number.

        Returns:
            An outcome that counts the new assets and names the entities.

        Raises:
            NotFoundError: The package does not exist or is not on the hub.
            InputError: A version number was given.
            AccessError: The package is not shared with you.
            RefusedError: The package is this project's own.
        """

    def unsubscribe(self, /, package: PackageName) -> Outcome:
        """End a subscription: release its pins and remove its staging tables.

        Warehouse tables stay, and so does the record of what was imported, in case you subscribe again.

        Args:
            package: The provider.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: The project has no such provider.
        """

    def sync(self, /) -> Outcome:
        """Read the providers, run pipelines and due tasks, and update followed packages.

        With no project open, it syncs all your projects, which suits a crontab. A failure is recorded
        and does not stop the other steps. The next sync retries a pipeline that failed. Last, it sends
        your alerts.

        To move injected tables to a newer version, use `refresh`. To review changes in a source or a
        package, use `synchronize`.

        Returns:
            An outcome with a note for each step. `ok` is false if any step failed.
        """

    def providers(self, /) -> pl.DataFrame:
        """List the packages that this product has subscribed to, as of the last sync.

        Returns:
            One row per provider, with its latest version, its owner, and why it is disabled if it is.
        """

    def entities(self, /) -> pl.DataFrame:
        """List the providers' tables, as of the last sync.

        Returns:
            One row per entity, with its number of assets and its last date.
        """

    def attributes(self, /, entity: str | None = None) -> pl.DataFrame:
        """List the entities' columns, as of the last sync.

        Args:
            entity: One entity. By default, all.

        Returns:
            One row per column, with its type and description.

        Raises:
            NotFoundError: There is no such entity.
        """

    def formats(self, /, entity: str | None = None) -> pl.DataFrame:
        """List the formats that providers have given their columns, as of the last sync.

        Args:
            entity: One entity. By default, all.

        Returns:
            One row per column that has, or once had, a format.

        Raises:
            NotFoundError: There is no such entity.
        """

    def assets(
        self,
        /,
        entity: str | None = None,
        *,
        pipeline: str | None = None,
        status: Status | None = None,
    ) -> pl.DataFrame:
        """List each asset with its status in each pipeline, and the reason for it.

        Args:
            entity: One entity. By default, all.
            pipeline: One pipeline. By default, all.
            status: Only those with this status.

        Returns:
            One row per asset and pipeline, ordered by asset date.

        Raises:
            NotFoundError: There is no such entity or pipeline.
        """

    def disable(self, /, name: str | int, kind: Kind | None = None) -> Outcome:
        """Stop importing from a provider or an entity, or leave out one asset. Nothing is deleted.

        Args:
            name: A provider, an entity, or an asset's number.
            kind: Which of these it is, if the name alone does not tell.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such provider, entity or asset.
            InputError: The name fits both a provider and an entity, and no `kind` was given.
        """

    def enable(self, /, name: str | int, kind: Kind | None = None) -> Outcome:
        """Undo disable. What arrived meanwhile is imported by the next sync.

        Args:
            name: A provider, an entity, or an asset's number.
            kind: Which of these it is, if the name alone does not tell.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such provider, entity or asset.
            InputError: The name fits both a provider and an entity, and no `kind` was given.
        """

    def add_pipeline(
        self,
        /,
        name: str,
        entities: Names | Mapping[str, Need | bool],
        *,
        behavior: Behavior = "all_new_dates",
        optional: Names | None = None,
        sql: Annotated[str | Mapping[str, str] | None, Role.BODY] = None,
        chain: str | None = None,
        target: TableName | None = None,
        mode: PipelineMode | None = None,
        key: Names | None = None,
        parameters: Mapping[str, Any] | None = None,
        date_column: str | None = None,
        per_date: bool = False,
        publish: PackageName | None = None,
        share_with: Names | None = None,
    ) -> Outcome:
        """Define or redefine a pipeline over entities. Assets that it has imported stay imported.

        Each run puts new assets in the staging tables stg_<entity>, by reference. SQL or a chain then
        makes rows for a warehouse table. With neither, a target or a package gets a copy of them.

        Args:
            name: The pipeline.
            entities: The mandatory entities, or "mandatory" or "optional" for each entity. A date is
                complete when every mandatory entity has an asset for it.
            behavior: Which dates a run takes.
            optional: Entities whose assets come along, and that no date waits for.
            sql: A query, or one for each warehouse table. It can read the staging tables, the
                project's tables, each whole entity by its name, and :asset_date.
            chain: A chain. Its input is the first entity's staging table, and its other inputs are
                named after entities or tables.
            target: The warehouse table. By default it is named after the pipeline.
            mode: By default mirror: the table equals the work done on the provider's current rows.
                The other modes put each run's rows in the table as load_table does. A pipeline that
                has appended rows goes on appending until you name another mode.
            key: Columns that tell the warehouse table's rows apart. A mirrored copy has the entity's.
            parameters: Values for the query's or the chain's parameters.
            date_column: Give the staging tables a column of this name with each row's asset date.
            per_date: Do the work for each date in turn, not on all at once. An upsert always does.
            publish: A package that gets the warehouse tables, in a new version after each run.
            share_with: The users and groups that may read that package. A run never widens the
                audience that the package has: %share_package does that.

        Returns:
            An outcome whose notes say whether assets are ready to import.

        Raises:
            NotFoundError: An entity, the chain or one of its parameters does not exist.
            InputError: The arguments conflict, a parameter has no value, or an upsert has no key.
            RefusedError: A staging table's name is taken, or the target cannot be written to, or a
                mirror would overwrite rows that are not its own.
        """

    def run_pipeline(self, /, name: str) -> Outcome:
        """Read a pipeline's providers and run it now, whatever its triggers say.

        Args:
            name: The pipeline.

        Returns:
            An outcome that says what was imported. If the run fails, `ok` is false and nothing is
            imported.

        Raises:
            NotFoundError: There is no such pipeline.
        """

    def backfill(
        self, /, name: str, start: date | str | None = None, end: date | str | None = None
    ) -> Outcome:
        """Run a pipeline again for dates that it has imported, and replace what it wrote for them.

        Use it after you mend the SQL or drop a warehouse table. It is one commit, and doing it twice
        duplicates nothing. Assets that are waiting are imported too.

        Args:
            name: The pipeline.
            start: The first asset date. By default, the earliest.
            end: The last asset date. By default, the latest.

        Returns:
            An outcome that says which dates were done. If the run fails, `ok` is false and nothing
            is changed.

        Raises:
            NotFoundError: There is no such pipeline.
            InputError: A date is not valid, or the pipeline has imported nothing in the range.
        """

    def drop_pipeline(self, /, name: str) -> Outcome:
        """Remove a pipeline and its triggers. Its tables stay.

        A new pipeline with the same name continues where this one stopped.

        Args:
            name: The pipeline.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such pipeline.
        """

    def add_trigger(
        self,
        /,
        name: str,
        pipeline: str,
        *,
        cron: str | None = None,
        on_version: bool | None = None,
        timezone: str | None = None,
    ) -> Outcome:
        """Start a pipeline on a schedule, or when one of its providers has a new version.

        A trigger is a task, so %tasks lists it. A sync leaves a pipeline that has only cron triggers
        alone until one is due.

        Args:
            name: The trigger.
            pipeline: The pipeline to start.
            cron: Minute, hour, day, month and weekday, as in a crontab.
            on_version: Start it on each new version. By default, only if there is no cron.
            timezone: The schedule's time zone, such as Europe/Berlin. By default, the local one.

        Returns:
            An outcome that says when the pipeline starts.

        Raises:
            NotFoundError: There is no such pipeline.
            InputError: The schedule or time zone is not valid, or the trigger would never start.
            RefusedError: Another kind of task has this name.
        """

    def pipelines(self, /) -> pl.DataFrame:
        """List the pipelines, with how many assets the next run of each would import.

        Returns:
            One row per pipeline. `ready` is the number of assets that its next run would import.
        """

    def add_pipeline_template(
        self, /, name: str, definition: Annotated[str | Mapping[str, Any], Role.BODY]
    ) -> Outcome:
        """Store the arguments for a pipeline, a trigger or both, with ${parameter} in their texts.

        Args:
            name: The template.
            definition: TOML or a mapping. Its sections pipeline and trigger hold the arguments of
                add_pipeline and add_trigger, and defaults holds the parameters' defaults.

        Returns:
            An outcome that names the template's parameters.

        Raises:
            InputError: The definition is not valid, is too long, or holds a password.
        """

    def use_pipeline_template(self, template: str, /, **parameters: Any) -> Outcome:
        """Make a template's pipeline and trigger, together or not at all.

        Args:
            template: The template.
            parameters: A value for each ${parameter} that has no default.

        Returns:
            An outcome that describes the pipeline and the trigger.

        Raises:
            NotFoundError: There is no such template, parameter or entity.
            InputError: A parameter is missing, or its value cannot be used.
        """

    def drop_pipeline_template(self, /, name: str) -> Outcome:
        """Remove a template. What was made from it stays.

        Args:
            name: The template.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such template.
        """

    def pipeline_templates(self, /) -> pl.DataFrame:
        """List the templates for pipelines and triggers, with their parameters.

        Returns:
            One row per template, with what it makes, its parameters and their defaults.
        """

    def schedule(
        self,
        /,
        task: str,
        command: str | None = None,
        *,
        cron: str | None = None,
        on_version: PackageNames | None = None,
        timezone: str | None = None,
        **arguments: Any,
    ) -> Outcome:
        """Store a command call as a task, and say when it runs. With no time, it runs only if asked.

        A task runs with the rights of the project's owner. So only the owner may store or change one
        that names a path or calls load_table, run_chain, run_script or gc, and not over HTTP. Relative
        paths start from the folder in which the command was given.

        Args:
            task: The task. One that exists keeps its command, unless you give another.
            command: What to run, such as sync, load_table or run_script. By default, the task's name.
            cron: Minute, hour, day, month and weekday, as in a crontab.
            on_version: Packages whose new versions start it.
            timezone: The schedule's time zone, such as Europe/Berlin. By default, the local one.
            arguments: The command's arguments, such as name=crm.

        Returns:
            An outcome that says when the task runs next.

        Raises:
            NotFoundError: The command cannot be scheduled, or the task or a package does not exist.
            InputError: The schedule or time zone is not valid, or the arguments do not fit the command.
                Arguments may not hold a password.
            AccessError: Only the project's owner may store or change this task.
        """

    def run_task(self, /, name: str) -> Outcome:
        """Run a task now, and note it in the history. Its schedule stays as it is.

        Args:
            name: The task or trigger.

        Returns:
            The command's outcome. If the command fails, `ok` is false and nothing is raised.

        Raises:
            NotFoundError: There is no such task.
            AccessError: The task names a path, and the project is a colleague's.
        """

    def pause_task(self, /, name: str) -> Outcome:
        """Keep a task or a trigger from starting by itself.

        Args:
            name: The task or trigger.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such task or trigger.
            AccessError: Only the project's owner may change this task.
        """

    def resume_task(self, /, name: str) -> Outcome:
        """Let a paused task start again. If it has missed its time, it is due once.

        Args:
            name: The task or trigger.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such task or trigger.
            AccessError: Only the project's owner may change this task.
        """

    def drop_task(self, /, name: str) -> Outcome:
        """Remove a task or a trigger. Its runs stay in the history.

        Args:
            name: The task or trigger.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: There is no such task or trigger.
            AccessError: Only the project's owner may change this task.
        """

    def tasks(self, /) -> pl.DataFrame:
        """List tasks and triggers, with when each is due. With no project, those of all yours.

        Returns:
            One row per task, with its command, its schedule and the status of its last run.
        """

    def runs(self, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
        """List the runs of tasks and pipelines, newest first. With no project, those of all yours.

        Args:
            name: One task or pipeline. By default, all.
            last: How many runs to list.

        Returns:
            One row per run, with its cause, status, start, duration and message.
        """

    def problems(self, /) -> pl.DataFrame:
        """List failed tasks, pipelines and checks, and late packages. With no project, of all yours.

        A task or a pipeline is listed until it next succeeds, and a check until its package is
        published. The packages are those that the project publishes, injects or subscribes to.

        Returns:
            One row per problem, with its kind, name, time, summary and reason.
        """

    def set_freshness(self, /, name: PackageName, within: timedelta | None = None) -> Outcome:
        """Say how often a package should get a new version. If none comes in time, it is late.

        Its owners and its consumers see that it is late. This makes no new version.

        Args:
            name: A package of this project.
            within: The longest time between versions, such as "26h" or `timedelta(hours=26)`.
                Leave it out to promise nothing.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: The project has no such package.
            InputError: `within` is not more than zero.
        """

    def add_alert(
        self, /, name: str, address: Annotated[str, Role.PATH], *, test: bool = False
    ) -> Outcome:
        """Have your scheduler or sync send this project's problems to a webhook or by mail.

        A message names what failed or is late, and holds no rows and no error text. The address is
        yours alone: it is kept in your home folder, not in the realm.

        Args:
            name: What to call the alert. One that exists gets the new address.
            address: An http(s) URL that takes a POST of JSON, or any Apprise URL, such as
                mailto://mail.example.org?from=lab@example.org&to=me@example.org.
            test: First send a trial message.

        Returns:
            An outcome that confirms the change.

        Raises:
            InputError: The name or the address is not valid.
            UnreachableError: The trial message was not delivered. Nothing was saved.
            AccessError: The call came over HTTP, or from a script that someone else saved.
        """

    def drop_alert(self, /, name: str) -> Outcome:
        """Stop sending an alert, and forget its address.

        Args:
            name: The alert.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: You have no such alert.
            AccessError: The call came over HTTP, or from a script that someone else saved.
        """

    def alerts(self, /) -> pl.DataFrame:
        """List your alerts for this project. Their addresses may be secret, so they are not shown.

        Returns:
            One row per alert, with its service and, if its last delivery failed, the time of that.
        """

    def define_dataset(
        self,
        /,
        name: str,
        columns: Mapping[str, Any],
        key: Names | None = None,
        references: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Add a dataset to the workspace's logical model, or define it anew.

        The next distribution loads it in full, into the table of the same name.

        Args:
            name: The dataset, as opportunity or dataset.opportunity.
            columns: Each column's Polars type or its name, such as id=Int64.
            key: Columns that tell rows apart. Incremental loads need them.
            references: For each column that refers to a dataset's key, that dataset. Several columns
                refer to a compound key in its order.

        Returns:
            An outcome that says whether the dataset is new, redefined or unchanged.

        Raises:
            InputError: A type is not valid, or a reference does not match the other dataset's key.
            NotFoundError: The key or a reference names a column or dataset that does not exist.
        """

    def drop_dataset(self, /, name: str) -> Outcome:
        """Remove a dataset that `add_dataset` saved or `define_dataset` defined.

        A defined dataset leaves the logical model. Its table stays, and is no longer loaded. If both
        kinds have the name, this removes the defined one; `drop_report` removes the saved one.

        Args:
            name: The dataset.

        Returns:
            An `Outcome` that says which dataset was removed.

        Raises:
            NotFoundError: The project has no such dataset.
            RefusedError: Another dataset or a report is built on it, or it came with a package.
        """

    def model(self, /) -> pl.DataFrame:
        """List the columns of the datasets in the workspace's logical model.

        Returns:
            One row per column, with its type, whether it is in the key, and what it refers to.
        """

    def set_output_stage(
        self,
        /,
        stage: StageArgument,
        client_id: str | None = None,
        prefix: str | None = None,
        product: str = "default",
        *,
        schema: str | None = None,
        time_zone: str = "UTC",
        common: Names | None = None,
    ) -> Outcome:
        """Say where the workspace's rows come from. This creates "Automated Data Distribution".

        You become the workspace's operator: only you can distribute to it, and only as set here.

        Args:
            stage: A project, a package as name@3 or name@latest, a SQLite file or a PostgreSQL URI. A
                password is never stored.
            client_id: Whose rows it gets: up to 255 ASCII letters, digits and underscores.
            prefix: What the names of the stage's tables and views begin with, in any letter case.
            product: The set of workspaces that are served together. A client id is unique in it.
            schema: The schema in PostgreSQL. By default, the connection's own.
            time_zone: That of the stage's times which have none, such as Europe/Prague.
            common: Tables that are for every client, although a column looks like a client id.

        Returns:
            An outcome that names the stage and the client.

        Raises:
            InputError: The stage, the client id or the time zone is not valid.
            NotFoundError: There is no project or package version of that name.
            RefusedError: Another workspace of the product has this client id, or the version is
                yanked or invalid.
        """

    def remove_output_stage(self, /) -> Outcome:
        """Stop distributing to the workspace, and free its client id. Its tables and model stay.

        Returns:
            An outcome that confirms the change.

        Raises:
            RefusedError: The workspace has no output stage.
        """

    def sql_diff(self, /, *, incremental: bool = False, drop: bool = False) -> SqlDiff:
        """Write the SQL that makes the output stage match the logical model, without running it.

        No statement loses data, unless you ask for `drop`. A stage that is a project has no SQL, so
        what it lacks is said in words.

        Args:
            incremental: Give new tables the columns x__timestamp and x__deleted.
            drop: Also drop the columns that the model does not use, with their data.

        Returns:
            A list of statements, with the `problems` that no statement can fix.

        Raises:
            RefusedError: The workspace has no output stage or no logical model.
        """

    def distribute(self, /, full: bool = False, *, engine: Engine | None = None) -> Distribution:
        """Load the workspace from its output stage: all datasets in one commit, or none.

        With no project open, or given a product, this loads all of a product's workspaces.

        Args:
            full: Load every dataset afresh, even where an incremental load would do.
            engine: A Dask client or a scheduler's address, whose workers then write the files.

        Returns:
            A `Distribution` with the rows loaded for each dataset.

        Raises:
            RefusedError: The workspace has no output stage or model, someone else operates it, or the
                load could send rows to the wrong client.
            NotFoundError: The stage lacks a table or column that the model needs.
            InputError: The stage's values do not fit the model's types or keys.
        """

    def share_project(self, /, group: str | None = None) -> Outcome:
        """Let a Unix group own this project with you: its members can do in it all that you can.

        Args:
            group: A group that you are in. Leave it out to make the project private again.

        Returns:
            A confirmation, with the name under which members open the project.

        Raises:
            InputError: There is no such Unix group.
            AccessError: You are not the project's owner or root.
            RefusedError: The realm is private, the owner is not in the group, or the project holds data
                that the group may not read.
        """

    def compact(self, /, table: TableName | None = None) -> Outcome:
        """Merge the small files that appends and upserts left, so that tables read faster.

        Files from before a change to the table's columns or types get the present schema.
        The rows and their order do not change, and no package becomes outdated. Existing package
        versions keep their own files.

        Args:
            table: One table. By default, all.

        Returns:
            An outcome whose notes give each compacted table's number of files, before and after.

        Raises:
            NotFoundError: There is no such table.
        """
