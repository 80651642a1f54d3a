"""Commands that check and run a component: on files and frames, or on content sent as JSON.

The code that plans and parses is imported on first use, to keep `import injectlab` quick.
"""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Annotated, Any, BinaryIO

import msgspec
import polars as pl

from injectlab.arguments import FilePath, Role
from injectlab.engine import Engine
from injectlab.errors import InputError
from injectlab.flows.chains.definitions import Serializer
from injectlab.flows.chains.resolve import ComponentCall, link
from injectlab.previews import previewed
from injectlab.results import Outcome, listing
from injectlab.store.log.transactions import OpenProject
from injectlab.tables.query.commands import Frames
from injectlab.wording import count

Given = Annotated[Any, Role.VALUE, Role.PATH]


def run_chain(
    project: OpenProject,
    name: str,
    /,
    input: Annotated[Given, Role.TABLE, Role.STDIN] = None,
    *,
    output: Annotated[FilePath | BinaryIO | None, Role.STDOUT] = None,
    **parameters: Given,
) -> pl.LazyFrame:
    """Run a chain, or any other component, and return its result as a LazyFrame.

    With no file to write, the steps run when the frame is collected. Otherwise they run at once,
    and the files appear together or not at all.

    Args:
        name: The component.
        input: A table's name, a frame, bytes, or a file, folder or pattern.
        output: The file for the result, in the format of the last serializer or of its suffix.
        parameters: The component's parameters, its other inputs, and a path for each side file.

    Returns:
        The result. If its steps run later, a step that fails raises ChainError when you collect it.

    Raises:
        ChainError: A step is invalid or calls an unknown component, an argument is
            missing, or a step fails. The message names the step.
        NotFoundError: The component, or a table that an input names, does not exist.
    """
    from injectlab.flows.chains import execute

    root, frames = _link(project, name)
    arguments = _with_tables(root, frames, {"input": input, "output": output, **parameters})
    return previewed(execute.run(root, frames, arguments))


def check_chain(
    project: OpenProject,
    name: str,
    /,
    input: Annotated[Given, Role.TABLE] = None,
    **parameters: Given,
) -> Outcome:
    """Check a chain for unknown names and cycles and, given an input, for missing columns.

    Input files are parsed, but no step runs and nothing is written.

    Args:
        name: The chain, or any other component.
        input: As for run_chain.
        parameters: As for run_chain. Side files need no path.

    Returns:
        A confirmation. If you gave an input, its details list the result's columns and types.

    Raises:
        ChainError: A step is invalid or calls an unknown component, or a step needs a
            column that its input lacks.
        NotFoundError: The component, or a table that an input names, does not exist.
    """
    from injectlab.flows.chains import execute

    root, frames = _link(project, name)
    sound = f"Found no fault in {root.where} ({count(len(list(root.walk())) - 1, 'step')})."
    if input is None and not parameters:
        return Outcome(sound, ["To check its columns too, give it an input."])
    schema = execute.check(root, frames, _with_tables(root, frames, {"input": input, **parameters}))
    columns = [(column, str(dtype)) for column, dtype in schema.items()]
    return Outcome(sound, details=listing(columns, {"column": pl.String, "type": pl.String}))


def map_chain(
    project: OpenProject,
    name: str,
    /,
    files: Annotated[FilePath | Sequence[FilePath], Role.VALUE],
    *,
    output: FilePath | None = None,
    engine: Engine | None = None,
    **parameters: Given,
) -> Outcome:
    """Run a chain on each of many files by itself, here or on Dask, and write files for each.

    In every output's path, {file} stands for the input's name without its suffix. The outputs
    appear when all the files are done, or not at all.

    Args:
        name: The chain, or any other component.
        files: A folder, a pattern or a list of files.
        output: Where each result goes, such as out/{file}.parquet.
        engine: A Dask client or a scheduler's address. Its workers must see the same folders.
        parameters: As for run_chain.

    Returns:
        A message with the number of input files.

    Raises:
        InputError: There is no output, or an output's path lacks {file}.
        NotFoundError: The component or an input table does not exist, or no file matches.
        ChainError: A step is invalid or calls an unknown component, or a step fails on
            one of the files.
    """
    from injectlab.flows.chains import many_files, parsers

    root, frames = _link(project, name)
    locations = [files] if isinstance(files, str | os.PathLike) else files
    paths = [path for location in locations for path in parsers.files_at(os.fspath(location))]
    arguments = _with_tables(root, frames, {"output": output, **parameters})
    many_files.run_on_each(root, frames, arguments, paths, engine)
    return Outcome(f"Ran {root.where} on {count(len(paths), 'file')}.")


def apply_chain(
    project: OpenProject,
    /,
    name: str,
    input: Any = None,
    parameters: Mapping[str, Any] | None = None,
) -> dict[str, Any]:
    """Run a chain on content and return content. It touches no file, so it is served over HTTP.

    Each output file is returned as {"text": ...} or {"base64": ...}. If the chain ends in a
    serializer, that file is called "output".

    Args:
        name: The chain, or any other component.
        input: A table's name, a list of rows, {"text": ...} or {"base64": ...}.
        parameters: The component's parameters, and its other inputs in the forms of input.

    Returns:
        A dict with "files" and, unless the chain ends in a serializer, "rows" as a DataFrame.

    Raises:
        InputError: An input is in none of the accepted forms.
        NotFoundError: The component, or a table that an input names, does not exist.
        ChainError: A step is invalid or calls an unknown component, or a step fails.
    """
    from injectlab.flows.chains import execute

    root, frames = _link(project, name)
    arguments = {**(parameters or {}), "input": input, "output": None}
    for key in ("input", *root.component.inputs):
        arguments[key] = _decode_content(key, arguments.get(key), frames)
    names = [*root.component.outputs, *(["output"] if _serializes(root) else [])]
    files = {key: BytesIO() for key in names}
    result = execute.run(root, frames, arguments | files)
    rows = {} if "output" in files else {"rows": result.collect()}
    return rows | {"files": {key: _encode_content(file.getvalue()) for key, file in files.items()}}


def _link(project: OpenProject, name: str) -> tuple[ComponentCall, Frames]:
    state = project.state()
    return link(state, name), Frames(project, state)


def _with_tables(
    root: ComponentCall, frames: Frames, arguments: Mapping[str, Any]
) -> dict[str, Any]:
    """An input given as text is the project's table of that name, if there is one."""
    named = {}
    for key in ("input", *root.component.inputs):
        given = arguments.get(key)
        # A bare word that is no file is more likely a misspelt table than a misspelt path.
        if isinstance(given, str) and (
            given in frames or (given.isidentifier() and not Path(given).exists())
        ):
            named[key] = frames[given]
    return {**arguments, **named}


def _decode_content(name: str, content: Any, frames: Frames) -> pl.LazyFrame | bytes | None:
    """Decode an input. A string always names a table, so a caller can never name a file."""
    with suppress(msgspec.ValidationError, TypeError, OverflowError):
        match content:
            case None:
                return None
            case str():
                return frames[content]
            case {"text": str(text)}:
                return text.encode()
            case {"base64": encoded}:
                return msgspec.convert(encoded, bytes)
            case list():
                rows = msgspec.convert(content, list[dict[str, Any]])
                return pl.LazyFrame(rows, infer_schema_length=None)
    raise InputError(
        f'"{name}" must be a table\'s name, a list of rows, {{"text": ...}} or {{"base64": ...}}.'
    )


def _encode_content(content: bytes) -> dict[str, str]:
    try:
        return {"text": content.decode()}
    except UnicodeDecodeError:
        return {"base64": msgspec.to_builtins(content)}


def _serializes(call: ComponentCall) -> bool:
    """Whether a serializer is what writes the call's `output`."""
    ends = (inner for inner in call.calls if inner.outputs.get("output") == "output")
    return isinstance(call.component, Serializer) or any(map(_serializes, ends))
