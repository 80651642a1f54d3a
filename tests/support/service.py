"""A real `injectlab serve` process on 127.0.0.1. Ask for the fixture `service`."""

import math
import os
import shutil
import subprocess
import sys
from unittest import mock

import pytest
import urllib3

from injectlab import Realm
from injectlab.maintenance import restored_hub
from injectlab.service.store import Store
from injectlab.service.tokens import TokenAccounts
from tests.support.needs import ROOT

# The service's clock is ahead by as many seconds as the file that is its first argument has bytes.
_MAIN_WITH_CLOCK = """
import os, sys, time
clock, real_time = sys.argv.pop(1), time.time
time.time = lambda: real_time() + os.path.getsize(clock)
import injectlab.__main__
"""


class RunningService:
    """The hub is in `place/hub`, and each user's realm is in `place/<user>`."""

    def __init__(self, place, *options, movable_clock=False):
        self.place, self.folder, self.options = place, place / "hub", list(map(str, options))
        self.log, self.port, self._tokens = place / "service.log", 0, {}
        self.accounts = TokenAccounts(Store(str(self.folder)).folder)
        self._clock = place / "service.clock"
        self._clock.touch()
        self._main = ["-c", _MAIN_WITH_CLOCK, self._clock] if movable_clock else ["-m", "injectlab"]
        self._pool = urllib3.PoolManager(retries=False)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.kill()
        self.check_log()

    def check_log(self):
        text = self.log.read_text()
        self.log.write_text("")
        assert "Traceback" not in text, text

    def reset(self, place):
        """Remove all users and packages, and put new realms in `place`."""
        self.place, self._tokens = place, {}
        os.truncate(self._clock, 0)
        for name in ("packages", "projects", "data", "scripts", "users", "tokens"):
            shutil.rmtree(self.folder / name, ignore_errors=True)
        if self.process.poll() is not None:
            self.start()

    def start(self):
        """Start it or, after `kill`, start it again on the same port."""
        command = [sys.executable, *self._main, "serve", self.folder, f"--port={self.port}"]
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*command, *self.options],
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
            )
        with self.process.stdout as output:
            line = output.readline()
        assert line, self.log.read_text()
        self.url = line.split()[-1]
        self.port = int(self.url.rpartition(":")[2])

    def kill(self):
        self.process.kill()
        self.process.wait()

    def advance(self, minutes):
        """Move its `movable_clock`, so that no test of expiring links has to wait or hurry."""
        os.truncate(self._clock, self._clock.stat().st_size + 60 * minutes)

    def token(self, user, groups=None):
        """The user's token. `groups` replace those that they have."""
        self.accounts.add_user(user, groups)
        if user not in self._tokens:
            self._tokens[user] = self.accounts.issue(user, None)
        return self._tokens[user]

    def signed_in(self, user):
        """In this block, a realm that is opened gets the user's token."""
        return mock.patch.dict(os.environ, INJECTLAB_TOKEN=self.token(user))

    def realm(self, user, groups=None):
        """The user's private realm on this hub. It keeps their token."""
        self.token(user, groups)
        with self.signed_in(user):
            return Realm(self.place / user, self.url)

    def request(self, user, method, path, **options):
        """urllib3's response to a request with the user's token, or with none."""
        headers = {"Authorization": f"Bearer {self.token(user)}"} if user else {}
        headers |= options.pop("headers", {})
        return self._pool.request(method, f"{self.url}/{path}", headers=headers, **options)


@pytest.fixture(autouse=True)
def check_for_a_restore_once(monkeypatch):
    """A realm asks at its first command. Otherwise the clock would decide which commands do."""
    monkeypatch.setattr(restored_hub, "MIN_PAUSE_SECONDS", math.inf)


@pytest.fixture(scope="session")
def service_process(tmp_path_factory):
    with RunningService(tmp_path_factory.mktemp("service"), movable_clock=True) as running:
        yield running


@pytest.fixture
def service(service_process, tmp_path, monkeypatch):
    """A service with no users and no packages. Tests share its process, which is slow to start."""
    monkeypatch.setenv("INJECTLAB_CACHE", str(tmp_path / "cache"))
    service_process.reset(tmp_path / "lab")
    yield service_process
    service_process.check_log()


@pytest.fixture
def service_url(service, monkeypatch):
    """The URL of a service, with one user's token in the environment."""
    monkeypatch.setenv("INJECTLAB_TOKEN", service.token("ann"))
    return service.url
