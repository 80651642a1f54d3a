"""Adding the handlers to a Jupyter server."""

from jupyter_server.serverapp import ServerApp
from jupyter_server.utils import url_path_join

from injectlab import settings
from injectlab.server.closing import start_closing
from injectlab.server.handlers import CommandHandler, OverviewHandler, ViewHandler
from injectlab.server.watching import Watcher


def _load_jupyter_server_extension(server: ServerApp) -> None:
    path = settings.share_with_kernels(server.config)
    options = {"watcher": Watcher(path)}
    base = url_path_join(server.base_url, "injectlab")
    server.web_app.add_handlers(
        ".*$",
        [
            (f"{base}/overview", OverviewHandler, options),
            (f"{base}/views/([a-z]+)", ViewHandler, options),
            (f"{base}/commands/([^/]+)", CommandHandler, options),
        ],
    )
    start_closing(path, server.log)
    server.log.info("injectlab uses the realm %s", path)
