"""Type stubs for the methods of `Realm` and `Project`, so that editors can describe each command.

A stub repeats each function's signature and docstring as they are written in its module.
"""

import ast
import inspect
import subprocess
import sys
from functools import cache
from types import ModuleType

from injectlab.api.binding import Method

_HEADER = "# Written by `make generate` from the commands' own functions. Do not edit it.\n"


def stub(methods: type) -> str:
    imports, definitions = {}, []
    for method in vars(methods).values():
        if isinstance(method, Method):
            module = sys.modules[method.function.__module__]
            definition = _as_method(module, method)
            names = {node.id for node in ast.walk(definition) if isinstance(node, ast.Name)}
            imports |= {name: line for name, line in _imports(module).items() if name in names}
            definitions.append(definition)
    owner = ast.ClassDef(methods.__name__, [], [], definitions, [])
    text = "\n".join([_HEADER, *imports.values(), ast.unparse(ast.fix_missing_locations(owner))])
    return _ruff("format", _ruff("check --quiet --fix-only --select I", text))


def _as_method(module: ModuleType, method: Method) -> ast.FunctionDef:
    source = inspect.getsource(method.function)
    (function,) = ast.parse(source).body
    arguments = function.args
    arguments.posonlyargs[0] = ast.arg("self")
    returns = function.returns
    if isinstance(returns, ast.Constant) and isinstance(returns.value, str):
        returns = ast.parse(returns.value, mode="eval").body
    text = inspect.getdoc(method.function).replace("\n", "\n        ").replace("        \n", "\n")
    docstring = ast.Expr(ast.Constant(text + "\n        " * ("\n" in text)))
    return ast.FunctionDef(method.name, arguments, [docstring], [], returns)


@cache
def _imports(module: ModuleType) -> dict[str, str]:
    """For each name that a module has, the statement that imports it."""
    lines = {name: f"from {module.__name__} import {name}" for name in vars(module)}
    for node in ast.walk(ast.parse(inspect.getsource(module))):
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            origin = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
            lines[alias.asname or alias.name] = f"{origin}import {ast.unparse(alias)}"
    return lines


def _ruff(arguments: str, text: str) -> str:
    command = [sys.executable, "-m", "ruff", *arguments.split(), "--stdin-filename", "stub.pyi"]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
