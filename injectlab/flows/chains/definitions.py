"""Components as data: the records, and how they are read from TOML or a dict.

No field holds a path. Files reach a component only under the names of its `inputs` and
`outputs`, which the caller binds.
"""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from typing import Annotated, Any, AnyStr, Literal, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct, field, structs
from polars.datatypes import DataType, DataTypeClass

from injectlab.errors import InputError
from injectlab.readers.options import data_type
from injectlab.wording import quoted

ACTIONS = ("run_parser", "run_mapper", "run_serializer", "run_chain", "sql")
MAX_CHARACTERS = 1_000_000
IDENTIFIER = r"[^\W\d]\w{0,99}"

Name: TypeAlias = Annotated[str, Meta(pattern=rf"\A{IDENTIFIER}\Z")]
Count: TypeAlias = Annotated[int, Meta(ge=0, le=100_000)]
Position: TypeAlias = Annotated[int, Meta(ge=1, le=100_000)]
Character: TypeAlias = Annotated[str, Meta(pattern=r"\A([\x00-\x7f]|tab)\Z")]
# A list, because msgspec 0.23 crashes on a union of a constrained int and a fixed tuple.
FirstAndLast: TypeAlias = Annotated[list[Position], Meta(min_length=2, max_length=2)]
Widths: TypeAlias = dict[str, Position | FirstAndLast]
Percentage: TypeAlias = Annotated[str, Meta(pattern=r"\A(100|[0-9]{1,2}(\.[0-9]{1,9})?)%\Z")]
PathInXml: TypeAlias = Annotated[str, Meta(pattern=r"\A([^/@]+/){0,32}@?[^/@]+\Z")]
Prefix: TypeAlias = Annotated[str, Meta(pattern=r"\A(?!(?i:xml))([A-Za-z_][A-Za-z0-9_.-]*)?\Z")]
Uri: TypeAlias = Annotated[str, Meta(pattern=r"\A[!-~]+\Z")]
Scalar: TypeAlias = str | int | float | bool | None
Values: TypeAlias = dict[Name, Scalar | list[Scalar] | dict[str, Scalar]]

_TYPING = ("columns", "schema", "null_values", "decimal_comma", "day_first")
_REJECTING = (*_TYPING, "max_rejects")
_LINES = (*_REJECTING, "encoding", "skip_rows", "skip_footer", "header", "layout")
_PARSER_OPTIONS: dict[str | None, tuple[str, ...]] = {
    None: _TYPING,
    "csv": (*_LINES, "separator", "strict"),
    "fixed": (*_LINES, "widths"),
    "pattern": (*_LINES, "pattern", "delimiter"),
    "json": (*_TYPING, "record"),
    "jsonl": _REJECTING,
    "xml": (*_REJECTING, "record", "lists", "verbatim"),
    "workbook": (*_TYPING, "sheet", "skip_rows", "skip_footer", "header"),
}
_LAYOUT_OPTIONS = ("columns", "schema", "widths", "pattern")
_NEEDS_OPTION = {"rejects_to": "max_rejects", "layouts": "layout"}
"""Keys that a call cannot override, each with the option that goes with it."""
_SERIALIZER_OPTIONS: dict[str | None, tuple[str, ...]] = {
    "csv": ("separator", "header", "decimal_comma", "escape_formulas"),
    "tsv": ("header", "decimal_comma", "escape_formulas"),
    "xlsx": ("sheet",),
    "xml": ("root", "record", "paths", "namespaces", "keep_structure"),
    "fixed": ("widths", "header"),
}


class Definition(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A part of a definition. A key that it does not know is an error, never ignored."""


class Step(Definition, frozen=True):
    """One call of another component, or one query.

    Attributes:
        input: The input or variable to work on, in place of the current output.
        column: The column that a parser reads, in place of a file.
        for_each: The columns to group by; the component gets each group's rows in turn.
        arguments: Parameters, inputs and outputs for the component. `":x"` is the caller's `x`.
        into: The variable that takes the result. The current output stays as it was.
        to: The output that the result is written to.
        when: A parameter, as `":x"`. The step is skipped if that is false or empty.
    """

    run_parser: str | None = None
    run_mapper: str | None = None
    run_serializer: str | None = None
    run_chain: str | None = None
    sql: str | None = None
    input: str | None = None
    column: str | None = None
    for_each: tuple[str, ...] = ()
    arguments: Values = field(default_factory=dict, name="with")
    into: Name | None = None
    to: Name | None = None
    when: Annotated[str, Meta(pattern=rf"\A:{IDENTIFIER}\Z")] | None = None

    def __post_init__(self) -> None:
        if sum(getattr(self, action) is not None for action in ACTIONS) != 1:
            raise ValueError(f"A step takes exactly one of {', '.join(ACTIONS)}")
        if self.column is not None and self.run_parser is None:
            raise ValueError("Only run_parser takes a column")

    @property
    def action(self) -> str:
        return next(action for action in ACTIONS if getattr(self, action) is not None)

    @property
    def target(self) -> str:
        """The name that is called, or the SQL."""
        return str(getattr(self, self.action))


class Common(Definition, frozen=True, tag_field="kind"):
    """What every component has.

    Attributes:
        parameters: Optional parameters, with their defaults.
        required: Parameters that the caller must give.
        inputs: Tables or files that the caller gives besides `input`.
        tables: Tables of the project that it reads. It travels in a package only with them.
        outputs: Files that the caller names besides `output`.
        steps: Calls of others: after a parser's own work, before a mapper's or a serializer's.
    """

    description: str = ""
    parameters: Values = {}
    required: tuple[Name, ...] = ()
    inputs: tuple[Name, ...] = ()
    tables: tuple[str, ...] = ()
    outputs: tuple[Name, ...] = ()
    steps: tuple[Step, ...] = ()

    @property
    def kind(self) -> str:
        return str(self.__struct_config__.tag)

    @property
    def options(self) -> tuple[str, ...]:
        """The fields that its format understands. A call may override them like parameters."""
        return ()

    def __post_init__(self) -> None:
        self._check_names()

    def _check_names(self, *more: str) -> None:
        names = ["input", "output", *self.parameters, *self.required, *more]
        names += [*self.inputs, *self.tables, *self.outputs]
        if twice := [name for name, uses in Counter(names).items() if uses > 1]:
            raise ValueError(f"The name {quoted(twice)} is taken")


class Chain(Common, frozen=True, tag="chain"):
    """Steps, and no work of its own."""


class RecordLayout(Definition, frozen=True):
    """One kind of line in a file that has several.

    Attributes:
        match: A regular expression for the start of the line. The first layout that matches wins.
        parent: An earlier layout. A record belongs to the nearest record of that layout above it.
        counts: Fields that state how many records there are, each with the layouts that it counts.
    """

    match: str
    columns: tuple[str, ...] = ()
    schema: dict[str, str] = {}
    widths: Widths = {}
    pattern: str | None = None
    parent: Name | None = None
    counts: dict[str, Annotated[tuple[Name, ...], Meta(min_length=1)]] = {}


class Parser(Common, frozen=True, tag="parser"):
    """A file, or a column of text, to a table. What is left out is worked out from the data.

    Attributes:
        rejects_to: The one of its `outputs` that takes the bad records.
        max_rejects: How many bad records a file may have, as a number or a percentage.
        layout: The one of its `layouts` that is the result. Its steps can read them all.
    """

    format: Literal["csv", "json", "jsonl", "xml", "fixed", "pattern", "workbook"] | None = None
    entry_point: str | None = None
    columns: tuple[str, ...] = ()
    schema: dict[str, str] = {}
    widths: Widths = {}
    pattern: str | None = None
    delimiter: str | None = None
    record: str | None = None
    lists: tuple[str, ...] = ()
    verbatim: bool = False
    sheet: str | None = None
    separator: Character | None = None
    strict: bool = False
    header: bool | None = None
    skip_rows: Count | None = None
    skip_footer: Count | None = None
    encoding: str | None = None
    null_values: tuple[str, ...] | None = None
    decimal_comma: bool | None = None
    day_first: bool | None = None
    rejects_to: Name | None = None
    max_rejects: Annotated[int, Meta(ge=0)] | Percentage | None = None
    layouts: dict[Name, RecordLayout] = {}
    layout: Name | None = None

    @property
    def options(self) -> tuple[str, ...]:
        unused = [option for key, option in _NEEDS_OPTION.items() if not getattr(self, key)]
        known = () if self.entry_point else _PARSER_OPTIONS[self.format]
        return tuple(option for option in known if option not in unused)

    def __post_init__(self) -> None:
        super().__post_init__()
        for key, option in _NEEDS_OPTION.items():
            if bool(getattr(self, key)) != (getattr(self, option) is not None):
                raise ValueError(f"`{key}` and `{option}` need each other")
        _check_options(self)
        if self.rejects_to not in (None, *self.outputs):
            raise ValueError(f'Declare "{self.rejects_to}" in `outputs`')
        if self.strict and (self.rejects_to or self.layouts):
            raise ValueError("A strict parser takes no `rejects_to` or `layouts`")
        if self.layouts:
            self._check_layouts()
        elif self.format == "pattern" and (self.pattern is None) == (self.delimiter is None):
            raise ValueError('The format "pattern" needs either `pattern` or `delimiter`')
        for name in self.schema.values():
            data_type(name)

    def for_layout(self, name: str) -> "Parser":
        """The parser for the lines of one layout."""
        own = {key: getattr(self.layouts[name], key) for key in _LAYOUT_OPTIONS}
        return structs.replace(self, layouts={}, layout=None, **own)

    def _check_layouts(self) -> None:
        names = list(self.layouts)
        if self.layout not in names:
            raise ValueError(f"`layout` must name one of its `layouts`: {quoted(names)}")
        if self.header or any(getattr(self, key) for key in _LAYOUT_OPTIONS):
            raise ValueError("Each layout names its own fields, and a header is a layout too")
        self._check_names(*names)
        for position, (name, layout) in enumerate(self.layouts.items()):
            self.for_layout(name)
            if bool(layout.columns) == bool(layout.widths or layout.pattern):
                raise ValueError(f'The layout "{name}" needs one of `widths`, `pattern`, `columns`')
            if layout.parent not in (None, *names[:position]):
                raise ValueError(f'The `parent` of "{name}" must be a layout that comes before it')
            if unknown := set().union(*layout.counts.values()) - set(names):
                raise ValueError(f'"{name}" counts {quoted(sorted(unknown))}, which is no layout')


class Mapper(Common, frozen=True, tag="mapper"):
    """Tables to a table. The operations that are given apply in the order of the fields."""

    entry_point: str | None = None
    sql: str | None = None
    unnest: tuple[str, ...] = ()
    group_by: tuple[str, ...] = ()
    aggregate: dict[str, str] = {}
    sort: tuple[str, ...] | dict[str, Literal["asc", "desc"]] = ()
    nest: dict[str, tuple[str, ...]] = {}
    rename: dict[str, str] = {}
    select: tuple[str, ...] = ()


class Serializer(Common, frozen=True, tag="serializer"):
    """A table to a file. The table itself flows on unchanged."""

    format: Literal["csv", "tsv", "json", "jsonl", "xml", "parquet", "xlsx", "fixed"] | None = None
    entry_point: str | None = None
    separator: Character | None = None
    header: bool | None = None
    decimal_comma: bool | None = None
    escape_formulas: bool | None = None
    sheet: str | None = None
    root: str | None = None
    record: str | None = None
    paths: dict[str, PathInXml] = {}
    namespaces: dict[Prefix, Uri] = {}
    keep_structure: bool = True
    widths: Widths = {}

    @property
    def options(self) -> tuple[str, ...]:
        return _SERIALIZER_OPTIONS.get(self.format, ())

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_options(self)


Component: TypeAlias = Chain | Parser | Mapper | Serializer
KINDS: dict[str, type[Component]] = {
    "parser": Parser,
    "mapper": Mapper,
    "serializer": Serializer,
    "chain": Chain,
}
Kind = TypeVar("Kind", bound=Component)
Configurable = TypeVar("Configurable", Parser, Serializer)


def read_definitions(definitions: str | Mapping[str, Any]) -> dict[str, Component]:
    """Read components from TOML, with tables such as `[parser.orders]`, or an equivalent dict."""
    components: dict[str, Component] = {}
    for kind, named in _as_data(definitions).items():
        if kind not in KINDS or not isinstance(named, dict):
            raise InputError(
                f'"{kind}" is not a kind of component. Start each definition with a line such as '
                "[parser.NAME], [mapper.NAME], [serializer.NAME] or [chain.NAME]."
            )
        for name, body in named.items():
            if not re.fullmatch(IDENTIFIER, name) or not isinstance(body, dict):
                raise InputError(
                    f'"{name}" cannot name a {kind}. Write [{kind}.NAME], with letters, digits '
                    "and _ in the name."
                )
            if name in components:
                raise InputError(f'Two components are named "{name}". Rename one of them.')
            components[name] = _convert(body, KINDS[kind], f'The {kind} "{name}"')
    if not components:
        raise InputError("Nothing is defined. Start with a line such as [chain.NAME].")
    return components


def apply_overrides(component: Configurable, parameters: Mapping[str, object]) -> Configurable:
    """Return the component with each option that is in `parameters` overridden."""
    overrides = {name: value for name, value in parameters.items() if name in component.options}
    if not overrides:
        return component
    body = msgspec.to_builtins(component) | _as_data(overrides)
    return _convert(body, type(component), "An option")


def field_positions(widths: Widths) -> dict[str, tuple[int, int]]:
    """Each field's offset and length, from its width or its first and last position."""
    found, end = {}, 0
    for name, width in widths.items():
        start, stop = (end, end + width) if isinstance(width, int) else (width[0] - 1, width[1])
        if not end <= start < stop:
            raise ValueError(
                f'The field "{name}" must come after the one before it, and not be empty'
            )
        found[name], end = (start, stop - start), stop
    return found


def _check_options(component: Parser | Serializer) -> None:
    given = msgspec.to_builtins(component).keys() - {"kind", *Common.__struct_fields__}
    given -= {"entry_point" if component.entry_point else "format", *component.options}
    given -= {key for key, option in _NEEDS_OPTION.items() if option in component.options}
    if given:
        takes = ", ".join(component.options) or "no options"
        raise ValueError(
            f"{quoted(sorted(given))} does not apply to this format, which takes {takes}"
        )
    has_layouts = isinstance(component, Parser) and component.layouts
    if component.format == "fixed" and not (has_layouts or field_positions(component.widths)):
        raise ValueError('The format "fixed" needs `widths`')


def _as_data(definitions: str | Mapping[str, Any]) -> dict[str, Any]:
    """Plain JSON values, so that a definition means the same before and after it is stored."""
    try:
        if isinstance(definitions, str):
            definitions = tomllib.loads(_check_length(definitions))
        encoded = msgspec.json.encode(definitions, enc_hook=_type_name)
        return msgspec.json.decode(_check_length(encoded), type=dict[str, Any])
    except (ValueError, TypeError, RecursionError) as error:
        raise InputError(
            f"The definitions cannot be read: {error}. Give TOML text or a dict of plain values, "
            "not a file's path."
        ) from None


def _type_name(value: object) -> str:
    if not isinstance(value, DataType | DataTypeClass):
        raise TypeError(f"a {type(value).__name__} is not data")
    return str(value)


def _check_length(text: AnyStr) -> AnyStr:
    if len(text) > MAX_CHARACTERS:
        raise ValueError(f"they are longer than {MAX_CHARACTERS:,} characters")
    return text


def _convert(body: dict[str, Any], kind: type[Kind], subject: str) -> Kind:
    try:
        return msgspec.convert(body, kind)
    except (msgspec.ValidationError, InputError) as error:
        cause = str(error)
    if unknown := re.match(r"Object contains unknown field `(.*?)`(?: - at `\$\.(\w+))?", cause):
        keys = {"steps": Step, "layouts": RecordLayout}.get(
            unknown[2], kind
        ).__struct_encode_fields__
        cause += f". The keys are {', '.join(keys)}"
    cause = re.sub(r"\$\.steps\[(\d+)\]", lambda at: f"step {int(at[1]) + 1}", cause)
    raise InputError(f"{subject} is not valid: {cause.replace('`$.', '`').rstrip('.')}.")
