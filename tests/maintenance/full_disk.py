"""Run by test_full_disk.py, in a folder that is a small file system of its own."""

import os
import sys
import warnings
from collections import Counter
from contextlib import contextmanager, suppress
from pathlib import Path

import polars as pl

import injectlab
from tests.maintenance.helpers import NONE
from tests.maintenance.workload import CYCLE, Lab

BLOCK = 4096


@contextmanager
def filled(disk, but_blocks=0):
    filler = disk / "filler"
    with filler.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(16 * BLOCK))
        file.truncate(file.tell() - but_blocks * BLOCK)
    yield
    filler.unlink()


def every_command_with_ever_more_room(disk):
    lab, failures = Lab(disk / "lab"), Counter()
    model = lab.set_up()
    for blocks in range(14):
        for command in CYCLE:
            with filled(disk, blocks):
                try:
                    lab.run(command, model)
                    allowed = [model.after(command)]
                except injectlab.InjectlabError as error:
                    assert "%gc" in str(error), error
                    allowed = [model, model.after(command)]
                    failures[command] += 1
                assert lab.realm.project("refresher")["left"].collect().height
            seen = lab.observe()
            assert seen in allowed, (command, blocks)
            if seen == model:
                lab.run(command, model)
            model = model.after(command)
    assert all(0 < failures[command] < 14 for command in CYCLE), failures


def room_can_be_made_with_none_left(disk):
    realm = injectlab.Realm(disk / "big")
    project = realm.project("source", create=True)
    noise = [pl.select(x=pl.int_range(200_000).hash(seed)) for seed in range(3)]
    for frame in noise[:2]:
        project.load_table("t", frame)
        project.create_package("p")
    project.load_table("scratch", noise[2])
    with filled(disk):
        try:
            project.load_table("t", noise[2])
            raise AssertionError("The disk was not full.")
        except injectlab.InjectlabError as error:
            assert "%gc" in str(error), error
        assert realm.gc(NONE).details["collected"].to_list() == [["p@1"]]
        project.load_table("t", noise[2].head(100_000))
    with filled(disk):
        project.drop_table("scratch")
        realm.gc(NONE)
        assert os.statvfs(disk).f_bavail * BLOCK > 1_000_000
    assert realm.package("p")["t"].collect().equals(noise[1])


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    globals()[sys.argv[2]](Path(sys.argv[1]))
