"""`%metadata_manager`. The widget libraries are imported when it is first used."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from IPython.core.magic import no_var_expand

from injectlab.commands.parsing import UsageError
from injectlab.commands.session import Session
from injectlab.commands.tokenize import split_line
from injectlab.errors import InputError
from injectlab.notebook.variables import Variables
from injectlab.notices import listening

if TYPE_CHECKING:
    from injectlab.notebook.manager.panel import MetadataManager


def manager_magic(session: Callable[[], Session], variables: Variables) -> Callable[[str], object]:
    @no_var_expand
    def metadata_manager(line: str) -> object:
        """Open the Metadata Manager: choose tables and columns, and review what has changed.

        %metadata_manager [SOURCE or PACKAGE] [--project NAME]
        """
        notices: list[str] = []
        with listening(notices.append):
            panel = _open_panel(line, session(), variables)
        panel.message = {"text": "\n".join(notices)}
        return panel

    return metadata_manager


def _open_panel(line: str, current: Session, variables: Variables) -> "MetadataManager":
    from injectlab.notebook.manager.panel import MetadataManager

    match [word.text for word in split_line(line)]:
        case [*names, "--project" | "-p", other] | ["--project" | "-p", other, *names]:
            project = current.realm.project(other)
        case names if current.project:
            project = current.project
        case _:
            raise InputError("The Metadata Manager needs a project. Use %project NAME first.")
    if len(names) > 1:
        raise UsageError("Write: %metadata_manager [SOURCE or PACKAGE] [--project NAME]")

    def rebind() -> None:
        if current.project:
            variables.update(current.project)

    return MetadataManager(project, names[0] if names else None, rebind)
