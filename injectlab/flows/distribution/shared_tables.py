"""Tables that all clients get. Each is stored once, in a hidden project that publishes it."""

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from injectlab.errors import InjectlabError
from injectlab.flows.distribution.plan import Feed
from injectlab.sharing.delete import delete_package
from injectlab.sharing.packages.outputs import find_output
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.publish import ALL, PublishOptions, publish
from injectlab.sharing.projects import open_project
from injectlab.store.access.users import find_party
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import fingerprint


def holder_name(realm: RealmStore, feed: Feed) -> str:
    """The name of the project and of its package. Workspaces that want the same rows share it."""
    stem = re.sub(r"\W", "_", feed.dataset.name.lower(), flags=re.ASCII)[:30]
    return f"{stem}{_product_tag(realm, feed.process.product)}{feed.terms[:16]}"


def open_holder(realm: RealmStore, name: str) -> OpenProject:
    return open_project(realm, name, create=True, container=True)[0]


def publish_holder(draft: Draft, workspaces: Iterable[OpenProject], *, are_all: bool) -> Package:
    """Publish the table to the workspaces' owners and, unless they `are_all`, to earlier ones."""
    realm, name = draft.realm, draft.header.name
    audience: list[str] | None = [] if realm.hub.is_service else None  # Its realm is one user's.
    if realm.record.shared and not (realm.shares_uid or realm.hub.is_remote):
        earlier = None if are_all else find_output(draft, name)
        owners = {owner for workspace in workspaces for owner in _owners(workspace)}
        owners.update(earlier.state.audience or () if earlier else ())
        audience = sorted(filter(find_party, owners))
    # A hub that other realms share must not offer it to them.
    return publish(
        draft, name, PublishOptions(ALL, share_with=audience, listed=not realm.record.hub)
    )


def delete_unused_holders(realm: RealmStore, product: str, in_use: Collection[str]) -> None:
    """Delete the product's other packages, unless something still pins them."""
    mark = _product_tag(realm, product)
    for owner, name in realm.project_folders():
        if owner == realm.user and mark in name and name not in in_use:
            with suppress(InjectlabError):
                delete_package(realm, name)


def _owners(workspace: OpenProject) -> list[str]:
    group = workspace.state().header.group
    return [workspace.ref.owner, *([f"@{group}"] if group else [])]


def _product_tag(realm: RealmStore, product: str) -> str:
    return f"-{fingerprint(realm.id, realm.user, product)[:8]}-"
