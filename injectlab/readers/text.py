"""The text of a file, whatever its compression and encoding."""

import codecs
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING, Any

from injectlab.errors import AccessError, InputError
from injectlab.progress import progress
from injectlab.wording import quoted

if TYPE_CHECKING:
    from zipfile import ZipFile

BLOCK_BYTES = 7 * 2**20  # From 8 MiB up, Polars asks the system for fresh memory each time.
LONGEST_ROW = 128 * 2**20
COMPRESSED = {".gz", ".bz2", ".xz", ".zst", ".zip"}

# What spreadsheets save as. Rarer encodings would only win by chance on short files.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip


def read_text(path: Path, encoding: str | None = None) -> str:
    """The whole text, without a byte-order mark."""
    return b"".join(utf8_blocks(path, encoding or encoding_of(path))).decode()


def encoding_of(path: Path, notes: list[str] | None = None) -> str:
    """As chardet judges it from the first line that is not ASCII. A guess is told in `notes`."""
    with opened(path) as stream:
        while block := stream.read(BLOCK_BYTES):
            if not block.isascii() or b"\0" in block[:4]:
                odd = re.search(rb"[^\x01-\x7f]", block)
                start = block.rfind(b"\n", 0, odd.start() if odd else 0) + 1
                return _judged(block[start:] + stream.read(1024), [] if notes is None else notes)
    return "utf-8"


def utf8_blocks(path: Path, encoding: str) -> Iterator[bytes]:
    """The text as UTF-8 without a byte-order mark, in blocks of whole lines."""
    rest = b""
    for number, block in enumerate(_transcoded(path, encoding)):
        block = block if number else block.removeprefix(codecs.BOM_UTF8)
        if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield rest + memoryview(block)[:end]
            rest = block[end:]
        else:
            rest += block
    if rest:
        yield rest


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


def _transcoded(path: Path, encoding: str) -> Iterator[bytes]:
    try:
        "".encode(encoding)
        decoder = codecs.getincrementaldecoder(encoding)()
    except LookupError:
        raise InputError(f'"{encoding}" is not an encoding. Try utf-8, cp1252 or utf-16.') from None
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    size = None if path.suffix.lower() in COMPRESSED else path.stat().st_size
    with opened(path) as stream, progress(path.name, unit="B", total=size) as advance:
        try:
            while block := stream.read(BLOCK_BYTES):
                yield block if is_utf8 and block.isascii() else decoder.decode(block).encode()
                advance(len(block))
            yield decoder.decode(b"", final=True).encode()
        except UnicodeError as error:
            raise InputError(
                f"It is not all {encoding} text ({error}). Set encoding, for example to cp1252."
            ) from None


def _judged(sample: bytes, notes: list[str]) -> str:
    import chardet

    encoding = (chardet.detect(sample, include_encodings=_ENCODINGS)["encoding"] or "utf-8").lower()
    word = re.search(r"\w*[^\x00-\x7f]\w*", sample[:10_000].decode(encoding, "replace"))
    if word and not encoding.startswith("utf"):
        notes.append(f'Read as {encoding}, which gives "{word[0]:.20}" (encoding).')
    return encoding
