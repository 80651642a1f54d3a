"""What a package says of itself. It is live: no version is made, and the status stays."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from injectlab.arguments import Body, PackageName
from injectlab.errors import InputError
from injectlab.results import Outcome
from injectlab.sharing.packages.info import shown_info
from injectlab.sharing.packages.lookup import find_state, parse_ref
from injectlab.sharing.projects import require_source
from injectlab.store.log.transactions import Draft
from injectlab.store.realm.names import fold_package
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import fingerprint
from injectlab.store.records.packages import (
    MAX_LINE_CHARACTERS,
    MAX_README_CHARACTERS,
    Deprecation,
    Output,
    PackageState,
    Readme,
)


def describe_package(
    realm: RealmStore,
    /,
    name: PackageName,
    description: str | None = None,
    *,
    readme: Body | None = None,
    licence: str | None = None,
    contact: str | None = None,
) -> Outcome:
    """Say what a package is. Its audience sees that at once, for every version, and can search it.

    What you omit stays as it is, and an empty text removes it. The README may have 100,000
    characters, and each of the others 500.

    Args:
        name: The package.
        description: A sentence or two, for listings.
        readme: A longer text in Markdown. HTML in it stays text, and images become links.
        licence: The terms of use, such as CC-BY-4.0.
        contact: Whom to ask about it.

    Returns:
        A confirmation.

    Raises:
        InputError: A text is too long, none is given, `readme` is only a file's name, or `name`
            has a version.
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.

    Examples:
        >>> _ = realm.describe_package("retail_core", "Till receipts.", licence="CC-BY-4.0")
        >>> realm.package("retail_core").description
        'Till receipts.'
    """
    lines = {"description": description, "licence": licence, "contact": contact}
    given = {field: _line(field, text) for field, text in lines.items() if text is not None}
    if readme is not None:
        _refuse_file_name(readme.strip())
        readme = _checked("README", readme, MAX_README_CHARACTERS) if readme.strip() else ""
        given["readme"] = fingerprint(readme) if readme else None
    if not given:
        raise InputError(
            f"Give a description, a readme, a licence or a contact. %package {name} shows them."
        )

    def update(draft: Draft, state: PackageState) -> PackageState:
        if readme is not None:
            draft.put(Readme(state.id, readme))
        return replace(state, info=replace(state.info, **given))

    _change_state(realm, name, update)
    return Outcome(f'Described package "{name}". %package {name} shows it.')


def deprecate(
    realm: RealmStore, /, name: PackageName, reason: str, use: PackageName | None = None
) -> Outcome:
    """Tell a package's consumers to move on. It stops nothing, and the status stays as it is.

    They are told when they inject it or open their project, and in `deps` and `packages`.

    Args:
        name: The package.
        reason: Why, in up to 500 characters.
        use: The package to use instead.

    Returns:
        What consumers are told.

    Raises:
        InputError: `reason` is empty or too long, `name` has a version, or `use` is not the name of
            another package.
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.
    """
    if not (why := _line("reason", reason)):
        raise InputError("A deprecation needs a reason, which consumers are shown. Give one.")
    instead = parse_ref(use)[0] if use is not None else None
    if instead and fold_package(instead) == fold_package(name):
        raise InputError(f'"{name}" cannot replace itself. To withdraw one version, use %yank.')
    deprecation = Deprecation(why, _line("use", use or ""))
    _change_state(realm, name, lambda _, state: replace(state, deprecation=deprecation))
    is_unknown = instead and fold_package(instead) not in realm.hub.names()
    notes = [f'There is no package "{instead}" yet.'] if is_unknown else []
    return Outcome(f'Package "{name}" is deprecated: {deprecation}', notes)


def undeprecate(realm: RealmStore, /, name: PackageName) -> Outcome:
    """Take back a package's deprecation.

    Args:
        name: The package.

    Returns:
        A confirmation.

    Raises:
        InputError: `name` has a version.
        NotFoundError: There is no such package.
        AccessError: The package's source project is not yours.
        RefusedError: The source project is deleted, or is in another realm.
    """
    _change_state(realm, name, lambda _, state: replace(state, deprecation=None))
    state = find_state(realm, name)
    if state.latest and (shown := shown_info(realm, state, state.latest).deprecation):
        return Outcome(f'Package "{name}" still shows the deprecation of its target: {shown}')
    return Outcome(f'Package "{name}" is not deprecated.')


def _change_state(
    realm: RealmStore, name: str, update: Callable[[Draft, PackageState], PackageState]
) -> None:
    bare, version = parse_ref(name)
    if version is not None:
        raise InputError(f'This holds for all versions of "{bare}". Leave out the version.')
    state = find_state(realm, name)

    def edit(draft: Draft) -> None:
        output = draft.require(Output, state.id)
        draft.put(replace(output, state=update(draft, output.state)))

    require_source(realm, state).change(edit)


def _refuse_file_name(readme: str) -> None:
    if re.fullmatch(r"(?!https?:)\S{1,255}\.(md|markdown|rst|txt)", readme, re.IGNORECASE):
        raise InputError(
            f'readme takes the text itself, and "{readme}" is the name of a file. Nothing was '
            f"changed. Read the file first or, in a shell, write --readme - < {readme}."
        )


def _line(what: str, text: str) -> str | None:
    return _checked(what, " ".join(text.split()), MAX_LINE_CHARACTERS) or None


def _checked(what: str, text: str, most: int) -> str:
    if len(text) > most:
        raise InputError(
            f"The {what} has {len(text):,} characters, and the limit is {most:,}. Nothing was "
            "changed. Shorten it. A longer document can go along with %attach_file."
        )
    if any("\ud800" <= letter <= "\udfff" for letter in text):
        raise InputError(f"The {what} is not valid Unicode. Read it with its file's encoding.")
    return text
