"""What stops a version from being published, and what its author is warned of."""

from collections.abc import Sequence

import polars as pl

from injectlab.errors import RefusedError
from injectlab.notices import notify
from injectlab.progress import collect
from injectlab.sharing.packages.breaking_changes import find_breaking_changes
from injectlab.sharing.packages.outputs import own_version
from injectlab.sharing.packages.status import Inspector
from injectlab.store.log.transactions import Draft
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import now
from injectlab.store.records.checks import Check, FailedChecks
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Member, Output, PackageState, Version
from injectlab.store.records.tables import Table
from injectlab.tables.checks import failures
from injectlab.tables.columns import col
from injectlab.tables.scan import file_finder, scan
from injectlab.wording import quoted


class FailedChecksError(Exception):
    """The cause of a refusal to publish, with the record that `problems` lists."""

    def __init__(self, record: FailedChecks) -> None:
        super().__init__(*record.reasons)
        self.record = record


def refuse_datasets(draft: Draft, tables: Sequence[str]) -> None:
    for name in tables:
        if not draft.get(Table, name) and (report := draft.get(Report, name)) and report.dataset:
            raise RefusedError(
                f'"{name}" is a saved dataset, which has no rows of its own. Nothing was '
                "published. To share just its rows and columns, store them with %derive_table "
                f"under another name, and publish that table. Its query: {report.sql}"
            )


def refuse_stale(output: Output, tables: Sequence[Table]) -> None:
    if stale := [table.name for table in tables if table.stale]:
        raise RefusedError(
            f'Package "{output.state.name}" was not published: derived table {quoted(stale)} is '
            f"stale. Bring it up to date with %refresh {stale[0]}, or leave it out."
        )


def _refuse_hidden_categories(draft: Draft, state: PackageState, version: Version) -> None:
    """An Enum type lists all its categories, so a slice's would tell of rows that it left out."""
    derived = [table for table in version.tables if draft.get(Derivation, table.name)]
    public = {c.type for table in version.tables if table not in derived for c in table.columns}
    for table in derived:
        for column in (c for c in table.columns if "Enum(" in c.type and c.type not in public):
            values = collect(scan(draft.project, table).select(col(column.name).unique()))
            dtype, used = values.dtypes[0], values.to_series().count()
            if not isinstance(dtype, pl.Enum) or used < len(dtype.categories):
                raise RefusedError(
                    f'Package "{state.name}" was not published: the Enum type of column '
                    f'"{column.name}" in derived table "{table.name}" would show categories that '
                    "are not in its rows. Cast it to TEXT in the query."
                )


def run_checks(
    draft: Draft, state: PackageState, tables: Sequence[Table], waived: Sequence[str]
) -> None:
    for name in waived:
        draft.require(Check, name)
    names = {table.name for table in tables}
    if due := [c for c in draft.all(Check) if c.table in names and c.name not in waived]:
        latest = latest_version(draft, state)
        previous = latest.tables if latest else ()
        if lines := {c.name: line for c in due for line in failures(draft, [c], previous)}:
            raise RefusedError(
                f'Package "{state.name}" was not published.\n  '
                + "\n  ".join(lines.values())
                + "\n"
                "Correct the data, or waive the check by its name."
            ) from FailedChecksError(FailedChecks(state.name, now(), lines))


def validate_version(
    draft: Draft, state: PackageState, version: Version, members: Sequence[Member]
) -> list[str]:
    """Refuse a version that must not be published. Return warnings for its author."""
    for member in members:
        if member.data_home:
            raise RefusedError(
                f'The data of {member.kind} "{member.name}" is outside this realm, so it cannot be '
                "packaged. Leave it out, or inject a package file that holds its data."
            )
        file_finder(draft.realm, member, draft.project.ref).paths()
    _refuse_hidden_categories(draft, state, version)
    for number, reason in state.yanked.items():
        is_recent = number > (state.latest or 0)
        if is_recent and draft.realm.hub.version(state.ref(number)).content == version.content:
            raise RefusedError(
                f"This is the same content as {state.ref(number)}, which was yanked: {reason}. "
                "Nothing was published. Correct the data first, or use %unyank."
            )
    inspector = Inspector(draft.realm)
    notes = [
        f"It is an orphan and cannot be injected by name: {ref} is invalid ({status.reason})."
        for ref in version.upstream
        if (status := inspector.status(ref)).code == "invalid"
    ]
    if breaks := find_breaking_changes(draft.realm.hub, state, version, draft.realm.user):
        text = f"{version.ref} would break, once they move to it:\n  " + "\n  ".join(breaks)
        draft.once(text, lambda: notify(text))
        notes += [f"Breaks {line}." for line in breaks]
    return notes


def latest_version(draft: Draft, state: PackageState) -> Version | None:
    return own_version(draft.realm, draft, state.ref(state.latest)) if state.latest else None
