"""`undo`: bringing back an earlier state of a table from the project's log."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import islice

from msgspec.structs import replace

from injectlab.arguments import TableName
from injectlab.errors import InputError, RefusedError, StorageError
from injectlab.results import Outcome
from injectlab.sharing.packages.versions import in_place_of
from injectlab.store.log.state import Snapshot
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import data_files, new_id
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.tables import Table
from injectlab.tables.derived.repair import repair_table
from injectlab.tables.derived_tables.update import refuse_cycle
from injectlab.tables.load.put import added_column_notes
from injectlab.tables.scan import Scanner
from injectlab.wording import count, dimensions, quoted

_INSTEAD = "Nothing was changed. %restore_table brings back a version that was published."


def undo(project: OpenProject, /, table: TableName, steps: int = 1) -> Outcome:
    """Bring back a table as it was before its last change, published or not. No data is copied.

    A change is one to its rows, columns or key, or dropping it. A transaction counts as one.
    So does an undo: a second undo reverses the first. It works until `gc` removes the earlier
    files, which is not before the grace period is over. Published versions do not change.

    Args:
        table: A local table, an injected one whose own columns you changed, or a derived one
            whose query or own columns you changed.
        steps: How many changes to go back.

    Returns:
        A summary, with a note for each column that was renamed or removed.

    Raises:
        NotFoundError: The project has no such table, and no record of one.
        RefusedError: There is no such earlier state, `gc` has removed it, or the change was to
            which package version the table comes from, or to a derived table's inputs.

    Examples:
        >>> retail = realm.project("retail")
        >>> _ = retail.delete_rows("sales", "qty > 0")
        >>> print(retail.undo("sales"))
        Undid 1 change to "sales": now 3 rows, 3 columns.
    """
    if not (type(steps) is int and 1 <= steps <= 10**9):
        raise InputError(f"steps must be a whole number of 1 or more, not {steps!r}.")
    return project.change(partial(_undo, table, steps, object()))


def _undo(name: str, steps: int, call: object, draft: Draft) -> Outcome:
    now = draft.get(Table, name)
    states = list(islice(_earlier_states(draft, name, now), steps))
    if not (states or now):
        draft.require(Table, name)
    if len(states) < steps:
        raise RefusedError(
            f'The log has {count(len(states), "earlier state")} of table "{name}": it is new, or '
            f"%gc has cleared its history. {_INSTEAD}"
        )
    if any(table.is_redacted for table, _ in states):
        raise _freed_error(name)
    then, snapshot = states[-1]
    if draft.once(call, lambda: _state(then)) != _state(then):
        raise RefusedError(
            f'Someone else has just changed table "{name}", so nothing was undone. Look at it, '
            "and then try again."
        )
    if then.via != (now.via if now else ()):
        raise RefusedError(
            f'That change to "{name}" was an injection, a refresh or a detach. Nothing was '
            "changed. To go back to a version, use %inject with its number, as name@3."
        )
    own = tuple(file for file in data_files(then) if file.project == draft.project.ref.id)
    if Scanner.of(draft.project, then).faults(replace(then.base, files=own)):
        raise _freed_error(name)
    query_notes = _restore_query(draft, name, then, snapshot)
    # A dropped table stays deleted for its consumers, so it comes back as a new one.
    table, notes = in_place_of(draft, now, then) if now else (replace(then, id=new_id()), [])
    draft.put(table := replace(table, parts=then.parts, stale=False))
    notes += [*query_notes, *repair_table(draft, table), *added_column_notes(table)]
    size = dimensions(table.rows, len(table.columns))
    return Outcome(f'Undid {count(steps, "change")} to "{name}": now {size}.', notes, tables=[name])


def _freed_error(name: str) -> RefusedError:
    return RefusedError(
        f'The earlier files of "{name}" were removed by %gc or %erase, or are damaged. {_INSTEAD}'
    )


def _restore_query(draft: Draft, name: str, then: Table, snapshot: Snapshot) -> list[str]:
    """Give a derived table the query that it had, unless its inputs are no longer the same ones."""
    now, current = draft.get(Table, name), draft.get(Derivation, name)
    earlier = snapshot.get(Derivation, then.name)
    if now and current and earlier and current.sql == earlier.sql:
        if now.base.content != then.base.content:
            raise RefusedError(
                f'Table "{name}" is derived, and that change followed one to its inputs. Nothing '
                f"was changed. Undo it in {quoted(current.reads)}."
            )
        return []
    draft.remove(Derivation, name)
    if not earlier or (now and not current):
        return []
    for each in earlier.reads:
        was, present = snapshot.get(Table, each), draft.get(Table, each)
        if not (was and present and was.id == present.id and {*was.columns} <= {*present.columns}):
            return [f'It no longer follows "{each}", which has changed. Its query: {earlier.sql}']
    draft.put(replace(earlier, name=name))
    refuse_cycle(draft.all(Derivation))
    return []


def _earlier_states(draft: Draft, name: str, now: Table | None) -> Iterator[tuple[Table, Snapshot]]:
    """What the table was before each of its changes, and in which commit, latest first."""
    last = now
    for table, snapshot in _records(draft, name, now):
        if last is None and any(other.id == table.id for other in draft.all(Table)):
            return  # It was renamed, not dropped.
        if last is None or _state(table) != _state(last):
            yield table, snapshot
        last = table


def _records(draft: Draft, name: str, table: Table | None) -> Iterator[tuple[Table, Snapshot]]:
    """The table's committed records, latest first, as far back as the log still has them."""
    snapshot = draft.base
    with suppress(StorageError):  # gc has emptied the older commits.
        while snapshot.commit.header.id == draft.header.id:
            revision = snapshot.revision
            if found := _find(snapshot, name, table):
                yield found, snapshot
                table, name = found, found.name
                revision = snapshot.index(Table.kind)[name]
            elif table:
                return
            if revision == 1:
                return
            snapshot = draft.project.store.snapshot(revision - 1)


def _find(snapshot: Snapshot, name: str, table: Table | None) -> Table | None:
    """The table in an earlier state of the project, where it may have had another name."""
    found = snapshot.get(Table, name)
    if table is None or (found and found.id == table.id):
        return found
    others = (snapshot.get(Table, other) for other in snapshot.index(Table.kind))
    return next((other for other in others if other and other.id == table.id), None)


def _state(table: Table) -> object:
    """What a change changes. Renaming the table, describing it and compacting it leave this."""
    return replace(table, name="").content, table.package
