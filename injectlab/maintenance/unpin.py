"""Ending a pin by hand."""

from contextlib import suppress

from msgspec.structs import replace

from injectlab.arguments import PackageName, ProjectName, destructive
from injectlab.errors import AccessError, RefusedError, UnreachableError, not_found
from injectlab.maintenance.doctor.stale_pins import pins_unknown_to, release_stale_pins
from injectlab.results import Outcome
from injectlab.sharing.packages.consumers import consumer_listing
from injectlab.sharing.packages.lookup import find_state, resolve_ref
from injectlab.sharing.projects import open_source
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import ProjectRef, now
from injectlab.store.records.packages import Kept, Pin
from injectlab.wording import quoted


@destructive
def unpin(
    realm: RealmStore,
    /,
    package: PackageName,
    consumer: ProjectName,
    force: bool = False,
    *,
    dry_run: bool = False,
) -> Outcome:
    """Release a project's pins on a package, so that gc can free the versions.

    A consumer can use this to undo its own `keep`. The package's owners can release any pin.

    Args:
        package: The package, or name@3 for the pins on one version.
        consumer: The project, as consumers lists it.
        force: Do so even if the project may still be reading. It loses the tables at a later gc.
        dry_run: Only say what would happen.

    Returns:
        An outcome whose `details` list the pins, as `consumers` does.

    Raises:
        NotFoundError: There is no such package, or the project has no pin on it.
        AccessError: The project needs the pin, and you do not own the package.
        RefusedError: The project may still be reading, and `force` is not set.
    """
    name, number = resolve_ref(realm, package)
    state = find_state(realm, name, deleted=True)
    pins = [pin for pin in realm.hub.pins(name) if number in (None, pin.package.version)]
    names = [pin.consumer.seen_by(realm.user) for pin in pins]
    wanted = consumer.removeprefix(f"{realm.user}/")
    if not (pins := [pin for pin, seen in zip(pins, names, strict=True) if seen == wanted]):
        hint = f"%consumers {name} lists them."
        raise not_found("consumer", consumer, names, where=f"package {package}", next_step=hint)

    own = {ref: project for ref in {p.consumer for p in pins} if (project := _try_open(realm, ref))}
    by_owner = [p for p in pins if not (p.consumer in own and _is_optional(own[p.consumer], p))]
    in_use = [pin for pin in by_owner if realm.locator.may_exist(pin.consumer)]
    what = quoted(dict.fromkeys(pin.package for pin in pins))
    sources = {s.id: s.source for s in (state, *state.former)}
    if not all(_try_open(realm, sources[pin.package.id]) for pin in by_owner):
        raise AccessError(
            f'Only the owners of {what} can release the pin of project "{consumer}" while that '
            f"uses it. In the project itself, %detach_package {name} does."
        )
    warning = f'Project "{consumer}" may still be reading, and would lose the tables at a later gc.'
    if in_use and not (force or dry_run):
        raise RefusedError(
            f"Will not unpin {what}. {warning} Ask its owner to refresh or detach, or use force."
        )
    if not dry_run:
        for project in own.values():
            _release_own_pins(project, [pin for pin in pins if pin.consumer == project.ref])
        for pin in by_owner:
            realm.hub.put_pin(replace(pin, pending=False, released=now()))
    summary = f'{"Would release" if dry_run else "Released"} {what} from project "{consumer}".'
    notes = [warning + ("" if force else " This needs force.")] if in_use else []
    return Outcome(summary, notes, consumer_listing(realm, pins))


def _try_open(realm: RealmStore, ref: ProjectRef) -> OpenProject | None:
    with suppress(AccessError, RefusedError, UnreachableError):
        return open_source(realm, ref)
    return None


def _is_optional(project: OpenProject, pin: Pin) -> bool:
    """Whether the project can give up the pin without losing a table."""
    return (pin.purpose == "kept" and not pin.through) or bool(
        pins_unknown_to(project.state(), [pin])
    )


def _release_own_pins(project: OpenProject, pins: list[Pin]) -> None:
    def edit(draft: Draft) -> None:
        for kept in draft.all(Kept):
            if any(pin.package == kept.ref and pin.purpose == "kept" for pin in pins):
                draft.remove(Kept, kept.name)

    stale = pins_unknown_to(project.state(), pins)
    project.change(edit)
    release_stale_pins(project, stale)
