# Written by `make generate` from the commands' own functions. Do not edit it.

from datetime import timedelta
from pathlib import Path
from typing import Annotated, Any

import polars as pl

from injectlab.arguments import Body, FilePath, Names, PackageName, ProjectName, Role, TableName
from injectlab.commands.script_commands import Calls
from injectlab.engine import Engine
from injectlab.flows.distribution.commands import Distribution
from injectlab.maintenance.gc.survey import GRACE
from injectlab.results import Outcome, Results
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.verify import Verification
from injectlab.tables.profiling.profile import Profile
from injectlab.tables.query.reports import Dashboard

class RealmMethods:
    def projects(self, /) -> pl.DataFrame:
        """List the projects that you can open, each with its input and output packages.

        Returns:
            One row per project, with its owner, role, number of tables, packages and last change.
        """

    def delete_project(
        self, /, name: ProjectName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a project and its data. Every consumer loses its tables too.

        Args:
            name: The project.
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.

        Returns:
            A summary. Its `details` list the consumers that are affected.

        Raises:
            NotFoundError: There is no such project.
            AccessError: The project is not yours.
            RefusedError: The project is locked, or it has consumers and `force` is not set.
        """

    def profile_table(
        self,
        /,
        table: TableName,
        columns: Names | None = None,
        *,
        package: PackageName | None = None,
        exact: bool = False,
    ) -> Profile:
        """Profile the columns of a table in any version of a package.

        Args:
            table: One of the package's tables.
            columns: The columns to profile. By default, all.
            package: The package, as name or name@3.
            exact: Count distinct values exactly, however many there are.

        Returns:
            A profile, as a project's `profile_table` gives it.

        Raises:
            NotFoundError: There is no such package, version, table or column.
            AccessError: The package is not shared with you.
            InputError: No package is named.
        """

    def packages(self, /, pattern: str = "*") -> pl.DataFrame:
        """List the latest version of each package that you may see.

        Args:
            pattern: Only the names that match, such as */hw1. `*` is any text, and `?` one character.

        Returns:
            One row per package, with its version, status, source, number of consumers and size.
            `late_since` is when its next version was due, if that time has passed. `deprecated` has the
            reason, and what to use instead.

        Examples:
            >>> realm.packages().select("name", "version", "status", "source").rows()
            [('retail_core', 1, 'online', 'retail')]
        """

    def package(self, /, ref: PackageName) -> Package:
        """Look at a package. `package[table]` reads one of its tables with no project and no pin.

        Args:
            ref: The package, as name or name@3. A date, as in name@2026-03-01, names the version that
                was the latest at the end of that day in UTC, wherever a version can be named.

        Returns:
            That version, or the latest one if `ref` has no version.

        Raises:
            NotFoundError: There is no such package or version.
            AccessError: The package is not shared with you.
        """

    def search(self, /, text: Body) -> pl.DataFrame:
        """Find packages, tables and columns by their names, descriptions, labels, units and tags.

        It looks in the latest version of each package that you may see, and in its README, licence,
        contact and the names of its attached files. Matches in names come first.

        Args:
            text: Words that must all occur, in any letter case. A word may name the package or the
                table to look in, also as in planes.tailnum.

        Returns:
            One row per match: its kind, package, version, table or file, column and description.

        Raises:
            InputError: `text` is empty.

        Examples:
            >>> realm.search("price").select("package", "table", "column").rows()
            [('retail_core', 'sales', 'price')]
        """

    def describe_package(
        self,
        /,
        name: PackageName,
        description: str | None = None,
        *,
        readme: Body | None = None,
        licence: str | None = None,
        contact: str | None = None,
    ) -> Outcome:
        """Say what a package is. Its audience sees that at once, for every version, and can search it.

        What you omit stays as it is, and an empty text removes it. The README may have 100,000
        characters, and each of the others 500.

        Args:
            name: The package.
            description: A sentence or two, for listings.
            readme: A longer text in Markdown. HTML in it stays text, and images become links.
            licence: The terms of use, such as CC-BY-4.0.
            contact: Whom to ask about it.

        Returns:
            A confirmation.

        Raises:
            InputError: A text is too long, none is given, `readme` is only a file's name, or `name`
                has a version.
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.

        Examples:
            >>> _ = realm.describe_package("retail_core", "Till receipts.", licence="CC-BY-4.0")
            >>> realm.package("retail_core").description
            'Till receipts.'
        """

    def deprecate(
        self, /, name: PackageName, reason: str, use: PackageName | None = None
    ) -> Outcome:
        """Tell a package's consumers to move on. It stops nothing, and the status stays as it is.

        They are told when they inject it or open their project, and in `deps` and `packages`.

        Args:
            name: The package.
            reason: Why, in up to 500 characters.
            use: The package to use instead.

        Returns:
            What consumers are told.

        Raises:
            InputError: `reason` is empty or too long, `name` has a version, or `use` is not the name of
                another package.
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.
        """

    def undeprecate(self, /, name: PackageName) -> Outcome:
        """Take back a package's deprecation.

        Args:
            name: The package.

        Returns:
            A confirmation.

        Raises:
            InputError: `name` has a version.
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.
        """

    def consumers(self, /, package: PackageName) -> pl.DataFrame:
        """List the projects that use a package, through compound packages too.

        Args:
            package: The package, or name@3 for the consumers of one version.

        Returns:
            One row per pin: the project, its owner, the pinned version, and the compound package that
            it comes through, if any. A container is listed as `NAME (container)`. `last_used` is when
            the project last read a table or a file of the package, to within an hour. Each user
            who has read it through Delta Sharing has a row too, with the project `(Delta Sharing)`.

        Raises:
            NotFoundError: There is no such package.
            AccessError: The package is not shared with you.

        Examples:
            >>> _ = forecast.inject("retail_core")
            >>> realm.consumers("retail_core").select("project", "version").rows()
            [('forecast', 1)]
        """

    def duckdb_views(self, /, package: PackageName | None = None) -> str:
        """Write SQL that makes a DuckDB view of each table of a package version.

        Args:
            package: The package, as name or name@3.

        Returns:
            A CREATE OR REPLACE VIEW statement for each table.

        Raises:
            NotFoundError: There is no such package or version.
            AccessError: The package is not shared with you.
            InputError: No package is named.
        """

    def attached_file(self, /, name: str, package: PackageName | None = None) -> Path:
        """Get a path from which to read an attached file of any version of a package.

        Args:
            name: The attached file.
            package: The package, as name or name@3.

        Returns:
            A read-only local path that ends in the file's name and suffix.

        Raises:
            NotFoundError: There is no such package, version or file.
            AccessError: The package is not shared with you.
            InputError: No package is named.
            StorageError: The file is missing or damaged.
        """

    def verify_package(
        self, /, ref: PackageName, deep: bool = False, *, engine: Engine | None = None
    ) -> Verification:
        """Check that every table, column, file and join of a package has valid data.

        Args:
            ref: The package, as name or name@3.
            deep: Hash every file, which also finds damage that left its size and time stamp alone,
                and compute each derived column again to compare it with the stored values.
            engine: A Dask client or a scheduler's address, whose workers then check the files.

        Returns:
            A result whose `ok` says whether all is well, and whose `problems` lists what is not.

        Raises:
            NotFoundError: There is no such package or version.
        """

    def add_memory_map(self, /, name: PackageName) -> Outcome:
        """Memory-map a package, so that all kernels on a host share one copy of its data.

        The latest version and all later ones get Arrow caches, which take five to ten times the disk
        space of the Parquet files. Consumers need not change anything.

        Args:
            name: The package.

        Returns:
            A summary, with the size written and a note for each table that cannot be mapped.

        Raises:
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: The disk is too full, or the source project is deleted or in another realm.
        """

    def drop_memory_map(self, /, name: PackageName) -> Outcome:
        """Delete the Arrow caches of a package. Consumers go back to the Parquet files.

        Args:
            name: The package.

        Returns:
            A summary, with the disk space freed.

        Raises:
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.
        """

    def delete_package(
        self, /, name: PackageName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a package, so that nobody new can inject it. Pinned consumers go on reading.

        On a hub service you can also delete your package of another realm, such as a lost one. Its
        data is then deleted from the hub too, and every consumer loses its tables.

        Args:
            name: The package.
            force: Do so even if it has consumers, or is of another realm.
            dry_run: Only say what would happen.

        Returns:
            A summary. Its `details` list the consumers that are affected.

        Raises:
            NotFoundError: There is no such package.
            AccessError: The package's source project is not yours.
            RefusedError: It has consumers or is of another realm, and `force` is not set. Or it is of
                another realm, and the hub is not a hub service.
        """

    def yank(self, /, ref: PackageName, reason: str) -> Outcome:
        """Withdraw a version. The one before is the latest again, and followers go back to it.

        Consumers that have pinned it can still read it. They are shown the reason.

        Args:
            ref: The version, as name@3.
            reason: What is wrong with it.

        Returns:
            A summary that names the latest version now. Its `details` list the yanked one's consumers.

        Raises:
            InputError: `ref` has no version, or `reason` is empty.
            NotFoundError: There is no such package or version.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.
        """

    def unyank(self, /, ref: PackageName) -> Outcome:
        """Offer a yanked version again.

        Args:
            ref: The version, as name@3.

        Returns:
            A summary that names the latest version now.

        Raises:
            InputError: `ref` has no version.
            NotFoundError: There is no such package or version.
            AccessError: The package's source project is not yours.
            RefusedError: The source project is deleted, or is in another realm.
        """

    def versions(self, /, name: PackageName) -> pl.DataFrame:
        """List a package's versions, oldest first.

        Args:
            name: The package.

        Returns:
            One row per version, with its author, message, size, number of consumers, and whether it is
            the latest, yanked or collected. `amended` is when an erasure last changed it.

        Raises:
            NotFoundError: There is no such package.
            AccessError: The package is not shared with you.
        """

    def package_query(
        self, ref: PackageName, sql: Body, /, **parameters: Annotated[Any, Role.VALUE]
    ) -> pl.LazyFrame:
        """Plan a SQL query over any version of a package, with no project and no pin.

        Args:
            ref: The package, as name, name@3 or name@2026-03-01.
            sql: A SELECT over its tables and datasets.
            parameters: A value for each `:name` in the query.

        Returns:
            A LazyFrame, as `package.query` gives it.

        Raises:
            NotFoundError: There is no such package, version or table.
            AccessError: The package is not shared with you.
            InputError: The SQL is not one valid query, or a parameter has no value.
            StorageError: The version's data was collected, or is damaged.

        Examples:
            >>> realm.package_query("retail_core@1", "SELECT sum(qty) FROM sales").collect().item()
            13
        """

    def package_report(
        self, ref: PackageName, name: str, /, **parameters: Annotated[Any, Role.VALUE]
    ) -> pl.LazyFrame | Dashboard:
        """Run a report as any version of a package has it, with no project and no pin.

        Args:
            ref: The package, as name, name@3 or name@2026-03-01.
            name: The report, template, dataset or dashboard.
            parameters: A value for each of its parameters.

        Returns:
            A LazyFrame or a dashboard, as `package.report` gives it.

        Raises:
            NotFoundError: There is no such package, version, report or parameter.
            AccessError: The package is not shared with you.
            InputError: A parameter has no value.
            StorageError: The version's data was collected, or is damaged.
        """

    def diff(
        self,
        /,
        old: PackageName,
        new: PackageName,
        *,
        table: TableName | None = None,
        key: Names | None = None,
    ) -> pl.DataFrame | pl.LazyFrame:
        """List how two versions differ in tables, columns, types, row counts and, by key, rows.

        Args:
            old: A version, as name@8.
            new: Another version, of the same package or of another.
            table: Give the rows of this table that differ, with old and new values, instead.
            key: The columns to match rows by, where a table has no key of its own.

        Returns:
            One row per difference, attached files included. With `table`, a lazy frame of the added,
            removed and changed rows.

        Raises:
            NotFoundError: There is no such package, version or table.
            InputError: `table` has no key and `key` is not given, or `key` is not unique.
            RefusedError: `table` is derived, and has not been computed again since an erasure.
        """

    def switch(
        self, /, container: PackageName, to: PackageName, *, dry_run: bool = False
    ) -> Package:
        """Point a container package at another package, atomically. The first switch creates it.

        Followers move when they next open their project, unless they would lose a table or their own
        work would break. Switching back is the rollback.

        Args:
            container: The stable name that consumers inject, such as live or alice/live.
            to: The package that is to be live, as name or name@3.
            dry_run: Only say what would be published, and what it would break.

        Returns:
            The container's new version, or its latest one if it already points at `to`.

        Raises:
            NotFoundError: There is no package or version `to`.
            RefusedError: `container` is an ordinary package or a name that is reserved for another
                user, or `to` is invalid, yanked or built on the container.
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

    def sync(self, /) -> Outcome:
        """Sync all your projects, each after those whose packages it reads.

        To move injected tables to a newer version, use `refresh`. To review changes in a source or a
        package, use `synchronize`.

        Returns:
            An outcome with a note for each step. `ok` is false if any step failed.
        """

    def scheduler(
        self,
        /,
        *,
        poll: timedelta = timedelta(seconds=5),
        workers: int = 4,
        duration: timedelta | None = None,
    ) -> Outcome:
        """Run the tasks and triggers of all your projects when they are due, until it is stopped.

        Several schedulers and syncs may run at once: only one of them starts each run. It also
        sends your alerts.

        Args:
            poll: How often to look for due tasks and new versions.
            workers: How many projects may be worked on at once.
            duration: Stop after this long. By default, only when interrupted or terminated.

        Returns:
            An outcome that counts the runs and the failures.

        Raises:
            InputError: `workers` is less than 1.
        """

    def tasks(self, /) -> pl.DataFrame:
        """List the tasks and triggers of all your projects.

        Returns:
            One row per task, with its command, its schedule and the status of its last run.
        """

    def runs(self, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
        """List the runs of tasks and pipelines in all your projects, newest first.

        Args:
            name: One task or pipeline. By default, all.
            last: How many runs to list.

        Returns:
            One row per run, with its cause, status, start, duration and message.
        """

    def problems(self, /) -> pl.DataFrame:
        """List the failures and the late packages of all the projects that you can open.

        Returns:
            One row per problem, with its project, kind, name, time, summary and reason.
        """

    def workspaces(self, /, product: str = "default") -> pl.DataFrame:
        """List the workspaces that you distribute to, each with its client id and output stage.

        Args:
            product: The set of workspaces.

        Returns:
            One row per workspace, with its client id, stage, prefix and time zone.
        """

    def release_workspace(self, /, name: ProjectName, product: str = "default") -> Outcome:
        """Stop serving a workspace and free its client id, even if you can no longer open it.

        Args:
            name: The workspace.
            product: The set of workspaces that it is in.

        Returns:
            An outcome that confirms the change.

        Raises:
            NotFoundError: You serve no such workspace in the product.
        """

    def distribute(
        self, /, product: str = "default", engine: Engine | None = None, full: bool = False
    ) -> Distribution:
        """Load all of a product's workspaces, reading each stage table once.

        A workspace that fails stays as it was, and does not stop the others.

        Args:
            product: The workspaces whose output stage you set with this product.
            engine: A Dask client or a scheduler's address, whose workers then write the files.
            full: Load every dataset afresh, even where an incremental load would do.

        Returns:
            A `Distribution` with each workspace's status. `ok` is false if any of them failed.

        Raises:
            NotFoundError: You have no workspace in the product.
        """

    def share_package(self, /, name: PackageName, share_with: Names) -> Outcome:
        """Change who may read a package, all its versions included. It takes effect at once.

        Packages that draw on it are narrowed too. Those whose files only their own owners can close
        are listed.

        Args:
            name: The package. A deleted one whose name is in use again goes by a version, as name@3.
            share_with: The users and @groups that may read it, or "*" for everyone in the realm.

        Returns:
            The new audience. Its `details` list the derived packages that are still open more widely.

        Raises:
            NotFoundError: The package or its source project does not exist.
            InputError: A name is not a user or group.
            AccessError: The package's source project is not yours.
            RefusedError: The audience cannot be enforced, or is wider than that of the data's origin.
        """

    def mount(self, /, path: FilePath) -> Outcome:
        """Say where another realm of the hub is mounted here, so that its packages are read in place.

        This is needed only where its folder has another path than it has for its own users.

        Args:
            path: The other realm's folder.

        Returns:
            A confirmation that names the other realm.

        Raises:
            AccessError: You are not this realm's administrator.
            NotFoundError: There is no realm at `path`.
            RefusedError: That realm does not share a hub folder with this one.
        """

    def realm_settings(
        self,
        /,
        *,
        memory_map: bool | None = None,
        cache: str | int | None = None,
        share_with: Names | None = None,
    ) -> Outcome:
        """Show the realm's settings or, as its administrator, change them.

        Args:
            memory_map: Whether new packages are memory-mapped, unless their authors say otherwise.
            cache: How much of a remote hub's data each user keeps on the disk, such as 20GB, or 0.
            share_with: The users and groups that may read a new package, unless its author says
                otherwise, or "*" for everyone in the realm. Existing packages keep their audiences.

        Returns:
            The settings after any change, one per line.

        Raises:
            AccessError: You change a setting, but are not the realm's administrator.
            InputError: `cache` is not a size, or a name in `share_with` is not a user or group.
            RefusedError: `cache` is given but the hub is a folder, or `share_with` cannot be enforced.
        """

    def write_sharing_profile(
        self, /, path: FilePath, *, expires: timedelta | None = None
    ) -> Outcome:
        """Write the file with which pandas, Spark, R or Power BI read packages by Delta Sharing.

        The file holds a token of yours, so only you can read it. Under JupyterHub that is a new token,
        which opens nothing but the hub service. Otherwise it is the one in INJECTLAB_TOKEN.

        Args:
            path: The file, such as lab.share. An earlier profile there is replaced.
            expires: How long a new JupyterHub token lasts, such as 30d. The default is 90d.

        Returns:
            A confirmation, with the form of a table's address.

        Raises:
            RefusedError: The realm's hub is not a hub service, the service gives an http address
                in place of its https one, or another kind of file is at `path`.
            AccessError: JupyterHub does not let your server make tokens.
            InputError: The file cannot be written, or `expires` is given and no new token is made.
        """

    def gc(self, /, grace: timedelta = GRACE, dry_run: bool = False) -> Outcome:
        """Free the files of your own projects that nobody needs any more.

        It keeps each project's current state, each package's latest version, the versions that
        `retention` keeps and everything that is pinned. It is safe to run while others work.

        Args:
            grace: How long to keep a file after it was last needed, as a kernel may still read it.
            dry_run: Only say what would be freed.

        Returns:
            An outcome whose `details` list the files, bytes and versions freed in each project.

        Raises:
            InputError: `grace` is negative.
            RefusedError: The realm is a copy, or a project is older than what the hub knows of it.
            StorageError: A pin or a record cannot be read, so gc cannot tell what it protects.
        """

    def usage(self, /, grace: timedelta = GRACE) -> pl.DataFrame:
        """Show what uses the disk space of the projects that you can open, and why it is kept.

        Each file counts once in `bytes`, under its strongest reason, so that column adds up to the
        space on disk. `shared` is the size of the files that a row also needs but an earlier row has
        counted.

        Args:
            grace: The grace period to assume, as for gc.

        Returns:
            A frame with the columns project, owner, why, what, held_by, files, bytes and shared.

        Raises:
            InputError: `grace` is negative.
            StorageError: A pin or a record cannot be read.
        """

    def retention(
        self, /, package: PackageName, versions: int | None = None, age: timedelta | None = None
    ) -> Outcome:
        """Show or set which versions of your package gc keeps even if nobody pins them.

        Settings that you omit keep their values. By default, only the latest version is kept.

        Args:
            package: The package.
            versions: Keep this many of the latest versions.
            age: Also keep every version that is younger than this. Zero turns this off.

        Returns:
            An outcome that states the settings now in force.

        Raises:
            InputError: `versions` is less than 1, or `age` is negative.
            NotFoundError: There is no such package.
            AccessError: The package is not yours.
            RefusedError: Its source project is gone, or is in another realm.
        """

    def unpin(
        self,
        /,
        package: PackageName,
        consumer: ProjectName,
        force: bool = False,
        *,
        dry_run: bool = False,
    ) -> Outcome:
        """Release a project's pins on a package, so that gc can free the versions.

        A consumer can use this to undo its own `keep`. The package's owners can release any pin.

        Args:
            package: The package, or name@3 for the pins on one version.
            consumer: The project, as consumers lists it.
            force: Do so even if the project may still be reading. It loses the tables at a later gc.
            dry_run: Only say what would happen.

        Returns:
            An outcome whose `details` list the pins, as `consumers` does.

        Raises:
            NotFoundError: There is no such package, or the project has no pin on it.
            AccessError: The project needs the pin, and you do not own the package.
            RefusedError: The project may still be reading, and `force` is not set.
        """

    def doctor(self, /, *, deep: bool = True, dry_run: bool = False) -> Outcome:
        """Check the file system, permissions, erasures, records, pins and data, and repair what it can.

        It checks the projects that you can open; root can open all. It is safe to run while others
        work, and never deletes data that a record refers to.

        Args:
            deep: Hash every data file, and compute each derived column again to compare it.
                Otherwise, hash only the files whose time stamp has changed.
            dry_run: Only report the problems.

        Returns:
            An outcome that is `ok` if no problem remains. Its `details` have a row for each problem,
            with the columns check, subject, problem, mended and next_step.
        """

    def transfer_project(
        self, /, name: ProjectName, to: str, *, rename: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Give a project to another user, with its packages, its consumers and its own pins.

        No data is copied. Where users have their own Unix accounts, only root can do this. To load
        tables from a source into a project, use `transfer` instead.

        Args:
            name: The project, as owner/name.
            to: The new owner.
            rename: Its new name, if the new owner already has a project with this name.
            dry_run: Only say what would happen.

        Returns:
            An outcome whose notes say which groups and packages the new owner has no access to.

        Raises:
            AccessError: The caller is not root, or the account that all the realm's users share.
            NotFoundError: There is no such project.
            InputError: `to` is not a user, or `rename` is not a valid name.
            RefusedError: The new owner has a project of that name, is not in the realm's group, or may
                not read data that the project derived from a package. Also if another transfer of the
                project is unfinished, or `rename` is given for a container's project, or the
                project has published under a name such as alice/hw1.
        """

    def backup(self, /, path: FilePath) -> Outcome:
        """Copy the whole realm, as it is now, to a new folder. Others can go on working.

        Every file is hashed as it is copied. The folder appears only once it is complete. Use `restore`
        to make a working realm from it.

        Args:
            path: A new or empty folder outside the realm.

        Returns:
            An outcome with the size of the copy. If a data file was missing or damaged, the outcome is
            not `ok` and its notes name the file.

        Raises:
            AccessError: The caller is not root, or the account that all the realm's users share.
            InputError: `path` is inside the realm, or is a link or a mount point.
            RefusedError: `path` exists and is not an empty folder, or the realm has nothing to back up.
        """

    def rejoin(self, /, location: FilePath | None = None) -> Outcome:
        """Put a restored realm in its original's place on their shared hub. Safe to repeat.

        Also use it after copying one project's folder back from a backup. Versions made after the
        backup keep their numbers, and count as collected unless the backup has their files. Audiences
        and yanks stay as the hub has them. Rows that were erased from a version since are erased again.

        Args:
            location: The hub's folder or URL, if it is no longer where it was.

        Returns:
            An outcome whose notes name the lost versions and the projects that need a refresh.

        Raises:
            AccessError: The caller is not root, or the account that all the realm's users share.
            UnreachableError: The realm's hub is not at that location.
            RefusedError: The original realm is still there, or a package was published both in the
                restored realm and on the hub.
        """
