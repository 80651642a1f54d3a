"""The attached files that an injected package brings."""

from msgspec.structs import replace

from injectlab.errors import RefusedError
from injectlab.sharing.packages.package import Package
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.base import new_id
from injectlab.store.records.packages import AttachedFile, Input
from injectlab.tables.scan import removal


def files_from(state: State, package: str) -> list[AttachedFile]:
    """The project's files that it injected from a package."""
    return [f for f in state.all(AttachedFile) if f.package and f.package.name == package]


def wanted_files(package: Package, held: Input) -> list[AttachedFile]:
    """Those of a version's files that were asked for, and that their source has not deleted."""
    names = (name for name in package.file_names if held.files is None or name in held.files)
    return [f for f in map(package.require_file, names) if not removal(package.realm, f)]


def replace_files(
    draft: Draft, old: list[AttachedFile], new: list[AttachedFile], prefix: str = ""
) -> list[str]:
    """Put a version's files in the place of `old` ones. Return a line for each change."""
    before = {each.name: each for each in old}
    for name in before:
        draft.remove(AttachedFile, name)
    lines = []
    for each in new:
        if draft.get(AttachedFile, name := prefix + each.name):
            raise RefusedError(
                f'{each.package} brings the file "{name}", and this project has one of that name. '
                "Nothing was changed. Inject with a prefix or with fewer files, or drop yours."
            )
        was = before.pop(name, None)
        if was and was.via == each.via:  # A package file's copy is kept, and not stored again.
            each = was
        draft.put(replace(each, name=name, id=was.id if was else new_id()))
        if was is None or was.data.hash != each.data.hash:
            lines.append(f'File "{name}" {"has changed" if was else "is new"}.')
    return lines + [f'File "{name}" is no longer in the package.' for name in before]
