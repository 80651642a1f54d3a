"""The panel's side in the kernel: it turns requests into decisions, and a review into rows."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from time import monotonic
from typing import Any

import anywidget
import traitlets

from injectlab.api.binding import command_scope
from injectlab.errors import InjectlabError, NotFoundError
from injectlab.metadata.review.base import StaleReviewError
from injectlab.metadata.review.source_review import SourceReview
from injectlab.metadata.sources.addresses import AnyItem
from injectlab.metadata.sources.commands import run_import
from injectlab.notebook.manager import rows
from injectlab.notices import listening, notify
from injectlab.project import Project
from injectlab.sharing.inject.review import reviewable, select_all
from injectlab.store.realm.names import split_version
from injectlab.store.records.packages import Input
from injectlab.wording import quoted

_HERE = Path(__file__).parent


def _bundle(*modules: str) -> str:
    """JavaScript modules joined into the single one that anywidget takes."""
    sources = ((_HERE / f"{name}.js").read_text(encoding="utf-8") for name in modules)
    return re.sub(r"(?m)^import .*\n", "", "\n".join(sources))


def _synced(default: object) -> Any:
    return traitlets.Any(default).tag(sync=True)


class MetadataManager(anywidget.AnyWidget):
    """A project's sources and injected packages under review, starting with `name`.

    A request names its `action`, and its tables and columns by `rows.item_id`. The `message` that
    answers it repeats its `ticket`.

    Attributes:
        review: The review that is shown, with the choices made so far.
    """

    _esm = _bundle("dom", "controls", "grid", "dialogs", "connection", "panel")
    _css = (_HERE / "panel.css").read_text(encoding="utf-8")

    subject = _synced(None)
    tables = _synced(())
    selected = _synced(None)
    summary = _synced("")
    dialog = _synced(None)
    progress = _synced(None)
    message = _synced({})

    def __init__(
        self, project: Project, name: str | None = None, committed: Callable[[], object] = object
    ) -> None:
        names = reviewable(project._open.state())
        if name is None and not names:
            raise NotFoundError(
                f'Project "{project.name}" has no source and no injected package to review. '
                "Use %add_source or %inject first."
            )
        self._project, self._committed = project, committed
        self._name, self._table = name or names[0], ""
        self._review_number, self._reported = 0, 0.0
        self.review = project.synchronize(self._name)
        super().__init__(**self._view())
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return f"<Metadata Manager for {self.review.subject}: {self.summary}>"

    def _receive(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        handle, ticket = getattr(self, f"_on_{request.pop('action')}"), request.pop("ticket")
        notices: list[str] = []
        error = "The request failed unexpectedly. The log console has the details."
        try:
            with command_scope(), listening(notices.append):
                handle(**request)
            error = ""
        except InjectlabError as failure:
            error = str(failure)
        finally:
            with self.hold_sync():
                self.progress = None
                self.message = {"ticket": ticket, "text": "\n".join(notices), "error": error}
                for name, value in self._view().items():
                    setattr(self, name, value)

    def _view(self) -> dict[str, Any]:
        items = self.review.items
        shown = next((item for item in items if rows.item_id(item) == self._table), None)
        shown = shown or next((item for item in items if item.is_open), items[0] if items else None)
        self._table = rows.item_id(shown) if shown else ""
        return {
            "subject": {
                "name": self._name,
                "names": self._subjects(),
                "is_source": isinstance(self.review, SourceReview),
                "basis": self.review.basis,
                "review_number": self._review_number,
            },
            "tables": [rows.table_row(item) for item in items],
            "selected": shown and rows.selected_table(shown),
            "summary": self.review.summary(),
        }

    def _subjects(self) -> list[str]:
        """The sources, and each package at its latest and at its pinned version."""
        state = self._project._open.state()
        names = reviewable(state)
        pinned = [str(held.ref) for held in state.all(Input) if held.name in names]
        return sorted({*names, *pinned, self._name}) if names else []

    def _start(self, name: str, *, keep_choices: bool = False) -> None:
        """Begin a new review."""
        earlier, self.review = self.review, self._project.synchronize(name)
        self._name, self._review_number = name, self._review_number + 1
        if keep_choices and (lost := self.review.carry_over(earlier)):
            notify(f"Your choices for {quoted(lost)} no longer fit, and were left out.")

    def _names(self, table: str, column: str | None) -> tuple[str, str | None]:
        """The working names for the ids of a table and perhaps a column."""
        (item,) = _with_ids(self.review.items, [table])
        return item.name, None if column is None else _with_ids(item.columns, [column])[0].name

    def _on_select(self, table: str) -> None:
        self._table = table

    def _on_switch(self, name: str, discard: bool = False) -> None:
        if self.review.choices() and not discard:
            self.dialog = {"kind": "discard", "name": name}
        else:
            self.dialog, self.progress = None, {"label": "Synchronizing metadata"}
            self._start(name)

    def _on_synchronize(self) -> None:
        self.progress = {"label": "Synchronizing metadata"}
        self._start(self._name, keep_choices=True)
        notify(f"Synchronized {self.review.subject}. {self.review.basis}")

    def _on_import_metadata(self) -> None:
        self.progress = {"label": "Importing metadata"}
        notify(str(run_import(self._project._open, self._name, self._report)))
        self._start(self._name, keep_choices=True)

    def _report(self, done: int, total: int) -> None:
        if monotonic() - self._reported > 0.1:
            label = f"Importing metadata: {done:,} of {total:,} tables"
            self.progress = {"label": label, "done": done, "total": total}
            self._reported = monotonic()

    def _on_include(self, ids: list[str], included: bool, table: str | None = None) -> None:
        decide = self.review.include if included else self.review.exclude
        if table is None:
            tables = _with_ids(self.review.items, ids)
            decide([item.name for item in tables])
            leaving = [item.name for item in tables if item.kept and not included]
            if leaving and not isinstance(self.review, SourceReview):
                notify(f"A commit will detach {quoted(leaving)} from this project.")
        else:
            (parent,) = _with_ids(self.review.items, [table])
            decide(parent.name, [item.name for item in _with_ids(parent.columns, ids)])

    def _on_accept(self, table: str, column: str | None = None) -> None:
        table, column = self._names(table, column)
        found = self.review.table(table).found
        if column is None and found:  # Accept the table's proposal, but not its columns'.
            self.review.remap(table, to=found.name)
        else:
            self.review.accept(table, column)

    def _on_reject(self, table: str, column: str | None = None) -> None:
        self.review.reject(*self._names(table, column))

    def _on_drop(self, table: str, column: str | None = None) -> None:
        self.review.exclude(*self._names(table, column))

    def _on_remap(self, table: str, to: str, column: str | None = None) -> None:
        self.review.remap(*self._names(table, column), to=to)

    def _on_rename(self, table: str, to: str, column: str | None = None) -> None:
        self.review.rename(*self._names(table, column), to=to)

    def _on_edit(self) -> None:
        self.dialog = {"kind": "edit", "tables": [table.name for table in self.review.source]}

    def _on_preview(self, table: str) -> None:
        found = _with_ids(self.review.items, [table])[0].found
        sql = select_all(self._project._open, self._name, found.name if found else "")
        self._on_query(sql)

    def _on_query(self, sql: str) -> None:
        self.dialog = {"kind": "preview", "sql": sql, "result": None}
        self.progress = {"label": "Running the query"}
        self.dialog = self.dialog | {"result": rows.preview(self._project.preview(self._name, sql))}

    def _on_selections(self) -> None:
        self._tick_unlisted()
        notes, refusal = [], ""
        try:
            notes = self.review.check()
        except StaleReviewError:
            self._catch_up()
            return
        except InjectlabError as error:
            refusal = str(error)
        lines = rows.selections(self.review)
        self.dialog = {"kind": "selections", "rows": lines, "notes": notes, "refusal": refusal}

    def _tick_unlisted(self) -> None:
        """Tick each item that has no checkbox any more, because its choice was undone."""
        boxes = {(line.table, line.column) for line in self.review.lines() if not line.locked}
        for table in self.review.items:
            for item in table.with_columns():
                item.ticked |= (table.name, None if item is table else item.name) not in boxes

    def _catch_up(self) -> None:
        """Put the choices on top of someone else's commit, and show them for another look."""
        notify(
            f"Someone else has changed {self.review.subject} in this project, so nothing was "
            "committed. Your choices are kept on top of theirs. Check them, then commit."
        )
        self._start(self._name, keep_choices=True)
        self._on_selections()

    def _on_tick(self, table: str, column: str | None, ticked: bool) -> None:
        self.review.tick(*self._names(table, column), ticked=ticked)
        self._on_selections()

    def _on_commit(self, review_number: int) -> None:
        if review_number != self._review_number:  # A repeated click, on a review that is over.
            return
        self.progress = {"label": "Committing"}
        try:
            notify(str(self.review.commit()))
        except StaleReviewError:
            self._catch_up()
            return
        self.dialog = None
        self._committed()
        # A package is gone from the project once its last table is detached.
        if names := reviewable(self._project._open.state()):
            is_left = self._name in names or split_version(self._name)[0] in names
            self._start(self._name if is_left else names[0])

    def _on_cancel(self) -> None:
        self._start(self._name)
        notify("Cancelled. Nothing was changed.")

    def _on_close(self) -> None:
        self.dialog = None


def _with_ids(items: Sequence[AnyItem], ids: Sequence[str]) -> list[AnyItem]:
    by_id = {rows.item_id(item): item for item in items}
    if not by_id.keys() >= set(ids):
        raise NotFoundError("That table or column is no longer in the review. Choose again.")
    return [by_id[id_] for id_ in ids]
