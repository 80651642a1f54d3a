"""A chain as a picture: a tree in plain text, and a Mermaid flowchart for JupyterLab."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import count
from textwrap import shorten

from injectlab.flows.chains.definitions import Mapper
from injectlab.flows.chains.mappers import tables_read
from injectlab.flows.chains.resolve import ComponentCall


@dataclass(frozen=True, repr=False)
class Drawing:
    """A chain's steps as `text`, and the flow of its data as `mermaid`."""

    text: str
    mermaid: str

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        return {"text/plain": self.text, "text/vnd.mermaid": self.mermaid}


def draw(root: ComponentCall) -> Drawing:
    own = root.component
    defaults = [f"{name}={value!r}" for name, value in own.parameters.items()]
    signature = ", ".join(["input", *own.inputs, *own.outputs, *own.required, *defaults])
    text = [f"{own.kind} {root.name}({signature})", *_tree(root, "")]
    return Drawing("\n".join(text), _Flowchart().of(root))


def _tree(caller: ComponentCall, indent: str) -> Iterator[str]:
    for number, call in enumerate(caller.calls, start=1):
        last, step = number == len(caller.calls), call.step
        line = "  ".join([_title(call), *_details(call)])
        if reads := [*call.reads, *call.stored.values()]:
            line += f"  ← {', '.join(reads)}"
        written = [name for name in call.outputs.values() if name != "output"]
        if targets := [*filter(None, [step.into]), *(f"file {name}" for name in written)]:
            line += f"  → {', '.join(targets)}"
        yield f"{indent}{'└─' if last else '├─'} {number} {line}"
        yield from _tree(call, indent + ("   " if last else "│  "))


def _title(call: ComponentCall) -> str:
    if call.step.sql is not None:
        return shorten(call.step.sql, 60, placeholder=" …")
    return f"{call.component.kind} {call.name}"


def _details(call: ComponentCall) -> Iterator[str]:
    step = call.step
    if step.column is not None:
        yield f"on column {step.column}"
    if step.for_each:
        yield f"for each {', '.join(step.for_each)}"
    if step.when:
        yield f"when {step.when}"
    for name in step.arguments:
        if name in call.values or name in call.parameters:
            yield f"{name}={step.arguments[name]}"


class _Flowchart:
    def __init__(self) -> None:
        self.nodes: list[str] = []
        self.edges: list[str] = []
        self.numbers = count()

    def of(self, root: ComponentCall) -> str:
        own = root.component
        tables = {name: self._node("([{}])", name) for name in ("input", *own.inputs)}
        outputs = {name: self._node("[/{}/]", name) for name in own.outputs}
        result = self._call(root, tables, outputs)
        self.edges.append(f"{result} --> {self._node('([{}])', 'output')}")
        return "\n".join(["flowchart TD", *self.nodes, *self.edges])

    def _call(self, call: ComponentCall, tables: dict[str, str], outputs: dict[str, str]) -> str:
        """Draw a call, given the nodes that its names stand for. Returns the node of its result."""
        own, label = call.component, [_title(call), *_details(call)]
        tables = tables | {name: self._node("[({})]", here) for name, here in call.stored.items()}
        if call.calls:
            self.nodes.append(f"subgraph n{next(self.numbers)}[{_quoted(' · '.join(label))}]")
            label = label[:1]
        if own.kind == "parser":
            tables = tables | {"input": self._work(label, {"input": tables["input"]})}
        current = self._steps(call, tables, outputs)
        if isinstance(own, Mapper):
            sources = tables | {"input": current}
            current = self._work(label, {name: sources[name] for name in tables_read(own)})
        elif own.kind == "serializer" or (own.kind == "chain" and not call.calls):
            current = self._work(label, {"input": current})
        if call.calls:
            self.nodes.append("end")
        if call.step.to is not None:
            self.edges.append(f"{current} -.-> {outputs['output']}")
        return current

    def _steps(self, caller: ComponentCall, tables: dict[str, str], outputs: dict[str, str]) -> str:
        current = tables["input"]
        for call in caller.calls:
            step = call.step
            given = {name: tables[theirs] for name, theirs in call.inputs.items()}
            given["input"] = tables[step.input] if step.input else current
            files = {name: outputs.get(theirs, "") for name, theirs in call.outputs.items()}
            result = self._call(call, given, files)
            if step.into is not None:
                tables[step.into] = result
            elif call.replaces_current or "output" in call.outputs.values():
                current = result
        return current

    def _work(self, label: list[str], sources: dict[str, str]) -> str:
        node = self._node("[{}]", *label)
        for name, source in sources.items():
            arrow = "-->" if name == "input" else f"-->|{_quoted(name)}|"
            self.edges.append(f"{source} {arrow} {node}")
        return node

    def _node(self, shape: str, *label: str) -> str:
        node = f"n{next(self.numbers)}"
        self.nodes.append(node + shape.format(_quoted(*label)))
        return node


def _quoted(*lines: str) -> str:
    """Mermaid reads markup in labels, so all punctuation goes in by its number."""
    escaped = (re.sub(r"[^\w ]", lambda mark: f"#{ord(mark[0])};", line) for line in lines)
    return '"' + "<br>".join(escaped) + '"'
