"""The text of a file, whatever its compression and encoding."""

import codecs
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any

from injectlab.errors import AccessError, InputError
from injectlab.progress import progress
from injectlab.wording import quoted, size

if TYPE_CHECKING:
    from zipfile import ZipFile

BLOCK_BYTES = 7 * 2**20  # From 8 MiB up, Polars asks the system for fresh memory each time.
LONGEST_ROW = 100_000_000
COMPRESSED = {".gz", ".bz2", ".xz", ".zst", ".zip"}

_JUDGED_BYTES = 200_000
# What spreadsheets save as. Rarer encodings would only win by chance on short files.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip


def encoding_of(path: Path, notes: list[str]) -> str:
    """The encoding that `utf8_blocks` would choose."""
    with opened(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            if not _is_plain(block):
                return _judged(block, notes)
    return "utf-8"


def utf8_blocks(
    path: Path, encoding: str | None, notes: list[str] | None = None, *, limited: bool = False
) -> Iterator[bytes]:
    """The text as UTF-8 without a byte-order mark, in blocks of whole lines.

    With no `encoding`, chardet judges it from the first line that is not ASCII, and `notes` tell
    of that. If `limited`, a line longer than `LONGEST_ROW` is refused.
    """
    blocks = filter(None, _transcoded(path, encoding, [] if notes is None else notes))
    block, start = next(blocks, b"").removeprefix(codecs.BOM_UTF8), list[bytes]()
    for following in blocks:
        if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*start, memoryview(block)[:end]])
            start.clear()
        start.append(block[end:])
        if limited and sum(map(len, start)) > LONGEST_ROW:
            raise InputError(f"It has a line of more than {size(LONGEST_ROW)}, so it is no table.")
        block = following
    if block:
        yield b"".join([*start, block])


@contextmanager
def opened(path: Path, *, unzip: bool = True) -> Iterator[IO[bytes]]:
    """The file's bytes, decompressed. Of a zip archive, those of its only file."""
    import bz2
    import gzip
    import lzma
    import zipfile
    import zlib

    try:
        with ExitStack() as stack:
            stream: Any = stack.enter_context(path.open("rb"))
            start = stream.peek(10)[:10]
            if start.startswith(b"\x1f\x8b"):
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            elif re.match(rb"BZh[1-9]1AY&SY", start):
                stream = stack.enter_context(bz2.BZ2File(stream))
            elif start.startswith(b"\xfd7zXZ"):
                stream = stack.enter_context(lzma.LZMAFile(stream))
            elif start.startswith(b"\x28\xb5\x2f\xfd"):
                import pyarrow

                stream = stack.enter_context(pyarrow.CompressedInputStream(stream, "zstd"))
            elif unzip and start.startswith(b"PK\x03\x04"):
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(archive.open(_only_member(archive)))
            yield stream
    except PermissionError:
        raise AccessError(f'You may not read "{path}". Ask its owner.') from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"It is damaged or cut short ({error}). Fetch it again.") from error


def is_hidden(path: PurePath) -> bool:
    """Whether the path leads through a name that tools, not people, give: `.x`, `_SUCCESS`."""
    return any(part.startswith((".", "_", "~$")) and "=" not in part for part in path.parts)


def _only_member(archive: "ZipFile") -> str:
    files = [file for file in archive.infolist() if not file.is_dir()]
    names = [file.filename for file in files if not is_hidden(PurePath(file.filename))]
    if len(names) != 1 or any(file.flag_bits & 1 for file in files):
        cause = "a password" if len(names) == 1 else quoted(names) or "no file"
        raise InputError(
            f"It is an archive with {cause}. Unpack it, and load the folder or a file."
        )
    return names[0]


def _transcoded(path: Path, encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    total = None if path.suffix.lower() in COMPRESSED else path.stat().st_size
    with opened(path) as stream, progress(path.name, unit="B", total=total) as advance:
        block = stream.read(BLOCK_BYTES)
        while block and encoding is None and _is_plain(block):
            yield block
            advance(len(block))
            block = stream.read(BLOCK_BYTES)
        if block and encoding is None:
            block += stream.read(_JUDGED_BYTES)  # The first odd byte may be the block's last.
            encoding = _judged(block, notes)
        try:
            "".encode(encoding := encoding or "utf-8")
            decoder = codecs.getincrementaldecoder(encoding)()
            is_utf8 = codecs.lookup(encoding).name == "utf-8"
            while block:
                text = decoder.decode(block)
                yield block if is_utf8 else text.encode()
                advance(len(block))
                block = stream.read(BLOCK_BYTES)
            yield decoder.decode(b"", final=True).encode()
        except LookupError:
            raise InputError(f'"{encoding}" is not an encoding. Try utf-8 or cp1252.') from None
        except UnicodeError as error:
            raise InputError(
                f"It is not all {encoding} text ({error}). Set encoding, for example to cp1252."
            ) from None


def _is_plain(block: bytes) -> bool:
    return block.isascii() and b"\0" not in block[:4]  # UTF-16 is full of zeros.


def _judged(block: bytes, notes: list[str]) -> str:
    import chardet

    odd = re.search(rb"[^\x01-\x7f]", block)
    at = odd.start() if odd else 0
    start = max(block.rfind(b"\n", 0, at) + 1, at - 1000)
    sample = block[start : start + _JUDGED_BYTES]
    encoding = (chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8").lower()
    word = re.search(r"\w*[^\x00-\x7f]\w*", sample[:2000].decode(encoding, "replace"))
    if word and not encoding.startswith("utf"):
        notes.append(f'Read as {encoding}, which gives "{word[0]:.20}" (encoding).')
    return encoding
