"""What every route shares: signing in, limits, threads, and errors as HTTP."""

import asyncio
import errno
from collections.abc import Callable, Hashable
from concurrent.futures import Executor
from dataclasses import dataclass, field
from datetime import timedelta
from types import TracebackType
from typing import Any, ClassVar, TypeVar, TypeVarTuple

import msgspec
from tornado.http1connection import HTTP1Connection
from tornado.web import HTTPError, RequestHandler, stream_request_body

from injectlab.errors import (
    AccessError,
    InjectlabError,
    InputError,
    NotFoundError,
    RefusedError,
    UnreachableError,
)
from injectlab.service.access import Access
from injectlab.service.accounts import Accounts, Caller, SignInError
from injectlab.service.downloads import LinkSigner
from injectlab.service.limits import RETRY_SECONDS, BusyError, Limits
from injectlab.service.quota import Quota, QuotaError
from injectlab.service.store import Store
from injectlab.store.records.service import USER_HEADER, Failure

R = TypeVar("R")
Ts = TypeVarTuple("Ts")

MAX_BODY_BYTES = 2**20
CONVERTED_BYTES = 20 * 10**9
WORKER_BYTES = 2 * 10**9
WORKER_TIME = timedelta(minutes=5)

_BODY_SECONDS = 3600
_STATUSES: list[tuple[type[InjectlabError], int]] = [
    (SignInError, 401),
    (AccessError, 403),
    (NotFoundError, 404),
    (InputError, 400),
    (QuotaError, 507),
    (RefusedError, 403),
    (BusyError, 429),
    (UnreachableError, 503),
    (InjectlabError, 500),
]


@dataclass(frozen=True)
class Site:
    """A running service.

    Attributes:
        prefix: The path of its URL, with a slash at each end.
        share_with: The audience of a new package whose author names none. None is everyone.
        public_url: Its URL as readers reach it, if a proxy hides that.
        converted_bytes: The disk space for tables that were converted for Delta Sharing.
        worker_bytes: The memory that one Delta Sharing worker may use.
        worker_time: How long one may run.
    """

    store: Store
    accounts: Accounts
    quota: Quota
    signer: LinkSigner
    prefix: str = "/"
    share_with: tuple[str, ...] | None = None
    public_url: str | None = None
    converted_bytes: int = CONVERTED_BYTES
    worker_bytes: int = WORKER_BYTES
    worker_time: timedelta = WORKER_TIME
    limits: Limits = field(default_factory=Limits)


@stream_request_body
class ServiceHandler(RequestHandler):
    """A route for callers with a token. No body is read until the caller has signed in.

    Only the Authorization header signs in. No cookie does, so another site can forge no request.

    Attributes:
        threads: Where blocking work runs, if not in the loop's own. A user has a queue for each.
    """

    max_body_bytes: ClassVar[int] = MAX_BODY_BYTES
    threads: ClassVar[Executor | None] = None

    token: str
    caller: Caller
    access: Access

    def initialize(self, site: Site) -> None:
        self.site, self._body = site, bytearray()

    def set_default_headers(self) -> None:
        self.set_header("Cache-Control", "no-store")
        self.set_header("X-Content-Type-Options", "nosniff")

    async def prepare(self) -> None:
        scheme, _, token = self.request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() not in ("bearer", "token") or not token.strip():
            raise SignInError("the request has no token")
        self.token = token.strip()
        self.caller = await self._sign_in()
        if (expected := self.request.headers.get(USER_HEADER)) not in (None, self.caller.user):
            raise SignInError(f"the realm is {expected}'s, but the token is {self.caller.user}'s")
        self.access = Access(self.site.store, self.caller)
        self.limit_body(self.max_body_bytes)

    async def _sign_in(self) -> Caller:
        """This never waits for `threads`: all new tokens share a queue, and would wait with it."""
        limits = self.site.limits
        queue = self._queue(limits.user_of(self.token))
        limits.admit(queue)
        try:
            async with limits.turn(queue):
                caller = await asyncio.to_thread(self.site.accounts.sign_in, self.token)
        except SignInError:
            limits.note_sign_in(self.token, None)
            raise
        limits.note_sign_in(self.token, caller.user)
        return caller

    def _queue(self, user: str | None) -> Hashable:
        return (user, self.threads) if user else None

    def limit_body(self, limit: int) -> None:
        length = self.request.headers.get("Content-Length", "")
        if length.isdecimal() and float(length) > limit:
            raise HTTPError(413, reason=f"The request is larger than {limit} bytes")
        assert isinstance(self.request.connection, HTTP1Connection)
        self.request.connection.set_max_body_size(limit)
        self.request.connection.set_body_timeout(_BODY_SECONDS)

    async def data_received(self, chunk: bytes) -> None:
        self._body += chunk

    @property
    def body(self) -> bytes:
        return bytes(self._body)

    @property
    def public_url(self) -> str:
        """The service's URL as this caller reaches it, with no slash at the end."""
        seen = f"{self.request.protocol}://{self.request.host}{self.site.prefix}"
        return (self.site.public_url or seen).rstrip("/")

    async def run(self, work: Callable[[*Ts], R], *args: *Ts) -> R:
        """Do blocking work in a thread, when it is the caller's turn."""
        async with self.site.limits.turn(self._queue(self.caller.user)):
            return await asyncio.get_running_loop().run_in_executor(self.threads, work, *args)

    async def change(self, work: Callable[[*Ts], R], *args: *Ts) -> R:
        """Like `run`, for work that checks and then writes. One such is done at a time."""

        def locked() -> R:
            with self.site.store.lock:
                return work(*args)

        return await self.run(locked)

    def decode(self, kind: type[R]) -> R:
        """The request's JSON body."""
        try:
            return msgspec.json.decode(self._body, type=kind)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise InputError(f"The request's body is not as expected: {error}.") from None

    def send(self, value: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.finish(msgspec.json.encode(value))

    def compute_etag(self) -> None:
        return None

    def error_body(self, status: int, kind: str, message: str) -> object:
        return Failure(kind, message)

    def write_error(self, status_code: int, **kwargs: Any) -> None:
        error = kwargs["exc_info"][1] if "exc_info" in kwargs else None
        kind, message = "HTTPError", self._reason
        if isinstance(error, InjectlabError):
            status_code = next(status for type_, status in _STATUSES if isinstance(error, type_))
            kind, message = type(error).__name__, str(error)
        elif isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            status_code, message = 507, "its disk is full"
        if status_code == 401:
            self.set_header("WWW-Authenticate", "Bearer")
        if status_code == 429:
            self.set_header("Retry-After", RETRY_SECONDS)
        if not self.request._body_future.done():  # Tornado hangs up rather than read the rest.
            self.set_header("Connection", "close")
        self.set_status(status_code)
        self.send(self.error_body(status_code, kind, message))

    def log_exception(
        self,
        typ: type[BaseException] | None,
        value: BaseException | None,
        tb: TracebackType | None,
    ) -> None:
        if not isinstance(value, InjectlabError):
            super().log_exception(typ, value, tb)
