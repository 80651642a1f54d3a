"""The three kinds of stage behind one interface, and workspaces to feed from them."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta

import polars as pl

DEAL = {"id": pl.Int64, "amount": pl.Int64}


def at(minutes):
    return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=minutes)


def deals(*rows):
    """Rows of client id, id and amount, and optionally minutes and whether it is deleted."""
    schema = {"x__client_id": pl.String, **DEAL}
    if rows and len(rows[0]) > 3:
        schema |= {"x__timestamp": pl.Datetime("us", "UTC"), "x__deleted": pl.Boolean}
        rows = [(*row[:3], at(row[3]), row[4] if row[4:] else None) for row in rows]
    return pl.DataFrame(rows, schema, orient="row")


def workspace(realm, stage, client_id, name=None, columns=DEAL, key="id", **settings):
    """A project whose model has the one dataset `deal`."""
    project = realm.project(name or client_id, create=True)
    project.define_dataset("deal", columns, key)
    project.set_output_stage(stage.address, client_id, **settings)
    return project


def rows(project, table="deal"):
    return project[table].collect().rows()


class ProjectStage:
    def __init__(self, realm):
        self.project, self.address = realm.project("stage", create=True), "stage"

    def put(self, name, frame, mode="replace"):
        self.project.load_table(name, frame, mode)

    def view(self, name, table, column=None):
        self.project.add_dataset(name, table, "TRUE", columns=column)


class SqliteStage:
    def __init__(self, path):
        self.address = path
        path.touch()

    def run(self, sql):
        with closing(sqlite3.connect(self.address)) as connection:
            connection.executescript(sql)

    def put(self, name, frame, mode="replace"):
        from adbc_driver_sqlite import dbapi

        as_text = [
            c.dt.to_string("iso") if c.dtype.is_temporal() else c for c in frame.get_columns()
        ]
        _ingest(dbapi.connect(str(self.address)), name, pl.DataFrame(as_text), mode)

    def view(self, name, table, column="*"):
        self.run(f'CREATE VIEW "{name}" AS SELECT {column} FROM {table}')


class PostgresStage:
    def __init__(self, postgres):
        self.address, self.run = postgres.uri, postgres.run

    def put(self, name, frame, mode="replace"):
        from adbc_driver_postgresql import dbapi

        _ingest(dbapi.connect(self.address), name, frame, mode)

    view = SqliteStage.view


def _ingest(connection, name, frame, mode):
    with connection, connection.cursor() as cursor:
        cursor.adbc_ingest(name, frame.to_arrow(compat_level=pl.CompatLevel.oldest()), mode)
        connection.commit()
