"""Short-lived signed links to the service's files, and the handler that serves them."""

import asyncio
import hmac
import logging
import os
import re
import secrets
import time
from collections.abc import Awaitable, Sequence
from datetime import timedelta
from email.utils import formatdate
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from tornado.http1connection import HTTP1Connection
from tornado.httputil import HTTPHeaders, HTTPMessageDelegate, HTTPServerRequest, ResponseStartLine
from tornado.iostream import StreamClosedError
from tornado.routing import Router
from tornado.web import HTTPError

from injectlab.service.leases import Leases
from injectlab.store.backends.local import Folder

log = logging.getLogger("injectlab.service")

LINK_LIFETIME = timedelta(minutes=15)
BLOCK_BYTES = 2**20

_SECRET = "link-secret"
_RANGE = re.compile(r"bytes=(\d{0,20})-(\d{0,20})", re.ASCII | re.IGNORECASE)
_PARTIAL, _PAST_THE_END = HTTPStatus.PARTIAL_CONTENT, HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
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
    "Accept-Ranges": "bytes",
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
        expires, _, lease = terms.partition("-")
        may_read = self.leases.renew(lease)
        if time.time() >= int(expires) and not (may_read and may_read(key)):
            raise HTTPError(403, reason=_CLOSED if may_read else _LAPSED if lease else _EXPIRED)
        return f"{self.root}/{key}"

    def _signature(self, terms: str, key: str) -> str:
        return hmac.new(self._secret, f"{terms}/{key}".encode(), "sha256").hexdigest()


class Downloads(Router):
    """The route of the links. A scan makes many small requests, so it has no `RequestHandler`."""

    ROUTE = r"download/([0-9]+(?:-[0-9a-f]+)?)/([0-9a-f]+)/(.+)"

    def __init__(self, signer: LinkSigner) -> None:
        self.signer = signer

    def find_handler(self, request: HTTPServerRequest, **route: Any) -> HTTPMessageDelegate:
        link = [part.decode(errors="replace") for part in route["path_args"]]
        return _Download(self.signer, link, request)


class _Download(HTTPMessageDelegate):
    """Sends a file, or one range of it, a block at a time and as fast as the reader takes it."""

    def __init__(self, signer: LinkSigner, link: Sequence[str], request: HTTPServerRequest) -> None:
        assert isinstance(request.connection, HTTP1Connection)
        self.signer, self.link, self.request = signer, link, request
        self.connection = request.connection

    def finish(self) -> None:
        """Tornado calls this when it has read the request."""
        self._task = asyncio.create_task(self._answer())

    async def _answer(self) -> None:
        try:
            await self._send()
        except HTTPError as error:
            self._refuse(error)
        except Exception as error:
            if not isinstance(error, StreamClosedError | FileNotFoundError):  # Gone part-way.
                log.exception("A download failed")
            self.connection.close()

    async def _send(self) -> None:
        in_thread = partial(asyncio.get_running_loop().run_in_executor, None)
        # A hop to a thread costs more than a small read, so the first does all that it can.
        path, size, asked, block = await in_thread(self._begin)
        span, headers = range(size) if asked is None else asked, _HEADERS.copy()
        status = HTTPStatus.OK if asked is None else _PARTIAL if span else _PAST_THE_END
        if asked is not None:
            which = f"{span.start}-{span.stop - 1}" if span else "*"
            headers["Content-Range"] = f"bytes {which}/{size}"
        sent = self._start(status, headers, len(span), block)
        for at in span[len(block) :: BLOCK_BYTES] if block else ():
            await sent
            sent = self.connection.write(await in_thread(_read_block, path, range(at, span.stop)))
        self.connection.finish()

    def _begin(self) -> tuple[str, int, range | None, bytes]:
        """The file's path and size, the range that was asked for, and its first block."""
        if self.request.method not in ("GET", "HEAD"):
            raise HTTPError(405, reason="A link can only be read")
        path = self.signer.check(*self.link)
        try:
            size = Path(path).stat().st_size
            span = requested_range(self.request.headers.get("Range"), size)
            sent = range(size) if span is None else span
            block = _read_block(path, sent) if sent and self.request.method == "GET" else b""
        except FileNotFoundError:
            raise HTTPError(404, reason="The file has been removed") from None
        return path, size, span, block

    def _refuse(self, error: HTTPError) -> None:
        """The log leaves out the link, which grants access."""
        request, status = self.request, HTTPStatus(error.status_code)
        if status != HTTPStatus.NOT_FOUND:
            log.info("%d - %s download (%s)", status, request.method, request.remote_ip)
        text = f"{error.reason}.\n".encode()
        headers = _HEADERS | {"Content-Type": "text/plain; charset=utf-8"}
        self._start(status, headers, len(text), b"" if request.method == "HEAD" else text)
        self.connection.finish()

    def _start(
        self, status: HTTPStatus, headers: dict[str, str], length: int, block: bytes
    ) -> Awaitable[None]:
        line = ResponseStartLine("HTTP/1.1", status, status.phrase)
        headers |= {"Content-Length": str(length), "Date": formatdate(usegmt=True)}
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


def _read_block(path: str, span: range) -> bytes:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        return os.pread(descriptor, min(len(span), BLOCK_BYTES), span.start)
    finally:
        os.close(descriptor)
