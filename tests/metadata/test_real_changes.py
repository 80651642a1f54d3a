"""Schema changes that publishers really made, through the public commands."""

import json
import shutil
import sqlite3
from contextlib import closing

from polars.testing import assert_frame_equal

from tests.support.needs import public_data


def test_every_rename_is_found_and_no_pair_is_wrong(project, tmp_path):
    cases = sorted(public_data("drift").iterdir())
    (folder := tmp_path / "source").mkdir()
    for state in ("before", "after"):
        for case in cases:
            shutil.copyfile(case / f"{state}.csv", folder / f"{case.name}.csv")
        project.add_source("real", folder)
        review = project.synchronize("real")
        if state == "before":
            review.include("*").commit()
    renames = found = 0
    wrong = []
    for case in cases:
        truth = json.loads((case / "truth.json").read_text())["same"]
        renames += sum(old != new for old, new in truth.items())
        for item in review.table(case.name).columns:
            if item.kept and item.found:
                is_right = truth.get(item.name) == item.found.name
                found += is_right and item.name != item.found.name
                wrong += [] if is_right else [(case.name, item.name, item.status)]
    assert (renames, found, wrong) == (78, 78, [])


def copy_to_postgresql(path, truth, postgres):
    """Chinook under the names and types of its PostgreSQL edition."""
    types = {"NVARCHAR": "VARCHAR", "DATETIME": "TIMESTAMP", "INTEGER": "INT"}
    script = []
    with closing(sqlite3.connect(f"{path.as_uri()}?immutable=1", uri=True)) as database:
        for table, edition in truth.items():
            columns = database.execute(f"PRAGMA table_info({table})").fetchall()
            parts = [
                f"{edition['columns'][name]} {types.get(word, word)}{bracket}{size}"
                for _, name, declared, *_ in columns
                for word, bracket, size in [declared.partition("(")]
            ]
            key = ", ".join(edition["columns"][column[1]] for column in columns if column[5])
            row = " || ', ' || ".join(f"quote({column[1]})" for column in columns)
            rows = ", ".join(
                f"({text})" for (text,) in database.execute(f"SELECT {row} FROM {table}")
            )
            script.append(
                f"CREATE TABLE {edition['new']} ({', '.join(parts)}, PRIMARY KEY ({key}))"
            )
            script.append(f"INSERT INTO {edition['new']} VALUES {rows}")
    postgres.run(";\n".join(script))


def test_chinooks_editions_map_onto_each_other_whole(project, postgres):
    folder = public_data("public") / "chinook"
    truth = json.loads((folder / "tables_truth.json").read_text())["tables"]
    copy_to_postgresql(folder / "Chinook_Sqlite.sqlite", truth, postgres)
    project.add_source("chinook", folder / "Chinook_Sqlite.sqlite")
    project.commit_metadata("chinook", include="*")
    project.transfer("chinook")
    before = {table: project[table].collect() for table in truth}

    project.add_source("chinook", postgres.uri)
    review = project.synchronize("chinook")
    assert {(t, c): (to, status) for t, c, to, _, status in review.changes[:, :5].rows()} == {
        (table, column): (name, "fixed")
        for table, edition in truth.items()
        for column, name in {None: edition["new"], **edition["columns"]}.items()
    }
    review.commit()
    assert project.transfer("chinook").ok
    for table, rows in before.items():
        assert_frame_equal(project[table].collect(), rows, check_row_order=False)
