"""The reference page, docs/commands.md."""

import inspect
from collections import defaultdict

from injectlab.commands.helptext import explanations, usage
from injectlab.commands.registry import COMMANDS, Command

_INTRODUCTION = """\
# Commands

<!-- Made by `make generate`. -->

Each command is a method, a [magic and a CLI command](magics.md), and a
[script's method](scripts.md). Every expected failure is an `injectlab.InjectlabError`."""


def page() -> str:
    topics: dict[str, list[Command]] = defaultdict(list)
    for command in COMMANDS.values():
        topics[command.topic.value].append(command)
    index = [
        f"- **{topic}**: " + ", ".join(f"[{c.name}](#{c.name})" for c in commands)
        for topic, commands in topics.items()
    ]
    sections = [
        part
        for topic, commands in topics.items()
        for part in (f"## {topic}", *map(_entry, commands))
    ]
    return "\n\n".join([_INTRODUCTION, "\n".join(index), *sections]) + "\n"


def _entry(command: Command) -> str:
    forms = filter(None, [command, command.wider])
    spellings = "\n".join([*map(_call, forms), usage(command, f"%{command.name}")])
    options = "\n".join(f"- `{name}`: {text}" for name, text in explanations(command).items())
    parts = [f"### {command.name}", command.summary, f"```text\n{spellings}\n```"]
    return "\n\n".join(filter(None, [*parts, command.documentation[0], options]))


def _call(command: Command) -> str:
    signature = inspect.signature(command.function)
    bare = [p.replace(annotation=p.empty) for p in list(signature.parameters.values())[1:]]
    owner = "Realm" if command.scope == "class" else command.scope
    return f"{owner}.{command.name}{inspect.Signature(bare)}"
