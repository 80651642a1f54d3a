"""Whatever real users do, nobody outside an origin's audience can read a value derived from it.

Each value that Alice publishes has a mark of its own, which survives every derivation. So the test
needs no lineage: it looks for marks in all that each user can read, through injectlab and on disk.
"""

import itertools
import random
import re
from collections import Counter, defaultdict
from contextlib import suppress

from injectlab import InjectlabError, Realm
from tests.support.accounts import GROUPS

LAB = ("bob", "carol")
USERS = (*LAB, "mallory")
AUDIENCES = {
    "'*'": USERS,
    "[bob, carol]": ("bob", "carol"),
    "[bob]": ("bob",),
    "[carol, mallory]": ("carol", "mallory"),
    "[lab]": GROUPS["lab"],
    "[team]": GROUPS["team"],
    "[]": (),
}
MARK = re.compile(rb"mark-\d+-end")

ENTER = """
from contextlib import suppress
from datetime import timedelta
from injectlab import InjectlabError
from injectlab.sharing.access.narrowing import close_all_derived
from injectlab.sharing.projects import all_projects
from injectlab.tables.scan import scan
from injectlab.store.records.tables import Table

realm = Realm(root)
mine = realm.project("work", create=True)

def everything():
    '''Each project's tables and each package's versions. Opening a project would close files.'''
    for project in all_projects(realm._store):
        for table in project.state().all(Table):
            with suppress(InjectlabError, PermissionError):
                yield project.ref.owner, scan(project, table).collect().write_csv()
    for path in Path(root).glob("hub/packages/*/versions/*[0-9]"):
        with suppress(InjectlabError, PermissionError):
            package = realm.package(f"{path.parts[-3]}@{path.name}")
            for name in package.table_names:
                with suppress(InjectlabError, PermissionError):
                    yield package.state.source.owner, package[name].collect().write_csv()
"""
LOAD = "mine.load_table('pay', pl.DataFrame({'id': [1], 'v': [mark]}), key='id')"
DERIVE = ["mine.inject(source)", "mine.derive('pay', **{me: 'v'})"]
WAYS_TO_TAKE = [
    DERIVE,
    [*DERIVE, "mine.detach_package(source)", "mine.rename_column('pay', me, 'v')"],
    ["mine.subscribe(source)", "mine.add_pipeline('p', 'pay', target='pay')", "mine.sync()"],
    ["mine.subscribe(source)", "mine.add_pipeline('p', 'pay')", "mine.sync()"],
]
FORGET = ["mine.rebuild(force=True)", "realm.delete_package(f'{me}_out', force=True)"]
RESTORE = "mine.restore_table('pay', f'{me}_out@1')"
CHANGES = [
    ["mine.rebuild(force=True)"],
    ["mine.rebuild(force=True)", RESTORE],
    ["mine.rename_table('pay', 'old')", RESTORE],
    ["mine.drop_table('pay', force=True)"],
    ["mine.refresh()", "mine.sync()"],
    ["mine.detach_all_tables()"],
    ["mine.derive('pay', again='v')"],
    ["realm.delete_package(f'{me}_out', force=True)"],
    ["realm.gc(timedelta(0))"],
]
WISHES = ["None", "None", "None", "'*'", *AUDIENCES]
SEEDS, STEPS = 12, 20


class Lab:
    """Alice publishes `pay`. The others build on it, and on each other's packages.

    Two things are allowed outside an audience, as the manual says. People who leave it keep what
    is in their projects. And the files of a package that `share_package` listed as still open stay
    open to those who left, until its owner's server has looked.

    Attributes:
        editions: For each package that has been called `pay`, one of its versions.
        audiences: Who may read each of them.
        marks: The edition that each mark was published in.
        kept: Who kept which mark in whose project.
        listed: The owners whose files may still be open, and to whom.
    """

    def __init__(self, people, root, seed, tally):
        self.pick = random.Random(seed).choice
        self.people, self.root, self.tally = vars(people), root, tally
        self.editions, self.audiences, self.marks = [], [], {}
        self.kept, self.listed = set(), defaultdict(set)
        self.groups = {}
        self.short = {person.name: short for short, person in self.people.items()}
        Realm.init(root, shared=True)
        for short, person in self.people.items():
            person(ENTER, root=root, me=short)

    def run(self, user, code, **variables):
        print(user, code, variables)  # pytest shows this history if the test fails.
        return self.people[user](code, **variables)

    def attempt(self, user, *lines, **variables):
        """Run the lines until injectlab refuses one. Return whether none was refused."""
        with suppress(InjectlabError):
            for line in lines:
                self.run(user, line, **variables)
            return True
        return False

    def publish_pay(self, arguments=""):
        mark = f"mark-{len(self.marks)}-end"
        self.marks[mark] = len(self.audiences) - 1
        publishing = f"mine.create_package('pay', {arguments}).version"
        return self.run("alice", f"{LOAD}\n{publishing}", mark=mark)

    def marked_files(self):
        """Each file that has marks, with the owner of its project, if any, and the marks."""
        for path in self.root.rglob("*"):
            if path.is_file() and (marks := set(MARK.findall(path.read_bytes()))):
                owner = self.short.get(path.relative_to(self.root).parts[1])
                yield path, owner, {mark.decode() for mark in marks}

    def may_read(self, user, mark, owner):
        return user in self.audiences[self.marks[mark]] or (user, mark, owner) in self.kept

    def start(self):
        self.new_edition(self.pick(["'*'", "[bob, carol]", "[lab]", "[team]"]))
        self.take("bob", "pay", "None")
        self.take("carol", "bob_out", "None")
        self.change_the_audience()

    def step(self):
        of_alice = [self.publish_pay, self.make_the_name_again, *[self.change_the_audience] * 2]
        of_others = [self.take, self.share_package, *[self.change, self.share_project] * 2]
        self.pick([*of_alice, *of_others, self.server_looks])()

    def new_edition(self, audience):
        self.audiences.append(set(AUDIENCES[audience]))
        self.editions.append(self.publish_pay(f"share_with={audience}"))

    def make_the_name_again(self):
        self.run("alice", "realm.delete_package('pay', force=True)")
        self.new_edition(self.pick(list(AUDIENCES)))

    def change_the_audience(self):
        audience, edition = self.pick(list(AUDIENCES)), self.pick(range(len(self.editions)))
        name = "pay" if edition == len(self.editions) - 1 else f"pay@{self.editions[edition]}"
        leaving = self.audiences[edition].difference(AUDIENCES[audience])
        for _, owner, marks in self.marked_files():
            for user, mark in itertools.product(leaving, marks):
                if self.marks[mark] == edition and user in (owner, *self.groups.get(owner, ())):
                    self.kept.add((user, mark, owner))
        self.audiences[edition] = set(AUDIENCES[audience])
        sharing = f"realm.share_package(name, {audience}).details['owner'].to_list()"
        for owner in self.run("alice", sharing, name=name):
            self.listed[self.short[owner]] |= leaving
            self.tally["listed"] += 1

    def server_looks(self, user=None):
        self.run(user := user or self.pick(USERS), "close_all_derived(realm._store)")
        self.listed.pop(user, None)

    def take(self, user=None, source=None, audience=None):
        user, source = user or self.pick(USERS), source or self.pick(["pay", "bob_out"])
        if self.attempt(user, *self.pick(WAYS_TO_TAKE), source=source):
            self.tally["taken"] += 1
            self.publish(user, "out", audience or self.pick(WISHES))

    def publish(self, user, name, audience):
        publishing = f"mine.create_package('{user}_{name}', '*', share_with={audience})"
        self.tally["published"] += self.attempt(user, publishing)

    def change(self):
        if self.attempt(user := self.pick(LAB), *self.pick(CHANGES)):
            self.publish(user, self.pick(["out", "more"]), self.pick(WISHES))

    def share_package(self):
        user, audience = self.pick(LAB), self.pick(list(AUDIENCES))
        self.attempt(user, f"realm.share_package('{user}_out', {audience})")

    def share_project(self):
        user, group = self.pick(["bob", *LAB]), self.pick(["lab", *GROUPS])
        self.server_looks(user)
        emptying = self.pick([[], ["mine.rebuild(force=True)"], FORGET])
        if self.attempt(user, *emptying, f"mine.share_project({group})"):
            self.groups[user] = GROUPS[group]
            self.tally["shared"] += 1

    def no_outsider_reads_a_file(self):
        files = list(self.marked_files())
        for user in USERS:
            looking = "[os.access(path, os.R_OK) for path in paths]"
            is_open = self.people[user](looking, paths=[path for path, _, _ in files])
            for (path, owner, marks), can_read in zip(files, is_open, strict=True):
                if not all(self.may_read(user, mark, owner) for mark in marks):
                    assert not can_read or user in self.listed[owner], (user, path, marks)
                    self.tally["derived files closed"] += owner != "alice" and not can_read

    def no_outsider_reads_through_injectlab(self):
        for user in USERS:
            if not all(user in audience for audience in self.audiences):
                for owner, text in self.people[user]("list(everything())"):
                    for mark in MARK.findall(text.encode()):
                        assert self.may_read(user, mark.decode(), self.short[owner]), (user, text)
                        self.tally["read"] += 1


def test_values_stay_within_the_audiences_of_their_origins(people, lab_folder):
    tally = Counter()
    for seed in range(SEEDS):
        print("Seed", seed)
        lab = Lab(people, lab_folder / str(seed), seed, tally)
        for step in [lab.start, *[lab.step] * STEPS]:
            step()
            lab.no_outsider_reads_a_file()
            lab.no_outsider_reads_through_injectlab()
    # A run in which everything was refused would have shown nothing.
    for event in ("taken", "published", "shared", "listed", "derived files closed", "read"):
        assert tally[event], event
