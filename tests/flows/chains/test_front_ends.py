import base64
import io
import json
import subprocess
import sys
import time
from pathlib import Path
from urllib.error import URLError
from urllib.request import Request, urlopen

import polars as pl
import pytest

from injectlab.arguments import Role
from injectlab.commands.registry import COMMANDS
from injectlab.errors import InjectlabError
from tests.flows.chains.samples import ORDERS, files_here, saved
from tests.support.lab import jupyter_server

DEFINITIONS = """
[mapper.above]
parameters = { least = 0 }
sql = "select id, amount from input where amount > :least"

[chain.clean]
parameters = { least = 20 }
outputs = ["all"]
steps = [
  { run_parser = "csv" },
  { run_serializer = "parquet", to = "all" },
  { run_mapper = "above", with = { least = ":least" } },
  { run_serializer = "jsonl" },
]
"""
CSV = ORDERS.write_csv()
LARGE = '{"id":2,"amount":250}\n'
INJECTLAB = [sys.executable, "-m", "injectlab", "-p", "lab"]


def test_magics(shell):
    shell.variables["orders"] = ORDERS
    shell("%project lab\n%load_table stored orders")
    shell(f"%%add_components\n{DEFINITIONS}")
    assert 'mapper "above", chain "clean"' in shell.out
    for given in ("orders", '"stored"', saved("orders.csv", CSV)):
        assert shell(f"%run_chain above {given} least=100").collect().rows() == [(2, 250)]
    assert "250" in shell.shown("%run_chain above orders")["text/html"]
    shell("%check_chain clean orders.csv")
    assert "4 steps" in shell.out and "amount  Int64" in shell.out
    shell.variables["odd"] = ORDERS.drop("amount")
    assert 'In mapper "above"' in shell.fails("%check_chain above odd")


def test_drawing(shell):
    shell("%project lab")
    shell(f"%%add_components\n{DEFINITIONS}")
    shell(
        '%%add_components\n[chain.outer]\noutputs = ["all"]\ninputs = ["more"]\nsteps = ['
        '{ run_chain = "clean", into = "large" }, '
        "{ sql = 'select \"<b>\" from large, more' }]"
    )
    forms = shell.shown("%draw_chain outer")
    assert forms["text/plain"].splitlines() == [
        "chain outer(input, more, all)",
        "├─ 1 chain clean  → large, file all",
        "│  ├─ 1 parser csv",
        "│  ├─ 2 serializer parquet  → file all",
        "│  ├─ 3 mapper above  least=:least",
        "│  └─ 4 serializer jsonl",
        '└─ 2 select "<b>" from large, more  ← large, more',
    ]
    assert (
        forms["text/vnd.mermaid"].startswith("flowchart") and "<b>" not in forms["text/vnd.mermaid"]
    )


def test_other_languages_use_standard_input_and_output(project):
    def call(*words, given):
        return subprocess.run([*INJECTLAB, *words], input=given, capture_output=True, text=True)

    assert call("add-components", given=DEFINITIONS).returncode == 0
    done = call("run-chain", "clean", "least=100", "all=all.parquet", given=CSV)
    assert (done.returncode, done.stdout) == (0, LARGE)
    assert pl.read_parquet("all.parquet").equals(ORDERS)
    failed = call("run-chain", "clean", "-", "all=null", given="id\n1\n")
    assert (failed.returncode, failed.stdout) == (1, "")
    assert "step 3" in failed.stderr


def test_the_command_line_writes_a_file_or_json(project, cli):
    project.add_components(DEFINITIONS)
    words = ["run-chain", "above", saved("in.csv", CSV), "least=100", "-p", "lab"]
    assert cli(*words, "--output", "out.jsonl")[:2] == (0, "")
    assert Path("out.jsonl").read_text() == LARGE
    assert json.loads(cli(*words, "--json")[1]) == [json.loads(LARGE)]


def test_a_killed_run_leaves_the_old_file(project):
    project.add_components('[mapper.many]\nsql = "select * from input cross join input as twin"')
    pl.select(n=pl.int_range(20_000)).write_parquet("in.parquet")
    saved("out.csv", "old")
    with subprocess.Popen([*INJECTLAB, "run-chain", "many", "in.parquet", "output=out.csv"]) as run:
        while run.poll() is None and not any(p.stat().st_size for p in Path().glob(".*.part")):
            time.sleep(0.005)
        run.kill()
    assert run.returncode == -9
    assert Path("out.csv").read_text() == "old"


def test_content_in_and_out(project):
    project.add_components(DEFINITIONS)
    project.load_table("orders", ORDERS)
    files = project.apply_chain("clean", {"text": CSV}, {"least": 100})["files"]
    assert files["output"] == {"text": LARGE}
    assert pl.read_parquet(io.BytesIO(base64.b64decode(files["all"]["base64"]))).equals(ORDERS)
    for given in ("orders", ORDERS.to_dicts(), files["all"]):
        assert project.apply_chain("above", given, {"least": 100})["rows"].rows() == [(2, 250)]


def posted(request):
    """A new server gives its address a moment before it listens there."""
    while True:
        try:
            with urlopen(request) as reply:
                return json.load(reply)
        except URLError as error:
            if not isinstance(error.reason, ConnectionRefusedError):
                raise
            time.sleep(0.05)


def test_other_languages_use_the_handler(project, tmp_path):
    project.add_components(DEFINITIONS)
    arguments = {"name": "clean", "input": {"text": CSV}, "parameters": {"least": 100}}
    body = json.dumps({"project": "lab", "arguments": arguments}).encode()
    with jupyter_server(tmp_path, "--ServerApp.jpserver_extensions=injectlab=True") as server:
        token = {"Authorization": f"token {server.token}"}
        reply = posted(Request(f"{server.url}injectlab/commands/apply_chain", body, token))
    assert reply["result"]["files"]["output"] == {"text": LARGE}


def test_content_never_names_a_file(project):
    project.add_components(DEFINITIONS)
    for given in (saved("in.csv", CSV), ["in.csv"], {"path": "in.csv"}):
        with pytest.raises(InjectlabError, match="No table|must be a table"):
            project.apply_chain("above", given)
    project.apply_chain("clean", {"text": CSV}, {"all": "a.csv", "output": "b.csv"})
    project.apply_chain("above", {"text": CSV}, {"output": "b.csv", "input": "in.csv"})
    assert files_here() == ["in.csv"]
    for name in ("run_chain", "check_chain", "map_chain"):
        assert Role.PATH in COMMANDS[name].others.roles


def test_a_magic_overrides_the_tolerance_and_writes_rejects(shell):
    parser = 'format = "csv"\nschema = { n = "integer" }\noutputs = ["bad"]\nrejects_to = "bad"'
    shell("%project lab")
    shell(f"%%add_components\n[parser.p]\n{parser}\nmax_rejects = 0")
    saved("in.csv", "n,m\n1,a\none,b\n")
    shell("%run_chain p in.csv output=good.csv bad=bad.csv max_rejects=50%")
    assert Path("good.csv").read_text() == "n,m\n1,a\n"
    assert pl.read_csv("bad.csv")["line"].to_list() == [3]
