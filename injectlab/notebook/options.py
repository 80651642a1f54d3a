"""The options that magics have and other front ends lack."""

from injectlab.commands.registry import Command, Parameter
from injectlab.notebook.variables import Form

INTO = Parameter("into", (str,))
AS = Parameter("as", (Form,))

_GIVE_FRAMES = {"inject", "query", "report", "select", "table"}


def gives_frames(command: Command) -> bool:
    """Whether its magic takes `--as`."""
    return command.name in _GIVE_FRAMES
