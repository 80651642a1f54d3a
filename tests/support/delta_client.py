"""The stock `delta-sharing` client, in a process of its own: it needs older pandas and PyArrow.

Run as a program in that environment, this file evaluates one expression for each line of input.
"""

import json
import os
import subprocess
import sys


class ClientError(Exception):
    """What the stock client raised."""


class StockClient:
    def __init__(self, folder):
        from tests.support.needs import ROOT, lacking

        python = ROOT / ".venv-delta/bin/python"
        if not python.exists():
            lacking("the stock Delta Sharing client is not installed: `make test` installs it")
        self._result = folder / "result.arrow"
        self._process = subprocess.Popen(
            [python, "-I", __file__, self._result],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env={"PATH": os.environ["PATH"]},  # No proxy.
        )

    def eval(self, expression, **names):
        """The value of an expression over the client's names. A pandas frame comes as Polars'."""
        import polars as pl

        print(json.dumps([expression, names]), file=self._process.stdin, flush=True)
        kind, value = json.loads(self._process.stdout.readline())
        if kind == "error":
            raise ClientError(value)
        return pl.read_ipc(self._result.read_bytes()) if kind == "frame" else value

    def load(self, url, **options):
        return self.eval("load_as_pandas(url, **options)", url=url, options=options)

    def close(self):
        self._process.communicate()


def _evaluate(expression, names, result):
    import delta_sharing
    import pandas as pd
    import pyarrow as pa

    delta_sharing.rest_client.DataSharingRestClient._should_retry = lambda *_: False  # 100 s
    value = eval(expression, vars(delta_sharing) | names)
    if not isinstance(value, pd.DataFrame):
        return "value", value
    table = pa.Table.from_pandas(value, preserve_index=False)
    with pa.ipc.new_file(result, table.schema) as writer:
        writer.write_table(table)
    return "frame", None


if __name__ == "__main__":
    answers, sys.stdout = sys.stdout, sys.stderr
    for line in sys.stdin:
        try:
            answer = _evaluate(*json.loads(line), sys.argv[1])
        except Exception as error:
            answer = "error", f"{type(error).__name__}: {error}"
        print(json.dumps(answer, default=str), file=answers, flush=True)
