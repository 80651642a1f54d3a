import polars as pl
import pytest

from injectlab import InjectlabError, InputError, RefusedError
from tests.support.snapshots import column, data_files, row, unchanged


def test_derived_values_are_stored_in_the_consumer_with_the_key(realm, team):
    team.derive("sales", net="price * qty")
    (stored,) = data_files(realm, "team")
    assert pl.read_parquet(stored).to_dict(as_series=False) == {"id": [3, 1, 2], "net": [5, 4, 10]}
    assert column(team.columns("sales"), "origin") == ["injected"] * 3 + ["local"]
    assert realm.package("core")["sales"].collect().columns == ["id", "price", "qty"]


def test_injected_columns_and_tables_are_read_only(realm, team, sales):
    attempts = [
        lambda: team.derive("sales", price="0"),
        lambda: team.add_columns("sales", sales.select("id", "qty"), on="id"),
        lambda: team.drop_columns("sales", "price"),
        *(
            lambda m=m: team.load_table("sales", sales, mode=m)
            for m in ("replace", "append", "upsert")
        ),
        lambda: team.drop_table("sales", force=True),
    ]
    for attempt in attempts:
        with unchanged(realm), pytest.raises(RefusedError, match="injected from core@1"):
            attempt()


def test_redefining_a_column_recomputes_those_built_on_it(team):
    team.derive("sales", tax="net / 2", net="price * qty")
    team.derive("sales", net="price")
    assert column(team["sales"], "tax") == [1.25, 2, 0.5]
    with pytest.raises(RefusedError, match="built on itself"):
        team.derive("sales", net="tax * 2")
    with pytest.raises(RefusedError, match='"tax".*is built on column "net"'):
        team.drop_columns("sales", "net")


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("qty IN (1, 2)", [True, True, False, False]),
        ("'x'", ["x"] * 4),
        ("sum(qty) OVER ()", [20] * 4),
        ("row_number() OVER (ORDER BY price)", [2, 3, 1, 4]),
        ("lag(qty) OVER (ORDER BY id)", [10, None, 1, 2]),
        ("price * 2 -- a comment", [5, 8, 2, 18]),
    ],
)
def test_formulas_are_right_after_an_append_and_under_a_filter(retail, formula, values):
    retail.derive("sales", x=formula)
    retail.load_table("sales", pl.DataFrame({"id": [4], "price": [9.0], "qty": [7]}), mode="append")
    assert column(retail["sales"], "x") == values
    assert column(retail["sales"].filter(id=2), "x") == [values[2]]
    assert column(retail["sales"].slice(1, 2), "x") == values[1:3]


def test_a_random_column_keeps_its_values(team):
    team.derive("sales", r="random()", at="now()")
    assert team["sales"].collect().equals(team["sales"].collect())


@pytest.mark.parametrize(
    "formula",
    ["price *", "nope + 1", "sum(price)", "price; DROP TABLE t", "*", "1) AS a, (2", "", "(" * 5000,
     "1 AS b", "CAST('x' || id AS int)", "1+" * 60_000 + "1"],
    ids=lambda formula: formula[:20],
)  # fmt: skip
def test_bad_formulas_change_nothing(realm, team, formula):
    with unchanged(realm), pytest.raises(InputError):
        team.derive("sales", good="qty", bad=formula)


def test_sql_cannot_touch_files(realm, team, tmp_path):
    secret, target = tmp_path / "secret.csv", tmp_path / "out.csv"
    secret.write_text("id\n1\n")
    inner = f"id IN (SELECT id FROM read_csv('{secret}'))"
    attempts = [
        lambda: team.query(f"SELECT * FROM read_csv('{secret}')"),
        lambda: team.query(f"SELECT * FROM '{secret}'"),
        lambda: team.query(f"COPY sales TO '{target}'"),
        lambda: team.query("DELETE FROM sales"),
        lambda: team.derive("sales", x=inner),
        lambda: team.to_pandas("sales", where=inner),
        lambda: team.add_check("sales", condition=inner),
        lambda: team.add_dataset("d", "sales", inner),
        lambda: team.add_report("r", f"SELECT * FROM sales WHERE {inner}"),
    ]
    for attempt in attempts:
        with unchanged(realm), pytest.raises(InjectlabError, match="files|one SQL expression"):
            attempt()
    assert not target.exists()


def test_query_parameters_stay_values(team):
    query = "SELECT shop FROM shops WHERE shop = :shop"
    assert column(team.query(query, shop="north"), "shop") == ["north"]
    assert column(team.query(query, shop="' OR 1=1 --"), "shop") == []


def test_added_columns_go_by_key_and_say_what_they_were_computed_on(retail, team):
    added = team.add_columns(
        "sales", pl.DataFrame({"id": [2, 3, 8], "score": [0.2, 0.3, 0.8]}), "id"
    )
    assert column(team["sales"], "score") == [0.3, None, 0.2]
    assert "1 row of the table got nulls" in repr(added)

    retail.load_table("sales", pl.DataFrame({"id": [2, 5], "price": [1.0, 1.0], "qty": [1, 1]}))
    retail.create_package("core")
    assert "computed on core@1" in repr(team.refresh())
    assert column(team["sales"], "score") == [0.2, None]
    assert row(team.columns("sales"), "score")["computed_on"] == "core@1"


def test_replacing_one_added_column_keeps_the_others(team):
    team.add_columns("sales", pl.DataFrame({"id": [1], "a": [1], "b": [2]}), on="id")
    team.add_columns("sales", pl.DataFrame({"id": [2], "a": [7]}), on="id")
    assert team["sales"].select("a", "b").collect().rows() == [(None, None), (None, 2), (7, None)]


def test_added_columns_need_a_unique_key_on_both_sides(realm, retail):
    retail.load_table("t", pl.DataFrame({"k": [1, 1]}))
    for table, keys in (("sales", [1, 1]), ("t", [1, 2])):
        on = "id" if table == "sales" else "k"
        with unchanged(realm), pytest.raises(InputError, match="not a unique key"):
            retail.add_columns(table, pl.DataFrame({on: keys, "s": [0, 1]}), on=on)


def test_a_replace_that_cannot_keep_own_columns_right_changes_nothing(realm, retail, sales):
    retail.derive("sales", net="price * qty")
    retail.add_columns("sales", pl.DataFrame({"qty": [1], "s": [1]}), on="qty")
    for rows in (sales.drop("price"), sales.with_columns(qty=1), sales.with_columns(net=0)):
        with unchanged(realm), pytest.raises(InjectlabError, match="Nothing was changed"):
            retail.load_table("sales", rows)


def test_stored_columns_of_a_large_table_line_up_under_any_query(retail):
    frame = pl.select(k=pl.int_range(400_000))
    scores = frame.with_columns(s=pl.format("s{}", "k"), e=pl.lit("a", pl.Enum(["a"])))
    retail.load_table("t", frame[:150_001], key="k")
    retail.load_table("t", frame[150_001:], mode="append")
    retail.add_columns("t", scores.reverse(), on="k")
    retail.derive("t", before="lag(k) OVER (ORDER BY k)", both="s || '!'")
    expected = scores.with_columns(before=pl.col("k").shift(), both=pl.col("s") + "!").lazy()
    queries = [
        lambda t: t,
        lambda t: t.filter(k=300_001),
        lambda t: t.filter(k=-1),
        lambda t: t.filter(pl.col("k") % 99_991 == 5, pl.col("before") > 10),
        lambda t: t.reverse().head(3),
        lambda t: t.tail(2),
        lambda t: t.join(t.filter(s="s7"), left_on="before", right_on="k"),
    ]
    for query in queries:
        assert query(retail["t"]).collect().equals(query(expected).collect())
    assert "SELECTION" in retail["t"].filter(k=7).explain()
