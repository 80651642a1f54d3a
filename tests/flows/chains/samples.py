from pathlib import Path

import polars as pl
from polars.io.plugins import register_io_source

ORDERS = pl.DataFrame(
    {
        "id": [1, 2, 3, 4, 5],
        "region": ["north", "south", "north", None, "south"],
        "amount": [10, 250, 30, -4, 50],
    }
)


def saved(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return name


def files_here():
    return sorted(str(path) for path in Path().rglob("*") if path.is_file())


def counted(frame):
    """The frame as a source, and a list that grows each time it is read."""
    reads = []

    def source(columns, where, limit, _):
        reads.append(columns)
        rows = frame if limit is None else frame.head(limit)
        rows = rows if where is None else rows.filter(where)
        yield rows if columns is None else rows.select(columns)

    return register_io_source(source, schema=frame.schema), reads
