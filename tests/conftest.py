import polars as pl
import pytest
from hypothesis import HealthCheck, settings

import injectlab
from injectlab.commands.cli import main
from injectlab.notices import listening
from tests.support.needs import ROOT
from tests.support.shell import Shell

pytest_plugins = ["tests.support.accounts", "tests.support.s3", "tests.support.service"]

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=40,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """No test touches the user's own realm, and child processes import this checkout."""
    monkeypatch.setenv("INJECTLAB_REALM", str(tmp_path / "realm"))
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    monkeypatch.setenv("INJECTLAB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    for name in ("INJECTLAB_PROJECT", "INJECTLAB_TOKEN", "JUPYTERHUB_USER"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True)
def notices():
    """The texts of the notices that Python callers were given."""
    heard = []
    with listening(heard.append):
        yield heard


@pytest.fixture
def realm(tmp_path):
    return injectlab.Realm.init(tmp_path / "realm")


@pytest.fixture(params=["folder", "s3", "service"])
def hub(request, tmp_path):
    """The location of an empty hub of each kind."""
    fixture = {"s3": "s3", "service": "service_url"}.get(request.param)
    return request.getfixturevalue(fixture) if fixture else str(tmp_path / "hub")


@pytest.fixture
def sales():
    return pl.DataFrame({"id": [3, 1, 2], "price": [2.5, 4.0, 1.0], "qty": [2, 1, 10]})


@pytest.fixture
def retail(realm, sales):
    """A source project whose package `core` has the tables `sales` and `shops`."""
    project = realm.project("retail", create=True)
    project.load_table("sales", sales, key="id")
    project.load_table("shops", pl.DataFrame({"shop": ["north", "south"]}))
    project.create_package("core")
    return project


@pytest.fixture
def team(realm, retail):
    """A project that has injected `core`."""
    project = realm.project("team", create=True)
    project.inject("core")
    return project


@pytest.fixture
def shell(tmp_path, monkeypatch, capsys):
    """A real IPython shell with the magics, working in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    with Shell(capsys) as running:
        yield running


@pytest.fixture
def cli(capsys):
    """Run the command line in this process: `code, out, err = cli("tables", "-p", "team")`."""

    def run(*arguments):
        capsys.readouterr()
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run
