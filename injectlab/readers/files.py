"""Which files a path, a folder or a pattern stands for, and the format of each."""

import glob
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from urllib.parse import unquote

from injectlab.errors import InputError, NotFoundError, not_found
from injectlab.readers.csv.text import COMPRESSED, is_hidden, open_file
from injectlab.readers.databases.sqlite import SIGNATURE
from injectlab.readers.lakes.layout import lake_format, refuse_lake_files
from injectlab.readers.statistics import PROGRAMS, reader_for
from injectlab.store.backends import nfs
from injectlab.wording import count, quoted

SUFFIXES = {
    "csv": ("csv", "tsv", "tab", "psv", "txt", "dat"),
    "json": ("json", "geojson"),
    "jsonl": ("jsonl", "ndjson"),
    "parquet": ("parquet", "pq", "parq"),
    "arrow": ("arrow", "arrows", "feather", "ipc"),
    "excel": ("xlsx", "xlsm", "xlsb", "xls", "ods"),
    "sqlite": ("sqlite", "sqlite3", "db"),
    "stata": ("dta",),
    "spss": ("sav", "zsav", "por"),
    "sas": ("sas7bdat", "xpt"),
}
_FORMATS = {suffix: kind for kind, suffixes in SUFFIXES.items() for suffix in (kind, *suffixes)}
_CODEC_SUFFIXES = (".snappy", ".gzip", ".zstd", ".brotli")  # As in sales.parquet.gzip.
_SIGNATURES = {
    b"PAR1\x15": "parquet",
    b"ARROW1\0": "arrow",
    b"\xd0\xcf\x11\xe0": "excel",
    SIGNATURE: "sqlite",
}


def source_files(location: str, notes: list[str], *, has_format: bool = False) -> list[Path]:
    """The file, the data files in the folder and below, or those that match; in natural order.

    A name that exists is never taken as a pattern. If the caller `has_format`, a folder's files
    need no suffix.
    """
    if re.search(r"(?i)^postgres[\w+]*:/(?!/)|\bpassword *=", location.partition("://")[0]):
        raise InputError(  # It is not quoted, as it may hold a password.
            "Give a database as text, such as postgresql://user@host/name, with its password in "
            "PGPASSWORD or ~/.pgpass."
        )
    if "://" in location:
        scheme = location.partition("://")[0]
        raise InputError(
            f"{scheme}:// addresses cannot be loaded, only files, SQLite, PostgreSQL, and Delta or "
            "Iceberg tables on S3. "
            "Download the file, or read it with its own library and load the frame."
        )
    nfs.revalidate(path := local_path(location))
    if not location or (path.exists() and not path.is_file() and not path.is_dir()):
        raise InputError(f'"{location}" is not a file or a folder. Save the data to a file first.')
    if path.is_file():
        return [path]
    if path.is_dir():
        files = _data_files(path, notes, has_format=has_format)
    elif not _is_literal(location):
        matches = _revalidated(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        files = [match for match in matches if match.is_file() and match.name[:2] != "~$"]
    else:
        siblings = [str(path.with_name(other.name)) for other in path.parent.glob("*")]
        where = str(path.absolute().parent)
        raise not_found("file", str(path), siblings, where=where, next_step="Check the path.")
    if not files:
        raise NotFoundError(f'No data files at "{location}". Paths are relative to {Path.cwd()}.')
    refuse_lake_files((str(f) for f in files if named_format(f) in (None, "parquet")), str(path))
    return sorted(files, key=natural_sort_key)


@contextmanager
def refuse_replaced(files: Sequence[Path]) -> Iterator[None]:
    """Raise if a file on NFS is replaced during the block. Polars reopens it for every read."""
    inodes = nfs_inodes(files)
    yield
    require_inodes(inodes)


def nfs_inodes(files: Sequence[Path]) -> dict[Path, int]:
    return {path: path.stat().st_ino for path in files if nfs.holds(str(path))}


def require_inodes(inodes: dict[Path, int]) -> None:
    """Raise if a file was replaced since `nfs_inodes` was called."""
    for path, inode in inodes.items():
        with suppress(FileNotFoundError):
            if nfs.stat(str(path)).st_ino != inode:
                raise InputError(f'"{path}" was replaced while it was being read. Try again.')


def format_of(path: Path, given: str | None = None) -> str:
    """A key of `SUFFIXES`: the one given, else by the file's first bytes, else by its name."""
    if given is not None:
        if given.lower() not in _FORMATS:
            listed = f"They are {quoted(SUFFIXES)}."
            raise not_found("format", given, SUFFIXES, where="injectlab", next_step=listed)
        return _FORMATS[given.lower()]
    named = named_format(path)
    if named == "excel" and path.suffix.lower() != ".xls":
        return named
    with open_file(path, unzip=named != "excel") as stream:
        start = stream.read(1024)
    for signature, kind in _SIGNATURES.items():
        if start.startswith(signature):
            return kind
    if reader := reader_for(start):
        return PROGRAMS[reader]
    text = start.lstrip(b"\xef\xbb\xbf \t\r\n")
    if re.match(rb"(?i)<(?:!doctype|html|\?xml|table)|%PDF-", text):
        raise InputError("It is a web page, XML or PDF, not a table. Export it as CSV or xlsx.")
    is_binary = (
        b"\0" in start and len(re.findall(rb"[\x01-\x08\x0e-\x1a]", start)) > len(start) / 50
    )
    is_binary = is_binary and not start.startswith((b"\xff\xfe", b"\xfe\xff"))
    if named == "excel" and not is_binary and not start.startswith(b"PK"):
        return "csv"  # Many programs call their tab-separated text .xls.
    if is_binary and named in (None, "csv"):
        raise InputError(f"It is neither text nor in a known format: {', '.join(SUFFIXES)}.")
    return named or ("json" if text.startswith((b"{", b"[")) else "csv")


def partitions(files: Sequence[Path], location: str) -> list[dict[str, str | None]]:
    """For each file, the values in the `key=value` folders between `location` and it."""
    found = []
    for parts in parts_below(files, location):
        pairs = (part.split("=", 1) for part in parts[:-1] if "=" in part)
        found.append(
            {key: None if v == "__HIVE_DEFAULT_PARTITION__" else unquote(v) for key, v in pairs}
        )
    return found


def parts_below(files: Sequence[Path], location: str) -> list[tuple[str, ...]]:
    """For each file, its path below the folder that `location` names or its pattern starts in."""
    root = local_path(location)
    fixed = root.parts if root.exists() else list(takewhile(_is_literal, root.parts))
    return [file.parts[len(fixed) :] for file in files]


def local_path(location: str | os.PathLike[str]) -> Path:
    """With `~` expanded. `Path.expanduser` would fail on a name such as `~$codes.xlsx`."""
    return Path(os.path.expanduser(location))  # noqa: PTH111


def without_compression(path: Path) -> Path:
    """The name `sales.csv` for `in/sales.csv.gz`. Any other path is returned as it is."""
    return Path(path.stem) if path.suffix.lower() in COMPRESSED else path


def named_format(path: Path) -> str | None:
    """The format that a file's name claims, if any."""
    name = without_compression(path)
    return _FORMATS.get(name.suffix.lower().removeprefix("."))


def _revalidated(paths: Iterable[Path]) -> Iterator[Path]:
    """With an old size from an NFS client's cache, a file that has grown would count as loaded."""
    for path in paths:
        nfs.revalidate(path)
        yield path


def _data_files(folder: Path, notes: list[str], *, has_format: bool) -> list[Path]:
    if lake := lake_format(str(folder)):
        raise InputError(
            f'"{folder}" is a table in {lake.title()} format, whose files may hold deleted rows. '
            "Read it with %load_table or %link_table."
        )
    found = [
        path for path in _revalidated(folder.rglob("*")) if path.is_file() or path.is_symlink()
    ]
    hidden = {path for path in found if is_hidden(path.relative_to(folder))}
    filled = [p for p in found if p not in hidden and p.is_file() and p.stat().st_size]
    known = {path: kind for path in filled if (kind := named_format(path) or _part_format(path))}
    files = [path for path in known if path.suffix.lower() != ".txt"] or list(known)  # README.txt
    if filled and not files:
        if not has_format:
            raise NotFoundError(
                f'No data files at "{folder}": the name "{filled[0].name}" does not tell its '
                "format. Set format."
            )
        files = [path for path in filled if not path.name.upper().startswith("README")]
    if len(formats := {known.get(path, "") for path in files}) > 1:
        raise InputError(
            f'"{folder}" holds files in several formats: {quoted(sorted(formats))}. '
            f'Choose with a pattern, such as "{folder / "*"}{files[0].suffix}".'
        )
    # People, too, start a name with an underscore, so leaving such data out is announced.
    hidden -= {p for p in hidden if named_format(p) and p.relative_to(folder).parts[0][0] == "_"}
    if others := sorted(path.name for path in set(found) - hidden - set(files)):
        notes.append(f"Left out {count(len(others), 'other file')}: {quoted(others, most=3)}.")
    return files


def is_part_name(path: Path) -> bool:
    """Whether a name such as Hive's `000000_0` leaves the format open. A .bak or .tmp does not."""
    return not path.suffix[1:].isalpha() or path.suffix in _CODEC_SUFFIXES


def _part_format(path: Path) -> str | None:
    """The format of a Parquet or Arrow file with a name such as Hive's `000000_0`."""
    if not is_part_name(path):
        return None
    with open_file(path, unzip=False) as stream:
        start = stream.read(8)
    return next((kind for mark, kind in _SIGNATURES.items() if start.startswith(mark)), None)


def _is_literal(text: str) -> bool:
    return glob.escape(text) == text


def natural_sort_key(path: Path) -> list[str]:
    return [re.sub("[0-9]+", lambda digits: digits[0].zfill(20), part) for part in path.parts]
