"""How counts, sizes and lists of names are written in messages."""

from collections.abc import Iterable


def count(number: int, noun: str) -> str:
    """`1 row`, `1,200 rows`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def dimensions(rows: int, columns: int) -> str:
    """`1,200 rows, 1 column`."""
    return f"{count(rows, 'row')}, {count(columns, 'column')}"


def size(byte_count: float) -> str:
    """`812 B`, `4.2 MB`."""
    if byte_count < 1000:
        return f"{byte_count:.0f} B"
    for unit in ("kB", "MB", "GB", "TB"):
        byte_count /= 1000
        if byte_count < 1000 or unit == "TB":
            break
    return f"{byte_count:.1f} {unit}"


def quoted(names: Iterable[object], *, most: int = 10) -> str:
    """`"a", "b"`, cut short after `most` names."""
    texts = [f'"{name}"' for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest
