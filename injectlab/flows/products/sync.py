"""Reading a product's providers, and running the pipelines that then have work."""

from collections.abc import Collection, Sequence
from datetime import date
from functools import partial

from injectlab.errors import InjectlabError
from injectlab.flows.products.backfill import Dates, dates_to_redo
from injectlab.flows.products.import_assets import import_assets
from injectlab.flows.products.inventory import Inventory, triggers, update_holds
from injectlab.flows.products.mirror import is_behind
from injectlab.flows.products.provider_sync import has_changed, sync_provider
from injectlab.results import Outcome, combine_steps
from injectlab.sharing.inject.refresh import follow
from injectlab.store.log.transactions import Draft, OpenProject
from injectlab.store.records.products import Entity, Pipeline, Provider
from injectlab.store.records.tasks import Task
from injectlab.wording import count, quoted


def sync_product(project: OpenProject, /) -> Outcome:
    """Update followed packages, read the providers, and run the unscheduled pipelines."""
    return combine_steps(sync_steps(project) or [Outcome("Nothing is new.")])


def sync_steps(project: OpenProject, besides: Collection[object] = ()) -> list[Outcome]:
    """Sync a product and return each step's outcome. Skip the pipelines in `besides`."""
    follow(project)
    steps = read_providers(project, project.state().names(Provider))
    for name in project.state().names(Pipeline):
        pipeline = (state := project.state()).get(Pipeline, name)
        if (
            pipeline
            and name not in besides
            and (pipeline.waiting or is_behind(state, pipeline))
            and _is_eager(triggers(state, name))
        ):
            steps += filter(None, [import_assets(project, name, "sync")])
    return steps


def run_pipeline(project: OpenProject, /, name: str) -> Outcome:
    """Read a pipeline's providers and run it now, whatever its triggers say.

    Args:
        name: The pipeline.

    Returns:
        An outcome that says what was imported. If the run fails, `ok` is false and nothing is
        imported.

    Raises:
        NotFoundError: There is no such pipeline.
    """
    return _run(project, name, "request")


def backfill(
    project: OpenProject,
    /,
    name: str,
    start: date | str | None = None,
    end: date | str | None = None,
) -> Outcome:
    """Run a pipeline again for dates that it has imported, and replace what it wrote for them.

    Use it after you mend the SQL or drop a warehouse table. It is one commit, and doing it twice
    duplicates nothing. Assets that are waiting are imported too.

    Args:
        name: The pipeline.
        start: The first asset date. By default, the earliest.
        end: The last asset date. By default, the latest.

    Returns:
        An outcome that says which dates were done. If the run fails, `ok` is false and nothing
        is changed.

    Raises:
        NotFoundError: There is no such pipeline.
        InputError: A date is not valid, or the pipeline has imported nothing in the range.
    """
    return _run(project, name, "backfill", dates_to_redo(project.state(), name, start, end))


def run_triggered(project: OpenProject, /, name: str) -> Outcome:
    return _run(project, name, "trigger")


def _run(project: OpenProject, name: str, cause: str, again: Dates | None = None) -> Outcome:
    state = project.state()
    entities = state.require(Pipeline, name).entities
    steps = read_providers(project, {state.require(Entity, e).provider for e in entities})
    outcome = import_assets(project, name, cause, wait=True, again=again)
    return combine_steps([outcome or _why_idle(project, name), *steps])


def read_providers(project: OpenProject, names: Collection[str]) -> list[Outcome]:
    """Sync each provider that has changed. A failure does not stop the others."""
    steps: list[Outcome] = []
    for provider in project.state().all(Provider):
        try:
            if provider.name in names and has_changed(project.realm, project.state(), provider):
                steps += filter(None, [project.change(partial(_read, name=provider.name))])
        except InjectlabError as error:
            steps.append(Outcome(f'Provider "{provider.name}" was not read. {error}', ok=False))
    return steps


def _read(draft: Draft, name: str) -> Outcome | None:
    found, notes = sync_provider(draft, name)
    update_holds(draft)
    summary = f'Provider "{name}" has {count(found, "new asset")}.'
    return Outcome(summary, notes) if found or notes else None


def _why_idle(project: OpenProject, name: str) -> Outcome:
    state = project.state()
    pipeline = state.require(Pipeline, name)
    if pipeline.behavior == "ignored":
        return Outcome(f'Pipeline "{name}" is ignored. Give it another behavior to run it.')
    lacking = sorted(Inventory(state).plan(pipeline).lacking.items())
    notes = [f"{day} has no asset of {quoted(entities)}." for day, entities in lacking[-5:]]
    return Outcome(f'Pipeline "{name}" has nothing to import.', notes)


def _is_eager(tasks: Sequence[Task]) -> bool:
    """Whether a pipeline with these triggers runs as soon as it has work."""
    watches = any(task.on_version and not task.paused for task in tasks)
    return watches or not any(task.cron or task.paused for task in tasks)
