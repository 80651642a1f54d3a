"""A real S3 server, SeaweedFS, on 127.0.0.1. Ask for the fixture `s3`."""

import json
import os
import secrets
import signal
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

import pytest

from tests.support.needs import program

KEY, SECRET, BUCKET = "test-key", "test-secret", "hubs"
_SERVICES = ["master.port", "volume.port", "filer.port", "s3.port"]


def free_ports(count):
    with ExitStack() as stack:
        probes = [stack.enter_context(socket.socket()) for _ in range(count)]
        for probe in probes:
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in probes]


class S3Server:
    def __init__(self, folder):
        identity = {"credentials": [{"accessKey": KEY, "secretKey": SECRET}], "actions": ["Admin"]}
        (folder / "s3.json").write_text(json.dumps({"identities": [{"name": "t"} | identity]}))
        options = [*_SERVICES, *(f"{service}.grpc" for service in _SERVICES)]
        ports = dict(zip(options, free_ports(len(options)), strict=True))
        self.endpoint = f"http://127.0.0.1:{ports['s3.port']}"
        command = [program("weed"), "server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"]
        command += [
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=256",
            "-master.raftHashicorp",
        ]
        command += ["-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]
        command += [f"-{option}={port}" for option, port in ports.items()]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def store(self, url=f"s3://{BUCKET}"):
        """A client of the test's own, to look behind the product's back."""
        from obstore.store import S3Store

        keys = {"access_key_id": KEY, "secret_access_key": SECRET}
        options = {"client_options": {"allow_http": True}, "retry_config": {"max_retries": 0}}
        return S3Store.from_url(url, endpoint=self.endpoint, region="us-east-1", **keys, **options)

    @property
    def environment(self):
        return {
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def __enter__(self):
        with ExitStack() as stack:
            stack.push(self)
            self._wait_until_ready()
            stack.pop_all()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def _wait_until_ready(self):
        """Its first write makes the bucket."""
        deadline = time.monotonic() + 90
        while True:
            try:
                return self.store().put("ready", b"yes")
            except Exception:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)

    @contextmanager
    def frozen(self):
        """It takes connections, and answers none."""
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory):
    pytest.importorskip("obstore")
    with S3Server(tmp_path_factory.mktemp("seaweedfs")) as server:
        yield server


@pytest.fixture
def s3(s3_server, monkeypatch, tmp_path):
    """The URL of an empty place in the server. The environment names that server and no other."""
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    settings = s3_server.environment | {"INJECTLAB_CACHE": str(tmp_path / "cache")}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    return f"s3://{BUCKET}/{secrets.token_hex(4)}"
