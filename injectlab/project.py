"""The public project. It imports `sharing` late, so that `import injectlab` stays quick."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import polars as pl

from injectlab import display
from injectlab.api.binding import command_scope
from injectlab.api.project_methods import ProjectMethods
from injectlab.results import Outcome, Result
from injectlab.sharing.erasure.pending import has_erasures_due
from injectlab.store.log.transactions import OpenProject
from injectlab.store.records.packages import Input
from injectlab.store.records.tables import Table
from injectlab.tables.query import commands
from injectlab.tables.scan import RemovedError


class Project(ProjectMethods, Result):
    """Tables, joins, reports and their metadata. `Realm.project` opens one.

    It always shows the project's current state, whichever process changed it last.

    Attributes:
        news: What the command that returned it did, if anything.
    """

    def __init__(self, project: OpenProject, news: Outcome | None = None) -> None:
        self._open = project
        self.name = project.name
        self.news = news

    @property
    def role(self) -> str:
        """`native`, `consumer`, `source`, or `consumer and source`."""
        from injectlab.sharing.projects import role

        return role(self._open.state())

    @property
    def input_packages(self) -> list[str]:
        """The packages that it has injected."""
        return self._open.state().names(Input)

    @property
    def output_packages(self) -> list[str]:
        """The packages that it has made."""
        from injectlab.sharing.projects import output_names

        return output_names(self._open.state())

    @contextmanager
    def transaction(self) -> Iterator["Project"]:
        """Make one commit of all changes in the block, or none if it fails.

        If someone else commits first, the changes are applied again on top of theirs, unless
        they changed a table that the block has read: then it fails.
        """
        with ExitStack() as stack:
            with command_scope():
                stack.enter_context(self._open.transaction())
            yield self  # The block's own errors are not ours to reword.
            with command_scope():
                stack.close()

    def __getitem__(self, name: str) -> pl.LazyFrame:
        """A table as a LazyFrame, fixed as it is now."""
        try:
            with command_scope():  # Looks at this table's sources alone, which is quicker.
                state = self._open.state()
                if not has_erasures_due(self._open, state, name):
                    return commands.table_in(self._open, state, name)
        except RemovedError:
            pass
        return self.table(name)

    def __contains__(self, name: object) -> bool:
        return name in list(self)

    def __iter__(self) -> Iterator[str]:
        return iter(self.tables()["name"])

    def _ipython_key_completions_(self) -> list[str]:
        return self._open.state().names(Table)

    def __repr__(self) -> str:
        return f"<{self._open}>"

    def _repr_html_(self) -> str:
        packages = {"Input": self.input_packages, "Output": self.output_packages}
        lines = [
            f"{side} packages: {', '.join(names)}" for side, names in packages.items() if names
        ]
        card = display.Card(f"Project {self.name} ({self.role})", tuple(lines))
        rows = self.tables().select("name", "origin", "rows", "package", "version", "description")
        return display.as_html(rows if rows.height else rows.select(), card)

    def as_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "role": self.role,
            "inputs": self.input_packages,
            "outputs": self.output_packages,
            "tables": self.tables(),
            "news": self.news,
        }
