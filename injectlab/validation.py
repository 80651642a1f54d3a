"""Checking a value against a parameter's annotation, for every way of calling a command."""

import re
import reprlib
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta
from numbers import Integral, Real
from types import NoneType, UnionType
from typing import IO, Annotated, Any, BinaryIO, Literal, Union, get_args, get_origin

from injectlab.arguments import Role
from injectlab.errors import InputError
from injectlab.wording import quoted

TYPE_NAMES: Mapping[object, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text",
    Sequence: "a list",
    Mapping: "a dict",
    timedelta: "a duration such as 7d, 12h or 0",
}
DURATION_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_WIDER: dict[object, type] = {int: Integral, float: Real, IO: object, BinaryIO: object}


def check_type(name: str, value: object, annotation: Any) -> None:
    if not fits(value, annotation):
        members = list(members_of(annotation))
        names = {**TYPE_NAMES, str: "SQL as text"} if Role.FORMULAS in members else TYPE_NAMES
        types = [m for m in members if m is not NoneType and not isinstance(m, Role)]
        raise wrong_type(name, value, types, names)


def parse_duration(text: str) -> timedelta | None:
    """The duration that text such as 7d or 1.5h stands for, if any."""
    if found := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])|0", text):
        with suppress(OverflowError):
            return timedelta(**{DURATION_UNITS[found[2] or "s"]: float(found[1] or 0)})
    return None


def wrong_type(
    name: str, value: object, types: Iterable[Any], type_names: Mapping[object, str]
) -> InputError:
    """The error for a value that has none of these types."""
    wanted = " or ".join(dict.fromkeys(_in_words(kind, type_names) for kind in types))
    shown = reprlib.repr(value).partition("\n")[0]
    return InputError(f"{name} must be {wanted}, not {shown} ({type(value).__name__}).")


def members_of(annotation: Any) -> Iterator[Any]:
    """The types and roles in an annotation, with unions and `Annotated` taken apart."""
    if get_origin(annotation) in (Annotated, Union, UnionType):
        for member in get_args(annotation):
            yield from members_of(member)
    else:
        yield annotation


def fits(value: object, annotation: Any) -> bool:
    """False only if the value surely has the wrong type. Each command checks the rest itself."""
    return any(_has_type(value, m) for m in members_of(annotation) if not isinstance(m, Role))


def _has_type(value: object, kind: Any) -> bool:
    origin, inner = get_origin(kind), get_args(kind)
    if origin is Literal:
        return isinstance(value, type(inner[0]))
    if origin in (Mapping, dict):
        return isinstance(value, Mapping) and all(
            fits(key, inner[0]) and fits(each, inner[1]) for key, each in value.items()
        )
    if origin in (Sequence, list):
        if isinstance(value, str | bytes | Mapping) or not isinstance(value, Collection):
            return False
        return all(fits(each, inner[0]) for each in value)
    try:
        return isinstance(value, _WIDER.get(origin or kind, origin or kind))
    except TypeError:  # Any, a protocol, or a name in quotes.
        return True


def _in_words(kind: Any, type_names: Mapping[object, str]) -> str:
    if (origin := get_origin(kind) or kind) is Literal:
        return f"one of {quoted(get_args(kind))}"
    return type_names.get(origin) or f"a {getattr(origin, '__name__', origin)}"
