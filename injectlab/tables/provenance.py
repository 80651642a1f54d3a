"""Carrying a table's origins in its LazyFrame, so that what is loaded from that frame keeps them.

The plan gets a column that names the origins, and drops it at once. Polars' optimizer removes both
steps, but they show in the plan of any frame that is built on this one.
"""

import re
from collections.abc import Sequence

import msgspec
import polars as pl

from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.tables import PackageRef

_PREFIX = "injectlab_origins_"
_QUERY_RESULT = "_injectlab_query_result"


def mark_origins(frame: pl.LazyFrame, origins: Sequence[PackageRef]) -> pl.LazyFrame:
    if not origins:
        return frame
    name = _PREFIX + msgspec.json.encode(origins).hex()
    return frame.with_columns(pl.lit(None).alias(name)).drop(name)


def mark_query_result(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Mark this very object. A frame that is built on it is no longer what the SQL gives."""
    vars(frame)[_QUERY_RESULT] = True
    return frame


def is_query_result(data: object) -> bool:
    return isinstance(data, pl.LazyFrame) and _QUERY_RESULT in vars(data)


def read_origins(frame: pl.LazyFrame) -> list[PackageRef]:
    """The origins of the tables that a frame reads."""
    found = re.findall(f"{_PREFIX}([0-9a-f]+)", frame.explain(optimized=False))
    lists = (msgspec.json.decode(bytes.fromhex(text), type=list[PackageRef]) for text in found)
    return [ref for refs in lists for ref in refs]


def origins_in(realm: RealmStore, data: object) -> list[PackageRef]:
    """The packages of this realm's hub that data to be loaded is made from, if it is lazy."""
    if not (realm.has_audiences and isinstance(data, pl.LazyFrame)):
        return []
    return [ref for ref in dict.fromkeys(read_origins(data)) if realm.hub.state_of(ref)]
