"""A full disk and an unreadable folder, met by a real engine process."""

import resource
import sys

import pytest

from etltui.model import requests as r
from tests.crash_engine import Engines, run
from tests.loading import Feed, counts, failure, numbered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs prlimit and capabilities")


@pytest.fixture(scope="module")
def engines():
    with Engines() as started:
        yield started


def limit_files(client, size):
    resource.prlimit(client.engine_pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


def value(client, query):
    return int(bytes(client.call(r.Query(query)).rows[0][0]))


@pytest.mark.parametrize("pattern", ["scd2", "swap"])
def test_a_disk_that_fills_at_any_point_fails_the_run_and_loses_nothing(process_site, engines, pattern):
    feed = Feed(process_site, pattern, key=["k"], source={"each_file": "part", "chunk_size": "1kB"})
    feed.put(numbered(1000), "a")
    with engines.start(process_site.root) as client:
        run(client, "t")
        feed.put(numbered(1000, start=1000), "b")
        for room in (0, 1000, 5000, 40_000):
            limit_files(client, (process_site.root / "warehouse.duckdb.wal").stat().st_size + room)
            assert "The disk is full" in failure(run(client, "t"))
            assert value(client, "SELECT count(*) FROM t") == 1000
        limit_files(client, resource.RLIM_INFINITY)
        assert run(client, "t").exit == "OK"
        assert value(client, "SELECT count(*) FROM t") == 2000
        assert [past.exit for past in client.call(r.ListRuns()).items] == ["OK", *["FAILED"] * 4, "OK"]


def test_a_load_too_large_for_the_disk_leaves_the_engine_working(process_site, engines):
    """So many rows go straight into the warehouse file, and not into its write-ahead log."""
    feed = Feed(process_site, "snapshot", source={"warehouse": "SELECT 1::UBIGINT AS n"})
    with engines.start(process_site.root) as client:
        run(client, "t")
        feed.edit("source", warehouse="SELECT hash(i) AS n FROM range(400000) r(i)")
        limit_files(client, 1_000_000)
        assert "The disk is full" in failure(run(client, "t"))
        assert value(client, "SELECT count(*) FROM t") == 1
        limit_files(client, resource.RLIM_INFINITY)
        assert counts(run(client, "t")) == {"inserted": 400000, "deleted": 1}


def test_an_engine_starts_on_a_full_disk_after_a_kill(process_site, engines):
    feed = Feed(process_site, "fact")
    feed.put("n|1")
    with engines.start(process_site.root) as client:
        run(client, "t")
    feed.put("n|2")
    with engines.start(process_site.root, die_at=5) as client:
        assert run(client, "t") is None
    with engines.start(process_site.root, file_limit=0) as client:
        assert client.call(r.GetRun(2)).status == "ABORTED"
        assert "The disk is full" in failure(run(client, "t"))
        assert value(client, "SELECT count(*) FROM t") == 1
    with engines.start(process_site.root) as client:
        assert counts(run(client, "t")) == {"inserted": 1}


@pytest.mark.parametrize(("locked", "named"), [("t", "t: the folder cannot be read"), ("t/b.csv", "t/b.csv")])
def test_what_cannot_be_read_fails_the_run_and_is_not_taken_for_missing(process_site, engines, locked, named):
    feed = Feed(process_site, "current", key=["k"], deletes="missing", source={"each_file": "part"})
    feed.put(numbered(5), "a")
    feed.put(numbered(1, start=5), "b")
    with engines.start(process_site.root, obey_permissions=True) as client:
        run(client, "t")
        feed.put(numbered(1, start=6), "c")
        (process_site.root / locked).chmod(0)
        message = failure(run(client, "t"))
        assert named in message and "Permission denied" in message
        (process_site.root / locked).chmod(0o700)
        assert counts(run(client, "t")) == {"inserted": 1, "unchanged": 6}
