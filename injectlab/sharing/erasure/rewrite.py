"""Writing one table again without erased rows. Only the files that hold them are written.

Tables that shared a file go on sharing its replacement.
"""

from collections.abc import Sequence
from datetime import date

import polars as pl
from msgspec.structs import replace

from injectlab.sharing.erasure.checksums import salted, without_load_checksums
from injectlab.sharing.erasure.recompute import Recomputer
from injectlab.sharing.erasure.search import Removals
from injectlab.sharing.erasure.withheld import follow_notices
from injectlab.store.files.chunking import split_size
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import DataFile
from injectlab.store.records.erasures import Replacement
from injectlab.store.records.tables import Part, Table
from injectlab.tables import positions
from injectlab.tables.amendments import follow_amendments, with_stale_parts
from injectlab.tables.derived.recompute import alignment, without_additions
from injectlab.tables.load.batches import move_batches_up
from injectlab.tables.load.load_log import load_log_of, log_without_rows
from injectlab.tables.scan import scan_own


class TableRewriter:
    """Takes out the project's own `removals`, and the rows that its sources have erased.

    Attributes:
        replaced: What has become of the files in `removals` so far.
    """

    def __init__(self, draft: Draft, removals: Removals, recomputer: Recomputer) -> None:
        self.draft, self.removals, self.recomputer = draft, removals, recomputer
        self.replaced: dict[str, Replacement] = {}

    def rewrite(self, table: Table, day: date) -> Table:
        """`day` dates the rows, if the table has no record of its loads."""
        if table.via:
            return self._with_fresh_additions(self.followed(table))
        return without_load_checksums(self.draft, self._with_fresh_additions(self._own(table, day)))

    def followed(self, table: Table) -> Table:
        """An injected table without the rows that its sources have erased. No file is written."""
        if self.recomputer.is_closed(table):
            return follow_notices(self.draft, table)
        return follow_amendments(self.draft.realm, table)

    def _own(self, table: Table, day: date) -> Table:
        if not (hit := [file for file in table.base.files if file.id in self.removals]):
            return table
        self.replaced |= {f.id: self._replacement(table, f, self.removals[f.id]) for f in hit}
        base, removed = _with_replacements(table.base, self.replaced)
        base = replace(base, content=salted(self.draft, base.content, positions.pack(removed)))
        log = log_without_rows(self.draft, load_log_of(table, day), removed)
        new = replace(table, parts=(base,), ledger=replace(log, content=base.content))
        return with_stale_parts(move_batches_up(self.draft, new, removed), table.additions, removed)

    def _with_fresh_additions(self, table: Table) -> Table:
        if not any(part.stale for part in table.additions):
            return table
        done = without_additions(table)
        for part in table.additions:
            stale, part = part.stale, replace(part, stale=None)
            if stale and stale.removed is None:
                done = self.recomputer.with_part(done, part)
                continue
            if stale and stale.removed:
                lost = positions.by_file(part.files, positions.unpack(stale.removed, part.rows))
                hit = {part.files[at]: within for at, within in lost}
                replaced = {f.id: self._replacement(table, f, within) for f, within in hit.items()}
                part = _with_replacements(part, replaced)[0]
                part = replace(part, content=salted(self.draft, part.content))
            done = replace(done, parts=(*done.parts, replace(part, aligned=alignment(done, part))))
        return done

    def _replacement(self, table: Table, file: DataFile, removed: pl.Series) -> Replacement:
        def write() -> tuple[DataFile, ...]:
            rows = positions.without_rows(scan_own(self.draft.project, [file]), removed)
            sizes = split_size(file.rows - len(removed), len(table.base.columns)) or [0]
            return self.draft.write(rows, sizes=sizes, compression=table.compression)

        packed = positions.pack(removed)
        return Replacement(self.draft.once(("without rows", file, packed), write), packed)


def _with_replacements(part: Part, replaced: dict[str, Replacement]) -> tuple[Part, pl.Series]:
    """The part with other files, and the positions of the rows that it has lost."""
    files, removed = positions.follow_files(part.files, replaced)
    if part.inputs:  # A file that has lost rows is no longer what its input would give.
        made_from = dict(zip(part.files, part.inputs, strict=True))
        part = replace(part, inputs=tuple(made_from.get(file, "") for file in files))
    if evolution := part.evolution:
        heirs = {f.hash: replaced[f.id].files for f in part.files if f.id in replaced}
        older = (replace(g, hashes=_inherited(g.hashes, heirs)) for g in evolution.older)
        part = replace(part, evolution=replace(evolution, older=tuple(older)))
    return part.with_files(files), removed


def _inherited(hashes: Sequence[str], heirs: dict[str, tuple[DataFile, ...]]) -> tuple[str, ...]:
    return (*hashes, *(file.hash for hash_ in hashes for file in heirs.get(hash_, ())))
