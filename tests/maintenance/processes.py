"""Child processes that start at once, as forks of a server that has only imported their modules."""

import multiprocessing
import os
import signal
import sys
import warnings
from contextlib import contextmanager

forks = multiprocessing.get_context("forkserver")
_COMMANDS = ["maintenance.gc.command", "sharing.inject.refresh", "sharing.packages.switch"]
_COMMANDS += ["sharing.inject.detach", "tables.load.commands", "tables.load.row_changes"]
forks.set_forkserver_preload(
    ["pytest", "sqlglot.dialects.postgres", *(f"injectlab.{name}" for name in _COMMANDS)]
)


@contextmanager
def child(function, *arguments):
    """Run `function(pipe, *arguments)`. Yield the process and the other end of the pipe."""
    ours, theirs = forks.Pipe()
    process = forks.Process(target=_run, args=(dict(os.environ), function, theirs, *arguments))
    process.start()
    theirs.close()
    try:
        yield process, ours
    finally:
        process.kill()
        process.join()
        ours.close()


def drain(pipe):
    """All that a child sends until it ends."""
    while True:
        try:
            yield pipe.recv()
        except EOFError:
            return


def die_at_step(number):
    """Have this process killed just before its nth change to the names on the disk."""
    changes = {"os.link", "os.rename", "os.remove", "os.mkdir", "os.symlink"}

    def count(event, _):
        nonlocal number
        if event in changes and (number := number - 1) == 0:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count)


def _run(environment, function, *arguments):
    os.environ.clear()  # The server keeps the variables of whichever test started it.
    os.environ.update(environment)
    warnings.simplefilter("ignore")
    function(*arguments)
