"""Bringing derived tables up to date. Every edit of a project ends with this."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError

from msgspec.structs import replace

from injectlab.errors import InputError, NotFoundError, RefusedError
from injectlab.failures import without_next_step
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.derivations import Derivation, inputs_first, upstream_tables
from injectlab.store.records.tables import Table
from injectlab.tables.awaited import WaitingError
from injectlab.tables.derived.recompute import remainder
from injectlab.tables.derived_tables.compute import (
    source_fingerprint,
    with_input_origins,
    with_result,
)
from injectlab.tables.derived_tables.earlier_results import stable_result
from injectlab.tables.load.fingerprints import match_changed_table, match_versions
from injectlab.tables.load.load_log import with_load
from injectlab.tables.load.put import added_column_notes
from injectlab.tables.scan import describe_stale
from injectlab.wording import count, quoted


def update_derived_tables(draft: Draft, due: Collection[str] = ()) -> list[str]:
    """Compute each derived table whose inputs the draft has changed, or mark it stale if it waits.

    Those named in `due` do not wait. Returns a line for each table that changed.
    """
    notes = []
    for derivation in inputs_first(draft.all(Derivation)):
        name = derivation.name
        items = [(Derivation, name), *((Table, each) for each in [name, *derivation.reads])]
        if name in due or any(item in draft.changes for item in items):
            notes += _update(draft, derivation, is_due=name in due)
    return notes


def current_inputs(draft: Draft, derivation: Derivation) -> dict[str, Table]:
    """The tables that a query reads, with the fingerprints that they will be committed with."""
    if missing := [name for name in derivation.reads if not draft.get(Table, name)]:
        raise RefusedError(
            f'Derived table "{derivation.name}" reads table {quoted(missing)}, which would be '
            f"gone. {_next_step(derivation.name)}"
        )
    return {name: match_changed_table(draft, name) for name in derivation.reads}


def put_result(
    draft: Draft, derivation: Derivation, inputs: Mapping[str, Table], old: Table | None
) -> Table:
    """Compute the table and put it in the draft."""
    rows = stable_result(draft, derivation, inputs, old)
    new = with_result(draft, derivation, inputs, old, rows)
    new = match_versions(draft, with_load(draft, old, new, new.base.files, None, None))
    draft.put(new)
    draft.put(replace(derivation, computed_from=source_fingerprint(derivation, inputs)))
    return new


def refuse_cycle(derivations: Iterable[Derivation]) -> None:
    try:
        inputs_first(derivations)
    except CycleError as error:
        raise RefusedError(
            f"A derived table cannot be built on itself: {' → '.join(error.args[1])}. Nothing was "
            "changed. Give the result a new name."
        ) from None


def catch_up_table(draft: Draft, name: str) -> list[str]:
    """Compute a derived table that waits, after any that it reads."""
    return update_derived_tables(draft, due=upstream_tables(draft.all(Derivation), [name]))


def stale_tables(state: State) -> list[str]:
    return [name for name in state.names(Derivation) if state.require(Table, name).stale]


def readers_of(state: State, table: str) -> list[str]:
    """The derived tables whose queries name this one."""
    return [each.name for each in state.all(Derivation) if table in each.reads]


def stop_following(draft: Draft, names: Collection[str]) -> list[str]:
    """Make derived tables ordinary local ones, with the rows that they have. Return notes."""
    notes = []
    for derivation in filter(None, (draft.get(Derivation, name) for name in names)):
        draft.remove(Derivation, derivation.name)
        if (table := draft.require(Table, derivation.name)).is_emptied:
            notes += _remove_emptied(draft, table, derivation)
            continue
        draft.put(replace(table, stale=False))
        notes.append(f'Derived table "{table.name}" stays as a local table, and forgets its query.')
        if table.stale:
            notes.append(f'"{table.name}" was stale, so it lacks the last changes to its inputs.')
    return notes


def _remove_emptied(draft: Draft, table: Table, derivation: Derivation) -> list[str]:
    """As an ordinary table, one that an erasure has emptied would pass for a true result."""
    note = f'Derived table "{table.name}" is removed, as an erasure had emptied it.'
    if rest := remainder(draft, table):
        draft.put(replace(rest, version=table.version + 1))
        note += f" Your added columns stay as a local table of that name: {quoted(rest.names)}."
    else:
        draft.remove(Table, table.name)
    readers = stop_following(draft, readers_of(draft, table.name))
    return [f"{note} Its query: {derivation.sql}", *readers]


def _update(draft: Draft, derivation: Derivation, *, is_due: bool) -> list[str]:
    name, inputs = derivation.name, current_inputs(draft, derivation)
    old = draft.require(Table, name)
    is_behind = derivation.computed_from != source_fingerprint(derivation, inputs)
    has_stale_input = any(table.stale for table in inputs.values())
    if not is_behind:
        new = with_input_origins(old, derivation, inputs)
    elif (derivation.wait or old.is_emptied) and not is_due:
        new = old
    else:
        try:
            new, is_behind = put_result(draft, derivation, inputs, old), False
        except WaitingError:  # It is computed when the project follows that erasure.
            new = old
        except (InputError, NotFoundError, RefusedError) as error:
            cause = without_next_step(error)
            raise RefusedError(
                f'Derived table "{name}" cannot be computed from its new inputs. {cause} '
                + _next_step(name)
            ) from error
    draft.put(new := replace(new, stale=is_behind or has_stale_input))
    notes = []
    if new.base.content != old.base.content:
        before = f"{old.rows:,} → " if old.rows != new.rows else ""
        verb = "Would update" if draft.is_dry_run else "Updated"
        notes.append(f'{verb} derived table "{name}": {before}{count(new.rows, "row")}.')
        notes += added_column_notes(new)
    if new.stale and not old.stale:
        would_be = f'Derived table "{name}" would become stale.'
        notes.append(would_be if draft.is_dry_run else describe_stale(name))
    return notes


def _next_step(name: str) -> str:
    return (
        f"Nothing was changed. Redefine it with %derive_table, or use %detach_table {name} to keep "
        "its rows as they are."
    )
