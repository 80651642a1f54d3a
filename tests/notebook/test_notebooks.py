"""Every example notebook tells the same story on a second Run All."""

from datetime import timedelta

import pytest

from tests.support.needs import ROOT
from tests.support.notebooks import run_twice

EVENTS = {
    "quickstart": ["Injected nyc@1", "newer version nyc@2", "Refreshed nyc@1 → nyc@2", "<Figure"],
    "stewards-week": [
        "500 rows after 1,000",
        "Followed sales@2 → sales@1",
        "Followed live@2 → live@3",
    ],
    "slice-and-erasure": [
        "Monday: 30 euros",
        "Wrong Tuesday: 330 euros",
        "Corrected Tuesday: 33 euros",
        'Would erase 4 rows from "orders", and amend 3 versions',
        "After the erasure: 11 euros",
        "Customers in version 1: ['c-17']",
        "north@1 is whole",
    ],
    "chains": [
        "0003,N1,2026-03-04,-15.00,mug,3",
        'step 3 (run_mapper "normalize_dates"), row 3',
        "<sku>urn</sku><amount>210.00</amount>",
    ],
    "data-products": [
        'Pipeline "revenue" imported 2 assets for 2026-03-02',
        "In all: 211.0 euros",
    ],
    "distribution": ["CREATE TABLE", "model match", "went to no one", "incremental", "1 failed"],
    "thirty-nights": [
        "Messages after night 24: 0",
        "2026-03-61",
        "Messages after night 25: 1",
        'Package "shop_feed" was not published, because check "paid" failed.',
        "Finance has orders until 2026-03-24",
        "Messages after night 30: 1",
        "Open problems: 0",
        "30 days, 149 orders, 55 with a channel",
        "Refunded: 465 cents",
    ],
}


@pytest.mark.parametrize("name", sorted(path.stem for path in ROOT.glob("notebooks/*.ipynb")))
def test_a_notebook_runs_twice_in_one_kernel(name, realm, tmp_path):
    for shown in run_twice(name, tmp_path):
        assert sorted(EVENTS[name], key=shown.index) == EVENTS[name]
    if name == "quickstart":
        assert realm.versions("nyc")["version"].to_list() == [1, 2]
        realm.gc(grace=timedelta(0))
        later = realm.project("later", create=True)
        later.inject("nyc@1")
        assert "AirTran Airways Corporation" in later["airlines"].collect()["name"]
