"""The text of a file, whatever its compression and encoding."""

import codecs
import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import chain, dropwhile, islice
from pathlib import Path, PurePath
from typing import IO, TYPE_CHECKING

from injectlab.errors import AccessError, InputError
from injectlab.progress import progress
from injectlab.wording import quoted, size

if TYPE_CHECKING:
    from zipfile import ZipFile

BLOCK_BYTES = 7 * 2**20  # From 8 MiB up, Polars asks the system for fresh memory each time.
MAX_ROW_BYTES = 100_000_000
COMPRESSED = {".gz", ".bz2", ".xz", ".zst", ".zip"}

# xopen looks only at "BZh". In bzip2, a level and the mark of a block or of the end follow.
_NOT_BZIP2 = rb"BZh(?![1-9](?:1AY&SY|\x17rE8P\x90))"
_ASCII = bytes(range(1, 128))
# The encodings that spreadsheets save in. Rarer ones would only win by chance on short files.
_ENCODINGS = (
    "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32",
    "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256",
    "cp932", "euc_jis_2004", "gb18030", "big5hkscs", "cp949",
)  # fmt: skip


def utf8_blocks(
    path: Path, encoding: str | None, notes: list[str], *, limited: bool = False
) -> Iterator[bytes]:
    """Yield the file's text as UTF-8 without a byte-order mark, in blocks of whole lines.

    With no `encoding`, chardet detects it, and its guess is added to `notes`. UTF-8 is passed on
    unchecked, because every parser checks it. If `limited`, a line may have `MAX_ROW_BYTES`.
    """
    blocks = filter(None, _transcode(_read_blocks(path), encoding, notes))
    block, start = next(blocks, b"").removeprefix(codecs.BOM_UTF8), list[bytes]()
    for following in blocks:
        if end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
            yield b"".join([*start, memoryview(block)[:end]])
            start.clear()
        start.append(block[end:])
        if limited and sum(map(len, start)) > MAX_ROW_BYTES:
            raise InputError(f"It is not a table: a line is longer than {size(MAX_ROW_BYTES)}.")
        block = following
    if block:
        yield b"".join([*start, block])


@contextmanager
def open_file(path: Path, *, unzip: bool = True) -> Iterator[IO[bytes]]:
    """Open a file for reading and decompress it. For a zip archive, open its only file."""
    import lzma
    import zipfile
    import zlib

    import xopen
    from filetype.types.archive import Zip

    # Each decompressor has an error class of its own.
    damage = [OSError, EOFError, zipfile.BadZipFile, lzma.LZMAError]
    damage += [xopen.zstd.ZstdError]  # type: ignore[attr-defined]
    damage += [module.error for module in (zlib, xopen.isal_zlib, xopen.zlib_ng) if module]
    try:
        with ExitStack() as stack:
            # xopen trusts a file's name, which may be wrong, so it gets a file without one.
            file = stack.enter_context(os.fdopen(os.open(path, os.O_RDONLY), "rb"))
            if unzip and Zip().match(file.peek()):
                archive = stack.enter_context(zipfile.ZipFile(file))
                yield stack.enter_context(archive.open(_only_member(archive)))
            elif re.match(_NOT_BZIP2, file.peek()):
                yield file
            else:
                yield stack.enter_context(xopen.xopen(file, "rb", threads=0))
    except PermissionError:
        raise AccessError(f'You may not read "{path}". Ask its owner.') from None
    except tuple(damage) as error:
        raise InputError(f"It is damaged or cut short ({error}). Fetch it again.") from error


def shows_utf8(path: Path) -> bool:
    """Whether the file has more than ASCII, and is UTF-8 where that starts."""
    blocks = dropwhile(bytes.isascii, _read_blocks(path))
    try:
        return bool(codecs.getincrementaldecoder("utf-8")().decode(b"".join(islice(blocks, 2))))
    except UnicodeDecodeError:
        return False


def wrong_encoding(encoding: str, error: UnicodeError) -> str:
    """The message for a file that cannot be decoded."""
    return f"It is not all {encoding} text ({error}). Set encoding, for example to cp1252."


def is_hidden(path: PurePath) -> bool:
    """Whether any part of the path is a hidden or marker name, such as `.git` or `_SUCCESS`."""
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


def _read_blocks(path: Path) -> Iterator[bytes]:
    total = None if path.suffix.lower() in COMPRESSED else path.stat().st_size
    with open_file(path) as stream, progress(path.name, unit="B", total=total) as advance:
        for block in iter(partial(stream.read, BLOCK_BYTES), b""):
            yield block
            advance(len(block))


def _transcode(blocks: Iterator[bytes], encoding: str | None, notes: list[str]) -> Iterator[bytes]:
    if encoding is None:
        for block in blocks:
            if not block.isascii() or b"\0" in block[:4]:  # UTF-16 has zero bytes.
                following = next(blocks, b"")  # The block may end within its first accented word.
                encoding = _detect_encoding(block + following, notes)
                blocks = chain([block, following], blocks)
                break
            yield block
        else:
            return
    try:
        "".encode(encoding)  # This refuses codecs such as rot13, which are not for text.
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        yield from blocks if is_utf8 else map(str.encode, codecs.iterdecode(blocks, encoding))
    except LookupError:
        raise InputError(f'"{encoding}" is not an encoding. Try utf-8 or cp1252.') from None
    except UnicodeError as error:
        raise InputError(wrong_encoding(encoding, error)) from None


def _detect_encoding(block: bytes, notes: list[str]) -> str:
    import chardet

    # chardet weighs only the start of what it is given, so the leading ASCII is left out.
    text = block[-len(block.lstrip(_ASCII)) - 20 :]
    encoding = (chardet.detect(text, include_encodings=_ENCODINGS)["encoding"] or "utf-8").lower()
    word = re.search(r"\w*[^\x00-\x7f]\w*", text[:2000].decode(encoding, "replace"))
    if word and not encoding.startswith("utf"):
        notes.append(f'Read as {encoding}, which gives "{word[0]:.20}" (encoding).')
    return encoding
