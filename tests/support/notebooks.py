"""Running the example notebooks in a real kernel."""

import os
from copy import deepcopy

import nbformat
from nbclient import NotebookClient

from tests.support.needs import ROOT


def run_twice(name, folder):
    """Run All on `notebooks/<name>.ipynb` twice in one kernel. Returns the text of each run.

    No output may hold an error, a warning or a query plan.
    """
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    runs = [notebook.cells, deepcopy(notebook.cells)]
    notebook.cells = [*runs[0], *runs[1]]
    client = NotebookClient(notebook, timeout=240, resources={"metadata": {"path": str(folder)}})
    client.execute(env=os.environ | {"TMPDIR": str(folder)})
    return ["\n".join(_text(o) for cell in run for o in cell.get("outputs", [])) for run in runs]


def _text(output):
    assert output.output_type != "error", output.evalue
    forms = output.get("data", {"text/plain": output.get("text")})
    for sign in ("naive plan", "query plan", "traceback", "warning:", "cannot be shown", " at 0x"):
        assert sign not in str(forms).lower(), forms
    return forms["text/plain"]
