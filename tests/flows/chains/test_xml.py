"""XML to XML. Two documents are the same if their canonical forms are."""

import re
from pathlib import Path
from xml.etree import ElementTree

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from injectlab.errors import InputError
from tests.flows.chains.samples import saved

ORDER_1 = """<order id="1" m:by="a &quot;b&quot;&#10;c">
  <cust no="7"><name>Ann &amp; Bo</name></cust>
  <lines><line sku="x"><qty>2</qty></line><line sku="y"><qty>1</qty></line></lines></order>"""
ORDER_2 = """<order id="2"><cust no="5"><name xml:lang="fr">Chloé</name></cust><m:rush>yes</m:rush>
  <lines><line sku="x"><qty>4</qty></line></lines></order>"""
FEED = '<feed xmlns="urn:shop" xmlns:m="urn:meta" m:version="2">%s</feed>'
ORDERS = FEED % (ORDER_1 + ORDER_2)


def canonical(text, strip_text=True):
    return ElementTree.canonicalize(text, strip_text=strip_text, rewrite_prefixes=True)


def converted(project, source, *steps, parser=None, **serializer):
    project.add_components(
        {
            "parser": {"p": {"format": "xml", **(parser or {})}},
            "mapper": {f"m{n}": step for n, step in enumerate(steps)},
            "serializer": {"s": {"format": "xml", **serializer}},
            "chain": {
                "c": {
                    "steps": [
                        {"run_parser": "p"},
                        *({"run_mapper": f"m{n}"} for n in range(len(steps))),
                        {"run_serializer": "s"},
                    ]
                }
            },
        }
    )
    project.run_chain("c", source.encode() if isinstance(source, str) else source, output="out.xml")
    return Path("out.xml").read_text()


def test_a_document_comes_out_as_it_went_in(project):
    project.run_chain("xml", saved("in.xml", ORDERS), output="out.xml")
    assert canonical(Path("out.xml").read_text()) == canonical(ORDERS)
    assert 'm:version="2"' in Path("out.xml").read_text()


def test_sql_uses_plain_names_and_new_columns_join_the_namespace(project):
    sql = 'select "cust.name", id, id * 10 as "cust.rank", id + 1 as next from input where id > 1'
    assert canonical(converted(project, ORDERS, {"sql": sql})) == canonical(
        FEED % '<order id="2"><cust><name>Chloé</name><rank>20</rank></cust><next>3</next></order>'
    )


def test_records_are_reordered(project):
    result = converted(project, ORDERS, {"sort": ["cust.no"]})
    assert canonical(result) == canonical(FEED % (ORDER_2 + ORDER_1))


def test_records_are_regrouped(project):
    result = converted(
        project,
        ORDERS,
        {"unnest": ["lines.line"], "select": ["sku", "id", "qty", "cust.no"]},
        {"nest": {"order": ["id", "qty", "cust.no"]}},
        record="product",
    )
    assert canonical(result) == canonical(
        FEED
        % """<product sku="x"><order id="1"><qty>2</qty><cust no="7"/></order>
               <order id="2"><qty>4</qty><cust no="5"/></order></product>
             <product sku="y"><order id="1"><qty>1</qty><cust no="7"/></order></product>"""
    )


def test_repeated_groups_are_reordered_and_none_is_invented(project):
    source = '<a><r id="1"><l n="2"/><l n="1"/></r><r id="2"/></a>'
    result = converted(project, source, {"unnest": ["l"], "sort": ["n"], "nest": {"l": ["n"]}})
    assert canonical(result) == canonical('<a><r id="1"><l n="1"/><l n="2"/></r><r id="2"/></a>')


def test_a_file_for_each_group(project, notices):
    steps = [{"run_parser": "xml"}, {"run_serializer": "xml", "for_each": ["id"]}]
    project.add_components({"chain": {"c": {"steps": steps}}})
    project.run_chain("c", ORDERS.replace("<cust", "<new/><cust").encode(), output="{id}.xml")
    assert sum("empty elements" in notice for notice in notices) == 1
    assert canonical(Path("2.xml").read_text()) == canonical(FEED % ORDER_2)


def test_several_files_keep_what_they_share(project):
    paths = [
        saved("1.xml", '<a v="1" day="1"><r n="1"/></a>'),
        saved("2.xml", '<a v="1" day="2"><r n="2"><b c="x"/></r></a>'),
    ]
    assert canonical(converted(project, paths)) == canonical(
        '<a v="1"><r n="1"/><r n="2"><b c="x"/></r></a>'
    )


def test_only_the_elements_around_all_records_are_kept(project, notices):
    source = '<a><b k="1"><c k="2"><r n="1"/></c><c k="3"><r n="2"/></c></b></a>'
    result = converted(project, source, parser={"record": "r"})
    assert "elements outside the records" in notices[-1]
    assert canonical(result) == canonical('<a><b k="1"><r n="1"/><r n="2"/></b></a>')
    assert canonical(converted(project, source, parser={"record": "a"})) == canonical(source)
    with pytest.raises(InputError, match="one root, but there are 2 rows"):
        converted(project, source, {"unnest": ["b.c"]}, parser={"record": "a"})


def test_a_document_with_no_records_keeps_its_root(project):
    result = converted(project, FEED % "", parser={"columns": ["id"]})
    assert canonical(result) == canonical(FEED % "")


def test_the_structure_can_be_dropped(project):
    result = converted(project, ORDERS, {"select": ["id", "cust.no"]}, keep_structure=False)
    assert "<rows>\n  <row><id>1</id><cust.no>7</cust.no></row>" in result


def test_a_lookup_file_lends_no_structure(project):
    steps = [{"sql": "select id, city from input join shops using (id)"}]
    project.add_components({"chain": {"c": {"inputs": ["shops"], "steps": steps}}})
    shops = saved("shops.xml", '<shops><shop id="1" city="Ulm"/></shops>')
    project.run_chain("c", pl.DataFrame({"id": [1]}), shops=shops, output="out.xml")
    assert "<row><id>1</id><city>Ulm</city></row>" in Path("out.xml").read_text()


def test_paths_and_namespaces_shape_any_table(project):
    frame = pl.DataFrame({"id": [1], "name": ["A"], "line": [[{"sku": "x", "qty": 2}]]})
    paths = {"id": "@m:id", "name": "cust/m:name", "line": "lines/line", "sku": "@sku", "qty": "."}
    options = {"format": "xml", "paths": paths, "namespaces": {"": "urn:shop", "m": "urn:meta"}}
    project.add_components({"serializer": {"s": {"root": "m:feed", **options}}})
    project.run_chain("s", frame, output="out.xml")
    assert canonical(Path("out.xml").read_text()) == canonical(
        """<feed xmlns="urn:meta" xmlns:m="urn:meta"><row xmlns="urn:shop" m:id="1">
        <cust><m:name>A</m:name></cust><lines><line sku="x">2</line></lines></row></feed>"""
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"paths": {"cust.no": "@id"}}, "same path"),
        ({"paths": {"id": "@p:id"}}, 'Declare the prefix "p"'),
        ({"paths": {"di": "@id"}}, '"di"'),
        ({"paths": {"id": "@a/b"}}, "not valid"),
        ({"paths": {"lines.line": "@a"}}, "must end in an element"),
        ({"namespaces": {'a="" b': "urn:x"}}, "not valid"),
    ],
)
def test_faulty_paths(project, options, message):
    with pytest.raises(InputError, match=message):
        converted(project, ORDERS, **options)


def test_verbatim_keeps_what_typed_columns_cannot(project, notices):
    source = """<a xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:t="urn:t">
      <r xsi:type="t:big"><price>9.50</price><flag/><id>1</id><t:id>2</t:id></r>
      <r><price xsi:nil="true"/></r></a>"""
    converted(project, source)
    assert re.search("empty elements .*share a name .*xsi attributes", notices[-1])
    result = converted(project, source, parser={"verbatim": True})
    assert canonical(result) == canonical(source)
    assert 'xmlns:t="urn:t"' in result


SPELLED = """<r at="2026-03-01T10:00:00+02:00" ok="TRUE"><p>9.50</p><d>31/01/2026</d></r>
<r at="2026-03-01T11:00:00Z" ok="false"><p>10</p><d>01/02/2026</d></r>"""


@pytest.mark.parametrize("bad", ["", '<r n="x"><p>1.250</p></r>'])
def test_typed_values_keep_their_spelling(project, notices, bad):
    rejecting = {"schema": {"n": "integer"}, "outputs": ["bad"], "rejects_to": "bad"}
    options = rejecting | {"max_rejects": 1} if bad else {}
    steps = [{"sql": "select * from input where p > 9 order by p"}]
    project.add_components({"parser": {"p": {"format": "xml", "steps": steps, **options}}})
    source = saved("in.xml", f"<a>{bad}{SPELLED}</a>")
    project.run_chain("p", source, output="out.xml", **({"bad": None} if bad else {}))
    assert canonical(Path("out.xml").read_text()) == canonical(f"<a>{SPELLED}</a>")
    assert not any("does not keep" in notice for notice in notices)


def test_a_spelling_follows_a_copied_column_but_not_a_computed_one(project):
    sql = "select p as q, p + 0.5 as p, cast(d + interval '1 day' as date) as d from input"
    nest = {"nest": {"l": ["q"]}}
    result = converted(project, f"<a>{SPELLED}</a>", {"sql": sql}, nest, {"rename": {"p": "s"}})
    assert canonical(result) == canonical(
        """<a><r><s>10.0</s><d>2026-02-01</d><l><q>9.50</q></l></r>
        <r><s>10.5</s><d>2026-02-02</d><l><q>10</q></l></r></a>"""
    )


def test_spellings_of_several_large_files(project):
    texts = [[f"{n}" for n in range(9)], [f"{n}.{n % 10}0" for n in range(9, 30_000)]]
    records = ["".join(f"<r><p>{text}</p></r>" for text in part) for part in texts]
    paths = [saved(f"{n}.xml", f"<a>{part}</a>") for n, part in enumerate(records)]
    assert re.findall("<p>(.*)</p>", converted(project, paths)) == texts[0] + texts[1]


def test_two_spellings_of_one_number_are_both_kept(project):
    result = converted(project, '<a><r p="9.50"/><r p="9.5"/><r p="0.05"/></a>')
    assert re.findall('p="(.*?)"', result) == ["9.50", "9.5", "0.05"]


def test_a_spelling_that_is_lost_is_announced(project, notices):
    result = converted(project, '<a><r p="9.50"/><r p="N/A"/><r p="0.05"/></a>')
    assert '<r p="9.50">' in result
    assert 'does not keep every spelling in "p" (verbatim)' in notices[-1]


NAMES = ["a", "b", "{urn:1}a", "{urn:2}a", "{urn:1}c.d"]
TEXT = st.text('1.0 <&"\né', max_size=3)


@st.composite
def elements(draw, tag, depth):
    attributes = draw(st.dictionaries(st.sampled_from(NAMES), TEXT, max_size=2))
    element = ElementTree.Element(tag, attributes)
    tags = draw(st.lists(st.sampled_from(NAMES), max_size=3 if depth else 0))
    element.extend([draw(elements(inner, depth - 1)) for inner in sorted(tags)])
    element.text = None if tags else draw(TEXT)
    return element


@settings(max_examples=40)
@given(st.lists(elements("r", 2), min_size=1, max_size=3))
def test_any_document_survives_verbatim(project, records):
    def exactly(root):
        return [canonical(ElementTree.tostring(r).strip(), strip_text=False) for r in root]

    root = ElementTree.Element("{urn:1}all")
    root.extend(records)
    source = ElementTree.tostring(root, encoding="unicode")
    result = converted(project, source, parser={"verbatim": True})
    assert exactly(ElementTree.fromstring(result)) == exactly(root)
