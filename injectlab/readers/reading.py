"""What a reader hands over."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl


@dataclass
class Reading:
    """A table that is ready to be stored.

    Attributes:
        frame: The rows. It may be run more than once, until the `read` block ends.
        notes: What was assumed, each with the option that overrides it.
        files: The files that the rows come from; none for a frame or a database.
    """

    frame: pl.LazyFrame
    notes: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
