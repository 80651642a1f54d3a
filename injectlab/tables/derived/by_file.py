"""Computing a row-wise column again for just those files of its table that have changed.

Such a column has one file for each file of the table's rows, and remembers what each was made from.
"""

from collections.abc import Callable, Sequence

import polars as pl
from msgspec.structs import replace

from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile, fingerprint
from injectlab.store.records.tables import Formula, Part, Table
from injectlab.tables.derived.formulas import ENGINE
from injectlab.tables.scan import Scanner, scan


def write_by_file(
    draft: Draft,
    table: Table,
    part: Part,
    rule: str,
    compute: Callable[[pl.LazyFrame], pl.LazyFrame],
) -> tuple[tuple[DataFile, ...], tuple[str, ...]]:
    """The part's files for the rows of `table`, and a fingerprint of what each was made from.

    `compute` gives the key and the values for any of the rows. `rule` says what it computes.
    """
    assert part.recipe
    needed = {*part.recipe.reads, *table.key}
    sources = [p for p in table.parts if p is table.base or not needed.isdisjoint(p.names)]
    if not all(map(table.is_aligned, sources)) or not all(p.is_trusted for p in sources):
        return draft.write(compute(scan(draft.project, table))), ()

    columns = [(c.name, c.in_files, c.type) for p in sources for c in p.columns if c.name in needed]
    recipe = fingerprint(ENGINE, rule, part.names, table.key, columns)
    pieces = zip(*(source.files for source in sources), strict=True)
    inputs = tuple(fingerprint(recipe, [file.hash for file in files]) for files in pieces)
    earlier = _sound_files(Scanner.of(draft.project, table), part)
    kept = [earlier.pop(made_from, None) for made_from in inputs]
    stale = [at for at, file in enumerate(kept) if file is None]
    written: Sequence[DataFile] = ()
    if stale:
        rows = scan(
            draft.project, replace(table, parts=tuple(map(_stored, sources))).with_places(stale)
        )
        written = draft.write(compute(rows), sizes=[table.base.files[at].rows for at in stale])
    new = iter(written)
    return (*(file or next(new) for file in kept), *new), inputs


def _sound_files(scanner: Scanner, part: Part) -> dict[str, DataFile]:
    """The part's files by what they were made from. A part that is being repaired has none."""
    is_usable = part.aligned and part.inputs and not scanner.faults(part)
    return dict(zip(part.inputs, part.files, strict=True)) if is_usable else {}


def _stored(part: Part) -> Part:
    """The part as one that is read from its files, so that its own inputs are not needed."""
    if isinstance(part.recipe, Formula):
        return replace(part, recipe=replace(part.recipe, rowwise_in=None))
    return part
