"""A product's assets: which are disabled or awaited, and which versions must stay pinned."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from injectlab.errors import InputError, not_found
from injectlab.flows.products.behaviors import Plan, awaits, plan
from injectlab.sharing.inject.pins import upstream_packages
from injectlab.store.log.pages import Pages
from injectlab.store.log.state import State
from injectlab.store.log.transactions import Draft
from injectlab.store.records.packages import PackageState
from injectlab.store.records.products import Asset, AssetPage, Entity, Hold, Pipeline, Provider
from injectlab.store.records.tables import PackageRef
from injectlab.store.records.tasks import Task


class Inventory:
    """A snapshot of a product's records. An entity's assets are gathered on demand."""

    def __init__(self, state: State) -> None:
        self.providers = {provider.name: provider for provider in state.all(Provider)}
        self.entities = {entity.name: entity for entity in state.all(Entity)}
        self.pipelines: dict[str, list[Pipeline]] = defaultdict(list)
        for pipeline in state.all(Pipeline):
            for entity in pipeline.entities:
                self.pipelines[entity].append(pipeline)
        self._pages = sorted(state.all(AssetPage), key=lambda page: int(page.name))

    def assets(self, *entities: str) -> list[Asset]:
        """The assets of each entity in turn, in order of arrival."""
        return [
            a for name in entities for page in self._pages for a in page.by_entity.get(name, ())
        ]

    def why_disabled(self, asset: Asset) -> str | None:
        entity = self.entities[asset.entity]
        own = "it was disabled here" if asset.off else asset.gone
        return why_disabled(entity, self.providers[entity.provider]) or own

    def is_offered(self, entity: Entity) -> bool:
        """Whether the provider still has the entity's table."""
        provider = self.providers[entity.provider]
        return bool(provider.latest) and not (provider.gone or entity.gone)

    def shares_table(self, pipeline: Pipeline, target: str) -> bool:
        """Whether another pipeline fills this warehouse table too."""
        every = (other for others in self.pipelines.values() for other in others)
        return any(target in other.warehouse for other in every if other.name != pipeline.name)

    def is_awaited(self, asset: Asset) -> bool:
        return any(awaits(pipeline, asset) for pipeline in self.pipelines[asset.entity])

    def plan(self, pipeline: Pipeline) -> Plan:
        return plan(pipeline, self.assets(*pipeline.entities), lambda a: not self.why_disabled(a))

    def needs(self, pipeline: Pipeline) -> tuple[PackageRef, ...]:
        """The versions that the pipeline has yet to read. Disabled assets count too."""
        refs: dict[PackageRef, None] = {}
        for entity in (self.entities[name] for name in pipeline.entities):
            if (latest := self.providers[entity.provider].latest) and not entity.gone:
                awaited = (
                    a for a in self.assets(entity.name) if awaits(pipeline, a) and not a.gone
                )
                versions = sorted({asset.place.version for asset in awaited})
                refs |= dict.fromkeys(replace(latest, version=version) for version in versions)
        return tuple(refs)


def why_disabled(item: Provider | Entity, provider: Provider | None = None) -> str | None:
    """Why a provider, or an entity of `provider`, is disabled, if it is."""
    if provider and (reason := why_disabled(provider)):
        return reason
    return f'{item.kind} "{item.name}" was disabled here' if item.off else item.gone


def find_entity(state: State, name: str) -> Entity:
    """The entity of this name, or the one that `provider.table` names."""
    if not isinstance(name, str):
        raise InputError(f"{name!r} cannot name an entity. Give the name of a provider's table.")
    if entity := state.get(Entity, name):
        return entity
    for entity in state.all(Entity):
        if name == f"{entity.provider}.{entity.table}":
            return entity
    hint = "%entities lists them." if state.names(Provider) else "Use %subscribe first."
    raise not_found("entity", name, state.names(Entity), where=state.where, next_step=hint)


def triggers(state: State, pipeline: str) -> list[Task]:
    call = "run_pipeline", {"name": pipeline}
    return [task for task in state.all(Task) if (task.command, task.arguments) == call]


def put_assets(state: State, assets: Iterable[Asset]) -> None:
    Pages[Asset](state, AssetPage).put(assets)


def update_holds(draft: Draft, only: str | None = None) -> None:
    """Record which pipelines have work, and pin the versions that they will read.

    Call this at the end of every edit of a product. Give `only` if just one pipeline changed.
    """
    inventory = Inventory(draft)
    for pipeline in draft.all(Pipeline):
        if only in (None, pipeline.name):
            waiting = bool(inventory.plan(pipeline).chosen)
            draft.put(replace(pipeline, waiting=waiting, needs=inventory.needs(pipeline)))

    onward = {provider.latest for provider in inventory.providers.values() if provider.latest}
    wanted = onward.union(*(pipeline.needs for pipeline in draft.all(Pipeline)))
    held = {hold.ref: hold for hold in draft.all(Hold)}
    for ref in held.keys() - wanted:
        draft.remove(Hold, held[ref].name)
    for ref in wanted:
        if hold := held.get(ref) or _new_hold(draft, ref):
            draft.put(replace(hold, onward=ref in onward))


def is_collected(state: PackageState, version: int) -> bool:
    """Whether gc has deleted the version's files, or is deleting them."""
    return version in state.condemned or state.is_collected(version)


def _new_hold(draft: Draft, ref: PackageRef) -> Hold | None:
    """None if it is too late to pin the version."""
    hub = draft.realm.hub
    upstream = upstream_packages(hub.version(ref).tables)
    states = ((hub.state_of(needed), needed.version) for needed in (ref, *upstream))
    if any(state and is_collected(state, version) for state, version in states):
        return None
    return Hold(str(ref), ref, upstream)
