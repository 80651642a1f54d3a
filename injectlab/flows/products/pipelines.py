"""Defining pipelines and their triggers."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Literal, get_args

from msgspec.structs import replace

from injectlab.arguments import Names, PackageName, Role, TableName, listed
from injectlab.errors import InputError, RefusedError, not_found
from injectlab.flows.products.inventory import find_entity, triggers, update_holds
from injectlab.flows.products.pipeline_checks import check_mirrors, check_work, missing_tables
from injectlab.flows.products.provider_sync import has_changed, sync_provider
from injectlab.flows.scheduling.calls import to_json_values
from injectlab.flows.scheduling.tasks import put_task
from injectlab.results import Outcome
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.realm.names import check_own_package_name
from injectlab.store.realm.tasks import forget_tasks
from injectlab.store.records.products import (
    Behavior,
    Entity,
    Pipeline,
    PipelineMode,
    Provider,
    Work,
)
from injectlab.store.records.tables import Table
from injectlab.store.records.tasks import Task
from injectlab.wording import quoted

Need = Literal["mandatory", "optional"]


def add_pipeline(
    project: OpenProject,
    /,
    name: str,
    entities: Names | Mapping[str, Need | bool],
    *,
    behavior: Behavior = "all_new_dates",
    optional: Names | None = None,
    sql: Annotated[str | Mapping[str, str] | None, Role.BODY] = None,
    chain: str | None = None,
    target: TableName | None = None,
    mode: PipelineMode | None = None,
    key: Names | None = None,
    parameters: Mapping[str, Any] | None = None,
    date_column: str | None = None,
    per_date: bool = False,
    publish: PackageName | None = None,
    share_with: Names | None = None,
) -> Outcome:
    """Define or redefine a pipeline over entities. Assets that it has imported stay imported.

    Each run puts new assets in the staging tables stg_<entity>, by reference. SQL or a chain then
    makes rows for a warehouse table. With neither, a target or a package gets a copy of them.

    Args:
        name: The pipeline.
        entities: The mandatory entities, or "mandatory" or "optional" for each entity. A date is
            complete when every mandatory entity has an asset for it.
        behavior: Which dates a run takes.
        optional: Entities whose assets come along, and that no date waits for.
        sql: A query, or one for each warehouse table. It can read the staging tables, the
            project's tables, each whole entity by its name, and :asset_date.
        chain: A chain. Its input is the first entity's staging table, and its other inputs are
            named after entities or tables.
        target: The warehouse table. By default it is named after the pipeline.
        mode: By default mirror: the table equals the work done on the provider's current rows.
            The other modes put each run's rows in the table as load_table does. A pipeline that
            has appended rows goes on appending until you name another mode.
        key: Columns that tell the warehouse table's rows apart. A mirrored copy has the entity's.
        parameters: Values for the query's or the chain's parameters.
        date_column: Give the staging tables a column of this name with each row's asset date.
        per_date: Do the work for each date in turn, not on all at once. An upsert always does.
        publish: A package that gets the warehouse tables, in a new version after each run.
        share_with: The users and groups that may read that package. A run never widens the
            audience that the package has: %share_package does that.

    Returns:
        An outcome whose notes say whether assets are ready to import.

    Raises:
        NotFoundError: An entity, the chain or one of its parameters does not exist.
        InputError: The arguments conflict, a parameter has no value, or an upsert has no key.
        RefusedError: A staging table's name is taken, or the target cannot be written to, or a
            mirror would overwrite rows that are not its own.
    """
    _check_choice("behavior", behavior, get_args(Behavior))
    _check_choice("mode", mode or "mirror", get_args(PipelineMode))
    if mode == "upsert" and not key:
        raise InputError(f'Pipeline "{name}" upserts, which needs a key. Name it with key=.')
    if publish is not None:
        check_own_package_name(publish, project.ref.owner)
    needs = _needs(entities) | dict.fromkeys(listed(optional), False)
    values = to_json_values(parameters or {}, f'parameters of pipeline "{name}"')

    def edit(draft: Draft) -> Outcome:
        for provider in draft.all(Provider):
            if has_changed(draft.realm, draft, provider):
                sync_provider(draft, provider.name)
        found = {find_entity(draft, entity).name: need for entity, need in needs.items()}
        if not found:
            raise InputError(f'Pipeline "{name}" has no entity. %entities lists them.')
        warehouse = _warehouse(name, list(found), sql, chain, target, bool(publish))
        is_copy = any(work.how == "copy" for work in warehouse.values())
        old = draft.get(Pipeline, name)
        chosen = mode or _default_mode(draft, old, warehouse)
        pipeline = Pipeline(
            name,
            mandatory=tuple(entity for entity, need in found.items() if need),
            optional=tuple(entity for entity, need in found.items() if not need),
            behavior=behavior,
            warehouse=warehouse,
            parameters=values,
            mode=chosen,
            key=None if key is None else listed(key),
            date_column=date_column or None,
            per_date=per_date or chosen == "upsert" or (is_copy and chosen == "append"),
            publish=publish,
            share_with=None if share_with is None else listed(share_with),
        )
        check_work(draft, pipeline)
        check_mirrors(draft, pipeline)
        verb = "Set" if old else "Added"
        draft.put(pipeline)
        packages = _providers(draft, pipeline)
        for task in triggers(draft, name):
            draft.put(replace(task, on_version=packages if task.on_version else ()))
        for package in packages:
            # Its assets are awaited from now on, so they move to the fewest versions.
            if draft.require(Provider, package).is_read:
                sync_provider(draft, package, only=found)
        update_holds(draft)
        ends = [f" into {quoted(warehouse)}"] if warehouse else []
        ends += [f', published as "{publish}"'] if publish else []
        summary = f'{verb} pipeline "{name}": {behavior} of {quoted(found)}{"".join(ends)}.'
        notes = [
            f'Its SQL reads "{t}", which does not exist yet.'
            for t in missing_tables(draft, pipeline)
        ]
        if mode is None and chosen == "append":
            notes.append('It goes on appending. With mode="mirror" it has just the current rows.')
        if old and old.warehouse != warehouse and not pipeline.is_mirror:
            notes.append("Rows that it has written stay as they are. %backfill makes them again.")
        if draft.require(Pipeline, name).waiting:
            notes.append("It has assets to import. %run_pipeline runs it now.")
        return Outcome(summary, notes)

    return project.change(edit)


def drop_pipeline(project: OpenProject, /, name: str) -> Outcome:
    """Remove a pipeline and its triggers. Its tables stay.

    A new pipeline with the same name continues where this one stopped.

    Args:
        name: The pipeline.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: There is no such pipeline.
    """

    def edit(draft: Draft) -> None:
        draft.remove(Pipeline, draft.require(Pipeline, name).name)
        forget_tasks(draft, "run_pipeline", {"name": name})
        update_holds(draft)

    project.change(edit)
    return Outcome(f'Dropped pipeline "{name}".')


def add_trigger(
    project: OpenProject,
    /,
    name: str,
    pipeline: str,
    *,
    cron: str | None = None,
    on_version: bool | None = None,
    timezone: str | None = None,
) -> Outcome:
    """Start a pipeline on a schedule, or when one of its providers has a new version.

    A trigger is a task, so %tasks lists it. A sync leaves a pipeline that has only cron triggers
    alone until one is due.

    Args:
        name: The trigger.
        pipeline: The pipeline to start.
        cron: Minute, hour, day, month and weekday, as in a crontab.
        on_version: Start it on each new version. By default, only if there is no cron.
        timezone: The schedule's time zone, such as Europe/Berlin. By default, the local one.

    Returns:
        An outcome that says when the pipeline starts.

    Raises:
        NotFoundError: There is no such pipeline.
        InputError: The schedule or time zone is not valid, or the trigger would never start.
        RefusedError: Another kind of task has this name.
    """
    watches = cron is None if on_version is None else on_version
    if not (cron or watches):
        raise InputError(f'Trigger "{name}" would never start. Give it cron= or on_version.')

    def edit(draft: Draft) -> Outcome:
        if (old := draft.get(Task, name)) and old.command != "run_pipeline":
            raise RefusedError(f'"{name}" is a task that runs {old.command}. Choose another name.')
        packages = _providers(draft, draft.require(Pipeline, pipeline)) if watches else ()
        return put_task(draft, name, "run_pipeline", {"name": pipeline}, cron, packages, timezone)

    return project.change(edit)


def _default_mode(draft: Draft, old: Pipeline | None, targets: Collection[str]) -> PipelineMode:
    """Appended rows may be all that is left of a history, so no mirror replaces them unasked."""
    appended = old.warehouse if old and old.mode == "append" else ()
    return "append" if any(draft.get(Table, t) for t in appended if t in targets) else "mirror"


def _providers(draft: Draft, pipeline: Pipeline) -> tuple[str, ...]:
    return listed([draft.require(Entity, entity).provider for entity in pipeline.entities])


def _check_choice(what: str, given: object, choices: tuple[str, ...]) -> None:
    if given not in choices:
        hint = f"There are {quoted(choices)}."
        raise not_found(what, str(given), choices, where="pipelines", next_step=hint)


def _needs(entities: Names | Mapping[str, Need | bool]) -> dict[str, bool]:
    """Whether each entity is mandatory."""
    if not isinstance(entities, Mapping):
        return dict.fromkeys(listed(entities), True)
    for need in entities.values():
        if not isinstance(need, bool):
            _check_choice("need", need, get_args(Need))
    return {entity: need in (True, "mandatory") for entity, need in entities.items()}


def _warehouse(
    name: str,
    entities: list[str],
    sql: str | Mapping[str, str] | None,
    chain: str | None,
    target: str | None,
    publishes: bool,
) -> dict[str, Work]:
    if isinstance(sql, str):
        sql = {target or name: sql} if sql.strip() else None
    elif sql and target:
        raise InputError(f'The queries of pipeline "{name}" name their tables. Leave out target.')
    if sql and chain:
        raise InputError(f'Pipeline "{name}" has both SQL and a chain. Make the SQL a step of it.')
    if sql:
        return {table: Work("sql", query) for table, query in sql.items()}
    if chain:
        return {target or name: Work("chain", chain)}
    if target and len(entities) > 1:
        raise InputError(f'Table "{target}" cannot be a copy of several entities. Give sql=.')
    copied = entities if target or publishes else []
    return {target or entity: Work("copy", entity) for entity in copied}
