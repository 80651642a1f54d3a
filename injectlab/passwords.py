"""Passwords in URIs and connection strings, found so that they are never shown or stored.

People paste passwords unescaped, so one may hold any character. Only the name of one of libpq's
parameters marks where a password ends.
"""

import re
from urllib.parse import quote, unquote, unquote_to_bytes

# The last two choose a stage's schema.
_KNOWN = (
    "host|hostaddr|port|dbname|user|password|passfile|service|options|replication|connect_timeout|"
    "(?:fallback_)?application_name|client_encoding|channel_binding|require(?:_auth|ssl|peer)|"
    "target_session_attrs|load_balance_hosts|tcp_user_timeout|keepalives(?:_idle|_interval|_count)?|"
    "ssl(?:mode|negotiation|compression|cert|certmode|key|password|rootcert|crl|crldir|sni)|"
    "(?:ssl_)?m(?:in|ax)_protocol_version|krbsrvname|gss(?:encmode|lib|delegation)|"
    "oauth_(?:issuer|client_id|client_secret|scope)|schema|currentSchema"
)
# libpq decodes the names of parameters too, so any letter may be an escape.
_SECRET_WORDS = "|".join(
    "".join(f"(?:{letter}|%{ord(letter):x})" for letter in word)
    for word in ("password", "passwd", "pwd", "secret")
)
_SECRET = rf"(?i:[a-z_]{{0,20}}(?:{_SECRET_WORDS}))"
_VALUE = rf"(?:(?!&(?:{_KNOWN})=).)*+"
_HOST = r"(?:\[[^\]@]*\]|[^@:/?,]*)(?::\d*)?"
# An @ can be in a secret, in a path, or in a name such as ana@corp. Any other ends a password.
_PARAMETER = rf"(?>{_SECRET}={_VALUE}|(?:{_KNOWN})=(?:[/~][^&]*|[^@&]*@[^&/]*)|[^@&]*)"
_ADDRESS = rf"{_HOST}(?:,{_HOST})*(?:/[^@?]*)?(?:\?{_PARAMETER}(?:&{_PARAMETER})*)?"
_PLAIN = rf"(?s)(?:[^:/?]*@)?{_ADDRESS}"
# A pathlib.Path leaves only one slash.
_USER = r"\w\w://?([^:/?]*):"
_NO_SCHEME = r"""(?<![^\s"'/])([\w.-]+:)[^\s"'/]+(?=@[\w.-]+(?::\d|/\w))"""
_IN_QUERY = rf"(?s)(?<=[?&;])({_SECRET}=)({_VALUE})(&?)"
_KEYWORDS = (
    r"(?is)(?=.*\b(?:host|hostaddr|dbname|user|server|driver|dsn|uid)\s*=)"
    rf"(?=.*{_SECRET}\s*=)\s*\w[\w ]*="
)


def without_password(location: str) -> str:
    """The URI without its password. A path is returned as it is."""
    before, _, after = _split(location)
    if "://" not in location:
        return before + after
    bare, removed = re.subn(_IN_QUERY, "", before + after)
    return bare.rstrip("?&;") if removed else bare


def passwords(uri: str) -> list[str]:
    """Each spelling of each password in a URI, the longest first."""
    before, password, after = _split(uri)
    found = [password, *(match[2] for match in re.finditer(_IN_QUERY, before + after))]
    spellings = {spell(word) for word in found for spell in (str, unquote, _escaped) if word}
    return sorted(spellings, key=len, reverse=True)


def with_escaped_password(uri: str) -> str:
    """`uri` with its password percent-encoded, so that no part of it is taken for anything else."""
    before, password, after = _split(uri)
    if after:
        uri = f"{before.replace('@', '%40')}:{_escaped(password)}{after}"
    return re.sub(_IN_QUERY, lambda m: f"{m[1]}{_escaped(m[2])}{m[3]}", uri)


def has_password(value: object) -> bool:
    """Whether a JSON value holds, at any depth, a URI or a connection string with a password."""
    if isinstance(value, dict | list):
        return any(map(has_password, value.values() if isinstance(value, dict) else value))
    if not isinstance(value, str):
        return False
    uris = (value[match.start() :] for match in re.finditer(r"\b\w+:/", value))
    texts = [value, *value.split('"')]  # It may itself be JSON.
    is_in_uri = any(without_password(uri) != uri for uri in uris)
    return is_in_uri or any(re.match(_KEYWORDS, t) or re.match(_NO_SCHEME, t) for t in texts)


def masked(message: str) -> str:
    """A message with *** for whatever may be a password in the text that it quotes.

    The end of the quoted text is not known here, so this errs on the side of hiding more.
    """
    for user in reversed(list(re.finditer(_USER, message))) if ":/" in message else ():
        before, rest = message[: user.end()], message[user.end() :]
        # The URI may have spaces if it goes on to a closing quote, or to an @host/database.
        is_quoted = re.search(r"""["'][^\s"']*\Z""", message[: user.start(1)])
        host = r"""[^\s"']*(?=["'])""" if is_quoted else r"[^\s/]*[/:]\w+"
        long = re.match(rf"(?s).*@{host}", rest)
        uri = long[0] if long else re.split(r"""["'.,:;)]*(?:\s|\Z)""", rest)[0]
        if " " not in user[1] and not re.fullmatch(_PLAIN, f"{user[1]}:{uri}"):
            message = before + re.sub(r"(?s)\A(?:.*(?=@)|\S*)", "***", rest)
    message = re.sub(_NO_SCHEME, r"\1***", message) if "@" in message else message
    if "=" in message:
        end = rf"""(?=&(?:{_KNOWN})=|(?<!\\)["'][.,]?(?:\s|\Z)|\Z)"""
        message = re.sub(rf"(?s)\b({_SECRET} ?= ?)(?=\S).+?{end}", r"\1***", message)
    return message


def _split(location: str) -> tuple[str, str, str]:
    """What comes before `:password`, the password, and the rest from its @ on."""
    user = re.search(_USER, location)
    if not user or re.fullmatch(_PLAIN, location[user.start(1) :]):
        return location, "", ""
    ats = [at for at in range(user.end(), len(location)) if location[at] == "@"]
    if not ats:
        return location, "", ""
    end = next((at for at in ats if re.fullmatch(_ADDRESS, location[at + 1 :], re.S)), ats[-1])
    return location[: user.end(1)], location[user.end() : end], location[end:]


def _escaped(password: str) -> str:
    return quote(unquote_to_bytes(password), safe="")
