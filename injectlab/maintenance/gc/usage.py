"""Who holds which bytes, and why."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import timedelta
from typing import get_args

import polars as pl

from injectlab.maintenance.gc.roots import Why
from injectlab.maintenance.gc.survey import GRACE, Survey, Surveyor, check_grace
from injectlab.results import listing
from injectlab.sharing.projects import all_projects
from injectlab.store.files.disk_usage import record_sizes
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore


def usage(realm: RealmStore, /, grace: timedelta = GRACE) -> pl.DataFrame:
    """Show what uses the disk space of the projects that you can open, and why it is kept.

    Each file counts once in `bytes`, under its strongest reason, so that column adds up to the
    space on disk. `shared` is the size of the files that a row also needs but an earlier row has
    counted.

    Args:
        grace: The grace period to assume, as for gc.

    Returns:
        A frame with the columns project, owner, why, what, held_by, files, bytes and shared.

    Raises:
        InputError: `grace` is negative.
        StorageError: A pin or a record cannot be read.
    """
    grace = check_grace(grace)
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
        # These reasons would keep the files even if the firmer ones ended, so they always show.
        if own or (present and hold.why in ("latest", "pinned", "pending pin")):
            holders = [display_name(consumer, project.realm.user) for consumer in hold.by]
            counted, shared = (sum(sizes[id_] for id_ in ids) for ids in (own, present - own))
            yield hold.why, hold.what, holders, len(own), counted, shared
    if uncounted:
        yield "reclaimable", None, [], len(uncounted), sum(sizes[id_] for id_ in uncounted), 0
    records = record_sizes(project.store)
    yield "bookkeeping", None, [], len(records), sum(records), 0
