"""An IPython shell for tests."""

import sys

from IPython.core.completer import provisionalcompleter
from IPython.core.interactiveshell import InteractiveShell
from traitlets.config import Config

from injectlab import InjectlabError


class Shell:
    """`shell(cell)` returns the cell's value; `shell.out` is what it printed."""

    def __init__(self, capsys):
        self.capsys = capsys
        self.main = sys.modules["__main__"]
        config = Config(HistoryManager={"enabled": False}, IPCompleter={"use_jedi": False})
        self.ipython = InteractiveShell.instance(config=config, colors="nocolor")
        self.variables = self.ipython.user_ns
        self("%load_ext injectlab\nimport polars as pl")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        InteractiveShell.clear_instance()
        sys.modules["__main__"] = self.main

    def __call__(self, cell):
        result = self._run(cell)
        result.raise_error()
        return result.result

    def fails(self, cell):
        """What a cell that must fail as expected prints."""
        assert isinstance(self._run(cell).error_in_exec, InjectlabError), self.out
        assert "Traceback" not in self.out
        return self.out

    def shown(self, cell):
        """The forms, by MIME type, in which a notebook gets the cell's value."""
        return self.ipython.display_formatter.format(self(cell))[0]

    def complete(self, text, after=""):
        """What Tab offers for `text`, with `after` behind the cursor."""
        with provisionalcompleter():
            found = self.ipython.Completer.completions(text + after, len(text))
            return [text[: completion.start] + completion.text for completion in found]

    def _run(self, cell):
        self.capsys.readouterr()
        result = self.ipython.run_cell(cell)
        self.out = "".join(self.capsys.readouterr())
        return result
