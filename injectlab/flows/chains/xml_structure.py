"""What a table does not hold of an XML document, and a serializer needs to write it again."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from injectlab.flows.chains.xml_spellings import ColumnSpelling, XmlSpellings


class XmlName(NamedTuple):
    local: str
    uri: str = ""
    prefix: str = ""

    def __str__(self) -> str:
        return f"{self.prefix}:{self.local}" if self.prefix else self.local


class StartTag(NamedTuple):
    name: XmlName
    attributes: Mapping[XmlName, str]


@dataclass(frozen=True)
class XmlPath:
    """Where a column stands within its record, or a field within its list's item.

    Attributes:
        elements: The way down. The value is the text of the last, unless there is an `attribute`.
        fields: For a list of structs, the path of each field.
    """

    elements: tuple[XmlName, ...]
    attribute: XmlName | None = None
    fields: Mapping[str, "XmlPath"] = field(default_factory=dict)


@dataclass(frozen=True)
class XmlStructure:
    """The names and the nesting of a document.

    Attributes:
        ancestors: The elements that enclose all the records, from the root down.
        namespaces: The first URI that each prefix was given.
        losses: What the document had that neither this nor the table holds.
        origins: For a column that a step made, the input's column that it copies, if any.
        is_announced: Whether the user has been told what will not be kept.
    """

    ancestors: tuple[StartTag, ...] = (StartTag(XmlName("rows"), {}),)
    record: XmlName | None = None
    paths: Mapping[str, XmlPath] = field(default_factory=dict)
    namespaces: Mapping[str, str] = field(default_factory=dict)
    losses: frozenset[str] = frozenset()
    spellings: XmlSpellings = field(default_factory=XmlSpellings)
    origins: Mapping[str, str | None] = field(default_factory=dict)
    is_announced: bool = False

    def with_columns(self, made: Mapping[str, str | None]) -> "XmlStructure":
        """The structure after a step made these columns, each a copy of another or computed."""
        origins = {new: old and self.origins.get(old, old) for new, old in made.items()}
        return replace(self, origins={**self.origins, **origins})

    def spelling(self, column: str) -> ColumnSpelling | None:
        origin = self.origins.get(column, column)
        return self.spellings.by_column.get(origin) if origin else None

    def merge(self, later: "XmlStructure") -> "XmlStructure":
        """One structure for two files. Where they differ, the first decides."""
        if self.record is None or later.record is None:
            return later if self.record is None else self
        ancestors = self.ancestors
        if [tag.name for tag in ancestors] == [tag.name for tag in later.ancestors]:
            ancestors = tuple(
                StartTag(name, {k: v for k, v in own.items() if other.attributes.get(k) == v})
                for (name, own), other in zip(ancestors, later.ancestors, strict=True)
            )
        agree = (self.ancestors, self.record) == (later.ancestors, later.record) and all(
            later.paths.get(name, path).elements == path.elements
            for name, path in self.paths.items()
        )
        return XmlStructure(
            ancestors,
            self.record,
            _merge_paths(self.paths, later.paths),
            {**later.namespaces, **self.namespaces},
            self.losses | later.losses | (set() if agree else {"differences between the files"}),
        )


def _merge_paths(first: Mapping[str, XmlPath], later: Mapping[str, XmlPath]) -> dict[str, XmlPath]:
    return {**later} | {
        name: replace(path, fields=_merge_paths(path.fields, later.get(name, path).fields))
        for name, path in first.items()
    }
