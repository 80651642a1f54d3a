import polars as pl
import pytest

from injectlab.errors import InputError
from tests.flows.chains.samples import files_here, saved
from tests.support.cluster import dask_client  # noqa: F401

DEFINITIONS = """
[chain.convert]
tables = ["rates"]
inputs = ["names"]
outputs = ["raw"]
steps = [
  { run_serializer = "jsonl", to = "raw" },
  { sql = "select name, cast(n as int) * rate as n from input cross join rates cross join names" },
]
"""
OUTPUTS = {"output": "out/{file}.parquet", "raw": "out/{file}.jsonl", "names": "names.csv"}


@pytest.fixture(params=["here", "dask"])
def engine(request, project):
    project.load_table("rates", pl.DataFrame({"rate": [10]}))
    project.add_components(DEFINITIONS)
    saved("names.csv", "name\nx\n")
    for number in (1, 2, 3):
        saved(f"in/{number}.xml", f"<all><one n='{number}'/></all>")
    return request.getfixturevalue("dask_client") if request.param == "dask" else None


def written():
    return [name for name in files_here() if name.startswith("out/")]


def test_each_file_gets_its_own_outputs(project, engine):
    outcome = project.map_chain("convert", "in", engine=engine, **OUTPUTS)
    assert "3 files" in outcome.summary
    assert written() == [f"out/{n}.{suffix}" for n in "123" for suffix in ("jsonl", "parquet")]
    assert pl.read_parquet("out/*.parquet").rows() == [("x", 10), ("x", 20), ("x", 30)]


def test_one_bad_file_leaves_no_output(project, engine):
    saved("in/4.xml", "<all><one n='4'/><one n='four'/></all>")
    with pytest.raises(InputError, match='(?s)step 2 .*row 2.*Input: file="4.xml"'):
        project.map_chain("convert", "in/*.xml", engine=engine, **OUTPUTS)
    assert written() == []


def test_outputs_may_not_collide(project, engine):
    with pytest.raises(InputError, match="Put {file}"):
        project.map_chain("convert", "in", engine=engine, **OUTPUTS | {"output": "out/one.csv"})
    twin = saved("other/1.xml", "<all><one n='1'/></all>")
    with pytest.raises(InputError, match="written twice"):
        project.map_chain("convert", ["in/1.xml", twin], engine=engine, **OUTPUTS)
    assert written() == []
