"""The service checks each write itself, whatever a client would have checked."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from injectlab.errors import AccessError, InputError
from injectlab.store.log.codec import seal
from injectlab.store.records.base import new_id, now
from injectlab.store.records.scripts import Script
from injectlab.store.records.tables import Description
from tests.service.using import objects_of, publish_pay


@pytest.fixture
def lab(service):
    """Ann's `payroll` is for Bob, who pins it. Cat has a package `own`."""
    ann, bob, cat = map(service.realm, ["ann", "bob", "cat"])
    publish_pay(ann, share_with="bob"), publish_pay(cat, "own")
    bob.project("work", create=True).inject("payroll")
    (pin,) = ann._store.hub.pins("payroll")
    return SimpleNamespace(
        payroll=ann.package("payroll"),
        own=cat.package("own"),
        pin=pin,
        pin_key=f"packages/payroll/pins/{pin.name}",
        **{user: objects_of(service, user) for user in ("ann", "bob", "cat")},
    )


def contents(service):
    return {path: path.read_bytes() for path in service.folder.rglob("*") if path.is_file()}


def next_state(service, name):
    numbers = [int(p.name) for p in service.folder.glob(f"packages/{name}/state/[0-9]*")]
    return f"packages/{name}/state/{max(numbers, default=0) + 1}"


def test_nobody_writes_what_is_anothers(service, lab):
    state, version, mine = lab.payroll.state, lab.payroll.record, lab.own.state
    file, own_key = version.tables[0].files[0], next_state(service, "own")
    stolen = replace(version, ref=mine.ref(2), name="own@2")
    consumer = replace(lab.pin.consumer, owner="cat")
    own_pin = replace(lab.pin, consumer=mine.source, name=f"{new_id()}-{mine.source.id}-{new_id()}")
    lab.ann.replace("scripts/tidy", seal(Script("tidy", [], "ann")))
    attempts = [
        (lab.bob.create, next_state(service, "payroll"), replace(state, audience=None)),
        (lab.bob.replace, "packages/payroll/versions/1", version),
        (lab.bob.replace, "packages/payroll/versions/1.txt", "text"),
        (lab.bob.delete, f"packages/payroll/readme-{state.id}"),
        (lab.cat.create, "packages/ann=x/state/1", replace(mine, name="ann/x")),
        (lab.cat.create, own_key, replace(mine, source=state.source)),
        (lab.cat.create, own_key, replace(mine, source=replace(state.source, owner="cat"))),
        (lab.cat.create, "packages/own/versions/2", stolen),
        (lab.cat.replace, f"packages/payroll/pins/{own_pin.name}/held", own_pin),
        (lab.cat.replace, f"{lab.pin_key}/released", replace(lab.pin, released=now())),
        (lab.cat.replace, f"{lab.pin_key}/held", replace(lab.pin, consumer=consumer)),
        (lab.ann.replace, f"{lab.pin_key}/held", replace(lab.pin, follow=True)),
        (lab.ann.replace, f"{lab.pin_key}/used", now()),
        (lab.cat.delete, f"{lab.pin_key}/held"),
        (lab.cat.replace, "scripts/tidy", Script("tidy", [], "cat")),
        (lab.cat.delete, "scripts/tidy"),
        (lab.ann.delete, "packages/payroll/versions/1"),
        (lab.ann.delete, "packages/payroll/state/1"),
        (lab.ann.replace, "hub.json", {}),
    ]
    before = contents(service)
    for write, key, *record in attempts:
        with pytest.raises(AccessError):
            write(key, *map(seal, record))
    files = f"api/files/{file.project}"
    upload = f"{files}/{file.id}?size=1&mtime=1&hash=x"
    assert service.request("bob", "POST", files, json=[file.id]).status == 403
    assert service.request("bob", "PUT", upload, body=b"x").status == 403
    assert contents(service) == before


def test_bad_keys_and_records_are_refused(service, lab):
    state, version, key = lab.payroll.state, lab.payroll.record, next_state(service, "payroll")
    keys = ["", "link-secret", "users/ann", "../x", "packages/../state/1", "packages/A/state/1"]
    keys += ["packages/payroll/owner", "packages/a=b=2/state/1", "packages/payroll/state/01"]
    keys += [f"packages/{'é' * 200}/state/1", f"scripts/{'é' * 200}", "scripts/.."]
    deep = Description()
    for _ in range(200):
        deep = Description(columns={"c": deep})
    attempts = [
        (key, seal(replace(state, about={"t": deep}))),
        *((each, seal(state)) for each in keys),
        (key, b"junk"),
        (key, seal(version)),
        (key, seal(state).replace(b"bob", b"cat")),
        (key, seal(replace(state, name="other"))),
        (key, seal(replace(state, last=-5))),
        (key, seal(replace(state, id=new_id()))),
        ("packages/payroll/state/99", seal(state)),
        ("packages/payroll/versions/2", seal(version)),
        ("packages/payroll/versions/2", seal(replace(version, ref=state.ref(2), contents={}))),
    ]
    before = contents(service)
    for place, value in attempts:
        with pytest.raises(InputError):
            lab.ann.create(place, value)
    for place in keys:
        with pytest.raises(InputError):
            lab.ann.read(place)
    with pytest.raises(InputError, match="author"):
        lab.ann.replace("scripts/tidy", seal(Script("tidy", [], "bob")))
    assert contents(service) == before


def test_earlier_states_are_for_the_owner_alone(lab):
    assert lab.ann.read("packages/payroll/state/1")
    assert lab.bob.read("packages/payroll/state/1") is None


def test_of_racing_writers_exactly_one_wins(service, lab):
    key = next_state(service, "payroll")
    values = [seal(replace(lab.payroll.state, revision=100 + n)) for n in range(6)]
    with ThreadPoolExecutor(6) as pool:
        won = list(pool.map(lab.ann.create, [key] * 6, values))
    assert won.count(True) == 1 and lab.ann.read(key) == values[won.index(True)]


def test_a_replaced_version_closes_its_old_files_at_once(service, lab):
    version = lab.payroll.record
    file = version.tables[0].files[0]
    wanted = [[file.project, file.id]]
    assert service.request("bob", "POST", "api/links", json=wanted).status == 200

    lab.ann.replace("packages/payroll/versions/1", seal(replace(version, tables=())))

    assert service.request("bob", "POST", "api/links", json=wanted).status == 403


def test_a_request_that_is_too_large_is_not_read(service):
    headers = {"Content-Length": str(2**30)}
    answer = service.request("ann", "PUT", "api/record?key=scripts/a", headers=headers)
    assert answer.status == 413
