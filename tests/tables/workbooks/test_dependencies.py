import json
import os

import polars as pl
import pytest

from injectlab.errors import InputError, NotFoundError


def codes(*labels):
    return [("code", "label"), *enumerate(labels, 1)]


def regions(label):
    return [("code", "label"), ("N", label)]


def reasons(project):
    return project.deps(changed=True)["reason"].to_list()


def test_deps_says_how_the_workbook_has_changed(survey, book, realm, notices):
    survey.decode("people", "sex", path := book({"sex": codes("f", "m")}))
    assert survey.deps().select("name", "kind", "changed").rows() == [
        ("codes.xlsx", "workbook", False)
    ]
    os.utime(path, (1, 1))
    assert "time stamp" in reasons(survey)[0]
    book({"sex": codes("f", "m"), "more": codes("a")})
    assert "size" in reasons(survey)[0]
    path.unlink()
    assert "missing" in reasons(survey)[0]
    realm.project("survey")
    assert "codes.xlsx" in notices[0]


def test_refresh_applies_the_workbook_again(survey, book, column):
    survey.decode("people", "sex", book({"s": codes("f", "m")}), name="gender")
    survey.derive("people", loud="upper(gender)")
    book({"s": codes("woman", "man")})
    assert "Would refresh" in str(survey.refresh(dry_run=True))
    assert column(survey, "gender")[0] == "f"
    survey.refresh("codes.xlsx")
    assert survey["people"].collect().row(0)[5:] == ("woman", "WOMAN")
    assert not reasons(survey) and "Nothing to refresh" in str(survey.refresh())


def test_a_refresh_that_cannot_be_done_changes_nothing(survey, book, column):
    survey.decode("people", "sex", path := book({"s": codes("f", "m")}))
    book({"s": [*codes("woman", "man"), (1, "again")]})
    with pytest.raises(InputError, match="s!A4"):
        survey.refresh()
    path.unlink()
    assert "is missing" in str(survey.refresh())
    with pytest.raises(NotFoundError, match="missing"):
        survey.refresh("codes.xlsx")
    assert column(survey, "sex_label")[0] == "f"
    survey.delete_dependencies("codes.xlsx")
    survey.load_table("people", pl.DataFrame({"sex": [2]}))
    assert survey.deps().is_empty() and column(survey, "sex_label") == ["m"]


def test_applying_one_sheet_does_not_hide_that_another_has_changed(survey, book):
    survey.bulk_decode(book({"sex": codes("f"), "region": regions("North")}))
    path = book({"sex": codes("woman"), "region": regions("Nord")})
    assert 'also changed for "region_label"' in str(survey.decode("people", "sex", path))
    assert reasons(survey)
    survey.decode("people", "region", path)
    assert not reasons(survey)


def test_refresh_takes_new_sheets_and_leaves_dropped_columns_out(survey, book):
    survey.bulk_decode(book({"sex": codes("f")}))
    survey.drop_columns("people", "sex_label")
    book({"sex": codes("woman"), "region": regions("North")})
    survey.refresh()
    assert survey["people"].collect_schema().names()[5:] == ["region_label"]


def test_renames_do_not_break_a_refresh(survey, book, column):
    def sheets(label):
        return {"all": [("column", "code", "label"), ("sex", 1, label), ("region", "N", label)]}

    survey.bulk_decode(book(sheets("old")))
    survey.rename_table("people", "panel")
    survey.rename_column("panel", "sex", "s")
    survey.rename_column("panel", "region_label", "place")
    book(sheets("new"))
    survey.refresh()
    assert survey["panel"].collect().row(0)[5:] == ("new", "new")


def test_workbooks_of_one_name_are_told_apart_and_one_that_moved_is_found(survey, book, tmp_path):
    survey.decode("people", "sex", first := book({"s": codes("f")}))
    survey.decode("people", "region", book({"s": regions("North")}, "other/codes.xlsx"))
    assert survey.deps()["name"].to_list() == ["codes.xlsx", "codes.xlsx (2)"]
    (tmp_path / "moved").mkdir()
    survey.decode("people", "sex", first.rename(tmp_path / "moved" / first.name))
    assert survey.deps()["changed"].to_list() == [False, False]
    survey.decode("people", "sex", book({"s": codes("woman")}, "new.xlsx"))
    assert survey.deps()["name"].to_list() == ["codes.xlsx (2)", "new.xlsx"]


def test_sheets_become_tables_and_follow_the_workbook(survey, book, column):
    def sheets(price):
        return {"Notes": [("From Finance",)], "prices": [("zip", "price"), (80202, price)]}

    path = book(sheets(5) | {"own": codes("a"), "Empty": []})
    outcome = survey.load_workbook(path, schema={"zip": pl.String})
    assert outcome.tables == ["prices", "own"] and '"Notes", "Empty"' in str(outcome)
    survey.load_table("own", pl.DataFrame({"mine": [1]}))
    book(sheets(6.5) | {"own": codes("b"), "people": codes("c"), "added": codes("d")})
    assert 'Left "own" alone' in str(survey.refresh())
    assert survey["prices"].collect().rows() == [("80202", 6.5)]
    assert column(survey, "mine", "own") == [1] and column(survey, "id") == [4, 3, 2, 1]
    assert column(survey, "label", "added") == ["d"] and not reasons(survey)


def test_chosen_sheets_are_loaded_under_a_prefix(survey, book):
    path = book({"a": codes("x"), "b": codes("y")})
    assert survey.load_workbook(path, "b", prefix="ref_").tables == ["ref_b"]
    with pytest.raises(NotFoundError, match='No column "zap"'):
        survey.load_workbook(path, schema={"zap": "String"})


SHEETS = {"sex": codes("f", "m"), "age": [("from", "to", "label"), (0, None, "any")]}


def test_through_magics(survey, book, shell):
    book(SHEETS)
    shell("%project survey\n%decode people sex codes.xlsx --name gender")
    shell("%bulk_band codes.xlsx\n%load_workbook codes.xlsx --sheets sex")
    assert shell("sex.collect().height") == 2
    book(SHEETS | {"sex": codes("woman", "man", "other")})
    assert shell("%deps")["changed"].to_list() == [True]
    shell("%refresh")
    assert shell("sex.collect().height") == 3
    assert survey["people"].collect().row(0)[5:] == ("woman", "any")
    assert "Bands need numbers" in shell.fails("%band people region codes.xlsx age")


def test_through_the_command_line(survey, book, cli):
    path = book(SHEETS)
    assert cli("band", "people", "age", path, "-p", "survey")[0] == 0
    assert cli("bulk-decode", path, "--tables", "people", "-p", "survey")[0] == 0
    assert survey["people"].collect().row(0)[5:] == ("any", "f")
    assert json.loads(cli("deps", "--json", "-p", "survey")[1])[0]["kind"] == "workbook"


def test_through_a_script(survey, realm, book):
    given = {"project": "survey", "workbook": str(book(SHEETS))}
    realm.run_script(
        [
            {"method": "ExcelDecode", "table": "people", "column": "sex", "name": "g", **given},
            {"method": "BulkDecode", **given},
            {"method": "BulkBanding", **given},
            {"method": "CreateTableFromWorkbook", **given},
        ]
    )
    assert survey["people"].collect().row(0)[5:] == ("f", "f", "any")
    assert list(survey) == ["people", "sex", "age"]
