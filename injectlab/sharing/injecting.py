"""Injecting a package into a project."""

from dataclasses import dataclass
from typing import Annotated

from msgspec.structs import replace

from injectlab.arguments import Names, Role, TableNames, listed
from injectlab.errors import NotFoundError, RefusedError, not_found
from injectlab.results import Outcome
from injectlab.sharing.admission import admit
from injectlab.sharing.carrying import bring_attachments, tables_from
from injectlab.sharing.dependencies import package_change
from injectlab.sharing.moving import add_tables, move_pin
from injectlab.sharing.package import Package, find_package, parse_ref, pinned_package
from injectlab.sharing.publishing import ALL
from injectlab.sharing.status import Inspector
from injectlab.store.records.attachments import Report
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.store.transactions import Draft, OpenProject
from injectlab.wording import count, quoted


@dataclass(frozen=True)
class Request:
    """What a consumer asks of a package. None leaves a choice as it was."""

    tables: Names | None = None
    prefix: str | None = None
    follow: bool | None = None
    reports: Names | None = None
    metadata: bool | None = None
    source_name: str | None = None


def inject(
    project: OpenProject,
    /,
    ref: Annotated[str | Package, Role.PACKAGE],
    tables: TableNames | None = None,
    prefix: str | None = None,
    follow: bool | None = None,
    *,
    reports: Names | None = None,
    metadata: bool | None = None,
    source_name: str | None = None,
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
        metadata: Whether to show the source's descriptions, labels, units, formats and tags.
        source_name: What to show as the tables' source.
    """
    name, number = parse_ref(ref)
    request = Request(tables, prefix, follow, reports, metadata, source_name)

    def edit(draft: Draft) -> Outcome:
        held = draft.get(Input, name)
        if held and held.listed and number in (None, held.ref.version):
            package = pinned_package(draft.realm, held.ref)
        else:
            package = find_package(draft.realm, ref)
            if not package.state.listed:
                raise NotFoundError(
                    f'Package "{name}" was not pushed to the hub. Inject it from its package file.'
                )
        return take(draft, package, request, by_number=number is not None)

    return project.change(edit)


def take(draft: Draft, package: Package, request: Request, *, by_number: bool) -> Outcome:
    """Put the package's tables in the draft, moving those that it has at another version."""
    before = draft.get(Input, package.name)
    notes: list[str] = []
    if before and before.ref != package.ref:
        if request.prefix not in (None, before.prefix):
            raise RefusedError(
                f"This project has {before.ref}, and can pin only one version of a package. Leave "
                f"out the prefix to move to {package.ref}, or read it with %package {package.ref}."
            )
        notes += [f"Moved from {before.ref}.", *move_pin(draft, before, package, by_number=True)]

    held = _requested(draft.get(Input, package.name) or Input(package.name, package.ref), request)
    wanted = _wanted(package, held, request)
    new_prefix = before is not None and held.prefix != before.prefix
    present = {
        table.via[0].table_name: table.name
        for table in tables_from(draft, package.name)
        if not new_prefix or table.name == held.prefix + table.via[0].table_name
    }
    missing = [table for table in wanted if table.name not in present]
    if missing or not before:
        admit(draft, package, missing, by_number=by_number)
    added = add_tables(draft, missing, held.prefix)
    names = [present.get(table.name) or held.prefix + table.name for table in wanted]
    taken = {table.name for table in wanted}
    held = replace(held, detached=tuple(name for name in held.detached if name not in taken))
    draft.put(held)
    bring_attachments(draft, held, package.attachments())

    if reason := package_change(draft.realm, held, Inspector(draft.realm)).reason:
        notes.append(f"Note: {reason}.")
    verb = "Kept" if before and before.ref == package.ref and not added else "Injected"
    summary = f"{verb} {package.ref}: {count(len(names), 'table')} ({quoted(names)})."
    return Outcome(summary, notes, tables=names)


def _is_all(names: Names | None) -> bool:
    return names is None or listed(names) == (ALL,)


def _requested(held: Input, request: Request) -> Input:
    given = {
        field: value
        for field in ("prefix", "follow", "metadata", "source_name")
        if (value := getattr(request, field)) is not None
    }
    if request.reports is not None:
        given["reports"] = None if _is_all(request.reports) else listed(request.reports)
    everything = held.everything or _is_all(request.tables)
    return replace(held, everything=everything, forgotten=False, **given)


def _wanted(package: Package, held: Input, request: Request) -> list[Table]:
    offered = [item.name for item in package.attachments() if isinstance(item, Report)]
    for name in () if _is_all(request.reports) else listed(request.reports):
        if name not in offered:
            raise not_found("report", name, offered, where=f"package {package.ref}")
    if _is_all(request.tables):
        return [t for t in package.incoming() if held.prefix + t.name not in held.removed]
    return [package.require(name) for name in listed(request.tables)]
