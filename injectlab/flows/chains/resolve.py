"""Checking a chain with no data: every name is resolved, into a tree of calls."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count

from injectlab.errors import InputError, not_found
from injectlab.flows.chains.definitions import (
    IDENTIFIER,
    Component,
    Mapper,
    Serializer,
    Step,
)
from injectlab.flows.chains.failures import naming
from injectlab.flows.chains.mappers import tables_read
from injectlab.flows.chains.registry import RegisteredComponent, find
from injectlab.store.log.state import State
from injectlab.tables.sql import Outline, outline_expression, outline_query

MAX_DEPTH, MAX_STEPS = 20, 300


@dataclass(frozen=True)
class ComponentCall:
    """One use of a component, with each of its names tied to one of the caller's.

    Attributes:
        where: The way down to this call, for messages.
        values: Parameters that the step spells out.
        parameters, inputs, outputs: The component's name, and the caller's name that supplies it.
        calls: The component's own steps.
    """

    entry: RegisteredComponent
    where: str
    step: Step = field(default_factory=lambda: Step(run_chain=""))
    values: dict[str, object] = field(default_factory=dict)
    parameters: dict[str, str] = field(default_factory=dict)
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[str, str] = field(default_factory=dict)
    calls: list["ComponentCall"] = field(default_factory=list)

    @property
    def name(self) -> str:
        return self.entry.name

    @property
    def component(self) -> Component:
        return self.entry.component

    @property
    def stored(self) -> dict[str, str]:
        """Its `tables`, with the name that each has in this project."""
        return {name: self.entry.tables.get(name, "") for name in self.component.tables}

    @cached_property
    def all_stored(self) -> Counter[str]:
        """The project's tables that it reads at any depth, and how many calls read each."""
        return Counter(name for call in self.walk() for name in call.stored.values())

    def walk(self) -> Iterator["ComponentCall"]:
        yield self
        for call in self.calls:
            yield from call.walk()

    @property
    def reads_current(self) -> bool:
        """Whether it works on the current output: no input is named, and it has a use for one."""
        own = self.component
        only_others = isinstance(own, Mapper) and not own.steps and "input" not in tables_read(own)
        return self.step.input is None and not only_others

    @property
    def reads(self) -> list[str]:
        """The caller's inputs and variables that it uses."""
        return [*filter(None, [self.step.input]), *self.inputs.values()]

    @property
    def replaces_current(self) -> bool:
        return self.step.into is None and not isinstance(self.component, Serializer)

    @cached_property
    def shared(self) -> set[str]:
        """Its own inputs and variables that have more than one reader."""
        readers = Counter(name for call in self.calls for name in call.reads)
        if isinstance(self.component, Mapper):
            readers.update(tables_read(self.component))
        readers["input"] += not isinstance(self.component, Mapper)  # It starts the main flow.
        return {name for name, number in readers.items() if number > 1}


@dataclass
class _VisibleNames:
    """What a component's steps may refer to."""

    parameters: list[str]
    tables: list[str]
    outputs: list[str]

    def require(self, kind: str, name: str, known: list[str], declare: str) -> str:
        if name not in known:
            raise not_found(
                kind, name, known, where="scope", next_step=f"Declare it in the caller's {declare}."
            )
        return name

    def parameter(self, name: str) -> str:
        return self.require("parameter", name, self.parameters, "`parameters` or `required`")

    def table(self, name: str) -> str:
        return self.require("input or variable", name, self.tables, "`inputs` or `tables`")

    def output(self, name: str) -> str:
        return self.require("output", name, self.outputs, "`outputs`")


def link(state: State, name: str) -> ComponentCall:
    """Resolve everything that `name` calls. An unknown callee or a cycle raises ChainError."""
    entry = find(state, str(name))
    root = ComponentCall(entry, f'{entry.component.kind} "{name}"')
    _link_steps(state, root, [name], count(1))
    return root


def accepted_names(component: Component) -> list[str]:
    """Everything that a caller may give to a component, besides `input` and `output`."""
    declared = [*component.parameters, *component.required, *component.inputs, *component.outputs]
    return [*declared, *component.options]


def names_in(root: ComponentCall, arguments: Mapping[str, object]) -> Iterator[str]:
    """All that may name a column in a component, in those that it calls, or in its arguments."""
    yield from _texts(list(arguments.values()))
    for call in root.walk():
        own = call.component
        yield from _texts([call.step.for_each, call.step.column, *call.values.values()])
        yield from _texts(list(own.parameters.values()))
        if isinstance(own, Mapper):
            yield from _texts([own.unnest, own.group_by, own.select, [*own.sort, *own.rename]])
            yield from _texts(list(own.nest.values()))
            for outline in _outlines(own):
                yield from outline.identifiers


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, list | tuple):
        for item in value:
            yield from _texts(item)


def _link_steps(state: State, caller: ComponentCall, path: list[str], steps: Iterator[int]) -> None:
    component = caller.component
    names = _VisibleNames(
        parameters=[*component.parameters, *component.required],
        tables=["input", *component.inputs, *component.tables, *getattr(component, "layouts", ())],
        outputs=list(component.outputs),
    )
    for number, step in enumerate(component.steps, start=1):
        label = "sql" if step.sql is not None else f'{step.action} "{step.target}"'
        where = f"{caller.where}, step {number} ({label})"
        with naming(where):
            if len(path) > MAX_DEPTH or next(steps) > MAX_STEPS:
                raise InputError(
                    f"A chain can nest {MAX_DEPTH} deep and take {MAX_STEPS:,} steps. Split it."
                )
            call = ComponentCall(_find_callee(state, step, caller.entry), where, step)
            if (name := call.name) in path:
                cycle = " → ".join([*path[path.index(name) :], name])
                raise InputError(f"The calls form a cycle: {cycle}. Remove one of them.")
            _bind(call, names)
            ends = number == len(component.steps) and not isinstance(component, Mapper | Serializer)
            _bind_output(call, names, ends=ends)
            _declare(step.into, names)
        _link_steps(state, call, [*path, name], steps)
        caller.calls.append(call)
    if isinstance(component, Mapper):
        with naming(caller.where):
            _check_sql(component, names)


def _find_callee(state: State, step: Step, caller: RegisteredComponent) -> RegisteredComponent:
    """Find what a step calls. Inline SQL becomes an unnamed mapper that needs what it names."""
    if step.sql is None:
        kind = "" if step.run_chain is not None else step.action.removeprefix("run_")
        return find(state, step.target, kind=kind, caller=caller)
    outline = outline_query(step.sql)
    inputs = tuple(table for table in outline.tables if table != "input")
    try:
        return RegisteredComponent(
            "", Mapper(sql=step.sql, inputs=inputs, required=outline.parameters)
        )
    except ValueError as error:
        raise InputError(f"{error}. Rename the table or the parameter.") from None


def _bind(call: ComponentCall, names: _VisibleNames) -> None:
    """Take any argument that has no default and that the step omits from the caller, by name."""
    component, step = call.component, call.step
    if step.input is not None:
        names.table(step.input)
    if step.when is not None:
        names.parameter(step.when[1:])
    inherited = (*component.required, *component.inputs, *component.outputs)
    for name, value in ({name: f":{name}" for name in inherited} | step.arguments).items():
        if name not in accepted_names(component):
            known = accepted_names(component)
            raise not_found("parameter", name, known, where=f'{component.kind} "{call.name}"')
        if name in component.inputs:
            call.inputs[name] = names.table(str(value).removeprefix(":"))
        elif name in component.outputs:
            call.outputs[name] = names.output(str(value).removeprefix(":"))
        elif isinstance(value, str) and re.fullmatch(f":{IDENTIFIER}", value):
            call.parameters[name] = names.parameter(value[1:])
        else:
            call.values[name] = value


def _bind_output(call: ComponentCall, names: _VisibleNames, *, ends: bool) -> None:
    step = call.step
    if step.to is not None:
        call.outputs["output"] = names.output(step.to)
    elif ends and step.into is None and (step.run_serializer is not None or not step.for_each):
        call.outputs["output"] = "output"
    elif isinstance(call.component, Serializer):
        raise InputError(
            "Only the last step of a chain writes `output`. Give this one `to`, with a name "
            "from `outputs`."
        )


def _declare(variable: str | None, names: _VisibleNames) -> None:
    if variable in (*names.parameters, *names.tables, *names.outputs, "output"):
        raise InputError(f'The name "{variable}" is taken. Choose another for `into`.')
    if variable is not None:
        names.tables.append(variable)


def _outlines(mapper: Mapper) -> list[Outline]:
    outlines = [outline_expression(sql) for sql in mapper.aggregate.values()]
    return outlines + ([outline_query(mapper.sql)] if mapper.sql else [])


def _check_sql(mapper: Mapper, names: _VisibleNames) -> None:
    for outline in _outlines(mapper):
        for table in outline.tables:
            names.table(table)
        for parameter in outline.parameters:
            names.parameter(parameter)
