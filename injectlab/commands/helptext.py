"""A command's help, as `%name?` and `injectlab name --help` show it."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence

from injectlab.arguments import Role
from injectlab.commands.registry import Command, Parameter
from injectlab.commands.values import as_typed


def usage(command: Command, prefix: str) -> str:
    """`%inject REF [TABLES...] [options]`."""
    words = [prefix]
    for parameter in command.parameters.values():
        if parameter.positional:
            word = parameter.name.upper() + ("..." if parameter.takes(Sequence) else "")
            words.append(word if parameter.required else f"[{word}]")
    if others := command.others:
        words.append("NAME = SQL, ..." if Role.FORMULAS in others.roles else "[NAME=VALUE ...]")
    if any(not parameter.positional for parameter in command.parameters.values()):
        words.append("[options]")
    needs_yes = command.destructive and not command.may_break
    return " ".join([*words, "--yes"] if needs_yes else words)


def spelling(parameter: Parameter) -> str:
    """How a parameter is written in a magic or on the command line."""
    if parameter.positional and parameter.required:
        return parameter.name.upper()
    if parameter.is_flag:
        negation = "" if parameter.default is False else "[no-]"
        return f"--{negation}{parameter.option[2:]}"
    value = "K=V" if parameter.takes(Mapping) else parameter.name.upper()
    value = "|".join(map(str, parameter.choices)) or value
    return f"{parameter.option} {value}{'...' if parameter.takes(Sequence, Mapping) else ''}"


def explanations(command: Command) -> dict[str, str]:
    """A line on each parameter, by its spelling."""
    lines = command.documentation.parameters
    found = {}
    for parameter in command.parameters.values():
        has_default = not (parameter.required or parameter.is_flag or parameter.default is None)
        default = f" Default: {as_typed(parameter.default)}." if has_default else ""
        found[spelling(parameter)] = lines.get(parameter.name, "") + default
    if command.others:
        found["NAME=..."] = lines.get(command.others.name, "")
    if command.may_break:
        found["--yes"] = "Go ahead even if it breaks something. Without it, only say what would."
    elif command.destructive:
        found["--yes"] = "Go ahead. Without it, only say what would happen."
    return found


def help_text(command: Command, prefix: str, common: Mapping[str, str]) -> str:
    own = {parameter.option for parameter in command.parameters.values()}
    others = {name: text for name, text in common.items() if own.isdisjoint(name.split())}
    docs = command.documentation
    paragraphs = [
        command.summary,
        usage(command, prefix),
        docs.description,
        _definitions((explanations(command) | others).items()),
        docs.returns and f"Returns:\n{_wrapped(docs.returns, 2)}",
        f"Raises:\n{_definitions(docs.raises)}" if docs.raises else "",
        docs.examples and f"Examples, in Python:\n{textwrap.indent(docs.examples, '  ')}",
    ]
    return "\n\n".join(filter(None, paragraphs))


def _definitions(terms: Iterable[tuple[str, str]]) -> str:
    return "\n".join(f"  {term}\n{_wrapped(text, 6)}" for term, text in terms)


def _wrapped(text: str, indent: int) -> str:
    return textwrap.indent(textwrap.fill(text, 86), " " * indent)
