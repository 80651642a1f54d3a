"""Holding a Python caller's arguments to a command's annotations, before anything is stored."""

import inspect
import reprlib
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import IO, Annotated, Any, BinaryIO, Literal, Union, get_args, get_origin

from injectlab.arguments import Role
from injectlab.errors import InputError
from injectlab.sharing.packages.package import Package
from injectlab.wording import quoted

Arguments = tuple[tuple[Any, ...], dict[str, Any]]

_WIDER: dict[object, type] = {int: Integral, float: Real, IO: object, BinaryIO: object}
_WORDS = {
    str: "text",
    int: "a whole number",
    Sequence: "a list",
    Mapping: "a dict",
}
_signature = cache(inspect.signature)


def checked(
    function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Arguments:
    """The arguments, with each Package that stands for its name replaced by that."""
    try:
        call = _signature(function).bind(*args, **kwargs)
    except TypeError as error:
        raise TypeError(f"{function.__name__}(): {error}") from None
    for name, value in call.arguments.items():
        parameter = call.signature.parameters[name]
        wanted = parameter.annotation
        if isinstance(value, Package) and not _fits(value, wanted):
            value = call.arguments[name] = value.name if name in ("name", "package") else str(value)
        for key, each in (
            value.items() if parameter.kind is parameter.VAR_KEYWORD else [(name, value)]
        ):
            if not _fits(each, wanted):
                shown = reprlib.repr(each).partition("\n")[0]
                raise InputError(
                    f"{key} cannot be {shown} ({type(each).__name__}). Give {_in_words(wanted)}."
                )
    return call.args, call.kwargs


def _in_words(wanted: Any) -> str:
    origin, inner = get_origin(wanted), get_args(wanted)
    if origin is Annotated:
        return "SQL as text" if Role.FORMULAS in inner else _in_words(inner[0])
    if origin in (Union, UnionType):
        return " or ".join(_in_words(member) for member in inner if member is not NoneType)
    if origin is Literal:
        return f"one of {quoted(inner)}"
    return _WORDS.get(kind := origin or wanted) or f"a {getattr(kind, '__name__', kind)}"


def _fits(value: object, wanted: Any) -> bool:
    """False only if it surely does not. What cannot be checked is the command's own affair."""
    origin, inner = get_origin(wanted), get_args(wanted)
    if origin is Annotated:
        return _fits(value, inner[0])
    if origin in (Union, UnionType):
        return any(_fits(value, member) for member in inner)
    if origin is Literal:
        return isinstance(value, type(inner[0]))
    if origin in (Mapping, dict):
        return isinstance(value, Mapping) and all(
            _fits(key, inner[0]) and _fits(each, inner[1]) for key, each in value.items()
        )
    if origin in (Sequence, list):
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
            return False
        return all(_fits(each, inner[0]) for each in value)
    kind = _WIDER.get(origin or wanted, origin or wanted)
    try:
        return isinstance(value, kind)
    except TypeError:  # Any, a protocol, or a name in quotes.
        return True
