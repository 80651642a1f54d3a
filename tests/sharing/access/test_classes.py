"""Package names of the form owner/name, the default audience, and listing by a pattern."""

from datetime import timedelta

import polars as pl
import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InputError, NotFoundError, RefusedError

SUBMIT = "mine.load_table('t', pl.DataFrame({'by': [by]}))\nmine.create_package(f'{by}/hw1').name"


def submit(person):
    return person(SUBMIT, by=person.name)


def test_only_the_teacher_reads_the_submissions(shared, people, sees):
    shared.realm_settings(share_with=people.alice.name)  # The students' kernels are running.
    names = [submit(people.bob), submit(people.carol)]
    people.bob("mine.create_package(f'{bob}/hw2')\nmine.create_package('hw1', share_with='*')")

    assert people.alice("realm.packages('*/hw1')['name'].to_list()") == names
    assert people.alice("mine.inject(f'{bob}/hw1@1')\nmine['t']") == {"by": [people.bob.name]}
    assert people.carol("realm.packages()['name'].to_list()") == ["hw1", names[1]]
    with pytest.raises(AccessError, match=f'"{names[1]}" belongs to'):
        people.bob("realm.package(f'{carol}/hw1')")
    people.carol("mine.load_table('t', pl.DataFrame({'my_answer': [1]}))")
    people.carol("mine.create_package(f'{carol}/hw1')")
    assert sees(people.alice, "my_answer") and not sees(people.bob, "my_answer")
    assert shared.doctor(dry_run=True).details.rows() == []


def test_each_user_has_a_container_of_one_name(shared, people):
    for person in (people.bob, people.carol):
        person("realm.switch(f'{by}/live', to=name)", name=submit(person), by=person.name)
    with pytest.raises(RefusedError, match=f'Use "{people.bob.name}/next"'):
        people.bob("realm.switch(f'{carol}/next', to=f'{bob}/hw1')")
    with pytest.raises(AccessError):
        people.bob("realm.switch(f'{carol}/live', to=f'{bob}/hw1')")
    people.bob("realm.switch('live', to=f'{carol}/hw1')")

    assert people.alice("mine.inject(f'{bob}/live')\nmine['t']") == {"by": [people.bob.name]}
    for name in (f"{people.carol.name}/live", "live"):
        assert people.alice("realm.package(name)['t']", name=name) == {"by": [people.carol.name]}
    consumers = people.bob("realm.consumers(f'{bob}/hw1')['project'].to_list()")
    assert f"{people.bob.name}/live (container)" in consumers
    people.bob("mine.load_table('u', pl.select(x=1))\nmine.create_package(f'{bob}/hw1', 'u')")
    assert f'(through "{people.bob.name}/live")' in people.bob.notices[-1]


def test_a_pattern_is_for_listing(team):
    with pytest.raises(InputError, match=r"is a pattern.* %packages \*/hw1 lists"):
        team.inject("*/hw1")


def test_the_default_is_for_new_packages_and_the_administrator_sets_it(shared, people, sees):
    people.alice("hr.create_package('pay', 'pay')")
    with pytest.raises(AccessError, match="administrator"):
        people.bob("realm.realm_settings(share_with=bob)")
    with pytest.raises(InputError, match="No Unix user"):
        shared.realm_settings(share_with="no-such-user")
    earlier = Realm(shared.path)
    shared.realm_settings(share_with=[])
    assert "share_with: its owner alone" in earlier.realm_settings(memory_map=True).notes

    assert people.alice("hr.create_package('pay').audience") == "everyone in the realm"
    assert people.alice("hr.create_package('notes', 'notes').audience") == "its owner alone"
    shared.realm_settings(share_with="*")
    assert people.alice("hr.create_package('notes').audience") == "its owner alone"
    assert not sees(people.bob, "never-published")


def test_the_default_is_narrowed_to_the_origins(shared, people):
    shared.realm_settings(share_with=[people.alice.name, people.carol.name])
    people.alice("hr.create_package('pay', 'pay', share_with=bob)")
    assert people.bob("mine.inject('pay')\nmine.create_package('on').audience") == people.alice.name


def test_nobody_else_can_take_or_block_a_name(shared, people):
    submit(people.mallory)
    with pytest.raises(RefusedError, match=f'Use "{people.mallory.name}/hw1"'):
        people.mallory("mine.create_package(f'{bob}/hw1')")
    people.mallory("""
import shutil
packages = folder / 'realm/hub/packages'
shutil.copytree(packages / f'{mallory}=hw1', packages / f'{bob}=hw1')
(packages / f'{bob}=hw1=2').touch()""")
    with pytest.raises(NotFoundError):
        people.alice("realm.package(f'{bob}/hw1')")

    submit(people.bob)
    people.alice("mine.inject(f'{bob}/hw1')")
    assert people.alice("realm.packages(f'{bob}/*')['consumers'].to_list()") == [1]
    people.mallory("shutil.rmtree(packages / f'{bob}=hw1')")
    assert people.alice("mine['t']") == {"by": [people.bob.name]}
    assert people.bob("realm.consumers(f'{bob}/hw1').height") == 1


def test_a_colleague_continues_a_package_but_cannot_start_one(shared, people):
    people.alice("hr.share_project(team)\nhr.create_package(f'{alice}/pay', 'pay')")
    people.bob("hr = realm.project(f'{alice}/hr')")
    assert people.bob("hr.create_package(f'{alice}/pay', '*').version") == 2
    with pytest.raises(AccessError, match="Only the Unix user"):
        people.bob("hr.create_package(f'{alice}/more')")


def test_a_project_with_such_a_name_stays_with_its_owner(shared, people):
    name = submit(people.bob)
    project = f"{people.bob.name}/work"
    with pytest.raises(RefusedError, match="can own"):
        shared.transfer_project(project, people.carol.name, rename="theirs")
    shared.transfer_project(project, people.bob.name, rename="renamed")
    assert people.carol("realm.package(name)['t']", name=name) == {"by": [people.bob.name]}


@pytest.mark.parametrize("name", ["/a", "a/", "a/b/c", "../a", "a/..", "a=b", "a b/c", "a/b=2"])
def test_other_names_are_refused(retail, name):
    with pytest.raises(InputError, match="cannot name a package"):
        retail.create_package(name)


@pytest.mark.parametrize("hub", ["inside", "folder", "s3"])
def test_such_a_name_works_throughout(request, tmp_path, monkeypatch, sales, hub):
    monkeypatch.setenv("JUPYTERHUB_USER", "Zoë@example.org")
    places = {"inside": None, "folder": tmp_path / "hub"}
    realm = Realm.init(
        tmp_path / "lab", hub=places.get(hub) if hub in places else request.getfixturevalue(hub)
    )
    name = "Zo%C3%AB@example.org/Hw1"
    source, team = (realm.project(each, create=True) for each in ("source", "team"))
    source.load_table("sales", sales)
    source.create_package(name, path=f"{tmp_path}/", with_data=True)
    team.inject(name)
    team.keep(f"{name}@1")
    source.load_table("sales", sales.head(1))
    source.create_package(name)
    team.refresh(name)
    team.create_package("compound")
    realm.switch("live", to=name)
    realm.gc(timedelta(0))

    assert realm.packages("*/hw1").select("name", "version").rows() == [(name, 2)]
    assert realm.package(f"{name}@1")["sales"].collect().equals(sales)
    assert realm.package("live")["sales"].collect().height == 1
    assert realm.doctor().details.rows() == []
    realm.backup(tmp_path / "backup")
    if hub == "inside":
        Realm.restore(tmp_path / "backup", tmp_path / "restored")
        assert Realm(tmp_path / "restored").project("team")["sales"].collect().height == 1
    other = Realm(tmp_path / "other").project("p", create=True)
    other.inject(name, path=tmp_path)
    assert other["sales"].collect().equals(sales)
    realm.delete_project("source", force=True)
    assert list(team) == []


def test_the_magics(shell, realm):
    name = f"{realm.as_json()['user']}/hw1"
    realm.project("source", create=True).load_table("t", pl.DataFrame({"a": [1]}))
    shell("%project source")
    shell(f"%create_package {name}")
    shell("%create_package other")
    assert shell("%packages */hw1")["name"].to_list() == [name]
    shell("%project team")
    shell(f"%inject {name}@1")
    assert list(realm.project("team")) == ["t"]


def test_a_product_subscribes_to_such_names(realm, sales):
    names = [f"{realm.as_json()['user']}/{short}" for short in ("a", "b")]
    product = realm.project("product", create=True)
    for name in names:
        source = realm.project(name[-1], create=True)
        source.load_table("sales", sales)
        source.create_package(name)
        product.subscribe(name)
    entity = product.entities()["name"][-1]
    product.add_pipeline("all", entity, publish=f"{names[0]}_out")
    product.run_pipeline("all")
    assert realm.package(f"{names[0]}_out").tables()["rows"].to_list() == [3]
