"""Following an erasure from outside the package's audience, where its rows cannot be read.

An `ErasureNotice` says which positions have gone, and that is enough for row-wise and added
columns. Whatever would have to be computed again is withheld: it keeps its query or formula, loses
its values, and is computed when the project is let in again.
"""

import polars as pl
from msgspec.structs import replace

from injectlab.progress import collect
from injectlab.sharing.erasure.added_values import Condition
from injectlab.sharing.erasure.checksums import redacted, salted
from injectlab.store.log.transactions import Draft
from injectlab.store.records.loads import LoadLog
from injectlab.store.records.tables import KeyedColumns, Part, Stale, Table
from injectlab.tables import positions
from injectlab.tables.amendments import with_stale_parts
from injectlab.tables.columns import col, cols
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


def with_withheld(draft: Draft, table: Table, part: Part, condition: Condition | None) -> Table:
    """The table with this part, less its computed values.

    Added values stay, as nothing says which row was erased, except those that meet the `condition`
    of the project's own erasure.
    """
    rows = scan_own(draft.project, part.files)
    if isinstance(part.recipe, KeyedColumns):
        rows = rows.filter(pl.any_horizontal(col(c.in_files).is_not_null() for c in part.columns))
        rows = _without_matches(rows, table, part, condition) if condition else rows
    else:
        rows = rows.head(0)
    part = replace(part, files=draft.write(rows), content=salted(draft, part.content))
    part = replace(part, aligned="", inputs=(), stale=Stale(None))
    return replace(table, parts=(*table.parts, part))


def _without_matches(
    rows: pl.LazyFrame, table: Table, part: Part, condition: Condition
) -> pl.LazyFrame:
    keys = collect(rows.select(col(column.in_files).alias(column.name) for column in part.key))
    if (found := condition.matching(table, keys)) is None:
        return rows
    stored = found.lazy().select(col(column.name).alias(column.in_files) for column in part.key)
    return rows.join(stored, on=cols(c.in_files for c in part.key), how="anti", nulls_equal=True)
