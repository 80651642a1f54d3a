"""A command's help, as `%name?` and `injectlab name --help` show it."""

import textwrap
from collections.abc import Mapping, Sequence

from injectlab.arguments import Role
from injectlab.commands.registry import Command, Parameter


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
    lines = command.documentation[1]
    found = {}
    for parameter in command.parameters.values():
        has_default = not (parameter.required or parameter.is_flag or parameter.default is None)
        default = f" Default: {parameter.default}." if has_default else ""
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
    lines = [
        f"  {name}\n{textwrap.indent(textwrap.fill(text, 86), ' ' * 6)}"
        for name, text in (explanations(command) | others).items()
    ]
    paragraphs = [command.summary, usage(command, prefix), command.documentation[0]]
    return "\n\n".join(filter(None, [*paragraphs, "\n".join(lines)]))
