"""Real Unix users in one realm. Alice's umask is 000, Bob's 077."""

import pytest

from injectlab import Realm
from injectlab.errors import AccessError, InjectlabError, InputError, NotFoundError, RefusedError
from injectlab.sharing.access import file_permissions

PAY = {"id": [1, 2], "salary_band": ["low-band", "top-band"]}


def test_a_project_is_private_whatever_the_umask(shared, people, sees):
    with pytest.raises(AccessError, match="private"):
        people.bob("realm.project(f'{alice}/hr')")
    assert people.bob("realm.projects()['name'].to_list()") == ["work"]
    assert not sees(people.bob, "salary_band")
    assert sees(people.alice, "salary_band")


def test_a_package_opens_its_own_files_to_the_realm(shared, people, sees):
    people.bob("mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('from_bob')")
    people.alice("hr.create_package('pay', tables='pay')")

    assert people.carol("mine.inject('pay')\nmine['pay']") == PAY
    assert people.carol("mine.inject('from_bob')\nmine['t']") == {"x": [1]}
    assert not sees(people.carol, "private_remark")
    assert people.alice("realm.consumers('pay')['owner'].to_list()") == [people.carol.name]
    assert people.mallory("realm.packages()['consumers'].to_list()") == [1, 1]


@pytest.mark.parametrize("audience", ["bob", "team", "'@' + team", "[bob, '@' + team]"])
def test_outsiders_read_neither_files_nor_column_names(shared, people, sees, audience):
    extras = "metafile=True, memory_map=True"
    people.alice(f"hr.create_package('pay', tables='pay', share_with={audience}, {extras})")
    people.bob("mine.inject('pay')\nmine.derive('pay', band_length='length(salary_band)')")

    assert people.bob("mine['pay']")["band_length"] == [8, 8]
    for text in ("salary_band", "top-band", "band_length"):
        assert not sees(people.carol, text)
    assert people.carol("realm.packages().height") == 0
    for attempt in ("mine.inject('pay')", "realm.package('pay@1')", "realm.consumers('pay')"):
        with pytest.raises(AccessError, match=f"belongs to {people.alice.name}"):
            people.carol(attempt)


def test_only_the_two_ends_of_a_pin_learn_what_is_built_on_it(shared, people, sees):
    people.alice("hr.create_package('pay', tables='pay')")
    people.bob("mine.inject('pay')\nmine.derive('pay', band_length='length(salary_band)')")

    assert not sees(people.carol, "band_length")
    people.alice("hr.load_table('pay', pl.DataFrame({'id': [1]}))\nhr.create_package('pay')")
    assert "band_length" in people.alice.notices[-1]


@pytest.mark.parametrize(
    "narrowing", ["hr.create_package('pay', share_with=bob)", "realm.share_package('pay', bob)"]
)
def test_narrowing_closes_every_version_at_once(shared, people, sees, narrowing):
    people.alice("hr.create_package('pay', tables='pay', memory_map=True)")
    people.carol("mine.inject('pay')\nmine.load_table('own', pl.DataFrame({'x': [1]}))")
    people.alice("hr.load_table('pay', hr['pay'].collect().reverse())\nhr.create_package('pay')")

    people.alice(narrowing)

    assert not sees(people.carol, "top-band")
    with pytest.raises(AccessError):
        people.carol("mine['pay']")
    assert people.bob("realm.package('pay@1')['pay']") == PAY
    # Her own work goes on, and she can let go of the package.
    assert people.carol("realm.project('work')['own']") == {"x": [1]}
    assert people.carol("mine.tables()['name'].to_list()") == ["pay", "own"]
    assert people.carol("mine.deps()['changed'].to_list()") == [True]
    people.carol("mine.detach_package('pay')")
    assert people.alice("realm.consumers('pay').height") == 0

    people.alice("realm.share_package('pay', '*')")
    assert people.carol("realm.package('pay@1')['pay']") == PAY


def test_a_file_in_two_packages_stays_open_to_the_other(shared, people):
    people.alice("hr.create_package('one', 'pay', share_with=bob)")
    people.alice("hr.create_package('two', 'pay', share_with=carol)")
    assert people.bob("realm.package('one')['pay']") == PAY

    people.alice("realm.share_package('one', [])")

    assert people.carol("realm.package('two')['pay']") == PAY
    with pytest.raises(AccessError):
        people.bob("realm.package('one')")


def test_what_no_version_holds_stays_closed(shared, people, sees):
    people.alice("""
extra = pl.DataFrame({'id': [1, 2], 'kept': [0, 0], 'dropped_column': [1, 1]})
hr.add_columns('pay', extra, on='id')
hr.drop_columns('pay', 'dropped_column')
hr.load_table('pay', pl.DataFrame({'id': [2], 'salary_band': ['new-band']}), mode='upsert')
hr.create_package('pay', tables='pay')
hr.load_table('pay', pl.DataFrame({'id': [3], 'salary_band': ['later-band']}), mode='append')
""")
    assert sees(people.bob, "new-band")
    for text in ("dropped_column", "top-band", "later-band"):
        assert not sees(people.bob, text)


def test_a_dropped_table_closes_its_files(shared, people, sees):
    people.alice("hr.create_package('all')")
    people.bob("mine.inject('all')")

    people.alice("hr.drop_table('pay', force=True)")

    assert not sees(people.bob, "top-band")
    assert people.bob("list(mine)") == ["notes"]
    assert "was removed" in people.bob.notices[-1]


def test_nobody_can_change_what_is_anothers(shared, people, lab_folder):
    people.alice("hr.create_package('pay', tables='pay')")
    people.bob("mine.inject('pay')")
    for command in (
        "realm.delete_package('pay', force=True)",
        "realm.delete_project(f'{alice}/hr', force=True)",
        "realm.share_package('pay', mallory)",
        "mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('pay')",
    ):
        with pytest.raises((AccessError, RefusedError)):
            people.mallory(command)

    theirs = [p for p in shared.path.rglob("*") if p.lstat().st_uid != people.mallory.uid]
    changed = people.mallory(
        """
def succeeds(change, path):
    try:
        change(path)
    except PermissionError:
        return False
    return True

def add(path):
    if not path.is_dir():
        path.open('ab').close()
    elif not path.stat().st_mode & 0o1000:
        (path / '99').touch()
    else:
        raise PermissionError

changes = [add, lambda p: p.rename(p.with_name('moved')), lambda p: p.chmod(0o777)]
[path for path in paths for change in changes if succeeds(change, Path(path))]
""",
        paths=theirs,
    )
    assert len(theirs) > 30
    assert changed == []
    assert people.bob("mine['pay']") == PAY


def test_a_name_stays_with_its_owner_and_each_package_with_its_audience(shared, people, sees):
    people.alice("hr.create_package('pay', tables='pay', share_with=bob)")
    people.bob("mine.inject('pay')")
    people.alice("realm.delete_package('pay', force=True)")
    with pytest.raises(AccessError, match="another name"):
        people.bob(
            "mine.load_table('t', pl.DataFrame({'x': [1]}))\nmine.create_package('pay', 't')"
        )

    people.alice("hr.create_package('pay', tables='notes', share_with=carol)")

    assert people.bob("mine['pay']") == PAY
    assert not sees(people.bob, "private_remark")
    assert not sees(people.carol, "salary_band")
    people.alice("hr.drop_table('pay', force=True)")
    assert people.bob("list(mine)") == ["t"]


def test_a_groups_realm_is_closed_to_others(people, accounts, lab_folder, cli, sees):
    code, out, _ = cli("init", lab_folder / "new" / "realm", "--shared", "--group", accounts.team)
    assert (code, accounts.team in out) == (0, True)
    people.alice("""
hr = Realm(folder / 'new/realm').project('hr', create=True)
hr.load_table('pay', pl.DataFrame({'salary_band': [1]}))
hr.create_package('pay')
""")

    assert people.bob("Realm(folder / 'new/realm').package('pay')['pay']") == {"salary_band": [1]}
    assert not sees(people.carol, "salary_band")
    with pytest.raises(AccessError):
        people.carol("Realm(folder / 'new/realm')")
    with pytest.raises(RefusedError, match="not in the group"):
        people.alice("hr.create_package('pay', share_with=carol)")
    with pytest.raises(RefusedError, match="already set up"):
        Realm.init(lab_folder / "new" / "realm", shared=True)


def test_a_private_realm_can_be_opened_later(people, lab_folder, sees):
    lab_folder.chmod(0o1777)
    people.alice("""
realm = Realm(folder / 'realm')
hr, other = realm.project('hr', create=True), realm.project('other', create=True)
hr.load_table('pay', pl.DataFrame({'salary_band': [1]}))
hr.create_package('pay')
other.inject('pay')
other.derive('pay', private_remark='salary_band + 1')
""")
    with pytest.raises(AccessError, match="init --shared"):
        people.bob("Realm(folder / 'realm')")
    with pytest.raises(RefusedError, match="is private"):
        people.alice("hr.create_package('pay', share_with=bob)")

    people.alice("Realm.init(folder / 'realm', shared=True)")

    people.bob("realm = Realm(folder / 'realm')\nmine = realm.project('work', create=True)")
    assert people.bob("mine.inject('pay')\nmine['pay']") == {"salary_band": [1]}
    assert people.bob("realm.consumers('pay').height") == 2
    assert not sees(people.bob, "private_remark")


def test_init_lays_open_nothing_else(tmp_path):
    home = tmp_path / "home"
    home.mkdir(0o700)
    (home / "diary.txt").touch()
    with pytest.raises(RefusedError, match="diary.txt"):
        Realm.init(home, shared=True)
    assert home.stat().st_mode & 0o777 == 0o700


def test_an_audience_must_be_someone(shared, people):
    with pytest.raises(InputError, match=f"Did you mean {people.bob.name}"):
        people.alice("hr.create_package('pay', share_with=bob + 'x')")
    with pytest.raises(NotFoundError):
        shared.package("pay")


def test_the_hub_user_variable_cannot_name_another_account(shared, people):
    people.mallory("os.environ['JUPYTERHUB_USER'] = alice")
    assert people.mallory("Realm(folder / 'realm').as_json()['user']") == people.mallory.name


def test_one_uid_for_all_separates_names_and_refuses_an_audience(shared, people):
    become = "os.environ['JUPYTERHUB_USER'] = name\nrealm = Realm(folder / 'realm')"
    for name in ("student-one", "student-two"):
        people.carol(become, name=name)
        people.carol("hw = realm.project('hw1', create=True)\nassert not list(hw)")
        people.carol("hw.load_table('t', pl.DataFrame({'x': [1]}))")

    with pytest.raises(RefusedError, match="cannot be enforced.*one uid"):
        people.carol("hw.create_package('answers', share_with=bob)")
    with pytest.raises(AccessError):
        people.carol("realm.delete_project('student-one/hw1')")
    people.carol("hw.create_package('answers')")
    assert people.bob("realm.packages()['owner'].to_list()") == ["student-two"]


def test_without_acls_one_group_is_enforced_and_a_user_is_refused(shared, people, sees):
    hide = "setxattr = os.setxattr\ndel os.setxattr"
    for person in (people.alice, people.bob):
        person(hide)
    try:
        with pytest.raises(RefusedError, match="no ACLs"):
            people.alice("hr.create_package('pay', 'pay', share_with=bob)")
        people.alice("hr.create_package('pay', 'pay', share_with=team)")
        assert people.bob("mine.inject('pay')\nmine['pay']") == PAY
        assert not sees(people.carol, "salary_band")
    finally:
        for person in (people.alice, people.bob):
            person("os.setxattr = setxattr")


def test_what_root_writes_is_the_owners(shared, people, sales):
    project = shared.project(f"{people.alice.name}/hr")
    project.load_table("sales", sales)
    project.create_package("sales", "sales", share_with=people.bob.name)

    assert people.alice("hr['sales'].collect().height") == 3
    assert people.bob("realm.package('sales')['sales'].collect().height") == 3
    people.alice("realm.delete_package('sales')")
    assert file_permissions.wrong_rights(project._open) == []


def test_wrong_rights_are_found_and_restored(shared, people, sees):
    people.alice("hr.create_package('pay', tables='pay', share_with=bob)")
    people.bob("mine.inject('pay')\nmine.derive('pay', n='length(salary_band)')")
    projects = [
        shared.project(f"{p.name}/{n}")._open
        for p, n in [(people.alice, "hr"), (people.bob, "work")]
    ]
    assert [file_permissions.wrong_rights(project) for project in projects] == [[], []]
    assert file_permissions.wrong_realm_rights(shared._store) == []
    for path in shared.path.rglob("*"):
        path.chmod(0o777 if path.is_dir() else 0o666)
    assert all(file_permissions.wrong_rights(project) for project in projects)

    file_permissions.restore_realm_rights(shared._store)
    for project in projects:
        file_permissions.restore_rights(project)

    assert not sees(people.carol, "salary_band")
    assert people.bob("mine['pay']")["n"] == [8, 8]


def test_a_damaged_version_record_does_not_stop_a_narrowing(shared, people, sees, lab_folder):
    people.alice("hr.create_package('pay', tables='pay')")
    people.alice("hr.load_table('pay', hr['pay'].collect().reverse())\nhr.create_package('pay')")
    (lab_folder / "realm/hub/packages/pay/versions/1").write_text("torn")

    people.alice("Realm(folder / 'realm').share_package('pay', bob)")

    assert not sees(people.carol, "top-band")
    assert people.bob("realm.package('pay')['pay']")["id"] == [2, 1]


def test_a_file_that_cannot_be_closed_keeps_no_other_open(shared, people, sees, lab_folder):
    people.alice("hr.create_package('pay', tables='pay')")
    (lab_folder / "realm/projects" / people.alice.name / "hr/data/left_by_root").touch(0o600)

    with pytest.raises(InjectlabError, match="left_by_root cannot be set"):
        people.alice("realm.share_package('pay', bob)")

    assert not sees(people.carol, "salary_band")
