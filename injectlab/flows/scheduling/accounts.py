"""One account of several steps."""

from collections.abc import Sequence

from injectlab.results import Outcome


def headed(summary: str, steps: Sequence[Outcome]) -> Outcome:
    """The steps under one heading. It is `ok` if all of them are."""
    lines = [line for step in steps for line in (step.summary, *(f"  {n}" for n in step.notes))]
    tables = list(dict.fromkeys(table for step in steps for table in step.tables))
    return Outcome(summary, lines, tables=tables, ok=all(step.ok for step in steps))


def combined(steps: Sequence[Outcome]) -> Outcome:
    """The steps under the first of them or, if there is one, under the first failure."""
    first, *others = sorted(steps, key=lambda step: step.ok)
    rest = headed("", others)
    notes, tables = [*first.notes, *rest.notes], [*first.tables, *rest.tables]
    return Outcome(first.summary, notes, tables=tables, ok=first.ok)
