"""Whether a package is late with its next version. For `outdated`, see `status.py`."""

from datetime import datetime

from injectlab.errors import InjectlabError
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.base import now
from injectlab.store.records.packages import PackageState


def late_since(realm: RealmStore, state: PackageState) -> datetime | None:
    """When the package's next version was due, if that time has passed."""
    if state.freshness is None or not state.exists:
        return None
    try:
        created = realm.hub.version(state.ref(state.latest or state.last)).created
        due = created + state.freshness
        return due if due < now() else None
    except (InjectlabError, OverflowError, TypeError):  # The package's status says what is wrong.
        return None


def describe_lateness(due: datetime) -> str:
    return f"a new version was due by {due:%Y-%m-%d %H:%M} UTC"
