# Written by `make generate` from the commands' own functions. Do not edit it.

from collections.abc import Mapping, Sequence
from datetime import date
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
from injectlab.results import Outcome, Results
from injectlab.sharing.inject.review import Subject
from injectlab.sharing.packages.package import Package
from injectlab.store.records.attachments import Cardinality
from injectlab.store.records.products import Behavior
from injectlab.tables.load.commands import Mode
from injectlab.tables.query.reports import Dashboard

class ProjectMethods:
    def rebuild(self, /, force: bool = False, *, dry_run: bool = False) -> Outcome:
        """Empty the project so that it can be loaded afresh.

        Its packages are invalid until they are made again. Pinned consumers go on reading.

        Args:
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.
        """

    def lock(self, /) -> Outcome:
        """Keep the project and its tables from being deleted or rebuilt, even with force."""

    def unlock(self, /) -> Outcome:
        """Allow the project and its tables to be deleted or rebuilt again."""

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
        **options: Unpack[ReadOptions],
    ) -> Outcome:
        """Load files, a database table or a frame into a local table.

        Rows are streamed, so the table may be larger than memory. Derived columns are computed
        again and added ones are carried by key. Loading the same rows again changes nothing.

        Args:
            name: The table. It is created if it is missing.
            data: A file, a folder, a pattern, a database URI, or a Polars, pandas or Arrow frame.
            mode: Replace the rows, append to them, or upsert: update by key and append the rest.
            key: Columns that tell rows apart. They are checked, and remembered for later loads.
            batch: An id for these rows. A table takes a batch, or else a file's content, only once.
            asset_date: The day that these rows are for, as subscribers see it. By default, today.
        """

    def tables(self, /) -> pl.DataFrame:
        """List the project's tables, local and injected."""

    def table(self, /, name: TableName) -> pl.LazyFrame:
        """Take a table or a dataset as a LazyFrame, fixed as it is now. The same as `project[name]`.

        Args:
            name: The table or dataset.
        """

    def columns(self, /, table: TableName) -> pl.DataFrame:
        """List a table's columns, with where each comes from and what it means.

        Args:
            table: A local or injected table.
        """

    def query(self, /, sql: Body, **parameters: Annotated[Any, Role.VALUE]) -> pl.LazyFrame:
        """Plan a SQL query over the project's tables and datasets, all as of one moment.

        Args:
            sql: A SELECT in Polars' dialect. It cannot touch files.
            parameters: A value for each `:name` in the query.
        """

    def to_pandas(
        self, /, name: TableName, columns: Names | None = None, where: str | None = None
    ) -> pd.DataFrame:
        """Read a table, or just a part of it, into pandas.

        Args:
            name: The table or dataset.
            columns: The columns to read. By default, all.
            where: A SQL condition on the rows.
        """

    def derive(self, /, table: TableName, **columns: Annotated[str, Role.FORMULAS]) -> Outcome:
        """Add columns that SQL expressions compute, or redefine them.

        The values are stored in this project, and computed again whenever the rows change. An
        expression may use window functions and other derived columns.

        Args:
            table: A local or injected table.
            columns: An expression for each new column, such as net="price * qty".
        """

    def add_columns(
        self, /, table: TableName, frame: Annotated[Data, Role.VALUE, Role.PATH], on: Names
    ) -> Outcome:
        """Add columns that were computed elsewhere, such as model scores, or replace them.

        Rows are matched by key, never by position. When the table's rows change, the values are
        carried by that key, and rows that the frame has no value for get nulls.

        Args:
            table: A local or injected table.
            frame: The key and the new columns: a frame or a path.
            on: Columns that tell rows apart, in the table and in the frame.
        """

    def drop_columns(
        self, /, table: TableName, columns: Names, *, dry_run: bool = False
    ) -> Outcome:
        """Remove columns that this project derived or added.

        Args:
            table: A local or injected table.
            columns: The columns to remove.
            dry_run: Only say what would happen.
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

        What is left out stays as it is, and an empty text clears it. On an injected table, what you
        set is shown in place of what its source says.

        Args:
            table: A local or injected table.
            description: What the table holds.
            columns: For each column a description, or a mapping with any of description, label,
                unit, format (such as ",.2f" or "%d.%m.%Y") and tags.
            label: A readable name.
            tags: Words to find it by.
        """

    def drop_table(
        self, /, name: TableName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a local table. Every consumer loses it too, whichever version it has pinned.

        Args:
            name: The local table.
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.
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

        If the latest version already has this content, none is made. By default the first version
        gives every table to everyone in the realm. After that, arguments that you omit keep their
        values from the previous version, so a table that you loaded since stays private. Stored
        checks must pass, and a notice tells what the version would break for consumers.

        Args:
            name: The package.
            tables: The tables to publish, or "*" for all, now and in later versions.
            reports: The reports to publish, or "*" for all that the tables allow. A new package then
                needs `tables` too, because the tables that a report reads go out whole.
            memory_map: Also keep an uncompressed twin, which all kernels of a host share in memory.
            share_with: The users and groups that may read it, or "*" for everyone in the realm.
            message: What is new in this version.
            metadata: Whether descriptions, labels, units, formats and tags go along.
            waive: Checks that may fail, this once.
            lock: Also lock the project.
            push: Whether to list it on the hub. If not, it is injected from its file.
            path: Also write a package file: a zip, or a folder to put one in.
            with_data: Put the data in that file too, for a realm that cannot reach this one.
            metafile: Write a readable summary beside that file, or else in the realm's hub.
            dry_run: Only say what would be published, and what it would break.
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
        metadata: bool | None = None,
        source_name: str | None = None,
        path: FilePath | None = None,
        home_path: FilePath | None = None,
        pull: bool | None = None,
        require_data: bool = True,
    ) -> Outcome:
        """Bring a package's tables into this project: read-only, uncopied and pinned to a version.

        A bare name keeps the version that the project already has. Only `name@3` or `refresh` moves
        it. A name that clashes with one of the project's is refused, and nothing changes.

        Args:
            ref: The package, as name or name@3.
            tables: The tables to inject. By default all, and those that later versions add.
            prefix: Text to put before the name of each table and report.
            follow: Move to the latest version whenever the project is opened, if nothing breaks.
            reports: The reports to inject. By default, all that the tables allow.
            templates: The reports with parameters to inject, if those are chosen apart.
            metadata: Whether to show the source's descriptions, labels, units, formats and tags.
            source_name: What to show as the tables' source.
            path: Take it from this package file, which becomes a dependency.
            home_path: Where that file's data is, if not in it: the source's realm or data folder.
            pull: Whether to take it from the hub's list. By default, unless there is a path.
            require_data: Whether missing data files stop it. If not, their tables refuse to be read.
        """

    def deps(self, /, changed: bool = False, *, graph: bool = False) -> pl.DataFrame:
        """List what this project was built from, as a tree through compound packages.

        A package has changed if it has a newer version with other content, was deleted or is not
        online. A workbook has changed if it is missing or has another size or time stamp.

        Args:
            changed: List only those that have changed.
            graph: Show it in a notebook as a graph, with what lies downstream of the project too.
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
        """Move injected packages to their latest versions, and apply changed workbooks again.

        Derived columns are computed again and added ones are carried by key. If that cannot be done,
        or a join or a report of yours would break, nothing changes.

        Args:
            package: One package or workbook. By default, all.
            dry_run: Only say what would change.
            force: Let a join or a report of yours break, and take guessed renames for new columns.
            keep_tables: Refuse a version that lacks a table which the project has injected.
        """

    def detach_table(self, /, name: TableName, *, dry_run: bool = False) -> Outcome:
        """Take out an injected table. Columns that you derived or added stay, as a local table.

        Args:
            name: The injected table.
            dry_run: Only say what would happen.
        """

    def detach_package(self, /, name: PackageName, *, dry_run: bool = False) -> Outcome:
        """Take out all that a package brought, and release its pin. Your own columns stay.

        Args:
            name: The injected package.
            dry_run: Only say what would happen.
        """

    def detach_all_tables(self, /, *, dry_run: bool = False) -> Outcome:
        """Take out all that any package brought, and release the pins. Your own columns stay.

        Args:
            dry_run: Only say what would happen.
        """

    def delete_dependencies(
        self, /, names: PackageNames | None = None, *, dry_run: bool = False
    ) -> Outcome:
        """Forget dependencies, so that their changes are no longer reported.

        No table or column goes, and a package whose tables are still injected stays pinned.

        Args:
            names: The packages and workbooks to forget. By default, all.
            dry_run: Only say what would happen.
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

        A join travels in every package that has both its tables, and `select` follows it.

        Args:
            left: A local or injected table, usually the one with many rows for each key.
            right: A local or injected table.
            on: Columns of both, or for each column of the left one its match in the right one.
            cardinality: What must hold. By default, that one side has each key only once.
            name: A name for it. By default, one made from the tables and columns.
        """

    def drop_join(self, /, name: str) -> Outcome:
        """Remove a join of the project's own.

        Args:
            name: The join.
        """

    def joins(self, /) -> pl.DataFrame:
        """List the project's joins, its own and those that packages brought."""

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
        """

    def add_dashboard(
        self, /, name: ReportName, reports: ReportNames, *, description: str | None = None
    ) -> Outcome:
        """Name a group of reports, which `report` then shows as one dashboard.

        Args:
            name: The dashboard.
            reports: Its reports, templates and datasets, in order.
            description: What it shows.
        """

    def drop_report(self, /, name: ReportName) -> Outcome:
        """Remove a report, template, dataset or dashboard of the project's own.

        Args:
            name: The report.
        """

    def report(
        self, name: ReportName, /, **parameters: Annotated[Any, Role.VALUE]
    ) -> pl.LazyFrame | Dashboard:
        """Run a report: a LazyFrame that a notebook shows as its chart or its rows, or a dashboard.

        Args:
            name: The report, template, dataset or dashboard.
            parameters: A value for each of its parameters. They are bound, never spliced in.
        """

    def reports(self, /) -> pl.DataFrame:
        """List the project's reports, templates, datasets and dashboards."""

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

        Give one rule. Checks outlast a rebuild.

        Args:
            table: The table.
            unique: Columns whose values, together, no two rows share.
            not_null: Columns in which no row is null.
            condition: SQL that is true for every row. A row for which it is null fails.
            row_count: The number of rows stays within the tolerance of the previous version's.
            join: A join by which every row finds a match.
            tolerance: The share of the rows, from 0 to 1, that may be at fault.
            name: A name for it. By default, one made from the rule.
        """

    def drop_check(self, /, name: str) -> Outcome:
        """Remove a stored check.

        Args:
            name: The check.
        """

    def checks(self, /) -> pl.DataFrame:
        """List the stored checks. `create_package` with a dry run tries them."""

    def keep(self, /, ref: PackageName) -> Outcome:
        """Pin a version for good, so that a figure made from it can be made again next year.

        No refresh or clean-up touches it. `delete_dependencies` with its name@3 releases it.

        Args:
            ref: The version, as name@3. A bare name is the version that is injected, or the latest.
        """

    def restore_table(self, /, name: TableName, ref: PackageName) -> Outcome:
        """Make a local table exactly what it was in a version. No data is copied.

        It gets that version's rows, key, column names, and derived and added columns. Columns that
        were derived or added since are removed, and the result names them.

        Args:
            name: The table, as that version calls it or, if it was renamed since, as it is called now.
            ref: A version of one of this project's packages, as name@3.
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
        """

    def bulk_decode(self, /, workbook: FilePath, tables: TableNames | None = None) -> Outcome:
        """Decode every column that a workbook has codes for, all or none.

        A sheet is named `column` or `table.column`, or has columns headed table and column.

        Args:
            workbook: An xlsx, xls or ods file.
            tables: The tables to label. By default, all.
        """

    def bulk_band(self, /, workbook: FilePath, tables: TableNames | None = None) -> Outcome:
        """Band every column that a workbook has ranges for, all or none.

        A sheet is named `column` or `table.column`, or has columns headed table and column.

        Args:
            workbook: An xlsx, xls or ods file.
            tables: The tables to label. By default, all.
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
        """

    def starter_workbook(
        self, /, workbook: FilePath, table: TableName | None = None, columns: Names | None = None
    ) -> Outcome:
        """Write a workbook of codes and bands in which only the labels are left to fill in.

        Args:
            workbook: The xlsx file to write. It must not exist.
            table: The table whose values to list. Without it, the sheets are examples.
            columns: By default, those with few values (as codes), and other numbers (as bands).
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

        Text that starts with = stays text: in xlsx as it is, in CSV and TSV after an apostrophe.

        Args:
            table: A table or dataset.
            path: The file. One that exists is replaced.
            format: By default, the one that the file's suffix names.
            escape_formulas: False writes CSV and TSV text exactly, for programs to read.
        """

    def files(self, /, table: TableName, column: str | None = None) -> list[str]:
        """List a table's Parquet files in row order, for DuckDB, R or Spark to read in place.

        The files never change, and last until %gc frees them after the table has moved on. Derived
        columns are in files of their own, with the same rows in the same order.

        Args:
            table: A local or injected table.
            column: List the files that hold this column. By default, those of the loaded columns.
        """

    def add_source(
        self, /, name: str, location: FilePath, **options: Unpack[ReadOptions]
    ) -> Outcome:
        """Add a source and import its metadata. That is also a task, which can be scheduled.

        Adding a name again points it at the new location, and keeps its working copy.

        Args:
            name: What to call the source.
            location: A folder of files, a workbook, a SQLite file or a PostgreSQL URI.
        """

    def import_metadata(self, /, name: str) -> Outcome:
        """Read a source's present tables and columns into the cache. The working copy stays as it is.

        Args:
            name: The source.
        """

    def synchronize(self, /, name: Subject) -> Review:
        """Review what has changed in a source, or in the latest version of an injected package.

        Nothing changes until the review is committed. A source is compared as it was last imported:
        `import_metadata` reads it again.

        Args:
            name: A source, a package, or a package's version as name@3.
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
        """

    def preview(self, /, name: Subject, sql: Body) -> pl.DataFrame:
        """Show the first 100 rows of a table or a query, as a source or a package has them now.

        Args:
            name: A source, a package, or a package's version as name@3.
            sql: A table, or a SELECT, in the source's own names. A database runs it, read-only.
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

        Args:
            name: The source.
            tables: The tables to load, by working name. By default, all that are included.
            by: A number or a time that grows as rows arrive. Tables that have it take only the rows
                from their highest value on, updating by key if they have one.
            key: Columns that tell rows apart, in place of the source's primary key, for the tables
                that have them. They are remembered; an empty list stands for no key.
        """

    def remove_source(self, /, name: str, *, dry_run: bool = False) -> Outcome:
        """Forget a source, with its working copy and tasks. The tables transferred from it stay.

        Args:
            name: The source.
            dry_run: Only say what would happen.
        """

    def rename_table(self, /, name: TableName, to: str) -> Outcome:
        """Give a table another name. Joins, reports and consumers go on working.

        Args:
            name: The table, local or injected.
            to: Its new name.
        """

    def rename_column(self, /, table: TableName, column: str, to: str) -> Outcome:
        """Give a column another name. Derived columns, joins, reports and consumers go on working.

        Nothing is rewritten. An injected column gets a name of this project's own.

        Args:
            table: The table, local or injected.
            column: The column's present name.
            to: Its new name.
        """

    def sources(self, /) -> pl.DataFrame:
        """List this project's sources."""

    def run_script(self, /, calls: Calls, *, dry_run: bool = False) -> Results:
        """Run JSON calls in order, and return their results. All are checked before any runs.

        Only a script that has a destructive call needs --yes.

        Args:
            calls: A call or a list of calls: as JSON, a path, or the name of a saved script.
            dry_run: Only check the script, and say what it would do.
        """

    def save_script(self, /, name: str, calls: Calls, *, share: bool = False) -> Outcome:
        """Check a script and save it, so that `run_script` can run it by name.

        Args:
            name: The script.
            calls: A call or a list of calls, as JSON or a path.
            share: Put it on the hub, for everyone, not in the project.
        """

    def drop_script(self, /, name: str, *, shared: bool = False) -> Outcome:
        """Remove a saved script.

        Args:
            name: The script.
            shared: Remove your script of that name from the hub, not from the project.
        """

    def scripts(self, /) -> pl.DataFrame:
        """List the project's scripts, and those that are shared on the hub."""

    def add_components(
        self, /, definitions: Annotated[str | Mapping[str, Any], Role.BODY]
    ) -> Outcome:
        """Define parsers, mappers, serializers and chains, or replace those of the same names.

        They may be defined in any order. The result tells of any that cannot run as things are.

        Args:
            definitions: TOML with a table for each, such as [chain.clean], or the same as a dict.
        """

    def components(self, /, built_in: bool = False) -> pl.DataFrame:
        """List the project's components, each with the problem that keeps it from running, if any.

        Args:
            built_in: Also list those that every project has.
        """

    def show_component(self, /, name: str) -> dict[str, Any]:
        """Give a component's definition, in the form that add_components takes.

        Args:
            name: The component.
        """

    def drop_component(self, /, name: str, force: bool = False) -> Outcome:
        """Remove one of the project's own components.

        Args:
            name: The component.
            force: Remove it even if others call it.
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
        """

    def draw_chain(self, /, name: str) -> Drawing:
        """Draw a chain: as a flowchart in JupyterLab, and as a tree of steps elsewhere.

        Args:
            name: The chain, or any other component.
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
        """

    def apply_chain(
        self, /, name: str, input: Any = None, parameters: Mapping[str, Any] | None = None
    ) -> dict[str, Any]:
        """Run a chain on content and return content. It touches no file, so it is served over HTTP.

        The result has "files", with each output as {"text": ...} or {"base64": ...}, and "rows"
        unless the chain ends in a serializer, whose file is then called "output".

        Args:
            name: The chain, or any other component.
            input: A table's name, a list of rows, {"text": ...} or {"base64": ...}.
            parameters: The component's parameters, and its other inputs in the forms of input.
        """

    def subscribe(self, /, package: Annotated[str | Package, Role.PACKAGE]) -> Outcome:
        """Make this project a data product of a package, whose loads it then sees as assets.

        No data is copied. The package's owner sees the project among its consumers.

        Args:
            package: The provider. All its versions are read, so give no version number.
        """

    def unsubscribe(self, /, package: PackageName) -> Outcome:
        """End a subscription: release its pins and remove its staging tables.

        Warehouse tables stay, and so does the record of what was imported, in case you subscribe again.

        Args:
            package: The provider.
        """

    def sync(self, /) -> Outcome:
        """Read the providers, run the pipelines and due tasks, and move followed packages on.

        With no project, it does so for all of yours, which suits plain cron. A failure is recorded and
        holds up nothing else. A pipeline that failed is tried again the next time.
        """

    def providers(self, /) -> pl.DataFrame:
        """List the packages that this product has subscribed to, as of the last sync."""

    def entities(self, /) -> pl.DataFrame:
        """List the providers' tables, as of the last sync."""

    def attributes(self, /, entity: str | None = None) -> pl.DataFrame:
        """List the entities' columns, as of the last sync.

        Args:
            entity: One entity. By default, all.
        """

    def formats(self, /, entity: str | None = None) -> pl.DataFrame:
        """List the formats that providers have given their columns, as of the last sync.

        Args:
            entity: One entity. By default, all.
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
        """

    def disable(self, /, name: str | int, kind: Kind | None = None) -> Outcome:
        """Stop importing from a provider or an entity, or leave out one asset. Nothing is deleted.

        Args:
            name: A provider, an entity, or an asset's number.
            kind: Which of these it is, if the name alone does not tell.
        """

    def enable(self, /, name: str | int, kind: Kind | None = None) -> Outcome:
        """Undo disable. What arrived meanwhile is imported by the next sync.

        Args:
            name: A provider, an entity, or an asset's number.
            kind: Which of these it is, if the name alone does not tell.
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
        mode: Mode = "append",
        key: Names | None = None,
        parameters: Mapping[str, Any] | None = None,
        date_column: str | None = None,
        per_date: bool = False,
        publish: PackageName | None = None,
        share_with: Names | None = None,
    ) -> Outcome:
        """Tie entities to work, or redefine a pipeline. What it has imported stays imported.

        Each run puts new assets in the staging tables stg_<entity>, by reference. SQL or a chain then
        makes rows for a warehouse table. With neither, a target or a package gets a copy of them.

        Args:
            name: The pipeline.
            entities: The mandatory entities, or "mandatory" or "optional" for each entity. A date is
                complete when every mandatory entity has an asset for it.
            behavior: Which dates a run takes.
            optional: Entities whose assets come along, and that no date waits for.
            sql: A query, or one for each warehouse table. It can read the staging tables, the
                project's tables, each whole entity by its name, and :asset_date, the run's last date.
            chain: A chain. Its input is the first entity's staging table, and its other inputs are
                named after entities or tables.
            target: The warehouse table. By default it is named after the pipeline.
            mode: How each run's rows go into the warehouse table.
            key: Columns that tell the warehouse table's rows apart.
            parameters: Values for the query's or the chain's parameters.
            date_column: Give the staging tables a column of this name with each row's asset date.
            per_date: Do the work for each date in turn, not once for the run. An upsert always does.
            publish: A package that gets the warehouse tables, in a new version after each run.
            share_with: The users and groups that may read that package. A run never widens the
                audience that the package has: %share_package does that.
        """

    def run_pipeline(self, /, name: str) -> Outcome:
        """Read a pipeline's providers and run it now, whatever its triggers say.

        Args:
            name: The pipeline.
        """

    def drop_pipeline(self, /, name: str) -> Outcome:
        """Remove a pipeline and its triggers. Tables stay, and a namesake would go on where it stopped.

        Args:
            name: The pipeline.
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
            timezone: That of the schedule, such as Europe/Berlin. By default, the local one.
        """

    def pipelines(self, /) -> pl.DataFrame:
        """List the pipelines, with how many assets the next run of each would import."""

    def add_pipeline_template(
        self, /, name: str, definition: Annotated[str | Mapping[str, Any], Role.BODY]
    ) -> Outcome:
        """Store the arguments for a pipeline, a trigger or both, with ${parameter} in their texts.

        Args:
            name: The template.
            definition: TOML or a mapping. Its sections pipeline and trigger hold the arguments of
                add_pipeline and add_trigger, and defaults holds the parameters' defaults.
        """

    def use_pipeline_template(self, template: str, /, **parameters: Any) -> Outcome:
        """Make a template's pipeline and trigger, together or not at all.

        Args:
            template: The template.
            parameters: A value for each ${parameter} that has no default.
        """

    def drop_pipeline_template(self, /, name: str) -> Outcome:
        """Remove a template. What was made from it stays.

        Args:
            name: The template.
        """

    def pipeline_templates(self, /) -> pl.DataFrame:
        """List the templates for pipelines and triggers, with their parameters."""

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

        Args:
            task: The task. One that exists keeps its command, unless you give another.
            command: What to run, such as sync, transfer or distribute. By default, the task's name.
            cron: Minute, hour, day, month and weekday, as in a crontab.
            on_version: Packages whose new versions start it.
            timezone: That of the schedule, such as Europe/Berlin. By default, the local one.
            arguments: The command's arguments, such as name=crm.
        """

    def run_task(self, /, name: str) -> Outcome:
        """Run a task now, and note it in the history. Its schedule stays as it is.

        Args:
            name: The task or trigger.
        """

    def pause_task(self, /, name: str) -> Outcome:
        """Keep a task or a trigger from starting by itself.

        Args:
            name: The task or trigger.
        """

    def resume_task(self, /, name: str) -> Outcome:
        """Let a paused task start again. If it has missed its time, it is due once.

        Args:
            name: The task or trigger.
        """

    def drop_task(self, /, name: str) -> Outcome:
        """Remove a task or a trigger. Its runs stay in the history.

        Args:
            name: The task or trigger.
        """

    def tasks(self, /) -> pl.DataFrame:
        """List tasks and triggers, with when each is due. With no project, those of all yours."""

    def runs(self, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
        """List the runs of tasks and pipelines, newest first. With no project, those of all yours.

        Args:
            name: One task or pipeline. By default, all.
            last: How many runs to list.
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
        """

    def drop_dataset(self, /, name: str) -> Outcome:
        """Take a dataset out of the logical model. Its table stays, and is no longer loaded.

        Args:
            name: The dataset.
        """

    def model(self, /) -> pl.DataFrame:
        """List the columns of the datasets in the workspace's logical model."""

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
            stage: A project, a SQLite file or a PostgreSQL URI. A password is never stored.
            client_id: Whose rows it gets: up to 255 ASCII letters, digits and underscores.
            prefix: What the names of the stage's tables and views begin with, in any letter case.
            product: The set of workspaces that are served together. A client id is unique in it.
            schema: The schema in PostgreSQL. By default, the connection's own.
            time_zone: That of the stage's times which have none, such as Europe/Prague.
            common: Tables that are for every client, although a column looks like a client id.
        """

    def remove_output_stage(self, /) -> Outcome:
        """Stop distributing to the workspace, and free its client id. Its tables and model stay."""

    def sql_diff(self, /, *, incremental: bool = False, drop: bool = False) -> SqlDiff:
        """Give the statements that make the output stage match the logical model. None is run.

        No statement loses data, unless you ask for `drop`. A stage that is a project has no SQL, so
        what it lacks is said in words.

        Args:
            incremental: Give new tables the columns x__timestamp and x__deleted.
            drop: Also drop the columns that the model does not use, with their data.
        """

    def distribute(self, /, full: bool = False, *, engine: Engine | None = None) -> Distribution:
        """Load the workspace from its output stage: all datasets in one commit, or none.

        With no project open, or given a product, this loads all of a product's workspaces.

        Args:
            full: Load every dataset afresh, even where an incremental load would do.
            engine: A Dask client or a scheduler's address, whose workers then write the files.
        """

    def share_project(self, /, group: str | None = None) -> Outcome:
        """Let a Unix group own this project with you: its members can do in it all that you can.

        Args:
            group: A group that you are in. Leave it out to make the project private again.
        """

    def compact(self, /, table: TableName | None = None) -> Outcome:
        """Merge the small files that appends and upserts left, so that tables read faster.

        The rows and their order stay as they are, and no package becomes outdated. Versions that
        exist keep their own files.

        Args:
            table: One table. By default, all.
        """
