"""Two versions of a package's tables, as a working copy and a source that can be reviewed."""

from collections.abc import Callable, Collection, Hashable, Sequence
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from injectlab.errors import InjectlabError
from injectlab.metadata import profiles
from injectlab.metadata.matching.assignment import pair_equal
from injectlab.metadata.review.working_copy import Field, WorkingCopy, WorkingTable
from injectlab.metadata.samples import Sample
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.tables import Column, Table
from injectlab.tables.rename import with_names
from injectlab.tables.scan import Scanner

Named = TypeVar("Named", Table, Column)


def compare(
    old: Sequence[Table],
    new: Sequence[Table],
    passed: Collection[str] = (),
    realm: RealmStore | None = None,
) -> tuple[WorkingCopy, list[profiles.TableProfile]]:
    """One version's tables as a working copy, and another's as its source.

    Given the `realm`, values are sketched wherever they may differ.
    """
    by_id = {table.id: table for table in old}
    skipped = {table.name for table in new if table.name in passed and table.id not in by_id}
    formers = {t.id: former_columns(by_id[t.id], t) for t in new if t.id in by_id}
    wanted = [table for table in new if table.name not in skipped]
    sketches = _profile_tables(realm, list(by_id.values()), wanted) if realm else {}

    def working(table: Table) -> WorkingTable:
        own = {column.name: column for column in table.columns}
        columns = _profile(table, own, sketches.get(("old", table.id))).columns
        fields = tuple(Field(c.name, c.type, c, at) for at, c in enumerate(columns))
        return WorkingTable(table.name, table.name, fields, source_id=table.id)

    source = [_profile(t, formers.get(t.id, {}), sketches.get(("new", t.id))) for t in new]
    return WorkingCopy(tuple(map(working, old)), tuple(skipped)), source


def compare_injected(
    realm: RealmStore,
    held: Sequence[Table],
    new: Sequence[Table],
    passed: Collection[str],
    *,
    sketched: bool,
) -> tuple[WorkingCopy, list[profiles.TableProfile]]:
    """As `compare`, with the working copy under the consumer's own names."""
    old = [_as_packaged(table) for table in held]
    working, source = compare(old, new, passed, realm if sketched else None)
    tables = (
        replace(
            theirs,
            name=ours.name,
            fields=tuple(replace(f, name=ours.aliases.get(f.name, f.name)) for f in theirs.fields),
        )
        for ours, theirs in zip(held, working.tables, strict=True)
    )
    return WorkingCopy(tuple(tables), working.passed), source


def former_tables(old: Sequence[Table], new: Sequence[Table]) -> dict[str, Table]:
    """Map each new table's name to the old table, matching by id and then by name."""
    return _pair_up(old, new, [lambda table: table.id, lambda table: table.name])


def former_columns(old: Table, new: Table, *, by_name: bool = False) -> dict[str, Column]:
    """What each column of a table was in another version, where that is known.

    A replace hands out ids by name, so a notebook that loads and then renames on every run can
    shuffle them. An id alone is therefore believed only where neither name is in both versions.
    With `by_name`, the columns that remain are paired with their namesakes.
    """
    shared = set(old.names) & set(new.names)
    is_same_data = _first_files(old) == _first_files(new)
    traceable = {column.in_files for column in new.columns if column.stored or is_same_data}
    tests: list[Callable[[Column], Hashable | None]] = [
        lambda column: (column.id, column.name),
        lambda column: column.in_files if column.in_files in traceable else None,
        lambda column: column.id if column.name not in shared else None,
        lambda column: column.name if by_name else None,
    ]
    return _pair_up(old.columns, new.columns, tests)


def _as_packaged(table: Table) -> Table:
    """An injected table under the package's names, and without this project's additions."""
    injected = replace(table, parts=tuple(part for part in table.parts if part.injected))
    renamed = with_names(injected, {own: name for name, own in table.aliases.items()})
    return replace(renamed, id=table.via[0].table_id, name=table.via[0].table_name)


def _first_files(table: Table) -> Hashable:
    """Equal for two tables whose first rows are surely the same, as after an append or a rename."""
    return table.id, tuple(file.hash for part in table.parts for file in part.all_files[:1])


def _pair_up(
    old: Sequence[Named], new: Sequence[Named], tests: Sequence[Callable[[Named], Hashable | None]]
) -> dict[str, Named]:
    """Map each new name to the old item, using the first test that matches only those two."""
    ours, theirs = dict(enumerate(old)), dict(enumerate(new))
    former: dict[str, Named] = {}
    for test in tests:
        pairs = pair_equal(*({at: test(c) for at, c in side.items()} for side in (ours, theirs)))
        former |= {theirs.pop(j).name: ours.pop(i) for i, j in pairs.items()}
    return former


def _profile_tables(
    realm: RealmStore, old: Sequence[Table], new: Sequence[Table]
) -> dict[tuple[str, str], profiles.TableProfile]:
    """What the values show of each table, by its side and its id."""
    formers = former_tables(old, new)
    paired = {table.id for table in formers.values()}
    pairs: list[tuple[Table | None, Table | None]] = [(formers.get(t.name), t) for t in new]
    pairs += [(table, None) for table in old if table.id not in paired]
    sketched = {}
    for before, after in pairs:
        with suppress(InjectlabError):  # Names and types can still be compared.
            if before and after:
                pair = _profile_pair(realm, before, after)
                sketched["old", before.id], sketched["new", after.id] = pair
            elif table := before or after:
                rows = Scanner(realm, table).frame().head(profiles.SAMPLE_ROWS).collect()
                sketched["old" if before else "new", table.id] = profiles.profile(table.name, rows)
    return sketched


def _profile_pair(
    realm: RealmStore, old: Table, new: Table
) -> tuple[profiles.TableProfile, profiles.TableProfile]:
    begins_alike = _first_files(old) == _first_files(new)
    before = after = profiles.TableProfile(new.name, ())
    if begins_alike and new.rows <= old.rows:
        return before, after
    ours, theirs = (Sample(Scanner(realm, t).frame(), t.rows, t.key) for t in (old, new))
    if not begins_alike:
        before, after = ours.profile_with(theirs)
    if begins_alike or ours.begins_like(theirs):
        former = former_columns(old, new, by_name=True)
        doubts = ours.swapped_in_appended(theirs, {c.name: name for name, c in former.items()})
        columns = after.columns or [profiles.ColumnProfile(c.name, c.type) for c in new.columns]
        doubted = (replace(column, doubt=doubts.get(column.name, "")) for column in columns)
        after = replace(after, columns=tuple(doubted))
    return before, after


def _profile(
    table: Table, former: dict[str, Column], sketched: profiles.TableProfile | None
) -> profiles.TableProfile:
    ids = {name: f"{table.id}/{column.name}" for name, column in former.items()}
    seen = {column.name: column for column in sketched.columns} if sketched else {}
    columns = (
        replace(
            seen.get(c.name) or profiles.ColumnProfile(c.name, c.type),
            type=c.type,
            key=c.name in table.key,
            id=ids.get(c.name),
        )
        for c in table.columns
    )
    return profiles.TableProfile(table.name, tuple(columns), table.id)
