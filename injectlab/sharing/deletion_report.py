"""Saying what a deletion does to consumers, or refusing it for their sake."""

from collections.abc import Sequence
from dataclasses import dataclass

from injectlab.errors import RefusedError
from injectlab.results import Outcome
from injectlab.sharing.packages.consumers import consumer_listing
from injectlab.store.realm.containers import display_name
from injectlab.store.realm.realm_store import RealmStore
from injectlab.store.records.packages import (
    Pin,
)
from injectlab.wording import count, quoted


@dataclass(frozen=True)
class Deletion:
    """The wording of one destructive command."""

    verb: str
    what: str
    effect: str
    packages: Sequence[str]
    downstream: Sequence[str]

    def report(self, realm: RealmStore, pins: list[Pin], force: bool, dry_run: bool) -> Outcome:
        """Say what happens, or refuse if there are consumers and no `force`."""
        names = list(dict.fromkeys(display_name(pin.consumer, realm.user) for pin in pins))
        who = f"{count(len(names), 'consumer')}: {quoted(names, most=50)}"
        if pins and not (force or dry_run):
            raise RefusedError(
                f"Will not {self.verb} {self.what}, which has {who}. They would {self.effect}. "
                + " ".join([*self.downstream, "Nothing was changed. Use force to go ahead."])
            )
        past = {"drop": "Dropped", "empty": "Emptied", "delete": "Deleted"}[self.verb]
        notes = [f"Invalid as a result: package {quoted(self.packages)}."] if self.packages else []
        notes += self.downstream
        if pins:
            needs = " This needs force." if not force else ""
            notes.append(f"It has {who}. They {self.effect}.{needs}")
        summary = f"Would {self.verb} {self.what}." if dry_run else f"{past} {self.what}."
        return Outcome(summary, notes, consumer_listing(realm, pins))
