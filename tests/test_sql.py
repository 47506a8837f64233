"""`etltui sql` reads the warehouse's views, and can do nothing else."""

import csv
import io
import json
from decimal import Decimal

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError
from tests.samples import metrics_task
from tests.site import Site


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    with Site(tmp_path_factory.mktemp("sql")) as site:
        metrics_task(site, "agents", ["web1", "=1+1", "\x1b[2J[/]"], hours=2)
        site.write(".env", "PASSWORD=hunter2\n")
        site.write("secret.csv", "a\nhunter2\n")
        site.run("agents")
        yield site


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM data.t1",
        "SELECT 1; DELETE FROM data.t1",
        "COMMIT; DELETE FROM data.t1",
        "WITH a AS (DELETE FROM data.t1 RETURNING *) SELECT 1",
        "WITH a AS (COPY (SELECT 1) TO '{root}/out.csv') SELECT 1",
        "COPY (SELECT 1) TO '{root}/out.csv'",
        "ATTACH '{root}/out.csv'",
        "SET GLOBAL threads = 1",
        "PRAGMA version",
        "EXPLAIN ANALYZE DELETE FROM data.t1",
        "CALL checkpoint()",
        "FROM checkpoint()",
        "FROM read_text('{root}/.env')",
        "FROM system.main.READ_BLOB('{root}/.env')",
        "FROM '{root}/secret.csv'",
        'FROM "{root}/secret".csv',
        "FROM secret.csv",
        'WITH "{root}/secret.csv" AS (FROM \'{root}/secret.csv\') FROM "{root}/secret.csv"',
        "DESCRIBE '{root}/secret.csv'",
        "SUMMARIZE '{root}/secret.csv'",
        "SHOW '{root}/secret.csv'",
        "SELECT (SELECT content FROM read_text('{root}/.env'))",
        "FROM range(1) a, LATERAL (FROM glob('{root}/*'))",
        "FROM query('FROM read_text(''{root}/.env'')')",
        "FROM query_table('{root}/secret.csv')",
        "FROM histogram('{root}/secret.csv', a)",
        "SELECT json_serialize_plan('FROM ''{root}/secret.csv''')",
        "FROM state.parts",
    ],
)
def test_a_query_that_writes_or_reads_a_file_is_refused(loaded, query):
    with pytest.raises(EtlError) as refusal:
        loaded.call(r.Query(query.format(root=loaded.root)))
    assert refusal.value.problem.usage
    assert "hunter2" not in str(refusal.value)
    assert not (loaded.root / "out.csv").exists()
    assert loaded.value("SELECT count(*) FROM etl.metrics") == 6


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("select count(*) from ETL.Metrics; -- all of them", 6),
        ("WITH RECURSIVE n(i) AS (SELECT 1 UNION SELECT i + 1 FROM n WHERE i < 5) SELECT max(i) FROM n", 5),
        ("DESCRIBE etl.entities", "id"),
        ("SUMMARIZE etl.entities", "id"),
        ("PIVOT etl.metrics ON metric IN ('cpu') USING count(*) GROUP BY task", "agents"),
        ("SELECT value FROM etl.metrics ORDER BY ts DESC, value DESC", 3),
        ("SELECT count(*) FROM information_schema.views WHERE table_schema = 'etl'", 5),
        ("SELECT 'read_text(''x''); DROP'", "read_text('x'); DROP"),
        ("SELECT 0.1::DOUBLE + 1e-3", 0.101),
    ],
)
def test_ordinary_queries_work(loaded, query, first):
    assert loaded.value(query) == first


def test_a_mistake_is_named_without_our_own_sql(loaded):
    told = loaded.cli("sql", "SELECT entity_nam FROM etl.metrics", status=2).stderr
    assert "entity_name" in told and "DESCRIBE" not in told


def test_a_query_past_the_limits_is_refused(loaded):
    for query, limit in (
        ("SELECT " + "1+" * 200_000 + "1", "200,000"),
        ("SELECT " + "(" * 5000 + "1" + ")" * 5000, ""),
    ):
        with pytest.raises(EtlError, match=limit or "depth|nested") as refusal:
            loaded.call(r.Query(query))
        assert refusal.value.problem.usage


def test_json_keeps_column_order_and_every_digit(loaded):
    query = """
        SELECT 1 AS z, 12345678901234567890.12 AS a, 'nan'::DOUBLE AS n, NULL AS e, [1, 2] AS l, DATE '2026-01-02' AS d
    """
    (row,) = json.loads(loaded.cli("sql", query, "--json").stdout, parse_float=Decimal)
    assert list(row.items()) == [
        *[("z", 1), ("a", Decimal("12345678901234567890.12")), ("n", "nan")],
        *[("e", None), ("l", [1, 2]), ("d", "2026-01-02")],
    ]


def test_users_text_stays_text_on_a_terminal_and_in_a_spreadsheet(loaded):
    query = "SELECT name, -id AS n FROM etl.entities ORDER BY id"
    assert "\x1b" not in loaded.cli("sql", query).stdout
    rows = list(csv.reader(io.StringIO(loaded.cli("sql", query, "--csv").stdout)))
    assert rows == [["name", "n"], ["web1", "-1"], ["'=1+1", "-2"], ["␛[2J[/]", "-3"]]
    ascii_locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert loaded.cli("sql", "SELECT chr(235) AS e", "--csv", env=ascii_locale).stdout == "e\në\n"
    assert loaded.json("sql", query)[2]["name"] == "\x1b[2J[/]"
