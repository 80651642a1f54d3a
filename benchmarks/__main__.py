"""`make bench` runs every benchmark; `make bench ARGS="peers 1"` runs one, with its options."""

import subprocess
import sys

SUITES = [
    *("peers", "changes", "erasure", "growth", "width", "arithmetic", "links", "derived_tables"),
    *("csv_load", "drift", "chains", "products", "distribution", "hubs", "upkeep", "sidebar"),
    "service",
    "profiles",
]

for suite, *options in [sys.argv[1:]] if sys.argv[1:] else [[name] for name in SUITES]:
    if suite not in SUITES:
        sys.exit(f"There is no benchmark {suite!r}. Choose from: {', '.join(SUITES)}.")
    print(f"\n## {suite}", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{suite}", *options], check=True)
