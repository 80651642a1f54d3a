"""An error that quotes what a file holds, and can be told without the quotation."""

from collections.abc import Collection

from injectlab.errors import InputError


class BadContentError(InputError):
    """The message is `before`, `excerpt` and `after`. Only the excerpt may hold the file's values.

    They are from `column`, or from any column if that is None.
    """

    def __init__(self, before: str, excerpt: str, after: str, column: str | None = None) -> None:
        super().__init__(before, excerpt, after, column)

    def __str__(self) -> str:
        return "".join(self.args[:3])

    def prefixed(self, text: str) -> "BadContentError":
        return BadContentError(text + self.args[0], *self.args[1:])

    def limited_to(self, columns: Collection[str]) -> "BadContentError":
        """The same error, with no value from any other column."""
        before, _, after, column = self.args
        return self if column in columns else BadContentError(before, "…", after, column)


def unreadable(column: str, dtype: object, reason: str) -> BadContentError:
    """The error for a column that cannot have a type, for a reason that may quote its values."""
    before = f'Column "{column}" cannot be read as {dtype}: '
    return BadContentError(before, reason.rstrip("."), ".", column)
