"""Progress of long work, on standard error. Work that ends within a second shows nothing."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import monotonic

QUIET_SECONDS = 1.0


@contextmanager
def progress(label: str, *, unit: str, total: int | None = None) -> Iterator[Callable[[int], None]]:
    """Yield a function to call with each amount of work done."""
    started, done, bar = monotonic(), 0, None

    def advance(amount: int) -> None:
        nonlocal done, bar
        done += amount
        if bar is not None:
            bar.update(amount)
        elif monotonic() - started > QUIET_SECONDS and _is_watched():
            from tqdm import tqdm

            bar = tqdm(
                desc=label, unit=f" {unit}", total=total, initial=done, unit_scale=True, leave=False
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def _is_watched() -> bool:
    return sys.stderr.isatty() or "ipykernel" in sys.modules
