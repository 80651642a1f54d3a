"""The panel's side in the kernel: it turns requests into decisions, and a review into rows."""

from collections.abc import Callable
from pathlib import Path
from time import monotonic
from typing import Any

import anywidget
import traitlets

from injectlab.errors import InjectlabError, NotFoundError
from injectlab.metadata.review import Review
from injectlab.metadata.sources import run_import
from injectlab.notebook.manager import rows
from injectlab.notices import listening
from injectlab.project import Project
from injectlab.results import Outcome
from injectlab.sharing.reviewing import reviewable, select_all
from injectlab.topics.binding import expected_failures
from injectlab.wording import quoted

_HERE = Path(__file__).parent


def _synced(default: object) -> Any:
    return traitlets.Any(default).tag(sync=True)


class MetadataManager(anywidget.AnyWidget):
    """A project's sources and injected packages under review, starting with `name`.

    Attributes:
        review: The review that is shown, with the choices made so far.
    """

    _esm = (_HERE / "panel.js").read_text(encoding="utf-8")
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
        self._is_edited, self._reported = False, 0.0
        self.review = project.synchronize(self._name)
        super().__init__(**self._view())
        self.on_msg(self._receive)

    def __repr__(self) -> str:
        return f"<Metadata Manager for {self.review.subject}: {self.summary}>"

    def _receive(self, _widget: object, request: dict[str, Any], _buffers: object) -> None:
        heard: list[str] = []
        message: dict[str, object]
        try:
            with expected_failures(), listening(heard.append):
                result = getattr(self, f"_on_{request.pop('action')}")(**request)
            message = {"text": "\n".join(filter(None, [result and str(result), *heard]))}
        except InjectlabError as error:
            message = {"text": str(error), "is_error": True}
        finally:
            self.progress = None
        with self.hold_sync():
            for name, value in self._view().items():
                setattr(self, name, value)
            # The count makes the browser draw again, which undoes a choice that was refused.
            self.message = message | {"count": self.message.get("count", 0) + 1}

    def _view(self) -> dict[str, Any]:
        items = self.review.items
        shown = next((item for item in items if item.name == self._table), None)
        shown = shown or next((item for item in items if item.is_open), items[0] if items else None)
        self._table = shown.name if shown else ""
        names = [self._name, *reviewable(self._project._open.state())]
        return {
            "subject": {
                "name": self._name,
                "names": sorted(set(names)),
                "is_source": not self.review.whole_tables,
            },
            "tables": [rows.table_row(item) for item in items],
            "selected": shown and rows.selected_table(shown),
            "summary": self.review.summary(),
        }

    def _on_select(self, table: str) -> None:
        self._table = table

    def _on_switch(self, name: str) -> str | None:
        if self._is_edited:
            self.dialog = {"kind": "discard", "name": name}
            return None
        return self._on_synchronize(name)

    def _on_synchronize(self, name: str) -> str:
        self.dialog, self.progress = None, {"label": "Synchronizing metadata"}
        self.review = self._project.synchronize(name)
        self._name, self._is_edited = name, False
        return f"Synchronized {self.review.subject}."

    def _on_import_metadata(self) -> str:
        self.progress = {"label": "Importing metadata"}
        outcome = run_import(self._project._open, self._name, self._report)
        return f"{outcome}\nSynchronize Metadata compares it with the working copy."

    def _report(self, done: int, total: int) -> None:
        if monotonic() - self._reported > 0.1:
            label = f"Importing metadata: {done:,} of {total:,} tables"
            self.progress = {"label": label, "done": done, "total": total}
            self._reported = monotonic()

    def _on_include(self, names: list[str], included: bool, table: str | None = None) -> None:
        review = self._edited()
        decide = review.include if included else review.exclude
        decide(*([names] if table is None else [table, names]))

    def _on_accept(self, table: str, column: str | None = None) -> None:
        found = self.review.table(table).found
        if column is None and found:  # The table's own proposal, and none of its columns'.
            self._edited().remap(table, to=found.name)
        else:
            self._edited().accept(table, column)

    def _on_reject(self, table: str, column: str | None = None) -> None:
        self._edited().reject(table, column)

    def _on_drop(self, table: str, column: str | None = None) -> None:
        self._edited().exclude(table, column)

    def _on_remap(self, table: str, to: str, column: str | None = None) -> None:
        self._edited().remap(table, column, to)
        self._on_edit()

    def _on_rename(self, table: str, to: str, column: str | None = None) -> None:
        self._edited().rename(table, column, to=to)
        self._table = to if column is None else table

    def _on_edit(self) -> None:
        found = self.review.table(self._table).found
        self.dialog = {
            "kind": "edit",
            "tables": [table.name for table in self.review.source],
            "columns": [column.name for column in found.columns] if found else [],
        }

    def _on_preview(self, sql: str | None = None) -> None:
        found = self.review.table(self._table).found
        if sql is None:
            sql = select_all(self._project._open, self._name, found.name if found else "")
            self.dialog = {"kind": "preview", "sql": sql, "names": [], "rows": []}
        self.dialog = self.dialog | rows.preview(self._project.preview(self._name, sql))

    def _on_selections(self) -> None:
        waiting = [item.name for item in self.review.items if item.is_open]
        effect = "No commit can move" if self.review.whole_tables else "Transfers will skip"
        warning = f"{effect} {quoted(waiting)} until the yellow and red items there are decided."
        self.dialog = {
            "kind": "selections",
            "rows": self.review.selections.to_dicts(),
            "warning": warning if waiting else "",
        }

    def _on_tick(self, table: str, column: str | None, ticked: bool) -> None:
        self._edited().tick(table, column, ticked=ticked)
        self._on_selections()

    def _on_commit(self) -> Outcome:
        self.progress = {"label": "Committing"}
        outcome = self.review.commit()
        self._on_synchronize(self._name)
        self._committed()
        return outcome

    def _on_cancel(self) -> str:
        self._on_synchronize(self._name)
        return "Cancelled. Nothing was changed."

    def _on_close(self) -> None:
        self.dialog = None

    def _edited(self) -> Review:
        self._is_edited = True
        return self.review
