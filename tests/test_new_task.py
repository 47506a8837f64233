"""A task proposed from files loads those files, and asks where they can be read two ways."""

import gzip
import io
import re

import openpyxl
import pytest

from etltui.client.origin import resolve
from etltui.engine.proposing.file_names import name_pattern
from etltui.model import requests as r
from etltui.model.errors import EtlError
from etltui.model.wizard import CreateTask, ProposeTask
from tests import test_capacity_files as capacity
from tests.site import Site


def propose(site, path, **answers):
    return site.call(ProposeTask(str(site.root / path), answers))


def decided(draft):
    return {decision.key: decision.value for decision in draft.decisions}


def load(site, path, name="t", **answers):
    site.call(CreateTask(str(site.root / path), {"name": name} | answers))
    site.call(r.SetMode(name, "production"))
    return site.run(name)


def csv(columns, delimiter=";"):
    return "".join(delimiter.join(row) + "\n" for row in [list(columns), *zip(*columns.values(), strict=True)])


def test_types_are_those_that_load_every_value_and_codes_stay_text(site):
    columns = {
        "asset": (["00417", "12"], "text"),
        "card": (["4111111111111111111", "7"], "text"),
        "contact": (["+4930123456", "+15551234567"], "text"),
        "hotline": (["5551234567", "5559876543"], "text"),
        "zip": (["10115", "80331"], "text"),
        "release": (["1.2.10", "1.10.11"], "text"),
        "house": (["12", "12A"], "text"),
        "sex": (["F", "F"], "text"),
        "blank": (["", ""], "text"),
        "cores": (["4", "N/A"], "integer"),
        "disk bytes": (["5000000000000", "2000000000000"], "integer"),
        "load": (["2.500,75", "0,5"], "double"),
        "cost": (["19,90", "5"], "decimal(18,2)"),
        "active": (["yes", "No"], "boolean"),
        "bought": (["2 Jan 2026", "2026/01/03"], "date"),
        "sold": (["02.01.2026", "03.04.2026"], "date"),
        "due": (["03/04/2026", "25/04/2026"], "date %d/%m/%Y"),
        "met": (["3/4/2026 1:05 PM", "4/25/2026 11:00 AM"], "timestamp %m/%d/%Y %I:%M %p"),
        "seen": (["2026-01-02T03:04:05+02:00", "2026-01-02"], "timestamp"),
        "boot time": (["1767225600", "1767225900"], "timestamp epoch"),
        "cut date": (["20260102", "20261231"], "date"),
    }
    site.write("in.csv", csv({name: values for name, (values, _) in columns.items()}))
    found = decided(propose(site, "in.csv"))
    assert {name: found[f"type.{name}"] for name in columns} == {name: kind for name, (_, kind) in columns.items()}
    assert load(site, "in.csv").exit == "OK"
    assert site.sql("SELECT asset, load, due, cores FROM t ORDER BY 1") == [
        ("00417", 2500.75, "2026-04-03", 4),
        ("12", 0.5, "2026-04-25", None),
    ]


def test_a_value_far_down_or_in_a_later_file_counts(site):
    site.write("in/a.csv", "n,m\n" + "1,1\n" * 30_000 + "2.6,1\n")
    site.write("in/b.csv.gz", gzip.compress(b"M,N,extra\n007,1,5\n"))
    found = decided(propose(site, "in"))
    assert [found[f"type.{name}"] for name in ("n", "m", "extra")] == ["double", "text", "text"]
    assert load(site, "in").rows.inserted == 30_002


def test_what_reads_two_ways_is_asked_and_nothing_is_written_until_it_is_answered(site):
    site.write("in.csv", "day;weight\n03/04/2026;1,234\n")
    draft = propose(site, "in.csv")
    assert ([question.key for question in draft.questions], draft.text) == (["decimal", "type.day"], "")
    with pytest.raises(EtlError, match="'weight' holds '1,234'"):
        site.call(CreateTask(str(site.root / "in.csv")))
    assert propose(site, "in.csv", **{"decimal": ",", "type.day": "date"}).questions[0].key == "type.day"
    month_first = draft.questions[1].choices[1].value
    load(site, "in.csv", **{"decimal": ",", "type.day": month_first})
    assert site.sql("SELECT day, weight FROM t") == [("2026-03-04", 1.234)]


@pytest.mark.parametrize(
    ("files", "pattern", "key"),
    [
        (["id,v\n1,a\n2,b\n"], "current", "id"),
        (["id,v\n1,a\n1,b\n"], "fact", "none"),
        (["id,v\n1,a\n,b\n"], "fact", "none"),
        (["customer_id,day,v\n1,2026-01-01,a\n2,2026-01-01,b\n"], "fact", "none"),
        (["id,v\n1,a\n2,b\n", "id,v\n1,c\n2,d\n"], "fact", "none"),
        (["id,v\n1,a\n2,b\n3,c\n", "id,v\n1,a\n2,b\n3,d\n"], "current", "id"),
        (["time,host,cpu,note\n2026-01-01 10:00,a,1,x\n2026-01-01 10:05,a,2,y\n"], "fact", "none"),
        (["time,host,cpu\n2026-01-01 10:00,a,1\n2026-01-01 10:00,a,2\n"], "fact", "none"),
        (["time,cpu\n2026-01-01 10:00,1\n", "time,cpu\n2026-01-02 10:00,2\n"], "fact", "none"),
        (["time,host,cpu\n2026-01-01 10:00,a,1\n2026-01-01 10:00,b,2\n"], "metrics", None),
    ],
)
def test_no_pattern_or_key_is_proposed_that_would_lose_rows(shared_site, tmp_path, files, pattern, key):
    for n, text in enumerate(files):
        (tmp_path / f"day{n}.csv").write_text(text)
    draft = propose(shared_site, tmp_path)
    found = decided(draft)
    assert (found["pattern"], found.get("key"), draft.problem) == (pattern, key, None)
    assert "deletes:" not in draft.text


def test_wrong_answers_come_back_as_questions(shared_site, tmp_path):
    (tmp_path / "a.csv").write_text("id,v\n1,a\n1,b\n")
    wrong = {"name": "../x", "pattern": "sdc2", "key": "idd", "entity": "w", "type.v": "txt", "name_pattern": "("}
    questions = {question.key: question.why for question in propose(shared_site, tmp_path, **wrong).questions}
    assert questions.keys() == wrong.keys()
    assert "Did you mean 'id'?" in questions["key"]
    assert [question.key for question in propose(shared_site, tmp_path, pattern="scd2").questions] == ["key"]
    assert "rejects 2 rows" in propose(shared_site, tmp_path, **{"type.v": "integer"}).notes[0]
    assert "is not epoch" in propose(shared_site, tmp_path, **{"type.v": "date %Q"}).questions[0].why
    assert "repeated in 1 row" in propose(shared_site, tmp_path, key="id").notes[0]


@pytest.mark.parametrize(
    "expected",
    [
        {"web01_cpu.csv": ("web01", "cpu"), "web01_mem_used.csv": ("web01", "mem_used")},
        {"disk_io_db1.csv": ("db1", "disk_io"), "cpu_9f3a.CSV": ("9f3a", "cpu")},
        {"alpha_2026-01-01.csv": ("alpha", None), "beta.csv.gz": ("beta", None)},
        {"20260101-stats_a+b.json": ("a+b", None), "20260102-stats_c.json": ("c", None)},
        {"rack_1.csv": ("rack_1", None), "rack_2.csv": ("rack_2", None)},
        {"a_cpu_1f.csv": ("a_cpu_1f", "a_cpu"), "b_io_2e.csv": ("b_io_2e", "b_io"), "odd.csv": ("odd", "odd")},
        {"2026-01-01.csv": ("2026-01-01", None), "plain": ("plain", None)},
    ],
)
def test_a_proposed_name_pattern_matches_every_name(expected):
    pattern = name_pattern(list(expected), with_metric=True)
    groups = {name: re.search(pattern, name).groupdict() for name in expected}
    assert {name: (found["entity"], found.get("metric")) for name, found in groups.items()} == expected


def test_a_folder_of_series_becomes_metrics_of_entities_named_by_their_files(site):
    for name in ("web01_cpu", "web01_mem", "db01_cpu"):
        site.write(f"in/{name}.csv", "timestamp,value\n2026-01-01 00:00:00,1\n2026-01-01 00:05:00,2\n")
    site.write("in/LICENSE.txt", "Free to use.\n")
    assert load(site, "in").exit == "OK"
    assert "files: in/*.csv" in (site.root / "tasks/t.yaml").read_text()
    assert site.sql("SELECT entity_name, metric, count(*) FROM etl.metrics GROUP BY ALL ORDER BY ALL") == [
        ("db01", "cpu", 2),
        ("web01", "cpu", 2),
        ("web01", "mem", 2),
    ]
    site.write("in/db02_cpu.csv", "timestamp,value\n2026-01-01 00:00:00,2.5\n")
    assert site.run("t").rows.inserted == 1


def test_files_that_share_their_dates_are_series_of_one_entity_each(shared_site, tmp_path):
    for name in ("web1", "web2"):
        (tmp_path / f"{name}.csv").write_text("day,cpu\n2026-01-01,1\n2026-01-02,2\n")
    assert decided(propose(shared_site, tmp_path))["pattern"] == "metrics"
    assert decided(propose(shared_site, tmp_path / "web1.csv"))["pattern"] == "fact"


def test_a_series_is_offered_and_a_folder_of_several_tables_is_asked_about(shared_site, tmp_path):
    for name, header in [("a_2026-01-01", "x,y"), ("a_2026-01-02", "x,y"), ("b", "p,q")]:
        (tmp_path / f"{name}.csv").write_text(f"{header}\nk,l\n")
    one = propose(shared_site, tmp_path / "a_2026-01-01.csv")
    assert (one.name, decided(one)["files"]) == ("a", f"{tmp_path}/a_2026-01-01.csv")
    assert one.decisions[1].choices[1].value == f"{tmp_path}/a_[0-9]*.csv"
    (question,) = propose(shared_site, tmp_path).questions
    assert [choice.value for choice in question.choices] == [f"{tmp_path}/a_*.csv", f"{tmp_path}/b.csv"]
    chosen = propose(shared_site, tmp_path, files=question.choices[0].value, pattern="snapshot")
    assert [question.key for question in chosen.questions] == ["each_file"]


def test_a_setting_that_a_file_needs_is_asked(site):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("Two")):
        sheet.append(["code", "size"])
        sheet.append(["007", 1.5])
    book.save(saved)
    site.write("a.xlsx", saved.getvalue())
    site.write("a.json", '{"x": [{"a": {"b": 1}}], "y": [{"c": 2}]}')
    site.write("a.csv", "1,2.5\n3,4\n")
    for path, key, choices, answer, row in [
        ("a.xlsx", "sheet", ["Sheet", "Two"], "Two", ("007", 1.5)),
        ("a.json", "records", ["x", "y"], "x", (1,)),
        ("a.csv", "header", [], "p, q", (1, 2.5)),
    ]:
        (question,) = propose(site, path).questions
        assert (question.key, [choice.value for choice in question.choices]) == (key, choices)
        assert load(site, path, key, **{key: answer}).exit == "OK"
        assert site.sql(f"FROM {key} ORDER BY 1")[0] == row


def test_odd_column_names_stay_text_in_the_task_file(site):
    names = ["a: b", "#c", "it's, {x}", 'my "x"', "null", "two\nlines", "_row", "select", "\x1b[2J", "*ü\u2028"]
    header = ",".join('"' + name.replace('"', '""') + '"' for name in names)
    site.write("odd [1].csv", f"{header}\n" + ",".join("1" * len(names)) + "\n")
    run = load(site, "odd [1].csv", key="it's, {x}", entity="#c")
    assert (run.exit, run.rows.inserted, site.value('SELECT "a: b" + "null" FROM t')) == ("OK", 1, 2)


def test_a_new_task_simulates_never_overwrites_and_can_be_undone(site):
    origin = str(site.write("hosts.csv", "hostname,serial,ip\nweb01,S1,10.0.0.1\nweb02,S2,10.0.0.2\n"))
    change = site.call(CreateTask(origin)).change
    run = site.run("hosts")
    assert (run.simulated, run.exit, run.entities.created) == (True, "OK", 2)
    with pytest.raises(EtlError, match="already a task"):
        site.call(CreateTask(origin, {"name": "Hosts"}))
    assert propose(site, "hosts.csv").name == "hosts_2"
    site.call(r.UndoChange(change))
    assert not list(site.workspace.tasks.iterdir())


@pytest.mark.parametrize(("content", "said"), [(None, "No file"), (b"", "holds nothing"), (b"PAR1xxxx", "damaged")])
def test_a_source_that_cannot_be_read_says_why(shared_site, tmp_path, content, said):
    if content is not None:
        (tmp_path / "a.parquet").write_bytes(content)
    with pytest.raises(EtlError, match=said):
        propose(shared_site, tmp_path / "a.parquet")


def test_capacity_planning_layouts_are_recognised_and_meet_on_one_entity(site):
    site.write("systems.csv", capacity.SYSTEMS)
    site.write("drivers.csv", capacity.DRIVERS.replace(";", ","))
    site.write("wide.csv", capacity.WIDE.replace("00:00:00", "01:00:00"))
    site.write("tree.csv", capacity.TREE + "2026-01-02 00:00:00;REMOVE;SYS;Old;old;APP;shop;\n")
    runs = [load(site, "tree.csv"), load(site, "systems.csv", "systems")]
    web01 = site.value("SELECT entity_id FROM etl.metrics WHERE value = 0.42")
    assert "Linux" in capacity.attributes(site, web01)
    runs += [load(site, f"{name}.csv", name) for name in ("drivers", "wide")]
    assert [(run.rows.inserted, run.rows.rejected) for run in runs] == [(3, 1), (4, 1), (1, 0), (3, 0)]
    assert site.value(f"SELECT parent_id FROM etl.hierarchy WHERE child_id = {web01}") == site.entity("Front")
    assert "AIX" in capacity.attributes(site, site.entity("db01"))
    assert site.sql("SELECT type, count(*) FROM etl.entities GROUP BY 1 ORDER BY 1") == [
        ("business_driver", 1),
        ("domain", 2),
        ("system", 3),
    ]


def test_what_a_user_types_is_found_from_where_they_stand(site, tmp_path, monkeypatch):
    site.write("in/a.csv", "a\n1\n")
    (tmp_path / "link").symlink_to(site.root)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(site.root))
    monkeypatch.setenv("PW", "x")
    for typed in ("site/in/a.csv", "in/a.csv", "~/in/a.csv", "link/in/a.csv", f"'{site.root}/in/a.csv' "):
        assert resolve(typed, site.workspace) == (f"{site.root}/in/a.csv", {})
    assert resolve("in/*.csv", site.workspace)[0] == f"{site.root}/in/*.csv"
    assert resolve("mysql://u:${PW}@127.0.0.1/${UNSET}", site.workspace)[1] == {"PW": "x"}


@pytest.fixture(scope="module")
def shared_site(tmp_path_factory):
    """For tests that only propose."""
    with Site(tmp_path_factory.mktemp("site")) as made:
        yield made
