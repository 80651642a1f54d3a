"""The long-running process that starts the caller's tasks when they are due."""

import signal
import threading
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from contextvars import copy_context
from datetime import datetime, timedelta

from injectlab.errors import InputError
from injectlab.flows.scheduling.alerts import has_alerts_due, send_alerts
from injectlab.flows.scheduling.history import describe_failure
from injectlab.flows.scheduling.runner import Call, due_tasks, run_task
from injectlab.maintenance.restored_hub import mend_restored_hub
from injectlab.notices import listening, notify
from injectlab.results import Outcome
from injectlab.sharing.access.narrowing import close_derived
from injectlab.sharing.inject.source_changes import obey_for_readers
from injectlab.sharing.projects import all_projects
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.wording import count

MIN_POLL = timedelta(milliseconds=50)


class Scheduler:
    """Keeps no schedule of its own: it reads the projects, so it sees new tasks at once.

    A project's tasks run one after another, and up to `workers` projects side by side. Each
    poll also closes the packages whose origins were narrowed, and looks for alerts to send.
    """

    def __init__(self, realm: RealmStore, call: Call, workers: int) -> None:
        if workers < 1:
            raise InputError(f"The scheduler cannot work with {workers} workers. Give at least 1.")
        self._realm, self._call = realm, call
        self._context = copy_context()  # So that notices reach the front end from any thread.
        self._stopping = threading.Event()
        self._busy: set[str] = set()
        self._results: Counter[bool] = Counter()
        self._said: set[str] = set()
        self._workers = ThreadPoolExecutor(workers)

    def run(self, poll: timedelta, duration: timedelta | None) -> Outcome:
        """Block until interrupted, terminated or out of time. Running tasks finish first."""
        self._say(f"The scheduler is watching the projects of {self._realm.user} in {self._realm}.")
        # Polling has its own thread, so that an interrupt never lands in the middle of a commit.
        with _stopping_on_sigterm(self._stopping), self._workers, ThreadPoolExecutor(1) as poller:
            try:
                poller.submit(self._poll, max(poll, MIN_POLL))
                with suppress(KeyboardInterrupt):
                    self._stopping.wait(None if duration is None else duration.total_seconds())
            finally:
                self._stopping.set()
        runs, failures = count(self._results.total(), "run"), self._results[False]
        return Outcome(f"The scheduler stopped after {runs}, of which {failures} failed.")

    def _poll(self, interval: timedelta) -> None:
        while not self._stopping.is_set():
            self._start_due_tasks()
            self._stopping.wait(interval.total_seconds())

    def _start_due_tasks(self) -> None:
        with self._reporting_errors(str(self._realm)):
            mend_restored_hub(self._realm)
            for project in all_projects(self._realm):
                with self._reporting_errors(str(project)):
                    if project.ref.owner == self._realm.user:
                        close_derived(project)
                        obey_for_readers(project)
                    is_free = project.ref.id not in self._busy and not self._stopping.is_set()
                    if is_free and (self._due(project) or has_alerts_due(project)):
                        self._busy.add(project.ref.id)
                        self._workers.submit(self._work, project)

    def _work(self, project: OpenProject) -> None:
        with self._reporting_errors(str(project)), listening(self._say):
            for name in self._due(project):
                if self._stopping.is_set():
                    break
                if outcome := run_task(project, self._call, name, if_due=True):
                    self._results[outcome.ok] += 1
                    self._say(f"{project.name}: {outcome}")
                self._alert(project)
            self._alert(project)
        self._busy.discard(project.ref.id)

    def _due(self, project: OpenProject) -> list[str]:
        """A colleague's project is only watched: its tasks are run by its owner."""
        return due_tasks(project) if project.ref.owner == self._realm.user else []

    def _alert(self, project: OpenProject) -> None:
        for outcome in send_alerts(project):
            self._say(f"{project.name}: {outcome}")

    @contextmanager
    def _reporting_errors(self, what: str) -> Iterator[None]:
        """Report an error once, not at every poll, and go on with the other projects."""
        try:
            with listening(self._say_once):
                yield
        except Exception as error:
            self._say_once(f"Cannot run the tasks of {what}: {describe_failure(error)}")

    def _say_once(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._say(text)

    def _say(self, text: str) -> None:
        self._context.copy().run(notify, f"{datetime.now():%Y-%m-%d %H:%M:%S} {text}")


@contextmanager
def _stopping_on_sigterm(stopping: threading.Event) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            before = signal.signal(signal.SIGTERM, lambda *_: stopping.set())
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield
