# Written by `make generate` from the commands' own functions. Do not edit it.

from datetime import timedelta

import polars as pl

from injectlab.arguments import Body, FilePath, Names, PackageName, ProjectName, TableName
from injectlab.commands.script_commands import Calls
from injectlab.engine import Engine
from injectlab.flows.distribution.commands import Distribution
from injectlab.maintenance.gc.survey import GRACE
from injectlab.results import Outcome, Results
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.verify import Verification

class RealmMethods:
    def projects(self, /) -> pl.DataFrame:
        """List the projects that you can open, each with its input and output packages."""

    def delete_project(
        self, /, name: ProjectName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a project and its data. Every consumer loses its tables too.

        Args:
            name: The project.
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.
        """

    def packages(self, /) -> pl.DataFrame:
        """List the latest version of each package that you may see."""

    def package(self, /, ref: PackageName) -> Package:
        """Look at a package. `package[table]` reads one of its tables with no project and no pin.

        Args:
            ref: The package, as name or name@3.
        """

    def search(self, /, text: Body) -> pl.DataFrame:
        """Find packages, tables and columns by their names, descriptions, labels, units and tags.

        It looks in the latest version of each package that you may see. Matches in names come first.

        Args:
            text: Words that must all occur, in any letter case. A word may name the package or the
                table to look in, also as in planes.tailnum.
        """

    def consumers(self, /, package: PackageName) -> pl.DataFrame:
        """List the projects that use a package, through compound packages too.

        Args:
            package: The package, or name@3 for the consumers of one version.
        """

    def verify_package(
        self, /, ref: PackageName, deep: bool = False, *, engine: Engine | None = None
    ) -> Verification:
        """Check that every table, column and join of a package has valid data.

        Args:
            ref: The package, as name or name@3.
            deep: Hash every file, which also finds damage that left its size and time stamp alone,
                and compute each derived column again to compare it with the stored values.
            engine: A Dask client or a scheduler's address, whose workers then check the files.
        """

    def add_memory_map(self, /, name: PackageName) -> Outcome:
        """Give a package's latest version, and all later ones, twins that kernels share in memory.

        Consumers change nothing. Twins take five to ten times the disk of the Parquet files.

        Args:
            name: The package.
        """

    def drop_memory_map(self, /, name: PackageName) -> Outcome:
        """Delete the twins of all a package's versions. Consumers go back to the Parquet files.

        Args:
            name: The package.
        """

    def delete_package(
        self, /, name: PackageName, force: bool = False, *, dry_run: bool = False
    ) -> Outcome:
        """Delete a package, so that nobody new can inject it. Pinned consumers go on reading.

        Args:
            name: The package.
            force: Do so even if it has consumers.
            dry_run: Only say what would happen.
        """

    def yank(self, /, ref: PackageName, reason: str) -> Outcome:
        """Withdraw a version. The one before is the latest again, and followers go back to it.

        Consumers that have pinned it go on reading it, and are told why they should not.

        Args:
            ref: The version, as name@3.
            reason: What is wrong with it.
        """

    def unyank(self, /, ref: PackageName) -> Outcome:
        """Offer a yanked version again.

        Args:
            ref: The version, as name@3.
        """

    def versions(self, /, name: PackageName) -> pl.DataFrame:
        """List a package's versions, oldest first.

        Args:
            name: The package.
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
        """

    def switch(
        self, /, container: PackageName, to: PackageName, *, dry_run: bool = False
    ) -> Package:
        """Point a container package at another package, atomically. The first switch creates it.

        Followers move when they next open their project, unless they would lose a table or their own
        work would break. Switching back is the rollback.

        Args:
            container: The stable name that consumers inject.
            to: The package that is to be live, as name or name@3.
            dry_run: Only say what would be published, and what it would break.
        """

    def run_script(self, /, calls: Calls, *, dry_run: bool = False) -> Results:
        """Run JSON calls in order, and return their results. All are checked before any runs.

        Only a script that has a destructive call needs --yes.

        Args:
            calls: A call or a list of calls: as JSON, a path, or the name of a saved script.
            dry_run: Only check the script, and say what it would do.
        """

    def sync(self, /) -> Outcome:
        """Sync all your projects, each after those whose packages it reads."""

    def scheduler(
        self,
        /,
        *,
        poll: timedelta = timedelta(seconds=5),
        workers: int = 4,
        duration: timedelta | None = None,
    ) -> Outcome:
        """Run the tasks and triggers of all your projects when they are due, until it is stopped.

        Several schedulers and syncs may run at once: only one of them starts each run.

        Args:
            poll: How often to look for due tasks and new versions.
            workers: How many projects may be worked on at once.
            duration: Stop after this long. By default, only when interrupted or terminated.
        """

    def tasks(self, /) -> pl.DataFrame:
        """List the tasks and triggers of all your projects."""

    def runs(self, /, name: str | None = None, last: int = 50) -> pl.DataFrame:
        """List the runs of tasks and pipelines in all your projects, newest first.

        Args:
            name: One task or pipeline. By default, all.
            last: How many runs to list.
        """

    def workspaces(self, /, product: str = "default") -> pl.DataFrame:
        """List the workspaces that you distribute to, each with its client id and output stage.

        Args:
            product: The set of workspaces.
        """

    def release_workspace(self, /, name: ProjectName, product: str = "default") -> Outcome:
        """Stop serving a workspace and free its client id, even if you can no longer open it.

        Args:
            name: The workspace.
            product: The set of workspaces that it is in.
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
        """

    def share_package(self, /, name: PackageName, share_with: Names) -> Outcome:
        """Change who may read a package, all its versions included. It takes effect at once.

        Packages that draw on it are narrowed too. Those whose files only their own owners can close
        are listed.

        Args:
            name: The package. A deleted one whose name is in use again goes by a version, as name@3.
            share_with: The users and @groups that may read it, or "*" for everyone in the realm.
        """

    def mount(self, /, path: FilePath) -> Outcome:
        """Say where another realm of the hub is mounted here, so that its packages are read in place.

        This is needed only where its folder has another path than it has for its own users.

        Args:
            path: The other realm's folder.
        """

    def realm_settings(
        self, /, *, memory_map: bool | None = None, cache: str | int | None = None
    ) -> Outcome:
        """Show the realm's settings or, as its administrator, change them.

        Args:
            memory_map: Whether new packages are memory-mapped, unless their authors say otherwise.
            cache: How much of an S3 hub's data each user keeps on the local disk, such as 20GB, or 0.
        """

    def gc(self, /, grace: timedelta = GRACE, dry_run: bool = False) -> Outcome:
        """Free the files of your own projects that nobody needs any more.

        It keeps each project's current state, each package's latest version, what a retention
        setting names and all that a pin reaches. It is safe to run while others work.

        Args:
            grace: Also keep what was still needed this long ago, for frames in live kernels.
            dry_run: Only say what would be freed.
        """

    def usage(self, /, grace: timedelta = GRACE) -> pl.DataFrame:
        """List who holds which bytes of the projects that you can open, and why.

        Each file counts in `bytes` once, under its firmest reason, so that column adds up to what is
        on the disk. `shared` is what a row needs besides, and an earlier row has counted.

        Args:
            grace: The grace period to assume, as for gc.
        """

    def retention(
        self, /, package: PackageName, versions: int | None = None, age: timedelta | None = None
    ) -> Outcome:
        """Show or set which versions of your package gc keeps even if nobody pins them.

        A setting that is left out stays as it is. At first, only the latest version is kept.

        Args:
            package: The package.
            versions: Keep this many of the latest versions.
            age: Also keep every version that is younger than this. Zero keeps none for its age.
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
        """Release a project's pins on a package, so that gc can free the versions after its grace.

        A consumer undoes its own `keep` this way. The package's owners can release any pin.

        Args:
            package: The package, or name@3 for the pins on one version.
            consumer: The project, as consumers lists it.
            force: Do so even if the project may still be reading. It loses the tables at a later gc.
            dry_run: Only say what would happen.
        """

    def doctor(self, /, *, deep: bool = True, dry_run: bool = False) -> Outcome:
        """Check the file system, permissions, records, pins and data, and mend what is safe to.

        It looks at the projects that you can open; root can open all. It is safe to run while others
        work, and never deletes data that a record names.

        Args:
            deep: Hash every data file, and compute each derived column again to compare it.
                Otherwise, hash only the files whose time stamp has changed.
            dry_run: Mend nothing.
        """

    def transfer_project(
        self, /, name: ProjectName, to: str, *, rename: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Give a project to another user, with its packages, its consumers and its own pins.

        No data is copied. Where users have their own Unix accounts, only root can do this.

        Args:
            name: The project, as owner/name.
            to: The new owner.
            rename: Its new name, if the new owner already has a project of this one.
            dry_run: Only say what would happen.
        """

    def backup(self, /, path: FilePath) -> Outcome:
        """Copy the whole realm, as it is at this moment, to a new folder. Others can go on working.

        Every file is hashed as it is copied. The folder appears only once it is complete.

        Args:
            path: A new or empty folder outside the realm.
        """

    def rejoin(self, /, location: FilePath | None = None) -> Outcome:
        """Have a restored realm take its original's place on their shared hub. Safe to repeat.

        It also serves where one project's folder was copied back from a backup.
        Versions that were made after the backup keep their numbers, and count as collected unless
        the backup has their files. Audiences and yanks stay as the hub has them.

        Args:
            location: The hub's folder or s3:// URL, if it is no longer where it was.
        """
