"""The `Examples:` in the commands' docstrings run, and print what they say."""

import doctest
import inspect

import polars as pl
import pytest

from injectlab.commands.overview import EVERYDAY
from injectlab.commands.registry import COMMANDS, REALM_COMMANDS

FUNCTIONS = {c.function: c.name for c in (*COMMANDS.values(), *REALM_COMMANDS.values())}
WITH_EXAMPLES = {f: name for f, name in FUNCTIONS.items() if ">>>" in inspect.getdoc(f)}


@pytest.fixture
def lab(realm, tmp_path, monkeypatch):
    """The realm that every example starts from."""
    monkeypatch.chdir(tmp_path)
    retail = realm.project("retail", create=True)
    sales = pl.DataFrame({"id": [1, 2, 3], "price": [2.5, 4.0, 1.0], "qty": [2, 1, 10]})
    retail.load_table("sales", sales, key="id")
    retail.create_package("retail_core")
    return {"realm": realm, "retail": retail, "forecast": realm.project("forecast", create=True)}


@pytest.mark.parametrize("function", WITH_EXAMPLES, ids=WITH_EXAMPLES.values())
def test_a_docstrings_examples_run(function, lab):
    test = doctest.DocTestParser().get_doctest(
        inspect.getdoc(function), {"pl": pl, **lab}, function.__name__, None, 0
    )
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    report = []
    assert not runner.run(test, out=report.append).failed, "".join(report)


def test_every_everyday_command_has_an_example():
    assert EVERYDAY.keys() - set(WITH_EXAMPLES.values()) == set()


def test_every_command_says_what_it_returns():
    commands = (*COMMANDS.values(), *REALM_COMMANDS.values())
    assert [command.name for command in commands if not command.documentation.returns] == []
