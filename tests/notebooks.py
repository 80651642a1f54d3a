"""Running the example notebooks in a real kernel."""

import nbformat
from nbclient import NotebookClient

from tests.needs import ROOT


def run_notebook(name, folder):
    """Run `notebooks/<name>.ipynb` in `folder`, and return all the text that it showed."""
    notebook = nbformat.read(ROOT / "notebooks" / f"{name}.ipynb", as_version=4)
    NotebookClient(notebook, timeout=240, resources={"metadata": {"path": str(folder)}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    return "\n".join(
        output.get("text") or output.get("evalue") or output.get("data", {}).get("text/plain", "")
        for output in outputs
    )
