"""Several users of one Unix account, each with a private realm, on one service."""

from datetime import timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab import Realm
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError
from injectlab.store.realm.change_token import change_token
from tests.service.sharing import query
from tests.service.using import PAY, SECRETS, publish_pay, recorded_routes, secrets_for
from tests.support.service import RunningService


@pytest.fixture
def ann(service):
    return service.realm("ann")


@pytest.fixture
def bob(service):
    return service.realm("bob", ["lab"])


@pytest.fixture
def cat(service):
    return service.realm("cat")


def inject(realm, package):
    project = realm.project("work", create=True)
    project.inject(package)
    return project


@pytest.mark.parametrize("audience", ["bob", "@lab", "lab"])
def test_a_member_reads_and_an_outsider_gets_nothing(service, ann, bob, cat, audience):
    publish_pay(ann, share_with=audience, metafile=True)
    ann.describe_package("payroll", description="confidential", readme="# confidential")
    work = inject(bob, "payroll")
    work.derive("pay", shout="UPPER(salary_band)")

    assert work["pay"].collect()["shout"].to_list() == ["LOW-BAND", "TOP-BAND"]
    assert bob.package("payroll").readme == "# confidential"
    assert ann.consumers("payroll")["last_used"].null_count() == 0
    assert ann.consumers("payroll").select("project", "owner").rows() == [("bob/work", "bob")]
    assert secrets_for(service, "bob") == SECRETS
    assert secrets_for(service, "cat") == secrets_for(service, None) == []
    assert cat.packages().is_empty() and cat.search("salary").is_empty()
    with pytest.raises(AccessError, match="belongs to another user"):
        inject(cat, "payroll")


def test_narrowing_holds_at_once_even_for_a_frame_in_hand(service, ann, bob):
    publish_pay(ann, metafile=True)
    work = inject(bob, "payroll")
    frame = work["pay"].filter(pl.col("id") == 2)
    assert frame.collect().height == 1

    ann.share_package("payroll", [])

    assert secrets_for(service, "bob") == []
    with pytest.raises(AccessError, match="no longer open to you"):
        frame.collect()
    with pytest.raises(AccessError):
        work["pay"]
    ann.share_package("payroll", "bob")
    assert frame.collect().height == 1


def test_leaving_a_group_holds_at_once_and_the_sidebar_hears(service, ann, bob):
    publish_pay(ann, share_with="@lab")
    before = change_token(bob._store)
    assert bob.packages().height == 1 and change_token(bob._store) == before

    service.token("bob", groups=[])

    assert bob.packages().is_empty() and change_token(bob._store) != before


@pytest.mark.parametrize("way", ["compound", "loaded", "derived table"])
def test_narrowing_holds_downstream_with_no_help_from_its_owner(service, ann, bob, cat, way):
    publish_pay(ann)
    work = inject(bob, "payroll")
    if way == "loaded":
        work.load_table("copy", work["pay"])
    elif way == "derived table":
        work.derive_table("copy", "SELECT * FROM pay")
    table = "copy" if "copy" in work else "pay"
    work.create_package("onward", table)
    frame = inject(cat, "onward")[table]
    assert_frame_equal(frame.collect(), PAY)

    ann.share_package("payroll", "@lab")

    assert secrets_for(service, "cat") == []
    with pytest.raises(AccessError):
        frame.collect()
    assert_frame_equal(bob.package("onward")[table].collect(), PAY)


def test_a_package_goes_no_further_than_its_origin(service, ann, bob, cat):
    service.token("dan", ["lab"])
    publish_pay(ann, share_with="@lab")
    work = inject(bob, "payroll")

    with pytest.raises(RefusedError, match='holds data from "payroll"'):
        work.create_package("onward", share_with="cat")
    assert work.create_package("onward").state.audience == ("@lab", "ann")
    bob.share_package("onward", "dan")
    assert service.realm("dan").package("onward")["pay"].collect().height == 2


def test_an_unknown_name_in_an_audience_is_refused(ann):
    with pytest.raises(InputError, match='No user or group "root" on the hub'):
        publish_pay(ann, share_with="root")


def test_only_files_of_live_versions_are_open(service, ann, bob):
    hr = publish_pay(ann)
    hr.load_table("pay", PAY.head(1))
    hr.create_package("payroll")
    old = bob.package("payroll@1")["pay"]

    ann.gc(timedelta(0))

    with pytest.raises(AccessError):
        old.collect()
    assert len(list(service.folder.glob("data/*/*"))) == 1


def test_a_name_stays_with_its_first_user(ann, bob):
    publish_pay(ann, "hw1")
    publish_pay(ann, "ann/hw1", share_with=[])
    publish_pay(bob, "bob/hw1", share_with="ann")
    assert ann.packages("*/hw1")["name"].to_list() == ["ann/hw1", "bob/hw1"]
    assert bob.packages("*/hw1")["name"].to_list() == ["bob/hw1"]

    ann.delete_package("hw1")
    with pytest.raises(AccessError, match="belongs to another user"):
        publish_pay(bob, "hw1")


def test_a_deleted_namesake_keeps_its_own_audience(service, ann, bob, cat):
    publish_pay(ann, share_with="bob")
    work = inject(bob, "payroll")
    ann.yank("payroll@1", "confidential")
    ann.delete_package("payroll", force=True)
    other = ann.project("other", create=True)
    other.load_table("t", pl.DataFrame({"x": [1]}))
    other.create_package("payroll", share_with="cat")

    assert_frame_equal(work["pay"].collect(), PAY)
    assert secrets_for(service, "cat") == []
    assert cat.package("payroll")["t"].collect().item() == 1
    with pytest.raises((AccessError, NotFoundError)):
        bob.package("payroll@2")


def test_only_its_two_ends_see_what_a_pin_uses(ann, bob, cat):
    publish_pay(ann)
    inject(bob, "payroll").derive("pay", secret_idea="UPPER(salary_band)")
    uses = [realm._store.hub.pins("payroll")[0].uses for realm in (ann, bob, cat)]
    assert uses[0] == uses[1] != () and uses[2] == ()


def test_the_owner_can_unpin_and_a_narrowed_consumer_can_leave(ann, bob, cat):
    publish_pay(ann)
    inject(bob, "payroll"), inject(cat, "payroll")
    ann.unpin("payroll", "cat/work", force=True)
    ann.share_package("payroll", [])
    bob.delete_project("work")
    assert ann.consumers("payroll").is_empty()
    for realm in (ann, bob):
        realm.gc(timedelta(0))
        assert realm.doctor().ok


def test_the_administrator_sets_the_default_audience(tmp_path):
    with RunningService(tmp_path, "--share-with", "@staff") as service:
        teacher = service.realm("tea", ["staff"])
        publish_pay(service.realm("ann"), "ann/hw1")
        assert teacher.packages()["name"].to_list() == ["ann/hw1"]
        assert secrets_for(service, "bob") == []


def test_a_listing_takes_the_same_requests_for_any_number_of_packages(ann, bob, monkeypatch):
    bob.packages()  # His first command also checks for a restored hub.
    routes, costs = recorded_routes(monkeypatch), []
    for names in ("a", "bcdef"):
        for name in names:
            project = ann.project(name, create=True)
            project.load_table("t", PAY)
            project.create_package(name)
        routes.clear()
        assert set(bob.packages()["status"]) == {"online"}
        costs.append(len(routes))
    assert costs[1] <= costs[0] <= 3


def test_a_realm_that_joins_later_keeps_its_projects(service, tmp_path, bob):
    Realm(tmp_path / "old").project("hr", create=True).load_table("pay", PAY)
    with service.signed_in("ann"):
        Realm(tmp_path / "old", service.url).project("hr").create_package("ann/pay")
    assert bob.packages().select("name", "owner").rows() == [("ann/pay", "ann")]


def test_a_shared_realm_is_refused(service_url, tmp_path):
    with pytest.raises(RefusedError, match="one user's own"):
        Realm.init(tmp_path / "all", shared=True, hub=service_url)


def test_the_magics_share_with_a_group(service_url, service, bob, shell):
    Realm(shell.variables.setdefault("path", service.place.parent / "realm"), service_url)
    shell.variables["frame"] = PAY
    shell("%project hr\n%load_table pay frame\n%create_package payroll --share-with @lab")
    assert_frame_equal(bob.package("payroll")["pay"].collect(), PAY)


def test_a_project_has_one_owner(ann):
    hr = publish_pay(ann)
    assert ann.package("payroll").audience == "everyone on the hub"
    for attempt in (lambda: ann.transfer_project("hr", "bob"), lambda: hr.share_project("root")):
        with pytest.raises(RefusedError, match="on the hub service"):
            attempt()


def test_an_erasure_reaches_the_service_and_each_users_realm(service, ann, bob, cat, tmp_path):
    hr = publish_pay(ann)
    work = inject(bob, "payroll")
    work.derive("pay", echo="CONCAT(salary_band, '')", rank="ROW_NUMBER() OVER (ORDER BY id)")
    work.create_package("onward")
    cat.realm_settings(cache="1MB")
    third = inject(cat, "onward")
    assert third["pay"].collect().height == 2

    hr.erase("pay", "id = 1")

    assert third["pay"].select("id", "echo").collect().rows() == [(2, "top-band")]
    assert bob.project("work")["pay"].collect().rows() == [(2, "top-band", "top-band", 1)]
    assert third["pay"].collect().rows() == [(2, "top-band", "top-band", 1)]
    files = [*service.folder.glob("data/*/*"), *tmp_path.rglob("*.parquet")]
    assert not any("low-band" in pl.read_parquet(path).write_csv() for path in files)


def test_a_refused_reader_and_a_refused_publisher_each_get_their_own_advice(service):
    publish_pay(service.realm("ann"), share_with="ann")
    bob = service.realm("bob")
    with pytest.raises(AccessError, match=r"not open to you. Ask its owner to share it with you.$"):
        bob.package("payroll")
    with pytest.raises(
        AccessError, match=r"belongs to another user. To publish your own, choose another"
    ):
        publish_pay(bob)


def answers_about(service, user, name):
    """What each request that takes only a package's name tells a user."""
    folder, share = f"packages/{name.replace('/', '=')}", name.replace("/", "=")
    keys = [f"{folder}/{key}" for key in ("state/1", "versions/1", "versions/1.txt", "versions/9")]
    paths = [f"api/record?key={key}" for key in keys]
    asked = [(method, path) for path in paths for method in ("GET", "POST", "PUT", "DELETE")]
    paths = [f"api/names?prefix={folder}/{part}" for part in ("pins", "state", "versions")]
    paths += [f"api/package?name={name}", "api/catalog", f"delta-sharing/shares/{share}"]
    paths.append(f"delta-sharing/shares/{share}/schemas/default/tables/pay/metadata")
    answers = (service.request(user, *each) for each in asked + [("GET", path) for path in paths])
    return [(answer.status, answer.data) for answer in answers]


def test_an_outsider_learns_only_that_a_plain_name_is_taken(service, bob):
    publish_pay(service.realm("zelda"), share_with="@lab", metafile=True)
    answers = answers_about(service, "cat", "payroll")
    assert not any(b"zelda" in body or b"@lab" in body for _, body in answers)
    assert answers[4] == answers[12]  # A version that it has, and one that it has not.


def test_classmates_cannot_tell_who_has_handed_in(service, ann, bob):
    teacher = service.realm("tea")
    publish_pay(teacher, "course")
    work = inject(ann, "course")

    def seen_by_bob():
        pins = bob._store.hub.pins("course", released=True)
        return answers_about(service, "bob", "ann/hw1"), pins, bob.consumers("course").rows()

    before = seen_by_bob()
    work.create_package("ann/hw1", share_with="tea", metafile=True)
    teacher.project("marking", create=True).inject("ann/hw1")
    assert query(service, "tea", "ann=hw1.pay").status == 200

    assert seen_by_bob() == before
    assert teacher.consumers("course")["through"].to_list().count("ann/hw1") == 2
    with pytest.raises(NotFoundError):
        bob.package("ann/hw1")
    ann.share_package("ann/hw1", ["tea", "bob"])
    assert bob.consumers("course")["through"].to_list().count("ann/hw1") == 2


def test_a_hidden_origin_is_not_taken_for_one_that_is_gone(service, ann, bob, cat):
    publish_pay(ann, "ann/pay")
    work = bob.project("work", create=True)
    work.load_table("copy", bob.package("ann/pay")["pay"])
    work.create_package("onward", share_with="cat")
    origin = bob.package("ann/pay").ref

    ann.share_package("ann/pay", "cat")

    with pytest.raises(AccessError):
        bob._store.hub.state_of(origin)
    with pytest.raises(RefusedError, match='holds data from "ann/pay"'):
        bob.project("work").create_package("again", share_with="cat")
    assert_frame_equal(cat.package("onward")["copy"].collect(), PAY)
