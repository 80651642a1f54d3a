"""Placing a package's tables in a project, and moving them to another version together."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.metadata import profiles
from injectlab.metadata.review.reconcile import (
    ColumnItem,
    ReviewItem,
    TableItem,
    add_new_columns,
    map_column,
    map_table,
    reconcile,
)
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.sharing.inject.attached import files_from, replace_files, wanted_files
from injectlab.sharing.inject.pins import uses
from injectlab.sharing.inject.preconditions import check_injectable
from injectlab.sharing.packages.attachments import bring_attachments, tables_from
from injectlab.sharing.packages.breaking_changes import describe_broken_uses
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.schema_drift import compare_injected
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.attachments import Report
from injectlab.store.records.base import new_id
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Formula, Table
from injectlab.tables.derived.recompute import with_additions
from injectlab.tables.derived_tables.needs import columns_needed
from injectlab.tables.load.put import added_column_notes
from injectlab.tables.rename import follow_columns, rename_tables, with_names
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
        draft.put(replace(table, name=name, id=new_id(), aliases={}))
    return names


def move_pin(
    draft: Draft,
    held: Input,
    package: Package,
    *,
    by_number: bool = False,
    force: bool = False,
    keep_tables: bool = False,
) -> list[str]:
    """Move all of a package's tables to `package`, or none. Return a line for each change.

    Tables and columns keep this project's names through known renames. Derived columns are
    computed again and added ones are carried. Unless `force`, the move stops at a rename that is
    only a guess, and where a join or a report of the project's own would break. With
    `keep_tables`, it also stops at a version that lacks one of the project's tables.
    """
    items = reconcile(*differences(draft.realm, draft, held, package, sketched=not force))
    include_wanted(items, held)
    if force:
        items = _without_guesses(items, held)
    elif guesses := list(_guesses(items)):
        raise RefusedError(
            f"{package.ref} seems to have renamed {'; '.join(guesses[:10])}. Nothing was changed. "
            f"To keep your names, review that with %metadata_manager {package.ref} or "
            f'synchronize("{package.ref}"). To take the new ones, refresh with force.'
        )
    elif doubts := list(_possible_swaps(items)):
        raise RefusedError(
            f"{package.ref} may have swapped columns: {'; '.join(doubts[:10])}. Nothing was "
            f"changed. Review that with %metadata_manager {package.ref} or "
            f'synchronize("{package.ref}"). If the columns are right, refresh with force.'
        )
    if keep_tables and (lost := [item.name for item in items if item.kept and not item.found]):
        raise RefusedError(
            f"{package.ref} lacks table {quoted(lost)}, which the project has injected. To give "
            f"that up and move, run %refresh {held.name}."
        )
    return move_as_reviewed(draft, held, package, items, by_number=by_number, force=force)


def differences(
    realm: RealmStore, state: State, held: Input, package: Package, *, sketched: bool = True
) -> tuple[WorkingCopy, list[profiles.TableProfile]]:
    """Prepare a review: the injected tables are the working copy, and `package` is the source."""
    passed = held.detached
    if held.listed and not held.everything:
        offered = pinned_package(realm, held.ref).table_names
        passed += tuple(name for name in offered if name not in held.chosen)
    tables, passed = tables_from(state, held.name), _names_in(package, held, passed)
    return compare_injected(realm, tables, package.incoming(), passed, sketched=sketched)


def include_wanted(items: Sequence[TableItem], held: Input) -> None:
    """Include each table that is new, or back again, if the injection asked for it."""
    awaited = set(held.chosen) - {item.kept.source for item in items if item.kept and item.found}
    for item in items:
        if item.found and item.change == "added":
            item.included = held.everything or item.found.name in awaited


def move_as_reviewed(
    draft: Draft,
    held: Input,
    package: Package,
    items: Sequence[TableItem],
    *,
    by_number: bool = False,
    force: bool = False,
) -> list[str]:
    """Move to `package` along the mappings of `items`, under their working names."""
    incoming = {table.name: table for table in package.incoming()}
    chosen = [(item, incoming[item.found.name]) for item in items if item.found and item.included]
    files = wanted_files(package, held)
    check_injectable(draft, package, [*(table for _, table in chosen), *files], by_number=by_number)
    if not force:
        _check_own_work(draft, package, items)

    lines = []
    for item in items:
        if item.kept and item.included and item.found:
            lines += _replace_table(draft, item, incoming[item.found.name])
        elif item.kept:
            lines += _remove_table(draft, draft.require(Table, item.kept.name))
    rename_tables(
        draft, {item.kept.name: item.name for item, _ in chosen if item.kept and item.is_renamed}
    )
    for item, table in chosen:
        if item.kept is None:
            prefix = held.prefix if item.name == table.name else ""
            (name,) = add_tables(draft, [replace(table, name=item.name)], prefix)
            draft.put(_with_own_names(draft.require(Table, name), item))
            lines.append(f'Table "{name}" is new.')
    held = replace(held, detached=_names_in(package, held, held.detached))
    held = replace(_with_choices(held, items), ref=package.ref, removed={})
    draft.put(held)
    bring_attachments(draft, held, package.attachments())
    return lines + replace_files(draft, files_from(draft, held.name), files, held.prefix)


def _names_in(package: Package, held: Input, names: Sequence[str]) -> tuple[str, ...]:
    """What `package` calls the tables that have these names in the pinned version."""
    renamed = {}
    if names and held.listed and package.ref.id == held.ref.id:
        before = {t.id: t.name for t in pinned_package(package.realm, held.ref).record.tables}
        renamed = {before[t.id]: t.name for t in package.record.tables if t.id in before}
    return tuple(renamed.get(name, name) for name in names)


def _with_choices(held: Input, items: Sequence[TableItem]) -> Input:
    """Remember which tables to bring and which not, also while a version lacks them."""
    taken = {item.found.name for item in items if item.found and item.included}
    left = {item.found.name for item in items if item.found and not item.included}
    if held.everything:
        return replace(held, detached=tuple(sorted({*held.detached, *left} - taken)))
    former = {item.kept.source for item in items if item.kept and item.found}
    chosen = (set(held.chosen) - former - left) | taken
    detached = tuple(name for name in held.detached if name not in taken)
    return replace(held, chosen=tuple(sorted(chosen)), detached=detached)


def _guesses(items: Sequence[TableItem]) -> Iterator[str]:
    for table in items:
        for item in table.with_columns():
            if item.is_guess and item.found:
                yield f'{_label(table, item)} to "{item.found.name}" ({item.evidence})'


def _possible_swaps(items: Sequence[TableItem]) -> Iterator[str]:
    for table in items:
        for column in table.columns:
            if column.basis == "unsure":
                yield f"{_label(table, column)} ({column.evidence})"


def _label(table: TableItem, item: TableItem | ColumnItem) -> str:
    return f'table "{table.name}"' if item is table else f'column "{item.name}" of "{table.name}"'


def _without_guesses(items: list[TableItem], held: Input) -> list[TableItem]:
    """Treat each guessed rename as one item removed and another added."""
    for table in list(items):
        if table.is_guess and table.found:
            items.append(ReviewItem(table.found.name, None, table.found, held.everything))
            map_table(table, None)
        for column in table.columns:
            if column.is_guess:
                map_column(column, None)
        add_new_columns(table)
    return items


def _check_own_work(draft: Draft, package: Package, items: Sequence[TableItem]) -> None:
    attachments, needs = draft.attachments(), columns_needed(draft)
    lines: list[str] = []
    for item in items:
        if item.kept and (attachments or needs):
            table = draft.require(Table, item.kept.name)
            injected = replace(table, parts=tuple(part for part in table.parts if part.injected))
            lines += describe_broken_uses(uses(injected, attachments, needs), [item])
    if lines:
        is_derived = any(line.startswith(Derivation.kind) for line in lines)  # Force cannot help.
        raise RefusedError(
            f"Moving to {package.ref} would break {', '.join(lines)}. Nothing was changed. Change "
            f"or remove that first, map it in %metadata_manager {package.ref}, or "
            + ("keep its rows with %detach_table." if is_derived else "refresh with force.")
        )


def _remove_table(draft: Draft, old: Table) -> list[str]:
    if own := [name for part in old.additions for name in part.names]:
        raise RefusedError(
            f'The new version has no table "{old.via[0].table_name}", on which you built '
            f"column {quoted(own)}. Nothing was changed. %detach_table {old.name} keeps that "
            "as a local table."
        )
    draft.remove(Table, old.name)
    return [f'Table "{old.name}" is no longer in the package.']


def _replace_table(draft: Draft, item: TableItem, new: Table) -> list[str]:
    assert item.kept
    old = draft.require(Table, item.kept.name)
    respelled = {c.kept.name: c.name for c in item.columns if c.kept and c.is_renamed}
    follow_columns(draft, old.name, respelled)
    table = replace(_with_own_names(new, item), name=old.name, id=old.id, about=old.about)
    table = with_additions(draft, table, with_names(old, respelled).additions)
    draft.put(table)
    return [*_differences(old, table), *_remarks(item), *added_column_notes(table)]


def _with_own_names(table: Table, item: TableItem) -> Table:
    aliases = {c.found.name: c.name for c in item.columns if c.found and c.found.name != c.name}
    return replace(with_names(table, aliases), aliases=aliases)


def _remarks(table: TableItem) -> Iterator[str]:
    """The renames that were followed, and the doubts that did not stop the move."""
    for item in table.with_columns():
        what = f"The {_label(table, item)}"
        if item.found and item.change == "renamed" and item.name != item.found.name:
            yield f'{what} is "{item.found.name}" in the package now, and keeps its name here.'
        if item.status == "review" and item.change != "retyped":
            yield f"{what}: {item.evidence}."


def _differences(old: Table, new: Table) -> list[str]:
    if old.content == new.content:
        return []
    before, after = ({c.name: c.type for c in table.columns} for table in (old, new))
    recomputed = [p.names[0] for p in new.additions if isinstance(p.recipe, Formula)]
    columns = {
        "new": [name for name in after if name not in before],
        "gone": [name for name in before if name not in after],
        "retyped": [name for name in after if before.get(name, after[name]) != after[name]],
        "recomputed": recomputed,
    }
    changes = "".join(f"; {word}: {quoted(names)}" for word, names in columns.items() if names)
    return [f'Table "{new.name}": {old.rows:,} → {count(new.rows, "row")}{changes}.']
