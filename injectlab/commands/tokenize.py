"""Splitting a magic's line into words, and formulas into names and expressions."""

import json
import re
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass

from injectlab.errors import InputError

_QUOTED = r"""'[^']*'|"(?:\\.|[^"\\])*\""""
# A backslash escapes these, as in the paths that IPython completes. Others keep it, as \t does.
_SPECIAL = r"""[ ()\[\]{}?=\\|;:'#*"^&,]"""
_PIECE = re.compile(rf"{_QUOTED}|\\{_SPECIAL}|.", re.DOTALL)
_WORD = re.compile(rf"(\s*)((?:{_QUOTED}|\\{_SPECIAL}|\S)+)")
_JSON_START = re.compile(r"(?:[\w-]+=)?(?=[\[{])")
_AWAITS_OPERAND = re.compile(
    r"([-+*/%<>=|&(,]|\b(and|or|not|when|then|else|case|select|distinct|where|having|qualify|on|by))"
    r"\s*\Z",
    re.IGNORECASE,
)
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
        return bool(re.search(rf"['\"]|\\{_SPECIAL}", self.raw))

    @property
    def is_one_string(self) -> bool:
        """Whether all of it stands between one pair of quotes."""
        return not self.plain and bool(re.fullmatch(_QUOTED, self.raw))

    @property
    def text(self) -> str:
        if self.plain or not self.is_quoted:
            return self.raw
        if open_quote(self.raw):
            raise InputError(f"A quote in {self.raw} is not closed. Close it.")
        return "".join(p if len(p) == 1 else shlex.split(p)[0] for p in _PIECE.findall(self.raw))

    def split(self, separator: str, most: int = -1) -> list["Word"]:
        """Cut it where `separator` is outside quotes and brackets, unlike in `Decimal(10,2)`."""
        parts, depth = [""], 0
        for piece in self.raw if self.plain else _PIECE.findall(self.raw):
            depth += (piece in "([{") - (piece in ")]}")
            if piece == separator and depth <= 0 and len(parts) != most + 1:
                parts.append("")
            else:
                parts[-1] += piece
        return [Word(part, plain=self.plain) for part in parts]


def open_quote(text: str) -> str:
    """The quote mark that the text opens and does not close, or an empty string."""
    return next((piece for piece in _PIECE.findall(text) if piece in ("'", '"')), "")


def escaped(text: str, inside: str = "") -> str:
    """Escape text for use `inside` this quote mark or, with no quote mark, in a bare word."""
    if inside == "'":
        return text.replace("'", "'\"'\"'")
    return re.sub(r'["\\]' if inside else _SPECIAL, r"\\\g<0>", text)


def awaits_operand(sql: str) -> bool:
    """Whether SQL breaks off after an operator or a keyword, so that `a=1` would continue it."""
    return bool(_AWAITS_OPERAND.search(sql))


def split_line(line: str) -> list[Word]:
    """Split as a shell does. JSON is one word, and a word that starts with # ends the line."""
    words, position = [], 0
    while (found := _WORD.match(line, position)) and not found[2].startswith("#"):
        word, position = Word(found[2], found[1]), found.end()
        if start := _JSON_START.match(line, found.start(2)):
            with suppress(ValueError, RecursionError):
                end = json.JSONDecoder().raw_decode(line, start.end())[1]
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
            if not awaits_operand(re.sub(r"--.*|\*/", "", before)):
                yield before
                start = piece.end()
    yield text[start:]
