"""Commands that add, list, show, draw and drop a project's components."""

from collections.abc import Mapping
from typing import Annotated, Any

import msgspec
import polars as pl

from injectlab.arguments import Role
from injectlab.errors import InjectlabError, RefusedError
from injectlab.flows.chains.definitions import read_definitions
from injectlab.flows.chains.draw import Drawing, draw
from injectlab.flows.chains.registry import BUILT_IN, as_stored, find
from injectlab.flows.chains.resolve import link
from injectlab.results import Outcome, listing
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.components import StoredComponent
from injectlab.wording import quoted


def add_components(
    project: OpenProject, /, definitions: Annotated[str | Mapping[str, Any], Role.BODY]
) -> Outcome:
    """Define parsers, mappers, serializers and chains, or replace those of the same names.

    You can define them in any order.

    Args:
        definitions: TOML with a table for each, such as [chain.clean], or the same as a dict.

    Returns:
        A message that lists the components, with a warning for each problem that keeps one from
        running.

    Raises:
        InputError: A definition is invalid, or uses the name of a built-in component.
        RefusedError: A component of that name was injected, so it is read-only.
    """
    components = read_definitions(definitions)

    def edit(draft: Draft) -> Outcome:
        for name, component in components.items():
            _require_own(draft.get(StoredComponent, name))
            draft.put(as_stored(draft, name, component))
        problems = dict.fromkeys(_problem(draft, name) for name in components)
        return Outcome(
            "Defined " + ", ".join(f'{c.kind} "{name}"' for name, c in components.items()) + ".",
            [f"Cannot run yet. {problem}" for problem in problems if problem],
        )

    return project.change(edit)


def components(project: OpenProject, /, built_in: bool = False) -> pl.DataFrame:
    """List the project's components, each with the problem that keeps it from running, if any.

    Args:
        built_in: Also list those that every project has.

    Returns:
        A row for each component, with its name, kind, origin, package, description and problem.
    """
    state = project.state()
    rows = [_row(state, stored) for stored in state.all(StoredComponent)]
    if built_in:
        rows += [
            (name, c.kind, "built in", None, c.description or None, None) for name, c in BUILT_IN
        ]
    columns = ("name", "kind", "origin", "package", "description", "problem")
    return listing(rows, dict.fromkeys(columns, pl.String))


def show_component(project: OpenProject, /, name: str) -> dict[str, Any]:
    """Give a component's definition, in the form that add_components takes.

    Args:
        name: The component.

    Returns:
        A dict of the form {kind: {name: definition}}.

    Raises:
        NotFoundError: There is no component of that name.
    """
    body = msgspec.json.decode(msgspec.json.encode(find(project.state(), name).component))
    return {body.pop("kind"): {name: body}}


def draw_chain(project: OpenProject, /, name: str) -> Drawing:
    """Draw a chain: as a flowchart in JupyterLab, and as a tree of steps elsewhere.

    Args:
        name: The chain, or any other component.

    Returns:
        A drawing that displays itself. Its `text` and `mermaid` hold the two forms.

    Raises:
        NotFoundError: There is no component of that name.
        ChainError: A step is invalid or calls an unknown component.
    """
    return draw(link(project.state(), name))


def drop_component(project: OpenProject, /, name: str, force: bool = False) -> Outcome:
    """Remove one of the project's own components.

    Args:
        name: The component.
        force: Remove it even if others call it.

    Returns:
        A confirmation.

    Raises:
        NotFoundError: There is no component of that name.
        RefusedError: The component was injected, or others call it and force is not set.
    """

    def edit(draft: Draft) -> Outcome:
        _require_own(draft.require(StoredComponent, name))
        others = (other for other in draft.all(StoredComponent) if other.name != name)
        callers = [other.name for other in others if name in other.needs.values()]
        if callers and not force:
            raise RefusedError(
                f'"{name}" is called by {quoted(callers)}. Change those first, or use force.'
            )
        draft.remove(StoredComponent, name)
        return Outcome(f'Dropped component "{name}".')

    return project.change(edit)


def _require_own(stored: StoredComponent | None) -> None:
    if stored and stored.package:
        raise RefusedError(
            f'"{stored.name}" came with package "{stored.package}" and is read-only. '
            "Define your own under another name."
        )


def _row(state: State, stored: StoredComponent) -> tuple[str | None, ...]:
    try:
        component = find(state, stored.name).component
        kind, description = component.kind, component.description
    except InjectlabError:
        kind = description = ""
    origin = "injected" if stored.package else "local"
    problem = _problem(state, stored.name)
    return stored.name, kind, origin, stored.package, description or None, problem


def _problem(state: State, name: str) -> str | None:
    try:
        link(state, name)
    except InjectlabError as error:
        return str(error)
    return None
