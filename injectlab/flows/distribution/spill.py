"""Where a run keeps each client's rows between reading the stage and writing the workspace."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from injectlab.store.records.base import new_id

HELD_BYTES = 2**30


@dataclass(frozen=True)
class Spilled:
    """Rows as an Arrow stream within a scratch file."""

    path: Path
    start: int
    size: int
    height: int

    def read(self) -> pl.DataFrame:
        with self.path.open("rb") as file:
            file.seek(self.start)
            return pl.read_ipc_stream(file.read(self.size))


Piece = pl.DataFrame | Spilled


class SpillFolder:
    """A folder and, if all work is done `in_process`, a bounded amount of memory before it."""

    def __init__(self, folder: str, *, in_process: bool) -> None:
        allowed = int(os.environ.get("MEM_LIMIT") or 4 * HELD_BYTES)  # JupyterHub sets it.
        self._folder, self._room = folder, min(HELD_BYTES, allowed // 4) if in_process else 0

    def keep(self, frames: Sequence[pl.DataFrame]) -> list[Piece]:
        """A piece for each frame. A call that is repeated makes a new file."""
        if (size := int(sum(frame.estimated_size() for frame in frames))) < self._room:
            self._room -= size
            return list(frames)
        pieces: list[Piece] = []
        path = Path(self._folder, new_id())
        with path.open("xb", buffering=0) as file:
            for frame in frames:
                start = file.tell()
                frame.write_ipc_stream(file, compression="uncompressed")
                pieces.append(Spilled(path, start, file.tell() - start, frame.height))
        return pieces


def joined(pieces: Iterable[Piece], rows: int) -> Iterator[pl.DataFrame]:
    """The pieces as frames of so many rows, the last apart, however the table was cut."""
    held, height = [], 0
    for piece in pieces:
        held.append(piece.read() if isinstance(piece, Spilled) else piece)
        height += piece.height
        while height >= rows:
            whole = pl.concat(held)
            yield whole.head(rows)
            held, height = [whole.slice(rows)], height - rows
    if height:
        yield pl.concat(held)
