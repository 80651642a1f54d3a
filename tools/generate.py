"""Write the files that are made from the commands' signatures and docstrings: `make generate`."""

from pathlib import Path

from injectlab.api.project_methods import ProjectMethods
from injectlab.api.realm_methods import RealmMethods
from tools.reference import page
from tools.stubs import stub

ROOT = Path(__file__).parents[1]


def generated_files() -> dict[Path, str]:
    return {
        ROOT / "docs/commands.md": page(),
        ROOT / "injectlab/api/project_methods.pyi": stub(ProjectMethods),
        ROOT / "injectlab/api/realm_methods.pyi": stub(RealmMethods),
    }


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)
