"""Who holds which bytes, and why."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import get_args

import polars as pl

from injectlab.maintenance.gc.roots import Holding, Why
from injectlab.maintenance.gc.survey import GRACE, Survey, Surveyor, checked
from injectlab.results import listing
from injectlab.sharing.projects import all_projects
from injectlab.store.files.disk_usage import record_sizes
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.realm_store import RealmStore


def usage(realm: RealmStore, /, grace: timedelta = GRACE) -> pl.DataFrame:
    """List who holds which bytes of the projects that you can open, and why.

    Each file counts in `bytes` once, under its firmest reason, so that column adds up to what is
    on the disk. `shared` is what a row needs besides, and an earlier row has counted.

    Args:
        grace: The grace period to assume, as for gc.
    """
    grace = checked(grace)
    rows = [
        (project.name, project.ref.owner, *row)
        for project in all_projects(realm)
        for row in _rows(project, Surveyor(project, grace).survey(project.state()))
    ]
    texts = dict.fromkeys(["project", "owner", "why", "what"], pl.String)
    numbers = dict.fromkeys(["files", "bytes", "shared"], pl.Int64)
    return listing(rows, {**texts, "held_by": pl.List(pl.String), **numbers})


def _rows(project: OpenProject, survey: Survey) -> Iterator[tuple[object, ...]]:
    sizes: dict[str, int] = defaultdict(int)
    for file in survey.files:
        sizes[file.id] += file.size
    uncounted = set(sizes)
    for hold in sorted(survey.holds, key=lambda hold: get_args(Why).index(hold.why)):
        present = hold.files & sizes.keys()
        own = present & uncounted
        uncounted -= own
        if own or (present and _is_always_shown(hold)):
            holders = [consumer.seen_by(project.realm.user) for consumer in hold.by]
            counted, shared = (sum(sizes[id_] for id_ in ids) for ids in (own, present - own))
            yield hold.why, hold.what, holders, len(own), counted, shared
    if uncounted:
        yield "reclaimable", None, [], len(uncounted), sum(sizes[id_] for id_ in uncounted), 0
    records = record_sizes(project.store)
    yield "bookkeeping", None, [], len(records), sum(records), 0


def _is_always_shown(hold: Holding) -> bool:
    """Whether it would keep its files once the firmer reasons are gone."""
    return hold.why in ("latest", "pinned", "pending pin")
