"""Making a write survive a power cut."""

import errno
import fcntl
import os


def flush(descriptor: int) -> None:
    """Flush an open file or folder. On macOS, `fsync` would leave it in the drive's own cache."""
    if full_sync := getattr(fcntl, "F_FULLFSYNC", None):
        try:
            fcntl.fcntl(descriptor, full_sync)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTSUP, errno.ENOTTY, errno.EINVAL):  # Network mounts.
                raise
    os.fsync(descriptor)
