"""Deciding whether double quotes around a whole formula or condition name a column.

`x = "Unit Price"` reads a column, and `net="price * qty"` quotes a formula. Only the table's
columns tell the two apart, and a column always wins.
"""

from collections.abc import Callable, Collection

from injectlab.arguments import Role
from injectlab.commands.parsing import Parsed
from injectlab.commands.registry import Command
from injectlab.commands.tokenize import Word
from injectlab.errors import InputError
from injectlab.tables.columns import quote
from injectlab.tables.sql import outline_expression


def resolve_quotes(
    command: Command, parsed: Parsed, columns_of: Callable[[str], Collection[str]]
) -> None:
    """Correct the body in `parsed.arguments`. `columns_of` is asked only in a case of doubt."""
    arguments, body = parsed.arguments, command.body
    if not (body and body.name in arguments and "table" in arguments):
        return
    if Role.FORMULAS in body.roles:
        formulas = arguments[body.name]
        for name, sql in formulas.items():
            if sql.startswith('"') and Word(sql).is_one_string:
                is_column = sql in map(quote, [*columns_of(arguments["table"]), *formulas])
                if not is_column and _is_expression(Word(sql).text):
                    formulas[name] = Word(sql).text
    elif parsed.quoted_body and parsed.quoted_body in map(quote, columns_of(arguments["table"])):
        arguments[body.name] = parsed.quoted_body


def _is_expression(text: str) -> bool:
    try:
        outline_expression(text)
    except InputError:
        return False
    return True
