from contextlib import suppress

import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from injectlab.errors import InjectlabError, InputError, NotFoundError, RefusedError
from injectlab.metadata.profiles import profile
from injectlab.metadata.review.base import Review
from injectlab.metadata.review.working_copy import WorkingCopy
from tests.metadata.changes import flagged, headers, orders


class Desk:
    """A working copy in memory, which starts out with all of its tables included."""

    def __init__(self, **tables):
        self.working = WorkingCopy()
        self.review(**tables).include("*").commit()

    def review(self, **tables):
        source = [
            profile(name, table) if isinstance(table, pl.DataFrame) else headers(name, table)
            for name, table in tables.items()
        ]
        return Review("shop", self.working, source, lambda new, _: setattr(self, "working", new))

    def mapping(self, table=0):
        return {f.name: f.source.name for f in self.working.tables[table].fields if f.included}


DRIFTED = (
    orders()
    .rename({"email": "E-Mail", "amount": "total"})
    .drop("status")
    .with_columns(pl.col("day").cast(pl.String), rating=pl.col("id") / 1000)
)


@pytest.fixture
def desk():
    return Desk(orders=orders())


def test_an_unchanged_source_is_all_blank(desk):
    review = desk.review(orders=orders())
    assert review.changes["column"].to_list() == [None, *orders().columns]
    assert flagged(review) == {}
    assert review.selections.is_empty()


def test_each_kind_of_change_gets_its_status(desk):
    assert flagged(desk.review(Orders=DRIFTED)) == {
        ("orders", None): ["Orders", "renamed", "fixed"],
        ("orders", "day"): ["day", "retyped", "review"],
        ("orders", "email"): ["E-Mail", "renamed", "fixed"],
        ("orders", "amount"): ["total", "renamed", "review"],
        ("orders", "status"): [None, "removed", "unmapped"],
        ("orders", "rating"): ["rating", "added", None],
    }


def test_yellow_and_red_are_never_applied_unasked(desk):
    desk.review(orders=DRIFTED).include("*").commit()
    mapping = desk.mapping()
    assert (mapping["email"], mapping["amount"], mapping["status"]) == (
        "E-Mail",
        "amount",
        "status",
    )
    assert {column for _, column in flagged(desk.review(orders=DRIFTED))} == {
        "day",
        "amount",
        "status",
    }


def test_accepting_everything_still_leaves_red_for_a_hand(desk):
    desk.review(orders=DRIFTED).accept("*").commit()
    review = desk.review(orders=DRIFTED)
    assert list(flagged(review)) == [("orders", "status")]
    with pytest.raises(RefusedError, match="no proposal to accept"):
        review.accept("orders", "status")
    review.exclude("orders", "status").commit()
    assert flagged(desk.review(orders=DRIFTED)) == {}
    assert desk.mapping()["amount"] == "total"


def test_a_rejected_proposal_does_not_come_back_and_can_be_remapped(desk):
    desk.review(orders=DRIFTED).reject("orders", "amount").commit()
    review = desk.review(orders=DRIFTED)
    assert flagged(review)["orders", "amount"] == [None, "removed", "unmapped"]
    review.remap("orders", "amount", to="total")
    assert flagged(review)["orders", "amount"] == ["total", "renamed", None]
    assert flagged(review)["orders", "total"] == [None, "removed", "unmapped"]


def test_a_table_is_remapped_and_its_columns_matched_afresh(desk):
    review = desk.review(sales=orders(), other=DRIFTED)
    assert flagged(review)["orders", None] == ["sales", "renamed", "review"]
    found = flagged(review.remap("orders", to="other"))
    assert found["orders", "amount"] == ["total", "renamed", "review"]
    assert found["sales", None] == ["sales", "added", None]
    assert ("other", None) not in found


def test_an_unticked_change_stays_for_the_next_review(desk):
    review = desk.review(orders=DRIFTED).accept("*").tick("orders", "amount", ticked=False)
    assert ("orders", "amount", 'map to "total"', False) in review.selections.rows()
    review.commit()
    assert flagged(desk.review(orders=DRIFTED))["orders", "amount"][2] == "review"


@pytest.mark.parametrize(
    ("before", "after", "decide"),
    [
        (["net"], ["net", "net_eur"], lambda r: r.remap("t", "net", to="net_eur")),
        (["net", "eur"], ["net", "eur"], lambda r: r.remap("t.net", to="eur").exclude("t.eur")),
        (["net", "b"], ["net", "b"], lambda r: r.remap("t.net", to="b").remap("t.b", to="net")),
        (["net"], ["Net", "other"], lambda r: r.remap("t", "net", to="other")),
    ],
)
def test_what_depends_on_an_unticked_mapping_is_left_out_with_it(before, after, decide):
    desk = Desk(t=before)
    working, changes = desk.working, flagged(desk.review(t=after))
    review = decide(desk.review(t=after)).tick("t", "net", ticked=False)
    assert not review.selections["ticked"].any()
    review.commit()
    assert (desk.working, flagged(desk.review(t=after))) == (working, changes)


def test_a_proposed_table_comes_up_again_after_an_unticked_remap(desk):
    source = {"sales": orders(), "staff": ["name", "wage"]}
    changes = flagged(desk.review(**source))
    desk.review(**source).remap("orders", to="staff").tick("orders", ticked=False).commit()
    assert flagged(desk.review(**source)) == changes


def test_a_name_is_not_taken_from_a_column_whose_rename_is_unticked():
    desk = Desk(t=["a", "b"])
    review = desk.review(t=["a", "b"]).rename("t.a", to="c").rename("t.b", to="a")
    review.tick("t.c", ticked=False).commit()
    assert desk.mapping() == {"a": "a", "b": "b"}


def test_a_proposal_that_has_changed_is_not_accepted_by_carrying_over(desk):
    earlier = desk.review(orders=orders().cast({"day": pl.String})).accept("*")
    review = desk.review(orders=orders().cast({"day": pl.Int64}))
    assert review.carry_over(earlier) == ["orders.day"]
    assert review.table("orders").is_open


def test_order_widening_and_narrowing_are_mended():
    desk = Desk(t=orders().cast({"id": pl.Int32}))
    after = orders().cast({"amount": pl.Float32}).select("shipped_to", pl.exclude("shipped_to"))
    assert flagged(desk.review(t=after)) == {
        ("t", "id"): ["id", "retyped", "fixed"],
        ("t", "amount"): ["amount", "retyped", "fixed"],
        ("t", "shipped_to"): ["shipped_to", None, "fixed"],
    }
    desk.review(t=after).commit()
    fields = desk.working.tables[0].fields
    assert [(f.name, f.type) for f in fields] == [(n, str(t)) for n, t in orders().schema.items()]
    assert flagged(desk.review(t=after)) == {}


def test_a_newcomer_never_takes_over_a_working_name(desk):
    renamed = orders().rename({"amount": "total"})
    desk.review(orders=renamed).accept("*").commit()
    desk.review(orders=renamed.with_columns(amount=1)).commit()
    assert (desk.mapping()["amount"], desk.mapping()["amount_2"]) == ("total", "amount")


def test_a_decision_holds_while_the_column_that_lost_its_name_is_open(desk):
    after = orders().drop("email").rename({"amount": "email"})
    desk.review(orders=after).accept("*").commit()
    assert flagged(desk.review(orders=after)) == {
        ("orders", "email"): [None, "removed", "unmapped"]
    }


def test_tables_that_were_never_included_raise_nothing(desk):
    desk.review(orders=orders(), log=["a", "b"]).commit()
    assert flagged(desk.review(orders=orders(), log=["x"])) == {}
    assert flagged(desk.review(orders=orders())) == {}


def test_an_excluded_column_stays_excluded_whatever_becomes_of_its_table(desk):
    source = {"sales": orders(), "copy": orders(5), "staff": ["name", "wage"]}
    desk.review(**source).exclude(["orders.email", "staff.wage"]).commit()
    review = desk.review(**source).exclude("orders", ["day", "status"])
    review.remap("orders", to="copy").include("staff").commit()
    assert list(desk.mapping()) == ["id", "amount", "billed_to", "shipped_to"]
    assert list(desk.mapping(1)) == ["name"]


def test_a_name_is_not_taken_for_a_pattern():
    desk = Desk(t=["*", "^a$", "a", "ab"])
    desk.review(t=["*", "^a$", "a", "ab"]).exclude("t", "*").exclude("t", "a?").commit()
    assert list(desk.mapping()) == ["^a$", "a"]


def test_mistakes_are_named(desk):
    review = desk.review(orders=DRIFTED)
    with pytest.raises(NotFoundError, match='Did you mean "orders"'):
        review.include("oders")
    with pytest.raises(NotFoundError, match='Did you mean "total"'):
        review.remap("orders", "amount", to="totl")
    with pytest.raises(InputError, match="free"):
        review.rename("orders", "amount", to="id")
    review.commit()
    with pytest.raises(RefusedError, match="Synchronize again"):
        review.commit()


NAMES = st.lists(st.sampled_from(["a", "A", "a_2", "id", "user id", "UserId", "x"]), unique=True)
SOURCES = st.dictionaries(st.sampled_from(["t", "T", "t_old", "u"]), NAMES)


@given(SOURCES, st.lists(SOURCES, max_size=3), st.sampled_from(["accept", "reject"]))
def test_deciding_everything_leaves_nothing_to_decide(first, later, verdict):
    desk = Desk(**first)
    for source in later:
        review = getattr(desk.review(**source), verdict)("*").include("*")
        for (table, column), (_, _, status) in flagged(review).items():
            if status == "unmapped":
                review.exclude(table, column)
        review.commit()
        assert flagged(desk.review(**source)) == {}


COLUMNS = st.lists(st.sampled_from(["a", "A", "b", "c", "a_2"]), unique=True, min_size=1)
VERBS = st.sampled_from(["include", "exclude", "accept", "reject", "remap", "rename"])
DECISIONS = st.lists(st.tuples(VERBS, st.integers(0, 5), st.sampled_from("aAbcx")), max_size=6)


def decided(review, decisions):
    for verb, position, to in decisions:
        columns = review.table("t").columns
        options = {"to": to} if verb in ("remap", "rename") else {}
        with suppress(InjectlabError):
            getattr(review, verb)("t", columns[position % len(columns)].name, **options)
    return review


@given(COLUMNS, COLUMNS, DECISIONS)
def test_choices_that_are_carried_over_select_the_same(before, after, decisions):
    # What a remap displaced stays red when that remap is replaced, which is nobody's choice.
    assume(sum(verb == "remap" for verb, *_ in decisions) < 2)
    desk = Desk(t=before)
    earlier, review = decided(desk.review(t=after), decisions), desk.review(t=after)
    assert review.carry_over(earlier) == []
    assert sorted(review.selections.rows(), key=str) == sorted(earlier.selections.rows(), key=str)


@given(COLUMNS, COLUMNS, DECISIONS)
def test_unticking_every_line_changes_no_mapping(before, after, decisions):
    desk = Desk(t=before)
    review = decided(desk.review(t=after), decisions)
    for table, column, *_ in review.selections.rows():
        review.tick(table, column, ticked=False)
    review.commit()
    assert desk.mapping() == {name: name for name in before}
    assert not any(field.source.displaced for field in desk.working.tables[0].fields)
