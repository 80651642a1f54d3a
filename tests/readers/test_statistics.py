"""Stata, SPSS and SAS files. pandas has a Stata writer of its own, which gives a second opinion."""

from datetime import date, datetime, timedelta

import pandas as pd
import polars as pl
import pyreadstat
import pytest

from injectlab.errors import InputError
from injectlab.readers import statistics


@pytest.fixture
def load(realm):
    project = realm.project("p", create=True)

    def run(path, **options):
        project.load_table("t", path, **options)
        return project["t"].collect().to_dict(as_series=False)

    run.project = project
    return run


@pytest.mark.parametrize("version", [114, 118])
def test_stata(load, tmp_path, monkeypatch, version):
    monkeypatch.setattr(statistics, "BATCH_CELLS", 10)
    moments = [datetime(2026, 3, 1, 12, 30, 15, 250_000), None, datetime(1950, 1, 1)]
    columns = {"sex": [1, 2, 9], "zip": ["007", "", "é"], "pay": [1.5, None, None]}
    frame = pd.DataFrame(columns | {"day": moments, "at": moments})
    frame.to_stata(
        tmp_path / "survey",
        write_index=False,
        version=version,
        convert_dates={"day": "td", "at": "tc"},
        variable_labels={"pay": "Pay, in euros"},
        value_labels={"sex": {1: "man", 2: "woman"}},
    )
    assert load(tmp_path / "survey") == columns | {
        "sex_label": ["man", "woman", None],
        "day": [date(2026, 3, 1), None, date(1950, 1, 1)],
        "at": moments,
    }
    described = load.project.columns("t").drop_nulls("description")
    assert described.select("name", "description").rows() == [("pay", "Pay, in euros")]


def test_statas_kinds_of_missing_value_are_told_apart(load, tmp_path):
    pyreadstat.write_dta(
        pd.DataFrame({"age": [30, "a", "b", None]}),
        tmp_path / "t.dta",
        missing_user_values={"age": ["a", "b"]},
        variable_value_labels={"age": {"a": "refused"}},
    )
    expected = {"age": [30, None, None, None], "age_label": [None, "refused", ".b", None]}
    assert load(tmp_path / "t.dta") == expected


@pytest.mark.parametrize("compress", [False, True])
def test_spss(load, tmp_path, compress):
    noon = (datetime(2026, 1, 1, 12) - datetime(1582, 10, 14)).total_seconds()
    pyreadstat.write_sav(
        pl.DataFrame({"q": [1.0, 98, 99], "took": [90_000.5, None, 0], "day": [noon] * 3}),
        tmp_path / "t.sav",
        compress=compress,
        variable_value_labels={"q": {1: "yes", 99: "refused"}},
        missing_ranges={"q": [{"lo": 98, "hi": 99}]},
        variable_format={"took": "TIME8", "day": "DATE11"},
    )
    assert load(tmp_path / "t.sav") == {
        "q": [1.0, None, None],
        "q_label": ["yes", "98", "refused"],
        "took": [timedelta(hours=25, seconds=0.5), None, timedelta(0)],
        "day": [datetime(2026, 1, 1, 12)] * 3,
    }


def test_sas_transport_and_spss_portable_files(load, tmp_path):
    frame = pl.DataFrame({"ID": ["a", "b"], "DAY": [date(2026, 1, 2), None], "X": [0.5, None]})
    pyreadstat.write_xport(frame, tmp_path / "t.xpt", column_labels={"X": "A half"})
    assert load(tmp_path / "t.xpt") == frame.to_dict(as_series=False)
    assert load.project.columns("t")["description"].to_list() == [None, None, "A half"]
    pyreadstat.write_por(frame, tmp_path / "t.por")
    assert load(tmp_path / "t.por") == frame.to_dict(as_series=False)


def test_a_damaged_file_is_refused(load, tmp_path):
    pd.DataFrame({"a": range(1000)}).to_stata(path := tmp_path / "t.dta", version=118)
    for content in (path.read_bytes()[:3000], b"a,b\n1,2\n"):
        path.write_bytes(content)
        with pytest.raises(InputError, match="t.dta"):
            load(path)


def test_statas_months_get_a_notice(realm, tmp_path):
    frame = pd.DataFrame({"m": [datetime(1961, 2, 1)]})
    frame.to_stata(tmp_path / "t.dta", write_index=False, convert_dates={"m": "tm"})
    project = realm.project("months", create=True)
    assert "count months from 0 in 1960" in str(project.load_table("t", tmp_path / "t.dta"))
    assert project["t"].collect().item() == 13
