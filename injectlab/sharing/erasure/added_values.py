"""Added values for rows that a table does not have now.

A project keeps them in case the rows return. Some may be an erased person's, and nothing records
which. If the erasure's condition reads only their key, it says which. Otherwise a value stays only
if its key is still in some version or earlier state of the table.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError, StorageError
from injectlab.failures import explained
from injectlab.progress import collect
from injectlab.sharing.packages.lookup import pinned_package
from injectlab.store.log.transactions import Draft
from injectlab.store.records.tables import AddedValues, KeyedColumns, Part, Table
from injectlab.tables import sql
from injectlab.tables.amendments import follow_amendments
from injectlab.tables.columns import col, cols
from injectlab.tables.derived.recompute import given_values
from injectlab.tables.rename import with_names_of
from injectlab.tables.scan import Scanner, scan_own

_UNREADABLE = (AccessError, NotFoundError, RefusedError, StorageError, PermissionError)


class Condition(NamedTuple):
    """An erasure's condition, which uses the present column names of `table`."""

    table: Table
    where: str

    def matching(self, state: Table, keys: pl.DataFrame) -> pl.DataFrame | None:
        """Those of a state's keys for which it holds. None if the keys are not enough to tell."""
        if state.id != self.table.id:
            return None
        present = dict(
            zip(state.names, with_names_of(state, self.table.columns).names, strict=True)
        )
        names = {name: present[name] for name in keys.columns}
        with suppress(InputError), explained("", ""):
            found = collect(sql.where(keys.lazy().rename(names), self.where))
            return found.rename({new: old for old, new in names.items()})
        return None

    def matches_added_values(self, draft: Draft, states: Iterable[Table]) -> bool:
        own = (state for state in states if state.id == self.table.id)
        given = {r.given: (state, part) for state in own for part, r in _with_given(state)}
        for state, part in given.values():
            with suppress(*_UNREADABLE):
                found = self.matching(state, _given_keys(draft, state, part))
                if found is not None and len(found):
                    return True
        return False


class AbsentRows:
    """`clean` has the project's own states of its tables that hold no erased row.

    If a table `is_closed`, or a version of it awaits its rows, no key counts as unknown.
    """

    def __init__(
        self,
        draft: Draft,
        clean: Sequence[Table],
        condition: Condition | None,
        is_closed: Callable[[Table], bool],
    ) -> None:
        self.is_closed = is_closed
        self.draft, self.clean, self.condition = draft, clean, condition
        self._has_unknown: dict[object, bool] = {}

    def without_unknown(self, old: Table, new: Table) -> tuple[Table, int]:
        """The amended table, `new`, without the values of erased rows and of unknown ones.

        Also returns how many unknown rows it had values for.
        """
        before = {part.names[0]: part for part in old.additions}
        parts, forgotten = list(new.parts), 0
        for part, recipe in _with_given(new):
            if part.is_withheld:
                continue
            absent = _without(_given_keys(self.draft, new, part), self._row_keys(part))
            was_absent = _without(absent, self._row_keys(before[part.names[0]]))
            unknown = self._unknown(new, was_absent)
            kept = _without(was_absent, unknown)
            if len(kept) < len(absent):
                given = self._given_without(recipe, _without(absent, kept)) if len(kept) else None
                parts[parts.index(part)] = replace(part, recipe=replace(recipe, given=given))
            forgotten = max(forgotten, len(unknown))
        return replace(new, parts=tuple(parts)), forgotten

    def has_unknown(self, table: Table) -> bool:
        """Whether an earlier state has values for unknown rows. Most states share their values."""
        for part, recipe in _with_given(table):
            if recipe.given not in self._has_unknown:
                self._has_unknown[recipe.given] = False  # Files that are gone hold nothing.
                with suppress(*_UNREADABLE):
                    unknown = self._unknown(table, _given_keys(self.draft, table, part))
                    self._has_unknown[recipe.given] = not unknown.is_empty()
            if self._has_unknown[recipe.given]:
                return True
        return False

    def _unknown(self, table: Table, keys: pl.DataFrame) -> pl.DataFrame:
        """Those of the keys that may be of erased rows."""
        if self.condition and (found := self.condition.matching(table, keys)) is not None:
            return found
        if self.is_closed(table):
            return keys.clear()
        seen = set()
        for other in self._states(table) if len(keys) else ():
            if other.awaits_rows:
                return keys.clear()
            other = with_names_of(other, table.columns)
            if set(keys.columns) <= set(other.base.names):  # Its other parts may be waiting.
                other = replace(other, parts=(other.base,))
            if other.content not in seen and set(keys.columns) <= set(other.names):
                with suppress(*_UNREADABLE):
                    keys = _without(keys, Scanner.of(self.draft.project, other).whole(other.parts))
                    seen.add(other.content)
            if keys.is_empty():
                break
        return keys

    def _states(self, table: Table) -> Iterator[Table]:
        if not table.via:
            yield from (each for each in self.clean if each.id == table.id and not each.via)
            return
        realm, link = self.draft.realm, table.via[0]
        with suppress(*_UNREADABLE):
            package = pinned_package(realm, link.package).state
            for number in reversed(package.uncollected):
                for theirs in pinned_package(realm, package.ref(number)).incoming():
                    if theirs.id == link.table_id and not theirs.is_redacted:
                        yield follow_amendments(realm, theirs)

    def _row_keys(self, part: Part) -> pl.LazyFrame:
        stored = scan_own(self.draft.project, part.files)
        return stored.select(col(column.in_files).alias(column.name) for column in part.key)

    def _given_without(self, recipe: KeyedColumns, keys: pl.DataFrame) -> AddedValues:
        assert recipe.given
        values = scan_own(self.draft.project, recipe.given.files)
        stored = keys.lazy().rename(dict(zip(keys.columns, recipe.given.key, strict=True)))
        rest = values.join(stored, on=cols(recipe.given.key), how="anti")
        return replace(recipe.given, files=self.draft.write(rest))


def has_given(table: Table) -> bool:
    """Whether it may remember added values for rows that it does not have."""
    return any(_with_given(table))


def _with_given(table: Table) -> Iterable[tuple[Part, KeyedColumns]]:
    for part in table.additions:
        recipe = part.recipe
        if isinstance(recipe, KeyedColumns) and recipe.given and recipe.given.files != part.files:
            yield part, recipe


def _given_keys(draft: Draft, table: Table, part: Part) -> pl.DataFrame:
    assert part.recipe
    return collect(given_values(draft, table, part)[1].select(cols(part.recipe.reads)))


def _without(keys: pl.DataFrame, rows: pl.DataFrame | pl.LazyFrame) -> pl.DataFrame:
    theirs = rows.lazy().select(
        col(n).cast(type_, strict=False) for n, type_ in keys.schema.items()
    )
    return collect(keys.lazy().join(theirs, on=cols(keys.columns), how="anti"))
