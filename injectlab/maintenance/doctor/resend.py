"""Sending a hub what it has lost since a backup: the part of `doctor` that runs unasked."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from injectlab.errors import AccessError, InjectlabError, UnreachableError
from injectlab.maintenance.admin import stores
from injectlab.maintenance.doctor import checks, erasures
from injectlab.maintenance.doctor.checks import Problem
from injectlab.maintenance.doctor.republish import republish
from injectlab.maintenance.doctor.stale_pins import is_lost, pins_by_consumer, pins_unknown_to
from injectlab.notices import notify
from injectlab.sharing.hub_sync import sync_hub
from injectlab.sharing.packages.abandon import follow_abandonment
from injectlab.sharing.projects import as_project
from injectlab.store.log.history import History
from injectlab.store.log.state import Snapshot, State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Output, PackageState, Pin

# Erased rows go first. A reader who has seen a state does not read its versions again.
_CHECKS = (erasures.unamended_versions, checks.listings, checks.version_records, checks.uploads)


def resend_lost(realm: RealmStore) -> bool:
    """Mend the hub's copy of each project. False if some of it must wait for another user.

    Raises UnreachableError if the hub is down.
    """
    realm.hub.prefetch_packages()
    pins, sender = pins_by_consumer(realm), _Sender()
    for owner, name, store in stores(realm):
        with sender.attempt(name):
            if head := store.head():
                project = as_project(realm, owner, store, head.commit.header)
                sender.resend(project, head, pins.get(project.ref.id, []))
    return not sender.must_wait


class _Sender:
    def __init__(self) -> None:
        self.must_wait, self._sent = False, 0

    @contextmanager
    def attempt(self, project: str) -> Iterator[None]:
        """One step that fails must not keep the others from closing what should be closed."""
        try:
            yield
        except UnreachableError:
            raise
        except AccessError:  # A package that it uses, or its place in the audience, is not back.
            self.must_wait = True
        except InjectlabError as error:
            notify(f'The hub may be behind project "{project}". Run %doctor. {error}')

    def resend(self, project: OpenProject, head: Snapshot, on_hub: Sequence[Pin]) -> None:
        if _is_hub_ahead(project, head):
            return
        before, is_deleted = self._sent, head.commit.header.deleted
        if not is_deleted:
            follow_abandonment(project)
        for pin in _changed_pins(project, head, on_hub):
            with self.attempt(project.name):
                self._put_pin(project.realm, pin)
        for check in [_unheard_deletion] if is_deleted else _CHECKS:
            with self.attempt(project.name):
                for problem in check(project):
                    if callable(problem.remedy):
                        problem.remedy()
                        self._sent += 1
        if self._sent > before:
            project.store.mark_synced(min(head.revision, project.store.synced_revision))
            sync_hub(project.realm, project.store)  # What was sent may have replaced a newer pin.
            notify(
                f'The hub was behind project "{project.name}", as after a restore from a backup. '
                "What it lacked was sent again."
            )

    def _put_pin(self, realm: RealmStore, pin: Pin) -> None:
        if pin.released or realm.hub.state_of(pin.package):
            realm.hub.put_pin(pin)
            self._sent += 1
        else:
            self.must_wait = True


def _is_hub_ahead(project: OpenProject, head: Snapshot) -> bool:
    """Whether it is the project that is an old copy. Its audiences must not replace the hub's."""
    shown = _shown_states(project, head)
    revisions = (project.store.head() or head).index(Output.kind)  # After the hub, so no older.
    return any(state.revision > revisions.get(state.id, 0) for state in shown)


def _unheard_deletion(project: OpenProject) -> Iterator[Problem]:
    head = project.store.head()
    if head and not all(state.source_deleted for state in _shown_states(project, head)):
        yield Problem("It was deleted.", partial(republish, project.realm, project.store))


def _shown_states(project: OpenProject, head: Snapshot) -> list[PackageState]:
    refs = (output.state.ref(0) for output in head.changed_since(0, Output))
    return list(filter(None, map(project.realm.hub.state_of, refs)))


def _changed_pins(project: OpenProject, head: Snapshot, on_hub: Sequence[Pin]) -> list[Pin]:
    """The project's pins that the hub lacks or has in an older form, released ones too."""
    state, held = State(head, ""), {pin.name for pin in on_hub}
    pins = state.all(Pin)
    if forgotten := {pin.name for pin in pins_unknown_to(state, on_hub)}:
        logged = History(project.store).items(Pin, head)
        pins += [pin for pin in logged if pin.name in forgotten and pin.released]
    return [
        pin
        for pin in pins
        if pin not in on_hub
        and (pin.name in held or not (pin.released or _was_ended(project, pin)))
    ]


def _was_ended(project: OpenProject, pin: Pin) -> bool:
    """Whether the package's owner has released the pin, or collected its version."""
    there = project.realm.hub.pins(pin.package.name, released=True)
    return any(other.name == pin.name for other in there) or is_lost(project.realm, pin)
