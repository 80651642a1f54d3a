"""Editors describe every command. jedi reads files as a `Script`, and kernels as `Interpreter`."""

import inspect

import jedi
import pytest

from injectlab.commands.registry import COMMANDS, REALM_COMMANDS
from tests.support.needs import ROOT

SCRIPT = "import injectlab\nrealm = injectlab.Realm()\nproject = realm.project('retail')\n"
METHODS = [
    *(("realm", command) for command in REALM_COMMANDS.values()),
    *(("project", command) for command in COMMANDS.values() if command.scope == "project"),
]


@pytest.fixture(params=["file", "kernel"])
def editor(request, realm, tmp_path, monkeypatch):
    monkeypatch.setattr(jedi.settings, "cache_directory", str(tmp_path / "jedi"))
    if request.param == "kernel":
        variables = {"realm": realm, "project": realm.project("retail", create=True)}
        return lambda code: jedi.Interpreter(code, [variables])
    project, environment = jedi.Project(ROOT), jedi.InterpreterEnvironment()
    return lambda code: jedi.Script(SCRIPT + code, project=project, environment=environment)


def test_jedi_gives_every_commands_signature_and_docstring(editor):
    found, expected = {}, {}
    for owner, command in METHODS:
        call = f"{owner}.{command.name}("
        found[call] = [
            ([p.name for p in signature.params], signature.docstring(raw=True).partition("\n")[0])
            for signature in editor(call).get_signatures()
        ]
        parameters = list(inspect.signature(command.function).parameters)[1:]
        expected[call] = [(parameters, command.summary)]
    assert found == expected
