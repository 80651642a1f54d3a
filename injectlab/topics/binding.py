"""How a function of a lower layer becomes a method of `Realm` or `Project`."""

import errno
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

import polars as pl

from injectlab.errors import AccessError, InputError, StorageError
from injectlab.failures import cause, shorten
from injectlab.sharing.detaching import settle
from injectlab.store.moments import one_moment
from injectlab.store.realm_store import RealmStore
from injectlab.store.transactions import OpenProject
from injectlab.topics.checking import checked

P = ParamSpec("P")
R = TypeVar("R")


class RealmTopic:
    _store: RealmStore


class ProjectTopic:
    _open: OpenProject


def realm_command(
    function: Callable[Concatenate[RealmStore, P], R],
) -> Callable[Concatenate[RealmTopic, P], R]:
    @wraps(function)
    def method(realm: RealmTopic, /, *args: P.args, **kwargs: P.kwargs) -> R:
        try:
            with expected_failures():
                return _call(function, (realm._store, *args), kwargs)
        except KeyboardInterrupt as interrupt:
            shorten(interrupt, f"Interrupted: {function.__name__} did not finish.")
            raise

    return method


def project_command(
    function: Callable[Concatenate[OpenProject, P], R],
) -> Callable[Concatenate[ProjectTopic, P], R]:
    """Before the function runs, the project gives up any table that its source has deleted."""

    @wraps(function)
    def method(project: ProjectTopic, /, *args: P.args, **kwargs: P.kwargs) -> R:
        opened, commits = project._open, project._open.commits_begun
        try:
            with expected_failures():
                settle(opened)
                return _call(function, (opened, *args), kwargs)
        except KeyboardInterrupt as interrupt:
            effect = "Nothing was" if opened.commits_begun == commits else "Something may have"
            shorten(interrupt, f'Interrupted. {effect} changed in project "{opened.name}".')
            raise

    return method


def _call(function: Callable[..., R], args: tuple[Any, ...], kwargs: dict[str, Any]) -> R:
    args, kwargs = checked(function, args, kwargs)
    return function(*args, **kwargs)


@contextmanager
def expected_failures() -> Iterator[None]:
    """Turn what the system and Polars raise into errors that users are meant to see."""
    try:
        with one_moment():
            yield
    except PermissionError as error:
        raise AccessError(
            f"You may not use {error.filename or error}. Ask its owner for access."
        ) from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        next_step = "Free some space, for example with %gc" if is_full else "Mend that"
        raise StorageError(f"The command stopped: {error}. {next_step}, and try again.") from error
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Polars cannot do this with the data: {cause(error)}.") from error
