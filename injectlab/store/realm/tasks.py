"""The tasks that other commands set up as a part of their own work."""

from typing import Any

from msgspec.structs import replace

from injectlab.store.log.state import State
from injectlab.store.records.tasks import Task


def declare_task(state: State, name: str, command: str, arguments: dict[str, Any]) -> None:
    """Make sure that the task exists and makes this call. Its schedule, if any, stays."""
    task = state.get(Task, name) or Task(name, command)
    state.put(replace(task, command=command, arguments=arguments))


def forget_tasks(state: State, command: str, arguments: dict[str, Any]) -> None:
    """Remove every task that calls `command` with at least these arguments."""
    for task in state.all(Task):
        if task.command == command and arguments.items() <= task.arguments.items():
            state.remove(Task, task.name)
