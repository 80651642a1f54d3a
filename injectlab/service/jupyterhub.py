"""The users, groups and tokens of the JupyterHub that runs the service."""

import os
import time
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

import urllib3

from injectlab.errors import InputError, UnreachableError
from injectlab.service.accounts import Caller, SignInError
from injectlab.store.access.users import as_owner
from injectlab.store.records.service import DirectoryEntry

CACHE_SECONDS = 5
"""How long a revoked token, or a user who has left a group, may still be let in."""

FAILURE_SECONDS = 0.25
"""How long a failed sign-in keeps its turn. That limits the rate at which they reach the Hub."""


class JupyterHubAccounts:
    """Asks the Hub's REST API. It is set up by the variables that a Hub gives its services."""

    def __init__(self) -> None:
        self._name, self._token = _variable("SERVICE_NAME"), _variable("API_TOKEN")
        self._api, self.prefix = _variable("API_URL").rstrip("/"), _variable("SERVICE_PREFIX")
        self._pool = urllib3.PoolManager(
            maxsize=8,
            timeout=10,
            retries=False,
            cert_file=os.environ.get("JUPYTERHUB_SSL_CERTFILE"),
            key_file=os.environ.get("JUPYTERHUB_SSL_KEYFILE"),
            ca_certs=os.environ.get("JUPYTERHUB_SSL_CLIENT_CA"),
        )
        self._identify = lru_cache(maxsize=4096)(lambda token, _period: self._ask_who(token))

    def sign_in(self, token: str) -> Caller:
        try:
            return self._identify(token, time.monotonic() // CACHE_SECONDS)
        except SignInError:
            time.sleep(FAILURE_SECONDS)
            raise

    def find_user(self, name: str) -> DirectoryEntry | None:
        if (model := self._look_up("users", unquote(name))) is None:
            return None
        if "groups" not in model:
            raise _lacks_scopes()
        return DirectoryEntry("user", as_owner(model["name"]), tuple(model["groups"]))

    def has_group(self, name: str) -> bool:
        return self._look_up("groups", name) is not None

    def _ask_who(self, token: str) -> Caller:
        response = self._get("user", token)
        if response.status != 200 or (model := response.json())["kind"] != "user":
            raise SignInError("JupyterHub does not know the token as a user's")
        scope = f"access:services!service={self._name}"
        if {scope, "access:services"}.isdisjoint(model["scopes"]):
            raise SignInError(
                f"the token lacks the JupyterHub scope {scope}. Ask the administrator to give it "
                "to the roles user and server, and restart your server"
            )
        if model["name"].startswith((".", "@")):  # It would pass for another user, or a group.
            raise SignInError("a user name that starts with . or @ cannot own packages")
        return Caller(as_owner(model["name"]), frozenset(model["groups"]))

    def _look_up(self, kind: str, name: str) -> Any:
        if not name.strip(".") or "/" in name:
            return None
        response = self._get(f"{kind}/{quote(name, safe='')}", self._token)
        if response.status not in (200, 404):
            raise _lacks_scopes()
        return response.json() if response.status == 200 else None

    def _get(self, path: str, token: str) -> urllib3.BaseHTTPResponse:
        try:
            response = self._pool.request(
                "GET", f"{self._api}/{path}", headers={"Authorization": f"token {token}"}
            )
        except urllib3.exceptions.HTTPError as error:
            raise _no_answer(type(error).__name__) from error
        if response.status not in (200, 401, 403, 404):
            raise _no_answer(f"status {response.status}")
        return response


def _variable(name: str) -> str:
    if not (value := os.environ.get(f"JUPYTERHUB_{name}")):
        raise InputError(
            f"JUPYTERHUB_{name} is not set. Give the service a url in JupyterHub's configuration "
            "or, if JupyterHub does not start it, set that variable yourself."
        )
    return value


def _no_answer(cause: str) -> UnreachableError:
    return UnreachableError(f"The hub service cannot reach JupyterHub: {cause}. Try again soon.")


def _lacks_scopes() -> UnreachableError:
    return UnreachableError(
        "The hub service may not look up JupyterHub's users and groups. Ask the administrator to "
        "give it the scopes read:users:name, read:users:groups and read:groups:name."
    )
