"""After a loss: the service's folder from an older backup, and a user's realm that is gone."""

import shutil

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from injectlab.errors import AccessError, RefusedError
from tests.service.using import PAY, publish_pay
from tests.support.traces import traces


@pytest.mark.parametrize("commits_first", [False, True])
def test_doctor_brings_back_what_came_after_the_backup(service, tmp_path, commits_first):
    ann, bob = service.realm("ann"), service.realm("bob")
    hr, work = publish_pay(ann), bob.project("work", create=True)
    hr.create_package("narrowed")
    shutil.copytree(service.folder, tmp_path / "backup")
    hr.load_table("pay", pl.DataFrame({"id": [3], "salary_band": ["mid-band"]}), "append")
    hr.create_package("payroll")
    hr.erase("pay", "id = 2")
    work.inject("payroll")
    ann.share_package("narrowed", "ann")

    service.kill()
    shutil.rmtree(service.folder)
    shutil.copytree(tmp_path / "backup", service.folder)
    service.start()
    if commits_first:
        hr.describe_table("pay", description="pay")
        ann.package("payroll@1")

    assert ann.doctor().ok and bob.doctor().ok and ann.doctor().details.is_empty()
    assert not traces("top-band", service.folder)
    assert_frame_equal(service.realm("cy").package("payroll@1")["pay"].collect(), PAY.head(1))
    assert work["pay"].collect()["id"].to_list() == [1, 3]
    assert ann.consumers("payroll")["version"].to_list() == [2]
    with pytest.raises(AccessError):
        bob.package("narrowed")


def test_a_lost_realms_package_keeps_its_name_and_its_data_can_be_removed(service):
    publish_pay(service.realm("ann"))
    shutil.rmtree(service.place / "ann")
    with pytest.raises(RefusedError, match='"hr" of another realm'):
        publish_pay(service.realm("ann"))

    for claim in service.folder.glob("projects/*"):
        assert '"owner":"ann"' in claim.read_text()
        shutil.rmtree(service.folder / "data" / claim.name, ignore_errors=True)
    assert service.realm("bob").package("payroll").status == "invalid"
