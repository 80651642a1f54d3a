"""Workbooks that a project was built from, and the labels that were read from them."""

from typing import Any, ClassVar, Literal

from injectlab.store.records.base import Id, Item, Record
from injectlab.store.records.packages import FileStamp

Method = Literal["decode", "band", "load"]


class LabelEntry(Record, frozen=True):
    """A code, or the two ends of a band, with its label and the address of its first cell."""

    cell: str
    label: str
    value: str | None = None
    upper: str | None = None


class Labels(Item, frozen=True):
    """Codes or bands as last read, so that new rows are labelled without the workbook.

    The name is a fingerprint of the entries. Packages hold the label columns, but not these.
    """

    kind: ClassVar[str] = "list of labels"

    method: Method
    entries: tuple[LabelEntry, ...]


class LabelTarget(Record, frozen=True):
    """The column that rows of a sheet say they are for; in any table, if `table` is None."""

    table: str | None
    column: str


class SheetUse(Record, frozen=True):
    """What one sheet was made into: a label column, or a whole table. Ids outlast renames.

    Attributes:
        read: A fingerprint of the sheet's cells when it was applied.
        made: The name of the `Labels`, or the content of the table's rows.
        target: Which rows of the sheet gave the labels.
        options: How a table was read.
    """

    method: Method
    sheet: str
    read: str
    made: str
    table_id: Id
    column_id: str | None = None
    target: LabelTarget | None = None
    options: dict[str, Any] = {}

    @property
    def place(self) -> tuple[str, str | None]:
        return self.table_id, self.column_id


class WholeWorkbookUse(Record, frozen=True):
    """The whole workbook was applied, so sheets that are added to it are applied too."""

    method: Method
    tables: tuple[str, ...] | None = None
    prefix: str = ""
    options: dict[str, Any] = {}


class Workbook(Item, frozen=True):
    """A dependency on a workbook, as it was when it was last applied."""

    kind: ClassVar[str] = "workbook"
    listed_by: ClassVar[str] = "%deps"

    file: FileStamp
    uses: tuple[SheetUse, ...] = ()
    sweeps: tuple[WholeWorkbookUse, ...] = ()
