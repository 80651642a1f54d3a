"""A provider's tables and columns, as the product's entities and attributes."""

from collections.abc import Collection

from msgspec.structs import replace

from injectlab.flows.products.offers import why_removed
from injectlab.sharing.packages.package import Package
from injectlab.store.log.transactions import Draft
from injectlab.store.records.products import Attribute, Entity
from injectlab.store.records.tables import Description, Table
from injectlab.tables.describe import about


def update_entities(draft: Draft, package: Package) -> list[str]:
    """Update the entities to this version. Return a note for each one disabled or restored.

    An entity follows its table through a renaming and, by name, through a rebuild or a switch.
    """
    known = [entity for entity in draft.all(Entity) if entity.provider == package.name]
    tables = package.incoming()
    ids = {table.id for table in tables}
    by_id = {entity.table_id: entity for entity in known}
    by_name = {entity.table: entity for entity in known if entity.table_id not in ids}
    missing = "its table is no longer in the package"
    updated = {entity.name: replace(entity, gone=missing) for entity in known}
    taken = {name.casefold() for name in draft.names(Entity)}
    for table in tables:
        entity = by_id.get(table.id) or by_name.get(table.name)
        if reason := why_removed(draft.realm, table):
            if entity:
                updated[entity.name] = replace(entity, gone=f"its table is gone: {reason}")
            continue
        if entity is None:
            name = _free_name(package.name, table.name, taken)
            entity = Entity(name, package.name, table.name, table.id)
            taken.add(name.casefold())
        updated[entity.name] = _update_entity(entity, table, about(draft.realm, table))
    for entity in updated.values():
        draft.put(entity)
    return [
        f'Entity "{old.name}" is ' + (f"disabled: {gone}." if gone else "back.")
        for old in known
        if bool(gone := updated[old.name].gone) != bool(old.gone)
    ]


def _free_name(provider: str, table: str, taken: Collection[str]) -> str:
    name = table
    while name.casefold() in taken:
        name = f"{provider}_{name}".replace("/", "_")
    return name


def _update_entity(entity: Entity, table: Table, text: Description) -> Entity:
    earlier = {attribute.id: attribute for attribute in entity.attributes}
    present = []
    for column in table.columns:
        said, old = text.columns.get(column.id, Description()), earlier.pop(column.id, None)
        last_format = said.format or (old.format if old else None)
        is_key = column.name in table.key
        former = tuple(n for n in (*old.former, old.name) if n != column.name) if old else ()
        facts = column.id, column.name, column.type, is_key, said, last_format
        present.append(Attribute(*facts, former=former))
    names = set(table.names)
    vanished = [
        replace(attribute, gone="its column is no longer in the table")
        for attribute in earlier.values()
        if attribute.name not in names
    ]
    return replace(
        entity,
        table=table.name,
        table_id=table.id,
        description=text.description,
        attributes=(*present, *vanished),
        gone=None,
        content=table.content,
    )
