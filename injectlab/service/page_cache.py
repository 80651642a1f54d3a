"""Reading what the system already has in memory, which the event loop may do itself.

A hop to a thread costs a small download more than all the rest of it does.
"""

import os
import time
from contextlib import suppress

MAX_BYTES = 2**18  # What Polars asks for a footer. More is better copied beside the loop.

_NO_WAIT: int = getattr(os, "RWF_NOWAIT", 0)  # Only Linux has it.


class PageCache:
    """Reads files, and remembers which can be opened again without waiting for the disk.

    Those are the files that were read in this very second, on a file system that can refuse to
    wait. NFS cannot.
    """

    def __init__(self) -> None:
        self._second, self._fresh = 0, set[str]()

    def is_fresh(self, path: str) -> bool:
        return self._second == int(time.monotonic()) and path in self._fresh

    def read(self, path: str, span: range, *, may_wait: bool) -> bytes:
        """The bytes in `span`, or the first of them. Raises BlockingIOError if it must not wait."""
        descriptor = os.open(path, os.O_RDONLY)
        try:
            if not may_wait:
                return _read_cached(descriptor, span)
            data = os.pread(descriptor, len(span), span.start)
            if _NO_WAIT and not self.is_fresh(path):
                with suppress(OSError):
                    _read_cached(descriptor, span[:1])
                    self._note(path)
            return data
        finally:
            os.close(descriptor)

    def _note(self, path: str) -> None:
        if (second := int(time.monotonic())) != self._second:
            self._fresh, self._second = set(), second
        self._fresh.add(path)


def _read_cached(descriptor: int, span: range) -> bytes:
    if len(span) > MAX_BYTES:
        raise BlockingIOError
    block = memoryview(bytearray(len(span)))
    return bytes(block[: os.preadv(descriptor, [block], span.start, _NO_WAIT)])
