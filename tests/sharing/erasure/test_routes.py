"""Every way to read a project's tables drops the rows that a source has erased first."""

import pytest

from injectlab.server.views import view
from tests.sharing.erasure.conftest import PERSON, WHERE, members
from tests.support.traces import traces


@pytest.fixture
def club(apart):
    project = apart[0].project("club", create=True)
    project.load_table("members", members("ann", PERSON), key="id")
    project.create_package("club")
    return project


@pytest.fixture
def mine(apart, club):
    """A consumer that holds the person in a derived table, and that `erase` cannot reach."""
    project = apart[1].project("mine", create=True)
    project.inject("club")
    project.derive_table("copy", "SELECT id, name FROM members")
    project.add_dataset("view", "copy", "id > 0")
    return project


ROUTES = {
    "table": lambda realm, mine: mine["copy"].collect().rows(),
    "dataset": lambda realm, mine: mine["view"].collect().rows(),
    "prefixed dataset": lambda realm, mine: mine["dataset.view"].collect().rows(),
    "profile": lambda realm, mine: mine.profile_table("view"),
    "sidebar's preview": lambda realm, _: view(
        realm, "table", {"project": "mine", "table": "copy"}
    ),
    "sidebar's profile": lambda realm, _: view(
        realm, "profile", {"project": "mine", "table": "view"}
    ),
}


@pytest.mark.parametrize("route", ROUTES)
def test_no_route_reads_erased_rows(apart, club, mine, route):
    assert PERSON in str(ROUTES[route](apart[1], mine))
    club.erase("members", WHERE)
    shown = str(ROUTES[route](apart[1], mine))
    assert ("ann" in shown, PERSON in shown) == (True, False)


def test_opening_a_projects_tab_drops_erased_rows(apart, club, mine, tmp_path):
    club.erase("members", WHERE)
    view(apart[1], "project", {"name": "mine"})
    assert not traces(PERSON, tmp_path)


@pytest.mark.parametrize("detached", [False, True])
def test_a_review_that_began_before_an_erasure_keeps_no_erased_row(club, mine, tmp_path, detached):
    club.load_table("members", members("cy", start=3), "append")
    club.create_package("club")
    review = mine.synchronize("club")
    club.erase("members", WHERE)
    if detached:
        review.exclude("members")
    review.commit()
    assert not traces(PERSON, tmp_path)
