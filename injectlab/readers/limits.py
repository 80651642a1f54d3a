"""The limits that keep a small file from asking for a great deal of memory or time."""

from injectlab.errors import InputError

MAX_COLUMNS = 50_000
MAX_SPARSE_CELLS = 10_000_000
MAX_CELLS_PER_BYTE = 20


def check_width(columns: int) -> None:
    """Refuse a table with too many columns."""
    if columns > MAX_COLUMNS:
        raise InputError(
            f"It has {columns:,} columns, and the limit is {MAX_COLUMNS:,}. Check the separator, "
            "or save it with one value on each row."
        )


def is_too_sparse(cells: int, size: int) -> bool:
    """Whether `size` bytes of text stand for a table of `cells` that is huge and nearly empty."""
    return cells > max(MAX_SPARSE_CELLS, MAX_CELLS_PER_BYTE * size)


def too_sparse(rows: int, columns: int, next_step: str) -> InputError:
    """The error for a table that is huge and nearly empty."""
    return InputError(
        f"It spans {rows:,} rows by {columns:,} columns, nearly all empty, and the limit for such "
        f"a table is {MAX_SPARSE_CELLS:,} cells. {next_step}"
    )
