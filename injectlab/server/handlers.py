"""The HTTP handlers: authorization, worker threads, and errors as status codes."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext
from typing import TypeVar
from urllib.parse import parse_qsl

from anyio import to_thread
from jupyter_server.auth.decorator import authorized
from jupyter_server.base.handlers import APIHandler
from tornado import web

from injectlab import errors
from injectlab.api.binding import command_scope
from injectlab.commands.encoding import to_json
from injectlab.server import remote, views
from injectlab.server.watching import Watcher
from injectlab.store.backends.request_cache import request_scope

R = TypeVar("R")

_STATUS = {
    errors.InputError: 400,
    errors.AccessError: 403,
    errors.NotFoundError: 404,
    errors.RefusedError: 409,
    errors.UnreachableError: 503,
}


class _Handler(APIHandler):
    auth_resource = "injectlab"

    def initialize(self, watcher: Watcher) -> None:
        self.watcher = watcher

    async def in_thread(self, work: Callable[[], R]) -> R:
        """The work's result. An expected failure ends the request with its message."""
        try:
            return await to_thread.run_sync(request_scope()(command_scope()(work)))
        except errors.InjectlabError as error:
            self.set_status(next((s for k, s in _STATUS.items() if isinstance(error, k)), 500))
            raise web.Finish(to_json({"error": type(error).__name__, "message": error})) from None


class _ReadHandler(_Handler):
    # An open sidebar must not keep an idle server from being culled.
    _track_activity = False


class OverviewHandler(_ReadHandler):
    @web.authenticated
    @authorized
    async def get(self) -> None:
        overview = await self.in_thread(self.watcher.overview)
        self.set_header("ETag", overview.etag)
        if self.check_etag_header():
            self.set_status(304)
        else:
            self.write(overview.body)


class ViewHandler(_ReadHandler):
    # Slow views take turns, so that they cannot use up the server's threads and memory.
    _turn = asyncio.Lock()
    _is_wanted = True

    def on_connection_close(self) -> None:
        self._is_wanted = False

    @web.authenticated
    @authorized
    async def get(self, name: str) -> None:
        # This drops parameters with no value, such as JupyterLab's cache-busting time stamp.
        query = {key: value for key, value in parse_qsl(self.request.query) if key != "token"}
        async with self._turn if name in views.SLOW_VIEWS else nullcontext():
            if self._is_wanted:
                body = await self.in_thread(lambda: views.view(self.watcher.realm(), name, query))
                self.write(body)


class CommandHandler(_Handler):
    @web.authenticated
    @authorized
    async def post(self, name: str) -> None:
        body = self.request.body
        self.write(await self.in_thread(lambda: remote.run(self.watcher.realm(), name, body)))
