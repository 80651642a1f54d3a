"""Tab completion in magics: what stands at the cursor, and how a name is spelled there."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from IPython.core.completer import (
    CompletionContext,
    SimpleCompletion,
    SimpleMatcherResult,
    context_matcher,
)

from injectlab.arguments import Role
from injectlab.commands.parsing import PROJECT, SHORT, YES, is_option
from injectlab.commands.registry import COMMANDS, Command, Parameter, letters
from injectlab.commands.session import Session
from injectlab.commands.tokenize import Word, escaped, open_quote, split_line
from injectlab.errors import InjectlabError
from injectlab.notebook.options import AS, INTO, gives_frames
from injectlab.notebook.suggestions import Suggestions, is_sql, paths

Matcher = Callable[[CompletionContext], SimpleMatcherResult]

IDENTIFIER = "injectlab"

_MAGIC = re.compile(r"\s*(?:[\w.]+\s*=\s*)?%%?(\w+)\s(.*)")
_CELL_MAGIC = re.compile(r"\s*%%(\w+)(.*)\n((?s:.*))")
_SQL_TOKEN = re.compile(r"""'[^']*'?|"(?:[^"]|"")*"?|--(?:\s.*)?$|:?\w+|\S""", re.MULTILINE)
_CURSOR = "\0"


@dataclass
class _Offer:
    """The `texts` that may replace the `fragment` before the cursor."""

    fragment: str = ""
    texts: list[str] = field(default_factory=list)


def matcher(session: Callable[[], Session], variables: Mapping[str, Any]) -> Matcher:
    """A matcher for IPython's completer, over whichever session is current."""

    def match(context: CompletionContext) -> SimpleMatcherResult:
        lines = context.full_text.split("\n")
        before = "\n".join([*lines[: context.cursor_line], context.text_until_cursor])
        after = context.full_text[len(before) :]
        found = _CELL_MAGIC.fullmatch(before) or _MAGIC.fullmatch(context.text_until_cursor)
        if found and found[1] not in COMMANDS:  # A line magic may stand in another's cell.
            found = _MAGIC.fullmatch(context.text_until_cursor)
        if not (found and (command := COMMANDS.get(found[1]))):
            return {"completions": []}
        offer = _Offer()
        with suppress(InjectlabError, OSError):
            line = _Line(session(), command, variables)
            if found.re is _CELL_MAGIC:
                offer = line.in_body(found[2], found[3], after)
            else:
                offer = line.at(found[2], after)
        kind = "name"
        if not offer.texts:  # Python's names mean nothing here, and only a match keeps them away.
            offer, kind = _Offer(context.token, [context.token]), "no match"
        completions = [SimpleCompletion(text, type=kind) for text in offer.texts]
        return {"completions": completions, "matched_fragment": offer.fragment, "suppress": True}

    marked: Matcher = context_matcher(identifier=IDENTIFIER, priority=1)(match)
    return marked


class _Line:
    """A magic's line, as far as it has been typed."""

    def __init__(self, session: Session, command: Command, variables: Mapping[str, Any]) -> None:
        self.command = command
        options = [*command.parameters.values()]
        options += [PROJECT] if command.scope == "project" else []
        options += [YES] if command.destructive else []
        options += [INTO] if command.body else []
        options += [AS] if gives_frames(command) else []
        self.options = {letters(option.name): option for option in options}
        self.given: dict[str, list[Word]] = {}
        self.suggestions = Suggestions(session, command, self.given, variables)

    def at(self, before: str, after: str) -> _Offer:
        """What may be inserted in the line. `after` is the rest of the cell."""
        *words, word = split_line(before + _CURSOR + open_quote(before)) or [Word("")]
        if _CURSOR not in word.raw:  # It is in a comment.
            return _Offer()
        typed, after = word.raw.partition(_CURSOR)[0], after.partition("\n")[0]
        if re.fullmatch(r"--[\w-]*|-", typed):
            options = (option.option for option in self.options.values())
            return _Offer(typed, [o for o in options if letters(o).startswith(letters(typed))])
        parameter = self._read(words)
        if is_option(word) or not (parameter and _takes_rest(parameter)):
            name, equals, value = typed.partition("=")
            if equals and letters(name) in self.options:
                parameter, typed = self.options[letters(name)], value
            elif equals and parameter is self.command.others:
                return _Offer(value, self.suggestions.variables(value))
        if parameter is None:
            return _Offer()
        if not is_sql(parameter):
            return self._word(parameter, typed, after)
        so_far = self.given.get(parameter.name, [])
        is_whole_query = parameter.name == "sql" and not so_far and open_quote(typed[:1])
        if _takes_rest(parameter) and not is_whole_query:
            return self._sql("".join(w.space + w.raw for w in so_far) + word.space + typed, after)
        inside = open_quote(typed)
        offer = self._sql(Word(typed + inside).text, after.removeprefix(inside))
        fragment = escaped(offer.fragment, inside)
        texts = [escaped(text, inside) for text in offer.texts]
        return _Offer(fragment, texts) if typed.endswith(fragment) else _Offer()

    def in_body(self, line: str, before: str, after: str) -> _Offer:
        """What may be inserted in the body of a cell magic."""
        self._read(split_line(line))
        body = self.command.body
        return self._sql(before, after) if body and is_sql(body) else _Offer()

    def _read(self, words: Sequence[Word]) -> Parameter | None:
        """Note the words in `given`, and return the parameter that the next one belongs to."""
        slots = [p for p in self.command.parameters.values() if p.positional]
        slots += [self.command.others] if self.command.others else []
        option = None
        for word in words:
            name, equals, value = SHORT.get(word.raw, word.raw).partition("=")
            named = self.options.get(letters(name))
            is_in_sql = not option and slots and _takes_rest(slots[0])
            if is_option(word) or (named and equals and not is_in_sql):
                option = named if named and not (equals or named.is_flag) else None
                if named and equals:
                    self.given[named.name] = [Word(value)]
            elif taker := option or next(iter(slots), None):
                self.given.setdefault(taker.name, []).append(word)
                if option:
                    option = option if option.takes(Sequence, Mapping) else None
                elif not (_takes_rest(taker) or (len(slots) == 1 and self._takes_many(taker))):
                    slots.pop(0)
        return option or next(iter(slots), None)

    def _takes_many(self, parameter: Parameter) -> bool:
        return parameter.takes(Sequence, Mapping) or parameter is self.command.others

    def _word(self, parameter: Parameter, typed: str, after: str) -> _Offer:
        """Names and paths, quoted as in a shell."""
        inside = open_quote(typed)
        closing = "" if after.startswith(inside) else inside
        if parameter.takes(Sequence, Mapping):
            typed = Word(typed + inside).split(",")[-1].raw.removesuffix(inside)
        start = Word(typed + inside).text

        def spelled(name: str) -> str:
            if not inside and re.fullmatch(r"\w[\w@./-]*", name):
                return name
            mark = inside or '"'
            return mark + escaped(name, mark) + (closing if inside else mark)

        texts = [spelled(name) for name in self.suggestions.names(parameter, start)]
        if parameter is self.command.others:
            return _Offer(typed, [f"{text}=" for text in texts])
        if Role.VALUE in parameter.roles:
            texts += self.suggestions.variables(typed)
        if Role.PATH in parameter.roles:
            texts += (
                inside + escaped(path, inside) + ("" if path.endswith("/") else closing)
                for path in paths(start)
            )
        return _Offer(typed, _on_one_line(texts))

    def _sql(self, before: str, after: str) -> _Offer:
        """Tables and columns, as SQL identifiers."""
        *earlier, token = _SQL_TOKEN.findall(before + _CURSOR)
        typed = token.removesuffix(_CURSOR)
        if not typed and earlier and re.search(r"\w\Z", before):
            typed = earlier.pop()
        if not re.fullmatch(r'(?!\d)\w*|".*', typed):
            return _Offer()  # It is text, a number, a parameter or a comment.
        is_quoted = typed.startswith('"')
        start = typed[1:].replace('""', '"') if is_quoted else typed
        closing = '"' if is_quoted and after.startswith('"') else ""
        later = _SQL_TOKEN.findall(after.removeprefix(closing))
        texts = self.suggestions.identifiers(start, earlier, later, in_quotes=is_quoted)
        return _Offer(typed, _on_one_line(text.removesuffix(closing) for text in texts))


def _takes_rest(parameter: Parameter) -> bool:
    is_body = parameter.positional and Role.BODY in parameter.roles
    return is_body or Role.FORMULAS in parameter.roles


def _on_one_line(texts: Iterable[str]) -> list[str]:
    return [text for text in dict.fromkeys(texts) if len(text.splitlines()) == 1]
