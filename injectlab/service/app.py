"""The service's routes, and running it."""

import asyncio
import fcntl
import logging
import os
import re
import signal
import ssl
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.netutil import bind_sockets
from tornado.web import Application, HTTPError, RequestHandler

from injectlab.errors import InputError, RefusedError
from injectlab.service import api, files
from injectlab.service.delta_sharing import handlers as delta_sharing
from injectlab.service.downloads import IDLE_SECONDS, Downloads
from injectlab.service.handlers import MAX_BODY_BYTES, ServiceHandler, Site
from injectlab.store.records.base import FILE_ID, ID

log = logging.getLogger("injectlab.service")

_THREADS = 32

Route = tuple[str, type[RequestHandler], dict[str, Any]]


class HealthHandler(RequestHandler):
    """For JupyterHub's and Kubernetes' checks, which have no token."""

    def get(self) -> None:
        self.finish({"service": "injectlab"})


class NoRouteHandler(ServiceHandler):
    async def prepare(self) -> None:
        raise HTTPError(404)


def routes(site: Site) -> list[Route]:
    """Every route but the downloads, relative to the service's URL."""
    signed_in: dict[str, type[ServiceHandler]] = {
        "api/sign-in": api.SignInHandler,
        "api/directory": api.DirectoryHandler,
        "api/record": api.RecordHandler,
        "api/names": api.NamesHandler,
        "api/package": api.PackageViewHandler,
        "api/catalog": api.CatalogHandler,
        "api/readers": api.ReadersHandler,
        f"api/files/({ID})": files.FilesHandler,
        f"api/files/({ID})/({FILE_ID})": files.UploadHandler,
        "api/room": files.RoomHandler,
        "api/links": files.LinksHandler,
        "api/footers": files.FootersHandler,
    }
    return [
        ("", HealthHandler, {}),
        *((path, handler, {"site": site}) for path, handler in signed_in.items()),
        *delta_sharing.routes(site),
    ]


def application(site: Site) -> Application:
    return Application(
        [(re.escape(site.prefix) + path, handler, given) for path, handler, given in routes(site)],
        default_handler_class=NoRouteHandler,
        default_handler_args={"site": site},
        log_function=_log_request,
    )


async def serve(site: Site, host: str, port: int, tls: ssl.SSLContext | None) -> None:
    """Serve until SIGTERM or SIGINT."""
    _take_folder(site.store.root)
    files.discard_unfinished(site.store)
    loop, stopped = asyncio.get_running_loop(), asyncio.Event()
    loop.set_default_executor(threads := ThreadPoolExecutor(_THREADS))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, stopped.set)
    server = HTTPServer(
        Downloads(site.signer, site.prefix, threads, application(site)),
        ssl_options=tls,
        xheaders=True,
        max_body_size=MAX_BODY_BYTES,
        body_timeout=IDLE_SECONDS,  # A caller who has signed in gets longer.
        idle_connection_timeout=IDLE_SECONDS,
    )
    try:
        sockets = bind_sockets(port, host, backlog=1024)
    except OSError as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    os.chdir("/")  # Each worker enters this folder, and JupyterHub's may be closed to it.
    server.add_sockets(sockets)
    url = f"{'https' if tls else 'http'}://{host}:{sockets[0].getsockname()[1]}{site.prefix}"
    print(f"Serving the hub {site.store.root} at {url.rstrip('/')}", flush=True)
    await stopped.wait()
    server.stop()


def _take_folder(root: str) -> None:
    """Lock the folder for as long as this process lives."""
    try:
        fcntl.flock(os.open(f"{root}/lock", os.O_RDWR | os.O_CREAT), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise RefusedError(f"Another process is serving {root}. Stop it first.") from None


def _log_request(handler: RequestHandler) -> None:
    """Log writes and failures, with who asked. A 404 is how a client learns what is absent."""
    status = handler.get_status()
    is_write = handler.request.method not in ("GET", "HEAD")
    if is_write or (status >= 400 and status != 404):
        user = handler.caller.user if hasattr(handler, "caller") else "-"
        level = logging.ERROR if status >= 500 else logging.INFO
        log.log(level, "%d %s %s", status, user, handler._request_summary())
