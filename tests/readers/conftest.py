import io

import polars as pl
import pytest

from injectlab.readers import read
from injectlab.readers.csv import text
from tests.support.postgres import postgres, postgres_server  # noqa: F401


def stored(frame):
    buffer = io.BytesIO()
    frame.sink_parquet(buffer)
    return pl.read_parquet(buffer.getvalue())


@pytest.fixture
def load():
    """Read as the store does. Returns the frame and the notes as one text."""

    def load(data, **options):
        with read(data, **options) as reading:
            return reading.store(stored), "\n".join(reading.notes)

    return load


@pytest.fixture
def load_text(load, tmp_path):
    def load_text(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load(path, **options)

    return load_text


@pytest.fixture
def small_blocks(monkeypatch):
    """Files are read in blocks of a few rows, as large ones are in many."""
    monkeypatch.setattr(text, "BLOCK_BYTES", 64)
