"""Passwords in URIs, found so that they are never shown or stored."""

import re
from urllib.parse import quote, unquote

_NAME = "[A-Za-z_]{4,}="  # No parameter of libpq has a shorter one.
# A password may hold an unescaped @, /, ? or &. What follows the host's colon is a port.
_BEFORE_HOST = re.compile(
    rf"(://[^:/?]*):(?!\d*(?:/[^@?]*)?\?{_NAME})((?:(?!\?{_NAME}).)*(?=@)|.*(?=@))"
)
_PARAMETER = re.compile(rf"(?i)(?<=[?&])((?:ssl)?password=)((?:(?!&{_NAME}).)*)(&?)")


def without_password(location: str) -> str:
    """`location` less any password. A path is returned as it is."""
    if "://" not in location:
        return location
    bare, removed = _PARAMETER.subn("", _BEFORE_HOST.sub(r"\1", location, count=1))
    return bare.rstrip("?&") if removed else bare


def passwords(location: str) -> list[str]:
    """Each spelling of each password in `location`, the longest first."""
    found = [match[2] for form in (_BEFORE_HOST, _PARAMETER) for match in form.finditer(location)]
    spellings = {spell(word) for word in found for spell in (str, unquote, _escaped) if word}
    return sorted(spellings, key=len, reverse=True)


def with_escaped_password(uri: str) -> str:
    """`uri` with its password percent-encoded, so that no part of it is taken for anything else."""
    uri = _BEFORE_HOST.sub(lambda m: f"{m[1].replace('@', '%40')}:{_escaped(m[2])}", uri, count=1)
    return _PARAMETER.sub(lambda m: f"{m[1]}{_escaped(m[2])}{m[3]}", uri)


def _escaped(password: str) -> str:
    return quote(unquote(password), safe="")
