"""Looking at a realm's folder from outside."""

import os
from contextlib import contextmanager


def files(realm, pattern="*"):
    return {path: path.stat().st_size for path in realm.path.rglob(pattern) if path.is_file()}


def data_files(realm, project):
    return sorted(realm.path.glob(f"projects/*/{project}/data/*.parquet"))


@contextmanager
def unchanged(realm):
    """No file changes, except the time of a pin's last use, which any read may write."""

    def look():
        return {path: size for path, size in files(realm).items() if path.name != "used"}

    before = look()
    yield
    assert look() == before


def overwrite(path, data, *, keep_stamp=False):
    """Damage a file, as a program that ignores its mode would."""
    status = path.stat()
    path.chmod(0o600)
    path.write_bytes(data)
    if keep_stamp:
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def flipped(path, at=40):
    data = bytearray(path.read_bytes())
    data[at] ^= 1
    return bytes(data)


def column(frame, name):
    return frame.lazy().collect().get_column(name).to_list()


def row(listing, name):
    (found,) = [each for each in listing.to_dicts() if each["name"] == name]
    return found
