"""What those outside a package's audience may know of its erasures."""

from collections.abc import Sequence

from msgspec.structs import replace

from injectlab.store.records.base import DataFile, Record
from injectlab.store.records.erasures import Replacement
from injectlab.store.records.packages import PackageState, Version


class ErasureNotice(Record, frozen=True):
    """What a consumer who has left a package's audience needs in order to follow its erasures.

    It is open to everyone, so it has only ids, counts and positions.

    Attributes:
        state: As `public_state` gives it.
        last: The highest version number that it covers.
        files: The ids of the files that uncollected versions have.
        replaced: As in the versions' amendments, with no checksums.
    """

    state: PackageState
    last: int
    files: frozenset[str]
    replaced: dict[str, Replacement]

    @classmethod
    def of(cls, state: PackageState, versions: Sequence[Version]) -> "ErasureNotice":
        replaced = {
            id_: replace(new, files=tuple(file.redacted() for file in new.files))
            for version in versions
            for amendment in version.amendments
            for id_, new in amendment.replaced.items()
        }
        files = frozenset(file.id for version in versions for file in version.files)
        return cls(public_state(state), state.last, files, replaced)

    def is_gone(self, file: DataFile) -> bool:
        """Whether a file that came with one of the versions has since been taken out of it."""
        return file.project == self.state.source.id and file.id not in self.files


def public_state(state: PackageState) -> PackageState:
    """Which package it is and how many erasures it has had, and nothing else."""
    bare = PackageState(state.id, state.name, state.source, state.first, state.first - 1)
    return replace(
        bare, erasures=state.erasures, idle_erasures=state.idle_erasures, erasing=state.erasing
    )
