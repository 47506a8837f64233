"""Warehouse queries out to files and tables."""

import csv
import gzip
import io
from datetime import date, datetime
from decimal import Decimal

import pyarrow.parquet

from etltui.client.watch import Watch
from etltui.model import requests as r
from etltui.runs.movers.export_table import _Table
from etltui.sources.database.connect import connect
from tests.movers.moving import failed, held, meanwhile, mover, ok, put
from tests.site import until

TYPED = """
    SELECT 9007199254740993 AS id, 12345678901234567890.123456789::DECIMAL(38,9) AS exact, -1.50 AS price,
           0.1::DOUBLE + 0.2 AS ratio, true AS yes, DATE '2026-02-03' AS day,
           TIMESTAMP '2026-02-03 04:05:06.789012' AS "at", 'it''s \\ 100% :x é😀' AS "odd name%"
    UNION ALL SELECT 2, NULL, NULL, NULL, NULL, NULL, NULL, ''
"""


def test_parquet_keeps_every_digit(site):
    mover(site, f"SELECT *, sum(id) OVER () AS total FROM ({TYPED}) ORDER BY id DESC", "out/[x].parquet")
    assert ok(site.run("move", simulate=True)).message == "Would write 2 rows to out/[x].parquet"
    assert not (site.root / "out").exists()
    run = ok(site.run("move"))
    assert site.call(r.GetRun(run.run)).rows.inserted == run.rows.read == 2
    first = pyarrow.parquet.ParquetFile(site.root / "out/[x].parquet").read().to_pylist()[0]
    assert list(first.values()) == [
        *(9007199254740993, Decimal("12345678901234567890.123456789"), Decimal("-1.50"), 0.1 + 0.2, True),
        *(date(2026, 2, 3), datetime(2026, 2, 3, 4, 5, 6, 789012), "it's \\ 100% :x é😀", 9007199254740995),
    ]


def test_csv_is_as_safe_for_a_spreadsheet_as_the_sql_commands(site):
    texts = "['=1+1', ' @x', chr(9) || '-2', chr(160) || '+3', chr(27) || chr(8238), 'x,\"y' || chr(10), '', NULL]"
    query = f"SELECT unnest({texts}) AS \"=head\", -1.50 AS price, -2 AS n, ['=a'] AS list, DATE '2026-01-02' AS day"
    mover(site, query, "x.csv.gz")
    ok(site.run("move"))
    written = list(csv.reader(io.StringIO(gzip.decompress((site.root / "x.csv.gz").read_bytes()).decode())))
    assert written == list(csv.reader(io.StringIO(site.cli("sql", query, "--csv").stdout)))
    assert written[1][:2] == ["'=1+1", "-1.50"]


def test_a_file_is_replaced_whole_or_not_at_all_and_only_if_it_is_the_movers_own(site):
    out = site.root / "out"
    put(out, {"n.csv": "someone's work"})
    (out / "n.csv").chmod(0o600)
    mover(site, "SELECT 1 AS n", "out/n.csv")
    failed(site.run("move"), "a different file is already at out/n.csv")
    mover(site, "SELECT 1 AS n", {"file": "out/n.csv", "overwrite": True})
    ok(site.run("move"))
    mover(site, "SELECT if(range < 5000, range, error('late')) AS n FROM range(9000)", "out/n.csv")
    failed(site.run("move"), "late")
    mover(site, "SELECT sum(hash(range)) AS n FROM range(1000000000000)", "out/n.csv")
    watch, run = Watch(site.client), site.call(r.StartRun("move"))
    until(lambda: site.call(r.GetRun(run.run)).progress)
    site.call(r.StopTask("move"))
    assert watch.result(run.run).status == "ABORTED" and held(out) == {"n.csv": "n\n1\n"}
    mover(site, "SELECT 1 AS n WHERE false", "out/n.csv")
    assert site.run("move").message.startswith("Dataset is empty") and held(out) == {"n.csv": "n\n"}
    assert (out / "n.csv").stat().st_mode & 0o777 == 0o600


def test_a_simulated_chain_exports_what_its_earlier_steps_would_load(site):
    put(site.root, {"in.csv": "n\n1\n2\n"})
    site.task("load", "source: {files: in.csv}\nload: {pattern: fact, target: numbers}")
    mover(site, "FROM numbers", {"url": "sqlite:///out/new.db", "table": "copy"})
    site.task("both", "kind: chain\nsteps: [load, move]")
    assert not site.call(r.CheckTasks())
    message = ok(site.run("both", simulate=True)).steps[1].message
    assert message == "Would write 2 rows to the new table copy at out/new.db" and not (site.root / "out").exists()
    assert ok(site.run("both")).steps[1].message == message.replace("Would write", "Wrote")
    mover(site, "FROM numbers", {"url": "sqlite:///warehouse.duckdb", "table": "copy"})
    failed(site.run("move"), "the workspace's own")


def test_a_table_is_created_exactly_then_replaced_whole_and_never_rounded_or_taken_from_others(site, database):
    def export(query, table="report", simulate=False, **keys):
        mover(site, query, {"url": database.url, "table": table} | keys)
        return site.run("move", simulate=simulate)

    assert "the new table report" in ok(export(TYPED, simulate=True)).message
    ok(export(TYPED))
    first, second = database.rows("SELECT * FROM report ORDER BY id DESC")
    assert (first[0], Decimal(first[1]), float(first[2]), first[3], bool(first[4]), *map(str, first[5:])) == (
        *(9007199254740993, Decimal("12345678901234567890.123456789"), -1.5, 0.1 + 0.2, True),
        *("2026-02-03", "2026-02-03 04:05:06.789012", "it's \\ 100% :x é😀"),
    )
    assert second == (2, *[None] * 6, "")

    many, seen = "SELECT range AS ID, 1 / (range + 1) AS ratio, repeat('x', 400) AS \"odd name%\" FROM range(3000)", []
    with meanwhile(_Table, "_verify", lambda: seen.append(count_now(site, database))):
        run = ok(export(many))
    assert (seen, run.rows.inserted, run.rows.deleted) == ([2], 3000, 2)
    failed(export("SELECT 1 AS idd"), "has no column 'idd'", "Did you mean 'id'")
    failed(export("SELECT 1.23456789012345678901 AS price"), "would round or alter values of 'price'")
    assert database.rows("SELECT count(*) FROM report") == [(3000,)]

    database.do("CREATE TABLE theirs (n INTEGER NOT NULL)", "INSERT INTO theirs VALUES (7)")
    failed(export("SELECT 1 AS n", "theirs"), "holds 1 row that this mover did not put there")
    failed(export("SELECT NULL::INT AS n", "theirs", overwrite=True))
    assert database.rows("SELECT n FROM theirs") == [(7,)]
    ok(export("SELECT 1 AS n", "theirs", overwrite=True))
    assert database.rows("SELECT n FROM theirs") == [(1,)]


def count_now(site, database):
    """As another reader sees it, from any thread."""
    with connect(database.url, site.workspace, {}, lambda: None) as reader:
        return int(reader.value("SELECT count(*) FROM report"))


def test_a_table_that_cannot_roll_back_is_refused(site, mariadb):
    mariadb.do("CREATE TABLE old (n INTEGER) ENGINE = MyISAM")
    mover(site, "SELECT 1 AS n", {"url": mariadb.url, "table": "old"})
    failed(site.run("move"), "has no transactions")
