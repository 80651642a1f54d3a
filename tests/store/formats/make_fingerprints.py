"""Make fingerprints.zip. Run it with injectlab 0.1, whose fingerprints the sample is to hold."""

import os
import shutil
import tempfile
from contextlib import chdir
from pathlib import Path

import polars as pl

import injectlab

NOTEBOOKS = ["append-derive", "upsert", "upsert-derive-compact", "upsert-rename"]


def run_all(project, steps, key="a"):
    """Run the notebook that has these steps, and return its package."""
    project.load_table("t", pl.DataFrame({"a": [1, 2], "b": [10, 20]}), key=[])
    if "upsert" in steps:
        project.load_table("t", pl.DataFrame({"a": [2], "b": [10]}), "upsert", key=key)
    project.load_table("t", pl.DataFrame({"a": [9], "b": [90]}), "append", key=[])
    if "derive" in steps:
        project.derive("t", half="b * 0.5e0", rest="max(half) OVER () - half")
    if "rename" in steps:
        project.rename_column("t", "b", "c")
    if "compact" in steps:
        project.compact()
    return project.create_package(project.name)


if __name__ == "__main__":
    os.environ["JUPYTERHUB_USER"] = "analyst"
    target = Path(__file__).absolute().with_name("fingerprints")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        realm = injectlab.Realm("realm")
        for name in NOTEBOOKS:
            run_all(realm.project(name, create=True), name)
        for key in "ab":  # The second run has other rows, under the fingerprint of the first.
            assert run_all(realm.project("corrected", create=True), "upsert", key).version == 1
        Path("realm/polars").write_text(pl.__version__)
        shutil.make_archive(str(target), "zip", base_dir="realm")
