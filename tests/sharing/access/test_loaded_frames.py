"""What is loaded from a lazy frame of a restricted table stays within that table's audience."""

import pytest

ROUTES = [
    "mine.load_table('t', mine['pay'])",
    "mine.load_table('t', realm.package('pay')['pay'].select('salary_band'))",
    "mine.load_table('t', mine.query('SELECT sha256(salary_band) AS h, id * 2 AS n FROM pay'))",
    "mine.load_table('t', mine.query('SELECT id FROM t WHERE id IN (SELECT id FROM pay)'))",
    "mine.load_table('t', mine.query('SELECT id + (SELECT max(id) FROM pay) AS id FROM t'))",
    "mine.load_table('t', pl.LazyFrame({'id': [1]}).join(mine['pay'], on='id'))",
    "mine.load_table('t', mine['pay'].select('id'), 'append')",
    "mine.load_table('t', mine.run_chain('ranked', 'pay'))",
    "import io\nmine.load_table('t', mine.run_chain('copied', 'pay', copy=io.BytesIO()))",
    "mine.load_table('t', mine.run_chain('grouped', 'pay', other=pl.LazyFrame({'id': [1]})))",
    "mine.load_table('t', mine.run_chain('grouped', 't', other=mine['pay']))",
    "mine.load_table('t', mine.run_chain('looked_up', 't'))",
    "mine.add_columns('t', mine['pay'], on='id')",
]
COMPONENTS = """
[mapper.ranked]
sql = "SELECT *, rank() OVER (ORDER BY id) AS r FROM input"

[chain.copied]
outputs = ["copy"]
steps = [{ run_serializer = "csv", to = "copy" }, { sql = "SELECT * FROM input" }]

[chain.grouped]
inputs = ["other"]
steps = [{ sql = "SELECT * FROM input JOIN other USING (id)", for_each = ["id"] }]

[chain.looked_up]
tables = ["pay"]
steps = [{ sql = "SELECT * FROM input JOIN pay USING (id)", for_each = ["id"] }]
"""


@pytest.fixture
def bob(shared, people):
    people.alice("hr.create_package('pay', ['pay'], share_with=bob, memory_map=True)")
    people.bob("mine.inject('pay')")
    people.bob("mine.add_components(components)", components=COMPONENTS)
    return people.bob


def test_every_lazy_route_keeps_the_origin(bob, people):
    for number, route in enumerate(ROUTES):
        bob("mine.load_table('t', pl.DataFrame({'id': [1]}))")
        bob(route)
        bob(f"mine.create_package('out{number}', ['t'])")
        assert people.carol("realm.packages().height") == 0, route
        bob(f"realm.delete_package('out{number}')\nmine.drop_table('t')")


def test_collected_rows_are_the_users_own(bob, people):
    bob("mine.load_table('t', mine.query('SELECT count(*) AS n FROM pay').collect())")
    bob("mine.create_package('total', ['t'])")
    assert people.carol("realm.package('total')['t']") == {"n": [2]}
