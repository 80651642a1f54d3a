"""Who can do what: every route and every kind of record, asked by every kind of caller.

Each name, text and value in the restricted packages has the word "secret" in it.
"""

import re
import shutil
from datetime import timedelta
from functools import reduce
from itertools import product
from types import SimpleNamespace

import polars as pl
import pytest
from msgspec.structs import replace
from tornado.web import RequestHandler

from injectlab.notices import listening
from injectlab.service import app, keys
from injectlab.service.downloads import Downloads, LinkSigner
from injectlab.service.handlers import Site
from injectlab.service.store import Store
from injectlab.store.log.codec import seal
from injectlab.store.records.base import new_id, now
from tests.service.sharing import query
from tests.service.using import contents, next_state
from tests.support.service import RunningService

NOBODY = set()
OWNER, MEMBER = {"owner"}, {"member"}
READERS = {"owner", "member", "grouped"}
SIGNED_IN = READERS | {"former", "downstream", "outsider"}
ANYONE = SIGNED_IN | {"expired", "revoked", None}

SHARE = "delta-sharing/shares/{name}"
TABLE = SHARE + "/schemas/default/tables/secret_table"
UPLOAD = "api/files/{project}/{file}?size={size}&mtime={mtime}&hash={hash}"

# The request, its body, a sign that it succeeded, and those for whom it does.
ROUTES = [
    ("GET", "", None, "injectlab", ANYONE),
    ("GET", "{link}", None, "secret", ANYONE),
    ("HEAD", "{link}", None, "", ANYONE),
    ("GET", "{link}0", None, "", NOBODY),
    ("GET", "api/sign-in", None, "user", SIGNED_IN),
    ("GET", "api/directory?name=grouped", None, "lab", SIGNED_IN),
    ("GET", "api/readers?name={name}&id={id}", None, "member", READERS),
    ("GET", "api/names?prefix=scripts", None, "tidy", SIGNED_IN),
    ("GET", "api/names?prefix=packages", None, "{name}", READERS | {"former", "downstream"}),
    ("GET", "api/names?prefix=packages/{name}/pins", None, "{pin}", READERS),
    ("GET", "api/names?prefix=packages/{name}/state", None, "1", OWNER),
    ("GET", "api/names?prefix=packages/{name}/versions", None, "1", OWNER),
    ("GET", "api/package?name={name}", None, "secret", READERS),
    ("GET", "api/package?name={name}", None, "mtime_ns", READERS),
    ("GET", "api/catalog", None, "secret", READERS),
    ("GET", "api/files/{project}", None, "{file}", READERS),
    ("POST", "api/files/{project}", '["{file}"]', "", OWNER),
    ("PUT", UPLOAD, "{data}", "", OWNER),
    ("GET", UPLOAD.replace("{project}", "0" * 24), None, "", NOBODY),
    ("POST", "api/room", "1", "", SIGNED_IN),
    ("POST", "api/links", '[["{project}", "{file}"]]', "download", READERS),
    ("POST", "api/links", '[["{project}", "{attached}"]]', "download", READERS),
    ("POST", "api/footers", '[["{project}", "{file}"]]', "UEFSM", READERS),  # PAR1 in Base64
    ("GET", "api/delta-sharing", None, "delta-sharing", SIGNED_IN),
    ("GET", "delta-sharing/shares", None, "secret", READERS),
    ("GET", SHARE, None, "secret", READERS),
    ("GET", SHARE + "/schemas", None, "default", READERS),
    ("GET", SHARE + "/schemas/default/tables", None, "secret_table", READERS),
    ("GET", SHARE + "/all-tables", None, "secret_table", READERS),
    ("HEAD", TABLE, None, "", READERS),
    ("GET", TABLE + "/version", None, "", READERS),
    ("GET", TABLE + "/metadata", None, "secret_column", READERS),
    ("POST", TABLE + "/query", None, "download", READERS),
    ("GET", SHARE + "/schemas/default/tables/wrong_table/metadata", None, "", NOBODY),
    ("GET", TABLE + "/changes", None, "", NOBODY),
]

# The key, and who can GET, POST, PUT and DELETE it.
RECORDS = [
    ("hub.json", SIGNED_IN, NOBODY, NOBODY, NOBODY),
    ("pulse", SIGNED_IN, NOBODY, NOBODY, NOBODY),
    ("scripts/tidy", SIGNED_IN, NOBODY, OWNER, OWNER),
    ("packages/{name}/state/1", OWNER, OWNER, OWNER, NOBODY),
    ("{next_state}", NOBODY, OWNER, NOBODY, NOBODY),
    ("packages/{name}/former/{id}", READERS, NOBODY, NOBODY, NOBODY),
    ("packages/{name}/readme-{id}", READERS, NOBODY, OWNER, OWNER),
    ("packages/{name}/readers-{id}", READERS, NOBODY, NOBODY, NOBODY),
    ("packages/{name}/erasures-{id}", SIGNED_IN, NOBODY, NOBODY, NOBODY),
    ("packages/{name}/versions/1", READERS, OWNER, OWNER, NOBODY),
    ("packages/{name}/versions/1.txt", READERS, NOBODY, OWNER, OWNER),
    ("packages/{name}/pins/{pin}/held", READERS, NOBODY, MEMBER, OWNER | MEMBER),
    ("packages/{name}/pins/{pin}/used", READERS, NOBODY, MEMBER, OWNER | MEMBER),
    ("packages/{name}/owner", NOBODY, NOBODY, NOBODY, NOBODY),
    ("projects/{project}", NOBODY, NOBODY, NOBODY, NOBODY),
    ("link-secret", NOBODY, NOBODY, NOBODY, NOBODY),
]


def publish(realm, project, name, audience, attachment):
    project.describe_table("secret_table", "secret text", {"secret_column": "secret text"})
    project.attach_file(f"secret_{name}", attachment)
    project.create_package(
        name, "secret_table", files="*", share_with=audience, message="secret", metafile=True
    )
    realm.describe_package(name, description="secret text", readme="secret readme")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """`compound` and `slice` are built on `simple`, which has since been narrowed.

    So they still name `former` and `downstream`, who have pinned all three, directly or not.
    """
    place = tmp_path_factory.mktemp("access")
    (attachment := place / "model").write_text("secret bytes")
    with pytest.MonkeyPatch.context() as patch, RunningService(place) as service, listening(print):
        patch.setenv("XDG_STATE_HOME", str(place / "state"))
        patch.setenv("INJECTLAB_CACHE", str(place / "cache"))
        realms = {user: service.realm(user, ["lab"] * (user == "grouped")) for user in SIGNED_IN}
        owner, audience = realms["owner"], ["owner", "member", "@lab", "former", "downstream"]
        source = owner.project("source", create=True)
        rows = pl.DataFrame({"secret_column": ["secret value", "secret to erase"]})
        source.load_table("secret_table", rows)
        source.save_script("tidy", [{"method": "packages"}], share=True)
        publish(owner, source, "simple", audience, attachment)
        compound, sliced = (owner.project(name, create=True) for name in ("mixer", "slicer"))
        compound.inject("simple")
        compound.derive("secret_table", secret_twin="secret_column")
        publish(owner, compound, "compound", audience, attachment)
        sliced.inject("simple", prefix="all_")
        sliced.derive_table("secret_table", "SELECT * FROM all_secret_table")
        publish(owner, sliced, "slice", audience, attachment)
        source.erase("secret_table", "secret_column = 'secret to erase'")
        for name in ("simple", "compound", "slice"):
            for user in ("member", "former", *["downstream"] * (name != "simple")):
                realms[user].project(name, create=True).inject(name)
        owner.share_package("simple", ["member", "@lab"])
        assert all("downstream" in owner.package(n).state.audience for n in ("compound", "slice"))

        tokens = {user: service.token(user) for user in SIGNED_IN}
        service.accounts.add_user("revoked", ["lab"])
        tokens["revoked"] = service.accounts.issue("revoked", None)
        service.accounts.revoke("revoked")
        tokens["expired"] = service.accounts.issue("owner", timedelta(0))
        yield SimpleNamespace(service=service, owner=owner, tokens=tokens)


@pytest.fixture(scope="module", params=["simple", "compound", "slice"])
def names(lab, request):
    """What the tables' placeholders stand for."""
    service, package = lab.service, lab.owner.package(request.param)
    project, hub = package.state.source.id, lab.owner._store.hub
    file, *_, attached = (file for file in package.record.files if file.project == project)
    pin = next(p for p in hub.pins(package.name) if p.consumer.owner == "member")
    key = f"packages/{package.name}/pins/{pin.name}/used"
    service.request("member", "PUT", f"api/record?key={key}", body=seal(now()))
    query(service, "grouped", f"{package.name}.secret_table")
    return {
        "name": package.name,
        "id": package.state.id,
        "next_state": next_state(service, package.name),
        "state": seal(package.state),
        "pin": pin.name,
        "project": project,
        "file": file.id,
        "size": file.size,
        "mtime": file.mtime,
        "hash": file.hash,
        "data": (service.folder / f"data/{project}/{file.id}.parquet").read_bytes(),
        "attached": attached.id,
        "link": service.request("owner", "POST", "api/links", json=[[project, attached.id]]).json()[
            0
        ],
    }


def check(lab, method, path, body, sign, allowed):
    """Those `allowed` succeed. The others fail, change nothing, and learn nothing."""
    service, backup = lab.service, lab.service.place / "backup"

    def succeeds(user):
        headers = {"Authorization": f"Bearer {lab.tokens[user]}"} if user else {}
        answer = service.request(None, method, path, body=body, headers=headers)
        assert answer.status < 500, (method, path, user)
        if user not in READERS | allowed:
            said = f"{answer.data}{dict(answer.headers)}".replace("link-secret", "")
            assert "secret" not in said, (method, path, user)
        return answer.status == 200 and sign.encode() in answer.data

    before = contents(service)
    assert not set(filter(succeeds, ANYONE - allowed)), (method, path)
    assert contents(service) == before, (method, path)
    if must_restore := allowed and method not in ("GET", "HEAD"):
        shutil.copytree(service.folder, backup, dirs_exist_ok=True)
    for user in allowed:
        assert succeeds(user), (method, path, user)
        if must_restore:
            shutil.copytree(backup, service.folder, dirs_exist_ok=True)


def test_routes(lab, names):
    for method, path, body, sign, allowed in ROUTES:
        sent = names["data"] if body == "{data}" else body and body.format(**names)
        check(lab, method, path.format(**names), sent, sign.format(**names), allowed)


def test_records(lab, names):
    for template, *allowed in RECORDS:
        stored = lab.service.folder / (key := template.format(**names))
        value = stored.read_bytes() if stored.exists() else names["state"]
        for method, users in zip(("GET", "POST", "PUT", "DELETE"), allowed, strict=True):
            body = value if method in ("POST", "PUT") else None
            check(lab, method, f"api/record?key={key}", body, "", users)


def test_a_refusal_does_not_tell_what_exists(lab, names):
    """Each answer is the same for a pin, a file, a version or a table that is not there."""
    pin = next(p for p in lab.owner._store.hub.pins(names["name"]) if p.name == names["pin"])
    absent = {
        pin.name: f"{pin.name.rpartition('-')[0]}-{new_id()}",
        names["file"]: new_id(),
        names["attached"]: new_id(),
        "versions/1": "versions/7",
        "state/1": "state/7",
        "secret_table": "absent_table",
    }

    def swap(text, pairs):
        return reduce(lambda text, pair: text.replace(*pair), pairs, text)

    def answers(user, pairs):
        def ask(method, path, body):
            answer = lab.service.request(user, method, swap(path, pairs), body=body)
            return method, path, answer.status, swap(answer.data.decode(), map(reversed, pairs))

        own = replace(pin, name=swap(pin.name, pairs), consumer=replace(pin.consumer, owner=user))
        for method, path, body, _, allowed in ROUTES:
            if user not in allowed:
                text = body and swap(body.format(**names), pairs)
                yield ask(method, path.format(**names), names["data"] if path == UPLOAD else text)
        for (key, *_), method in product(RECORDS, ("GET", "POST", "PUT", "DELETE")):
            if key.startswith("packages/"):
                yield ask(method, f"api/record?key={key.format(**names)}", seal(own))

    for user in ("outsider", "former"):
        both = zip(answers(user, ()), answers(user, absent.items()), strict=True)
        assert [(real, other) for real, other in both if real != other] == []


def test_every_route_and_kind_of_record_has_a_row(names, tmp_path):
    site = Site(Store(str(tmp_path)), None, None, LinkSigner(str(tmp_path)))
    asked = [(method, path.format(**names).partition("?")[0]) for method, path, *_ in ROUTES]
    asked += [(method, "api/record") for method in ("GET", "POST", "PUT", "DELETE")]
    assert any(re.fullmatch(Downloads.ROUTE, path) for _, path in asked)
    for pattern, handler, _ in app.routes(site):
        for method in RequestHandler.SUPPORTED_METHODS:
            if getattr(handler, method.lower()) is not RequestHandler._unimplemented_method:
                assert any(m == method and re.fullmatch(pattern, p) for m, p in asked), pattern
    for kind in keys._KINDS:
        assert any(re.fullmatch(kind.pattern, key.format(**names)) for key, *_ in RECORDS), kind
