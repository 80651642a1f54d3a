"""Gathering the records of an XML document, streamed, with no entities and to a bounded depth."""

from array import array
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, TypeAlias
from xml.parsers import expat

from injectlab.flows.chains.failures import BadValueError
from injectlab.flows.chains.xml_structure import StartTag, XmlName

MAX_DEPTH, MAX_PATHS = 32, 5000
_SCHEMA_INSTANCE = "http://www.w3.org/2001/XMLSchema-instance"

Element: TypeAlias = dict[str, Any]
"""Its text under `#`, each attribute under `@name`, and a list of children under each tag."""


@dataclass
class ElementShape:
    """All that has been seen at one path within the records.

    Attributes:
        values: The key of its text and of each attribute, with the attribute's full name.
        follows: The keys that were seen directly before it.
    """

    name: XmlName
    values: dict[str, XmlName | None] = field(default_factory=dict)
    children: dict[str, "ElementShape"] = field(default_factory=dict)
    follows: set[str] = field(default_factory=set)
    repeats: bool = False


class RecordReader:
    """Gathers each element named `record`; with no name given, each at `depth`.

    Attributes:
        lines: The line on which each record starts.
        ancestors: The elements that enclose every record so far.
        losses: What was read and cannot be written again, each with its remedy if there is one.
    """

    def __init__(self, record: str | None, depth: int, *, verbatim: bool = False) -> None:
        self.record, self.record_depth, self.verbatim = record, depth, verbatim
        self.found: list[Element] = []
        self.lines = array("q")
        self.shape, self.paths, self.depth = ElementShape(XmlName("")), 0, 0
        self.record_tags: dict[str, None] = {}
        self.other_tags: dict[str, None] = {}
        self.other_elements = 0
        self.open: list[tuple[Element, ElementShape, list[str]]] = []
        self.outside: list[StartTag] = []
        self.ancestors: list[StartTag] = []
        self.namespaces: dict[str, str] = {}
        self.losses: set[str] = set()
        self.parser = expat.ParserCreate(namespace_separator=" ")
        self.parser.buffer_text = self.parser.namespace_prefixes = True
        self.parser.StartElementHandler, self.parser.EndElementHandler = self._start, self._end
        self.parser.CharacterDataHandler = self._text
        self.parser.StartNamespaceDeclHandler = self._declare
        self.parser.EntityDeclHandler = self.parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, data: bytes | str, *, last: bool = False) -> list[Element]:
        """The records that end within `data`."""
        self.found = []
        try:
            self.parser.Parse(data, last)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise BadValueError(f"The XML cannot be read: {error}.") from None
        return self.found

    def _declare(self, prefix: str | None, uri: str) -> None:
        if prefix and len(self.namespaces) < MAX_PATHS:
            self.namespaces.setdefault(prefix, uri)

    def _start(self, spelled: str, attributes: dict[str, str]) -> None:
        name, self.depth = _name(spelled), self.depth + 1
        if self.depth > MAX_DEPTH:
            raise self._refusal(f"is nested more than {MAX_DEPTH} deep")
        element: Element = {}
        if self.open:
            shape = self._add_child(name, element)
        elif name.local == self.record or (self.record is None and self.depth == self.record_depth):
            shape = self._add_record(name)
        else:
            self._add_other(StartTag(name, {_name(key): v for key, v in attributes.items()}))
            return
        for attribute, value in attributes.items():
            self._add_attribute(element, shape, _name(attribute), value)
        self.open.append((element, shape, []))

    def _add_child(self, name: XmlName, element: Element) -> ElementShape:
        parent, above, _ = self.open[-1]
        tag = name.local
        while self.verbatim and tag in above.children and above.children[tag].name.uri != name.uri:
            tag += "_"
        if (shape := above.children.get(tag)) is None:
            shape = above.children[tag] = ElementShape(name)
            self._count_path()
        elif shape.name.uri != name.uri:
            shape.name = XmlName(tag)
            self.losses.add("the namespaces of elements that share a name (verbatim)")
        if (before := next(reversed(parent), "")) != tag:
            shape.follows.add(before)
        shape.repeats |= tag in parent
        if tag in parent and before != tag:
            self.losses.add("the order of repeated elements that alternate")
        parent.setdefault(tag, []).append(element)
        return shape

    def _add_record(self, name: XmlName) -> ElementShape:
        if not self.lines:
            self.shape.name, self.ancestors = name, list(self.outside)
        elif name.uri != self.shape.name.uri:
            self.losses.add("the namespaces of records that share a name")
        del self.ancestors[len(self.outside) :]
        while self.ancestors and self.ancestors[-1] is not self.outside[len(self.ancestors) - 1]:
            self.ancestors.pop()
        self.record_tags[name.local] = None
        self.lines.append(self.parser.CurrentLineNumber)
        return self.shape

    def _add_other(self, tag: StartTag) -> None:
        if self.outside:
            self.other_tags[tag.name.local] = None
        else:
            self.ancestors = [tag]  # A document with no records still has its root.
        self.outside.append(tag)
        self.other_elements += 1

    def _add_attribute(
        self, element: Element, shape: ElementShape, name: XmlName, value: str
    ) -> None:
        if name.uri == _SCHEMA_INSTANCE and not self.verbatim:
            self.losses.add("xsi attributes (verbatim)")
            return
        key = "@" + name.local
        while (known := shape.values.get(key)) and known.uri != name.uri:  # xml:lang and lang.
            key += "_"
        self._keep(element, shape, key, value, name)

    def _text(self, text: str) -> None:
        if self.open:
            self.open[-1][2].append(text)

    def _end(self, _: str) -> None:
        self.depth -= 1
        if not self.open:
            self.outside.pop()
            return
        element, shape, pieces = self.open.pop()
        if (text := "".join(pieces)).strip():
            if shape.children and not shape.children.keys().isdisjoint(element):
                self.losses.add("the place of text between elements")
            self._keep(element, shape, "#", text)
        elif self.verbatim:
            if shape.children.keys().isdisjoint(element) and (text or not element):
                self._keep(element, shape, "#", text)
        elif not element and self.open:
            self.losses.add("empty elements (verbatim)")
        if not self.open:
            self.found.append(element)

    def _keep(
        self,
        element: Element,
        shape: ElementShape,
        key: str,
        value: str,
        name: XmlName | None = None,
    ) -> None:
        element[key] = value
        if key not in shape.values:
            shape.values[key] = name
            self._count_path()

    def _count_path(self) -> None:
        self.paths += 1
        if self.paths > MAX_PATHS:
            raise self._refusal(f"has more than {MAX_PATHS:,} different fields")

    def _refuse_entity(self, name: str, *_: object) -> None:
        raise self._refusal(f'uses the entity "{name}", and entities are never expanded')

    def _refusal(self, cause: str) -> BadValueError:
        return BadValueError(f"At line {self.parser.CurrentLineNumber:,} the XML {cause}.")


@lru_cache(maxsize=MAX_PATHS)
def _name(spelled: str) -> XmlName:
    """Expat gives `local`, `uri local` or `uri local prefix`."""
    first, *rest = spelled.split(" ")
    return XmlName(rest[0], first, *rest[1:]) if rest else XmlName(first)
