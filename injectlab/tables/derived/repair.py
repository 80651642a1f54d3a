"""Computing a project's derived columns again where their stored values are wrong."""

from collections.abc import Collection
from contextlib import suppress

from msgspec.structs import replace

from injectlab.errors import InjectlabError, InputError, RefusedError
from injectlab.notices import notify
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.tables import Formula, Part, Table
from injectlab.tables.derived.recompute import alignment, with_additions, without_additions
from injectlab.tables.load.fingerprints import match_versions
from injectlab.tables.scan import Scanner
from injectlab.wording import quoted


def repair_formulas(project: OpenProject) -> None:
    """Check the derived columns that injectlab 0.1 stored, once, and report each repair."""

    def edit(draft: Draft) -> list[str]:
        notices = [text for table in draft.all(Table) for text in repair_table(draft, table)]
        for table in draft.all(Table):
            draft.put(match_versions(draft, table))
        draft.header = replace(draft.header, formulas_trusted=True)
        return notices

    if not project.head().commit.header.formulas_trusted:
        # On a full or read-only disk the project still opens, and each scan corrects what it reads.
        with suppress(InjectlabError, OSError):
            for text in project.change(edit):
                notify(text)


def repair_table(draft: Draft, table: Table) -> list[str]:
    """Bring the columns that injectlab 0.1 added to a table up to date. Return any notice."""
    if not table.additions:
        return []
    # They were all in step with the rows when they were committed, whatever their fingerprint.
    current = [replace(part, aligned=alignment(table, part)) for part in table.additions]
    table = replace(table, parts=(*without_additions(table).parts, *current))
    draft.put(table)
    try:
        wrong = Scanner.of(draft.project, table).wrong_columns()
    except InjectlabError:  # Unreachable, damaged or removed. A later scan will check them.
        return []
    own = quoted(name for part in table.additions for name in part.names if name in wrong)
    found = f'Column {own} of "{table.name}" held wrong values, stored by injectlab 0.1'
    try:
        _recompute(draft, table, wrong)
    except (InputError, RefusedError) as error:
        return [f"{found}. {error}"]
    advice = "Load again any table that you made from it, and publish your packages again."
    return [f"{found}, and was computed again. {advice}"] if own else []


def recompute_columns(project: OpenProject, table: str, names: Collection[str]) -> None:
    """Compute derived columns again, and whatever is built on them."""
    repair_formulas(project)
    project.change(lambda draft: _recompute(draft, draft.require(Table, table), names))


def _recompute(draft: Draft, table: Table, wrong: Collection[str]) -> None:
    """Compute these of the project's own columns again, and trust the others."""
    parts = [
        _mark_trusted(part) if set(part.names).isdisjoint(wrong) else replace(part, aligned="")
        for part in table.additions
    ]
    draft.put(with_additions(draft, without_additions(table), parts))


def _mark_trusted(part: Part) -> Part:
    if isinstance(part.recipe, Formula):
        return replace(part, recipe=replace(part.recipe, trusted=True))
    return part
