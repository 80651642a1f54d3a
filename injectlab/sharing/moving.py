"""Placing a package's tables in a project, and moving them to another version together."""

from collections.abc import Sequence

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.admission import admit
from injectlab.sharing.breakage import broken, successor
from injectlab.sharing.carrying import bring_attachments, tables_from
from injectlab.sharing.package import Package, pinned_package
from injectlab.sharing.pins import uses
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import new_id
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.store.transactions import Draft
from injectlab.tables.additions import with_additions
from injectlab.tables.loading import carried
from injectlab.tables.renaming import with_names
from injectlab.wording import count, quoted


def add_tables(draft: Draft, incoming: Sequence[Table], prefix: str) -> list[str]:
    """Give the project new injected tables, and return their names. A clash is refused."""
    datasets = [report.name for report in draft.all(Report) if report.dataset]
    taken = {name.casefold() for name in [*draft.names(Table), *datasets]}
    names = [prefix + table.name for table in incoming]
    if clashes := [name for name in names if name.casefold() in taken]:
        raise RefusedError(
            f"{incoming[0].package} brings table {quoted(clashes)}, and project "
            f'"{draft.project.name}" already has one of that name. Nothing was changed. Inject '
            "with a prefix or with fewer tables, or rename or drop yours."
        )
    for table, name in zip(incoming, names, strict=True):
        draft.put(replace(table, name=name, id=new_id()))
    return names


def move_pin(
    draft: Draft, held: Input, package: Package, *, by_number: bool = False, force: bool = False
) -> list[str]:
    """Move all of a package's tables to `package`, or none. Return a line for each change.

    Derived columns are computed again and added ones are carried. Unless `force`, a join or a
    report of the project's own that would break stops the move as well.
    """
    incoming = package.incoming()
    old_tables = tables_from(draft, held.name)
    pairs = [(old, successor(_as_packaged(old), incoming)) for old in old_tables]
    followed = {new.id for _, new in pairs if new}
    fresh = [
        table
        for table in incoming
        if held.everything and table.id not in followed and table.name not in held.detached
    ]
    admit(draft, package, [*(new for _, new in pairs if new), *fresh], by_number=by_number)
    _check_own_work(draft, held, package, old_tables, force)

    lines = []
    for old, new in pairs:
        lines += _replace_table(draft, old, new)
    lines += [f'Table "{name}" is new.' for name in add_tables(draft, fresh, held.prefix)]
    held = replace(held, ref=package.ref, removed={})
    draft.put(held)
    bring_attachments(draft, held, package.attachments())
    return lines


def _as_packaged(table: Table) -> Table:
    return replace(table, id=table.via[0].table_id, name=table.via[0].table_name)


def _check_own_work(
    draft: Draft, held: Input, package: Package, tables: Sequence[Table], force: bool
) -> None:
    attachments = draft.attachments()
    built = [
        use
        for table in tables
        for use in uses(
            replace(table, parts=tuple(p for p in table.parts if p.injected)), attachments
        )
    ]
    if built and not force and held.listed:
        pinned = pinned_package(draft.realm, held.ref)
        if lines := list(broken(built, pinned.record, package.record)):
            raise RefusedError(
                f"Moving to {package.ref} would break {', '.join(lines)}. Nothing was changed. "
                "Change or remove that first, or refresh with force."
            )


def _replace_table(draft: Draft, old: Table, new: Table | None) -> list[str]:
    if new is None:
        if own := [name for part in old.additions for name in part.names]:
            raise RefusedError(
                f'The new version has no table "{old.via[0].table_name}", on which you built '
                f"column {quoted(own)}. Nothing was changed. %detach_table {old.name} keeps that "
                "as a local table."
            )
        draft.remove(Table, old.name)
        return [f'Table "{old.name}" is no longer in the package.']
    aliases = {name: own for name, own in old.aliases.items() if name in new.names}
    table = replace(with_names(new, aliases), name=old.name, id=old.id, about=old.about)
    table = with_additions(draft, replace(table, aliases=aliases), old.additions)
    draft.put(table)
    return [*_differences(old, table), *carried(table)]


def _differences(old: Table, new: Table) -> list[str]:
    if old.content == new.content:
        return []
    before, after = ({c.name: c.type for c in table.columns} for table in (old, new))
    recomputed = [p.names[0] for p in new.additions if hasattr(p.recipe, "sql")]
    columns = {
        "new": [name for name in after if name not in before],
        "gone": [name for name in before if name not in after],
        "retyped": [name for name in after if before.get(name, after[name]) != after[name]],
        "recomputed": recomputed,
    }
    changes = "".join(f"; {word}: {quoted(names)}" for word, names in columns.items() if names)
    return [f'Table "{new.name}": {old.rows:,} → {count(new.rows, "row")}{changes}.']
