import shlex
from contextlib import suppress

from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab import InputError
from injectlab.commands.parsing import parse
from injectlab.commands.registry import COMMANDS
from injectlab.commands.tokenize import split_formulas, split_line
from injectlab.tables.columns import quote

PIECES = ["a", "1", " ", " ", "'", '"', "\\", "--", "=", ",", "[", "{", "#", "--key", "--no-", "-y"]


@settings(max_examples=600)
@given(st.sampled_from(sorted(COMMANDS)), st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_line_is_parsed_or_refused(name, line):
    command = COMMANDS[name]
    with suppress(InputError):
        arguments = parse(command, split_line(line), []).arguments
        assert command.others or arguments.keys() <= command.parameters.keys()


@settings(max_examples=200)
@given(st.text(st.sampled_from("ab -=,#'\"\\[{<\n"), min_size=1))
def test_quoted_text_arrives_as_it_is(text):
    quoted = "'" + text.replace("'", "'\"'\"'") + "'"
    assert shlex.split(quoted) == [text]
    parsed = parse(COMMANDS["create_package"], split_line(f"p --message {quoted}"), [])
    assert parsed.arguments == {"name": "p", "message": text}


@given(
    st.dictionaries(
        st.text(st.sampled_from('a ,="\n'), max_size=4),
        st.sampled_from(["a = 1", "f(a, b = 2)", "', x = 1'", '"y, z=" + 1', "a AND\nb = 2"]),
    ),
    st.sampled_from([", ", "\n", ";\n"]),
)
def test_formulas_split_only_between_them(formulas, separator):
    text = separator.join(f"{quote(name)} = {sql}" for name, sql in formulas.items())
    assert split_formulas(text) == formulas


def test_a_mapping_takes_all_its_pairs_whatever_they_are_called():
    line = "orders name=String price=Decimal(10,2) --key name"
    arguments = parse(COMMANDS["define_dataset"], split_line(line), []).arguments
    assert arguments["columns"] == {"name": "String", "price": "Decimal(10,2)"}
