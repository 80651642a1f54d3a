import os

import pytest
from traitlets.config import Config

import injectlab
from injectlab import settings


@pytest.fixture(autouse=True)
def unconfigured(monkeypatch, tmp_path):
    monkeypatch.setattr(os, "environ", {**os.environ, "JUPYTER_CONFIG_DIR": str(tmp_path)})
    del os.environ["INJECTLAB_REALM"]
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("by", ["environment", "server", "file"])
def test_a_kernel_in_another_folder_has_the_servers_realm(tmp_path, by):
    config = Config({"Injectlab": {"realm": "shared"}} if by == "server" else {})
    if by == "environment":
        os.environ["INJECTLAB_REALM"] = "shared"
    if by == "file":
        (tmp_path / "injectlab_config.py").write_text("c.Injectlab.realm = 'shared'")
    assert settings.share_with_kernels(config) == tmp_path / "shared"
    (tmp_path / "notebooks").mkdir()
    os.chdir("notebooks")
    assert injectlab.Realm().path == tmp_path / "shared"


def test_a_kernels_own_setting_outranks_the_servers(tmp_path):
    settings.share_with_kernels(Config({"Injectlab": {"realm": "shared"}}))
    assert settings.load(Config({"Injectlab": {"realm": "own"}})).realm == "own"
