"""Every type that is stored as JSON.

Importing a kind of item registers it. Rebuilds and clean-ups must know them all, whichever
commands a process has used.
"""

from injectlab.store.records import (  # noqa: F401 - imported to register their kinds.
    attachments,
    checks,
    components,
    derivations,
    erasures,
    exposure,
    links,
    maintenance,
    packages,
    products,
    renames,
    scripts,
    sources,
    tables,
    tasks,
    workbooks,
    workspaces,
)
