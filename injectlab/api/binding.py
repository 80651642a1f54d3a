"""How a function of a lower layer becomes a method of `Realm` or `Project`."""

import errno
import inspect
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import cached_property, wraps
from importlib import import_module
from typing import Any

import polars as pl

from injectlab.api.topics import Topic
from injectlab.errors import AccessError, InputError, StorageError
from injectlab.failures import cause, refused_download, shorten
from injectlab.maintenance.restored_hub import mend_restored_hub
from injectlab.sharing.packages.package import Package
from injectlab.store.backends.request_cache import request_scope
from injectlab.validation import check_type, fits, members_of, parse_duration


class Method(ABC):
    """A command as a method. Its module is imported on first use, so that kernels start quickly.

    Args:
        topic: Where help and the reference list it.
        source: The module under `injectlab` that has a function of the method's name, or
            `module:function`.
    """

    def __init__(self, topic: Topic, source: str) -> None:
        self.topic, self._source = topic, source

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type) -> Any:
        return self._wrapper.__get__(instance, owner)

    @cached_property
    def function(self) -> Callable[..., Any]:
        module, _, name = self._source.partition(":")
        found: Callable[..., Any] = getattr(import_module(f"injectlab.{module}"), name or self.name)
        return found

    @abstractmethod
    def _call(self, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any: ...

    @cached_property
    def _wrapper(self) -> Any:
        @wraps(self.function)
        def method(instance: object, /, *args: Any, **kwargs: Any) -> Any:
            return self._call(instance, args, kwargs)

        return method

    @cached_property
    def _signature(self) -> inspect.Signature:
        return inspect.signature(self.function)

    def _run(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Check the arguments' types, then call.

        A `Package` may stand for its name, and text such as "7d" for a duration. A parameter that
        is positional-only, to leave its name free for `**keywords`, may still be given by name.
        """
        for name, parameter in list(self._signature.parameters.items())[len(args) :]:
            if parameter.kind is not parameter.POSITIONAL_ONLY or name not in kwargs:
                break
            args = (*args, kwargs.pop(name))
        try:
            call = self._signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{self.name}(): {error}") from None
        for name, value in call.arguments.items():
            parameter = self._signature.parameters[name]
            if isinstance(value, Package) and not fits(value, parameter.annotation):
                value = value.name if name in ("name", "package") else str(value)
            elif isinstance(value, str | int) and timedelta in members_of(parameter.annotation):
                value = value if (duration := parse_duration(str(value))) is None else duration
            call.arguments[name] = value
            given = value if parameter.kind is parameter.VAR_KEYWORD else {name: value}
            for key, each in given.items():
                check_type(key, each, parameter.annotation)
        return self.function(*call.args, **call.kwargs)


class RealmMethod(Method):
    """Its function takes a `RealmStore` first."""

    def _call(self, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        try:
            with command_scope():
                mend_restored_hub(instance._store)
                return self._run((instance._store, *args), kwargs)
        except KeyboardInterrupt as interrupt:
            shorten(interrupt, f"Interrupted: {self.name} did not finish.")
            raise


class ProjectMethod(Method):
    """Its function takes an `OpenProject` first. Erased rows and deleted tables go before it."""

    def _call(self, instance: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from injectlab.sharing.inject import source_changes  # Slow to import.

        project, commits = instance._open, instance._open.commits_begun
        try:
            with command_scope():
                mend_restored_hub(project.realm)
                return source_changes.run_obeying(
                    project,
                    lambda: self._run((project, *args), dict(kwargs)),
                    may_repeat=not any(map(_is_stream, (*args, *kwargs.values()))),
                )
        except KeyboardInterrupt as interrupt:
            effect = "Nothing was" if project.commits_begun == commits else "Something may have"
            shorten(interrupt, f'Interrupted. {effect} changed in project "{project.name}".')
            raise


def _is_stream(value: object) -> bool:
    """Whether a command uses it up, as it does an open file or an Arrow reader."""
    kind = type(value)
    is_arrow_reader = hasattr(kind, "__arrow_c_stream__") and not hasattr(kind, "__len__")
    return is_arrow_reader or any(hasattr(kind, name) for name in ("__next__", "read", "write"))


@contextmanager
def command_scope() -> Iterator[None]:
    """Turn what the system and Polars raise into errors that users are meant to see."""
    try:
        with request_scope():
            yield
    except PermissionError as error:
        raise AccessError(
            refused_download(error)
            or f"You may not use {error.filename or error}. Ask its owner for access."
        ) from error
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in str(error)
        next_step = "Free some space, for example with %gc" if is_full else "Fix that"
        raise StorageError(f"The command stopped: {error}. {next_step}, and try again.") from error
    except pl.exceptions.PolarsError as error:
        raise InputError(f"Polars cannot do this with the data: {cause(error)}.") from error
