"""A table as XML: an expression that spells out each row as a record."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any
from xml.sax.saxutils import quoteattr

import polars as pl

from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Serializer
from injectlab.flows.chains.failures import check_rows
from injectlab.flows.chains.xml_spellings import as_text
from injectlab.flows.chains.xml_structure import StartTag, XmlName, XmlPath, XmlStructure
from injectlab.tables.columns import require_columns
from injectlab.tables.export.cells import fields

_NOT_IN_XML = r"[\x00-\x08\x0b\x0c\x0e-\x1f\uFFFE\uFFFF]"
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"}
_ATTRIBUTE_ESCAPES = _ESCAPES | {'"': "&quot;", "\n": "&#10;", "\t": "&#9;"}
_PREDECLARED = {"": "", "xml": "http://www.w3.org/XML/1998/namespace"}

Column = tuple[str, pl.Expr, pl.DataType]
Namespaces = Mapping[str, str]


@dataclass
class _XmlNode:
    """An element, and the columns that fill it. Nested columns bring elements of their own."""

    name: XmlName
    values: dict[XmlName | None, Column] = field(default_factory=dict)
    children: list["_XmlNode | tuple[XmlPath, Column]"] = field(default_factory=list)

    def child(self, name: XmlName) -> "_XmlNode":
        for child in self.children:
            if isinstance(child, _XmlNode) and child.name[:2] == name[:2]:
                return child
        self.children.append(node := _XmlNode(name))
        return node


@dataclass(frozen=True)
class XmlWriter:
    """Puts a column where `paths` says, or else where it was in `source`, or else in an element."""

    serializer: Serializer
    source: XmlStructure

    def document(self, frame: pl.LazyFrame) -> tuple[str, pl.LazyFrame, str]:
        """The text before the records, a line for each record, and the text after them."""
        schema = frame.collect_schema()
        require_columns(self.serializer.paths, _all_names(pl.Struct(schema)), "its input")
        before, after = '<?xml version="1.0" encoding="UTF-8"?>\n', ""
        scope: Namespaces = _PREDECLARED
        for name, attributes in self._ancestors():
            start, scope = self._open(name, attributes, scope)
            start += "".join(f" {key}={quoteattr(value)}" for key, value in attributes.items())
            before, after = f"{before}{start}>\n", f"</{name}>\n{after}"
        columns = [(name, pl.nth(at), dtype) for at, (name, dtype) in enumerate(schema.items())]
        record = self._element(self._tree(self._record, columns, self.source.paths), scope)
        if after:
            return before, frame.select("  " + record), after
        only = check_rows(
            pl.first().first(),
            faulty=pl.len() != 1,
            culprit=pl.len(),
            explain=lambda rows: (
                f"A document has one root, but there are {rows:,} rows. Set `root`."
            ),
        )
        return before, frame.select(record).select(only), after

    def _ancestors(self) -> tuple[StartTag, ...]:
        ancestors = self.source.ancestors
        if self.serializer.root is None:
            return ancestors
        root = self._name(self.serializer.root)
        return StartTag(root, ancestors[0].attributes if ancestors else {}), *ancestors[1:]

    @cached_property
    def _record(self) -> XmlName:
        given = self.serializer.record
        return (
            self.source.record
            if given is None and self.source.record
            else self._name(given or "row")
        )

    @cached_property
    def _namespaces(self) -> Namespaces:
        return {**self.source.namespaces, **self.serializer.namespaces}

    @cached_property
    def _source_paths(self) -> dict[str, XmlPath]:
        """The paths at every level, for columns that were nested or unnested on the way."""
        found: dict[str, XmlPath] = {}
        levels = [self.source.paths]
        for paths in levels:
            levels += [path.fields for path in paths.values() if path.fields]
            found = {name: p for name, p in paths.items() if p.elements or p.attribute} | found
        return found

    @cached_property
    def _source_names(self) -> dict[str, XmlName]:
        names = [name for path in self._source_paths.values() for name in path.elements]
        names += [*(tag.name for tag in self.source.ancestors), *filter(None, [self.source.record])]
        return {name.local: name for name in names}

    def _name(self, text: str, *, attribute: bool = False) -> XmlName:
        """A name that is new to the document joins the namespace of its records."""
        prefix, _, local = text.partition(":")
        if prefix and local and (uri := {**_PREDECLARED, **self._namespaces}.get(prefix)):
            return XmlName(_escape_name(local), uri, prefix)
        local = _escape_name(text)
        if attribute:
            return XmlName(local)
        if "" in self._namespaces:
            return XmlName(local, self._namespaces[""])
        usual = (self.source.record or XmlName(""))._replace(local=local)
        return self._source_names.get(text, usual)

    def _path(self, column: str, known: Mapping[str, XmlPath]) -> XmlPath:
        found = known.get(column) or self._source_paths.get(column)
        if (given := self.serializer.paths.get(column)) is not None:
            way, _, attribute = given.partition("@")
            for prefix in re.findall("([^/@:]+):", given):
                if prefix not in {**_PREDECLARED, **self._namespaces}:
                    raise InputError(f'Declare the prefix "{prefix}" in `namespaces`.')
            return XmlPath(
                tuple(self._name(part) for part in way.split("/") if part not in ("", ".")),
                self._name(attribute, attribute=True) if attribute else None,
                found.fields if found else {},
            )
        parts = column.split(".") if self.source.record else [column]
        return found or XmlPath(tuple(map(self._name, parts if all(parts) else [column])))

    def _tree(
        self, name: XmlName, columns: Iterable[Column], known: Mapping[str, XmlPath]
    ) -> _XmlNode:
        """Elements come in the order of their first columns."""
        root = _XmlNode(name)
        for column in columns:
            label, _, dtype = column
            node, path = root, self._path(label, known)
            if dtype.is_nested() and (path.attribute or not path.elements):
                if label in self.serializer.paths:
                    raise InputError(f'"{label}" is nested, so its path must end in an element.')
                path = XmlPath((self._name(label),))
            for step in path.elements[:-1] if dtype.is_nested() else path.elements:
                node = node.child(step)
            if dtype.is_nested():
                node.children.append((path, column))
            elif (other := node.values.setdefault(path.attribute, column)) is not column:
                raise InputError(f'"{other[0]}" and "{label}" have the same path. Set `paths`.')
        return root

    def _element(self, node: _XmlNode, scope: Namespaces, *, optional: bool = False) -> pl.Expr:
        """An `optional` element is null if nothing in it has a value."""
        start, scope = self._open(node.name, filter(None, node.values), scope)
        attributes = [
            f' {name}="' + self._escaped(column, _ATTRIBUTE_ESCAPES) + '"'
            for name, column in node.values.items()
            if name is not None
        ]
        text = [self._escaped(node.values[None], _ESCAPES)] if None in node.values else []
        if optional and text and not (attributes or node.children):
            return pl.concat_str(pl.lit(f"{start}>"), *text, pl.lit(f"</{node.name}>"))
        children = [
            self._element(child, scope, optional=True)
            if isinstance(child, _XmlNode)
            else self._nested(*child, scope)
            for child in node.children
        ]
        parts = [
            pl.lit(start),
            *attributes,
            pl.lit(">"),
            *text,
            *children,
            pl.lit(f"</{node.name}>"),
        ]
        element = pl.concat_str(parts, ignore_nulls=True)
        return pl.when(_has_value(node)).then(element) if optional else element

    def _nested(self, path: XmlPath, column: Column, scope: Namespaces) -> pl.Expr:
        """A list repeats its element, and a struct's fields fill it."""
        (label, value, dtype), name = column, path.elements[-1]
        if isinstance(dtype, pl.Struct):
            node = self._tree(name, fields(value, dtype), path.fields)
            if self.source.record:  # Unnesting an empty list and nesting it leaves an empty item.
                return self._element(node, scope, optional=True)
            return pl.when(value.is_not_null()).then(self._element(node, scope))
        if not isinstance(dtype, pl.List | pl.Array):
            return self._element(_XmlNode(name, {None: column}), scope, optional=True)
        inner: Any = dtype.inner
        item, kind = pl.element(), inner
        if isinstance(inner, pl.List | pl.Array):  # Or the inner lists would run together.
            item, kind = pl.struct(item=item), pl.Struct({"item": inner})
        items = self._nested(path, (label, item, kind), scope)
        return value.cast(pl.List(inner)).list.eval(items).list.join("")

    def _escaped(self, column: Column, escapes: Mapping[str, str]) -> pl.Expr:
        name, value, dtype = column
        spelling = self.source.spelling(name)
        text = spelling.spell(value, dtype) if spelling else as_text(value, dtype)
        return check_rows(
            text.str.replace_many(escapes),
            faulty=text.str.contains(_NOT_IN_XML),
            culprit=text,
            explain=lambda _: f'"{name}" holds a control character, which XML cannot. Remove it.',
        )

    def _open(
        self, name: XmlName, attributes: Iterable[XmlName], scope: Namespaces
    ) -> tuple[str, Namespaces]:
        """The start of a tag with the declarations that it needs, and the namespaces within it."""
        used = {(own.prefix, own.uri) for own in (name, *(a for a in attributes if a.prefix))}
        if len(dict(used)) < len(used):
            raise InputError(f'In "{name}", one prefix stands for two namespaces. Set `paths`.')
        # The root declares every prefix, as values such as an xsi:type may use them too.
        needed = {**(self._namespaces if scope is _PREDECLARED else {}), **dict(sorted(used))}
        declarations = [
            f" xmlns{':' * bool(prefix)}{prefix}={quoteattr(uri)}"
            for prefix, uri in needed.items()
            if scope.get(prefix) != uri
        ]
        return f"<{name}{''.join(declarations)}", {**scope, **needed}


def _has_value(node: _XmlNode) -> pl.Expr:
    def is_filled(column: Column) -> pl.Expr:
        _, value, dtype = column
        return (value.list.len() > 0).fill_null(False) if dtype == pl.List else value.is_not_null()

    below = (_has_value(c) if isinstance(c, _XmlNode) else is_filled(c[1]) for c in node.children)
    return pl.any_horizontal(*map(is_filled, node.values.values()), *below)


def _escape_name(name: str) -> str:
    """Characters that an XML name cannot hold are spelled as in SQL/XML: a space is _x0020_."""
    letter = "A-Za-z_À-ÖØ-öø-ÿ"
    odd = rf"^[^{letter}]|[^{letter}0-9.-]|_(?=x[0-9A-F]{{4}})"
    return re.sub(odd, lambda found: f"_x{ord(found[0]):04X}_", name) or "_"


def _all_names(dtype: object) -> list[str]:
    """The names of a type's fields, at any depth."""
    if isinstance(dtype, pl.Struct):
        return [name for f in dtype.fields for name in (f.name, *_all_names(f.dtype))]
    return _all_names(dtype.inner) if isinstance(dtype, pl.List | pl.Array) else []
