"""Each option of a load, as a user would set it."""

import duckdb
import pytest

from etltui.model import requests as r
from tests.loading import Feed, counts, failure, numbered, undo

NUMBERS = {"columns": {"n": "integer"}}
HOSTS = {"entity": {"name": "k"}}
PARTS = {"each_file": "part", "chunk_size": "10B"}
TABLES = {"fact": {}, "current": {"key": ["k"]}, "scd2": {"key": ["k"]}, "snapshot": {}, "swap": {}}


def test_tasks_that_share_a_fact_each_keep_to_their_own_rows(site):
    one, two = Feed(site, "fact", key=["k"]), Feed(site, "fact", "u", target="t", replace_by=["k"])
    first = one.load("k,v|1,a")
    two.load("k,v|1,b|1,c")
    assert counts(two.load("k,v|1,d")) == {"inserted": 1, "deleted": 2}
    assert one.rows() == [("1", "a"), ("1", "d")]
    undo(site, first)
    assert one.rows() == [("1", "d")]
    assert "only facts can share one" in failure(Feed(site, "current", "w", target="t", key=["k"]).load("k|1"))


def test_replace_by_with_a_key_deletes_only_the_keys_that_a_day_lost(site):
    feed = Feed(site, "fact", key=["k"], replace_by=["day"])
    feed.load("k,day|1,mon|2,mon|3,tue")
    assert counts(feed.load("k,day|1,mon|4,mon")) == {"unchanged": 1, "inserted": 1, "deleted": 1}
    assert feed.rows("k") == [("1",), ("3",), ("4",)]


@pytest.mark.parametrize(("on_change", "kept"), [("replace", "ad"), ("append", "aabd")])
def test_on_change_says_what_a_rewritten_file_means(site, on_change, kept):
    feed = Feed(site, "fact")
    feed.put("v|a|b", "day")
    feed.load()
    feed.put("v|a|d", "day")
    assert "on_change" in failure(feed.load())
    feed.edit("source", on_change=on_change)
    simulated, run = feed.load(simulate=True), feed.load()
    assert counts(simulated) == counts(run)
    assert feed.rows() == [(v,) for v in kept]
    undo(site, run)
    assert feed.rows() == [("a",), ("b",)]


def test_order_by_on_undeclared_text_is_refused(site):
    assert "9 comes after 10" in failure(Feed(site, "current", key=["k"], order_by=["n"]).load("k,n|a,9|a,10"))


def test_a_tie_in_order_by_rejects_the_earlier_row(site):
    feed = Feed(site, "current", key=["k"], order_by=["n"], source=NUMBERS)
    assert counts(feed.load("k,v,n|k,a,2|k,b,2|k,b,2|k,c,1")) == {"inserted": 1, "rejected": 1, "repeated": 2}
    assert feed.rows("v") == [("b",)]


def test_untracked_columns_update_in_place(site):
    feed = Feed(site, "scd2", key=["k"], track=["Owner"])
    feed.load("k,owner,note|1,ops,a", "k,owner,note|1,ops,b", "k,owner,note|1,dev,c")
    assert feed.rows("owner, note, is_current") == [("dev", "c", True), ("ops", "b", False)]


def test_a_row_that_fails_a_check_is_rejected_by_its_name(site):
    Feed(site, "snapshot", "known").load("k|a|b|c")
    checks = {"positive": "n > 0", "listed": "k IN (SELECT k FROM known)"}
    feed = Feed(site, "fact", checks=checks, source=NUMBERS)
    for run in (feed.load("k,n|a,1|b,-1|c,|z,1", simulate=True), feed.load()):
        reasons = [(reject.line, reject.reason) for reject in site.rejects(run)]
        assert reasons == [(3, "it fails the check positive"), (5, "it fails the check listed")]
    assert feed.rows("k") == [("a",), ("c",)]


@pytest.mark.parametrize("pattern", ["current", "snapshot", "swap"])
def test_a_new_column_comes_and_goes_with_its_run(site, pattern):
    feed = Feed(site, pattern, task=HOSTS, **TABLES[pattern])
    feed.load("k,v|a,1")
    before = feed.rows(), feed.types()
    simulated, run = feed.load("k,v|a,2", "k,v,rack|a,3,r1|b,3,r2", simulate=True), feed.load()
    assert counts(simulated) == counts(run) and run.entities.created == 1
    assert site.sql("SELECT entity_name, rack FROM t WHERE v = '3' ORDER BY k") == [("a", "r1"), ("b", "r2")]
    undo(site, run)
    assert (feed.rows(), feed.types()) == before


@pytest.mark.parametrize(
    ("pattern", "options"),
    [
        ("scd2", {"key": ["s"], "as_of": "n", "deletes": "missing"}),
        ("swap", {"key": ["s"]}),
    ],
)
def test_no_column_name_clashes_with_the_names_in_the_load_itself(site, pattern, options):
    names = [*"sbglpruvw", "src", "pos", "live", "later", "last", "differs", "who", "entity", "select", "valid_from"]
    feed = Feed(site, pattern, task={"entity": {"name": "b"}}, **options)
    for day in "12":
        row = ",".join(["key", *[day] * (len(names) - 1), f"2026-01-0{day}"])
        simulated, run = feed.load(f"{','.join(names)},n|{row}|{row}", simulate=True), feed.load()
        assert counts(simulated) == counts(run) and run.rows.changed
    undo(site, run)
    assert set(feed.rows('s, "select", entity_name')) == {("key", "1", "1")}


def test_a_file_that_omits_a_column_leaves_its_values(site):
    feed = Feed(site, "current", key=["k"])
    feed.load("k,v,rack|a,1,r1", "k,v|a,2")
    assert feed.rows() == [("a", "2", "r1")]


def test_an_equal_snapshot_is_unchanged_after_its_source_dropped_a_column(site):
    feed = Feed(site, "snapshot")
    feed.load("k,v|a,1")
    assert counts(feed.load("k|a", "k|a")) == {"inserted": 1, "deleted": 1, "unchanged": 1}


def test_an_empty_extract_empties_the_target_when_that_is_allowed(site):
    feed = Feed(site, "snapshot")
    feed.load("k|1", "k")
    site.cli("run", "t", "--allow-shrink")
    assert feed.rows() == []


def test_a_snapshot_that_finds_several_files_asks_what_they_are(site):
    feed = Feed(site, "snapshot")
    feed.edit("source", each_file=None)
    assert "Set source.each_file" in failure(feed.load("k|1", "k|2"))


def test_parts_are_one_extract_which_is_loaded_when_any_changes(site):
    feed = Feed(site, "current", key=["k"], deletes="missing", source=PARTS)
    feed.put("k,v|1,a|2,a", "east")
    feed.put("k,v,rack|3,a,r|2,b,r", "west")
    assert counts(feed.load()) == {"inserted": 3, "rejected": 1}
    assert counts(feed.load()) == {}
    feed.put("k,v|4,a|5,a", "east")
    assert counts(feed.load(simulate=True)) == counts(feed.load()) == {"inserted": 2, "unchanged": 2, "deleted": 1}


def test_max_chunks_stops_a_run_and_the_next_says_what_it_skipped(site):
    feed = Feed(site, "fact", source={"chunk_size": "1B"})
    assert feed.load("k|1", "k|2", "k|3", max_chunks=2).message == "Stopped after 2 chunks, as asked"
    assert counts(run := feed.load()) == {"inserted": 1}
    assert "Skipped 2 files already loaded" in site.log(run)


@pytest.mark.parametrize(
    ("options", "edit", "logged"),
    [
        ({}, {}, "Resuming: skipped 2 of 3 chunks"),
        ({"from_start": True}, {}, "Starting over: dropped 2 staged chunks"),
        ({}, {"restart": "beginning"}, "Starting over: dropped 2 staged chunks"),
    ],
)
def test_a_swap_keeps_its_staged_chunks_unless_told_to_start_over(site, options, edit, logged):
    feed = Feed(site, "swap", source=PARTS)
    feed.load(numbered(2))
    feed.load(numbered(2, start=2), numbered(2, start=4), max_chunks=2)
    assert len(feed.rows()) == 2
    feed.edit(**edit)
    assert logged in site.log(feed.load(**options))
    assert feed.rows("k") == [(str(k),) for k in range(6)]


def test_a_staged_chunk_is_read_again_if_its_file_changed(site):
    feed = Feed(site, "snapshot", source=PARTS | NUMBERS)
    for name in "abc":
        feed.put(f"k,n|{name},1|{name},x", name)
    feed.load(max_chunks=2)
    feed.put("k,n|b,2|b,3", "b")
    run = feed.load()
    assert "Resuming: skipped 1 of 3" in site.log(run)
    assert feed.rows() == [("a", 1), ("b", 2), ("b", 3), ("c", 1)]
    assert [(reject.file, reject.line) for reject in site.rejects(run)] == [("t/a.csv", 3), ("t/c.csv", 3)]


def test_parts_whose_types_differ_are_refused_rather_than_rounded(site):
    feed = Feed(site, "swap", source=PARTS | {"files": "*.parquet"})
    with duckdb.connect() as db:
        for name, value in (("a", "1::BIGINT"), ("b", "1.5::DOUBLE")):
            db.execute(f"COPY (SELECT {value} AS n) TO '{site.root}/{name}.parquet'").fetchall()
    assert "'n' has different types in different files" in failure(feed.load())
    feed.edit("source", columns={"n": "double"})
    assert counts(feed.load()) == {"inserted": 2} and feed.rows() == [(1,), (1.5,)]


@pytest.mark.parametrize("pattern", ["fact", "scd2", "swap"])
def test_a_transform_can_join_a_view_and_its_rejects_keep_their_lines(site, pattern):
    Feed(site, "snapshot", "racks").load("k,rack|a,r1|b,r2")
    transform = "SELECT *, n * 2 AS twice FROM source LEFT JOIN racks USING (k) WHERE k <> 'out'"
    options = {"checks": {"racked": "rack IS NOT NULL"}} | TABLES[pattern]
    feed = Feed(site, pattern, source=NUMBERS, task=HOSTS | {"transform": transform}, **options)
    simulated, run = feed.load("k,n|a,1|out,1|b,x|c,1", simulate=True), feed.load()
    assert counts(simulated) == counts(run) == {"inserted": 1, "rejected": 2} and run.source_rows == 4
    assert [reject.line for reject in site.rejects(run)] == [4, 5]
    assert feed.rows("entity_name, rack, twice") == [("a", "r1", 2)]


def test_a_transform_that_aggregates_sees_one_file_at_a_time(site):
    feed = Feed(site, "fact", source=NUMBERS, task={"transform": "SELECT k, sum(n) AS n FROM source GROUP BY k"})
    assert counts(feed.load("k,n|a,1|a,2|a,x", "k,n|a,4")) == {"inserted": 2, "rejected": 1}
    assert feed.rows() == [("a", 3), ("a", 4)]


def test_a_row_rejected_before_a_transform_stops_deletes(site):
    transform = {"transform": "SELECT upper(k) AS k, n FROM source"}
    feed = Feed(site, "current", key=["k"], deletes="missing", source=NUMBERS, task=transform)
    feed.load("k,n|a,1|b,1|c,1")
    assert counts(feed.load("k,n|a,1|b,x|c,1")) == {"unchanged": 2, "rejected": 1}


def test_a_value_that_breaks_a_transform_fails_only_its_file(site):
    feed = Feed(site, "fact", task={"transform": "SELECT v::INTEGER AS v FROM source"})
    feed.put("v|x", "bad")
    message = failure(feed.load("v|1", "v|2"))
    assert "t/bad.csv" in message and "'x'" in message
    assert feed.rows() == [(1,), (2,)]


@pytest.mark.parametrize("values", [["cpu", "mem"], ["all"]])
def test_a_wide_file_gives_a_sample_per_cell(site, values):
    feed = Feed(site, "metrics", values=values, subobject="disk", duration="secs", task=HOSTS)
    run = feed.load("time,k,disk,secs,cpu,mem|2026-01-01 10:00:00,web,c,60,1.5,oops|2026-01-01 10:01:00,web,,60,,4")
    assert counts(run) == {"inserted": 2, "rejected": 1} and run.source_rows == 2
    samples = site.sql("SELECT minute(ts), metric, subobject, value, duration FROM etl.metrics ORDER BY ts")
    assert samples == [(0, "cpu", "c", 1.5, 60), (1, "mem", None, 4, 60)]


def test_a_link_that_would_make_a_cycle_is_rejected(site):
    feed = Feed(site, "hierarchy", parent={"column": "up"}, task={"entity": {"name": "k", "type": "domain"}})
    feed.load("k,up|top,|mid,top|low,mid")
    run = feed.load("k,up|top,low|new,low")
    assert counts(run) == {"inserted": 1, "rejected": 1}
    assert [(reject.line, "cycle" in reject.reason) for reject in site.rejects(run)] == [(2, True)]
    assert counts(feed.load("k,up|mid,|top,mid")) == {"updated": 2}


@pytest.mark.parametrize(
    ("pattern", "changes"),
    [("fact", {"inserted": 1, "unchanged": 1}), ("snapshot", {"inserted": 2, "deleted": 2})],
)
def test_a_derived_table_reads_the_warehouse(site, pattern, changes):
    sales = Feed(site, "fact", "sales", source=NUMBERS)
    sales.load("k,n|a,1|a,2|b,5")
    totals = Feed(site, pattern, source={"warehouse": "SELECT k, sum(n) AS total FROM sales GROUP BY k"})
    assert (counts(totals.load()), counts(totals.load())) == ({"inserted": 2}, {"unchanged": 2})
    sales.load("k,n|b,1")
    assert counts(totals.load(simulate=True)) == counts(totals.load()) == changes
    assert {("a", 3), ("b", 6)} <= set(totals.rows())


def test_rows_that_are_read_again_with_a_new_column_are_not_stored_twice(site):
    feed = Feed(site, "fact", source={"warehouse": "SELECT unnest([1, 1, 2]) AS n"})
    feed.load()
    feed.edit("source", warehouse="SELECT unnest([1, 1, 1]) AS n, 'x' AS a")
    assert counts(feed.load(simulate=True)) == counts(feed.load()) == {"updated": 2, "inserted": 1}
    feed.edit("source", warehouse="SELECT unnest([1, 2]) AS n, 'x' AS a, 'y' AS b")
    assert (counts(feed.load()), counts(feed.load())) == ({"updated": 2}, {"unchanged": 2})
    assert feed.rows() == [(1, "x", "y"), (1, "x", None), (1, "x", None), (2, "x", "y")]


@pytest.mark.parametrize("pattern", ["current", "scd2"])
def test_a_simulation_shows_rows_that_would_come_change_and_go(site, pattern):
    feed = Feed(site, pattern, key=["k"], deletes="missing")
    feed.load("k,v|1,a|2,a|3,a")
    run = feed.load("k,v|1,a|2,b|4,c", simulate=True)
    assert [(shown.action, shown.old, shown.new) for shown in site.call(r.ListExamples(run.run))] == [
        ("inserted", None, {"k": "4", "v": "c"}),
        ("updated", {"k": "2", "v": "a"}, {"k": "2", "v": "b"}),
        ("deleted", {"k": "3", "v": "a"}, None),
    ]


def test_a_simulated_snapshot_shows_the_rows_that_differ(site):
    feed = Feed(site, "snapshot")
    feed.load(numbered(200))
    assert feed.put(numbered(200, start=1))
    shown = [line.split() for line in site.cli("run", "t", "--simulate").stdout.splitlines()]
    assert [line for line in shown if line[:1] in (["inserted"], ["deleted"])] == [
        ["inserted", "k=200,", "v=x"],
        ["deleted", "k=0,", "v=x"],
    ]
