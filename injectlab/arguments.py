"""Annotations that tell the front ends what a command's parameters stand for."""

import os
from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import Annotated, TypeVar

F = TypeVar("F", bound=Callable[..., object])


class Role(Enum):
    """Put in `Annotated[...]`, a role decides how a parameter is parsed and completed."""

    PROJECT = auto()
    PACKAGE = auto()
    TABLE = auto()
    REPORT = auto()
    BODY = auto()
    """Raw text: a cell's body, the rest of a line, or standard input."""
    FORMULAS = auto()
    """Keyword arguments that are written `name = expression`."""
    VALUE = auto()
    """In a magic, the name of a variable stands for its value."""
    PATH = auto()
    """May name a file or a server, so it is never accepted over HTTP."""
    STDIN = auto()
    """On the command line, standard input if it is `-`, or if it is left out and piped."""
    STDOUT = auto()
    """The same for standard output. The result is then not shown."""


ProjectName = Annotated[str, Role.PROJECT]
PackageName = Annotated[str, Role.PACKAGE]
TableName = Annotated[str, Role.TABLE]
ReportName = Annotated[str, Role.REPORT]
Body = Annotated[str, Role.BODY]
FilePath = Annotated[str | os.PathLike[str], Role.PATH]

Names = str | Sequence[str]
TableNames = Annotated[Names, Role.TABLE]
PackageNames = Annotated[Names, Role.PACKAGE]
ReportNames = Annotated[Names, Role.REPORT]


def listed(names: Names | None) -> tuple[str, ...]:
    """One name or several, in order and without repeats."""
    if names is None:
        return ()
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def destructive(command: F) -> F:
    """Mark a command that the front ends run with `dry_run=True` until it is confirmed."""
    vars(command)["destructive"] = True
    return command


def may_break(command: F) -> F:
    """Mark a command that needs confirming only if its dry run, a `Preview`, is not harmless."""
    vars(command)["may_break"] = True
    return destructive(command)
