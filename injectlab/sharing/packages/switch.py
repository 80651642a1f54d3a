"""A-B switching: one stable name for packages that take turns.

A container is an ordinary compound package. Its source is a hidden project that injects whichever
package is live, so pins, status, deletions and the breakage check need nothing special.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from injectlab.arguments import PackageName
from injectlab.errors import RefusedError
from injectlab.results import Outcome
from injectlab.sharing.hub_sync import is_free
from injectlab.sharing.inject.attached import replace_files
from injectlab.sharing.inject.preconditions import check_injectable
from injectlab.sharing.inject.source_changes import obeying_new_sources
from injectlab.sharing.packages.attachments import bring_attachments
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.lookup import find_package, parse_ref
from injectlab.sharing.packages.outputs import find_output
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.publish import ALL, PublishOptions, publish
from injectlab.sharing.projects import open_project, output_names
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.containers import display_name, holder_name, is_holder
from injectlab.store.realm.names import (
    as_publisher,
    check_own_package_name,
    check_package_name,
    fold_package,
)
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import fingerprint
from injectlab.store.records.packages import AttachedFile, Input
from injectlab.store.records.tables import Table
from injectlab.wording import quoted


def switch(
    realm: RealmStore, /, container: PackageName, to: PackageName, *, dry_run: bool = False
) -> Package:
    """Point a container package at another package, atomically. The first switch creates it.

    Followers move when they next open their project, unless they would lose a table or their own
    work would break. Switching back is the rollback.

    Args:
        container: The stable name that consumers inject, such as live or alice/live.
        to: The package that is to be live, as name or name@3.
        dry_run: Only say what would be published, and what it would break.

    Returns:
        The container's new version, or its latest one if it already points at `to`.

    Raises:
        NotFoundError: There is no package or version `to`.
        RefusedError: `container` is an ordinary package or a name that is reserved for another
            user, or `to` is invalid, yanked or built on the container.
    """
    target = find_package(realm, to)
    if yanked := target.inspect().yanked:
        raise RefusedError(f"{yanked}. Switch to another version, or use %unyank first.")
    project, _ = open_project(realm, _holder(realm, container), create=True, container=True)

    def edit(draft: Draft) -> Package:
        _check_holder(draft, container)
        incoming = target.incoming()
        files = target.incoming_files()
        check_injectable(draft, target, [*incoming, *files], by_number=parse_ref(to)[1] is not None)
        notes = list(_consequences(draft, container, target))
        for kind in (Table, Input):
            for name in draft.names(kind):
                draft.remove(kind, name)
        for item in draft.attachments():
            draft.remove(type(item), item.name)
        for table in incoming:  # A table is the same one on either side if its name is.
            draft.put(replace(table, id=fingerprint(project.ref.id, table.name)[:24]))
        held = Input(target.name, target.ref, everything=True)
        draft.put(held)
        bring_attachments(draft, held, target.attachments())
        replace_files(draft, draft.all(AttachedFile), files)
        audience = ALL if target.state.audience is None else target.state.audience
        is_new = find_output(draft, container) is None
        message = f"Points at {target.ref}."
        options = PublishOptions(
            ALL, files=ALL, share_with=audience if is_new else None, message=message
        )
        package = publish(draft, container, options, dry_run)
        assert package.news
        package.news = Outcome(package.news.summary, [*notes, *package.news.notes])
        return package

    with obeying_new_sources(project):
        return project.change(edit, dry_run=dry_run)


def _consequences(draft: Draft, container: str, target: Package) -> Iterator[str]:
    """What an existing container points at until the switch, and who uses it."""
    output, user = find_output(draft, container), draft.realm.user
    for held in draft.all(Input):
        if output and held.ref != target.ref:
            yield f"The target changes from {held.ref} to {target.ref}."
            pins = [pin for pin in consumer_pins(draft.realm, output.state) if not pin.through]
            for follow, effect in [
                (True, "These follow when they are next opened, unless that breaks them"),
                (False, "These keep their versions until they refresh"),
            ]:
                if names := [display_name(p.consumer, user) for p in pins if p.follow == follow]:
                    yield f"{effect}: {quoted(dict.fromkeys(names), most=50)}."


def _holder(realm: RealmStore, container: str) -> str:
    """The name of the hidden project behind a container."""
    with as_publisher():
        state = realm.hub.state(check_package_name(container))
    if state is None or is_free(realm, state):
        check_own_package_name(container, realm.user)
        return holder_name(container)
    if not is_holder(state.source, container):
        raise RefusedError(
            f'"{container}" is an ordinary package of project "{state.source.name}", not a '
            "container. Choose another name for the container."
        )
    return state.source.seen_by(realm.user)


def _check_holder(draft: Draft, container: str) -> None:
    """A switch replaces all of the project's tables, so it must serve nothing else."""
    others = [name for name in output_names(draft) if fold_package(name) != fold_package(container)]
    if others or not draft.header.container:
        user = f'the container "{others[0]}"' if draft.header.container else "an ordinary project"
        raise RefusedError(
            f'The container "{container}" needs the project name "{draft.header.name}", which '
            f"{user} has. Choose another name for the container."
        )
