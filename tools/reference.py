"""The reference page, docs/commands.md."""

import inspect
from collections import defaultdict

from injectlab.commands.helptext import explanations, usage
from injectlab.commands.registry import COMMANDS, Command

_INTRODUCTION = """\
# Commands

<!-- Made by `make generate`. -->

Each command is a method, a [magic and a CLI command](magics.md), and a
[script's method](scripts.md). Every expected failure is an `injectlab.InjectlabError`.

The examples use a `realm` with two projects. `retail` has published its table `sales` (`id`,
`price`, `qty`) as the package `retail_core`, and `forecast` is empty. `pl` is Polars."""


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
    docs = command.documentation
    raises = "\n".join(f"- `{error}`: {text}" for error, text in docs.raises)
    parts += [
        docs.description,
        options,
        docs.returns and f"**Returns:** {docs.returns}",
        raises and f"**Raises:**\n\n{raises}",
        docs.examples and f"**Examples:**\n\n```pycon\n{docs.examples}\n```",
    ]
    return "\n\n".join(filter(None, parts))


def _call(command: Command) -> str:
    signature = inspect.signature(command.function)
    bare = [p.replace(annotation=p.empty) for p in list(signature.parameters.values())[1:]]
    owner = "Realm" if command.scope == "class" else command.scope
    return f"{owner}.{command.name}{inspect.Signature(bare)}"
