"""The review of a source's cache. Its commit changes the working copy."""

from datetime import datetime

from msgspec.structs import replace

from injectlab.metadata.renames import follow_working_names
from injectlab.metadata.review import apply
from injectlab.metadata.review.base import Review, StaleReviewError
from injectlab.metadata.review.choices import choices_unticked
from injectlab.metadata.review.working_copy import WorkingCopy
from injectlab.metadata.sources.cache import put_working, read_cache, read_working
from injectlab.metadata.sources.transferable import name_clashes, require_transferable
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.base import now
from injectlab.store.records.sources import Source
from injectlab.wording import count, quoted


class SourceReview(Review):
    """Compares the source as it was last imported, and does not read the source itself."""

    def __init__(self, project: OpenProject, source: Source) -> None:
        self._project, self._record = project, source
        self._working = read_working(project, source)
        cache = read_cache(project, source)
        super().__init__(
            f'source "{source.name}"', self._working, cache, self._put, source.unticked
        )

    @property
    def basis(self) -> str:
        imported = self._record.imported
        when = f"{_age(imported)} ago ({imported:%Y-%m-%d %H:%M %Z})" if imported else "earlier"
        return f"Metadata imported {when}. Import it again to see later changes in the source."

    def check(self) -> list[str]:
        working = apply.apply(self._as_committed())
        return self._project.change(lambda draft: self._follow(draft, working), dry_run=True)

    def _put(self, working: WorkingCopy, _review: Review) -> Outcome:
        unticked = choices_unticked(self._as_committed())

        def edit(draft: Draft) -> list[str]:
            notes = self._follow(draft, working)
            source = draft.require(Source, self._record.name)
            put_working(draft, replace(source, unticked=unticked), working)
            return notes

        notes = self._project.change(edit)
        included = count(sum(table.included for table in working.tables), "table")
        name = self._record.name
        return Outcome(f'Committed the working copy of "{name}": {included} included.', notes)

    def _follow(self, draft: Draft, working: WorkingCopy) -> list[str]:
        """Rename the transferred tables and check them. Return what transfers will skip."""
        source = draft.require(Source, self._record.name)
        if source.revision != self._record.revision:
            raise StaleReviewError(f"The working copy of {self.subject}")
        follow_working_names(draft, source, self._as_committed())
        require_transferable(draft, source, self._working, working)
        held = [item.name for item in self.items if item.is_open]
        notes = [f"Not transferred until decided: {quoted(held)}."] if held else []
        return [*notes, *name_clashes(draft, source, working)]


def _age(time: datetime) -> str:
    seconds = int((now() - time).total_seconds())
    for unit, length in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= length:
            return count(seconds // length, unit)
    return "less than a minute"
