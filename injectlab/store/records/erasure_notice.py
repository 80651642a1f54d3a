"""What those outside a package's audience may know of its erasures.

Nobody can guess a file's id, and only a package's readers are told one. So the id serves as the key
to what a notice says of that file, and no list of former readers has to be kept.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import TYPE_CHECKING

import msgspec
from msgspec.structs import replace

from injectlab.errors import StorageError
from injectlab.store.records.base import DataFile, Record
from injectlab.store.records.erasures import Replacement
from injectlab.store.records.packages import PackageState, Version

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV

_MIN_PADDED_BYTES = 1024
_UNNAMED = "-"


class ErasureNotice(Record, frozen=True):
    """What a consumer who has left a package's audience needs in order to follow its erasures.

    Attributes:
        state: As `public_state` gives it.
        last: The highest version number that it covers.
        versions: How many versions it was made from.
        files: The tags of the files that uncollected versions have.
        replaced: Each `Replacement` in their amendments, encrypted, by the tag of the old file.
    """

    state: PackageState
    last: int
    versions: int
    files: frozenset[bytes]
    replaced: dict[bytes, bytes]

    @classmethod
    def of(cls, state: PackageState, versions: Sequence[Version]) -> "ErasureNotice":
        amendments = (amendment for version in versions for amendment in version.amendments)
        replaced = {id_: new for each in amendments for id_, new in each.replaced.items()}
        entries = dict(sorted((_tag(id_), _encrypt(id_, new)) for id_, new in replaced.items()))
        files = frozenset(map(_tag, {file.id for version in versions for file in version.files}))
        return cls(public_state(state), state.last, len(versions), files, entries)

    def is_current(self, state: PackageState) -> bool:
        """Whether it has all that state's erasures. Versions that came after them do not matter."""
        versions = sum(number <= self.last for number in state.uncollected)
        return (self.state, self.versions) == (public_state(state), versions)

    def is_gone(self, file: DataFile) -> bool:
        """Whether a file that came with one of the versions has since been taken out of it."""
        return file.project == self.state.source.id and _tag(file.id) not in self.files

    def replacements(self, files: Iterable[DataFile]) -> dict[str, Replacement]:
        """What became of these files, and of their replacements in turn, by id.

        Raises StorageError if an entry was not made with that file's id.
        """
        found, pending = dict[str, Replacement](), list(files)
        for file in pending:
            if file.id not in found and (entry := self.replaced.get(_tag(file.id))) is not None:
                if (new := _decrypt(file.id, entry)) is None:
                    raise StorageError(
                        f'The notice of the erasures in package "{self.state.name}" is damaged. '
                        "Ask its owner to run %doctor."
                    )
                found[file.id] = new
                pending += new.files
        return found


def public_state(state: PackageState) -> PackageState:
    """Which package it is and how many erasures it has had, and nothing else."""
    source = replace(state.source, owner=_UNNAMED, name=_UNNAMED)
    bare = PackageState(state.id, state.name, source, state.first, state.first - 1)
    return replace(
        bare, erasures=state.erasures, idle_erasures=state.idle_erasures, erasing=state.erasing
    )


def _tag(file_id: str) -> bytes:
    return blake2b(file_id.encode(), digest_size=16, person=b"tag").digest()


def _cipher(file_id: str) -> "AESSIV":
    """This mode needs no nonce, so the same erasures always give the same notice."""
    from cryptography.hazmat.primitives.ciphers.aead import AESSIV  # Slow to import.

    return AESSIV(blake2b(file_id.encode(), digest_size=32, person=b"key").digest())


def _encrypt(file_id: str, new: Replacement) -> bytes:
    """Padding keeps the length from showing the row counts."""
    text = msgspec.json.encode(replace(new, files=tuple(file.redacted() for file in new.files)))
    padded = text.ljust(max(_MIN_PADDED_BYTES, 1 << len(text).bit_length()))
    return _cipher(file_id).encrypt(padded, None)


def _decrypt(file_id: str, entry: bytes) -> Replacement | None:
    from cryptography.exceptions import InvalidTag

    try:
        return msgspec.json.decode(_cipher(file_id).decrypt(entry, None), type=Replacement)
    except (InvalidTag, ValueError, RecursionError):
        return None
