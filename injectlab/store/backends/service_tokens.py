"""Which token signs in to a hub service, and where a token may be sent."""

import errno
import os
import re
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import urlsplit

from injectlab.store.backends.base import CredentialsError

OWN_SERVICE = "INJECTLAB_JUPYTERHUB_SERVICE"
"""A JupyterHub's administrator sets this variable to the URL of that Hub's own service."""


def own_service() -> str | None:
    return os.environ.get(OWN_SERVICE, "").rstrip("/") or None


def find_token(url: str) -> str:
    """The token for the service at `url`. Raises CredentialsError if none may go there."""
    is_own = _is_jupyterhubs_own(url)
    token = os.environ.get("INJECTLAB_TOKEN", "").strip()
    token = token or (os.environ.get("JUPYTERHUB_API_TOKEN", "") if is_own else "")
    if not token and "JUPYTERHUB_API_TOKEN" in os.environ:
        raise _refusal(
            "JupyterHub's token goes only to its own service. If this is that service, ask the "
            f"administrator to set {OWN_SERVICE} to its URL. If not, set INJECTLAB_TOKEN"
        )
    if not token:
        raise _refusal("there is no token. Set INJECTLAB_TOKEN to one from its administrator")
    if not re.fullmatch(r"[!-~]+", token):
        raise _refusal("INJECTLAB_TOKEN holds characters that no token has. Set it again")
    if not (is_own or _is_private_route(url) or os.environ.get("INJECTLAB_ALLOW_HTTP") == "1"):
        raise _refusal(
            "over http, anyone on the network could read your token, so it was not sent. Use "
            "https or, on a network that you trust, set INJECTLAB_ALLOW_HTTP=1"
        )
    return token


def _is_jupyterhubs_own(url: str) -> bool:
    """Whether the administrator named this URL, or it is a service at the Hub's public address."""
    public = urlsplit(os.environ.get("JUPYTERHUB_PUBLIC_HUB_URL", ""))
    services = f"{public.scheme}://{public.netloc}{os.environ.get('JUPYTERHUB_BASE_URL', '/')}"
    return url == own_service() or (not own_service() and url == f"{services}services/injectlab")


def _is_private_route(url: str) -> bool:
    parts = urlsplit(url)
    with suppress(ValueError):
        return parts.scheme == "https" or ip_address(parts.hostname or "").is_loopback
    return parts.hostname == "localhost"


def _refusal(text: str) -> CredentialsError:
    return CredentialsError(errno.EIO, text)
