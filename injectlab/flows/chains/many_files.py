"""A chain on each of many files. Workers write hidden files, and only the caller names them."""

from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from injectlab.engine import Engine, workers_of
from injectlab.errors import InputError
from injectlab.flows.chains.execute import Tables, as_output, run_to_drafts, stored_table
from injectlab.flows.chains.failures import noting
from injectlab.flows.chains.groups import Outputs, for_group
from injectlab.flows.chains.inputs import as_input
from injectlab.flows.chains.resolve import ComponentCall
from injectlab.progress import progress
from injectlab.readers.files import without_compression
from injectlab.tables.export.writers import Drafts


def run_on_each(
    root: ComponentCall,
    tables: Tables,
    arguments: Mapping[str, Any],
    files: Sequence[Path],
    engine: Engine | None,
) -> None:
    """`{file}` in each output's path is filled in. Other inputs are shared by all the runs."""
    component = root.component
    patterns = {
        name: as_output(name, arguments[name])
        for name in ("output", *component.outputs)
        if arguments.get(name) is not None
    }
    if not patterns or not all("{file}" in str(pattern) for pattern in patterns.values()):
        raise InputError(
            "Each file needs outputs of its own. Put {file} in each path, as in "
            'output="out/{file}.parquet".'
        )
    given = [name for name in component.inputs if arguments.get(name) is not None]
    shared = {**arguments, **{name: as_input(name, arguments[name]) for name in given}}
    stored = {name: stored_table(tables, name) for name in root.all_stored}
    jobs = [
        (file.absolute(), for_group(patterns, {"file": without_compression(file).stem}))
        for file in files
    ]
    drafts = Drafts()
    work = partial(_run_one, root, stored, shared, drafts.prefix)
    try:
        with (
            drafts,
            workers_of(engine) as workers,
            progress(root.name, unit="files", total=len(jobs)) as advance,
        ):
            for written in workers.map(work, jobs):
                drafts.adopt(written)
                advance(1)
    finally:  # Remove the drafts of workers that died or whose results were never fetched.
        for folder in {Path(str(path)).parent for _, outputs in jobs for path in outputs.values()}:
            for leftover in folder.glob(f"{drafts.prefix}-*"):
                leftover.unlink(missing_ok=True)


def _run_one(
    root: ComponentCall,
    tables: Tables,
    shared: Mapping[str, Any],
    prefix: str,
    job: tuple[Path, Outputs],
) -> Drafts:
    (file, outputs), drafts = job, Drafts(prefix)
    try:
        with noting("Input", {"file": file.name}):
            run_to_drafts(root, tables, {**shared, **outputs, "input": file}, drafts)
    except BaseException:
        drafts.discard()
        raise
    return drafts
