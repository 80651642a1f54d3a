"""A magic for each command. It parses its line, runs the command and prints what happened."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import polars as pl
from IPython.core.interactiveshell import InteractiveShell
from IPython.core.magic import no_var_expand
from IPython.display import display

from injectlab import previews, settings
from injectlab.commands import overview
from injectlab.commands.helptext import help_text, spelling, usage
from injectlab.commands.mistakes import naming_variables
from injectlab.commands.parsing import HELP, PROJECT, YES, UsageError, missing, parse
from injectlab.commands.registry import COMMANDS, Command
from injectlab.commands.session import Session, Unconfirmed
from injectlab.commands.sql_quotes import resolve_quotes
from injectlab.commands.tokenize import split_line
from injectlab.failures import shorten
from injectlab.notebook import completion
from injectlab.notebook.manager.magic import manager_magic
from injectlab.notebook.options import AS, INTO, gives_frames
from injectlab.notebook.variables import Form, Variables, in_form
from injectlab.notices import listening
from injectlab.realm import Realm
from injectlab.results import Outcome, Result, Results
from injectlab.tables.query.reports import Dashboard

_COMMON = [PROJECT, YES, HELP, INTO]


class Notebook:
    """What the magics of one shell share: the realm, the open project and the variables."""

    def __init__(self, shell: InteractiveShell) -> None:
        self.shell = shell
        self.variables = Variables(shell.user_ns)
        self.session = Session()
        self.settings = settings.load(shell.config)
        self.settings.observe(self._forget_realm, "realm")
        self._noticed: list[str] = []  # The lines of the running magic's notices.
        shell.events.register("pre_run_cell", self._drop_erased_rows)

    def magic(self, command: Command) -> Callable[..., Any]:
        @no_var_expand
        def magic(line: str, cell: str | None = None) -> Any:
            self._noticed = []
            try:
                with listening(self._notice):
                    return self.run(command, line, cell)
            except KeyboardInterrupt as interrupt:  # It may come while variables are being read.
                shorten(interrupt, str(interrupt) or "Interrupted before the result was read.")
                raise

        magic.__name__, magic.__doc__ = command.name, _help(command)
        return magic

    def run(self, command: Command, line: str, cell: str | None) -> Any:
        if command.name == "project" and not line.strip() and self.session.project:
            return self.session.project
        common = [*_COMMON, AS] if gives_frames(command) else _COMMON
        parsed = parse(command, split_line(line), common, body=cell, variables=self.shell.user_ns)
        options = parsed.common
        if options.get("help"):
            return print(_help(command))
        if lacking := missing(command, parsed):
            spelled = usage(command, f"%{command.name}")
            raise UsageError(f"{lacking[0].name.upper()} is missing. Write: {spelled}")
        if not options.get("into", "_").isidentifier():
            raise UsageError(f"--into needs the name of a variable, not {options['into']!r}.")

        project, confirmed = options.get("project"), options.get("yes", False)
        form = options.get("as", "lazy") if gives_frames(command) else None
        try:
            resolve_quotes(command, parsed, partial(self._columns, project))
            with naming_variables(parsed.unbound, self.shell.user_ns):
                result = self.session.run(
                    command, parsed.arguments, project=project, confirmed=confirmed
                )
            result = _converted(result, form or "lazy")
            shown = self._report(result, form, is_open_project=project is None)
        finally:
            _print(self.variables.update(self.session.project))
        if "into" in options:
            self.shell.user_ns[options["into"]] = result
        return shown

    def realm(self, line: str) -> Realm:
        """Show the realm, or switch to another.

        %realm [PATH]
        """
        if len(words := split_line(line)) > 1:
            raise UsageError("%realm takes one path. Put a path that has spaces in quotes.")
        if words:
            self.session = Session(partial(Realm, words[0].text))
            _print(self.variables.update(None))
        return self.session.realm

    def _drop_erased_rows(self, _cell: object) -> None:
        with listening(self._notice):
            _print(self.variables.update_after_erasure(self.session.project))

    def _notice(self, text: str) -> None:
        print(f"Notice: {text}")
        self._noticed += filter(None, map(str.strip, text.splitlines()))

    def _columns(self, project: str | None, table: str) -> list[str]:
        frame = self.session.run(COMMANDS["table"], {"name": table}, project=project)
        return list(frame.collect_schema())

    def _report(self, result: Any, form: Form | None, *, is_open_project: bool) -> Any:
        """Print what was done now, so that it also shows in the middle of a cell."""
        if isinstance(result, Outcome | Unconfirmed):
            print(result)
            tables = result.tables if isinstance(result, Outcome) and is_open_project else ()
            if tables and self.session.project:
                _print(self.variables.bind(self.session.project, tables, form))
            return None
        if isinstance(result, Results):
            for each in result:
                if (rest := self._report(each, form, is_open_project=is_open_project)) is not None:
                    display(rest)
            return None
        if isinstance(result, Result) and (news := result.news):
            # Publishing repeats its important notes as notices, for programs that print no result.
            unsaid = [n for n in news.notes if not any(line in n for line in self._noticed)]
            print(replace(news, notes=unsaid))
            result.news = None
        return result

    def _forget_realm(self, _change: object) -> None:
        self.session = Session()
        _print(self.variables.update(None))


def register(shell: InteractiveShell) -> None:
    """Add the magics and their completion. Doing so again keeps the open project."""
    notebook = vars(shell).get("_injectlab") or Notebook(shell)
    vars(shell)["_injectlab"] = notebook
    configurables: list[Any] = shell.configurables
    if notebook.settings not in configurables:
        configurables.append(notebook.settings)
    for name, command in COMMANDS.items():
        kind = "line_cell" if command.body else "line"
        shell.register_magic_function(notebook.magic(command), kind, name)
    shell.register_magic_function(notebook.realm, "line", "realm")
    shell.register_magic_function(_show_overview, "line", "injectlab")
    manager = manager_magic(lambda: notebook.session, notebook.variables)
    shell.register_magic_function(manager, "line", "metadata_manager")
    if formatter := shell.display_formatter:
        formatter.ipython_display_formatter.for_type(Dashboard, _show_dashboard)
        formatter.mimebundle_formatter.for_type(pl.LazyFrame, previews.draw)

    matchers = shell.Completer.custom_matchers
    matchers[:] = [
        m for m in matchers if getattr(m, "matcher_identifier", "") != completion.IDENTIFIER
    ]
    matchers.append(completion.matcher(lambda: notebook.session, shell.user_ns))


def _show_overview(line: str) -> None:
    """Show the everyday commands, or the commands of a topic.

    %injectlab [TOPIC]
    """
    spell = "%{}".format
    if topic := line.strip():
        print(overview.topic_commands(topic, spell))
    else:
        print(f"Everyday commands:\n\n{overview.everyday_commands(spell)}\n")
        print(f"Help on one command: %inject?\n{overview.topic_names('%injectlab')}")


def _converted(result: Any, form: Form) -> Any:
    if isinstance(result, Dashboard) and form != "lazy":
        return {name: in_form(frame, form) for name, frame in result.items()}
    return in_form(result, form) if isinstance(result, pl.LazyFrame) else result


def _show_dashboard(dashboard: Dashboard) -> None:
    display(*dashboard.panels(), raw=True)


def _help(command: Command) -> str:
    common = {}
    if command.scope == "project":
        common["--project NAME"] = "Run it in this project, not in the open one."
    if gives_frames(command):
        common[spelling(AS)] = (
            "Give Polars LazyFrames (the default), or read the rows into DataFrames of Polars or "
            "pandas, which plotting and modelling libraries take."
        )
    if body := command.body:
        common["--into NAME"] = "Put the result in this variable."
        common[f"%%{command.name}"] = f"As a cell magic, it takes the {body.name} from the cell."
    return help_text(command, f"%{command.name}", common)


def _print(lines: list[str]) -> None:
    for line in lines:
        print(f"  {line}")
