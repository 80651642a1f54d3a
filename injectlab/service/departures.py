"""Taking the packages and data of a user who has left off the hub. The service may be running."""

from injectlab.errors import NotFoundError, RefusedError
from injectlab.service.access import Access
from injectlab.service.accounts import Caller
from injectlab.service.store import Store
from injectlab.sharing.packages.abandon import abandon
from injectlab.wording import count, quoted, size


def delete_published(store: Store, user: str, *, force: bool) -> str:
    """Delete all that a user has published or uploaded, and say what that was. Safe to repeat.

    Raises RefusedError without `force`, and lists the packages and their consumers.
    """
    if not (projects := store.projects_of(user)):
        raise NotFoundError(f'No user "{user}" has published on this hub. Check the name.')
    access = Access(store, Caller(user, frozenset()))
    names = [name for name in store.hub.names() if store.owner_of_package(name) == user]
    packages = {name: [s for s in access.namesakes(name) if not s.abandoned] for name in names}
    names = [name for name in names if packages[name]]
    files = {project: store.copies(project, store.file_ids(project)) for project in projects}
    stored = sum(copy.size for copies in files.values() for copy in copies.values())
    if not (names or any(files.values())):
        return f"The hub has no package or data of {user}. Nothing was changed."
    what = f"{count(len(names), 'package')} and {size(stored)} of data of {user}"
    what += f": {quoted(names, most=50)}." if names else "."
    consumers = (pin.consumer for name in names for pin in store.hub.pins(name))
    if others := sorted({f"{each.owner}/{each.name}" for each in consumers if each.owner != user}):
        what += f" These consumers lose the tables: {quoted(others, most=50)}."
    if not force:
        raise RefusedError(f"This would delete {what} Nothing was changed. Add --force to do so.")
    for name in names:
        abandon(store.hub, name, packages[name])
    for project, ids in files.items():
        store.remove_files(project, ids)
    return f"Deleted {what}"
