"""`injectlab serve`, `serve-token` and `serve-delete`.

They are for the service's own account, so no magic, script or sidebar can run them.
"""

import argparse
import asyncio
import logging
import os
import ssl
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar
from urllib.parse import urlsplit

from injectlab.commands.registry import Parameter
from injectlab.commands.values import from_json
from injectlab.errors import InputError, NotFoundError, StorageError
from injectlab.service.accounts import Accounts
from injectlab.service.app import serve
from injectlab.service.departures import delete_published
from injectlab.service.downloads import LINK_LIFETIME, LinkSigner
from injectlab.service.handlers import CONVERTED_BYTES, WORKER_BYTES, WORKER_TIME, Site
from injectlab.service.jupyterhub import JupyterHubAccounts
from injectlab.service.quota import Quota
from injectlab.service.store import Store, is_service_folder
from injectlab.service.tokens import TokenAccounts
from injectlab.sharing.realms import byte_count
from injectlab.store.realm.create import absolute

T = TypeVar("T")


def main(words: Sequence[str]) -> None:
    options = _parser().parse_args(words)
    root = absolute(options.folder)
    only_removes = options.run is _serve_delete or getattr(options, "revoke", False)
    try:
        if only_removes and not is_service_folder(root):
            raise NotFoundError(f"There is no hub service's folder at {root}. Check the path.")
        store = Store(root)
    except OSError as error:
        raise StorageError(
            f"Cannot use {options.folder}: {error.strerror}. Name a folder that this account owns."
        ) from None
    options.run(store, options)


def _serve(store: Store, options: argparse.Namespace) -> None:
    accounts: Accounts = TokenAccounts(store.folder)
    prefix = "/"
    if "JUPYTERHUB_SERVICE_NAME" in os.environ:
        accounts = hub = JupyterHubAccounts()
        prefix = hub.prefix
    site = Site(
        store,
        accounts,
        Quota(store, options.quota),
        LinkSigner(store.root, options.link_lifetime),
        prefix,
        None if options.share_with == ("*",) else options.share_with,
        options.public_url,
        options.converted_space,
        options.worker_memory,
        options.worker_time,
    )
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    asyncio.run(serve(site, options.host, options.port, _tls(options.cert, options.key)))


def _serve_token(store: Store, options: argparse.Namespace) -> None:
    accounts = TokenAccounts(store.folder)
    if options.revoke:
        accounts.revoke(options.user)
    accounts.add_user(options.user, options.groups)
    if not (options.revoke or options.no_token):
        print(accounts.issue(options.user, options.expires))


def _serve_delete(store: Store, options: argparse.Namespace) -> None:
    print(delete_published(store, options.user, force=options.force))


def _tls(cert: str | None, key: str | None) -> ssl.SSLContext | None:
    if not (cert or key):
        return None
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(cert or "", key)
    except OSError as error:
        raise InputError(
            f"Cannot load the certificate and its key: {error.strerror}. Give --cert and --key "
            "as PEM files."
        ) from None
    return context


def _names(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))


def _duration(text: str) -> timedelta:
    duration: timedelta = from_json(Parameter("duration", (timedelta,)), text)
    return duration


def _positive(parse: Callable[[str], T]) -> Callable[[str], T]:
    """For a limit under which nothing would work if it were 0."""

    def parse_positive(text: str) -> T:
        if not (value := parse(text)):
            raise argparse.ArgumentTypeError("it must be more than 0")
        return value

    return parse_positive


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("injectlab")
    commands = parser.add_subparsers(required=True)
    given = urlsplit(os.environ.get("JUPYTERHUB_SERVICE_URL", ""))

    command = commands.add_parser("serve", description="Keep a hub in a folder, and serve it.")
    command.set_defaults(run=_serve)
    add = command.add_argument
    add("folder", metavar="FOLDER", help="where the hub is kept. It is made if need be")
    add("--host", default=given.hostname or "127.0.0.1", help="default: %(default)s")
    add("--port", type=int, default=given.port or 8765, help="default: %(default)s")
    add("--cert", metavar="FILE", help="serve https with this certificate chain")
    add("--key", metavar="FILE", help="the certificate's private key")
    add("--public-url", metavar="URL", help="the URL that Delta Sharing readers use")
    add("--quota", type=byte_count, default="50GB", help="for each user. Default: %(default)s")
    add(
        "--converted-space",
        type=byte_count,
        default=CONVERTED_BYTES,
        metavar="SIZE",
        help="disk space for tables that are converted for Delta Sharing. Default: 20GB",
    )
    add(
        "--worker-memory",
        type=_positive(byte_count),
        default=WORKER_BYTES,
        metavar="SIZE",
        help="memory for each process that reads a table for Delta Sharing. Default: 2GB",
    )
    add(
        "--worker-time",
        type=_positive(_duration),
        default=WORKER_TIME,
        metavar="DURATION",
        help="how long each such process may run. Default: 5m",
    )
    add(
        "--share-with",
        type=_names,
        metavar="NAMES",
        help='who may read a new package whose author names nobody, as ann,@staff. "" is its '
        "owner alone. Default: everyone who can sign in",
    )
    add(
        "--link-lifetime",
        type=_positive(_duration),
        default=LINK_LIFETIME,
        metavar="DURATION",
        help="how long a link to a data file works. Default: 15m",
    )

    command = commands.add_parser("serve-token", description="Print a new token for a user.")
    command.set_defaults(run=_serve_token)
    add = command.add_argument
    add("folder", metavar="FOLDER", help="the hub's folder. It is made if need be")
    add("user", metavar="USER")
    add("--groups", type=_names, metavar="NAMES", help="set the user's groups, as lab,staff")
    add("--expires", type=_duration, metavar="DURATION", help="such as 90d. Default: never")
    add("--no-token", action="store_true", help="only add the user, or set their groups")
    add("--revoke", action="store_true", help="end all the user's tokens, and make no new one")

    command = commands.add_parser(
        "serve-delete", description="Delete all the packages and data of a user who has left."
    )
    command.set_defaults(run=_serve_delete)
    add = command.add_argument
    add("folder", metavar="FOLDER", help="the hub's folder")
    add("user", metavar="USER")
    add("--force", action="store_true", help="delete. Without it, only say what would be lost")
    return parser
