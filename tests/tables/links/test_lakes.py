"""Delta and Iceberg tables. The right rows are those that their own libraries read."""

from datetime import date, datetime
from pathlib import Path

import deltalake
import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal
from pyiceberg import manifest
from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.table.update import AddSnapshotUpdate, SetSnapshotRefUpdate
from pyiceberg.typedef import Record
from pyiceberg.types import StringType

from injectlab.errors import InjectlabError, InputError, RefusedError, StorageError
from injectlab.store.backends import nfs
from tests.support.deletion_vectors import WITH_VECTORS, add_vectors

ROWS = pa.table(
    {
        "id": [1, 2, 3],
        "city": ["São Paulo/50%", None, "007"],
        "day": [date(2026, 1, 1), date(2026, 1, 2), None],
        "at": [datetime(2026, 1, 1, 12)] * 3,
        "tags": [[{"k": 1}], [], [{"k": None}]],
    }
)


@pytest.fixture
def project(realm):
    return realm.project("p", create=True)


@pytest.fixture
def delta(tmp_path):
    deltalake.write_deltalake(path := tmp_path / "delta t", ROWS, partition_by=["city", "day"])
    return path


def iceberg_table(folder, warehouse, **settings):
    catalog = SqlCatalog("c", uri=f"sqlite:///{folder}/c.db", warehouse=warehouse, **settings)
    catalog.create_namespace("n")
    table = catalog.create_table("n.t", ROWS.schema)
    with table.update_spec() as spec:
        spec.add_identity("city")
    table.append(ROWS)
    return table


@pytest.fixture
def iceberg(tmp_path):
    return iceberg_table(tmp_path, f"file://{tmp_path}")


def folder_of(table):
    return table.location().removeprefix("file://")


def assert_rows(frame, arrow):
    assert_frame_equal(frame.collect().sort("id"), pl.DataFrame(arrow).sort("id"))


def assert_both_ways(project, path, arrow):
    project.link_table("linked", path)
    project.load_table("loaded", path)
    assert_rows(project["linked"], arrow)
    assert_frame_equal(project["linked"], project["loaded"])


def test_a_delta_table_through_its_changes(project, delta):
    assert_both_ways(project, delta, ROWS)
    package = project.create_package("lake", ["linked"])
    deltalake.DeltaTable(delta).delete("id = 3")
    more = ROWS.slice(0, 1).set_column(0, "id", [[4]]).append_column("new", [["x"]])
    deltalake.write_deltalake(delta, more, mode="append", schema_mode="merge")
    assert project.deps()["reason"].to_list() == ["the Delta table has a newer version"]
    assert_rows(project["linked"], ROWS)

    project.refresh()
    assert_rows(
        project["linked"], deltalake.DeltaTable(delta).to_pyarrow_table(engine="datafusion")
    )
    assert project["linked"].collect()["id"][-1] == 4
    assert_rows(package["linked"], ROWS)
    project.link_table("first", delta, version=0)
    assert_rows(project["first"], ROWS)
    assert not project.deps()["changed"].any()

    deltalake.DeltaTable(delta).vacuum(0, dry_run=False, enforce_retention_duration=False)
    assert package.status == "invalid"
    with pytest.raises(StorageError, match="is missing"):
        project["first"]
    deltalake.DeltaTable(delta).delete()
    project.refresh()
    assert project["linked"].collect().shape == (0, 6)


def test_files_inside_a_table_are_not_taken_for_its_rows(project, delta, iceberg):
    inside = [delta / "city=007", delta.parent, f"{folder_of(iceberg)}/data"]
    for path in inside:
        with pytest.raises(InputError, match="deleted or replaced rows"):
            project.link_table("t", path)
    for path in [inside[0], inside[2], delta / "**/*.parquet", delta.parent / "*/*/*/*.parquet"]:
        with pytest.raises(InputError, match="deleted or replaced rows"):
            project.load_table("t", path)


def test_another_table_in_the_same_place_is_a_change(project, tmp_path):
    for number in (1, 2):
        deltalake.write_deltalake(tmp_path / f"v{number}", pa.table({"n": [number]}))
    (current := tmp_path / "current").symlink_to("v1")
    project.link_table("t", current)
    current.unlink()
    current.symlink_to("v2")
    project.refresh()
    assert project["t"].collect().rows() == [(2,)]
    (current / "_delta_log").rename(tmp_path / "old log")
    deltalake.write_deltalake(current, pa.table({"n": [3]}))
    project.refresh()
    assert project["t"].collect().rows() == [(3,)]
    assert project.deps(changed=True).is_empty()


def test_the_files_of_a_hudi_table_are_not_taken_for_its_rows(project, tmp_path):
    (part := tmp_path / "hudi/city=Oslo").mkdir(parents=True)
    for day in (1, 2):
        pq.write_table(ROWS, part / f"a1-0_0-21-34_2026010{day}120000000.parquet")
    (tmp_path / "hudi/.hoodie").mkdir()
    (tmp_path / "hudi/.hoodie/hoodie.properties").touch()
    for command in (project.link_table, project.load_table):
        for path in (part, part.parent):
            with pytest.raises(InputError, match="Hudi table"):
                command("t", path)


def test_parts_that_are_named_for_their_codec_are_not_left_out(project, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    for name in ("a.parquet", "b.parquet.gzip", "c.zstd"):
        pq.write_table(ROWS, folder / name)
    assert_both_ways(project, folder, pa.concat_tables([ROWS] * 3))


def test_what_polars_cannot_decode_is_refused_at_once(project, tmp_path):
    path, rows = tmp_path / "t.parquet", pa.table({"code": pa.array([b"ab"], pa.binary(2))})
    pq.write_table(rows, path, use_dictionary=False, column_encoding="BYTE_STREAM_SPLIT")
    with pytest.raises(RefusedError, match="BYTE_STREAM_SPLIT"):
        project.link_table("t", path)
    duckdb.sql("SELECT INTERVAL 1 MONTH AS wait").write_parquet(str(path))
    for command in (project.link_table, project.load_table):
        with pytest.raises(InputError, match='"wait" is of the type INTERVAL'):
            command("t", path)


def test_deletion_vectors_are_applied_by_a_load_and_refused_by_a_link(project, tmp_path):
    path = tmp_path / "dv"
    deltalake.write_deltalake(path, pa.table({"id": [0, 1, 2, 3]}), configuration=WITH_VECTORS)
    assert_both_ways(project, path, pa.table({"id": [0, 1, 2, 3]}))
    add_vectors(path, lambda _: 1)
    with pytest.raises(RefusedError, match="deletion vectors"):
        project.link_table("t", path)
    project.load_table("t", path)
    assert project["t"].collect()["id"].to_list() == [0, 2, 3]


@pytest.mark.parametrize("place", ["disk", "nfs", "symbolic link", "s3"])
def test_each_deletion_vector_finds_its_file(project, tmp_path, monkeypatch, request, place):
    monkeypatch.setattr(nfs, "holds", lambda _: place == "nfs")
    rows = pa.table({"id": range(9), "key": ["a b", "5%41", "é#?"] * 3})
    options = {"partition_by": "key", "configuration": WITH_VECTORS}
    deltalake.write_deltalake(tmp_path / "made", rows, **options)
    add_vectors(tmp_path / "made", lambda values: {"a b": 0, "5%41": 2}.get(values["key"]))
    location = path = (tmp_path / "made").rename(tmp_path / "my é table")
    if place == "symbolic link":
        (location := tmp_path / "link").symlink_to(path)
    elif place == "s3":
        location = request.getfixturevalue("s3")
        store = request.getfixturevalue("s3_server").store(location)
        for file in filter(Path.is_file, path.rglob("*")):
            store.put(str(file.relative_to(path)), file.read_bytes())
    project.load_table("t", location)
    kept = [(row["id"], row["key"]) for row in rows.to_pylist() if row["id"] not in (0, 7)]
    assert sorted(project["t"].collect().rows()) == kept


def test_column_mapping_is_refused_by_name(project, tmp_path):
    settings = {"delta.columnMapping.mode": "name"}
    deltalake.write_deltalake(tmp_path / "d", pa.table({"id": [1]}), configuration=settings)
    for command in (project.link_table, project.load_table):
        with pytest.raises(RefusedError, match="column mapping"):
            command("t", tmp_path / "d")


def test_an_iceberg_table_through_its_changes(project, iceberg):
    first, metadata = iceberg.current_snapshot().snapshot_id, iceberg.metadata_location
    assert_both_ways(project, folder_of(iceberg), ROWS)
    iceberg.delete("id = 2")
    with iceberg.update_schema() as schema:
        schema.add_column("new", StringType())
        schema.delete_column("at")
    assert project.deps()["changed"].all()
    project.refresh()
    assert_rows(project["linked"], iceberg.scan().to_arrow())
    project.link_table("first", folder_of(iceberg), version=first)
    assert_rows(project["first"], ROWS)
    assert_both_ways(project, metadata.removeprefix("file://"), ROWS)


@pytest.mark.parametrize("change", ["rename", "nested", "again"])
def test_iceberg_columns_are_found_by_id_or_refused(project, iceberg, change):
    with iceberg.update_schema() as schema:
        if change == "again":
            schema.delete_column("day")
        else:
            schema.rename_column("day" if change == "rename" else "tags.element.k", "other")
    if change == "again":
        iceberg.update_schema().add_column("day", StringType()).commit()
    with pytest.raises(RefusedError, match="renamed or made again"):
        project.link_table("t", folder_of(iceberg))
    project.load_table("t", folder_of(iceberg))
    assert_rows(project["t"], iceberg.scan().to_arrow())


def test_files_without_ids_follow_the_tables_name_mapping(project, iceberg, tmp_path):
    pq.write_table(ROWS[:1], tmp_path / "added.parquet")
    iceberg.add_files([str(tmp_path / "added.parquet")])
    iceberg.update_schema().add_column("new", StringType()).commit()
    assert_both_ways(project, folder_of(iceberg), iceberg.scan().to_arrow())
    iceberg.update_schema().rename_column("day", "other").commit()
    with pytest.raises(RefusedError, match='"other" was renamed'):
        project.link_table("t", folder_of(iceberg))


class DeleteManifestWriter(manifest.ManifestWriterV2):
    """PyIceberg reads delete files, but does not write them."""

    def content(self):
        return manifest.ManifestContent.DELETES

    @property
    def _meta(self):
        return super()._meta | {"content": "deletes"}


def commit_delete_file(table, rows, content, **details):
    parent, io, folder = table.current_snapshot(), table.io, folder_of(table)
    pq.write_table(rows, path := f"{folder}/deletes.parquet")
    file = manifest.DataFile.from_args(
        content=content,
        file_path=path,
        file_format=manifest.FileFormat.PARQUET,
        partition=Record("007"),
        record_count=len(rows),
        file_size_in_bytes=Path(path).stat().st_size,
        **details,
    )
    output, number = io.new_output(f"{folder}/deletes.avro"), parent.sequence_number + 1
    with DeleteManifestWriter(table.spec(), table.schema(), output, 7, "null") as deletes:
        deletes.add(manifest.ManifestEntry.from_args(status=1, snapshot_id=7, data_file=file))
    output = io.new_output(listed := f"{folder}/list.avro")
    with manifest.write_manifest_list(2, output, 7, parent.snapshot_id, number, "null") as writer:
        writer.add_manifests([*parent.manifests(io), deletes.to_manifest_file()])
    changes = {"snapshot_id": 7, "sequence_number": number, "manifest_list": listed}
    updates = (
        AddSnapshotUpdate(snapshot=parent.model_copy(update=changes)),
        SetSnapshotRefUpdate(ref_name="main", type="branch", snapshot_id=7),
    )
    table.catalog.commit_table(table, (), updates)


def test_position_deletes_are_applied_by_a_load_and_refused_by_a_link(project, iceberg):
    (task,) = iceberg.scan("id = 3").plan_files()
    rows = pa.table({"file_path": [task.file.file_path], "pos": [0]})
    commit_delete_file(iceberg, rows, manifest.DataFileContent.POSITION_DELETES)
    with pytest.raises(RefusedError, match="delete files"):
        project.link_table("t", folder_of(iceberg))
    project.load_table("t", folder_of(iceberg))
    assert_rows(project["t"], ROWS.slice(0, 2))


def test_equality_deletes_are_refused_by_name(project, iceberg):
    content = manifest.DataFileContent.EQUALITY_DELETES
    commit_delete_file(iceberg, pa.table({"id": [3]}), content, equality_ids=[1])
    for command in (project.link_table, project.load_table):
        with pytest.raises(InjectlabError, match="equality deletes"):
            command("t", folder_of(iceberg))


def test_rival_iceberg_metadata_is_not_guessed_at(project, iceberg):
    head = Path(iceberg.metadata_location.removeprefix("file://"))
    head.with_name(f"{head.name[:5]}-failed.metadata.json").write_bytes(head.read_bytes())
    with pytest.raises(InputError, match="rival metadata"):
        project.link_table("t", folder_of(iceberg))


def test_on_s3(project, s3, s3_server, tmp_path):
    options = s3_server.environment | {"AWS_ALLOW_HTTP": "true"}
    deltalake.write_deltalake(f"{s3}/d", ROWS, partition_by=["city"], storage_options=options)
    assert_both_ways(project, f"{s3}/d", ROWS)
    settings = {"s3.endpoint": s3_server.endpoint, "s3.region": "us-east-1"}
    table = iceberg_table(tmp_path, f"{s3}/i", **settings)
    assert_both_ways(project, table.location(), ROWS)
    table.append(ROWS)
    assert project.deps()["changed"].all()
