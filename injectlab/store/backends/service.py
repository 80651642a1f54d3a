"""Objects on a hub service, over HTTP. The service decides who may read and write each."""

import errno
import re
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import urlencode

import msgspec
import xxhash

from injectlab.errors import (
    AccessError,
    InjectlabError,
    InputError,
    RefusedError,
    StorageError,
)
from injectlab.store.access.users import NOBODY, People
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import CredentialsError, SetupError
from injectlab.store.backends.service_tokens import find_token
from injectlab.store.records.service import USER_HEADER, Failure

if TYPE_CHECKING:
    import urllib3

R = TypeVar("R")
Body = bytes | Callable[[], Iterable[bytes]] | None
"""A long body is a function that gives its blocks, so that it can be sent again."""

SCHEMES = ("https://", "http://")

_CONNECT_SECONDS, _READ_SECONDS, _WRITE_SECONDS = 2, 15, 120
_BUSY_SECONDS = 30
_BLOCK_BYTES = 2**18
_ERRORS: dict[str, type[InjectlabError]] = {
    **{kind.__name__: kind for kind in (AccessError, InputError, RefusedError, StorageError)},
    "QuotaError": RefusedError,
}
_STATUS_STEPS = {
    300: "A redirect is not followed, so use the URL that it leads to",
    404: "Check the URL. If it is right, ask the administrator whether the service is running",
    413: "Ask the administrator to let the proxy in front of it pass large requests",
}


class Service:
    """An `ObjectStore` at the URL of `injectlab serve`, for the realm of `user`.

    It keeps its connections open, and follows no redirect. Once a request has gone unanswered, the
    others of the same command fail without trying.
    """

    def __init__(self, url: str, user: str | None = None) -> None:
        self.url, self.user = url.rstrip("/"), user
        with suppress(CredentialsError):  # The first request says what is wrong.
            _ = self.token

    def __reduce__(self) -> tuple[Any, ...]:
        """A query plan may be serialized, so the token stays behind."""
        return Service, (self.url, self.user)

    @cached_property
    def token(self) -> str:
        return find_token(self.url)

    def describe(self, key: str) -> str:
        return f"{self.url}/{key}"

    def read(self, key: str) -> bytes | None:
        known: bytes | None = request_cache.get((self, key))
        with suppress(FileNotFoundError):
            return known or self.request("GET", "record", {"key": key})
        return None

    def remember(self, key: str, value: bytes) -> None:
        """Answer this command's reads of `key` with a value that came in another response."""
        request_cache.note((self, key), value)

    def stamp(self, key: str) -> Hashable | None:
        return None if (value := self.read(key)) is None else xxhash.xxh3_128_digest(value)

    def names(self, prefix: str) -> list[str]:
        return self.get("names", list[str], prefix=prefix)

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        return self.decode(self.write("POST", "record", {"key": key}, value), bool)

    def replace(
        self, key: str, value: bytes, *, readers: People = NOBODY, durable: bool = True
    ) -> None:
        self.write("PUT", "record", {"key": key}, value)

    def delete(self, key: str) -> None:
        self.write("DELETE", "record", {"key": key})

    def get(self, route: str, kind: type[R], **query: str) -> R:
        return self.decode(self.request("GET", route, query), kind)

    def write(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        body: Body = None,
    ) -> bytes:
        try:
            return self.request(method, route, query, body, is_write=True)
        finally:
            failure = request_cache.get((self, "failure"))
            request_cache.forget()
            request_cache.note((self, "failure"), failure)

    def request(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        body: Body = None,
        *,
        is_write: bool = False,
    ) -> bytes:
        """The body of the answer. Raises FileNotFoundError only if the service itself says so."""
        from urllib3 import Timeout

        headers = {"Authorization": f"Bearer {(token := self.token)}"}
        headers |= {USER_HEADER: self.user} if self.user else {}
        # The first limit also holds while a body is sent, and a busy service takes it slowly.
        connect, read = (_WRITE_SECONDS,) * 2 if is_write else (_CONNECT_SECONDS, _READ_SECONDS)
        url = f"{self.url}/api/{route}?{urlencode(query, errors='replace')}"
        response = self._send(method, url, body, headers, Timeout(connect=connect, read=read))
        if response.status == 401:
            with suppress(CredentialsError):  # The user may have set a new token.
                self.token = find_token(self.url)
            if self.token != token and not is_write:
                return self.request(method, route, query, body)
        if response.status != 200:
            raise _error(response.status, response.data)
        return response.data

    def download(self, link: str) -> Iterator[bytes]:
        """The file at a signed link, in blocks."""
        with self._connected():
            response = self._pool.request("GET", link, preload_content=False, redirect=False)
            try:
                if response.status != 200:
                    raise OSError(errno.EIO, f"it answers a download with {response.status}")
                yield from response.stream(_BLOCK_BYTES)
            finally:
                response.close()

    def decode(self, data: bytes, kind: type[R]) -> R:
        try:
            return msgspec.json.decode(data, type=kind)
        except msgspec.DecodeError as error:
            raise OSError(errno.EIO, f"its answer is not a hub service's ({error})") from None

    def _send(
        self,
        method: str,
        url: str,
        body: Body,
        headers: Mapping[str, str],
        timeout: "urllib3.Timeout",
    ) -> "urllib3.BaseHTTPResponse":
        """Send a request. For a while, send it again after a 429, which has changed nothing."""
        deadline = time.monotonic() + _BUSY_SECONDS
        while True:
            sent = body() if callable(body) else body
            with self._connected():
                response = self._pool.request(
                    method, url, body=sent, headers=headers, redirect=False, timeout=timeout
                )
            asked = response.headers.get("Retry-After", "")
            pause = float(asked) if asked.isdecimal() else 1
            if response.status != 429 or time.monotonic() + pause > deadline:
                return response
            time.sleep(pause)

    @cached_property
    def _pool(self) -> "urllib3.PoolManager":
        import urllib3

        return urllib3.PoolManager(maxsize=8, retries=False, timeout=60, blocksize=_BLOCK_BYTES)

    @contextmanager
    def _connected(self) -> Iterator[None]:
        from urllib3.exceptions import HTTPError

        if failure := request_cache.get((self, "failure")):
            raise _connection_error(failure)
        try:
            yield
        except HTTPError as error:
            request_cache.note((self, "failure"), cause := _cause(error))
            raise _connection_error(cause) from None


def as_error(failure: Failure) -> InjectlabError:
    return _ERRORS.get(failure.kind, StorageError)(failure.message)


def _error(status: int, body: bytes) -> Exception:
    """A proxy's answer is an outage, whatever its status. It says nothing about a package."""
    try:
        failure = msgspec.json.decode(body, type=Failure)
    except msgspec.DecodeError:
        text = f"it answers with the HTTP status {status}"
        step = _STATUS_STEPS.get(300 if status // 100 == 3 else status)
        return SetupError(errno.EIO, f"{text}. {step}") if step else OSError(errno.EIO, text)
    if status == 401:
        return CredentialsError(errno.EIO, failure.message)
    if failure.kind == "NotFoundError":
        return FileNotFoundError(errno.ENOENT, failure.message)
    if failure.kind in _ERRORS:
        return as_error(failure)
    return OSError(errno.EIO, failure.message.rstrip("."))


def _cause(error: Exception) -> str:
    """The cause beneath urllib3's wrappers, whose own text has addresses of objects."""
    cause = error.__cause__ or next((a for a in error.args if isinstance(a, Exception)), error)
    return getattr(cause, "strerror", None) or str(cause)


def _connection_error(cause: str) -> OSError:
    if untrusted := re.search(r"certificate verify failed: (.*?)\.? \(_ssl", cause):
        return SetupError(
            errno.EIO,
            f"its certificate is not trusted ({untrusted[1]}). If your lab signs its own, set "
            "SSL_CERT_FILE to its authority's certificate. If not, tell the administrator",
        )
    if re.search("WRONG_VERSION_NUMBER|RECORD_LAYER_FAILURE", cause):
        return SetupError(errno.EIO, "it does not serve https. Check the URL")
    return OSError(errno.EIO, cause)
