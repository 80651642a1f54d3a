"""A package version, as users hold it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import polars as pl
from msgspec.structs import replace

from injectlab import display
from injectlab.arguments import Names
from injectlab.errors import InjectlabError, StorageError, not_found
from injectlab.failures import explained
from injectlab.notices import notify
from injectlab.results import Outcome, Receipt
from injectlab.sharing.access.audiences import describe_audience
from injectlab.sharing.packages.freshness import describe_lateness, late_since
from injectlab.sharing.packages.info import shown_info
from injectlab.sharing.packages.status import Inspector, Status, composition
from injectlab.sharing.packages.version_frames import VersionFrames
from injectlab.store.backends.request_cache import request_scope
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.attachments import Attachment, unpack
from injectlab.store.records.packages import (
    AttachedFile,
    Deprecation,
    Member,
    PackageInfo,
    PackageState,
    Version,
)
from injectlab.store.records.tables import Link, Table
from injectlab.tables.attached_files import file_listing, path_to_read
from injectlab.tables.export.duckdb_views import views_sql
from injectlab.tables.last_use import note_kept_use
from injectlab.tables.listing import column_listing, table_listing, with_preview
from injectlab.tables.scan import FileFinder, Scanner
from injectlab.wording import quoted

if TYPE_CHECKING:
    from injectlab.tables.profiling.profile import Profile
    from injectlab.tables.query.reports import Dashboard


class Package(Receipt):
    """One immutable version of a package. `package[table]` reads it with no project and no pin.

    Attributes:
        listed: Whether it is on the hub. One that came as a file may not be.
        news: The outcome of the command that returned this object, if any.
    """

    def __init__(self, realm: RealmStore, state: PackageState, record: Version) -> None:
        self.realm, self.state, self.record = realm, state, record
        self.ref = record.ref
        self.name = record.ref.name
        self.version = record.ref.version
        self.listed = True
        self.is_dry_run = False
        self.news: Outcome | None = None

    @property
    def status(self) -> str:
        """`online`, `outdated`, `invalid` or `unknown`, as of now."""
        return self.inspect().code

    @property
    def reason(self) -> str | None:
        """Why it is not online."""
        return self.inspect().reason

    @property
    def late_since(self) -> datetime | None:
        """When the package's next version was due, if it is late by its stated freshness."""
        return late_since(self.realm, self.state)

    @property
    def amended(self) -> datetime | None:
        """When an erasure last took rows out of it."""
        return self._reread().amended

    @property
    def composition(self) -> str:
        """`simple`, `compound` or `orphan`."""
        return composition(self.record, self.inspect())

    @property
    def source(self) -> str:
        return display_name(self.state.source, self.realm.user)

    @property
    def audience(self) -> str:
        """Who may read it, in words."""
        return describe_audience(self.state.audience, self.realm)

    @property
    def info(self) -> PackageInfo:
        return shown_info(self.realm, self.state, self.version).info

    @property
    def description(self) -> str | None:
        return self.info.description

    @property
    def licence(self) -> str | None:
        return self.info.licence

    @property
    def contact(self) -> str | None:
        return self.info.contact

    @property
    def deprecation(self) -> Deprecation | None:
        return shown_info(self.realm, self.state, self.version).deprecation

    @property
    def deprecated(self) -> str | None:
        """Why it is deprecated and what to use instead, if it is."""
        return str(deprecation) if (deprecation := self.deprecation) else None

    @property
    def readme(self) -> str | None:
        """Its README, in Markdown. A damaged one is left out, with a notice."""
        state = shown_info(self.realm, self.state, self.version).readme_of
        try:
            return self.realm.hub.readme(state)
        except StorageError:
            notify(f'The README of package "{state.name}" is damaged. Its owner can run %doctor.')
            return None

    @property
    def readme_html(self) -> str | None:
        """Its README as HTML that is safe to show."""
        from injectlab.safe_markdown import to_html  # Slow to import.

        return to_html(text) if (text := self.readme) else None

    @property
    def table_names(self) -> list[str]:
        return [table.name for table in self.record.tables]

    @property
    def file_names(self) -> list[str]:
        return [attached.name for attached in self.record.attached]

    def info_lines(self) -> list[str]:
        """A line each for its description, licence and contact, if it has them."""
        labelled = {"": self.description, "Licence: ": self.licence, "Contact: ": self.contact}
        return [label + text for label, text in labelled.items() if text]

    def inspect(self) -> Status:
        if self.is_dry_run:
            return Status("unknown", "a dry run publishes nothing")
        return Inspector(self.realm).status(self.ref)

    def tables(self) -> pl.DataFrame:
        """List its tables.

        Returns:
            One row per table, as in a project's `tables`.
        """
        return table_listing(self.realm, self.incoming())

    def columns(self, table: str) -> pl.DataFrame:
        """List a table's columns.

        Returns:
            One row per column, as in a project's `columns`.

        Raises:
            NotFoundError: The version has no such table.
        """
        return column_listing(self.realm, self.require(table))

    def profile_table(
        self, table: str, columns: Names | None = None, *, exact: bool = False
    ) -> "Profile":
        """Profile some or all of a table's columns. `exact` counts every distinct value.

        Returns:
            A profile, as a project's `profile_table` gives it.

        Raises:
            NotFoundError: The version has no such table or column.
        """
        from injectlab.tables.profiling.commands import profile_frame  # Slow to import.

        return profile_frame(table, self._frames()[table], columns, exact=exact)

    def duckdb_views(self) -> str:
        """Write SQL that makes a DuckDB view of each of its tables.

        Returns:
            The statements, as a project's `duckdb_views` gives them.
        """
        return views_sql(Scanner(self.realm, table) for table in self.tables_to_read())

    def query(self, /, sql: str, **parameters: Any) -> pl.LazyFrame:
        """Plan a SQL query over its tables and datasets, with a value for each `:name` in it.

        Returns:
            A LazyFrame, as a project's `query` gives it.

        Raises:
            NotFoundError: The query names a table that the version does not have.
            InputError: The SQL is not one valid query, or a parameter has no value.
        """
        return self._frames().query(sql, parameters)

    def report(self, name: str, /, **parameters: Any) -> "pl.LazyFrame | Dashboard":
        """Run one of its reports, with a value for each parameter.

        Returns:
            A LazyFrame or a dashboard, as a project's `report` gives it.

        Raises:
            NotFoundError: There is no such report or parameter.
            InputError: A parameter has no value.
        """
        from injectlab.tables.query.reports import run_report  # Slow to import.

        return run_report(self._frames(), name, parameters)

    def file(self, name: str) -> Path:
        """Get a path from which to read one of its attached files.

        Returns:
            A read-only local path, as a project's `attached_file` gives it.

        Raises:
            NotFoundError: The version has no such file, or its source has deleted it.
            StorageError: It is missing or damaged.
        """
        attached = self.require_file(name)
        with self._reading(attached):
            return path_to_read(FileFinder(self.realm, attached), attached)

    def attached_files(self) -> pl.DataFrame:
        """List its attached files.

        Returns:
            One row per file, as in a project's `attached_files`.
        """
        return file_listing(self.incoming_files())

    def attachments(self) -> list[Attachment]:
        """Its joins, reports and the like."""
        return list(unpack(self.record.attachments))

    def incoming(self) -> list[Table]:
        """Its tables as a consumer gets them: marked as injected, and linked to this version."""
        return [self._as_injected(table) for table in self._reread().tables]

    def tables_to_read(self) -> list[Table]:
        """Like `incoming`, and counts as a use of the version."""
        for table in (tables := self.incoming()):
            note_kept_use(self.realm, table)
        return tables

    def incoming_files(self) -> list[AttachedFile]:
        return list(map(self._file_as_injected, self.record.attached))

    def require_file(self, name: str) -> AttachedFile:
        for attached in self.record.attached:
            if attached.name == name:
                return self._file_as_injected(attached)
        has = f"It has {quoted(self.file_names) or 'none'}."
        raise not_found("file", name, self.file_names, where=f"package {self.ref}", next_step=has)

    def require(self, name: str) -> Table:
        for table in self._reread().tables:
            if table.name == name:
                return self._as_injected(table)
        has = f"It has {quoted(self.table_names)}."
        raise not_found("table", name, self.table_names, where=f"package {self.ref}", next_step=has)

    def __getitem__(self, name: str) -> pl.LazyFrame:
        table = self.require(name)
        with self._reading(table):
            return with_preview(Scanner(self.realm, table).frame(), self.realm, table)

    def __contains__(self, name: object) -> bool:
        return name in self.table_names

    def __str__(self) -> str:
        return str(self.ref)

    def __repr__(self) -> str:
        return str(self._repr_mimebundle_()["text/plain"])

    @request_scope()
    def _repr_mimebundle_(self, **_: object) -> display.Bundle:
        status = self.inspect()
        lines = [
            *([self.news.summary, *self.news.notes] if self.news else []),
            f"{status.code}{f' ({status.reason})' if status.reason else ''} · "
            f"{composition(self.record, status)} · from {self.source} · for {self.audience}",
            f"Late: {describe_lateness(due)}." if (due := self.late_since) else None,
            f"Amended by an erasure on {self.amended:%Y-%m-%d}." if self.amended else None,
            self.deprecated and f"Deprecated: {self.deprecated}",
            *self.info_lines(),
            self.record.message,
            ", ".join(f'{i.kind} "{i.name}"' for i in (*self.attachments(), *self.record.attached)),
        ]
        rows = self.tables().select("name", "rows", "columns", "key", "description")
        card = display.Card(f"Package {self.ref}", tuple(filter(None, lines)))
        bundle = display.draw(rows, card, types=False)
        if readme := None if self.news else self.readme:  # A command's result stays short.
            bundle["text/plain"] += "\n\n" + display.printable(readme)
            bundle["text/html"] += self.readme_html or ""
        return bundle

    @request_scope()
    def as_json(self) -> dict[str, object]:
        status = self.inspect()
        return {
            "name": self.name,
            "version": self.version,
            "status": status.code,
            "reason": status.reason,
            "late_since": self.late_since,
            "amended": self.amended,
            "composition": composition(self.record, status),
            "source": self.source,
            "owner": self.state.source.owner,
            "audience": self.state.audience,
            "description": self.description,
            "licence": self.licence,
            "contact": self.contact,
            "readme": self.readme,
            "deprecated": self.deprecated,
            "message": self.record.message,
            "tables": self.tables(),
            "files": self.attached_files(),
            "attachments": [{"kind": a.kind, "name": a.name} for a in self.attachments()],
            "news": self.news,
        }

    @contextmanager
    def _reading(self, member: Member) -> Iterator[None]:
        problem = f'{member.kind.capitalize()} "{member.name}" of {self.ref} cannot be read'
        try:
            with explained(problem, "Tell its owner."):
                yield
        except StorageError as error:
            if not self.state.is_collected(self.version):
                raise
            raise StorageError(
                f"{problem}: a clean-up collected the version, as nobody had pinned it. "
                f"%versions {self.name} lists those that are left."
            ) from error
        note_kept_use(self.realm, member)

    def _reread(self) -> Version:
        """The version's record, which an erasure may have amended since this object was made."""
        with suppress(InjectlabError):  # Reading a table says what is wrong.
            state = self.realm.hub.state_of(self.ref) if self.listed else None
            if state and state.erasure_count > self.state.erasure_count:
                self.state, self.record = state, self.realm.hub.version(self.ref)
        return self.record

    def _frames(self) -> VersionFrames:
        return VersionFrames(self.record, self.__getitem__)

    def _via(self, member: Member) -> tuple[Link, ...]:
        return Link(self.ref, self.state.source, member.id, member.name), *member.via

    def _file_as_injected(self, attached: AttachedFile) -> AttachedFile:
        return replace(attached, via=self._via(attached), data_home=None)

    def _as_injected(self, table: Table) -> Table:
        if table.via and self.listed:
            from injectlab.tables.amendments import follow_amendments  # Slow to import.

            table = follow_amendments(self.realm, table)
        parts = tuple(replace(part, injected=True) for part in table.parts)
        return replace(
            table.without_batches(),
            parts=parts,
            via=self._via(table),
            reading=None,
            data_home=None,
        )
