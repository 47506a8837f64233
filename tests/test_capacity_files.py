"""The files of capacity-planning tools load with the task files that docs/files.md shows."""

import re
from pathlib import Path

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


def documented(file):
    page = (Path(__file__).parent.parent / "docs/files.md").read_text()
    return next(block for block in re.findall(r"```yaml\n(.*?)```", page, re.DOTALL) if f"files: {file}" in block)


def attributes(site, entity):
    return str([source.attributes for source in site.call(r.ShowEntity(entity)).sources])


@pytest.mark.parametrize("delimiter", ";,")
def test_systems_samples_their_attributes_and_their_tree_meet_on_one_entity(site, delimiter):
    site.write("samples.csv", SYSTEMS.replace(";", delimiter))
    site.write("tree.csv", TREE.replace(";", delimiter))
    site.task("tree", documented("tree.csv"))
    site.task("samples", documented("samples.csv"))
    runs = {task: site.run(task) for task in ("tree", "samples")}
    assert [run.exit for run in runs.values()] == ["OK", "WARNING"]
    assert (runs["samples"].source_rows, runs["samples"].rows.read, runs["samples"].rows.inserted) == (6, 5, 4)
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
    site.task(
        "drivers", documented("samples.csv").replace("SYSNM", "WKLDNM").replace("{name", "{type: business_driver, name")
    )
    assert site.run("drivers").exit == "OK"
    assert site.sql("SELECT metric, value, duration FROM etl.metrics") == [("TOTAL_EVENTS", 2.22e7, 300)]
    assert site.sql("SELECT type, name FROM etl.entities") == [("business_driver", "Checkout")]


def test_the_wide_form_gives_a_sample_for_each_number_and_keeps_text_as_an_attribute(site):
    site.write("wide.csv", WIDE)
    site.task("wide", documented("wide.csv"))
    assert site.run("wide").exit == "OK"
    assert site.sql("SELECT entity_name, metric, value FROM etl.metrics ORDER BY ALL") == [
        ("Web 1", "CPU_UTIL", 0.42),
        ("Web 1", "MEM_UTIL", 0.7),
        ("db01", "CPU_UTIL", 0.2),
    ]
    assert "AIX" in attributes(site, site.entity("db01"))


def test_a_file_of_attributes_alone_makes_its_entities_and_can_be_undone(site):
    site.write("samples.csv", SYSTEMS.splitlines()[0] + "\n2026-01-01 00:00:00;300;Web 1;os_type;GLOBAL;7.9;web01\n")
    site.task("samples", documented("samples.csv"))
    run = site.run("samples")
    assert (run.exit, run.rows.read, run.entities.created) == ("OK", 0, 1)
    assert "'os_type': '7.9'" in attributes(site, site.entity("Web 1"))
    site.call(r.UndoRun(run.run))
    assert not site.sql("FROM etl.entities")


def test_a_row_of_an_unknown_type_or_change_is_rejected_and_namesakes_of_two_types_stay_two(site):
    more = [
        "ASSERT;SYS;Shop;shop;APP;shop",
        "ASSERT;NET;Lan;lan;;",
        "ASSERT;SYS;a;a;NET;lan",
        "REVOKE;SYS;b;b;APP;shop",
    ]
    site.write("tree.csv", TREE + "".join(f"t;{row};\n" for row in more))
    site.task("tree", documented("tree.csv"))
    reasons = [reject.reason.split(":")[0] for reject in site.rejects(site.run("tree"))]
    assert reasons == ["type is none of", "parent_type is none of", "it fails the check is_an_assertion"]
    assert site.sql("SELECT type FROM etl.entities WHERE name = 'Shop' ORDER BY 1") == [("domain",), ("system",)]
