"""Sending a project's problems to a webhook or by mail, through Apprise.

An address often holds a token or a password. So it is kept in its user's private folder and never
in the realm, where a colleague could read it or put another in its place.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from datetime import timedelta
from typing import TYPE_CHECKING, Annotated

import polars as pl
from msgspec.structs import replace

from injectlab.arguments import Role
from injectlab.errors import InputError, UnreachableError, not_found
from injectlab.flows.scheduling.problems import OpenProblem, find_problems
from injectlab.results import TIME, Outcome, listing
from injectlab.store.log import codec
from injectlab.store.log.locks import working_on
from injectlab.store.log.transactions import OpenProject
from injectlab.store.realm import approvals
from injectlab.store.realm.names import check_folder_name
from injectlab.store.realm.private import private_folder
from injectlab.store.records.base import now
from injectlab.store.records.tasks import Alert
from injectlab.wording import count

if TYPE_CHECKING:
    from apprise import NotifyBase

# A little under a day, so that a nightly sync reminds each night.
REMIND_AFTER = timedelta(hours=23)
RETRY_AFTER = timedelta(minutes=1)


def add_alert(
    project: OpenProject, /, name: str, address: Annotated[str, Role.PATH], *, test: bool = False
) -> Outcome:
    """Have your scheduler or sync send this project's problems to a webhook or by mail.

    A message names what failed or is late, and holds no rows and no error text. The address is
    yours alone: it is kept in your home folder, not in the realm.

    Args:
        name: What to call the alert. One that exists gets the new address.
        address: An http(s) URL that takes a POST of JSON, or any Apprise URL, such as
            mailto://mail.example.org?from=lab@example.org&to=me@example.org.
        test: First send a trial message.

    Returns:
        An outcome that confirms the change.

    Raises:
        InputError: The name or the address is not valid.
        UnreachableError: The trial message was not delivered. Nothing was saved.
        AccessError: The call came over HTTP, or from a script that someone else saved.
    """
    approvals.require_own_request("An alert's address")
    alert = Alert(check_folder_name("alert", name), address, str(_service(address).service_name))
    if test and not _deliver(project, alert, "a trial message", ["Alerts reach this address."]):
        raise UnreachableError(f"{_undelivered(alert)} Nothing was saved.")
    private_folder(project, create=True)
    with _locked(project):
        if (old := _load(project, name)) and old.address == address:
            alert = old
        _save(project, alert)
    return Outcome(
        f'Alert "{name}" sends the problems of project "{project.name}" by {alert.service}.',
        ["`injectlab scheduler` sends them, and so does a sync."],
    )


def drop_alert(project: OpenProject, /, name: str) -> Outcome:
    """Stop sending an alert, and forget its address.

    Args:
        name: The alert.

    Returns:
        An outcome that confirms the change.

    Raises:
        NotFoundError: You have no such alert.
        AccessError: The call came over HTTP, or from a script that someone else saved.
    """
    approvals.require_own_request("Dropping an alert")
    folder = private_folder(project)
    if name not in (known := folder.names("alerts")):
        raise not_found("alert", name, known, where=str(project), next_step="%alerts lists them.")
    with _locked(project):
        folder.delete(f"alerts/{name}")
    return Outcome(f'Dropped alert "{name}".')


def alerts(project: OpenProject, /) -> pl.DataFrame:
    """List your alerts for this project. Their addresses may be secret, so they are not shown.

    Returns:
        One row per alert, with its service and, if its last delivery failed, the time of that.
    """
    rows = [(alert.name, alert.service, alert.failed) for alert in _all(project)]
    return listing(rows, {"name": pl.String, "service": pl.String, "failed": TIME})


def has_alerts_due(project: OpenProject) -> bool:
    ready = [alert for alert in _all(project) if not _is_backing_off(alert)]
    found = find_problems(project) if ready else []
    return any(_unsent(alert, found) or _without_solved(alert, found) != alert for alert in ready)


def send_alerts(project: OpenProject) -> list[Outcome]:
    """Tell each of the caller's addresses of the problems that are new to it, in one message."""
    if not has_alerts_due(project):
        return []
    with _locked(project):
        found = find_problems(project)
        return list(filter(None, [_send(project, alert, found) for alert in _all(project)]))


def _send(project: OpenProject, alert: Alert, found: Sequence[OpenProblem]) -> Outcome | None:
    alert, outcome = _without_solved(alert, found), None
    if (new := _unsent(alert, found)) and not _is_backing_off(alert):
        size = count(len(new), "problem")
        step = f"For the reasons, run: injectlab problems --project {project.name}"
        if _deliver(project, alert, size, [*(problem.summary for problem in new), step]):
            sent = alert.sent | dict.fromkeys(map(_key, new), now())
            alert = replace(alert, sent=sent, failed=None)
            outcome = Outcome(f'Sent {size} to alert "{alert.name}".')
        else:
            alert = replace(alert, failed=now())
            outcome = Outcome(f"{_undelivered(alert)} It will be tried again.", ok=False)
    _save(project, alert)
    return outcome


def _unsent(alert: Alert, found: Sequence[OpenProblem]) -> list[OpenProblem]:
    """The problems that this address has not heard of, or not for a day."""
    recent = {key for key, time in alert.sent.items() if now() < time + REMIND_AFTER}
    return [problem for problem in found if _key(problem) not in recent]


def _without_solved(alert: Alert, found: Sequence[OpenProblem]) -> Alert:
    """Forget the problems that are over, so that they are sent at once if they come back."""
    keys = set(map(_key, found))
    return replace(alert, sent={key: time for key, time in alert.sent.items() if key in keys})


def _key(problem: OpenProblem) -> str:
    return f"{problem.kind} {problem.name}"


def _is_backing_off(alert: Alert) -> bool:
    return alert.failed is not None and now() < alert.failed + RETRY_AFTER


def _deliver(project: OpenProject, alert: Alert, subject: str, lines: Sequence[str]) -> bool:
    from apprise import Apprise

    sender = Apprise(_service(alert.address))
    title = f'injectlab: {subject} in project "{project.name}"'
    return bool(sender.notify("\n".join(lines), title, notify_type="failure", body_format="text"))


def _service(address: str) -> "NotifyBase":
    """The Apprise service for an address. A URL of no service that it knows is a JSON webhook."""
    from apprise import Apprise

    service = Apprise.instantiate(address)
    if service is None and address.lower().startswith(("http://", "https://")):
        # Apprise takes a query's keys as its own options, unless they start with a dash.
        place, mark, query = address[len("http") :].partition("?")
        service = Apprise.instantiate(f"json{place}{mark}" + re.sub("(^|&)(?=.)", r"\1-", query))
    if service is None:
        raise InputError(  # The address is not quoted, as it may hold a secret.
            "That is not an alert's address. Give an http(s) URL, or an Apprise URL such as "
            "mailto://HOST?from=SENDER&to=RECIPIENT."
        )
    return service


def _undelivered(alert: Alert) -> str:
    return (
        f'Alert "{alert.name}" was not delivered by {alert.service}. Check its address and server.'
    )


def _locked(project: OpenProject) -> AbstractContextManager[bool]:
    """Keep the caller's other processes from sending the same message."""
    return working_on(project.store, "alerts", project.realm.user, wait=True)


def _all(project: OpenProject) -> Iterator[Alert]:
    names = sorted(private_folder(project).names("alerts"))
    return filter(None, (_load(project, name) for name in names))


def _load(project: OpenProject, name: str) -> Alert | None:
    return codec.load(private_folder(project), f"alerts/{name}", Alert)


def _save(project: OpenProject, alert: Alert) -> None:
    private_folder(project).replace(f"alerts/{alert.name}", codec.seal(alert))
