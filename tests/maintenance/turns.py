"""Processes that take turns at the disk, so that chance decides a race and timing does not."""

import math
import os
import sys
import traceback
from typing import NamedTuple

_STEPS = {"open", "os.link", "os.listdir", "os.mkdir", "os.remove", "os.rename", "os.rmdir"}
_PAUSED = "paused"


class Failure(NamedTuple):
    kind: type
    traceback: str


def serve(pipe, folder, run):
    """Call `run` as told. Pause whenever it has used `folder` as often as its turn allows."""
    steps = math.inf

    def step(event, arguments):
        nonlocal steps
        if event in _STEPS and str(arguments[0]).startswith(os.fspath(folder)):
            if not steps:
                pipe.send(_PAUSED)
                steps = pipe.recv()
            steps -= 1

    sys.addaudithook(step)
    while True:
        arguments, steps = pipe.recv(), 0
        try:
            run(*arguments)
            pipe.send(None)
        except Exception as error:
            pipe.send(Failure(type(error), traceback.format_exc()))


def race(chance, calls):
    """Start a call on each pipe, and interleave them all. Return the failures, by pipe."""
    for pipe, arguments in calls.items():
        pipe.send(arguments)
    states = {pipe: pipe.recv() for pipe in calls}
    while paused := [pipe for pipe, state in states.items() if state == _PAUSED]:
        pipe = chance.choice(paused)
        pipe.send(1 + int(chance.expovariate(1 / chance.choice([2, 10, 100]))))
        states[pipe] = pipe.recv()
    return {pipe: state for pipe, state in states.items() if state}
