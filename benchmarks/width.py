"""Every command through Python, a magic, the CLI and the handler, on a small and a large realm."""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import polars as pl
import xlsxwriter
from IPython.core.interactiveshell import InteractiveShell

import injectlab
from benchmarks.harness import milliseconds, print_table, scratch
from injectlab.commands.encoding import to_json
from injectlab.commands.parsing import YES, parse
from injectlab.commands.registry import COMMANDS
from injectlab.commands.session import Session
from injectlab.commands.tokenize import split_line
from injectlab.notices import listening
from tests.support.lab import jupyter_server

SIZES = {"small": (1000, 0), "large": (1_000_000, 300)}


@dataclass
class Step:
    project: str | None
    command: str
    line: str

    @property
    def arguments(self) -> dict[str, object]:
        return parse(COMMANDS[self.command], split_line(self.line), [YES]).arguments


Runner = Callable[[Step], float | None]


def tour() -> list[Step]:
    lines = Path(__file__).with_name("tour.txt").read_text().splitlines()[1:]
    fields = ([*line.split(maxsplit=2), ""][:3] for line in lines)
    return [Step(None if project == "-" else project, *rest) for project, *rest in fields]


def prepare(rows: int, others: int) -> None:
    """A realm in this folder, with `others` further tables, packages and projects."""
    n, realm = pl.int_range(rows), injectlab.Realm("realm")
    sales = pl.select(id=n, store=pl.format("s{}", n % 20), price=n % 97 / 4, qty=n % 9)
    shop, team, *_ = (realm.project(name, True) for name in ("shop", "team", "mart", "client"))
    shop.load_table("sales", sales, key="id")
    shop.load_table("stores", sales.select("store", town="store").head(20))
    shop.create_package("core", tables=["sales", "stores"])
    team.inject("core")
    team.derive("sales", twice="qty * 2")
    realm.project("stage", True).load_table("orders", sales.rename({"store": "x__client_id"}))
    for number in range(others):
        shop.load_table(f"t{number}", sales.head(10))
        package = shop.create_package(f"p{number}", tables=f"t{number}")
        realm.project(f"c{number}", create=True).inject(package)

    Path("feed").mkdir()
    for path in ("delivery.csv", "feed/orders.csv"):
        sales.write_csv(path)
    sales.select("id", score="price").write_csv("scores.csv")
    sales.write_parquet("linked.parquet")
    with xlsxwriter.Workbook("labels.xlsx") as book:
        stores = sales.select(code="store", label="store").head(20)
        stores.write_excel(book, "store")
        pl.DataFrame({"from": [0, 5], "to": [5, 9], "label": ["few", "many"]}).write_excel(
            book, "qty"
        )


def _used(result: object) -> object:
    return result.collect() if isinstance(result, pl.LazyFrame) else result


@contextmanager
def python() -> Iterator[Runner]:
    session = Session()

    def run(step: Step) -> float:
        arguments, command = step.arguments, COMMANDS[step.command]
        if step.project and not (session.project and session.project.name == step.project):
            session.project = session.realm.project(step.project)
        return milliseconds(lambda: _used(session.run(command, arguments)))

    yield run


@contextmanager
def magic() -> Iterator[Runner]:
    shell = InteractiveShell.instance()
    shell.run_line_magic("load_ext", "injectlab")
    shell.run_line_magic("realm", "realm")
    opened = [None]

    def run(step: Step) -> float:
        if step.project not in (None, opened[0]):
            opened[0] = shell.run_line_magic("project", step.project).name
        return milliseconds(lambda: _used(shell.run_line_magic(step.command, step.line)))

    yield run
    InteractiveShell.clear_instance()


@contextmanager
def cli() -> Iterator[Runner]:
    def run(step: Step) -> float:
        words = [word.text for word in split_line(step.line)]
        line = [sys.executable, "-m", "injectlab", step.command, *words]
        line += ["--project", step.project] if step.project else []
        quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
        return milliseconds(
            lambda: subprocess.run(line, stderr=subprocess.PIPE, check=True, **quiet)
        )

    yield run


@contextmanager
def handler() -> Iterator[Runner]:
    """What is not served, as it names a file, is run in Python and has no figure."""
    with jupyter_server(Path.cwd(), "--ServerApp.jpserver_extensions=injectlab=True") as server:

        def run(step: Step) -> float | None:
            command, arguments = COMMANDS[step.command], step.arguments
            others = arguments.pop(command.others.name, {}) if command.others else {}
            body = {"project": step.project, "arguments": arguments | others, "yes": True}
            url = f"{server.url}injectlab/commands/{step.command}"
            request = Request(url, to_json(body), {"Authorization": f"token {server.token}"})
            try:
                return milliseconds(lambda: json.load(urlopen(request)))
            except HTTPError as error:
                if error.code not in (403, 409):
                    raise RuntimeError(f"{step}: {error.read()!r}") from None
                Session().run(command, step.arguments, project=step.project)
                return None

        yield run


def times(
    template: Path, interface: Callable[[], AbstractContextManager[Runner]], steps: list[Step]
) -> list[float | None]:
    """One tour, on a copy of the realm."""
    with scratch() as folder:
        shutil.copytree(template, folder, dirs_exist_ok=True)
        os.environ["INJECTLAB_REALM"] = str(folder / "realm")
        with chdir(folder), redirect_stdout(None), listening(lambda _: None), interface() as run:
            return [run(step) for step in steps]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    interfaces = {f.__name__: f for f in (python, magic, cli, handler)}
    parser.add_argument("--only", nargs="+", choices=interfaces, default=list(interfaces))
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    arguments, steps = parser.parse_args(), tour()
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    columns = {}
    for size in arguments.sizes:
        with scratch() as template:
            with chdir(template):
                prepare(*SIZES[size])
            for name in arguments.only:
                # The median leaves out first imports, which the large realm's tour has behind it.
                rounds = 3 if name in ("python", "magic") and size == "small" else 1
                tours = [times(template, interfaces[name], steps) for _ in range(rounds)]
                columns[f"{name}, {size}"] = [t[0] and median(t) for t in zip(*tours, strict=True)]
    rows = [[step.command, *row] for step, *row in zip(steps, *columns.values(), strict=True)]
    rows.append(["median", *(median(filter(None, column)) for column in columns.values())])
    print_table("Every command", ["ms", *columns], rows)
    print("\nNot timed:", ", ".join(COMMANDS.keys() - {step.command for step in steps}))


if __name__ == "__main__":
    main()
