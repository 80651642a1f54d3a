"""Commands that run at once end as if they had run in some order."""

import random
from contextlib import ExitStack
from functools import reduce
from itertools import permutations

import pytest

import injectlab
from injectlab.errors import InjectlabError, RefusedError
from injectlab.store.backends import local
from injectlab.store.records.base import now
from tests.maintenance import turns
from tests.maintenance.helpers import NONE, before_call, mark, publish
from tests.maintenance.processes import child
from tests.maintenance.workload import CYCLE, Lab, Model

ROUNDS, ROWS = 40, 5


@pytest.fixture(params=["private", "shared"])
def realm(request, tmp_path):
    return injectlab.Realm.init(tmp_path / "realm", shared=request.param == "shared")


def work(pipe, path):
    turns.serve(pipe, path, Lab(path, ROWS).run)


def test_a_clean_up_and_any_two_commands(realm):
    chance, lab = random.Random(7), Lab(realm.path, ROWS)
    model = lab.set_up()
    with ExitStack() as stack:
        pipes = [stack.enter_context(child(work, realm.path))[1] for _ in range(3)]
        for _ in range(ROUNDS):
            for command in chance.sample(CYCLE, 3):
                lab.run(command, model)
                model = model.after(command)
            commands = dict(zip(pipes, ["gc", *chance.sample(CYCLE, 2)], strict=True))
            errors = turns.race(chance, {pipe: (name, model) for pipe, name in commands.items()})
            # With no grace, a command can lose the data that it was about to use.
            assert all(error.kind is RefusedError for error in errors.values()), errors
            done = [name for pipe, name in commands.items() if pipe not in errors]
            possible = {reduce(Model.after, order, model) for order in permutations(done)}
            model = lab.observe()
            assert model in possible, done


def test_a_pending_pin_is_collected_while_it_is_written(realm, monkeypatch):
    publish(realm.project("source", create=True), 1)
    consumer, hub = realm.project("consumer", create=True), realm._store.hub

    def collect_once_written():
        if hub.pins("p"):
            injectlab.Realm(realm.path).gc(NONE)
            removals.append(hub.pins("p") == [])
        else:
            before_call(monkeypatch, local, "sync", collect_once_written)

    removals = []
    collect_once_written()
    consumer.inject("p")
    assert removals == [True]
    assert mark(consumer["t"]) == 1
    assert realm.consumers("p")["project"].to_list() == ["consumer"]


def test_a_use_does_not_bring_back_the_folder_of_a_removed_pin(tmp_path, monkeypatch):
    """It would be private, and the source's clean-up stops at a pin that it cannot read."""
    realm = injectlab.Realm.init(tmp_path / "realm", shared=True)
    publish(realm.project("source", create=True), 1)
    realm.project("consumer", create=True).inject("p")
    (pin,) = (hub := realm._store.hub).pins("p")
    before_call(monkeypatch, local.Folder, "replace", lambda: hub.remove_pin(pin))
    with pytest.raises(InjectlabError):
        hub.note_use(pin, now())
    assert not list(realm.path.glob("hub/packages/p/pins/*"))
