from tests.notebooks import run_notebook


def test_the_quickstart_runs_twice_with_no_new_version(realm, tmp_path):
    shown = run_notebook("quickstart", tmp_path)
    assert "336,776 rows" in shown and "newer version nyc@2" in shown
    assert "Refreshed nyc@1 → nyc@2" in shown
    again = run_notebook("quickstart", tmp_path)
    assert "Kept nyc@2" in again
    assert realm.versions("nyc")["version"].to_list() == [1, 2]


def test_a_stewards_week(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    shown = run_notebook("stewards-week", tmp_path)
    events = ["500 rows after 1,000", "Followed sales@2 → sales@1", "Followed live@2 → live@3"]
    assert sorted(events, key=shown.index) == events
