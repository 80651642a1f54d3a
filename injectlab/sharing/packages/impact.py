"""What a deletion or a detach does to the reports and packages that were built on it."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

from injectlab.errors import InjectlabError
from injectlab.sharing.packages.attachments import partition_by_satisfied
from injectlab.sharing.packages.catalog import visible_packages
from injectlab.sharing.packages.consumers import consumer_pins
from injectlab.sharing.packages.outputs import own_version
from injectlab.sharing.packages.status import Inspector
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import Member, Output, PackageState
from injectlab.store.records.tables import PackageRef, Table
from injectlab.wording import count, quoted


def invalid_downstream(
    realm: RealmStore, packages: Sequence[PackageState], table_ids: Collection[str] | None = None
) -> list[str]:
    """Lines that name the other packages that become invalid together with `packages`.

    With `table_ids`, only those versions of `packages` that hold such a table become invalid.
    """
    ids = {state.id for state in packages}
    verdicts: dict[PackageRef, bool] = {}

    def is_hit(ref: PackageRef) -> bool:
        if ref not in verdicts:
            verdicts[ref] = False  # Stays so if the record cannot be read, and ends a cycle.
            with suppress(InjectlabError):
                version = realm.hub.version(ref)
                if ref.id in ids:
                    verdicts[ref] = table_ids is None or bool(version.contents.keys() & table_ids)
                else:
                    verdicts[ref] = any(map(is_hit, version.upstream))
        return verdicts[ref]

    pins = [pin for state in packages for pin in realm.hub.pins(state.name) if not pin.pending]
    if not pins:
        return []
    inspector = Inspector(realm)
    hit = [p for p in visible_packages(realm) if p.ref.id not in ids and is_hit(p.ref)]
    names = [p.name for p in hit if inspector.status(p.ref, p.state).code != "invalid"]
    known = {package.state.source.id for package in hit}
    hidden = {
        display_name(pin.consumer, realm.user)
        for pin in pins
        if pin.purpose == "packaged" and pin.consumer.id not in known and is_hit(pin.package)
    }
    lines = []
    if names:
        lines.append(f"Built on it, and invalid as a result: package {quoted(names, most=50)}.")
    if hidden:  # A pin does not say whether the tables were passed on, or only derived from.
        lines.append(
            f"Project {quoted(sorted(hidden))} has published from it. Any package there that "
            "contains the injected tables becomes invalid too."
        )
    return lines


def unusable_attachments(draft: Draft) -> dict[str, str]:
    """What each of the project's own reports, joins and components lacks, if it lacks anything."""
    items = draft.attachments()
    lacking = partition_by_satisfied(items, draft.all(Table))[1] if items else {}
    return {
        f'{item.kind} "{item.name}"': lacking[item.kind, item.name]
        for item in items
        if item.package is None and (item.kind, item.name) in lacking
    }


def outputs_losing(draft: Draft, members: Sequence[Member]) -> Iterator[str]:
    """A line for each of the project's packages whose latest version has some of `members`."""
    realm = draft.realm
    for output in draft.all(Output):
        state = output.state
        held = [m for m in members if m.id in output.published or m.id in output.published_files]
        if not (held and state.exists and state.latest):
            continue
        users: list[str] = []
        with suppress(InjectlabError):  # A table can be detached while the hub is down.
            latest = own_version(realm, draft, state.ref(state.latest))
            held = [member for member in held if member.id in latest.contents]
            users = sorted(
                {display_name(p.consumer, realm.user) for p in consumer_pins(realm, state)}
            )
        for kind in dict.fromkeys(member.kind for member in held):
            pinned = f" It has {count(len(users), 'consumer')}: {quoted(users, most=50)}."
            yield (
                f'Package "{state.name}" becomes outdated, and its next version loses the injected '
                f"{kind} {quoted(member.name for member in held if member.kind == kind)}."
                + (f"{pinned} They keep their pinned versions." if users else "")
            )
