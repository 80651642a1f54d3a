"""Removing injected tables from a project, on request or because their source deleted them."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from injectlab.arguments import PackageName, TableName, may_break
from injectlab.errors import AccessError, RefusedError
from injectlab.notices import notify
from injectlab.results import Outcome, Preview
from injectlab.sharing.inject.attached import files_from, replace_files
from injectlab.sharing.packages.attachments import prune_attachments, tables_from
from injectlab.sharing.packages.contents import describe_contents
from injectlab.sharing.packages.impact import outputs_losing, unusable_attachments
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import AttachedFile, Input, PackageState, Pin
from injectlab.store.records.tables import Table
from injectlab.tables.derived.recompute import remainder
from injectlab.tables.derived_tables.update import readers_of, stop_following
from injectlab.tables.scan import removal
from injectlab.wording import quoted


@may_break
def detach_table(project: OpenProject, /, name: TableName, *, dry_run: bool = False) -> Outcome:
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

    def chosen(draft: Draft) -> list[Table]:
        table = draft.require(Table, name)
        if not table.package:
            raise RefusedError(f'Table "{name}" is local, not injected. %drop_table deletes it.')
        if table.via[0].staged:
            return [table]
        held = draft.require(Input, table.package.name)
        draft.put(replace(held, detached=(*held.detached, table.via[0].table_name)))
        if len(tables_from(draft, held.name)) == 1 and not files_from(draft, held.name):
            _forget(draft, held.name)
        return [table]

    def forget_query(draft: Draft) -> Outcome:
        draft.require(Derivation, name)
        summary = f'{"Would detach" if dry_run else "Detached"} "{name}" from its inputs.'
        return Outcome(summary, stop_following(draft, [name]))

    if project.state().get(Derivation, name):
        return project.change(forget_query, dry_run=dry_run)
    return _detach(project, chosen, dry_run)


@may_break
def detach_package(project: OpenProject, /, name: PackageName, *, dry_run: bool = False) -> Outcome:
    """Take out all that a package brought, and release its pin. Your own columns stay.

    Args:
        name: The injected package.
        dry_run: Only say what would happen.

    Returns:
        A summary, with notes on the columns that stay and on anything that breaks.

    Raises:
        NotFoundError: The package is not injected in this project.
    """
    return _detach(project, lambda draft: _forget(draft, draft.require(Input, name).name), dry_run)


@may_break
def detach_all_tables(project: OpenProject, /, *, dry_run: bool = False) -> Outcome:
    """Take out all that any package brought, and release the pins. Your own columns stay.

    Args:
        dry_run: Only say what would happen.

    Returns:
        A summary, with notes on the columns that stay and on anything that breaks.
    """

    def chosen(draft: Draft) -> list[Table]:
        return [table for name in draft.names(Input) for table in _forget(draft, name)]

    return _detach(project, chosen, dry_run)


def drop_deleted_tables(project: OpenProject, sources: Iterable[PackageState]) -> bool:
    """Drop the injected tables that their sources have deleted. Return whether there were any."""
    harmed = {each.id: each for each in sources if each.source_deleted or each.deleted_tables}
    if not harmed:
        return False
    is_due = any(
        any(map(harmed[pin.package.id].removal, pin.tables))
        for pin in project.state().all(Pin)
        if pin.package.id in harmed and not pin.released
    )
    for text in project.change(_remove_deleted) if is_due else ():
        notify(text)
    return is_due


def remove_deleted_table(draft: Draft, table: Table, reason: str) -> str:
    """Take out an injected table that its source has deleted. Return the notice."""
    if not table.via[0].staged:
        held = draft.require(Input, table.via[0].package.name)
        draft.put(replace(held, removed=held.removed | {table.name: reason}))
    said = f'Table "{table.name}" of {table.package} was removed: {reason}.'
    return " ".join([said, *take_out(draft, table)])


def _remove_deleted(draft: Draft) -> list[str]:
    notices = []
    for table in draft.all(Table):
        with suppress(AccessError):
            if table.package and (reason := removal(draft.realm, table)):
                notices.append(remove_deleted_table(draft, table, reason))
    for file in draft.all(AttachedFile):
        with suppress(AccessError):
            if reason := removal(draft.realm, file):
                draft.remove(AttachedFile, file.name)
                notices.append(f'File "{file.name}" of {file.package} was removed: {reason}.')
    prune_attachments(draft)
    return notices


def _detach(
    project: OpenProject, choose: Callable[[Draft], Sequence[Table]], dry_run: bool
) -> Outcome:
    def edit(draft: Draft) -> Outcome:
        already_broken = unusable_attachments(draft)
        had = draft.all(AttachedFile)
        tables = choose(draft)
        files = [file for file in had if not draft.get(AttachedFile, file.name)]
        is_read = any(readers_of(draft, table.name) for table in tables)
        notes = [note for table in tables for note in take_out(draft, table)]
        prune_attachments(draft)
        names = [table.name for table in tables]
        what = describe_contents(names, files) if tables or files else "0 tables"
        harms = [
            f"It breaks your {item}, which needs {cause}."
            for item, cause in unusable_attachments(draft).items()
            if item not in already_broken
        ]
        harms += outputs_losing(draft, [*tables, *files])
        if dry_run:
            return Preview(f"Would detach {what}.", notes + harms, harmless=not (harms or is_read))
        return Outcome(f"Detached {what}.", notes + harms)

    return project.change(edit, dry_run=dry_run)


def _forget(draft: Draft, package: str) -> list[Table]:
    """Remove a package's dependency, attachments and files, and return its tables."""
    draft.remove(Input, package)
    replace_files(draft, files_from(draft, package), [])
    for item in draft.attachments():
        if item.package == package:
            draft.remove(type(item), item.name)
    return tables_from(draft, package)


def take_out(draft: Draft, table: Table) -> list[str]:
    """Remove an injected table, but keep what the project derived from it. Return notes."""
    notes = stop_following(draft, readers_of(draft, table.name))
    if rest := remainder(draft, table):
        draft.put(rest)
        return [
            f'Your columns stay as the local table "{rest.name}": {quoted(rest.names)}.',
            *notes,
        ]
    draft.remove(Table, table.name)
    return notes
