"""Moving linked tables on to the present state of their data."""

from collections.abc import Iterator
from functools import partial

from injectlab.errors import InjectlabError
from injectlab.readers.lakes.snapshot import take_snapshot
from injectlab.store.log.transactions import Draft
from injectlab.store.realm import approvals
from injectlab.store.records.tables import Table
from injectlab.tables.links.commands import put_link
from injectlab.tables.links.watch import link_change, linked_tables
from injectlab.tables.load.put import added_column_notes
from injectlab.tables.workbooks.refresh import Refreshed
from injectlab.wording import count


def refresh_links(draft: Draft, only: str | None = None) -> Iterator[Refreshed]:
    """Link each changed table again, or `only` that one. Raises if that one cannot be linked."""
    for name, link in linked_tables(draft, forgotten=only is not None).items():
        if only not in (None, name) or not link_change(link):
            continue
        approvals.check_location(draft.project, "linked table", link.location, "refresh")
        try:
            present = draft.once(link, partial(take_snapshot, link.location, link.version))
        except InjectlabError as error:
            if only:
                raise
            yield Refreshed(None, [f'The linked table "{name}" stays. {error}'], [])
            continue
        old = draft.require(Table, name)
        if (new := put_link(draft, name, present)).content != old.content:
            rows = f'"{name}": {old.rows:,} → {count(new.rows, "row")}.'
            yield Refreshed(f'the linked table "{name}"', [rows, *added_column_notes(new)], [name])
