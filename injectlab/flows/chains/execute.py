"""Running and checking a component, given the project's tables and the caller's arguments."""

import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, BinaryIO

import polars as pl

from injectlab.errors import InputError, not_found
from injectlab.flows.chains.failures import naming, self_explaining
from injectlab.flows.chains.inputs import as_input
from injectlab.flows.chains.plan import Planner, Scope
from injectlab.flows.chains.resolve import ComponentCall, accepted_names
from injectlab.flows.chains.serializers import Output
from injectlab.readers.streams import scan_temporary, sink_temporary
from injectlab.tables.export.writers import Drafts
from injectlab.tables.provenance import mark_origins, read_origins
from injectlab.wording import quoted

Tables = Mapping[str, pl.LazyFrame]


def run(root: ComponentCall, tables: Tables, arguments: Mapping[str, Any]) -> pl.LazyFrame:
    """The result as a lazy plan. With files to write, the plan runs now, in one pass.

    `arguments` holds `input`, `output`, and the component's inputs, outputs and parameters by
    name. An output is a path, an open binary file, or None to leave it unwritten. No output is
    touched until all are complete.
    """
    outputs: dict[str, Any] = {
        name: arguments.get(name) for name in ("output", *root.component.outputs)
    }
    streams = {name: output for name, output in outputs.items() if hasattr(output, "write")}
    with ExitStack() as stack:
        buffers = {name: stack.enter_context(TemporaryFile()) for name in streams}
        with Drafts() as drafts:
            result = run_to_drafts(root, tables, {**arguments, **buffers}, drafts)
        for name, buffer in buffers.items():
            buffer.seek(0)
            shutil.copyfileobj(buffer, getattr(streams[name], "buffer", streams[name]))
    return result


def run_to_drafts(
    root: ComponentCall, tables: Tables, arguments: Mapping[str, Any], drafts: Drafts
) -> pl.LazyFrame:
    """As `run`, but the files stay hidden among `drafts`."""
    with naming(root.where):
        planner = Planner(drafts)
        frame = planner.plan(root, _scope(root, tables, arguments))
        # A spool, a group and a Python mapper each hide the tables that they read from the plan.
        sources = [*arguments.values(), *(tables.get(name) for name in root.all_stored)]
        origins = [ref for s in sources if isinstance(s, pl.LazyFrame) for ref in read_origins(s)]
        if arguments.get("output") is not None:
            planner.run()
        elif planner.has_files:  # The main flow goes on, and must not read its input again.
            with TemporaryFile() as spool:
                planner.run(sink_temporary(frame, spool))
                return mark_origins(scan_temporary(spool), origins)
    return self_explaining(mark_origins(frame, origins), planner.stages)


def check(root: ComponentCall, tables: Tables, arguments: Mapping[str, Any]) -> pl.Schema:
    """The columns of the result. Inputs are parsed, but no step runs and nothing is written."""
    unwritten = dict.fromkeys(root.component.outputs)
    with naming(root.where):
        return (
            Planner().plan(root, _scope(root, tables, {**unwritten, **arguments})).collect_schema()
        )


def _scope(root: ComponentCall, tables: Tables, arguments: Mapping[str, Any]) -> Scope:
    component = root.component
    inputs, outputs = ("input", *component.inputs), ("output", *component.outputs)
    for name in arguments.keys() - {"input", "output", *accepted_names(component)}:
        raise not_found("parameter", name, accepted_names(component), where="its definition")
    if missing := [name for name in component.required if name not in arguments]:
        raise InputError(f"It needs a value for {quoted(missing)}. Pass it by that name.")
    if missing := [name for name in component.outputs if name not in arguments]:
        raise InputError(
            f"It writes {quoted(missing)}. Pass a path by that name, or None to skip it."
        )
    return Scope(
        {name: cache(partial(as_input, name, arguments.get(name))) for name in inputs},
        component.parameters | {n: v for n, v in arguments.items() if n not in inputs + outputs},
        {name: as_output(name, arguments.get(name)) for name in outputs},
        {name: cache(partial(stored_table, tables, name)) for name in root.all_stored},
    )


def stored_table(tables: Tables, name: str) -> pl.LazyFrame:
    if name not in tables:
        raise not_found(
            "table", name, tables, where="this project", next_step="%tables lists them."
        )
    return tables[name]


def as_output(name: str, given: Any) -> Output | None:
    if isinstance(given, str | os.PathLike):
        return Path(given).expanduser().absolute()
    if given is not None and not hasattr(given, "write"):
        raise InputError(f'"{name}" is a file to write. Pass a path, not {given!r}.')
    stream: BinaryIO | None = given
    return stream
