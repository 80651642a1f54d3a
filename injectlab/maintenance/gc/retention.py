"""Keeping a package's earlier versions even when nobody pins them."""

from datetime import timedelta

from injectlab.arguments import PackageName
from injectlab.errors import InputError, RefusedError
from injectlab.results import Outcome
from injectlab.sharing.packages.lookup import find_state
from injectlab.sharing.projects import open_source
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.maintenance import Retention
from injectlab.store.records.packages import Output
from injectlab.wording import count


def retention(
    realm: RealmStore,
    /,
    package: PackageName,
    versions: int | None = None,
    age: timedelta | None = None,
) -> Outcome:
    """Show or set which versions of your package gc keeps even if nobody pins them.

    Settings that you omit keep their values. By default, only the latest version is kept.

    Args:
        package: The package.
        versions: Keep this many of the latest versions.
        age: Also keep every version that is younger than this. Zero turns this off.

    Returns:
        An outcome that states the settings now in force.

    Raises:
        InputError: `versions` is less than 1, or `age` is negative.
        NotFoundError: There is no such package.
        AccessError: The package is not yours.
        RefusedError: Its source project is gone, or is in another realm.
    """
    if versions is not None and not (type(versions) is int and 1 <= versions <= 10**9):
        raise InputError(f"versions must be a whole number of 1 or more, not {versions!r}.")
    if age is not None and age < timedelta(0):
        raise InputError(f"age must be a timedelta of zero or more, not {age!r}.")
    state = find_state(realm, package)
    if (source := open_source(realm, state.source)) is None:
        raise RefusedError(
            f'The source project of "{package}" is gone, and its data with it. '
            f"%delete_package {package} removes the package."
        )

    def edit(draft: Draft) -> Outcome:
        old = draft.get(Retention, state.id) or Retention(state.id)
        new = Retention(state.id, versions or old.versions, old.age if age is None else age)
        if new != old:
            draft.put(new)
        notes = []
        if draft.require(Output, state.id).upstream and new != Retention(state.id):
            notes.append("Its injected tables last only as long as their own packages keep them.")
        young = f", all younger than {str(new.age).removesuffix(', 0:00:00')}" if new.age else ""
        latest = count(new.versions, "version") if new.versions > 1 else "version"
        return Outcome(
            f'"{package}" keeps its latest {latest}{young} and any that is pinned.', notes
        )

    return source.change(edit)
