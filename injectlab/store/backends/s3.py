"""Objects in an S3 bucket, through obstore. Endpoint and keys come from the AWS_ variables."""

import errno
import os
import re
import threading
import time
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, TypeVar

from injectlab.errors import InputError, RefusedError
from injectlab.store.access.users import NOBODY, People
from injectlab.store.backends import request_cache
from injectlab.store.backends.base import CredentialsError

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import RetryConfig, S3Store

R = TypeVar("R")

SCHEME = "s3://"

_CONNECT_TIMEOUT = "2s"
# Read timeouts. Every command makes a quick request first, so it soon notices a dead server.
_QUICK_TIMEOUT, _TRANSFER_TIMEOUT = "4s", "60s"
_HEDGE_SECONDS = 2
_QUICK_RETRIES: "RetryConfig" = {
    "max_retries": 3,
    "retry_timeout": timedelta(seconds=2),
    "backoff": {
        "init_backoff": timedelta(seconds=0.05),
        "max_backoff": timedelta(seconds=0.2),
        "base": 2,
    },
}
# The timeout counts from the first attempt, so it must allow for the time that a slow part takes.
_TRANSFER_RETRIES: "RetryConfig" = {
    "max_retries": 10,
    "retry_timeout": timedelta(minutes=3),
    "backoff": {
        "init_backoff": timedelta(seconds=0.2),
        "max_backoff": timedelta(seconds=3),
        "base": 3,
    },
}
_CONFLICT_PAUSES = (0, 0.05, 0.1, 0.2, 0.5, 1, 2, 4)

_PROBE = "probe"

# obstore gives the status and S3's error code only in its message.
_BUSY = re.compile(r"status code: (429|500|503)")
_BAD_REQUEST = "status code: 400"
_NOT_IMPLEMENTED = "status code: 501"
_BAD_TOKEN = re.compile(r"<Code>(ExpiredToken|InvalidToken|TokenRefreshRequired)</Code>")
_WRONG_CLOCK = "<Code>RequestTimeTooSkewed</Code>"


class Bucket:
    """An `ObjectStore` at an `s3://bucket/prefix` URL, which also holds large files.

    Once a request has failed, the others of the same command fail without trying.
    """

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")
        self._is_checked = False

    def describe(self, key: str) -> str:
        return f"{self.url}/{key}"

    def read(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError), self._request():
            return self._ask(lambda client: bytes(client.get(key).bytes()))
        return None

    def stamp(self, key: str) -> Hashable | None:
        with suppress(FileNotFoundError), self._request():
            try:
                found = self._ask(lambda client: client.head(key))
            except Exception as error:
                if _BAD_REQUEST in str(error):
                    self._quick_client.get(key)  # Unlike a HEAD, it fails with the reason.
                raise
            return found["e_tag"], found["size"]
        return None

    def names(self, prefix: str) -> list[str]:
        with suppress(FileNotFoundError), self._request():
            found = self._ask(lambda client: client.list_with_delimiter(prefix))
            keys = [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
            return list({key.rstrip("/").rpartition("/")[2] for key in keys})
        return []

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        if not self._is_checked:
            self.check_conditional_writes()
        return self._put_if_absent(key, value)

    def check_conditional_writes(self) -> None:
        """Refuse a server that lets two writers create one key, or rejects the condition."""
        try:
            is_unsafe = self._put_if_absent(_PROBE, b"") and self._put_if_absent(_PROBE, b"")
        except OSError as error:
            if not (is_unsafe := _NOT_IMPLEMENTED in str(error)):
                raise
        if is_unsafe:
            raise RefusedError(
                f"The server of the hub {self.url} does not support conditional writes "
                "(If-None-Match), so one publication could overwrite another. Upgrade the server, "
                "or use another."
            )
        self._is_checked = True

    def replace(
        self, key: str, value: bytes, *, readers: People = NOBODY, durable: bool = True
    ) -> None:
        with self._write_request():
            self._transfer_client.put(key, value)

    def delete(self, key: str) -> None:
        with suppress(FileNotFoundError), self._write_request():
            self._transfer_client.delete(key)

    def entries(self, prefix: str) -> "dict[str, ObjectMeta]":
        """Each object right under `prefix`, by its name there."""
        with self._request():
            found = self._ask(lambda client: client.list_with_delimiter(prefix))["objects"]
        return {entry["path"].rpartition("/")[2]: entry for entry in found}

    def walk(self, prefix: str) -> "list[ObjectMeta]":
        """Each object under `prefix`, at any depth."""
        with self._request():
            return list(self._transfer_client.list(prefix or None).collect())

    def read_range(self, key: str, start: int, end: int) -> bytes:
        with self._request():
            return bytes(self._transfer_client.get_range(key, start=start, end=end))

    def upload(self, key: str, path: str) -> str | None:
        """Store a file, whole or not at all, and return the object's tag."""
        with open(path, "rb") as file, self._write_request():
            return self._transfer_client.put(key, file, max_concurrency=4)["e_tag"]

    def blocks(self, key: str) -> Iterator[bytes]:
        with self._request():
            yield from self._transfer_client.get(key).stream()

    @property
    def scan_options(self) -> dict[str, Any]:
        """Storage options for Polars. It finds the keys itself, so no query plan has them."""
        allow_http = str(self._is_plain_http).lower()
        limits = {"connect_timeout": _CONNECT_TIMEOUT, "max_retries": 8}
        return {**self._address, "allow_http": allow_http, **limits}

    def _put_if_absent(self, key: str, value: bytes) -> bool:
        """S3 also refuses a write, with 409, if another is under way. That one may yet fail."""
        for pause in _CONFLICT_PAUSES:
            time.sleep(pause)
            with suppress(FileExistsError), self._write_request():
                self._transfer_client.put(key, value, mode="create")
                return True
            if self.stamp(key) is not None:
                return False
        raise OSError(errno.EBUSY, f"it keeps reporting a conflicting write to {key}")

    def _ask(self, request: "Callable[[S3Store], R]") -> R:
        """Make a small request. Give up soon on a dead server, but wait for a busy one."""
        try:
            return _hedged(partial(request, self._quick_client))
        except Exception as error:
            if not _BUSY.search(str(error)):
                raise
        return request(self._transfer_client)

    @cached_property
    def _address(self) -> dict[str, Any]:
        def first(*names: str) -> str | None:
            return next(filter(None, map(os.environ.get, names)), None)

        endpoint = first("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
        # Given no region, Polars asks Amazon for it, even about a bucket that is elsewhere.
        region = first("AWS_REGION", "AWS_DEFAULT_REGION") or "us-east-1"
        return {"region": region} | ({"endpoint": endpoint} if endpoint else {})

    @property
    def _is_plain_http(self) -> bool:
        return str(self._address.get("endpoint")).startswith("http://")

    @cached_property
    def _quick_client(self) -> "S3Store":
        return self._client(_QUICK_TIMEOUT, _QUICK_RETRIES)

    @cached_property
    def _transfer_client(self) -> "S3Store":
        return self._client(_TRANSFER_TIMEOUT, _TRANSFER_RETRIES)

    def _client(self, read_timeout: str, retries: "RetryConfig") -> "S3Store":
        from obstore.store import S3Store

        return S3Store.from_url(
            self.url,
            client_options={
                "allow_http": self._is_plain_http,
                "connect_timeout": _CONNECT_TIMEOUT,
                "read_timeout": read_timeout,
                "timeout": "1h",
            },
            retry_config=retries,
            **self._address,
        )

    @contextmanager
    def _request(self) -> Iterator[None]:
        """Turn obstore's errors into those that a folder would raise."""
        try:
            from obstore import exceptions
        except ImportError:
            raise InputError(f"{self.url} needs obstore. Install it: pip install obstore") from None
        if failure := request_cache.get((self, "failure")):
            raise OSError(errno.EIO, failure)
        try:
            yield
        except exceptions.NotFoundError:
            raise FileNotFoundError(errno.ENOENT, "there is no such bucket or object") from None
        except exceptions.AlreadyExistsError:
            raise FileExistsError from None
        except exceptions.BaseError as error:
            denials = exceptions.PermissionDeniedError, exceptions.UnauthenticatedError
            if isinstance(error, denials) or _BAD_TOKEN.search(str(error)):
                for client in ("_quick_client", "_transfer_client"):
                    vars(self).pop(client, None)  # The next one reads the variables again.
                raise CredentialsError(errno.EIO, _explain_denial(str(error))) from error
            request_cache.note((self, "failure"), cause := str(error).partition("\n")[0])
            raise OSError(errno.EIO, cause) from error

    @contextmanager
    def _write_request(self) -> Iterator[None]:
        with self._request():
            request_cache.forget()
            yield


def _hedged(request: Callable[[], R]) -> R:
    """Send the request again if it is slow, and take the outcome that comes first.

    Unlike a retry after the timeout, this does not lengthen the wait for a dead server.
    """
    attempts = [_start(request)]
    if not wait(attempts, _HEDGE_SECONDS).done:
        attempts.append(_start(request))
    return wait(attempts, return_when=FIRST_COMPLETED).done.pop().result()


def _start(request: Callable[[], R]) -> Future[R]:
    """Unlike an executor's threads, this one does not delay the process's exit."""
    future: Future[R] = Future()

    def run() -> None:
        try:
            future.set_result(request())
        except BaseException as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


def _explain_denial(message: str) -> str:
    if _BAD_TOKEN.search(message):
        return (
            "the session token has expired or is not valid. Set new values of AWS_ACCESS_KEY_ID, "
            "AWS_SECRET_ACCESS_KEY and AWS_SESSION_TOKEN, and try again"
        )
    if _WRONG_CLOCK in message:
        return "this machine's clock is too far from the server's. Correct it, and try again"
    return "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and what they may do in the bucket"
