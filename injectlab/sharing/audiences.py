"""Who a package goes to: no more widely than was asked, than can be enforced, or than its data."""

import difflib
import grp
import os
import pwd
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from injectlab.arguments import Names, listed
from injectlab.errors import InjectlabError, InputError, RefusedError
from injectlab.notices import notify
from injectlab.store.permissions import can_enforce
from injectlab.store.realm_store import RealmStore
from injectlab.store.records.exposure import Exposure
from injectlab.store.records.packages import Output, PackageState
from injectlab.store.records.tables import PackageRef, Table
from injectlab.store.state import State
from injectlab.store.transactions import Draft, OpenProject
from injectlab.store.users import OTHERS, Party, People, covers, find_party, name_of, named, user

Audience = tuple[str, ...] | None

_EVERYONE = ("*",)


def addressed(
    draft: Draft, output: Output, tables: Sequence[Table], share_with: Names | None
) -> tuple[Output, list[str]]:
    """The output with the audience that it is to have, and a line if that is not the one expected.

    Unless `share_with` says, it stays as it was. A new package goes to the realm or, if it draws
    on restricted ones, to those who may read them all. Anything wider is refused.
    """
    realm, state = draft.realm, output.state
    exposure = exposure_of(draft)
    earlier = exposure.origins.get(state.id, ())
    known = {ref.id for ref in earlier}
    added = tuple({r.id: r for r in _drawn_on(tables) if r.id not in known}.values())
    if added:
        draft.put(replace(exposure, origins=exposure.origins | {state.id: earlier + added}))
    if share_with is not None:
        state = replace(state, audience=_checked(draft, listed(share_with)))

    notes = []
    for origin in earlier + added:
        vetted = () if origin in added else output.state.audience
        if (allowed := _within(draft, state, origin, vetted)) == state.audience:
            continue
        if share_with is not None or (origin in added and state.exists):
            raise RefusedError(
                f'Package "{state.name}" cannot go to {in_words(state.audience)}: it holds data '
                f'from "{origin.name}", or values derived from it, and that is not open to them '
                f"all. Nothing was published. Share it with {in_words(allowed)}, or publish the "
                "other tables under another name."
            )
        state = replace(state, audience=allowed)
        notes = [_narrowed(state, origin)]
    if realm.record.shared and state.audience != output.state.audience:
        _check_enforceable(draft, state.audience)
    return replace(output, state=state), notes


def follow_origins(project: OpenProject) -> None:
    """Narrow the packages that draw on ones that were narrowed since."""
    if project.realm.record.shared and exposure_of(project.state()).origins:
        for text in project.change(narrow_to_origins):
            notify(text)


def narrow_to_origins(draft: Draft) -> list[str]:
    """Return a line for each package that was open more widely than its data."""
    notices, origins = {}, exposure_of(draft).origins
    for output in draft.all(Output):
        for origin in origins.get(output.name, ()):
            present = output.state.audience
            if (allowed := _within(draft, output.state, origin, present)) != present:
                output = replace(output, state=replace(output.state, audience=allowed))
                draft.put(output)
                notices[output.name] = _narrowed(output.state, origin)
    return list(notices.values())


def check_team(draft: Draft, refs: Iterable[PackageRef]) -> None:
    """Refuse to show a group's project what not all of the group may see."""
    for ref in refs if (name := draft.header.group) else ():
        if not all(covers(draft.realm.hub.readers(ref), party) for party in named([f"@{name}"])):
            raise RefusedError(
                f'Package "{ref.name}" is not open to the group "{name}", so a project of that '
                f"group cannot hold it. Ask its owner to share it with @{name}, or use a project "
                "of your own."
            )


def exposure_of(state: State) -> Exposure:
    return state.get(Exposure, Exposure().name) or Exposure()


def people_of(realm: RealmStore, audience: Audience) -> People:
    return realm.members if audience is None else named(audience)


def in_words(audience: Audience) -> str:
    if audience is None:
        return "everyone in the realm"
    return ", ".join(audience) or "its owner alone"


def common(wanted: People, allowed: People) -> People:
    """Those who are certainly among both."""
    both = {party for party in wanted if covers(allowed, party)}
    return frozenset(
        both | {p for p in allowed if covers(wanted, p) and not covers(frozenset(both), p)}
    )


def _drawn_on(tables: Iterable[Table]) -> Iterator[PackageRef]:
    for table in tables:
        yield from (link.package for link in table.via if link.listed)
        yield from table.derived_from


def _within(draft: Draft, state: PackageState, origin: PackageRef, vetted: Audience) -> Audience:
    """The package's audience, without those who may not read `origin`.

    If the hub cannot say who may, only the `vetted` do: those to whom its data went before.
    """
    realm = draft.realm
    if not realm.record.shared:
        return state.audience
    owner = named([draft.project.ref.owner])
    wanted = people_of(realm, state.audience) - owner
    allowed = realm.hub.readers(origin, unknown=people_of(realm, vetted))
    if all(covers(allowed, party) for party in wanted):
        return state.audience
    return tuple(sorted(map(name_of, common(wanted, allowed) - owner)))


def _narrowed(state: PackageState, origin: PackageRef) -> str:
    return (
        f'Package "{state.name}" is open only to {in_words(state.audience)}, because it draws on '
        f'"{origin.name}", which is not open to more.'
    )


def _checked(draft: Draft, names: tuple[str, ...]) -> Audience:
    """The names as they are stored, if they stand for people whom this realm can tell apart."""
    realm = draft.realm
    if names == _EVERYONE:
        return None
    if realm.hub.is_remote:
        raise _unenforceable(
            f"whoever has the keys of the hub {realm.hub} can read all that is in it",
            "Give this audience a hub of its own",
        )
    if realm.shares_uid:
        raise _unenforceable(
            f"{realm.user} runs under the Unix account {name_of(user(os.geteuid()))}, which other "
            "users of this JupyterHub may share, and one uid can read all its files",
            "Ask for a Unix account for each user",
        )
    parties = {name: _party(name) for name in names}
    for name, party in parties.items():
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
    return tuple(dict.fromkeys(map(name_of, parties.values())))


def _party(name: str) -> Party:
    if isinstance(name, str) and (party := find_party(name)):
        return party
    known = [entry.pw_name for entry in pwd.getpwall()] + [f"@{g.gr_name}" for g in grp.getgrall()]
    close = difflib.get_close_matches(str(name), known, n=1, cutoff=0.7)
    raise InputError(
        f'No Unix user or group "{name}".{f" Did you mean {close[0]}?" if close else ""} Nothing '
        'was published. Write a user as name, a group as @name, or "*" alone for the whole realm.'
    )


def _check_enforceable(draft: Draft, audience: Audience) -> None:
    realm, group = draft.realm, draft.header.group
    people = people_of(realm, audience) | named([f"@{group}"] if group else [])
    folders = [draft.project.data.root, realm.hub.objects.describe("packages")]
    if OTHERS not in people and not all(can_enforce(folder, people) for folder in folders):
        raise _unenforceable(
            "the file system has no POSIX ACLs, or none that long",
            "Share with a single group that you are in",
        )


def _unenforceable(cause: str, next_step: str) -> InjectlabError:
    return RefusedError(
        f"share_with cannot be enforced: {cause}. Nothing was published. {next_step}, or leave "
        "share_with out."
    )
