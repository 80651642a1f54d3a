import os
import random

import polars as pl
import pytest

from injectlab.errors import StorageError
from tests.maintenance.helpers import parquet_files, rows


def flip(path, bit, *, silently):
    """A write moves the time stamp on. Decay of the disk, which is silent, does not."""
    before = path.stat()
    path.chmod(0o600)
    with path.open("r+b") as file:
        (byte,) = os.pread(file.fileno(), 1, bit // 8)
        os.pwrite(file.fileno(), bytes([byte ^ 1 << bit % 8]), bit // 8)
    if silently:
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_sixty_flipped_bits(realm, user):
    chance, source = random.Random(7), realm.project("source", create=True)
    for start in (0, 5000):
        ids = range(start, start + 5000)
        values = {"x": [chance.random() for _ in ids], "word": [f"w{n % 97}" for n in ids]}
        source.load_table("t", pl.DataFrame({"id": ids, **values}), mode="append")
    source.derive("t", rank="rank() over (order by x)")
    source.create_package("p")
    user.inject("p")
    truth, files = user["t"].collect(), parquet_files(realm)
    reads = [
        lambda: source["t"],
        lambda: user["t"],
        lambda: user.query("select * from t"),
        lambda: user.to_pandas("t"),
        lambda: realm.package("p")["t"],
    ]
    assert len(files) == 3
    for _ in range(60):
        path = chance.choice(files)
        sealed, bit = path.stat(), chance.randrange(8 * path.stat().st_size)
        flip(path, bit, silently=True)
        found = realm.verify_package("p", deep=True)
        assert not found.ok and path.name in found.problems["problem"][-1]
        flip(path, bit, silently=True)

        flip(path, bit, silently=False)
        for read in reads:
            with pytest.raises(StorageError, match="damaged"):
                read()
        assert realm.package("p").status == "invalid"
        flip(path, bit, silently=False)
        os.utime(path, ns=(sealed.st_atime_ns, sealed.st_mtime_ns))
        assert user["t"].collect().equals(truth)
    assert realm.verify_package("p", deep=True).ok


def test_a_flipped_bit_in_an_arrow_cache(realm, source, user):
    source.create_package("p", memory_map=True)
    user.inject("p")
    (cache,) = realm.path.rglob("*.arrow")
    bit = 8 * cache.read_bytes().index((3).to_bytes(8, "little") * 3)
    flip(cache, bit, silently=True)
    assert not realm.verify_package("p", deep=True).ok
    assert realm.doctor().ok and realm.verify_package("p", deep=True).ok

    flip(cache, bit, silently=False)
    assert user["t"].collect().equals(rows(3))
