"""The first help that a newcomer sees: the everyday commands, and topics for the rest."""

import textwrap
from collections.abc import Callable

from injectlab.api.topics import Topic
from injectlab.commands.registry import COMMANDS
from injectlab.errors import not_found

SCREEN_WIDTH = 80

# Each example is valid both as a magic and in a shell, and they run in this order.
EVERYDAY = {
    "project": ("retail", "Open a project, or create it"),
    "load_table": ("sales sales.csv --key id", "Load a file or a frame"),
    "tables": ("", "List the project's tables"),
    "columns": ("sales", "List a table's columns"),
    "query": ('"SELECT sum(qty) FROM sales"', "Run SQL on the tables"),
    "derive": ('sales net="price * qty"', "Add a column from a formula"),
    "add_columns": ("sales scores.csv id", "Add columns made elsewhere"),
    "describe_table": ('sales "All orders"', "Say what a table holds"),
    "create_package": ("core sales", "Publish tables as a package"),
    "packages": ("", "List the packages you may use"),
    "search": ("price", "Find tables and columns"),
    "inject": ("core --project forecast", "Use a package in another project"),
    "deps": ("--project forecast", "List what a project depends on"),
    "refresh": ("--project forecast", "Move to the latest versions"),
    "consumers": ("core", "List who uses a package"),
    "export_table": ("sales sales.xlsx", "Write a table to a file"),
    "drop_table": ("sales", "Delete a table; asks for --yes"),
}
TOPICS = {topic.name.lower(): topic for topic in Topic}

Spell = Callable[[str], str]
"""Gives a command's name as one front end writes it."""


def everyday_commands(spell: Spell) -> str:
    """A line for each everyday command, with an example."""
    return "\n".join(
        f"  {f'{spell(name)} {example}':<42} {purpose}"
        for name, (example, purpose) in EVERYDAY.items()
    )


def topic_names(prefix: str) -> str:
    """How to find the other commands. `prefix` is what the user types before a topic."""
    return textwrap.fill(f"By topic: {prefix} TOPIC ({', '.join(TOPICS)})", SCREEN_WIDTH)


def topic_commands(name: str, spell: Spell) -> str:
    """A topic's title, and a line for each of its commands."""
    if (topic := TOPICS.get(name.lower())) is None:
        hint = f"The topics are {', '.join(TOPICS)}."
        raise not_found("topic", name, TOPICS, where="the help", next_step=hint)
    lines = [f"  {spell(c.name):<23} {c.summary}" for c in COMMANDS.values() if c.topic is topic]
    return "\n".join([f"{topic.value}:", *lines])
