"""The program that a test user runs: a line of code in, a line of JSON out."""

import ast
import json
import os
import sys
import traceback
from pathlib import Path

import polars as pl

from injectlab import InjectlabError, Realm
from injectlab.notices import listening

ENVIRONMENT = dict(os.environ)


def start_afresh():
    """One process serves many tests, so undo what the last one set."""
    scope.clear()
    scope.update(os=os, Path=Path, pl=pl, Realm=Realm, start_afresh=start_afresh)
    os.environ.clear()
    os.environ.update(ENVIRONMENT)
    os.chdir(Path.home())


def run(code):
    block = ast.parse(code)
    last = block.body.pop().value if isinstance(block.body[-1], ast.Expr) else ast.Constant(None)
    exec(compile(block, "<test>", "exec"), scope)
    return eval(ast.unparse(last), scope)


def public_kind(error):
    homes = ("injectlab.errors", "builtins")
    return next(kind.__name__ for kind in type(error).__mro__ if kind.__module__ in homes)


def plain(value):
    if isinstance(value, pl.LazyFrame | pl.DataFrame):
        return value.lazy().collect().to_dict(as_series=False)
    return repr(getattr(value, "news", None) or value)


if __name__ == "__main__":
    scope = {}
    start_afresh()
    for line in sys.stdin:
        code, variables = json.loads(line)
        scope.update(variables)
        notices = []
        with listening(notices.append):
            try:
                answer = {"value": json.loads(json.dumps(run(code), default=plain))}
            except (InjectlabError, PermissionError) as error:
                answer = {"kind": public_kind(error), "error": str(error)}
            except Exception:
                answer = {"kind": "", "error": traceback.format_exc()}
        print(json.dumps(answer | {"notices": notices}), flush=True)
