"""Parsers, mappers, serializers and chains, as a project holds them."""

from typing import ClassVar

from injectlab.store.records.attachments import Attachment


class StoredComponent(Attachment, frozen=True):
    """`definition` is JSON text: the order of its keys matters, and it is checked only on use."""

    kind: ClassVar[str] = "component"
    listed_by: ClassVar[str] = "%components"

    definition: str
