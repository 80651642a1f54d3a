"""The hooks by which Jupyter finds injectlab. Each imports its front end only when called."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


def load_ipython_extension(shell: "InteractiveShell") -> None:
    """What `%load_ext injectlab` calls."""
    from injectlab.notebook.magics import register

    register(shell)


def _jupyter_labextension_paths() -> list[dict[str, str]]:
    return [{"src": "labextension", "dest": "injectlab"}]


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": "injectlab.server.extension"}]
