"""Choosing a package's audience. It must be enforceable, and no wider than its data's origins."""

import difflib
import os
from collections.abc import Iterator, Sequence
from functools import partial

from msgspec.structs import replace

from injectlab.arguments import Names, listed
from injectlab.errors import InjectlabError, InputError, RefusedError
from injectlab.failures import without_next_step
from injectlab.notices import notify
from injectlab.store.access.directory import Directory
from injectlab.store.access.permissions import can_enforce
from injectlab.store.access.users import (
    OTHERS,
    Party,
    People,
    covers,
    name_of,
    named,
    user,
)
from injectlab.store.files.mounts import read_record
from injectlab.store.log.state import Snapshot, State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.exposure import Exposure
from injectlab.store.records.packages import Member, Output, PackageState, origins_of
from injectlab.store.records.tables import PackageRef

Audience = tuple[str, ...] | None

_EVERYONE = ("*",)


def apply_audience(
    draft: Draft, output: Output, members: Sequence[Member], share_with: Names | None
) -> tuple[Output, list[str]]:
    """Set the output's audience. Also return a note if an origin narrowed it.

    Without `share_with`, the audience stays as it was. A new package goes to the realm's default
    audience, less those who may not read a package that it draws on. A wider audience is refused.
    """
    realm, state = draft.realm, output.state
    exposure = exposure_of(draft)
    earlier = exposure.origins.get(state.id, ())
    known = {ref.identity for ref in earlier}
    added = tuple(ref for ref in origins_of(members) if ref.identity not in known)
    if added:
        draft.put(replace(exposure, origins=exposure.origins | {state.id: earlier + added}))
    if share_with is not None:
        state = replace(state, audience=validate_audience(draft.realm, listed(share_with)))
    elif not state.exists:
        state = replace(state, audience=_valid_default(realm))

    notes = []
    for origin in earlier + added:
        vetted = () if origin in added else output.state.audience
        allowed = _limit_to_origin(draft.project, draft, state, origin, vetted)
        if allowed == state.audience:
            continue
        if share_with is not None or (origin in added and state.exists):
            raise RefusedError(
                f'Package "{state.name}" cannot go to {describe_audience(state.audience, realm)}: '
                f'it holds data from "{origin.name}", or values derived from it, and that is not '
                "open to them all. Nothing was published. Share it with "
                f"{describe_audience(allowed)}, or publish the other tables under another name."
            )
        state = replace(state, audience=allowed)
        notes = [_narrowing_note(state, origin)]
    is_changed = realm.record.shared and state.audience != output.state.audience
    if is_changed and not is_enforceable(draft.project, draft, people_of(realm, state.audience)):
        raise _unenforceable(
            "the file system has no ACLs, or none that long",
            "Share with a single group that you are in",
        )
    return replace(output, state=state), notes


def follow_origins(project: OpenProject) -> None:
    """Narrow the project's packages whose origins have been narrowed."""
    if project.realm.has_audiences and any(_find_too_wide(project, project.state())):
        for text in project.change(narrow_to_origins):
            notify(text)


def narrow_to_origins(draft: Draft) -> list[str]:
    """Narrow each package that is open more widely than its data. Return a notice for each."""
    notices = {}
    for output, origin in _find_too_wide(draft.project, draft):
        draft.put(output)
        notices[output.name] = _narrowing_note(output.state, origin)
    return list(notices.values())


def is_enforceable(project: OpenProject, state: State, readers: People) -> bool:
    """Whether the project's files and hub records can be opened to exactly these people."""
    if project.realm.hub.is_service:
        return True
    group = state.header.group
    people = readers | named([f"@{group}"] if group else [])
    folders = [project.data.root, project.realm.hub.objects.describe("packages")]
    return OTHERS in people or all(can_enforce(folder, people) for folder in folders)


def exposure_of(state: State | Snapshot) -> Exposure:
    return state.get(Exposure, Exposure().name) or Exposure()


def people_of(realm: RealmStore, audience: Audience) -> People:
    return realm.members if audience is None else realm.directory.named(audience)


def describe_audience(audience: Audience, realm: RealmStore | None = None) -> str:
    if audience is None:
        return "everyone on the hub" if realm and realm.hub.is_service else "everyone in the realm"
    return ", ".join(audience) or "its owner alone"


def intersect(directory: Directory, wanted: People, allowed: People) -> People:
    """The users and groups that are certainly in both sets."""
    has = partial(covers, groups_of=directory.groups_of)
    both = frozenset(party for party in wanted if has(allowed, party))
    return both | {party for party in allowed if has(wanted, party) and not has(both, party)}


def limit_to_audience(draft: Draft, names: tuple[str, ...], present: Audience) -> tuple[str, ...]:
    """`names`, without those whom a package's `present` audience leaves out."""
    if present is None:
        return names
    wanted = people_of(draft.realm, validate_audience(draft.realm, names))
    both = intersect(draft.realm.directory, wanted, people_of(draft.realm, present))
    return tuple(sorted(map(name_of, both)))


def _find_too_wide(project: OpenProject, state: State) -> Iterator[tuple[Output, PackageRef]]:
    """Yield each package that is wider than an origin, already narrowed, with that origin."""
    for package_id, origins in exposure_of(state).origins.items():
        output = state.require(Output, package_id)
        for origin in origins:
            present = output.state.audience
            allowed = _limit_to_origin(project, state, output.state, origin, present)
            if allowed != present:
                output = replace(output, state=replace(output.state, audience=allowed))
                yield output, origin


def _limit_to_origin(
    project: OpenProject, state: State, package: PackageState, origin: PackageRef, vetted: Audience
) -> Audience:
    """The package's audience, without those who may not read `origin`.

    If the hub cannot say who may read it, assume `vetted`: those who got its data before. If the
    file system cannot enforce the result, keep one of its groups, or nobody.
    """
    realm, directory = project.realm, project.realm.directory
    if not realm.has_audiences:
        return package.audience
    owner = directory.named([project.ref.owner])
    wanted = people_of(realm, package.audience) - owner
    allowed = realm.hub.readers(origin, unknown=people_of(realm, vetted))
    if all(covers(allowed, party, directory.groups_of) for party in wanted):
        return package.audience
    names = tuple(sorted(map(name_of, intersect(directory, wanted, allowed) - owner)))
    choices = [names, *((name,) for name in names if name.startswith("@"))]
    return next((c for c in choices if is_enforceable(project, state, directory.named(c))), ())


def _narrowing_note(state: PackageState, origin: PackageRef) -> str:
    return (
        f'Package "{state.name}" is open only to {describe_audience(state.audience)}, because it '
        f'draws on "{origin.name}", which is not open to more.'
    )


def validate_audience(realm: RealmStore, names: tuple[str, ...]) -> Audience:
    """Check that the realm can enforce this audience, and return the names in stored form."""
    if names == _EVERYONE:
        return None
    if not realm.hub.is_service:
        _check_users_are_apart(realm)
        for name in names:
            _check_may_enter(realm, name, _party(realm.directory, name))
    return tuple(dict.fromkeys(name_of(_party(realm.directory, name)) for name in names))


def _check_users_are_apart(realm: RealmStore) -> None:
    if realm.hub.is_remote:
        raise _unenforceable(
            f"whoever has the keys of the hub {realm.hub} can read all that is in it",
            "Give this audience a hub of its own",
        )
    if realm.shares_uid:
        raise _unenforceable(
            f"{realm.user} runs under the Unix account {name_of(user(os.geteuid()))}, which other "
            "users of this JupyterHub may share, and one uid can read all its files",
            "Ask for a hub service or a Unix account for each user",
        )


def _check_may_enter(realm: RealmStore, name: str, party: Party) -> None:
    is_me = party == user(os.geteuid())
    if is_me and name not in (name_of(party), str(party.id)):
        raise _unenforceable(f'"{name}" has the same uid as you', "Ask for a uid for each user")
    if not is_me and not realm.record.shared:
        raise RefusedError(
            f'The {realm} is private, so "{name}" cannot enter it. Nothing was published. Open '
            f"it to others with: injectlab init {realm.root} --shared"
        )
    is_outside = party.kind == "user" and not (is_me or covers(realm.members, party))
    if is_outside and not realm.record.hub:
        raise RefusedError(
            f'"{name}" is not in the group "{realm.record.group}", and so cannot enter the '
            f"{realm}. Nothing was published. Have them added to it first."
        )


def default_audience(realm: RealmStore) -> Audience:
    """The realm's setting, or else its hub service's. Either may have changed since it opened."""
    names = (read_record(realm.root) or realm.record).share_with
    return realm.hub.default_audience() if names is None else names


def _valid_default(realm: RealmStore) -> Audience:
    if (names := default_audience(realm)) is None:
        return None
    try:
        return validate_audience(realm, names)
    except (InputError, RefusedError) as error:
        cause = without_next_step(error)
        raise RefusedError(
            f"The default audience of the {realm} cannot be used. {cause} Nothing was published. "
            "Give share_with, or ask the administrator to change the default."
        ) from None


def _party(directory: Directory, name: str) -> Party:
    if isinstance(name, str) and (party := directory.find(name)):
        return party
    close = difflib.get_close_matches(str(name), directory.suggestions(), n=1, cutoff=0.7)
    raise InputError(
        f"No {directory.describe(name)}.{f' Did you mean {close[0]}?' if close else ''} Nothing "
        'was published. Write a user as name, a group as @name, or "*" alone for everyone.'
    )


def _unenforceable(cause: str, next_step: str) -> InjectlabError:
    return RefusedError(
        f"share_with cannot be enforced: {cause}. Nothing was published. {next_step}, or leave "
        "share_with out."
    )
