"""The review of another version of an injected package. Its commit moves the project's pin."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

from msgspec.structs import replace

from injectlab.arguments import Names
from injectlab.errors import RefusedError
from injectlab.metadata.review import apply
from injectlab.metadata.review.apply import PlannedChange
from injectlab.metadata.review.base import Review, StaleReviewError
from injectlab.metadata.review.reconcile import ReviewItem, TableItem
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.results import Outcome
from injectlab.sharing.inject.change_version import differences, include_wanted, move_as_reviewed
from injectlab.sharing.inject.detach import detach_table
from injectlab.sharing.inject.source_changes import obey_erasures
from injectlab.sharing.packages.attachments import tables_from
from injectlab.sharing.packages.package import Package
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.packages import Input
from injectlab.wording import count, quoted


class PackageReview(Review):
    """Tables are injected whole, and all of them move to the reviewed version together."""

    def __init__(self, project: OpenProject, package: Package, *, by_number: bool) -> None:
        state = project.state()
        self._project, self._package, self._by_number = project, package, by_number
        self._held = state.require(Input, package.name)
        self._seen = _holdings(state, self._held)
        self._rows = {table.name: table.rows for table in tables_from(state, package.name)}
        working, source = differences(project.realm, state, self._held, package)
        super().__init__(f"package {package.ref}", working, source, self._move)
        include_wanted(self.items, self._held)
        self._preselected = {i.name for i in self.items if i.included and not i.kept}

    @property
    def basis(self) -> str:
        pinned, reviewed = self._held.ref, self._package.ref
        if pinned == reviewed:
            return f"This project reads {pinned}, the version under review."
        return f"This project reads {pinned}. A commit moves it to {reviewed}."

    def exclude(self, table: Names, column: Names | None = None) -> Self:
        for parent, item, _ in self._pick(table, column):
            if item is not parent and item.found:
                raise RefusedError(
                    f"The tables of {self.subject} are injected whole, so only a column that is "
                    "unmapped can be excluded."
                )
        return super().exclude(table, column)

    def lines(self) -> Iterator[PlannedChange]:
        items = self._as_committed()
        if self._held.ref != self._package.ref and any(item.included for item in items):
            move = f"move from {self._held.ref} to {self._package.ref}"
            yield PlannedChange(None, None, move, ticked=True, locked=True)
        rows = {table.name: table.rows for table in self._package.incoming()}
        for item in super()._as_committed():
            if item.kept and not item.included:
                yield PlannedChange(
                    item.name, None, "detach from this project", item.ticked, item=item
                )
            elif item.included and item.found and not item.kept:
                inject = f"inject, with {count(rows[item.found.name], 'row')}"
                yield PlannedChange(item.name, None, inject, item.ticked, item=item)
            elif item.kept and item.found:
                before, after = self._rows[item.kept.name], rows[item.found.name]
                if before != after:
                    size = f"{before:,} → {count(after, 'row')}"
                    yield PlannedChange(item.name, None, size, ticked=True, locked=True)
                for line in apply.selections([replace(item, ticked=True)]):
                    own = item if line.column is None else line.item
                    is_optional = own and own.kept and own.name != own.kept.name
                    yield line._replace(ticked=bool(own and own.ticked), locked=not is_optional)

    def check(self) -> list[str]:
        items = self._require_decided()
        apply.apply(items)
        return self._project.change(lambda draft: self._detach(draft, items), dry_run=True)

    def _as_committed(self) -> list[TableItem]:
        return [
            replace(
                _undo_if_unticked(table),
                columns=[_undo_if_unticked(column) for column in table.columns],
            )
            for table in super()._as_committed()
        ]

    def _require_decided(self) -> list[TableItem]:
        items = self._as_committed()
        waiting = [
            item.name
            for table in items
            for item in (table.with_columns() if table.included else [])
            if item.is_undecided or not item.ticked
        ]
        if waiting:
            raise RefusedError(
                f"A package moves whole, and {quoted(waiting)} of {self.subject} is undecided or "
                "unticked. Nothing was changed. Accept, remap or exclude it first."
            )
        return items

    def _detach(self, draft: Draft, items: Sequence[TableItem]) -> list[str]:
        if _holdings(draft, draft.require(Input, self._held.name)) != self._seen:
            raise StaleReviewError(f'What this project has of package "{self._held.name}"')
        notes = []
        for name in (item.kept.name for item in items if item.kept and not item.included):
            notes += [f'Table "{name}" leaves this project.']
            notes += detach_table(self._project, name).notes
        return notes

    def _move(self, _working: WorkingCopy, _review: Review) -> Outcome:
        items, held, package = self._require_decided(), self._held, self._package

        def edit(draft: Draft) -> Outcome:
            notes = self._detach(draft, items)
            if any(item.included for item in items):
                staying = [_as_detached(i) if i.kept and not i.included else i for i in items]
                now = draft.get(Input, held.name) or held
                lines = move_as_reviewed(draft, now, package, staying, by_number=self._by_number)
                notes += [f"Moved from {held.ref} to {package.ref}."] * (held.ref != package.ref)
                notes += lines
            tables = [table.name for table in tables_from(draft, held.name)]
            return Outcome(f"Committed the review of {package.ref}.", notes, tables=tables)

        obey_erasures(self._project)  # There may have been one since the review began.
        return self._project.change(edit)


def _undo_if_unticked(item: ReviewItem[Any, Any]) -> ReviewItem[Any, Any]:
    """Undo an item's detach, injection or rename if it is unticked.

    Any other change is part of the move to the new version, so the item stays unticked.
    """
    if item.ticked:
        return item
    if item.kept is None:
        return replace(item, included=False, ticked=True) if item.columns else item
    if (item.name, item.included) == (item.kept.name, item.kept.included):
        return item
    status = "unmapped" if item.found is None else item.status
    return replace(item, name=item.kept.name, included=True, status=status, ticked=True)


def _as_detached(item: TableItem) -> TableItem:
    return TableItem(item.name, None, item.found, included=False)


def _holdings(state: State, held: Input) -> object:
    return held.ref, [(t.id, t.name, t.aliases) for t in tables_from(state, held.name)]
