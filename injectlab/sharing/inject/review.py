"""Reviews by name: of a source's metadata, or of another version of an injected package."""

import re
from collections.abc import Mapping
from typing import Annotated

import polars as pl

from injectlab.arguments import Body, Names, Role, listed
from injectlab.errors import not_found
from injectlab.failures import explained
from injectlab.metadata.review.base import Review
from injectlab.metadata.review.source_review import SourceReview
from injectlab.metadata.sources.commands import opened
from injectlab.results import Outcome
from injectlab.sharing.inject.package_review import PackageReview
from injectlab.sharing.packages.lookup import find_package
from injectlab.sharing.packages.package import Package
from injectlab.store.log.state import State
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm.names import split_version
from injectlab.store.records.packages import Input
from injectlab.store.records.sources import Source
from injectlab.tables.columns import quote
from injectlab.tables.sql import outline_query, resolve_table, run_query

Subject = Annotated[str, Role.PACKAGE]
PREVIEW_ROWS = 100


def synchronize(project: OpenProject, /, name: Subject) -> Review:
    """Review what has changed in a source, or in the latest version of an injected package.

    Nothing changes until the review is committed. A source is compared as it was last imported:
    `import_metadata` reads it again. To move to a package's latest version without a review, use
    `refresh`. To update subscriptions to data products, use `sync`.

    Args:
        name: A source, a package, or a package's version as name@3.

    Returns:
        The review. Make your decisions on it, and then call its `commit`.

    Raises:
        NotFoundError: `name` is not a source or an injected package.
    """
    subject = _subject(project, name)
    if isinstance(subject, Source):
        return SourceReview(project, subject)
    return PackageReview(project, subject, by_number=split_version(name)[1] is not None)


def commit_metadata(
    project: OpenProject,
    /,
    name: Subject,
    *,
    include: Names | None = None,
    exclude: Names | None = None,
    accept: Names | None = None,
    reject: Names | None = None,
    remap: Mapping[str, str] | None = None,
    rename: Mapping[str, str] | None = None,
    untick: Names | None = None,
    dry_run: bool = False,
) -> Outcome:
    """Synchronize, decide and commit in one step. Items are written table or table.column.

    Args:
        name: A source, a package, or a package's version as name@3.
        include: Items to use. Here and below, * stands for any text.
        exclude: Items to stop using. One that is unmapped is dropped.
        accept: Proposals to agree to. A table stands for its columns too.
        reject: Proposals to turn down.
        remap: For each item, the source's table or column that it is to map to.
        rename: For each item, another working name.
        untick: Items to leave out of this commit.
        dry_run: Only list what would be committed.

    Returns:
        A summary of what was committed, or with `dry_run` of what would be.

    Raises:
        NotFoundError: `name` is not a source or an injected package, or an item does not exist.
        RefusedError: The decisions cannot be committed, as when an item of a package is undecided.
    """
    review = synchronize(project, name)
    for item, to in (remap or {}).items():
        review.remap(item, to=to)
    review.reject(listed(reject)).accept(listed(accept))
    review.include(listed(include)).exclude(listed(exclude)).tick(listed(untick), ticked=False)
    for item, to in (rename or {}).items():
        review.rename(item, to=to)
    if dry_run:
        summary = f"Would commit {review.subject}: {review.summary()}."
        return Outcome(summary, [review.basis, *review.check()], review.selections)
    return review.commit()


def preview(project: OpenProject, /, name: Subject, sql: Body) -> pl.DataFrame:
    """Show the first 100 rows of a table or a query, as a source or a package has them now.

    Args:
        name: A source, a package, or a package's version as name@3.
        sql: A table, or a SELECT, in the source's own names. A database runs it, read-only.

    Returns:
        At most 100 rows.

    Raises:
        NotFoundError: `name` is not a source or an injected package, or has no such table.
        InputError: The query cannot be run.
    """
    subject = _subject(project, name)
    if not re.match(r"(?i)\s*(\(|--|/\*|(select|with|values|from)[\s*(])", sql):
        sql = select_all(project, name, sql.strip())
    with explained("The query cannot be run", "Correct it and try again."):
        if isinstance(subject, Source):
            with opened(project, subject) as place:
                return place.query(sql, PREVIEW_ROWS)
        where = f"package {subject.ref}"
        names = (resolve_table(t, subject.table_names, where) for t in outline_query(sql).tables)
        frames = {table: subject[table] for table in names}
        return run_query(sql, frames, where=where).head(PREVIEW_ROWS).collect()


def select_all(project: OpenProject, name: str, table: str) -> str:
    """A query for one of the tables of a source or a package."""
    subject = _subject(project, name)
    if isinstance(subject, Package):
        return f"SELECT * FROM {quote(subject.require(table).name)}"
    with opened(project, subject) as place:
        if table not in place.names:
            raise not_found("table", table, place.names, where=f'source "{name}"')
        return place.select(table)


def reviewable(state: State) -> list[str]:
    """The names of a project's sources and injected packages."""
    packages = (held.name for held in state.all(Input) if held.listed)
    return list(dict.fromkeys([*state.names(Source), *packages]))


def _subject(project: OpenProject, name: str) -> Source | Package:
    state = project.state()
    if source := state.get(Source, name):
        return source
    if split_version(name)[0] in (known := reviewable(state)):
        return find_package(project.realm, name)
    hint = "%sources and %deps list them."
    raise not_found("source or injected package", name, known, where=str(project), next_step=hint)
