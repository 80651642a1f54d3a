"""Parsing words into a command's arguments, for both magics and the command line."""

import re
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from injectlab.arguments import Role
from injectlab.commands import mistakes
from injectlab.commands.registry import Command, Parameter, letters
from injectlab.commands.tokenize import Word, awaits_operand, split_formulas
from injectlab.commands.values import from_words, untyped
from injectlab.errors import InputError, not_found

PROJECT = Parameter("project", (str,), frozenset({Role.PROJECT}))
YES = Parameter("yes", (bool,))
HELP = Parameter("help", (bool,))

SHORT = {"-p": "--project", "-y": "--yes", "-h": "--help"}
_PAIR = re.compile(r"(\w+)=")


class UsageError(InputError):
    """The words do not fit the command."""


@dataclass
class Parsed:
    """The command's own `arguments`, and the `common` options of the front end.

    Attributes:
        unbound: Words that could have named a variable, but do not.
        quoted_body: The body as it was written, if it was one string whose quotes were taken off.
    """

    arguments: dict[str, Any] = field(default_factory=dict)
    common: dict[str, Any] = field(default_factory=dict)
    unbound: list[str] = field(default_factory=list)
    quoted_body: str | None = None


def parse(
    command: Command,
    words: Sequence[Word],
    common: Sequence[Parameter],
    *,
    body: str | None = None,
    variables: Mapping[str, Any] | None = None,
) -> Parsed:
    """Read positional words, `--options` and `name=value` pairs. `body` is a cell's text."""
    try:
        return _LineParser(command, words, common, variables or {}).run(body)
    except InputError as error:
        raise UsageError(str(error)) from None


def missing(command: Command, parsed: Parsed) -> list[Parameter]:
    return [p for p in command.parameters.values() if p.required and p.name not in parsed.arguments]


class _LineParser:
    def __init__(
        self,
        command: Command,
        words: Sequence[Word],
        common: Sequence[Parameter],
        variables: Mapping[str, Any],
    ) -> None:
        self.command, self.words, self.variables = command, deque(words), variables
        self.options = {letters(p.name): p for p in [*common, *command.parameters.values()]}
        self.parsed = Parsed()
        self.last: tuple[Parameter, Word] | None = None
        """The word that was just read, if it was a whole value."""

    def run(self, body: str | None) -> Parsed:
        if body is not None and self.command.body:
            self._set_body(self.command.body, body)
        while self.words:
            word, slot = self.words[0], self._next_slot()
            last, self.last = self.last, None
            if is_option(word):
                self._option(self.words.popleft())
            elif slot and Role.FORMULAS in slot.roles:
                self._formulas(slot)
            elif self._is_pair(word, slot):
                self._pair(self.words.popleft())
            elif slot and Role.BODY in slot.roles and not self._variable(slot, word):
                self._body(slot)
            else:
                self._positional(slot, last)
        return self.parsed

    def _positional(self, slot: Parameter | None, last: tuple[Parameter, Word] | None) -> None:
        if last and not self._variable(*last):
            following = list(takewhile(lambda word: not is_option(word), self.words))
            mistakes.refuse_unquoted(*last, following, slot)
        if slot is None:
            raise InputError(
                f"{self.command.name} does not know what to do with {self.words[0].raw}. "
                "Put a value that has spaces in quotes."
            )
        self._set(slot, self._values(slot, many=slot is self._slots()[-1] or slot.takes(Mapping)))

    def _formulas(self, slot: Parameter) -> None:
        words = self._rest()
        if len(words) == 1 and words[0].is_one_string:
            self._set_body(slot, words[0].text)
        elif all(_PAIR.match(word.raw) for word in words):
            self._set_body(slot, "\n".join(word.raw for word in words))
        else:
            self._set_body(slot, _joined(words))

    def _body(self, slot: Parameter) -> None:
        """The rest of the line, without the `name=value` pairs that end it."""
        words = self._rest()
        is_string = words[0].is_quoted if words[0].plain else words[0].raw[0] in "'\""
        takes_pairs = is_string or (self.command.others and re.search(r":\w", _joined(words)))
        while takes_pairs and len(words) > 1 and _PAIR.match(words[-1].raw):
            if awaits_operand(words[-2].raw) and not _PAIR.match(words[-2].raw):
                break
            self.words.appendleft(words.pop())
        if len(words) == 1 and (words[0].plain or words[0].is_one_string):
            self.parsed.quoted_body = None if words[0].plain else words[0].raw
            self._set_body(slot, words[0].text)
        else:
            self._set_body(slot, _joined(words))

    def _slots(self) -> list[Parameter]:
        slots = [p for p in self.command.parameters.values() if p.positional]
        others = self.command.others
        return [*slots, others] if others and Role.FORMULAS in others.roles else slots

    def _next_slot(self) -> Parameter | None:
        return next((p for p in self._slots() if p.name not in self.parsed.arguments), None)

    def _option(self, word: Word) -> None:
        name, equals, value = SHORT.get(word.raw, word.raw).removeprefix("--").partition("=")
        negated = self.options.get(letters(name.removeprefix("no-")))
        if (parameter := self.options.get(letters(name))) is None:
            if not (negated and negated.is_flag):
                known = [p.option for p in self.options.values()]
                hint = f"It has {', '.join(known)}."
                error = not_found(
                    "option", f"--{name}", known, where=self.command.name, next_step=hint
                )
                raise InputError(str(error))
            self._store(negated, False)
        elif equals:
            self._set(parameter, [Word(value, plain=word.plain)])
        elif parameter.is_flag:
            is_spelled = bool(self.words) and self.words[0].raw.casefold() in ("true", "false")
            self._set(parameter, [self.words.popleft() if is_spelled else Word("true")])
        elif not self.words or is_option(self.words[0]):
            raise InputError(f"{parameter.option} needs a value.")
        else:
            self._set(parameter, self._values(parameter, many=True))

    def _is_pair(self, word: Word, slot: Parameter | None) -> bool:
        found = _PAIR.match(word.raw)
        if found and slot and Role.BODY in slot.roles and found[1] in self.parsed.arguments:
            return False  # It begins a condition, such as name='north'.
        if found and slot and slot.required and slot.takes(Mapping) and found[1] != slot.name:
            return False  # It is the first entry of that mapping.
        takes_any = self.command.others and not (slot and slot.required)
        return bool(found and (letters(found[1]) in self.options or takes_any))

    def _pair(self, word: Word) -> None:
        name, _, text = word.raw.partition("=")
        value = Word(text, plain=word.plain)
        others, given = self.command.others, self.parsed.arguments
        if not others or (name in self.command.parameters and name not in given):
            self._set(self.options[letters(name)], [value])
        else:
            variables = self.variables if Role.VALUE in others.roles else {}
            given.setdefault(others.name, {})[name] = untyped(value, variables)

    def _values(self, parameter: Parameter, *, many: bool) -> list[Word]:
        """The next word and, for a list, those after it up to the next option."""
        taken = [self.words.popleft()]
        while many and self.words and not is_option(word := self.words[0]):
            continues_pairs = parameter.takes(Mapping) and "=" in word.raw and "=" in taken[0].raw
            continues_list = parameter.takes(Sequence) and not self._is_pair(word, None)
            if not (continues_pairs or continues_list):
                break
            taken.append(self.words.popleft())
        return taken

    def _rest(self) -> list[Word]:
        """The words up to the next option. A SQL comment needs a space after its `--`."""
        taken = [self.words.popleft()]
        while self.words and not _ends_sql(self.words[0]):
            taken.append(self.words.popleft())
        return taken

    def _variable(self, parameter: Parameter, word: Word) -> bool:
        if Role.VALUE in parameter.roles:
            return word.raw in self.variables
        return parameter.takes(Mapping) and isinstance(self.variables.get(word.raw), Mapping)

    def _set(self, parameter: Parameter, words: Sequence[Word]) -> None:
        if len(words) == 1 and self._variable(parameter, words[0]):
            self._store(parameter, self.variables[words[0].raw])
        else:
            self._store(parameter, from_words(parameter, words, self.variables))
            if Role.VALUE in parameter.roles:
                self.parsed.unbound += [word.raw for word in words]
        self.last = (parameter, words[0]) if len(words) == 1 else None

    def _set_body(self, parameter: Parameter, text: str) -> None:
        if Role.FORMULAS in parameter.roles:
            self.parsed.arguments[parameter.name] = split_formulas(text)
        else:
            self._store(parameter, text)

    def _store(self, parameter: Parameter, value: Any) -> None:
        is_own = self.command.parameters.get(parameter.name) is parameter
        target = self.parsed.arguments if is_own else self.parsed.common
        if parameter.name in target:
            raise InputError(f"{parameter.name} is given twice. List all its values at once.")
        target[parameter.name] = value


def is_option(word: Word) -> bool:
    return word.raw in SHORT or bool(re.match(r"--\w[\w-]*(=|$)", word.raw))


def _ends_sql(word: Word) -> bool:
    """In a magic's SQL, `-p` is the negative of a column."""
    return is_option(word) and (word.plain or word.raw not in SHORT)


def _joined(words: Sequence[Word]) -> str:
    """The words as they were written."""
    return "".join(word.space + word.raw for word in words).strip()
