"""The hidden project behind a container, and how it is shown to users."""

from injectlab.store.realm.names import package_owner
from injectlab.store.records.base import ProjectRef

_MAX_LENGTH = 60
_SUFFIX = ".container"
_OWNED_SUFFIX = ".own-container"  # Alice can have both `live` and `alice/live`.


def holder_name(container: str) -> str:
    """The name of the hidden project that publishes a container."""
    owner, _, short = container.rpartition("/")
    suffix = _OWNED_SUFFIX if owner else _SUFFIX
    return short[: _MAX_LENGTH - len(suffix)] + suffix


def is_holder(project: ProjectRef, container: str) -> bool:
    """Whether this is the hidden project of that container."""
    is_owners = package_owner(container) in (None, project.owner)
    return is_owners and project.name == holder_name(container)


def container_of(project: ProjectRef) -> str | None:
    """The container that a project publishes, or None for an ordinary project."""
    if project.name.endswith(_OWNED_SUFFIX):
        return f"{project.owner}/{project.name.removesuffix(_OWNED_SUFFIX)}"
    return project.name.removesuffix(_SUFFIX) if project.name.endswith(_SUFFIX) else None


def display_name(project: ProjectRef, user: str) -> str:
    """A project's name as `user` sees it. A container's project is `live (container)`."""
    name = project.seen_by(user)
    if (container := container_of(project)) is None:
        return name
    return f"{container if package_owner(container) else name.removesuffix(_SUFFIX)} (container)"
