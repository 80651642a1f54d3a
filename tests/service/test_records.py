"""The service checks each write itself, whatever a client would have checked."""

from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from types import SimpleNamespace

import pytest
import urllib3
from msgspec.structs import replace

from injectlab.errors import AccessError, InputError
from injectlab.store.log.codec import seal
from injectlab.store.records.base import new_id, now
from injectlab.store.records.scripts import Script
from injectlab.store.records.tables import Description, PackageRef
from tests.service.sharing import error, files, query, rows
from tests.service.using import contents, next_state, objects_of, publish_pay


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


def test_nobody_writes_what_is_anothers(service, lab):
    state, version, mine = lab.payroll.state, lab.payroll.record, lab.own.state
    own_key = next_state(service, "own")
    stolen = replace(version, ref=mine.ref(2), name="own@2")
    consumer, taken = replace(lab.pin.consumer, owner="cat"), replace(state.source, owner="cat")
    own_pin = replace(lab.pin, consumer=mine.source, name=f"{new_id()}-{mine.source.id}-{new_id()}")
    lab.ann.replace("scripts/tidy", seal(Script("tidy", [], "ann")))
    attempts = [
        (lab.cat.create, "packages/twin/state/1", replace(mine, name="twin", id=state.id)),
        (lab.cat.create, "packages/new/state/1", replace(mine, name="new", source=taken)),
        (lab.cat.create, "packages/ann=x/state/1", replace(mine, name="ann/x")),
        (lab.cat.create, own_key, replace(mine, source=state.source)),
        (lab.cat.create, own_key, replace(mine, source=taken)),
        (lab.cat.create, "packages/own/versions/2", stolen),
        (
            lab.cat.replace,
            "packages/own/versions/1",
            replace(version, ref=mine.ref(1), name="own@1"),
        ),
        (lab.cat.replace, f"packages/payroll/pins/{own_pin.name}/held", own_pin),
        (lab.cat.replace, f"{lab.pin_key}/released", replace(lab.pin, released=now())),
        (lab.cat.replace, f"{lab.pin_key}/held", replace(lab.pin, consumer=consumer)),
        (lab.cat.replace, "scripts/tidy", Script("tidy", [], "cat")),
    ]
    before = contents(service)
    for write, key, record in attempts:
        with pytest.raises(AccessError):
            write(key, seal(record))
    assert contents(service) == before


def test_removing_files_of_ones_own_project_spares_anothers_converted_copies(service, lab):
    link = files(query(service, "bob", "payroll.pay"))[0]["url"]
    ids = [file.id for file in lab.payroll.record.files]
    service.request("cat", "POST", f"api/files/{lab.own.state.source.id}", json=ids)
    assert "/converted/" in link and urllib3.request("GET", link).status == 200


def test_a_former_member_cannot_take_a_released_pin_up_again(service, lab):
    ann = service.realm("ann")
    ann.share_package("payroll", [])
    ann.unpin("payroll", "bob/work", force=True)
    with pytest.raises(AccessError):
        lab.bob.replace(f"{lab.pin_key}/held", seal(lab.pin))


def test_the_service_runs_no_formula_and_serves_no_yanked_source(service, lab):
    work = service.realm("bob").project("work")
    work.derive("pay", next_id="id + 1")
    version = work.create_package("mix").record
    base, part = version.tables[0].parts

    def served(**changes):
        parts = base, replace(part, recipe=replace(part.recipe, sql="id + 1000", **changes))
        tables = (replace(version.tables[0], parts=parts),)
        lab.bob.replace("packages/mix/versions/1", seal(replace(version, tables=tables)))
        return query(service, "bob", "mix.pay")

    assert "injectlab 0.1" in error(served(trusted=False))[1]
    assert rows(served())["next_id"].to_list() == [2, 3]
    service.realm("ann").yank("payroll@1", "wrong units")
    assert "wrong units" in error(served())[1]


def test_bad_keys_and_records_are_refused(service, lab):
    state, version, key = lab.payroll.state, lab.payroll.record, next_state(service, "payroll")
    keys = ["", "link-secret", "users/ann", "../x", "packages/../state/1", "packages/A/state/1"]
    keys += ["packages/payroll/owner", "packages/a=b=2/state/1", "packages/payroll/state/01"]
    keys += [f"packages/{'é' * 200}/state/1", f"scripts/{'é' * 200}", "scripts/.."]
    keys += ["packages/pay~2024/state/1", "packages/e\u0301/state/1", "packages/ß/state/1"]
    naive, second = datetime(2026, 1, 1), replace(version, ref=state.ref(2))
    origins = [state.ref(10**30), state.ref(-1), PackageRef("payroll\n", state.id, 1)]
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
        ("packages/payroll/versions/2", seal(replace(second, contents={}))),
        ("packages/payroll/versions/2", seal(replace(second, created=naive))),
        *(("packages/payroll/versions/2", seal(replace(second, upstream=(o,)))) for o in origins),
    ]
    before = contents(service)
    for place, value in attempts:
        with pytest.raises(InputError):
            lab.ann.create(place, value)
    for place in keys:
        with pytest.raises(InputError):
            lab.ann.read(place)
    for record, pin in {
        "held": replace(lab.pin, package=origins[0]),
        "released": replace(lab.pin, released=naive),
    }.items():
        with pytest.raises(InputError):
            lab.bob.replace(f"{lab.pin_key}/{record}", seal(pin))
    with pytest.raises(InputError, match="author"):
        lab.ann.replace("scripts/tidy", seal(Script("tidy", [], "bob")))
    assert contents(service) == before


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


@pytest.mark.parametrize("digits", [9, 5000])
def test_a_request_that_is_too_large_is_not_read(service, digits):
    headers = {"Content-Length": "9" * digits}
    answer = service.request("ann", "PUT", "api/record?key=scripts/a", headers=headers)
    assert answer.status == 413
