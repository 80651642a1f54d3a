"""Recording the files and batch ids that were loaded into a table, and where their rows are.

The table's record lists the recent ones. The others are in data files that its versions share.
"""

from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import polars as pl
import xxhash
from msgspec.structs import astuple, replace

from injectlab.readers import ReadOptions
from injectlab.store.backends import nfs
from injectlab.store.files.datafiles import hash_file
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import fingerprint
from injectlab.store.records.batches import ERASED, Batch
from injectlab.store.records.tables import Table
from injectlab.tables.load.compact import append_files, edit_files
from injectlab.tables.load.path_dates import dates_in
from injectlab.tables.positions import moved_up
from injectlab.tables.scan import scan_own

MAX_RECENT = 32
FORMAT_1_BATCHES = 500

_SCHEMA = pl.Schema(Batch.__annotations__)


def all_batches(draft: Draft, table: Table) -> list[Batch]:
    """Every batch that a local table holds, oldest first."""
    return _batches(draft, table, pl.lit(True))


def find_batches(
    draft: Draft,
    table: Table,
    ids: Collection[str],
    sources: Collection[str] = (),
    erased_sizes: Collection[int] = (),
) -> list[Batch]:
    """The table's batches that have one of these ids or sources, oldest first.

    Also those files of these sizes whose ids an erasure has removed.
    """
    is_wanted = pl.col("id").is_in(list(ids)) | pl.col("source").is_in(list(sources))
    return [
        b
        for b in _batches(draft, table, is_wanted | (pl.col("content") == ERASED))
        if b.id in ids or b.source in sources or (b.is_erased and b.size in erased_sizes)
    ]


def with_batches(draft: Draft, table: Table, more: Sequence[Batch]) -> Table:
    """The table with these batches added to its list."""
    if not more:
        return table
    recent, older = (*map(Batch, table.batches), *table.recent_batches, *more), table.older_batches
    if len(recent) > MAX_RECENT:
        files = draft.write(pl.LazyFrame(list(map(astuple, recent)), _SCHEMA, orient="row"))
        recent, older = (), append_files(draft, older, files)
    return replace(table, batches=(), recent_batches=recent, older_batches=older)


def with_only_batches(draft: Draft, table: Table, batches: Sequence[Batch]) -> Table:
    """The table with these batches in place of its list."""
    return with_batches(draft, table.without_batches(), batches)


def move_batches_up(draft: Draft, table: Table, removed: pl.Series) -> Table:
    """Update the table's batches for the removal of the rows at these sorted positions."""
    if removed.is_empty() or not (table.recent_batches or table.older_batches):
        return table

    def move(found: pl.DataFrame) -> pl.DataFrame:
        return found.with_columns(moved_up(found[edge], removed) for edge in ("start", "end"))

    recent = move(pl.DataFrame(list(map(astuple, table.recent_batches)), _SCHEMA, orient="row"))
    return replace(
        table,
        recent_batches=tuple(Batch(*row) for row in recent.rows()),
        older_batches=edit_files(draft, table.older_batches, move),
    )


def restore_batches(draft: Draft, then: Table, now: Table) -> Table:
    """Give a published table its full list of batches. injectlab 0.1 kept only the last 500."""
    if len(then.batches) == FORMAT_1_BATCHES:
        held = tuple(batch.id for batch in all_batches(draft, now))
        start = held.index(then.batches[0]) if then.batches[0] in held else 0
        if held[start : start + FORMAT_1_BATCHES] == then.batches:
            return replace(then, batches=held[:start] + then.batches)
    return then


def batch_of(path: Path, options: ReadOptions, size: int | None = None) -> str:
    """A batch id made from the file's content, so that renaming the file does not change it.

    With `size`, it is the id that the file would have if it ended after so many bytes.
    """
    journal = Path(f"{path}-wal")  # SQLite's latest rows may be here alone.
    nfs.revalidate(journal)
    sizes = {path: size, journal: None}
    contents = [hash_file(f, n) for f, n in sizes.items() if f.exists() and f.stat().st_size]
    return fingerprint(contents, *_setting(path, options))


def earlier_ids(path: Path, options: ReadOptions) -> Iterator[tuple[int, str]]:
    """Each size at which a line of a text file ends, and what `batch_of` gives for that size."""
    digest, size, setting = xxhash.xxh3_128(), 0, _setting(path, options)
    with path.open("rb") as file:
        for line in file:
            text = line.rstrip(b"\r\n")  # What was once the last line may have had no ending.
            for piece in text, line[len(text) :]:
                digest.update(piece)
                size += len(piece)
                yield size, fingerprint([digest.hexdigest()], *setting)


def source_of(path: Path, options: ReadOptions) -> str:
    """A fingerprint of where a file's rows come from, whatever they are.

    The last date in the path follows it, after an @, so that it is known when the file is gone.
    """
    real = path.parent.resolve() / path.name
    days = [day.isoformat() for day in dates_in(str(real))]
    return "@".join([fingerprint(bytes(real).hex(), _selection(options)), *days[-1:]])


def day_of(source: str) -> str:
    """The date in what `source_of` gave, or empty text."""
    return source.partition("@")[2]


def _setting(path: Path, options: ReadOptions) -> tuple[list[str], list[object]]:
    """What besides its bytes decides a file's rows: its key=value folders, and the options."""
    return [part for part in path.absolute().parent.parts if "=" in part], _selection(options)


def _selection(options: ReadOptions) -> list[object]:
    return [options.get(option) for option in ("sheet", "table", "query")]


def _batches(draft: Draft, table: Table, older_if: pl.Expr) -> list[Batch]:
    files = table.older_batches
    older = scan_own(draft.project, files).filter(older_if).collect().rows() if files else []
    return [*(Batch(*row) for row in older), *map(Batch, table.batches), *table.recent_batches]
