"""Streaming tables to files. A file appears whole or not at all."""

import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO, Self

import polars as pl

from injectlab.errors import InputError, StorageError
from injectlab.store.backends.flushing import flush
from injectlab.tables.export.cells import as_cells, as_json_values, formula_proof
from injectlab.tables.export.xlsx import xlsx_sink

_FAR_DATE = (
    r"out-of-range date|NaiveDateTime \+ TimeDelta|^year -?[0-9]+ is out of range|^year must"
)

Sink = AbstractContextManager[pl.LazyFrame]
"""Yields a lazy sink, to be collected alone or with others. Leaving finishes the file."""


def format_of(path: Path, format: str | None = None) -> str:
    """The key in `SINKS` for a file."""
    name = (format or path.suffix.removeprefix(".")).lower().replace("ndjson", "jsonl")
    if name not in SINKS:
        raise InputError(
            f'Cannot tell how to write "{path}". Its format must be one of {", ".join(SINKS)}.'
        )
    return name


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """Yield a hidden file that takes the place of `path` if the block ends without an error."""
    with Drafts() as drafts, drafts.open(path) as file:
        yield file


class Drafts:
    """Temporary files that all get their final names if the `with` block ends without an error."""

    def __init__(self, prefix: str | None = None) -> None:
        self.prefix = prefix or f".injectlab-{secrets.token_hex(4)}"
        self._by_target: dict[Path, Path] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        try:
            if failure is None:
                for target, draft in self._by_target.items():
                    with _writing(target):
                        draft.replace(target)
        finally:
            self.discard()

    def discard(self) -> None:
        for draft in self._by_target.values():
            draft.unlink(missing_ok=True)

    def adopt(self, other: "Drafts") -> None:
        """Take over the files that another process has written."""
        for target, draft in other._by_target.items():
            self._require_new(target)
            self._by_target[target] = draft

    def _require_new(self, target: Path) -> None:
        if target in self._by_target:
            raise InputError(f'"{target}" would be written twice. Give each output its own file.')

    @contextmanager
    def open(self, path: Path) -> Iterator[BinaryIO]:
        """Missing folders are made, a link is followed, and a replaced file keeps its mode."""
        with _writing(path):
            target = path.resolve()
            if target.exists() and not target.is_file():
                raise InputError(f'"{path}" is a folder or a device. Give the name of a file.')
            self._require_new(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft = target.with_name(f"{self.prefix}-{secrets.token_hex(8)}.part")
            with draft.open("xb") as file:
                self._by_target[target] = draft
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                flush(file.fileno())


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(
            f'Could not write "{path}": {error}. It is unchanged. Fix the cause and try again.'
        ) from error
    except (pl.exceptions.PanicException, ValueError) as error:
        if not re.search(_FAR_DATE, str(error)):
            raise
        raise InputError(
            f'"{path}" cannot be written: a date lies too far away for its format. '
            "Write Parquet instead, or correct the date."
        ) from None


def csv_sink(
    frame: pl.LazyFrame,
    file: BinaryIO,
    *,
    separator: str = ",",
    header: bool = True,
    decimal_comma: bool = False,
    escape_formulas: bool = True,
) -> Sink:
    """UTF-8. With `escape_formulas`, text that a spreadsheet would run gains a leading `'`."""
    cells = as_cells(frame)
    return nullcontext(
        (formula_proof(cells) if escape_formulas else cells).sink_csv(
            file, separator=separator, include_header=header, decimal_comma=decimal_comma, lazy=True
        )
    )


@contextmanager
def json_sink(frame: pl.LazyFrame, file: BinaryIO) -> Iterator[pl.LazyFrame]:
    """One array of objects, a row to a line."""
    lead = b"\n"

    def write(batch: pl.DataFrame) -> None:
        nonlocal lead
        if batch.height:
            file.write(lead + batch.write_ndjson().encode().rstrip().replace(b"\n", b",\n"))
            lead = b",\n"

    file.write(b"[")
    yield as_json_values(frame).sink_batches(write, lazy=True)
    file.write(b"\n]\n")


SINKS: dict[str, Callable[..., Sink]] = {
    "csv": csv_sink,
    "tsv": lambda frame, file, **options: csv_sink(frame, file, separator="\t", **options),
    "json": json_sink,
    "jsonl": lambda frame, file: nullcontext(as_json_values(frame).sink_ndjson(file, lazy=True)),
    "parquet": lambda frame, file: nullcontext(frame.sink_parquet(file, lazy=True)),
    "xlsx": xlsx_sink,
}
