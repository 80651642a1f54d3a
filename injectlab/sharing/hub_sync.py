"""Keeping the hub in step with a project.

A project's log is the truth about its packages and pins, and the hub is a copy of that part. A
crash between the commit and the copy leaves a gap, which the next command or opening closes.
Only three things reach the hub before the commit: a claim on a new name, a pending pin, and the
data files that an S3 hub lacks.
"""

from contextlib import suppress
from functools import partial

from msgspec.structs import replace

from injectlab.errors import AccessError, InjectlabError, UnreachableError
from injectlab.notices import notify
from injectlab.sharing.access import file_permissions
from injectlab.sharing.access.origins import check_new_values, inherit_origins
from injectlab.sharing.inject.pins import update_pins
from injectlab.sharing.packages.outputs import update_outputs
from injectlab.store.access.repair_permissions import TooNarrowError
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.names import as_publisher
from injectlab.store.realm.project_store import ProjectStore
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.derivations import Derivation
from injectlab.store.records.exposure import Exposure
from injectlab.store.records.packages import Output, PackageInfo, PackageState, Pin, Readme, Version
from injectlab.tables.derived_tables.update import update_derived_tables
from injectlab.tables.derived_tables.version_inputs import forget_unneeded_inputs
from injectlab.tables.last_use import note_new_pins, pass_on_use


class HubSync:
    """The `HubLink` of every project."""

    def finish_edit(self, draft: Draft) -> list[str]:
        if not draft.names(Derivation):
            return []
        inherit_origins(draft)
        return update_derived_tables(draft)

    def prepare(self, draft: Draft) -> bool:
        forget_unneeded_inputs(draft)
        inherit_origins(draft)
        new_pins = update_pins(draft)
        update_outputs(draft)
        _forget_delivered(draft)
        file_permissions.mark_if_narrowed(draft)
        check_new_values(draft, new_pins)
        if not all(
            _claim(draft, new.state) for old, new in draft.changed(Output) if new and not old
        ):
            return False
        file_permissions.upload_ahead(draft)
        return all(_reserve(draft, pin) for pin in new_pins)

    def abandon(self, draft: Draft) -> None:
        for old, new in draft.changed(Pin):
            if new and not old:
                with suppress(InjectlabError):  # A pending pin that stays is harmless.
                    draft.realm.hub.remove_pin(new)

    def announce(self, draft: Draft) -> None:
        if not any(kind in (Output, Pin) for kind, _ in draft.changes):
            return
        try:
            sync_hub(draft.realm, draft.project.store)
        except InjectlabError as error:
            text = (
                f'The change is saved in project "{draft.project.name}", but the hub will hear of '
                f"it only when the project is next opened. {error}"
            )
            if any(_is_urgent(old, new) for old, new in draft.changed(Output)):
                raise UnreachableError(text) from error
            notify(text)


def sync_hub(realm: RealmStore, store: ProjectStore) -> None:
    """Copy the project's new versions, package states and pins to the hub.

    It is safe to call this again, or from several processes at once.
    """
    hub, done, is_closing = realm.hub, None, False
    while (head := store.head()) and (head.index(Output.kind) or head.index(Pin.kind)):
        # Later rounds continue from this call's last round, not from the stored mark: this call
        # may have overwritten what a concurrent call wrote.
        done = store.synced_revision if done is None else done
        outputs, pins = head.changed_since(done, Output), head.changed_since(done, Pin)
        if not outputs and not pins:
            return
        is_closing = is_closing or bool(head.changed_since(done, Exposure))
        try:
            for version in head.changed_since(done, Version):
                if output := head.get(Output, version.ref.id):
                    try:
                        file_permissions.open_version(realm, store, version, output.state)
                    except TooNarrowError:  # Former readers may still be on the files' ACLs.
                        is_closing = True
                    hub.add_version(version, output.state)
            for readme in head.changed_since(done, Readme):
                if output := head.get(Output, readme.name):
                    hub.put_readme(readme, output.state)
            for output in outputs:
                state = replace(output.state, revision=head.index(Output.kind)[output.name])
                hub.update_state(state.name, partial(_merge_state, store, state))
        finally:  # An error in one package must not leave another's files open.
            if is_closing:
                file_permissions.revoke_stale_access(realm, store, head)
        for pin in sorted(pins, key=lambda pin: pin.released is not None):
            if pin.released:
                pass_on_use(hub, pin, pins)
            try:
                hub.put_pin(pin)
            except AccessError as error:  # One package's owner must not hold up all the others.
                notify(f"The pin on {pin.package} could not be written. {error}")
        if pins:
            note_new_pins()
        store.mark_synced(done := head.revision)


def is_free(realm: RealmStore, state: PackageState) -> bool:
    """Whether a new package may take this one's name."""
    return state.deleted or state.source_deleted or not realm.locator.exists(state.source)


def _merge_state(
    store: ProjectStore, mine: PackageState, current: PackageState | None
) -> PackageState | None:
    """Put `mine` into the hub's record, unless the record already has a later revision."""
    if current is None:
        return mine
    head = store.head()

    def newer(there: PackageState) -> PackageState:
        # A revision that the project has not reached dates from before a restored backup.
        is_later = head and mine.revision <= there.revision <= head.revision
        is_overruled = there.abandoned and not mine.abandoned
        return there if is_later or is_overruled else replace(mine, former=there.former)

    if current.id == mine.id:
        return newer(current)
    former = tuple(retire(newer(old)) if old.id == mine.id else old for old in current.former)
    return replace(current, former=former)


def retire(state: PackageState) -> PackageState:
    """Reduce a package to what its successor's record may hold, as their audiences can differ."""
    return replace(state, deleted=True, about={}, info=PackageInfo(), deprecation=None, former=())


def _claim(draft: Draft, state: PackageState) -> bool:
    claim = PackageState(
        state.id, state.name, state.source, state.first, state.first - 1, audience=state.audience
    )

    def update(current: PackageState | None) -> PackageState | None:
        if current is None:
            return claim
        if current.id != state.id and current.last < state.first and is_free(draft.realm, current):
            return replace(claim, former=(*current.former, retire(current)))
        return None

    with as_publisher():
        stands = draft.realm.hub.update_state(state.name, update)
    return stands is not None and stands.id == state.id


def _reserve(draft: Draft, pin: Pin) -> bool:
    """Write a pending pin, and then check that `gc` has not condemned its version.

    `gc` condemns a version first and then looks for pins, so one of the two always sees the other.
    """
    hub, number = draft.realm.hub, pin.package.version
    hub.put_pin(replace(pin, pending=True))
    state = hub.state_of(pin.package)
    return state is None or not (number in state.condemned or state.is_collected(number))


def _forget_delivered(draft: Draft) -> None:
    """Drop versions and released pins from the project's state once the hub has them."""
    if draft.base.index(Version.kind) or draft.base.index(Pin.kind):
        done = draft.project.store.synced_revision
        for name, revision in draft.base.index(Version.kind).items():
            if revision <= done and (Version, name) not in draft.changes:  # Unless it is amended.
                draft.remove(Version, name)
        for name, revision in draft.base.index(Pin.kind).items():
            if revision <= done and (pin := draft.base.get(Pin, name)) and pin.released:
                draft.remove(Pin, name)


def _is_urgent(old: Output | None, new: Output | None) -> bool:
    """Whether the change affects more than the record of the source's tables and descriptions."""
    if old is None or new is None:
        return True
    return replace(old.state, contents=new.state.contents, about=new.state.about) != new.state
