"""Refusing an audience that a package's linked files do not have. We never change those files."""

from collections.abc import Iterator
from contextlib import suppress

from injectlab.errors import RefusedError, StorageError
from injectlab.sharing.access.audiences import describe_audience, people_of
from injectlab.sharing.packages.outputs import own_version
from injectlab.store.access.linked_rights import first_closed, first_open
from injectlab.store.access.users import OTHERS, name_of, named
from injectlab.store.files import linked
from injectlab.store.log.transactions import Draft
from injectlab.store.records.links import LinkedData
from injectlab.store.records.packages import Output, PackageState
from injectlab.tables.links.trust import account_of, local_paths
from injectlab.tables.links.watch import links_of


def check_linked_audience(draft: Draft, package: PackageState) -> None:
    """Refuse a package whose linked files are closed to its audience, or open beyond it."""
    if links_of(draft) is None:
        return
    for number, table, link in _links(draft, package):
        if (hub := draft.realm.hub).is_remote and number == package.last and local_paths(link):
            raise RefusedError(
                f'Package "{package.name}" cannot hold the linked table "{table}", because the '
                f"realms of the hub {hub} cannot reach this disk. Nothing was changed. Leave the "
                "table out, or publish a copy that you made with %load_table."
            )
        try:
            fault = _find_too_open(draft, package, link)
            if number == package.last:
                fault = fault or _find_closed(draft, package, link)
        except OSError as error:
            raise linked.unreachable(link.location, error) from error
        if fault:
            raise RefusedError(
                f'Package "{package.name}" cannot go to {describe_audience(package.audience)}: '
                f'table "{table}" of version {number} is linked, and {fault}. injectlab never '
                "changes linked files. Nothing was changed. Have their owner give them that "
                "audience, or publish a copy that you made with %load_table."
            )


def _links(draft: Draft, package: PackageState) -> Iterator[tuple[int, str, LinkedData]]:
    """The project's own links in the last version, or in all if the audience has changed."""
    before = draft.base.get(Output, package.id)
    is_same = before and before.state.audience == package.audience
    for number in range(package.last if is_same else package.first, package.last + 1):
        with suppress(StorageError):  # A damaged version gives nobody a file.
            for table in own_version(draft.realm, draft, package.ref(number)).tables:
                is_gone = package.is_collected(number) or table.id in package.deleted_tables
                if table.base.link and not table.via and not is_gone:
                    yield number, table.name, table.base.link


def _find_too_open(draft: Draft, package: PackageState, link: LinkedData) -> str | None:
    if package.audience is None:
        return None
    if len(paths := local_paths(link)) < len(link.files):
        return "whoever has its bucket's keys can read it"
    team = [f"@{draft.header.group}"] if draft.header.group else []
    path = first_open(paths, named([*package.audience, package.source.owner, *team]))
    return path and f"others can read {path}"


def _find_closed(draft: Draft, package: PackageState, link: LinkedData) -> str | None:
    realm, paths = draft.realm, local_paths(link)
    if not (realm.record.shared or realm.record.hub):
        return None
    for party in sorted(
        {account_of(realm, package.source.owner), *people_of(realm, package.audience)}
    ):
        if path := first_closed(paths, party):
            who = "not everyone can" if party == OTHERS else f"{name_of(party)} cannot"
            return f"{who} read {path}"
    return None
