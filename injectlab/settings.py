"""Settings, read alike by kernels, the command line and the Jupyter server."""

import sys
from pathlib import Path

from jupyter_core.paths import jupyter_config_path
from platformdirs import user_data_path
from traitlets import Unicode
from traitlets.config import Application, Config, Configurable


class Injectlab(Configurable):
    """Set in `injectlab_config.py` or `.json` in a Jupyter config folder, or with `%config`."""

    realm = Unicode(help="The realm's folder. INJECTLAB_REALM overrides it.").tag(config=True)


def load(config: Config | None = None) -> Injectlab:
    """The settings files, overlaid with an application's own `config`."""
    files = Application()
    files.load_config_file("injectlab_config", path=jupyter_config_path())
    files.config.merge(config or Config())
    return Injectlab(config=files.config)


def configured_realm() -> Path:
    """The realm that the settings name, or else a folder private to this user."""
    running = Application.instance().config if Application.initialized() else None
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    live = [c for c in shell.configurables if isinstance(c, Injectlab)] if shell else []
    settings = live[-1] if live else load(running)
    return Path(settings.realm) if settings.realm else user_data_path("injectlab") / "realm"
