"""Searching files for a text, as an auditor would: as bytes, and with Parquet decoded."""

import io

import pyarrow.parquet as pq


def holds(content, text):
    if text.encode() in content:
        return True
    is_parquet = content.startswith(b"PAR1") and content.endswith(b"PAR1")
    return is_parquet and text in repr(pq.read_table(io.BytesIO(content)).to_pydict())


def traces(text, *folders):
    """The files under these folders that hold the text."""
    paths = (path for folder in folders for path in folder.rglob("*") if path.is_file())
    return [path for path in paths if holds(path.read_bytes(), text)]
