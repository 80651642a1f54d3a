"""From a tree of calls to one lazy plan, with the files that it is to write."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache, partial, reduce
from typing import TypeAlias

import polars as pl
from msgspec import structs

from injectlab.errors import InputError
from injectlab.flows.chains import mappers, parsers, serializers
from injectlab.flows.chains.column_parsers import parse_column
from injectlab.flows.chains.dates import date_columns
from injectlab.flows.chains.definitions import Mapper, Parser, Serializer, apply_overrides
from injectlab.flows.chains.deliveries import ParsedFiles
from injectlab.flows.chains.failures import PlanFragment, drain, explaining, naming, noting
from injectlab.flows.chains.groups import for_group, groups, require_placeholders, with_keys
from injectlab.flows.chains.inputs import Files
from injectlab.flows.chains.resolve import ComponentCall
from injectlab.flows.chains.serializers import Output, Write
from injectlab.flows.chains.xml_spellings import XmlSpellings
from injectlab.flows.chains.xml_structure import XmlStructure
from injectlab.tables.columns import require_columns
from injectlab.tables.export.writers import Drafts

Value: TypeAlias = pl.LazyFrame | Files
Pending: TypeAlias = Callable[[], Value]
"""An input or a variable. It is not opened, parsed or planned until a step calls it."""


@dataclass(frozen=True)
class Scope:
    """What one call was given, and the project's tables. An output of None is not written."""

    tables: dict[str, Pending]
    parameters: Mapping[str, object]
    outputs: Mapping[str, Output | None]
    stored: Mapping[str, Pending]


@dataclass
class Planner:
    """Builds a plan, and gathers the files that go with it and the stages that explain it.

    Attributes:
        drafts: Where the files go when the plan runs. With None, none is written.
        structure: That of the chain's `input`, if it is XML and has been parsed.
    """

    drafts: Drafts | None = None
    structure: XmlStructure = field(default_factory=XmlStructure)
    stages: list[PlanFragment] = field(default_factory=list)
    writes: list[Write] = field(default_factory=list)
    writing_groups: list[pl.LazyFrame] = field(default_factory=list)

    @property
    def has_files(self) -> bool:
        return bool(self.writes or self.writing_groups)

    def plan(self, root: ComponentCall, scope: Scope) -> pl.LazyFrame:
        readers = root.all_stored
        shared = {name: _then(scope.stored[name], _fork) for name in readers if readers[name] > 1}
        return self._table(
            self._call(root, replace(scope, stored={**scope.stored, **shared})), root
        )

    def run(self, *frames: pl.LazyFrame) -> list[pl.DataFrame]:
        """Collect `frames`, and write every file in the same pass."""
        with explaining(self.stages), ExitStack() as files:
            sinks = [drain(frame) for frame in self.writing_groups]
            if self.drafts is not None:
                sinks += [files.enter_context(write.sink(self.drafts)) for write in self.writes]
            return pl.collect_all([*frames, *sinks])[: len(frames)]

    def _call(self, call: ComponentCall, scope: Scope) -> Value:
        component, tables = call.component, dict(scope.tables)
        for name, here in call.stored.items():
            own = {now: was for was, now in call.entry.renamed.get(name, {}).items()}
            tables[name] = _then(scope.stored[here], partial(pl.LazyFrame.rename, mapping=own))
        if isinstance(component, Parser):
            parsed = self._parse(call, component, tables["input"](), scope)
            tables |= {name: _given(table) for name, table in parsed.items()}
        for name in tables.keys() & call.shared:
            tables[name] = _then(tables[name], _fork)
        scope = replace(scope, tables=tables)
        current = self._steps(call, scope)
        if isinstance(component, Mapper):
            current = _given(self._map(call, component, current, scope))
        output = scope.outputs.get("output")
        if output is None or _passes_output_on(call, scope):
            return current()
        frame = self._table(current(), call)
        frame = frame if isinstance(component, Serializer) else _fork(frame)
        self._serialize(call, frame, output, scope)
        return frame

    def _steps(self, caller: ComponentCall, scope: Scope) -> Pending:
        current = scope.tables["input"]
        for call in caller.calls:
            if call.reads_current and not call.replaces_current:
                current = _then(current, _fork)
            source = scope.tables[call.step.input] if call.step.input else current
            result: Pending = cache(partial(self._step, call, source, scope))
            if _is_skipped(call, scope):
                result = source if call.step.into else current
            elif call.step.into is None or call.outputs:
                result()
            if call.step.into is not None:
                shared = call.step.into in caller.shared
                scope.tables[call.step.into] = _then(result, _fork) if shared else result
            elif call.replaces_current:
                current = result
        return current

    def _step(self, call: ComponentCall, source: Pending, caller: Scope) -> Value:
        passed = {name: caller.parameters[theirs] for name, theirs in call.parameters.items()}
        scope = Scope(
            {"input": source} | {name: caller.tables[t] for name, t in call.inputs.items()},
            call.component.parameters | call.values | passed,
            {name: caller.outputs.get(theirs) for name, theirs in call.outputs.items()},
            caller.stored,
        )
        return self._each_group(call, scope) if call.step.for_each else self._call(call, scope)

    def _each_group(self, call: ComponentCall, scope: Scope) -> pl.LazyFrame:
        """Plan the call on no rows for its columns; then, in the run, once for each group."""
        keys, frame = call.step.for_each, self._table(scope.tables["input"](), call)

        def plan_group(planner: Planner, rows: pl.DataFrame, around: Scope) -> pl.LazyFrame:
            tables = around.tables | {"input": _given(rows.lazy())}
            result = planner.plan(call, replace(around, tables=tables))
            return with_keys(result, rows, keys)

        with naming(call.where):
            require_columns(keys, frame.collect_schema().names(), "its input")
            require_placeholders(scope.outputs, keys)
            no_rows = pl.DataFrame(schema=frame.collect_schema())
            schema = plan_group(Planner(None, self.structure), no_rows, scope).collect_schema()
        held = replace(
            scope, tables=_cache_in_memory(scope.tables), stored=_cache_in_memory(scope.stored)
        )
        structure = replace(self.structure, is_announced=True)
        unwritten = [self.drafts]  # The plan may run again, but its files are written once.

        def run_groups(table: pl.DataFrame) -> pl.DataFrame:
            drafts = unwritten.pop() if unwritten else None
            results = [pl.DataFrame(schema=schema)]
            for key, rows in groups(table, keys):
                planner = Planner(drafts, structure)
                around = replace(held, outputs=for_group(scope.outputs, key))
                with noting("Group", key):
                    results += planner.run(plan_group(planner, rows, around))
            return pl.concat(results)

        result = frame.map_batches(run_groups, schema=schema)
        if any(scope.outputs.values()):
            result = _fork(result)
            self.writing_groups.append(result)
        return result

    def _table(
        self, value: Value, call: ComponentCall, as_text: Sequence[str] = ()
    ) -> pl.LazyFrame:
        """A file that no parser was named for is read as its suffix says."""
        if isinstance(value, pl.LazyFrame):
            return value
        with naming(call.where):
            parser = Parser(schema=dict.fromkeys(as_text, "text"))
            return self._stage(call, self._read(value, parser, {}).tables[None], pl.LazyFrame.lazy)

    def _parse(
        self, call: ComponentCall, parser: Parser, source: Value, scope: Scope
    ) -> dict[str, pl.LazyFrame]:
        """The parser's result as `input`, and each of its layouts by name."""
        with naming(call.where):
            parser = apply_overrides(parser, scope.parameters)
            if (column := call.step.column) is not None:
                parse = partial(parse_column, parser, column)
                return {"input": self._stage(call, self._table(source, call), parse)}
            if isinstance(source, pl.LazyFrame):
                raise InputError(
                    "A parser reads a file, but got a table. Give the step a `column`."
                )
            first = len(self.stages)
            if parser.strict:  # Polars gives a bad value's byte offset; as text it has a row.
                names = parser.columns if parser.header is False else ()
                text = source.parse(structs.replace(parser, schema={}, columns=names), {})
                self._stage(call, text.tables[None], partial(parsers.cast_strictly, parser))
            with explaining(self.stages[first:]):
                parsed = self._read(source, parser, scope.parameters)
            if parser.rejects_to and parsed.rejects is not None:
                self._write_rejects(parsed.rejects, scope.outputs.get(parser.rejects_to))
            result = self._stage(call, parsed.tables[parser.layout], pl.LazyFrame.lazy)
            return {"input": result} | {name: parsed.tables[name] for name in parser.layouts}

    def _read(self, files: Files, parser: Parser, parameters: Mapping[str, object]) -> ParsedFiles:
        parsed = files.parse(parser, parameters)
        if files.name == "input":
            merged = reduce(XmlStructure.merge, parsed.structures, XmlStructure())
            self.structure = replace(merged, spellings=XmlSpellings(tuple(parsed.typed)))
        return parsed

    def _write_rejects(self, rejects: pl.LazyFrame, output: Output | None) -> None:
        """Steps that take different layouts of one file share its rejects."""
        if output and not any(w.frame is rejects and w.output == output for w in self.writes):
            self.writes.append(
                Write(
                    rejects, output, serializers.sink_for(Serializer(), output, {}, XmlStructure())
                )
            )

    def _map(
        self, call: ComponentCall, mapper: Mapper, current: Pending, scope: Scope
    ) -> pl.LazyFrame:
        pending = scope.tables | {"input": current}
        with naming(call.where):
            # The file readers would parse these dates by other rules than the step's.
            is_dates = mapper.entry_point == "normalize_dates"
            as_text = date_columns(scope.parameters.get("columns")) if is_dates else ()
            # Rows are counted in the first table that is read.
            tables = {
                n: self._table(pending[n](), call, as_text) for n in mappers.tables_read(mapper)
            }
            tables |= {n: _fork(tables[n]) for n in tables if mappers.reads_twice(mapper, n)}
            first = next(iter(tables), "input")
            result = self._stage(
                call,
                tables.get(first, pl.LazyFrame()),
                lambda rows: mappers.apply(mapper, tables | {first: rows}, scope.parameters),
            )
        if self.structure.record:
            for made in (dict.fromkeys(as_text), *mappers.columns_made(mapper)):
                self.structure = self.structure.with_columns(made)
        return result

    def _serialize(
        self, call: ComponentCall, frame: pl.LazyFrame, output: Output, scope: Scope
    ) -> None:
        named = call.component if isinstance(call.component, Serializer) else Serializer()
        with naming(call.where):
            open_sink = serializers.sink_for(
                apply_overrides(named, scope.parameters), output, scope.parameters, self.structure
            )
        self.writes.append(Write(frame, output, open_sink))
        self.stages.append(
            PlanFragment(call.where, frame, partial(serializers.rehearse, open_sink))
        )

    def _stage(
        self,
        call: ComponentCall,
        frame: pl.LazyFrame,
        apply: Callable[[pl.LazyFrame], pl.LazyFrame],
    ) -> pl.LazyFrame:
        result = apply(frame)
        result.collect_schema()
        self.stages.append(
            PlanFragment(call.where, frame, lambda rows: drain(apply(rows)).collect())
        )
        return result


def _given(value: Value) -> Pending:
    return lambda: value


def _then(pending: Pending, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> Pending:
    """Apply `change` to a table once it is needed, or to what is parsed from a file."""

    def changed() -> Value:
        value = pending()
        return value.then(change) if isinstance(value, Files) else change(value)

    return cache(changed)


def _fork(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Compute `frame` once for all its readers.

    Polars gives up a cache to push each reader's filter into a scan of its own. It cannot push
    one through a Python function.
    """
    return frame.cache().map_batches(lambda rows: rows, streamable=True, projection_pushdown=True)


def _cache_in_memory(tables: Mapping[str, Pending]) -> dict[str, Pending]:
    """The same tables, each computed once and kept in memory for all groups."""
    return {
        name: _then(table, lambda rows: rows.collect().lazy()) for name, table in tables.items()
    }


def _is_skipped(call: ComponentCall, scope: Scope) -> bool:
    when = call.step.when
    return when is not None and not scope.parameters[when[1:]]


def _passes_output_on(call: ComponentCall, scope: Scope) -> bool:
    return any(
        inner.outputs.get("output") == "output" and not _is_skipped(inner, scope)
        for inner in call.calls
    )
