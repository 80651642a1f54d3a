"""A real PostgreSQL server on 127.0.0.1. Import both fixtures; ask for `postgres`."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import pytest

from tests.support.needs import program

PASSWORD = "s3cret-of-the-tests"
_numbers = itertools.count()


@dataclass(frozen=True)
class Postgres:
    """A database. `uri` needs no password; `guarded_uri` needs PASSWORD, and does not hold it."""

    port: int
    name: str = "postgres"

    @property
    def uri(self):
        return f"postgresql://admin@127.0.0.1:{self.port}/{self.name}"

    @property
    def guarded_uri(self):
        return self.uri.replace("admin@", "guarded@")

    def run(self, sql):
        """Run statements, and return what they print, one row a line."""
        command = [_program("psql"), "-qAtX", "-v", "ON_ERROR_STOP=1", self.uri]
        done = subprocess.run(command, input=sql, text=True, capture_output=True)
        assert done.returncode == 0, done.stderr
        return done.stdout


def _program(name):
    return program(name, *sorted(Path("/usr/lib/postgresql").glob("*/bin"), reverse=True))


@pytest.fixture(scope="session")
def postgres_server():
    pytest.importorskip("adbc_driver_postgresql")
    initdb, pg_ctl = _program("initdb"), _program("pg_ctl")
    user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root.
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        server = Postgres(probe.getsockname()[1])
    with tempfile.TemporaryDirectory(prefix="postgres-") as folder:

        def control(*command):
            subprocess.run([*command, "-D", "data"], cwd=folder, user=user, check=True)

        if user:
            shutil.chown(folder, user)
        control(initdb, "-U", "admin", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        Path(folder, "data", "pg_hba.conf").write_text(
            "host all admin 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        settings = f"-h 127.0.0.1 -p {server.port} -k '' -F"
        control(pg_ctl, "start", "-w", "-l", "log", "-o", settings)
        try:
            server.run(f"CREATE ROLE guarded LOGIN SUPERUSER PASSWORD '{PASSWORD}'")
            yield server
        finally:
            control(pg_ctl, "stop", "-m", "immediate")


@pytest.fixture
def postgres(postgres_server):
    """An empty database of the test's own."""
    name = f"test_{next(_numbers)}"
    postgres_server.run(f"CREATE DATABASE {name}")
    return replace(postgres_server, name=name)
