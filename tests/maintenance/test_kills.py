"""kill -9 at any moment: the realm opens, acknowledged writes are there, nothing is half done."""

import itertools
import random
import time
from collections import Counter

import pytest

from tests.maintenance.helpers import NONE
from tests.maintenance.processes import child, die_at_step, drain
from tests.maintenance.workload import CYCLE, Lab

KILLS = 200


def work(pipe, path, model, position):
    lab = Lab(path)
    for command in itertools.islice(itertools.cycle(CYCLE), position, None):
        pipe.send(("begun", command, time.monotonic()))
        lab.run(command, model)
        pipe.send(("done", command, time.monotonic()))
        model = model.after(command)


def work_until_step(pipe, path, model, command, step):
    lab = Lab(path)
    die_at_step(step)
    lab.run(command, model)
    pipe.send("done")


def assert_nothing_is_left_over(lab, model):
    lab.realm.gc(NONE)
    assert lab.observe() == model
    assert set(lab.realm.usage(NONE)["why"]) <= {"current", "latest", "pinned", "bookkeeping"}
    assert not list(lab.realm.path.rglob("*.lease"))
    assert lab.realm.doctor(dry_run=True).details.rows() == []


def test_kills_at_random_moments(tmp_path):
    chance, lab = random.Random(7), Lab(tmp_path / "realm")
    model, position = lab.set_up(), 0
    took, interrupted, survived = {}, Counter(), Counter()
    while interrupted.total() < KILLS or min(interrupted[command] for command in CYCLE) < 5:
        with child(work, lab.realm.path, model, position) as (process, pipe):
            # The first child goes round once, which shows how long each command takes.
            heard = [
                pipe.recv() for _ in range(1 + 2 * (chance.randrange(2) if took else len(CYCLE)))
            ]
            time.sleep(chance.uniform(0, took.get(heard[-1][1], 0)))
            process.kill()
            heard += drain(pipe)
            process.join()
            assert process.exitcode == -9
        for (_, command, start), (_, _, end) in zip(heard[::2], heard[1::2], strict=False):
            model, took[command] = model.after(command), end - start
        event, command, _ = heard[-1]
        seen = lab.observe()
        assert seen in (model, model.after(command) if event == "begun" else model), command
        interrupted[command] += event == "begun"
        survived[command] += seen != model
        model, position = seen, CYCLE.index(command) + 1
    print(f"interrupted: {dict(interrupted)}; had committed: {dict(survived)}")
    assert_nothing_is_left_over(lab, model)


@pytest.mark.parametrize("command", ["edit", "package", "refresh", "gc"])
def test_kills_before_each_step(tmp_path, command):
    """The narrowest windows, which random moments can miss."""
    lab = Lab(tmp_path / "realm")
    model = lab.set_up()
    for step in itertools.count(1):
        for earlier in CYCLE[: CYCLE.index(command)]:
            lab.run(earlier, model)
            model = model.after(earlier)
        with child(work_until_step, lab.realm.path, model, command, step) as (process, pipe):
            is_done = list(drain(pipe))
            process.join()
            assert process.exitcode == (0 if is_done else -9)
        seen = lab.observe()
        assert seen in (model.after(command), None if is_done else model)
        assert_nothing_is_left_over(lab, model := seen)
        if is_done:
            break
    assert step > 5
