from tests.notebooks import run_notebook


def test_the_notebook_runs(tmp_path):
    shown = run_notebook("chains", tmp_path)
    assert "0003,N1,2026-03-04,-15.00,mug,3" in shown
    assert 'step 3 (run_mapper "normalize_dates"), row 3' in shown
    assert "<sku>urn</sku><amount>210.00</amount>" in shown
