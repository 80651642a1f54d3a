"""Workbooks that a project was built from."""

from typing import ClassVar

from injectlab.store.records.base import Item
from injectlab.store.records.packages import FileStamp


class Workbook(Item, frozen=True):
    """A dependency on a workbook, as it was when it was last applied."""

    kind: ClassVar[str] = "workbook"
    listed_by: ClassVar[str] = "%deps"

    file: FileStamp
