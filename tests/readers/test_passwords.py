import json
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from injectlab import InjectlabError, InputError, Realm
from injectlab.passwords import has_password, masked, with_escaped_password, without_password
from tests.support.snapshots import unchanged

PIECES = [*"@:/?&=#;,[] \n'\"\\", "2024", "word=", "x=", "://", "é", "hush"]
PASSWORDS = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda p: f"{''.join(p)}hush")
PLACES = ["db/shop", "db:5432", "[::1]:5432/shop", "a:1,b:2/shop?sslmode=require", "db/s?user=a@b"]

# None of these can be connected to.
LOCATIONS = [
    "mysql://ana:p@hush?word=1@db/shop",
    "mysql://ana:2024?word=hush hush@db/shop",
    "mysql://db/shop?Password=a&word=hush",
    "jdbc:sqlserver://db;user=ana;password=hush",
    "host=db password='a hush' dbname=shop",
    "Driver={x};Server=db;PWD=hush",
    "postgresql:/ana:hush@db/shop",
    "ana:hush@db:5432/shop",
    "mysql://db/shop?pass%77ord=hush",
]


@settings(max_examples=400)
@given(PASSWORDS, st.sampled_from(["ana", "ana@corp", ""]), st.sampled_from(PLACES))
@example("2024?word=hush", "ana", "db/shop")
@example("2024/x?user=hush", "ana", "db/shop")
def test_a_password_before_the_host_may_hold_anything(password, user, place):
    uri = f"postgresql://{user}:{password}@{place}"
    assert without_password(uri) == f"postgresql://{user}@{place}"
    assert unquote(urlsplit(with_escaped_password(uri)).password) == password
    assert has_password([{"data": uri}])
    assert "hush" not in masked(f'No file "{uri}". Try again.')


@settings(max_examples=200)
@given(PASSWORDS, st.sampled_from(["", "&sslmode=require"]))
def test_a_password_in_the_query_may_hold_anything(password, rest):
    uri = f"postgresql://db:5432/shop?user=ana@corp&password={password}{rest}"
    assert without_password(uri) == f"postgresql://db:5432/shop?user=ana@corp{rest}"
    assert parse_qs(urlsplit(with_escaped_password(uri)).query)["password"] == [password]


@pytest.mark.parametrize(
    "text",
    [
        "postgresql://ana@db:5432/shop?sslrootcert=/home/ana@corp/root.crt",
        "postgresql://[::1]:5432/shop?user=ana@corp",
        "postgresql://db:5432/shop cannot be read. Use core@1.",
        "sqlite:///C:/data/a@b.db",
        "SELECT * FROM users WHERE password IS NULL AND id = 1",
        "s3://bucket/prefix is out of reach: ask root@lab.",
    ],
)
def test_text_without_a_password_is_left_alone(text):
    assert masked(text) == text
    assert not has_password(text.partition(" cannot")[0])


@pytest.mark.parametrize("location", LOCATIONS)
def test_no_command_quotes_or_stores_a_password(realm, retail, cli, tmp_path, location):
    call = {"method": "load_table", "name": "t", "data": location}
    mapper = {"sql": "SELECT :uri FROM input", "parameters": {"uri": location}}
    attempts = [
        lambda: retail.load_table("t", location),
        lambda: retail.load_table("t", Path(location)),
        lambda: retail.add_source("s", location),
        lambda: retail.set_output_stage(location),
        lambda: retail.inject("core", path=location),
        lambda: retail.run_script([call]),
    ]
    stores = [
        lambda: retail.save_script("s", [call], share=True),
        lambda: retail.save_script("s", [{"method": "run_script", "calls": json.dumps([call])}]),
        lambda: retail.schedule("s", "create_package", cron="0 0 * * *", message=location),
        lambda: retail.add_components({"mapper": {"m": mapper}}),
    ]
    for attempt in attempts + stores:
        with unchanged(realm), pytest.raises(InjectlabError) as caught:
            attempt()
        assert "hush" not in repr(caught.value)
        assert attempt in attempts or "none is ever stored" in str(caught.value)
    code, out, err = cli("tables", "-p", "retail", location)
    assert code and "hush" not in out + err


def test_a_hub_cannot_be_given_its_keys_in_its_url(tmp_path):
    with pytest.raises(InputError, match="AWS_") as caught:
        Realm(tmp_path / "realm", hub="s3://key:hush@bucket/lab")
    assert "hush" not in str(caught.value)
