"""The settings that kernels, the command line and the Jupyter server share."""

import os
import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from platformdirs import user_data_path
from traitlets import Unicode
from traitlets.config import Application, Config, Configurable

_SERVER_REALM = "INJECTLAB_SERVER_REALM"


class Injectlab(Configurable):
    """Set in `injectlab_config.py` or `.json` in a Jupyter config folder, or with `%config`."""

    realm = Unicode(help="The realm's folder. INJECTLAB_REALM overrides it.").tag(config=True)


def load(config: Config | None = None) -> Injectlab:
    """The settings files, overlaid with the server's realm and an application's own `config`."""
    files = Application()
    files.load_config_file("injectlab_config", path=jupyter_config_path())
    if inherited := os.environ.get(_SERVER_REALM):
        files.config.Injectlab.realm = inherited
    files.config.merge(config or Config())
    return Injectlab(config=files.config)


def configured_realm() -> Path:
    """The realm that the settings name, or else a folder private to this user."""
    running = Application.instance().config if Application.initialized() else None
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    live = [c for c in shell.configurables if isinstance(c, Injectlab)] if shell else []
    return _realm_of(live[-1] if live else load(running))


def share_with_kernels(config: Config) -> Path:
    """A server's realm. Its kernels and terminals inherit it, whichever folder they start in."""
    chosen = os.environ.get("INJECTLAB_REALM")
    path = (Path(chosen) if chosen else _realm_of(load(config))).expanduser().absolute()
    # Only INJECTLAB_REALM outranks `%config`, so it is not set unless the user has set it.
    os.environ["INJECTLAB_REALM" if chosen else _SERVER_REALM] = str(path)
    return path


def _realm_of(settings: Injectlab) -> Path:
    return Path(settings.realm) if settings.realm else user_data_path("injectlab") / "realm"
