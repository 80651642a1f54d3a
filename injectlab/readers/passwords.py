"""Passwords in URIs, found so that they are never shown or stored."""

import re
from urllib.parse import quote, unquote

# A password may hold an unescaped @ or /. What follows the host's colon is a port, not a password.
_BEFORE_HOST = re.compile(r"(://[^:/?]*):(?!\d*(?:/[^@?]*)?\?\w+=)((?:(?!\?\w+=).)*)(?=@)")
_PARAMETER = re.compile(r"(?i)(?<=[?&])(?:ssl)?password=([^&]*)&?")


def without_password(location: str) -> str:
    """`location` less any password. A path is returned as it is."""
    if "://" not in location:
        return location
    bare, removed = _PARAMETER.subn("", _BEFORE_HOST.sub(r"\1", location, count=1))
    return bare.rstrip("?&") if removed else bare


def passwords(location: str) -> list[str]:
    """Each spelling of each password in `location`, the longest first."""
    found = [match[2] for match in _BEFORE_HOST.finditer(location)] + _PARAMETER.findall(location)
    spellings = {spell(word) for word in found for spell in (str, unquote, _escaped) if word}
    return sorted(spellings, key=len, reverse=True)


def with_escaped_password(uri: str) -> str:
    """`uri` with its password percent-encoded, so that no part of it is taken for the host."""
    return _BEFORE_HOST.sub(lambda match: f"{match[1]}:{_escaped(match[2])}", uri, count=1)


def _escaped(password: str) -> str:
    return quote(unquote(password), safe="")
