"""A project's linked tables as dependencies."""

from injectlab.errors import InjectlabError
from injectlab.store.log.state import State
from injectlab.store.records.links import LinkedData, Links
from injectlab.store.records.tables import Table


def links_of(state: State) -> Links | None:
    """None if the project has never linked a table."""
    return state.get(Links, Links().name)


def linked_tables(state: State, *, forgotten: bool = False) -> dict[str, LinkedData]:
    """What each of the project's own linked tables reads, by the table's name."""
    if (links := links_of(state)) is None:
        return {}
    tables = (t for t in state.all(Table) if forgotten or t.id not in links.forgotten)
    return {table.name: table.base.link for table in tables if table.base.link and not table.via}


def link_change(link: LinkedData) -> str | None:
    """How the data differs from what was linked, or why that cannot be known."""
    from injectlab.readers.lakes.snapshot import find_change  # Opening a project needs no reader.

    try:
        return find_change(link)
    except InjectlabError as error:
        return str(error)
