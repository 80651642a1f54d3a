"""What the service's tests have in common."""

import os
import re
from pathlib import Path
from urllib.parse import urlencode

import polars as pl

from injectlab.store.backends.service import Service

PAY = pl.DataFrame({"id": [1, 2], "salary_band": ["low-band", "top-band"]})
SECRETS = [b"salary_band", b"top-band", b"confidential"]


def publish_pay(realm, name="payroll", **options):
    project = realm.project("hr", create=True)
    project.load_table("pay", PAY, key="id")
    project.describe_table("pay", description="confidential pay")
    project.create_package(name, **options)
    return project


def objects_of(service, user):
    """The client's own object store, with none of the checks of the layers above it."""
    with service.signed_in(user):
        return Service(service.url)


def recorded_routes(monkeypatch):
    """A list that gets the route of each request that this process makes from now on."""
    routes, request = [], Service.request
    monkeypatch.setattr(Service, "request", lambda *a, **k: routes.append(a[2]) or request(*a, **k))
    return routes


def contents(service):
    """Every file in the hub, with a stamp that any write changes."""
    paths = (f"{folder}/{name}" for folder, _, names in os.walk(service.folder) for name in names)
    return {path: os.lstat(path).st_ctime_ns for path in paths}


def next_state(service, name):
    numbers = [int(p.name) for p in service.folder.glob(f"packages/{name}/state/[0-9]*")]
    return f"packages/{name}/state/{max(numbers, default=0) + 1}"


def every_answer(folder, ask):
    """The body of each answer to `ask(method, path, **options)` about all that is in a hub.

    Links that are given out are followed.
    """
    keys = [str(path.relative_to(folder)) for path in Path(folder).rglob("*")]
    names = [path.name.replace("=", "/") for path in Path(folder).glob("packages/*")]
    ids = [path.name for path in Path(folder).glob("packages/*/origins/*")]
    files = [[path.parent.name, path.stem] for path in Path(folder).glob("data/*/*")]
    paths = ["", "api/catalog", "api/sign-in", *keys]
    paths += [f"api/record?{urlencode({'key': key})}" for key in keys]
    paths += [f"api/names?{urlencode({'prefix': key})}" for key in keys]
    paths += [f"api/package?name={name}" for name in names]
    paths += [f"api/readers?name={name}&id={id_}" for name in names for id_ in ids]
    paths += [f"api/files/{project}" for project, _ in files]
    paths.append("delta-sharing/shares")
    for share in (f"delta-sharing/shares/{name}" for name in names):
        paths += [share, f"{share}/all-tables", f"{share}/schemas/default/tables/pay/metadata"]
        query = ask("POST", f"{share}/schemas/default/tables/pay/query", json={})
        paths += re.findall(r'"url": "[^"]*/(download/[^"]*)"', query.data.decode())
    for file in files:
        if (links := ask("POST", "api/links", json=[file])).status == 200:
            paths += links.json()
    return b"\n".join(ask("GET", path).data for path in paths)


def secrets_for(service, user):
    answers = every_answer(service.folder, lambda *a, **k: service.request(user, *a, **k))
    return [secret for secret in SECRETS if secret in answers]
