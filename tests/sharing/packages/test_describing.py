import io
import zipfile
from html.parser import HTMLParser

import polars as pl
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from injectlab import InputError, Realm
from injectlab.safe_markdown import to_html

README = "# Tills\n\nOne row per *receipt*, from the Zanzibar shops.\n"


@pytest.fixture
def described(realm, retail):
    realm.describe_package("core", "Till data.", readme=README, licence="ODbL", contact="ana@lab")


def test_a_description_is_live_and_makes_no_version(realm, retail, team, described):
    package = realm.package("core@1")
    assert (package.description, package.readme) == ("Till data.", README)
    assert (package.licence, package.contact) == ("ODbL", "ana@lab")
    assert (package.status, retail.create_package("core").version) == ("online", 1)
    assert realm.packages()["description"].to_list() == ["Till data."]
    assert "<em>receipt</em>" in package._repr_mimebundle_()["text/html"]
    assert "Licence: ODbL" in repr(package) and "Zanzibar" in repr(package)


def test_what_is_omitted_stays_and_an_empty_text_removes(realm, described, tmp_path):
    realm.describe_package("core", contact="", readme="")
    package = realm.package("core")
    assert (package.licence, package.contact, package.readme) == ("ODbL", None, None)
    assert holders(tmp_path / "realm/hub", "Zanzibar") == []


@pytest.mark.parametrize("word", ["till", "zanzibar", "odbl", "ana@lab"])
def test_every_text_is_searched(realm, described, word):
    found = realm.search(word).select("kind", "package", "description")
    assert found.rows() == [("package", "core", "Till data.")]


def holders(folder, text):
    return [p for p in folder.rglob("*") if p.is_file() and text.encode() in p.read_bytes()]


def test_a_readme_is_stored_once_however_often_the_state_changes(
    realm, retail, described, sales, tmp_path
):
    for rows in (1, 2):
        retail.load_table("sales", sales.head(rows), mode="replace")
        retail.create_package("core")
    realm.describe_package("core", readme=README)
    assert len(holders(tmp_path / "realm", "Zanzibar")) == 2  # In the project and on the hub.


def test_a_successor_gets_nothing_of_it(realm, retail, team, described, tmp_path):
    realm.deprecate("core", "Wrong tills")
    realm.delete_package("core", force=True)
    retail.create_package("core")
    for package in (realm.package("core"), realm.package("core@1")):
        assert (package.description, package.readme, package.deprecated) == (None, None, None)
    states = (tmp_path / "realm/hub/packages/core/state").glob("[0-9]*")
    assert "ill" not in max(states, key=lambda path: int(path.name)).read_text()
    assert realm.doctor(dry_run=True).ok


def test_it_outlasts_a_rebuild_and_a_restore(realm, retail, described, sales, tmp_path):
    retail.rebuild()
    retail.load_table("sales", sales)
    retail.create_package("core", ["sales"])
    realm.backup(tmp_path / "backup")
    Realm.restore(tmp_path / "backup", tmp_path / "restored")
    assert Realm(tmp_path / "restored").package("core").readme == README


@pytest.mark.parametrize(
    ("name", "texts", "message"),
    [
        ("core", {"readme": "x" * 100_001}, "limit is 100,000"),
        ("core", {"licence": "x" * 501}, "limit is 500"),
        ("core", {"readme": "\udc80"}, "not valid Unicode"),
        ("core", {}, "Give a description"),
        ("core@1", {"licence": "MIT"}, "all versions"),
    ],
)
def test_bad_input_changes_nothing(realm, described, name, texts, message):
    with pytest.raises(InputError, match=message):
        realm.describe_package(name, **texts)
    assert (realm.package("core").licence, realm.package("core").readme) == ("ODbL", README)


class Elements(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.found = []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.found.append((tag, dict(attrs)))


PIECES = [
    *("<script>x</script>", "<img src=x onerror=x>", "<style>", "<!--", "![a]", "[a]", "[a]: "),
    *("(javascript:x)", "(JaVa&#x73;cript:x)", "(data:image/png;base64,AA)", "(/logout)", "()"),
    *("(//example.org)", '(https://example.org/"x=" "t")', "<vbscript:x>", "https://example.org"),
    *("[", "]", "\n", "\n\n", '```"><b ', "`", "*", "|a|\n|:-|\n", " "),
]
TEXT_TAGS = {"div", "p", "a", "em", "strong", "code", "pre", "ul", "li", "hr", "br", "table"}


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join))
@example("\n\n".join(f"{start}{piece}" for start in ("", "[a]", "![a]") for piece in PIECES))
def test_a_readme_runs_nothing_and_fetches_nothing(text):
    for tag, attributes in Elements(to_html(text)).found:
        assert tag in TEXT_TAGS | {"thead", "tbody", "tr", "th", "td"}
        assert attributes.keys() <= {"class", "href", "target", "rel", "style"}
        assert attributes.get("href", "https://").startswith("https://")
        assert attributes.get("style") in (None, "text-align:left")


def test_an_image_becomes_a_link_and_a_badge_keeps_its_own():
    html = to_html("![plot](https://a.org/p.png) [![ci](https://b.org/b.svg)](https://c.org)")
    links = [attributes["href"] for tag, attributes in Elements(html).found if tag == "a"]
    assert links == ["https://a.org/p.png", "https://c.org"]
    assert "[image: plot]" in html


def test_a_deprecation_is_told_everywhere_and_stops_nothing(realm, retail, team, sales, notices):
    outcome = realm.deprecate("core", "Tills changed", use="core2")
    assert outcome.notes == ['There is no package "core2" yet.']
    why = 'Tills changed. Use "core2" instead.'
    realm.project("team")
    realm.project("late", create=True).inject("core")
    assert notices == [f'Package "core" is deprecated: {why}'] * 2
    assert team.deps().select("status", "changed", "deprecated").rows() == [("online", False, why)]
    assert realm.packages().select("status", "deprecated").rows() == [("online", why)]
    retail.load_table("sales", sales.head(1), mode="replace")
    retail.create_package("core")
    team.refresh()
    assert (team["sales"].collect().height, realm.package("core").deprecated) == (1, why)

    realm.undeprecate("core")
    notices.clear()
    assert realm.project("team").deps()["deprecated"].to_list() == [None]
    assert notices == []


def test_magics_and_the_command_line(realm, retail, shell, cli, monkeypatch):
    shell('%%describe_package core "Till data." --licence MIT\n# $HOME {x}\n\nSee *this*.')
    assert "<h1>$HOME {x}</h1>" in shell.shown("%package core")["text/html"]
    shell('%deprecate core "Tills changed" --use core2')
    monkeypatch.setattr("sys.stdin", io.StringIO(README))
    assert cli("describe-package", "core", "--contact", "ana@lab", "--readme", "-")[0] == 0
    out = cli("package", "core")[1]
    assert all(
        text in out for text in ("Till data.", "MIT", "ana@lab", README, "Deprecated: Tills")
    )
    assert cli("undeprecate", "core")[0] == 0
    assert realm.package("core").deprecated is None


def test_a_subscriber_is_told_of_a_deprecation_too(realm, retail, notices):
    realm.deprecate("core", "Tills changed")
    told = 'Package "core" is deprecated: Tills changed.'
    assert told in realm.project("product", create=True).subscribe("core").notes
    realm.project("product")
    assert notices == [told]


def test_doctor_mends_a_damaged_readme(realm, described, tmp_path, notices):
    (path,) = holders(tmp_path / "realm/hub", "Zanzibar")
    path.unlink()
    path.write_text("junk")
    assert "Till data." in repr(realm.package("core")) and "damaged" in notices[0]
    assert "README" in repr(realm.doctor(dry_run=True))
    realm.doctor()
    assert realm.package("core").readme == README


def test_a_readme_leaves_the_hub_with_its_project(realm, described, tmp_path):
    realm.delete_project("retail")
    assert holders(tmp_path / "realm/hub", "Zanzibar") == []


def test_a_package_file_carries_the_texts(realm, retail, tmp_path, notices):
    path = tmp_path / "core.zip"
    realm.describe_package("core", "Receipts.", readme="# Cœur", licence="CC0", contact="desk")
    realm.deprecate("core", "Old")
    retail.create_package("core", path=path, with_data=True, metafile=True)
    far = Realm.init(tmp_path / "far").project("far", create=True)
    lines = ["Receipts.", "Licence: CC0", "Contact: desk"]
    assert far.inject("core", path=path).notes[:3] == lines
    assert notices[-1] == 'Package "core" is deprecated: Old.'
    assert (tmp_path / "core.zip.txt").read_text().splitlines()[2:5] == lines
    assert zipfile.Path(path, "README.md").read_text("utf-8") == "# Cœur"

    retail.create_package("core", path=path, with_data=True)
    assert not far.deps()["changed"].item()
    realm.describe_package("core", readme="# New")
    retail.create_package("core", path=path, with_data=True)
    assert zipfile.Path(path, "README.md").read_text() == "# New"


def test_a_file_name_does_not_replace_the_readme(realm, retail, cli):
    realm.describe_package("core", readme="See notes.md")
    code, _, error = cli("describe-package", "core", "--readme", "docs/README.md")
    assert code and "--readme - < docs/README.md" in error
    assert realm.package("core").readme == "See notes.md"


def test_a_container_is_deprecated_while_its_target_is(realm, notices):
    source, reader = (realm.project(name, create=True) for name in ("maker", "reader"))
    source.load_table("t", pl.DataFrame({"n": [1]}))
    source.create_package("blue")
    source.create_package("green")
    realm.switch("live", to="blue")
    realm.deprecate("blue", "Too old.", use="green")
    text = 'Too old. Use "green" instead.'

    assert realm.packages().filter(name="live")["deprecated"].item() == text
    for use in (lambda: reader.inject("live"), lambda: realm.project("reader")):
        notices.clear()
        use()
        assert f'Package "live" is deprecated: {text}' in notices
    assert reader.deps().filter(name="live")["deprecated"].item() == text
    realm.deprecate("live", "Closing.")
    assert realm.package("live").deprecated == "Closing."
    assert text in realm.undeprecate("live").summary
    realm.switch("live", to="green")
    assert realm.package("live").deprecated is None
    realm.deprecate("green", "It is rebuilt nightly.", use="live")
    assert realm.package("live").deprecated is None
