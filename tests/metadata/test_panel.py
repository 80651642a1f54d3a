"""The Metadata Manager's side in the kernel."""

import pytest

from injectlab.notebook.manager.panel import MetadataManager
from tests.metadata.changes import orders


def ask(panel, action, **options):
    panel._handle_custom_msg({"action": action, "ticket": "", **options}, [])
    return panel.message["error"] or panel.message["text"]


def commit(panel):
    return ask(panel, "commit", review_number=panel.subject["review_number"])


def test_a_package_is_reviewed_and_the_notebooks_variable_follows(project, shell):
    for frame in (orders(), orders(rows=130).rename({"amount": "total"})):
        project.load_table("orders", frame)
        project.create_package("core")
    shell("%project team\n%inject core@1")
    panel = shell("%metadata_manager")
    assert panel.subject["names"] == ["core", "core@1"]
    assert "moves whole" in commit(panel)
    ask(panel, "accept", table="kept:orders", column="kept:amount")
    assert "Committed the review of core@2" in commit(panel)
    assert shell("orders.collect()").equals(orders(rows=130))
    ask(panel, "include", ids=["kept:orders"], included=False)
    assert '"orders" leaves this project' in commit(panel)
    assert panel.subject["names"] == []


def test_a_repeated_commit_does_not_apply_what_was_unticked(project, folder):
    orders().with_columns(tax=1).write_csv(folder / "orders.csv")
    panel = MetadataManager(project, "erp")
    ask(panel, "import_metadata")
    ask(panel, "tick", table="kept:orders", column="new:tax", ticked=False)
    number = panel.subject["review_number"]
    for _ in range(2):
        ask(panel, "commit", review_number=number)
    project.transfer("erp")
    assert project["orders"].collect().equals(orders())


def test_a_choice_that_is_taken_back_leaves_nothing_unticked(project, folder):
    panel = MetadataManager(project, "erp")
    ask(panel, "include", ids=["kept:orders"], included=False)
    ask(panel, "tick", table="kept:orders", column=None, ticked=False)
    ask(panel, "include", ids=["kept:orders"], included=True)
    ask(panel, "include", table="kept:orders", ids=["kept:email"], included=False)
    ask(panel, "selections")
    assert [(row["column"], row["ticked"]) for row in panel.dialog["rows"]] == [("email", True)]


def test_switching_asks_before_it_discards_choices(project, folder):
    project.add_source("other", folder)
    panel = MetadataManager(project, "erp")
    ask(panel, "include", ids=["kept:orders"], included=False)
    ask(panel, "switch", name="other")
    assert (panel.dialog["kind"], panel.subject["name"]) == ("discard", "erp")
    ask(panel, "switch", name="other", discard=True)
    assert (panel.dialog, panel.subject["name"]) == (None, "other")


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("%metadata_manager", "needs a project"),
        ("%project empty\n%metadata_manager", "no source and no injected package"),
        ("%metadata_manager eRP --project shop", 'Did you mean "erp"'),
    ],
)
def test_the_magic_names_what_is_missing(folder, shell, cell, expected):
    assert expected in shell.fails(cell)
