"""The files of capacity-planning tools load with the task files that docs/files.md shows."""

import pytest

from etltui.model import requests as r

SYSTEMS = """\
TS;DURATION;SYSNM;OBJNM;SUBOBJNM;VALUE;DS_SYSNM
2026-01-01 00:00:00;300;Web 1;CPU_UTIL;GLOBAL;0.42;web01
2026-01-01 00:05:00;300;Web One;CPU_UTIL;GLOBAL;0.5;web01
2026-01-01 00:00:00;300;Web 1;CPU_UTIL;GLOBAL;0.1;web02
2026-01-01 00:00:00;300;db01;CPU_UTIL;GLOBAL;0.2;
2026-01-01 00:00:00;300;Web 1;OS_TYPE;GLOBAL;Linux;web01
2026-01-01 00:10:00;300;Web 1;CPU_UTIL;GLOBAL;oops;web01
"""
DRIVERS = """\
TS;DURATION;WKLDNM;OBJNM;SUBOBJNM;VALUE;DS_WKLDNM
2026-01-01 00:00:00;300;Checkout;TOTAL_EVENTS;GLOBAL;2.22E7;
"""
WIDE = """\
TS;DURATION;SYSNM;DS_SYSNM;CPU_UTIL;MEM_UTIL;OS_TYPE
2026-01-01 00:00:00;300;Web 1;web01;0.42;0.7;Linux
2026-01-01 00:00:00;300;db01;;0.2;;AIX
"""
TREE = """\
TS;CHANGETYPE;ENTCATNM;ENTNM;DS_ENTNM;ENTCATNMPARENT;DS_ENTNMPARENT;ENTTYPENM
2026-01-01 00:00:00;ASSERT;APP;Shop;shop;;;svc
2026-01-01 00:00:00;ASSERT;APP;Front;;APP;shop;svc
2026-01-01 00:00:00;ASSERT;SYS;Web 1;web01;APP;Front;
"""


def samples(column, kind, where=""):
    return f"""
        source: {{files: samples.csv, {where}}}
        transform: SELECT *, coalesce(nullif(trim(DS_{column}), ''), {column}) AS ds FROM source
        entity: {{type: {kind}, name: {column}, strong: {{ds: ds}}, catalog: capacity}}
        load: {{pattern: metrics, time: TS, duration: DURATION, metric: OBJNM, subobject: SUBOBJNM, value: VALUE}}
    """


def links(category, kind):
    return f"""
        source: {{files: tree.csv, where: "ENTCATNM = '{category}' AND CHANGETYPE = 'ASSERT'"}}
        transform: SELECT *, coalesce(nullif(trim(DS_ENTNM), ''), ENTNM) AS ds FROM source
        entity: {{type: {kind}, name: ENTNM, strong: {{ds: ds}}, catalog: capacity}}
        load: {{pattern: hierarchy, parent: {{column: DS_ENTNMPARENT, field: ds, type: domain}}}}
    """


def attributes(site, entity):
    return str([source.attributes for source in site.call(r.ShowEntity(entity)).sources])


@pytest.mark.parametrize("delimiter", ";,")
def test_systems_samples_their_attributes_and_their_tree_meet_on_one_entity(site, delimiter):
    site.write("samples.csv", SYSTEMS.replace(";", delimiter))
    site.write("tree.csv", TREE.replace(";", delimiter))
    site.task("domains", links("APP", "domain"))
    site.task("members", links("SYS", "system"))
    site.task("samples", samples("SYSNM", "system", "where: OBJNM <> 'OS_TYPE'"))
    site.task(
        "facts",
        """
        source: {files: samples.csv, where: OBJNM = 'OS_TYPE'}
        transform: SELECT coalesce(nullif(trim(DS_SYSNM), ''), SYSNM) AS ds, SYSNM, VALUE AS os_type FROM source
        entity: {name: SYSNM, strong: {ds: ds}, attributes: {os: os_type}, catalog: capacity}
        load: {pattern: fact, target: system_facts}
        """,
    )
    runs = {task: site.run(task) for task in ("domains", "members", "samples", "facts")}
    assert [run.exit for run in runs.values()] == ["OK", "OK", "WARNING", "OK"]
    assert [reject.line for reject in site.rejects(runs["samples"])] == [7]
    assert site.sql(
        "SELECT entity_name, list(value ORDER BY ts) FROM etl.metrics GROUP BY entity_id, 1 ORDER BY 2"
    ) == [
        ("Web 1", [0.1]),
        ("db01", [0.2]),
        ("Web 1", [0.42, 0.5]),
    ]
    web01 = site.value("SELECT entity_id FROM etl.metrics WHERE value = 0.42")
    assert "Linux" in attributes(site, web01)
    shop, front = site.entity("Shop"), site.entity("Front")
    tree = site.sql("SELECT parent_id, child_id FROM etl.hierarchy WHERE parent_id IS NOT NULL")
    assert set(tree) == {(shop, front), (front, web01)}
    assert site.sql("SELECT type, count(*) FROM etl.entities GROUP BY 1 ORDER BY 1") == [("domain", 2), ("system", 3)]


def test_business_drivers_samples_load(site):
    site.write("samples.csv", DRIVERS)
    site.task("drivers", samples("WKLDNM", "business_driver"))
    assert site.run("drivers").exit == "OK"
    assert site.sql("SELECT metric, value, duration FROM etl.metrics") == [("TOTAL_EVENTS", 2.22e7, 300)]
    assert site.sql("SELECT type, name FROM etl.entities") == [("business_driver", "Checkout")]


def test_the_wide_form_gives_a_sample_for_each_number_and_keeps_text_as_an_attribute(site):
    site.write("wide.csv", WIDE)
    site.task(
        "wide",
        """
        source: {files: wide.csv, columns: {DS_SYSNM: text}}
        transform: SELECT *, coalesce(nullif(trim(DS_SYSNM), ''), SYSNM) AS ds FROM source
        entity: {name: SYSNM, strong: {ds: ds}, attributes: {os: OS_TYPE}}
        load: {pattern: metrics, time: TS, duration: DURATION, values: all}
        """,
    )
    assert site.run("wide").exit == "OK"
    assert site.sql("SELECT entity_name, metric, value FROM etl.metrics ORDER BY ALL") == [
        ("Web 1", "CPU_UTIL", 0.42),
        ("Web 1", "MEM_UTIL", 0.7),
        ("db01", "CPU_UTIL", 0.2),
    ]
    assert "AIX" in attributes(site, site.entity("db01"))
