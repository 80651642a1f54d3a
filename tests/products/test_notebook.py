from tests.notebooks import run_notebook


def test_the_example_notebook(tmp_path):
    shown = run_notebook("data-products", tmp_path)
    assert 'Pipeline "revenue" imported 2 assets for 2026-03-02' in shown
    assert "In all: 211.0 euros" in shown
    assert "In all: 211.0 euros" in run_notebook("data-products", tmp_path)
