"""`erase`: taking rows out of a table and all its versions, for good."""

from collections.abc import Callable
from functools import partial

from injectlab.arguments import Body, TableName, destructive
from injectlab.errors import RefusedError, StorageError
from injectlab.results import RowChanges
from injectlab.sharing.erasure.affected import Affected
from injectlab.sharing.erasure.amend import Amended, amend_project
from injectlab.sharing.erasure.counts import has_collected_since_erasure
from injectlab.sharing.erasure.follow import follow_everywhere
from injectlab.sharing.erasure.purge import doom_files, finish_erasure
from injectlab.sharing.erasure.reach import Erased, list_reach
from injectlab.sharing.erasure.search import Matches, find_matches
from injectlab.sharing.erasure.stored_tables import StoredTables
from injectlab.sharing.erasure.traces import forget_sketches
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.maintenance import ONLY, GcMark
from injectlab.store.records.packages import Output
from injectlab.store.records.tables import Table
from injectlab.wording import count, quoted


@destructive
def erase(
    project: OpenProject,
    /,
    table: TableName,
    where: Body,
    *,
    by_key: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> RowChanges:
    """Remove rows from a table and from every earlier version of it. This cannot be undone.

    Use it for a request under data protection law. Version numbers and pins stay, with all other
    rows. Derived columns and tables are computed again, in every version. Consumers stop seeing
    the rows at once, and drop what they derived from them at their next access. The condition is
    not stored. Run it again to see who has yet to follow, or if it was interrupted.

    It also removes what might hold such values, here and in consumers: added values for rows that
    no version has, old checksums and the messages of runs. If nothing matches, nothing is removed.

    Args:
        table: A table that this project loaded. It may have been dropped since.
        where: A SQL condition, such as "customer_id = 42". It is applied to each version.
        by_key: Also erase, from every version, the rows that have the key of a matching row. Use
            it when the condition names a value that may have changed, such as an address.
        force: Remove those leftovers even if nothing matches. Use it for rows that were deleted
            long ago, and whose versions `gc` has collected.
        dry_run: Only list what would be done.

    Returns:
        A summary. Its `details` list what is done, what waits for whom, and what is beyond reach.
        It is not `ok` if the condition could not be applied to some version, or if nothing matches
        but a version that `gc` has collected since the last erasure may have had the rows.

    Raises:
        NotFoundError: The project has no such table, and no record of one.
        InputError: The condition cannot be computed.
        RefusedError: The table is injected, linked or derived, or a transaction is under way.
        StorageError: A version's file is missing or damaged. Nothing is changed.

    Examples:
        >>> print(realm.project("retail").erase("sales", "id = 2").summary)
        Erased 1 row from "sales", and amended 1 version.
    """
    if isinstance(project.state(), Draft):
        raise RefusedError("An erasure cannot be part of a transaction. Run it after the block.")
    erased = _despite_gc(project, partial(_erase, table, where, by_key, force), dry_run)
    if not dry_run:
        finish_erasure(project)
        follow_everywhere(project.realm)
    outputs = project.state().all(Output) if erased.is_skipped else []
    is_unsure = any(has_collected_since_erasure(each, erased.amended.ids) for each in outputs)
    return RowChanges(
        _summary(table, erased, dry_run),
        [*_notes(erased, dry_run), *erased.amended.losses],
        list_reach(project, erased, dry_run=dry_run),
        tables=[new.name for _, new in erased.amended.tables if not dry_run],
        ok=not (erased.matches.unsearched or is_unsure),
        removed=erased.rows,
    )


def _despite_gc(project: OpenProject, edit: Callable[[Draft], Erased], dry_run: bool) -> Erased:
    """Start again if a clean-up has freed an old version while it was being read."""
    while True:
        mark = project.state().get(GcMark, ONLY)
        try:
            return project.change(edit, dry_run=dry_run)
        except (StorageError, FileNotFoundError):
            if project.state().get(GcMark, ONLY) == mark:
                raise


def _erase(name: str, where: str, by_key: bool, force: bool, draft: Draft) -> Erased:
    draft.make_urgent()
    stored, old = StoredTables.of(draft), _erasable(draft, name)
    ids, names = _earlier_selves(draft, stored, name)
    if not ids:
        draft.require(Table, name)
    matches = find_matches(draft, stored, ids, where, by_key=by_key)
    holding = {table.id for table in stored if matches.are_in(table)}
    affected = Affected.of(draft, stored, ids | holding)
    if not (force or _has_match(draft, stored, matches)):
        return Erased(0, matches, Amended(ids=affected.ids), stored, ids, is_skipped=True)
    amended = amend_project(draft, stored, affected, matches)
    forget_sketches(draft, names)
    amended.files = len(doom_files(draft, stored, amended))
    rows = old.rows - draft.require(Table, name).rows if old else 0
    return Erased(rows, matches, amended, stored, ids)


def _has_match(draft: Draft, stored: StoredTables, matches: Matches) -> bool:
    if matches.removals or not matches.condition:
        return bool(matches.removals)
    return matches.condition.matches_added_values(draft, stored)


def _erasable(draft: Draft, name: str) -> Table | None:
    table, derivation = draft.get(Table, name), draft.get(Derivation, name)
    if table and table.package and not table.via[0].listed:
        raise RefusedError(
            f'Table "{name}" came in a package file, which no erasure reaches. Ask '
            f"{table.via[-1].source.owner} to erase the rows at their source and send a new file. "
            "Then %refresh, and delete the old file."
        )
    if table and table.package:
        raise RefusedError(
            f'Table "{name}" was injected from {table.package}. Ask {table.via[-1].source.owner} '
            "to erase the rows at their source. This project then follows by itself."
        )
    if table and table.base.link:
        raise RefusedError(
            f'Table "{name}" is linked to "{table.base.link.location}", which injectlab never '
            "changes. Erase the rows with the tool that owns those files, and then use %refresh."
        )
    if derivation:
        raise RefusedError(
            f'Table "{name}" is derived, and would get the rows again. Erase them from '
            f"{quoted(derivation.reads)}. It then follows, in every version."
        )
    return table


def _earlier_selves(draft: Draft, stored: StoredTables, name: str) -> tuple[set[str], set[str]]:
    """The ids and names that a table has had. A drop or a rebuild gives its name a new id."""
    current = {table.id: table.name for table in draft.all(Table)}
    names = {name, *(table.name for table in stored if current.get(table.id) == name)}
    return {t.id for t in stored if t.name in names and current.get(t.id, name) == name}, names


def _summary(name: str, erased: Erased, dry_run: bool) -> str:
    if not erased.matches.removals:
        return f'No row of "{name}" matches, in any version.'
    rows, versions = count(erased.rows, "row"), count(len(erased.amended.versions), "version")
    if dry_run:
        return f'Would erase {rows} from "{name}", and amend {versions}.'
    return f'Erased {rows} from "{name}", and amended {versions}.'


def _notes(erased: Erased, dry_run: bool) -> list[str]:
    matches, notes = erased.matches, []
    if erased.is_skipped:
        notes.append(
            "Nothing was changed. Check the condition. If the rows were deleted long ago and never "
            "erased, use force to remove what may be left of them, here and in consumers."
        )
    elif not matches.removals:
        notes.append(
            f"This project and its consumers {'would ' * dry_run}still lose what may be left of "
            "the rows: the messages of their runs, and added values for rows that no version has."
        )
    if matches.same_key:
        notes.append(
            f"A row that has the key of a matching one stays in {matches.same_key}, and perhaps in "
            "others, as the condition does not hold for it there. To erase it too, use by_key, or "
            "a condition on the key."
        )
    if matches.unsearched:
        notes.append(
            f"Not searched: {quoted(matches.unsearched, most=5)}. "
            f"{next(iter(matches.unsearched.values()))} Erase again with a condition on the "
            "columns that it has."
        )
    return notes
