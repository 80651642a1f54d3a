"""The list of commands. Magics, the CLI, scripts, handlers, help and completion are made from it.

A command is described once: by its function's signature and docstring.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from textwrap import dedent
from types import NoneType
from typing import Any, Literal, Unpack, get_args, get_origin

from injectlab.api.binding import Method
from injectlab.api.project_methods import ProjectMethods
from injectlab.api.realm_methods import RealmMethods
from injectlab.api.topics import Topic
from injectlab.arguments import Role
from injectlab.errors import InputError, not_found
from injectlab.realm import Realm
from injectlab.validation import members_of
from injectlab.wording import quoted

REQUIRED = inspect.Parameter.empty

PROSE = ("message", "description", "label", "reason")
"""Parameters that take a sentence. No positional word follows one, as it could be a part of it."""

# Where a front end's default is not Python's.
_DEFAULTS = {"project": {"create": True}}


@dataclass(frozen=True)
class Parameter:
    """One parameter. `types` are the members of its annotation, except None."""

    name: str
    types: tuple[Any, ...]
    roles: frozenset[Role] = frozenset()
    default: Any = None
    positional: bool = False

    @classmethod
    def of(cls, name: str, annotation: Any, default: Any, positional: bool = False) -> "Parameter":
        members = [member for member in members_of(annotation) if member is not NoneType]
        roles = frozenset(member for member in members if isinstance(member, Role))
        return cls(name, tuple(m for m in members if m not in roles), roles, default, positional)

    @property
    def required(self) -> bool:
        return self.default is REQUIRED

    @property
    def option(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def is_flag(self) -> bool:
        return self.types == (bool,)

    @property
    def choices(self) -> tuple[Any, ...]:
        return tuple(v for t in self.types if get_origin(t) is Literal for v in get_args(t))

    def takes(self, *containers: type) -> bool:
        """Whether it accepts a generic of one of these abstract types, such as `Mapping`."""
        origins = (get_origin(member) for member in self.types)
        return any(isinstance(o, type) and issubclass(o, containers) for o in origins)


@dataclass(frozen=True)
class Documentation:
    """The sections of a command's docstring that follow its summary."""

    description: str
    parameters: Mapping[str, str]
    returns: str
    raises: list[tuple[str, str]]
    examples: str


@dataclass(frozen=True)
class Command:
    """A public method of `Realm` or `Project`, or a class method of `Realm`.

    Attributes:
        load: Imports the command's function, which is put off until it is needed.
        wider: The realm's command of the same name, which acts on all projects.
    """

    name: str
    scope: Literal["realm", "project", "class"]
    load: Callable[[], Callable[..., Any]]
    topic: Topic
    wider: "Command | None" = None

    @cached_property
    def function(self) -> Callable[..., Any]:
        return self.load()

    @property
    def destructive(self) -> bool:
        return getattr(self.function, "destructive", False)

    @property
    def may_break(self) -> bool:
        return getattr(self.function, "may_break", False)

    @cached_property
    def parameters(self) -> Mapping[str, Parameter]:
        """The named parameters. The required ones and the first optional one are positional."""
        found: dict[str, Parameter] = {}
        is_open = True
        for given in self._signature:
            if given.kind is not given.VAR_KEYWORD:
                default = _DEFAULTS.get(self.name, {}).get(given.name, given.default)
                positional = is_open and given.kind is not given.KEYWORD_ONLY
                positional &= given.annotation is not bool
                found[given.name] = Parameter.of(given.name, given.annotation, default, positional)
                is_open &= default is REQUIRED and given.name not in PROSE
            elif self._options:
                hints = inspect.get_annotations(self._options, eval_str=True)
                found |= {name: Parameter.of(name, hint, None) for name, hint in hints.items()}
        for name, parameter in self.wider.parameters.items() if self.wider else ():
            found.setdefault(name, replace(parameter, positional=False))
        return found

    def needs_realm(self, arguments: Mapping[str, Any]) -> bool:
        """Whether only the wider command takes these arguments."""
        own = {parameter.name for parameter in self._signature}
        return self.wider is not None and not own.issuperset(arguments)

    @cached_property
    def others(self) -> Parameter | None:
        """Its `**keywords` parameter, if it takes keyword arguments of any name."""
        for given in self._signature:
            if given.kind is given.VAR_KEYWORD and not self._options:
                return Parameter.of(given.name, given.annotation, None)
        return None

    @property
    def body(self) -> Parameter | None:
        """The parameter that a cell's body fills."""
        candidates = filter(None, [*self.parameters.values(), self.others])
        return next((p for p in candidates if p.roles & {Role.BODY, Role.FORMULAS}), None)

    @property
    def summary(self) -> str:
        return (inspect.getdoc(self.function) or "").partition("\n")[0]

    @cached_property
    def documentation(self) -> Documentation:
        from docstring_parser import google

        text, _, examples = (inspect.getdoc(self.function) or "").partition("\nExamples:\n")
        own = google.parse(text)
        options = google.parse(inspect.getdoc(self._options)).params if self._options else []
        description = own.long_description or ""
        lines = {p.arg_name: _one_line(p.description) for p in own.params + options}
        if self.wider and self.wider.summary != self.summary:
            wider = f"With no project, on the whole realm: {self.wider.summary}"
            description = f"{description}\n\n{wider}".strip()
            lines = {**self.wider.documentation.parameters, **lines}
        # Read as plain text: the parser would take the words before a colon for a type.
        returns = re.search(r"^Returns:\n((?: .*\n?)+)", text, re.MULTILINE)
        raises = [(str(error.type_name), _one_line(error.description)) for error in own.raises]
        return Documentation(
            description, lines, _one_line(returns and returns[1]), raises, dedent(examples).strip()
        )

    def call(self, target: object, arguments: Mapping[str, Any]) -> Any:
        """Keyword arguments of any name come as a mapping, under the name of `others`."""
        keywords: dict[str, Any] = _DEFAULTS.get(self.name, {}) | dict(arguments)
        leading = [keywords.pop(p.name) for p in self._signature if p.kind is p.POSITIONAL_ONLY]
        others = keywords.pop(self.others.name, {}) if self.others else {}
        if taken := others.keys() & keywords.keys():
            raise InputError(f"{quoted(taken)} is a word of {self.name} itself. Use another name.")
        return getattr(target, self.name)(*leading, **keywords, **others)

    @cached_property
    def _signature(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def _options(self) -> type | None:
        """The TypedDict in `**options: Unpack[...]`."""
        unpacked = [p.annotation for p in self._signature if get_origin(p.annotation) is Unpack]
        return get_args(unpacked[0])[0] if unpacked else None


def find_command(name: str) -> Command:
    """The command that `create_package`, `create-package` or `CreatePackage` names."""
    if command := _BY_LETTERS.get(letters(name)):
        return command
    hint = "injectlab topics lists them."
    raise not_found("command", name, COMMANDS, where="injectlab", next_step=hint)


def letters(name: str) -> str:
    """A name without case, dashes and underscores, so that all its spellings are equal."""
    return name.replace("_", "").replace("-", "").casefold()


def _one_line(text: str | None) -> str:
    return " ".join((text or "").split())


def _commands(methods: type, scope: Literal["realm", "project"]) -> Iterator[Command]:
    for method in vars(methods).values():
        if isinstance(method, Method):
            yield Command(method.name, scope, partial(getattr, method, "function"), method.topic)


_OF_REALM = [
    Command("project", "realm", lambda: Realm.project, Topic.PROJECTS),
    Command("init", "class", lambda: vars(Realm)["init"].__func__, Topic.LABS),
    Command("restore", "class", lambda: vars(Realm)["restore"].__func__, Topic.MAINTENANCE),
    *_commands(RealmMethods, "realm"),
]
REALM_COMMANDS = {command.name: command for command in _OF_REALM}
# Where both have a command of one name, the project's stands for both.
_OF_PROJECT = [
    replace(command, wider=REALM_COMMANDS.get(command.name))
    for command in _commands(ProjectMethods, "project")
]
COMMANDS = {c.name: c for topic in Topic for c in (*_OF_REALM, *_OF_PROJECT) if c.topic is topic}
_BY_LETTERS = {letters(name): command for name, command in COMMANDS.items()}
