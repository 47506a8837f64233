"""With a lastcounter or a processed flag a batch is only a part, and nothing may treat it as the whole."""

import sqlite3
from contextlib import closing

import duckdb
import pytest

from etltui.model.errors import EtlError
from etltui.runs import lineage
from etltui.warehouse.db import Db
from etltui.warehouse.guard import check_query

COUNTED = "{url: 'sqlite:///s.db', table: r, lastcounter: ts}"
FLAGGED = "{url: 'sqlite:///s.db', table: f, processed_flag: {column: done, key: [id]}, columns: {n: integer}}"


def source(site, script):
    with closing(sqlite3.connect(site.root / "s.db")) as db:
        db.executescript(script)


def unflagged(site):
    with closing(sqlite3.connect(site.root / "s.db")) as db:
        return [id for (id,) in db.execute("SELECT id FROM f WHERE done IS NOT 1 ORDER BY id")]


def outcome(site, task):
    try:
        return site.run(task).message
    except EtlError as error:
        return str(error)


@pytest.mark.parametrize(
    ("sql", "how"),
    [
        ("select day, count(*) n, max(ts) ts from source group by 1", "GROUP BY"),
        ("select sum(n) n from source", "an aggregate"),
        ("with a as (from source), b as (select day, sum(n) from a group by all) from b", "GROUP BY"),
        ("select *, n / (select sum(n) from source) as share from source", "an aggregate"),
        ("select ts, sum(n) from (select ts::date as ts, n from source) group by ts", "GROUP BY"),
        ("select ts, sum(n) from (select * replace (ts::date as ts) from source) group by ts", "GROUP BY"),
        ("select ts, sum(n) from source group by rollup (ts)", "GROUP BY"),
        ("select *, n - lag(n) over (order by ts) as step from source", "a window function"),
        ("from source qualify row_number() over (partition by id) = 1", "a window function"),
        ("select ts, day, sum(n) from source group by 1, 2", None),
        ("select s.ts, sum(n) from source s group by all", None),
        ("select *, sum(n) over (partition by ts) as total from source", None),
        ("select *, (select max(n) from limits) as most from source", None),
        ("from source join (select id, count(*) from other group by id) using (id)", None),
    ],
)
def test_combining_rows_is_safe_only_within_the_lastcounters_column(sql, how):
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA state; CREATE TABLE state.targets (id INTEGER, name VARCHAR)")
        assert lineage.combining(check_query(Db(connection), sql).tree, "ts") == how


def test_what_needs_whole_groups_is_refused_unless_they_are_by_the_lastcounter(site):
    source(site, "CREATE TABLE r (id INT, day TEXT, ts INT); INSERT INTO r VALUES (1,'a',1), (2,'a',2), (3,'a',2)")
    by = "load: {pattern: fact, target: t, replace_by: [%s]}"
    for text, cause in {
        f"source: {COUNTED}\n{by % 'day'}": "replace_by would delete",
        f"source: {FLAGGED}\n{by % 'id'}": "replace_by would delete",
        f"sources: {{a: {{files: a.csv}}, b: {{files: b.csv}}}}\n{by % 'id'}": "a task for each source",
        f"source: {COUNTED}\ntransform: select id, ts // 10 as ts from source\n{by % 'ts'}": "changes ts",
        f"source: {COUNTED}\ntransform: select day, max(ts) ts from source group by 1\n{by % 'ts'}": "second task",
    }.items():
        site.task("t", text)
        assert cause in outcome(site, "t")
    site.task("t", f"source: {COUNTED}\ntransform: select ts, count(*) n from source group by ts\n{by % 'ts'}")
    assert [site.run("t").exit for _ in range(2)] == ["OK", "OK"]
    assert site.sql("select ts, n from t order by ts") == [(1, 1), (2, 2)]


def test_max_chunks_may_stand_in_the_lastcounter(site):
    source(site, "CREATE TABLE r (ts INT); INSERT INTO r VALUES (1), (2), (3)")
    counted = COUNTED.replace("ts}", "{column: ts, chunk: 1, max_chunks: 2}}")
    site.task("t", f"source: {counted}\nload: {{pattern: fact, target: t}}")
    assert site.run("t").rows.inserted == 2


def test_rejected_rows_stay_unflagged_and_hold_up_nothing(site):
    bad = ", ".join(f"({n}, 'x', 0)" for n in range(1, 21))
    source(site, f"CREATE TABLE f (id INT, n, done INT); INSERT INTO f VALUES (0, 0, 0), {bad}")
    site.task("t", f"source: {FLAGGED}\nload: {{pattern: fact, target: t}}")
    assert [site.run("t").exit for _ in range(2)] == ["WARNING", "WARNING"]
    assert unflagged(site) == list(range(1, 21))
    source(site, "UPDATE f SET n = 7 WHERE id = 7; INSERT INTO f VALUES (30, 30, 0)")
    assert site.run("t").rows.inserted == 2
    assert site.sql("select n from t order by n") == [(0,), (7,), (30,)]
    assert unflagged(site) == [n for n in range(1, 21) if n != 7]


def test_a_row_that_lost_to_a_later_one_is_flagged_and_never_overwrites_it(site):
    source(site, "CREATE TABLE f (id INT, k, n, done INT); INSERT INTO f VALUES (1, 'a', 1, 0), (2, 'a', 2, 0)")
    site.task("t", f"source: {FLAGGED}\nload: {{pattern: current, target: t, key: [k]}}")
    site.run("t")
    assert (unflagged(site), site.value("select n from t")) == ([], 2)


def test_the_flag_itself_makes_no_row_differ(site):
    source(site, "CREATE TABLE f (id INT, n, done INT); INSERT INTO f VALUES (3, 3, NULL)")
    site.task("t", f"source: {FLAGGED}\nload: {{pattern: fact, target: t}}")
    site.run("t")
    source(site, "UPDATE f SET done = 0")
    assert site.run("t").rows.unchanged == site.value("select count(*) from t") == 1
