"""The components that a project can call, by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import msgspec

from injectlab.errors import InputError, not_found, refuse_passwords
from injectlab.flows.chains.dates import normalize_dates
from injectlab.flows.chains.definitions import Component, Mapper, Parser, Serializer
from injectlab.store.log.state import State
from injectlab.store.records.components import StoredComponent
from injectlab.store.records.tables import Table
from injectlab.tables.sql import outline_query

_PARSERS = ("csv", "json", "jsonl", "xml", "workbook")
_SERIALIZERS = ("csv", "tsv", "json", "jsonl", "xml", "parquet", "xlsx")
_FUNCTIONS = {("mapper", "normalize_dates"): normalize_dates}
BUILT_IN: list[tuple[str, Component]] = [
    *((name, Parser(format=name)) for name in _PARSERS),  # type: ignore[arg-type]
    *((name, Serializer(format=name)) for name in _SERIALIZERS),  # type: ignore[arg-type]
    (
        "normalize_dates",
        Mapper(
            entry_point="normalize_dates", required=("columns",), parameters={"day_first": None}
        ),
    ),
]


@dataclass(frozen=True)
class RegisteredComponent:
    """A component, and what the names in it stand for here.

    It can use nothing else in the project, so it behaves the same in every consumer.
    """

    name: str
    component: Component
    needs: Mapping[str, str] = field(default_factory=dict)
    tables: Mapping[str, str] = field(default_factory=dict)
    renamed: Mapping[str, Mapping[str, str]] = field(default_factory=dict)


def as_stored(state: State, name: str, component: Component) -> StoredComponent:
    """Build the record of a local component. The names that it uses map to themselves."""
    built_in = dict(BUILT_IN)
    if name in built_in:
        raise InputError(f'"{name}" is built in. Choose another name.')
    definition = msgspec.json.encode(component)
    refuse_passwords(msgspec.json.decode(definition), f'definition of "{name}"')
    called = [step.target for step in component.steps if step.sql is None]
    return StoredComponent(
        name=name,
        definition=definition.decode(),
        needs={target: target for target in called if target not in built_in},
        tables={table: table for table in component.tables},
        columns=_columns_read(state, component),
    )


def _columns_read(state: State, component: Component) -> dict[str, tuple[str, ...]]:
    """The columns of its `tables` that its SQL names, so that they can be followed if renamed."""
    tables = list(filter(None, (state.get(Table, name) for name in component.tables)))
    queries = [step.sql for step in component.steps] + [getattr(component, "sql", None)]
    words = {w for sql in queries if sql and tables for w in outline_query(sql).identifiers}
    return {table.name: tuple(n for n in table.names if n in words) for table in tables}


def find(
    state: State, name: str, *, kind: str = "", caller: RegisteredComponent | None = None
) -> RegisteredComponent:
    """Find the component that `caller` knows as `name`. If `kind` is given, it must match."""
    built_in = {known: c for known, c in reversed(BUILT_IN) if kind in ("", c.kind)}
    if name in built_in:
        return RegisteredComponent(name, built_in[name])
    here = name if caller is None else caller.needs.get(name, "")
    if (stored := state.get(StoredComponent, here)) is None:
        known = [*state.names(StoredComponent), *built_in]
        hint = "%components lists them."
        raise not_found(kind or "component", here or name, known, where=state.where, next_step=hint)
    component = _decode(stored.name, stored.definition)
    if kind not in ("", component.kind):
        raise InputError(f'"{name}" is a {component.kind}. Call it with run_{component.kind}.')
    return RegisteredComponent(stored.name, component, stored.needs, stored.tables, stored.renamed)


@lru_cache(maxsize=256)
def _decode(name: str, definition: str) -> Component:
    try:
        component: Component = msgspec.json.decode(definition, type=Component)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(
            f'The definition of "{name}" cannot be read: {error}. If it came in a package, a '
            "newer injectlab may have made it."
        ) from None
    return component


def load_entry_point(kind: str, name: str) -> Callable[..., Any]:
    """A component written in Python. Only what this environment registers can be imported."""
    from importlib.metadata import entry_points

    if (kind, name) in _FUNCTIONS:
        return _FUNCTIONS[kind, name]
    group = entry_points(group=f"injectlab.{kind}s")
    if name not in group.names:
        raise not_found(
            "entry point",
            name,
            group.names,
            where=f'the group "injectlab.{kind}s"',
            next_step="Code never travels in a package: install the library that provides it.",
        )

    def call(*args: object, **kwargs: object) -> Any:
        try:
            return group[name].load()(*args, **kwargs)
        except Exception as error:
            raise InputError(f'The entry point "{name}" failed with {error!r}.') from error

    return call
