"""Splitting a magic's line into words, and formulas into names and expressions."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from injectlab.errors import InputError

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
_WORD = re.compile(rf"(\s*)((?:{_QUOTED}|\S)+)")
_ASSIGNMENT = re.compile(r"""\s*(\w+|"(?:[^"]|"")*")\s*=(?!=)""")
_SQL_PIECE = re.compile(r"""'[^']*'|"[^"]*"|--[^\n]*|/\*.*?\*/|[()\[\],;\n]""", re.DOTALL)


@dataclass(frozen=True)
class Word:
    """A word as it was written, with the space before it. A `plain` one has no quoting to undo."""

    raw: str
    space: str = " "
    plain: bool = False

    @property
    def is_quoted(self) -> bool:
        if self.plain:
            return bool(re.search(r"\s", self.raw))
        return bool(re.search("['\"]", self.raw))

    @property
    def text(self) -> str:
        if self.plain or not self.is_quoted:
            return self.raw
        try:
            return "".join(shlex.split(self.raw))
        except ValueError:
            raise InputError(f"A quote in {self.raw} is not closed. Close it.") from None


def split_line(line: str) -> list[Word]:
    """Words as a shell has them. JSON is one word, and a word that starts with # ends the line."""
    words, position = [], 0
    while (found := _WORD.match(line, position)) and not found[2].startswith("#"):
        word, position = Word(found[2], found[1]), found.end()
        if word.raw.startswith(("[", "{")):
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(line, found.start(2))[1]
                if end >= position:
                    word, position = Word(line[found.start(2) : end], found[1], plain=True), end
        words.append(word)
    return words


def from_argv(arguments: Iterable[str]) -> list[Word]:
    """Words that a shell has already split."""
    return [Word(a, "\n" if _ASSIGNMENT.match(a) else " ", plain=True) for a in arguments]


def split_formulas(text: str) -> dict[str, str]:
    """Read `net = price * qty, tax = net * 0.2`. A new line also starts the next one."""
    formulas: dict[str, str] = {}
    for piece in _assignments(text):
        if found := _ASSIGNMENT.match(piece):
            name = found[1][1:-1].replace('""', '"') if found[1].startswith('"') else found[1]
            if name in formulas:
                raise InputError(f'Column "{name}" is given two formulas. Keep one.')
            formulas[name] = piece[found.end() :].strip().rstrip(",;")
        elif re.sub(r"--[^\n]*", "", piece).strip():
            raise InputError(f"{piece.strip()!r} is not a formula. Write it as: net = price * qty")
    return formulas


def _assignments(text: str) -> Iterator[str]:
    start = depth = 0
    for piece in _SQL_PIECE.finditer(text):
        depth += (piece[0] in "([") - (piece[0] in ")]")
        if piece[0] in ",;\n" and not depth and _ASSIGNMENT.match(text, piece.end()):
            before = text[start : piece.start()]
            if not re.search(r"\b(and|or|not|when|then|else)\s*$", before, re.IGNORECASE):
                yield before
                start = piece.end()
    yield text[start:]
