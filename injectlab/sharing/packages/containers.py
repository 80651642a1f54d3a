"""The hidden project behind a container, and how it is shown to users."""

from injectlab.store.records.base import ProjectRef

_SUFFIX = ".container"


def holder_name(container: str) -> str:
    """The name of the hidden project that publishes a container."""
    return container[:50] + _SUFFIX


def container_of(project: ProjectRef) -> str | None:
    """The container that a project publishes, or None for an ordinary project."""
    return project.name.removesuffix(_SUFFIX) if project.name.endswith(_SUFFIX) else None


def display_name(project: ProjectRef, user: str) -> str:
    """A project's name as `user` sees it. A container's project is `live (container)`."""
    name = project.seen_by(user)
    return f"{name.removesuffix(_SUFFIX)} (container)" if container_of(project) else name
