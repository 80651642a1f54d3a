"""Reading a service through Delta Sharing, with plain requests."""

import io
import json

import polars as pl
import urllib3


def call(service, user, path, method="GET", **options):
    return service.request(user, method, f"delta-sharing/{path}", **options)


def query(service, user, name, headers=None, **body):
    """The response to a query for `SHARE.TABLE`."""
    share, table = name.split(".")
    path = f"shares/{share}/schemas/default/tables/{table}/query"
    return call(service, user, path, "POST", json=body, headers=headers or {})


def lines(response):
    assert response.status == 200, response.data
    return [json.loads(line) for line in response.data.splitlines()]


def files(response):
    return [line["file"] for line in lines(response) if "file" in line]


def rows(response):
    """The rows of a response's files, whose sizes and counts must be as stated."""
    frames = []
    for file in files(response):
        data = urllib3.request("GET", file["url"]).data
        frames.append(pl.read_parquet(io.BytesIO(data)))
        assert file["size"] == len(data)
        assert json.loads(file["stats"]) == {"numRecords": frames[-1].height}
    return pl.concat(frames)


def error(response):
    """The status and the message."""
    assert set(response.json()) == {"errorCode", "message"}
    return response.status, response.json()["message"]


def converted(service):
    return sorted((service.folder / "converted").iterdir())
