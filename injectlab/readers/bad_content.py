"""An error that quotes what a file holds, and can also be shown without the quotation."""

from collections.abc import Collection
from pathlib import Path

from injectlab.errors import InputError


class BadContentError(InputError):
    """The message joins `before`, `quotation` and `after`. Only `quotation` may hold values.

    The values are from `column`, or from any column if that is None.
    """

    def __init__(self, before: str, quotation: str, after: str, column: str | None = None) -> None:
        super().__init__(before, quotation, after, column)

    def __str__(self) -> str:
        return "".join(self.args[:3])

    def with_prefix(self, text: str) -> "BadContentError":
        return BadContentError(text + self.args[0], *self.args[1:])

    def limited_to(self, columns: Collection[str]) -> "BadContentError":
        """The same error, with no value from any other column."""
        before, _, after, column = self.args
        return self if column in columns else BadContentError(before, "…", after, column)


class BadCellError(BadContentError):
    """A value that does not fit its column's type. `row` counts from 0."""

    def __init__(self, column: str, dtype: object, value: str, row: int) -> None:
        self.column, self.dtype, self.value, self.row = column, dtype, value, row
        super().__init__(
            f'Column "{column}" cannot be read as {dtype}: data row {row + 1:,} holds ',
            f'"{value:.60}"',
            ". Correct the value, name it in null_values, or give the column another type with "
            "schema.",
            column,
        )

    def __reduce__(self) -> tuple[object, ...]:
        return BadCellError, (self.column, self.dtype, self.value, self.row)

    def in_file(self, path: Path, rows_before: int) -> BadContentError:
        """The same error, with its row counted within the file."""
        error = BadCellError(self.column, self.dtype, self.value, self.row - rows_before)
        return error.with_prefix(f'"{path}" cannot be read. ')


def unreadable(column: str, dtype: object, reason: str) -> BadContentError:
    """The error for a column that cannot have a type, for a reason that may quote its values."""
    before = f'Column "{column}" cannot be read as {dtype}: '
    return BadContentError(before, reason.rstrip("."), ".", column)
