"""The forms that help shows run, and a mistake is blamed on its cause."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta

import polars as pl
import pytest

from injectlab.arguments import Role
from injectlab.commands.helptext import spelling, usage
from injectlab.commands.parsing import YES, missing, parse
from injectlab.commands.registry import COMMANDS
from injectlab.commands.tokenize import split_line

SQL = "SELECT a FROM t WHERE b=1 AND c > :least"
SAMPLES = {
    str: ("word", "word"),
    int: ("3", 3),
    float: ("0.5", 0.5),
    timedelta: ("7d", timedelta(days=7)),
    datetime: ("2026-03-31T12:00:00", datetime(2026, 3, 31, 12)),
}


def sample(parameter, shown):
    """What to type for a parameter that help shows so, and the value that this means."""
    if Role.BODY in parameter.roles and parameter.positional:
        return SQL, SQL
    if parameter.choices and "|" in shown:
        return str(parameter.choices[-1]), parameter.choices[-1]
    if parameter.takes(Mapping) and ("K=V" in shown or not parameter.takes(Sequence)):
        return "k=optional l=mandatory", {"k": "optional", "l": "mandatory"}
    if parameter.takes(Sequence) and "..." in shown:
        return "one two", ["one", "two"]
    if parameter.choices:
        return str(parameter.choices[0]), parameter.choices[0]
    return next((SAMPLES[kind] for kind in parameter.types if kind in SAMPLES), SAMPLES[str])


@pytest.mark.parametrize("command", COMMANDS.values(), ids=COMMANDS)
def test_every_usage_line_and_option_is_read_as_it_is_shown(command):
    def read(line):
        parsed = parse(command, split_line(line), [YES])
        assert not missing(command, parsed), line
        return parsed.arguments

    line, meant = usage(command, ""), {}
    if others := command.others:
        is_formula = Role.FORMULAS in others.roles
        meant[others.name] = {"x": "a + 1", "y": "b"} if is_formula else {"least": 2, "z": "b c"}
    line = line.replace("NAME = SQL, ...", "x = a + 1, y = b").replace(" [options]", "")
    line = line.replace("[NAME=VALUE ...]", "least=2 z='b c'")
    for shown in re.findall(r"\[?[A-Z_]+\.*\]?", line):
        parameter = command.parameters[shown.strip("[].").lower()]
        typed, meant[parameter.name] = sample(parameter, shown)
        line = line.replace(f" {shown}", f" {typed}", 1)
    assert read(line) == meant

    for parameter in command.parameters.values():
        option, _, shown = spelling(parameter).partition(" ")
        if parameter.is_flag:
            assert read(f"{line} {option.replace('[no-]', '')}")[parameter.name] is True
            assert read(f"{line} {option.replace('[no-]', 'no-')}")[parameter.name] is (
                "[" not in option
            )
        elif not parameter.positional:
            typed, value = sample(parameter, shown)
            assert read(f"{line} {option} {typed}") == meant | {parameter.name: value}


@pytest.fixture
def sh(retail, shell):
    shell("%project retail\nlimit = 2\nframe = pl.DataFrame({'a': [1]})")
    return shell


@pytest.mark.parametrize(
    ("line", "ids"),
    [
        ("WHERE price > :least least=2", [3, 1]),
        ("WHERE price > :least least=limit", [3, 1]),
        ("WHERE price > :a AND qty < :b a=2 b=2", [1]),
        ("WHERE price > :qty AND qty=1 qty=2", [1]),
        ("WHERE qty=:qty qty=10 --project retail", [2]),
        ("WHERE :word = 'a b' AND id=2 word='a b'", [2]),
        ("WHERE id = ANY(:ids) ids=[1, 2]", [1, 2]),
        ("WHERE id=1", [1]),
    ],
)
def test_a_query_takes_its_parameters_after_the_sql(sh, line, ids):
    assert sh(f"%query SELECT id FROM sales {line}").collect()["id"].to_list() == ids


@pytest.mark.parametrize(
    ("formulas", "values"),
    [
        ('net="price * qty"', [5.0, 4.0, 10.0]),
        ('net = "price * qty"', [5.0, 4.0, 10.0]),
        ('two="qty * 2" net="two + 1"', [5, 3, 21]),
        ('"price * qty" = 7, net="price * qty"', [7, 7, 7]),
        ('"net"="qty"', [2, 1, 10]),
        ("net='price'", ["price"] * 3),
    ],
)
def test_a_formula_may_be_quoted_but_a_column_wins(sh, formulas, values):
    assert sh(f"%derive sales {formulas}\n%to_pandas sales")["net"].tolist() == values


def test_a_mistyped_column_in_quotes_is_still_a_column(sh):
    assert "Unit Prise" in sh.fails('%derive sales net = "Unit Prise"')
    assert "not one SQL expression" not in sh.out


@pytest.mark.parametrize("default", ["least=2", "least=1.5", "least=limit", '{"least": 2}'])
def test_a_template_keeps_the_type_of_its_default(sh, default):
    sh(f"%add_report big SELECT id FROM sales WHERE price > :least --parameters {default}")
    assert sh("%report big").collect()["id"].to_list() == [3, 1]


def test_a_default_in_quotes_stays_text(sh, cli):
    sh("%add_report r SELECT :a AS a, :b AS b, :c AS c --parameters a='15' b=007,c=15")
    assert sh("%report r").collect().row(0) == ("15", "007", 15)
    cli("add-report", "s", "SELECT :a AS a", "--parameters", "a=15", "-p", "retail")
    assert sh("%report s").collect().item() == 15


def test_a_column_is_described_by_a_mapping(sh):
    sh('%describe_table sales --columns price={"unit": "EUR", "format": ",.2f"} qty=12')
    listed = sh("%columns sales")
    assert listed["unit"].to_list() == [None, "EUR", None]
    assert listed["description"].to_list() == [None, None, "12"]


def test_a_condition_may_begin_with_an_options_name(sh):
    sh("f = pl.DataFrame({'name': ['a', 'b']})\n%load_table t f\n%add_dataset d t name='b'")
    assert sh("%to_pandas d")["name"].tolist() == ["b"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("%load_table t my orders.csv", 'DATA has spaces, so it needs quotes: "my orders.csv".'),
        ("%load_table t not here yet.csv --key id", '"not here yet.csv"'),
        ("%add_columns sales my orders.csv id", '"my orders.csv"'),
        ("%export_table sales new file.csv", '"new file.csv"'),
        ("%create_package p --message First version", 'needs quotes: "First version".'),
        ("%create_package p --message Adds sales", '"Adds sales"'),
        ("%describe_table sales All our sales", '"All our sales"'),
        ("%yank core@1 wrong prices", '"wrong prices"'),
        ("%realm my lab", "quotes"),
        ("%load_table t frame apend", "mode must be"),
        ("%load_table t orders.csv apend", "mode must be"),
        (
            "%load_table t frme",
            'No variable "frme" in this notebook. Did you mean "frame"? No file',
        ),
        ("%add_columns sales frme id", 'Did you mean "frame"?'),
        ("%load_table t frame.head()", "Assign it to a variable"),
        ("%load_table t frame.csv", 'Error: No file "frame.csv"'),
        ("%add_report r SELECT * FROM sales --x id", "chart"),
    ],
)
def test_a_mistake_is_blamed_on_its_cause(sh, tmp_path, line, advice):
    pl.DataFrame({"id": [1]}).write_csv(tmp_path / "my orders.csv")
    assert advice in re.sub(r"\x1b\[\d+m", "", sh.fails(line))


def test_words_after_a_whole_value_keep_their_meaning(sh, tmp_path):
    sh("%create_package p --message 'First' sales\n%create_package --message Second q")
    assert sh("%package p").table_names == ["sales"]
    sh("%export_table sales out csv")
    assert pl.read_csv(tmp_path / "out").height == 3


def test_refresh_is_advised_only_when_it_would_do_something(team, retail, shell, sales):
    retail.load_table("sales", sales.head(1))
    shell("%project team")
    assert "outdated" in shell.out and "%refresh" not in shell.out
    retail.create_package("core")
    shell("%project team")
    assert "%refresh" in shell.out
    shell("%delete_package core --force --yes\n%project team")
    assert "deleted" in shell.out and "%refresh" not in shell.out
