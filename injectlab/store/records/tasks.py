"""Stored command calls, when they are to run, and how their runs went."""

from datetime import datetime
from typing import Any, ClassVar, Literal

from injectlab.store.records.base import Item, Record


class Task(Item, frozen=True):
    """A call of one of the project's commands. With no `cron` and no `on_version` it never starts
    by itself.

    Attributes:
        timezone: That in which `cron` is read. None is the local one.
        due: When `cron` next asks for a run.
        on_version: The packages whose new versions start it.
        seen: Their latest versions when it last succeeded.
        failed: When its last run ended, if that failed.
        folder: Where its relative paths start. Only a task that needs its owner's approval has one.
    """

    kind: ClassVar[str] = "task"
    listed_by: ClassVar[str] = "%tasks"
    outlasts_rebuild: ClassVar[bool] = True

    command: str
    arguments: dict[str, Any] = {}
    cron: str | None = None
    timezone: str | None = None
    due: datetime | None = None
    on_version: tuple[str, ...] = ()
    seen: dict[str, int | None] = {}
    failed: datetime | None = None
    paused: bool = False
    folder: str | None = None


class Alert(Record, frozen=True):
    """Where one user has a project's problems sent. It is kept outside the realm.

    Attributes:
        sent: When each problem that still lasts was last sent.
        failed: When the last delivery was tried, if it failed.
    """

    name: str
    address: str
    service: str
    sent: dict[str, datetime] = {}
    failed: datetime | None = None


class Run(Record, frozen=True):
    """One run of a task or a pipeline.

    Attributes:
        kind: `pipeline`, or the command of a task.
        cause: What started it.
    """

    number: int
    name: str
    kind: str
    cause: str
    started: datetime
    status: Literal["running", "succeeded", "failed"] = "running"
    seconds: float | None = None
    message: str | None = None


class RunPage(Item, frozen=True):
    """Runs with neighbouring numbers."""

    kind: ClassVar[str] = "page of runs"
    outlasts_rebuild: ClassVar[bool] = True
    size: ClassVar[int] = 20

    entries: tuple[Run, ...]
