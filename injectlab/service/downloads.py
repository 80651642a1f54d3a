"""Short-lived signed links to the service's files, and the handler that serves them."""

import asyncio
import hmac
import logging
import re
import secrets
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote

from tornado.http1connection import HTTP1Connection
from tornado.httputil import (
    HTTPConnection,
    HTTPHeaders,
    HTTPMessageDelegate,
    HTTPServerConnectionDelegate,
    ResponseStartLine,
    format_timestamp,
)
from tornado.web import Application, HTTPError

from injectlab.service.leases import Leases
from injectlab.service.page_cache import PageCache
from injectlab.store.backends.local import Folder

log = logging.getLogger("injectlab.service")

LINK_LIFETIME = timedelta(minutes=15)
BLOCK_BYTES = 2**20
IDLE_SECONDS = 120  # Longer than proxies and Polars keep an idle connection.

_SECRET = "link-secret"
_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.ASCII | re.IGNORECASE)
_date = lru_cache(maxsize=1)(format_timestamp)
_EXPIRED = (
    "The link has expired. Read the table again. If it takes this long to download, ask the "
    "administrator to raise --link-lifetime"
)
_LAPSED = (
    "The query's links have expired: it paused for too long, it ran for hours, or the hub service "
    "restarted. Run it again. If it must pause, first turn the cache on with %realm_settings "
    "--cache 20GB, or ask the administrator to raise --link-lifetime"
)
_CLOSED = (
    "The query's links have expired, and you cannot have new ones: the package was narrowed, its "
    "data was removed, or your token has ended. Get the table again to see which"
)
_HEADERS = {
    "Content-Type": "application/octet-stream",
    "Cache-Control": "private, no-store",
    "X-Content-Type-Options": "nosniff",
}


class SignedLink(NamedTuple):
    """A path relative to the service's URL, and the Unix time at which it stops working."""

    path: str
    expires: int


class LinkSigner:
    """Signs links to files under `root`. Its secret is kept there, so links outlast a restart."""

    def __init__(self, root: str, lifetime: timedelta = LINK_LIFETIME) -> None:
        self.root, self.lifetime = root, lifetime
        self.leases = Leases(lifetime.total_seconds())
        folder = Folder(root)
        folder.create(_SECRET, secrets.token_bytes(32))
        if not (secret := folder.read(_SECRET)):
            raise FileNotFoundError(folder.describe(_SECRET))
        self._secret = secret

    def sign(self, key: str, lease: str | None = None) -> SignedLink:
        """A link to the file at `key`. Anyone who has it can read that file until it expires.

        With a `lease` it works after that too, while the lease lasts and still opens the file.
        """
        expires = int(time.time() + self.lifetime.total_seconds())
        terms = f"{expires}-{lease}" if lease else str(expires)
        return SignedLink(f"download/{terms}/{self._signature(terms, key)}/{quote(key)}", expires)

    def check(self, terms: str, signature: str, key: str) -> str:
        """The path of the file that a link names. Raises HTTPError unless the link is good."""
        if not hmac.compare_digest(signature, self._signature(terms, key)):
            raise HTTPError(403, reason="This service did not make the link")
        may_read = self.leases.renew(lease := terms.partition("-")[2])
        if has_expired(terms) and not (may_read and may_read(key)):
            raise HTTPError(403, reason=_CLOSED if may_read else _LAPSED if lease else _EXPIRED)
        return f"{self.root}/{key}"

    def _signature(self, terms: str, key: str) -> str:
        return hmac.new(self._secret, f"{terms}/{key}".encode(), "sha256").hexdigest()


def has_expired(terms: str) -> bool:
    """Whether a link works only by its lease, which takes reading the hub's records."""
    return time.time() >= int(terms.partition("-")[0])


class Downloads(HTTPServerConnectionDelegate):
    """Answers the links under `prefix`, and passes every other request to `application`.

    A scan makes a request for each footer and column chunk. Routing, a `RequestHandler` and a task
    would cost more than sending those bytes does, so a download has none of them.
    """

    ROUTE = r"download/([0-9]+(?:-[0-9a-f]+)?)/([0-9a-f]+)/([^?]+)(?:\?.*)?"

    def __init__(
        self, signer: LinkSigner, prefix: str, threads: Executor, application: Application
    ) -> None:
        self.signer, self.threads, self.application = signer, threads, application
        self.route, self.files = re.compile(re.escape(prefix) + self.ROUTE), PageCache()

    def start_request(self, server_conn: object, request_conn: HTTPConnection) -> "_Request":
        assert isinstance(request_conn, HTTP1Connection)
        other = self.application.start_request(server_conn, request_conn)
        return _Request(self, request_conn, other)


class _Request(HTTPMessageDelegate):
    """Passes a request to a `_Download` if its path is a link, and otherwise to `delegate`."""

    def __init__(
        self, site: Downloads, connection: HTTP1Connection, delegate: HTTPMessageDelegate
    ) -> None:
        self.site, self.connection, self.delegate = site, connection, delegate

    def headers_received(self, start_line: Any, headers: HTTPHeaders) -> Awaitable[None] | None:
        if link := self.site.route.fullmatch(start_line.path):
            self.delegate = _Download(self.site, self.connection, link)
        return self.delegate.headers_received(start_line, headers)

    def data_received(self, chunk: bytes) -> Awaitable[None] | None:
        return self.delegate.data_received(chunk)

    def finish(self) -> None:
        self.delegate.finish()

    def on_connection_close(self) -> None:
        self.delegate.on_connection_close()


class _Download(HTTPMessageDelegate):
    """Sends a file, or one range of it, a block at a time and as fast as the reader takes it."""

    def __init__(self, site: Downloads, connection: HTTP1Connection, link: re.Match[str]) -> None:
        self.site, self.connection, self.link = site, connection, link

    def headers_received(self, start_line: Any, headers: HTTPHeaders) -> None:
        self.method, self.wanted = start_line.method, headers.get("Range")
        self.address = getattr(self.connection.context, "remote_ip", None)

    def finish(self) -> None:
        """Tornado calls this when it has read the request."""
        if (block := self._open_at_once()) is None:
            self._in_thread(self._open, then=self._send_first)
        else:
            self._send_first(block)

    def _in_thread(self, read: Callable[[], bytes], then: Callable[[bytes], None]) -> None:
        def go_on(done: Future[bytes]) -> None:
            try:
                then(done.result())
            except HTTPError as error:
                self._refuse(error)
            except Exception as error:
                if not isinstance(error, FileNotFoundError):  # It was removed part-way.
                    log.exception("A download failed")
                self.connection.close()

        loop, reading = asyncio.get_running_loop(), self.site.threads.submit(read)
        reading.add_done_callback(lambda done: loop.call_soon_threadsafe(go_on, done))

    def _open_at_once(self) -> bytes | None:
        """As `_open`, if that needs no disk. Otherwise a thread reads it, or says what is wrong."""
        terms, _, key = self.link.groups()
        is_fresh = self.site.files.is_fresh(f"{self.site.signer.root}/{unquote(key)}")
        with suppress(OSError, HTTPError):
            return self._open(may_wait=False) if is_fresh and not has_expired(terms) else None
        return None

    def _open(self, *, may_wait: bool = True) -> bytes:
        """Check the link, and read the first block."""
        if self.method not in ("GET", "HEAD"):
            raise HTTPError(405, reason="A link can only be read")
        terms, signature, key = self.link.groups()
        self.path = self.site.signer.check(terms, signature, unquote(key))
        try:
            self.size = Path(self.path).stat().st_size
            self.asked = requested_range(self.wanted, self.size)
            self.unsent = range(self.size) if self.asked is None else self.asked
            return self._read(may_wait=may_wait) if self.unsent and self.method == "GET" else b""
        except FileNotFoundError:
            raise HTTPError(404, reason="The file has been removed") from None

    def _read(self, *, may_wait: bool = True) -> bytes:
        return self.site.files.read(self.path, self.unsent[:BLOCK_BYTES], may_wait=may_wait)

    def _send_first(self, block: bytes) -> None:
        if (span := self.asked) is None:
            status, headers = HTTPStatus.OK, {"Accept-Ranges": "bytes"}
        elif span:
            status = HTTPStatus.PARTIAL_CONTENT
            headers = {"Content-Range": f"bytes {span.start}-{span.stop - 1}/{self.size}"}
        else:
            status = HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
            headers = {"Content-Range": f"bytes */{self.size}"}
        self._follow(block, self._start(status, headers, len(self.unsent), block))

    def _send_next(self, block: bytes) -> None:
        self._follow(block, self.connection.write(block))

    def _follow(self, block: bytes, sent: asyncio.Future[None]) -> None:
        """Read the next block once this one has gone out, unless the reader leaves or stalls."""
        if self.connection.stream.writing():  # Tornado has no time limit for sending.
            timer = asyncio.get_running_loop().call_later(IDLE_SECONDS, self.connection.close)
            sent.add_done_callback(lambda _: timer.cancel())
        self.unsent = self.unsent[len(block) :]
        if block and self.unsent and not self.connection.stream.closed():
            sent.add_done_callback(lambda _: self._in_thread(self._read, then=self._send_next))
        else:
            self.connection.finish()

    def _refuse(self, error: HTTPError) -> None:
        """The log leaves out the link, which grants access."""
        if (status := HTTPStatus(error.status_code)) != HTTPStatus.NOT_FOUND:
            log.info("%d - %s download (%s)", status, self.method, self.address)
        text, headers = f"{error.reason}.\n".encode(), {"Content-Type": "text/plain; charset=utf-8"}
        self._start(status, headers, len(text), b"" if self.method == "HEAD" else text)
        self.connection.finish()

    def _start(
        self, status: HTTPStatus, headers: dict[str, str], length: int, block: bytes
    ) -> asyncio.Future[None]:
        line = ResponseStartLine("HTTP/1.1", status, status.phrase)
        headers = (
            _HEADERS | headers | {"Content-Length": str(length), "Date": _date(int(time.time()))}
        )
        return self.connection.write_headers(line, HTTPHeaders(headers), block)


def requested_range(header: str | None, size: int) -> range | None:
    """The bytes of a file that a Range header asks for. It is empty if they are past the end.

    None is the whole file. HTTP lets a server ignore a malformed header, or one with many ranges.
    """
    if not (match := _RANGE.fullmatch(header or "")) or not any(match.groups()):
        return None
    first, last = match.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)
