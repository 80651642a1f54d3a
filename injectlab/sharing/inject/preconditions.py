"""Whether a project may take tables from a package version."""

from collections.abc import Iterable

from injectlab.errors import RefusedError, UnreachableError
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.sharing.packages.package import Package
from injectlab.sharing.packages.status import closed_reason
from injectlab.store.log.transactions import Draft
from injectlab.store.records.packages import Member
from injectlab.store.records.tables import PackageRef
from injectlab.tables.scan import file_finder


def check_injectable(
    draft: Draft,
    package: Package,
    members: Iterable[Member],
    *,
    by_number: bool,
    require_data: bool = True,
) -> None:
    """Refuse tables and files that the project may not take, or that cannot be read.

    An invalid version is accepted only if it was named `by_number` or `require_data` is off. With
    `require_data`, the data of `members` must be undamaged.
    """
    status = package.inspect()
    if status.code == "unknown":
        raise UnreachableError(f"The status of {package.ref} is unknown. {status.reason}")
    is_closed = closed_reason(package.record, package.state)
    is_lenient = (by_number or not require_data) and not is_closed
    if status.code == "invalid" and not is_lenient:
        raise RefusedError(
            f"Package {package.ref} is invalid ({status.reason}), so it cannot be injected. Ask "
            f"{package.state.source.owner} for a new version."
        )
    members = list(members)
    require_kept(draft, [package.ref, *upstream_packages(members)] if package.listed else [])
    for member in members:
        if any(link.source.id == draft.project.ref.id for link in member.via):
            raise RefusedError(
                f'{member.kind.capitalize()} "{member.name}" of {package.ref} comes from this '
                f"very project, so injecting it would make a cycle. Use the {member.kind} itself, "
                "or read the version with %package."
            )
        finder = file_finder(draft.realm, member, draft.project.ref)
        if require_data:
            finder.paths()


def require_kept(draft: Draft, refs: Iterable[PackageRef]) -> None:
    """Refuse versions whose data `gc` has removed, or is removing."""
    for ref in dict.fromkeys(refs):
        state = draft.realm.hub.state_of(ref)
        if state and (ref.version in state.condemned or state.is_collected(ref.version)):
            raise RefusedError(
                f"The data of {ref} was collected by a clean-up, as nobody had pinned it. "
                f"Use a later version; %versions {ref.name} lists them."
            )
