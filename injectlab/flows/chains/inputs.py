"""What a caller hands to a chain: a table as it is, or files that wait for a parser."""

import os
import shutil
import weakref
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import polars as pl
from msgspec import structs

from injectlab.errors import InputError
from injectlab.flows.chains import parsers
from injectlab.flows.chains.definitions import Parser
from injectlab.flows.chains.deliveries import ParsedFiles
from injectlab.flows.chains.failures import plain
from injectlab.notices import notify
from injectlab.readers.read_source import as_frame
from injectlab.readers.streams import materialize

Parse = Callable[[Parser, Mapping[str, object]], ParsedFiles]


class Files:
    """One input's files. They are parsed once for each parser, whichever layout is asked for."""

    def __init__(self, name: str, parse: Parse) -> None:
        self.name, self._parse = name, parse
        self._parsed: dict[str, ParsedFiles] = {}

    def parse(self, parser: Parser, parameters: Mapping[str, object]) -> ParsedFiles:
        key = repr((structs.asdict(parser) | {"layout": None}, parser.entry_point and parameters))
        if key not in self._parsed:
            self._parsed[key] = self._parse(parser, parameters)
        return self._parsed[key]

    def then(self, change: Callable[[pl.LazyFrame], pl.LazyFrame]) -> "Files":
        return Files(
            self.name, lambda parser, parameters: self.parse(parser, parameters).then(change)
        )


def as_input(name: str, data: Any) -> pl.LazyFrame | Files:
    """A frame; a path, a folder, a pattern or a list of them; or bytes or an open binary file."""
    if isinstance(data, Files):
        return data
    if data is None:
        raise InputError(f'"{name}" is needed, but was not given. Pass a frame, a table or a path.')
    if isinstance(data, bytes) or hasattr(type(data), "read"):
        return _content(name, BytesIO(data) if isinstance(data, bytes) else data)
    locations = data if isinstance(data, list | tuple) else [data]
    if locations and all(isinstance(location, str | os.PathLike) for location in locations):
        return Files(name, partial(_parse_all, name, [_absolute(at) for at in locations]))
    return plain(as_frame(data))


def _absolute(location: str | Path) -> str:
    """The plan may run later, or on a worker, in another folder. The readers refuse addresses."""
    text = os.fspath(location)
    return text if "://" in text or not text else str(Path(text).expanduser().absolute())


def _content(name: str, stream: Any) -> Files:
    """Copy a stream to a file, because the readers read the start twice and a pipe cannot."""
    folder = TemporaryDirectory(prefix="injectlab-")
    with Path(folder.name, name).open("wb") as file:
        shutil.copyfileobj(getattr(stream, "buffer", stream), file)

    def parse(parser: Parser, parameters: Mapping[str, object]) -> ParsedFiles:
        try:
            parsed = _parse_all(name, [f"{folder.name}/{name}"], parser, parameters)
        except InputError as error:
            raise InputError(str(error).replace(f"{folder.name}/", "")) from error
        return parsed.then(materialize) if parser.strict or parser.entry_point else parsed

    files = Files(name, parse)
    weakref.finalize(files, folder.cleanup)
    return files


def _parse_all(
    name: str, locations: Sequence[str], parser: Parser, parameters: Mapping[str, object]
) -> ParsedFiles:
    notes: list[str] = []
    parsed = parsers.parse(parser, locations, parameters, notes)
    for note in dict.fromkeys(notes):
        notify(f"Reading {name}: {note}")
    return parsed
