"""Importing the specialised commands on first use: most kernels never call one."""

from importlib import import_module
from types import FunctionType, MethodType
from typing import Any


class _OnFirstUse(type):
    def __getattr__(cls, name: str) -> Any:
        if name.startswith("_") or not hasattr(specialised(cls), name):
            raise AttributeError(f"{cls.__name__!r} has no attribute {name!r}", name=name, obj=cls)
        return getattr(specialised(cls), name)

    def __dir__(cls) -> list[str]:
        return sorted({*super().__dir__(), *dir(specialised(cls))})


class _Deferred(metaclass=_OnFirstUse):
    """Stands in, as a base class, for the class of its own name in `topics.specialised`."""

    def __getattr__(self, name: str) -> Any:
        command = _OnFirstUse.__getattr__(type(self), name)
        return MethodType(command, self) if isinstance(command, FunctionType) else command

    def __dir__(self) -> list[str]:
        return sorted({*vars(self), *dir(type(self))})


class SpecialisedProject(_Deferred):
    pass


class SpecialisedRealm(_Deferred):
    pass


def specialised(cls: type) -> type:
    """The class with the specialised commands of `Project` or `Realm`."""
    stand_in = SpecialisedProject if issubclass(cls, SpecialisedProject) else SpecialisedRealm
    found: type = getattr(import_module("injectlab.topics.specialised"), stand_in.__name__)
    return found
