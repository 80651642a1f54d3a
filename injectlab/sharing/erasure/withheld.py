"""Following an erasure from outside the package's audience, where its rows cannot be read.

An `ErasureNotice` says which positions have gone, and that is enough for row-wise and added
columns. Whatever would have to be computed again is withheld: it keeps its query or formula, loses
its values, and is computed when the project is let in again.
"""

import polars as pl
from msgspec.structs import replace

from injectlab.sharing.erasure.checksums import redacted, salted
from injectlab.store.log.transactions import Draft
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.tables import KeyedColumns, Part, Stale, Table
from injectlab.tables import positions
from injectlab.tables.amendments import with_stale_parts
from injectlab.tables.columns import col
from injectlab.tables.derived.recompute import without_additions
from injectlab.tables.scan import scan_own


def follow_notices(draft: Draft, table: Table) -> Table:
    """As `follow_amendments`, but the injected columns get no checksums, and so cannot be read."""
    found = (draft.realm.hub.erasure_notice(link.package) for link in table.via if link.listed)
    notices, old = list(filter(None, found)), without_additions(table)
    files = [file for part in old.parts for file in part.all_files]
    if not any(notice.is_gone(file) for notice in notices for file in files):
        return replace(table, ledger=LoadLog())
    replaced = {id_: new for notice in notices for id_, new in notice.replacements(files).items()}
    base, *others = (
        replace(part, content=salted(draft, earlier.content))
        for part, earlier in zip(redacted(old).parts, old.parts, strict=True)
    )
    left, removed = positions.follow_files(base.files, replaced)
    is_traced = left and not any(notice.is_gone(file) for notice in notices for file in left)
    new = replace(old, parts=(replace(base, files=left), *others), ledger=LoadLog())
    return with_stale_parts(new, table.additions, removed if is_traced else None)


def withheld_part(draft: Draft, part: Part) -> Part:
    """The part without computed values. Added ones stay, as nothing says which row was erased."""
    is_added = isinstance(part.recipe, KeyedColumns)
    has_value = pl.any_horizontal(col(column.in_files).is_not_null() for column in part.columns)
    rows = scan_own(draft.project, part.files)
    files = draft.write(rows.filter(has_value) if is_added else rows.head(0))
    content = salted(draft, part.content)
    return replace(part, files=files, content=content, aligned="", inputs=(), stale=Stale(None))
