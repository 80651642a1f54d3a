"""Sorting a stage table's rows out by client, a batch at a time."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import polars as pl

from injectlab.flows.distribution.matching import StageTable
from injectlab.flows.distribution.values import stamps, wide
from injectlab.readers.streams import Piece, Spool

CLIENT = "client"
BATCH_VALUES = 2**23


@dataclass
class StageSelection:
    """What a run needs of one stage table.

    In a batch, the client id is text in the column `CLIENT`, and `columns` go by their `label`.

    Attributes:
        texts: Those that a model wants as text.
        since: For each client that is served, a time stamp below which it needs no row, if any.
            Stamps without a zone count as UTC here. A table without client ids has the client None.
        others: Clients that have a workspace but are not served. Their rows are passed over.
    """

    table: StageTable
    client_id: str | None
    timestamp: str | None
    columns: tuple[str, ...]
    texts: set[str]
    since: Mapping[str | None, int | None]
    others: Sequence[str]
    batch_rows: int = field(init=False)

    def __post_init__(self) -> None:
        # A power of two, so that a batch and a row group end together.
        self.batch_rows = BATCH_VALUES >> max(len(self.columns).bit_length() - 1, 3)

    @property
    def bounds(self) -> dict[str | None, int]:
        return {client: stamp for client, stamp in self.since.items() if stamp is not None}

    def label(self, column: str) -> str:
        return f"c{self.columns.index(column)}"


@dataclass
class Split:
    """Each client's pieces in the stage's order, and the number of rows with each other id."""

    pieces: dict[str | None, list[Piece]] = field(default_factory=lambda: defaultdict(list))
    unassigned: Counter[str | None] = field(default_factory=Counter)

    def extend(self, later: "Split") -> None:
        for client, pieces in later.pieces.items():
            self.pieces[client] += pieces
        self.unassigned.update(later.unassigned)


def split(batch: pl.DataFrame, selection: StageSelection, spool: Spool) -> Split:
    """Set aside the rows that each client needs."""
    result = Split()
    if selection.client_id is None:
        parts = {(None,): _recent(batch, selection)}
    else:
        is_served = batch[CLIENT].is_in(list(selection.since)).fill_null(False)
        if not is_served.all():
            result.unassigned.update(dict(batch[CLIENT].filter(~is_served).value_counts().rows()))
            batch = batch.filter(is_served)
        parts = _recent(batch, selection).partition_by(CLIENT, as_dict=True, include_key=False)
    for (client,), piece in zip(parts, spool.keep(list(parts.values())), strict=True):
        result.pieces[client].append(piece)
    return result


def _recent(batch: pl.DataFrame, selection: StageSelection) -> pl.DataFrame:
    """Without rows that are surely too old. One with a bad stamp stays, for its load to report."""
    if selection.timestamp is None or not (bounds := selection.bounds):
        return batch
    found = stamps(batch[selection.label(selection.timestamp)], "UTC", "latest")
    if selection.client_id is None:
        return batch.filter((found >= wide(bounds[None])).fill_null(True))
    least = batch[CLIENT].replace_strict(list(bounds), wide(*bounds.values()), default=None)
    return batch.filter((found >= least).fill_null(True))
