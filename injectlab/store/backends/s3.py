"""Objects in an S3 bucket, through obstore. Endpoint and keys come from the AWS_ variables."""

import errno
import os
from collections.abc import Hashable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import cached_property
from typing import TYPE_CHECKING, Any

from injectlab.errors import InputError
from injectlab.store.access.users import NOBODY, People
from injectlab.store.backends import request_cache

if TYPE_CHECKING:
    from obstore import ObjectMeta
    from obstore.store import S3Store

SCHEME = "s3://"

_CONNECT_TIMEOUT = "2s"
# Read timeouts. Every command makes a quick request first, so it soon notices a dead server.
_QUICK_TIMEOUT, _TRANSFER_TIMEOUT = "4s", "60s"


class Bucket:
    """An `ObjectStore` at an `s3://bucket/prefix` URL, which also holds large files.

    Once a request has failed, the others of the same command fail without trying.
    """

    def __init__(self, url: str) -> None:
        self.url = url.rstrip("/")

    def describe(self, key: str) -> str:
        return f"{self.url}/{key}"

    def read(self, key: str) -> bytes | None:
        with suppress(FileNotFoundError), self._request():
            return bytes(self._quick_client.get(key).bytes())
        return None

    def stamp(self, key: str) -> Hashable | None:
        with suppress(FileNotFoundError), self._request():
            found = self._quick_client.head(key)
            return found["e_tag"], found["size"]
        return None

    def names(self, prefix: str) -> list[str]:
        with suppress(FileNotFoundError), self._request():
            found = self._quick_client.list_with_delimiter(prefix)
            keys = [*found["common_prefixes"], *(entry["path"] for entry in found["objects"])]
            return list({key.rstrip("/").rpartition("/")[2] for key in keys})
        return []

    def create(self, key: str, value: bytes, *, readers: People = NOBODY) -> bool:
        with suppress(FileExistsError), self._write_request():
            self._transfer_client.put(key, value, mode="create")
            return True
        return False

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
            found = self._quick_client.list_with_delimiter(prefix)["objects"]
        return {entry["path"].rpartition("/")[2]: entry for entry in found}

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
        limits = {"connect_timeout": _CONNECT_TIMEOUT, "max_retries": 2}
        return {**self._address, "allow_http": allow_http, **limits}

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
        return self._client(_QUICK_TIMEOUT)

    @cached_property
    def _transfer_client(self) -> "S3Store":
        return self._client(_TRANSFER_TIMEOUT)

    def _client(self, read_timeout: str) -> "S3Store":
        from obstore.store import S3Store

        pause = timedelta(milliseconds=50)
        return S3Store.from_url(
            self.url,
            client_options={
                "allow_http": self._is_plain_http,
                "connect_timeout": _CONNECT_TIMEOUT,
                "read_timeout": read_timeout,
                "timeout": "1h",
            },
            retry_config={
                "max_retries": 3,
                "retry_timeout": timedelta(seconds=2),
                "backoff": {"init_backoff": pause, "max_backoff": 4 * pause, "base": 2},
            },
            **self._address,
        )

    @contextmanager
    def _request(self) -> Iterator[None]:
        """Turn obstore's errors into those that a folder would raise."""
        try:
            from obstore import exceptions
        except ImportError:
            raise InputError(
                f"The hub {self.url} needs obstore. Install it: pip install obstore"
            ) from None
        if failure := request_cache.get((self, "failure")):
            raise OSError(errno.EIO, failure)
        try:
            yield
        except exceptions.NotFoundError:
            raise FileNotFoundError(errno.ENOENT, "there is no such bucket or object") from None
        except exceptions.AlreadyExistsError:
            raise FileExistsError from None
        except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError) as error:
            cause = "it refuses the keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
            raise OSError(errno.EIO, cause) from error
        except exceptions.BaseError as error:
            request_cache.note((self, "failure"), cause := str(error).partition("\n")[0])
            raise OSError(errno.EIO, cause) from error

    @contextmanager
    def _write_request(self) -> Iterator[None]:
        with self._request():
            request_cache.forget()
            yield
