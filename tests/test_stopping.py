"""Stop, timeouts and retries."""

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError
from etltui.model.text import duration
from etltui.warehouse.db import Db
from tests.loading import Feed, counts, failure
from tests.site import until

# It would take hours.
ENDLESS = "SELECT max(hash(a.i, b.i)) AS n FROM range(1000000) a(i), range(1000000) b(i)"


def start_endless(site, task):
    """Returns once the query of `t` is under way."""
    number = site.call(r.StartRun(task)).run
    until(lambda: site.value("SELECT count(*) FROM etl.runs WHERE task = 't' AND status = 'RUNNING'"))
    until(lambda: (progress := site.call(r.GetRun("t")).progress) and progress.step != "run")
    return lambda: until(lambda: (run := site.call(r.GetRun(number))).ended_at and run)


def test_stop_ends_a_long_query_and_a_task_never_overlaps_itself(site):
    feed = Feed(site, "snapshot", source={"warehouse": ENDLESS})
    result = start_endless(site, "t")
    with pytest.raises(EtlError, match="t is already running"):
        feed.load()
    stopped = site.call(r.StopTask("t"))
    assert (stopped.status, stopped.exit) == ("ABORTED", "FAILED") and result().message.startswith("Stopped by")
    feed.edit("source", warehouse="SELECT 1 AS n")
    assert counts(feed.load()) == {"inserted": 1}


def test_a_queued_run_can_be_stopped(site):
    site.write("etltui.yaml", "workers: 1")
    Feed(site, "snapshot", source={"warehouse": ENDLESS})
    Feed(site, "fact", "u").put("n|1")
    start_endless(site, "t")
    assert site.call(r.StartRun("u")).status == "QUEUED"
    assert (site.call(r.StopTask("u")).status, site.call(r.StopTask("t")).status) == ("ABORTED", "ABORTED")
    assert counts(site.run("u")) == {"inserted": 1}


@pytest.mark.parametrize("stopped", ["nightly", "t"])
def test_stopping_a_chain_or_its_step_stops_both_and_the_chain_resumes_there(site, stopped):
    Feed(site, "fact", "a").put("n|1")
    feed = Feed(site, "snapshot", source={"warehouse": ENDLESS})
    site.task("nightly", "kind: chain\nsteps: [a, {task: t, on_failure: continue}, a]")
    result = start_endless(site, "nightly")
    site.call(r.StopTask(stopped))
    assert [step.exit for step in result().steps] == ["OK", "FAILED", None]
    feed.edit("source", warehouse="SELECT 1 AS n")
    assert [step.skipped for step in site.run("nightly").steps] == [True, False, False]


def test_a_step_that_times_out_has_failed_and_is_not_retried(site):
    Feed(site, "snapshot", source={"warehouse": ENDLESS}, task={"timeout": "0.1s", "retries": 2})
    Feed(site, "fact", "a").put("n|1")
    site.task("nightly", "kind: chain\nsteps: [{task: t, on_failure: continue}, a]")
    run = site.run("nightly")
    step = site.call(r.GetRun("t"))
    assert (step.status, step.exit) == ("ABORTED", "FAILED") and step.message.startswith("Timed out after")
    assert (run.exit, counts(run)) == ("WARNING", {"inserted": 1}) and "Retry" not in site.log(run)


@pytest.fixture
def meddle(monkeypatch):
    """Does something to a file just as the engine reads its rows, the first few times that it does."""

    def meddle(path, action, times=1):
        rows, left = Db.rows, [action] * times

        def meddling(db, sql, *params):
            if left and path.name in sql and "read_csv" in sql and sql.lstrip().startswith("CREATE"):
                left.pop()(path)
            return rows(db, sql, *params)

        monkeypatch.setattr(Db, "rows", meddling)

    return meddle


def grow(path):
    path.write_text(path.read_text() + "9\n")


@pytest.mark.parametrize("source", [{}, {"each_file": "part"}, {"each_file": "part", "chunk_size": "1B"}])
@pytest.mark.parametrize(("action", "cause"), [(grow, "changed"), (lambda path: path.unlink(), "vanished")])
def test_a_file_that_changes_or_vanishes_while_it_is_read_fails_the_run(site, meddle, source, action, cause):
    feed = Feed(site, "fact", source=source)
    feed.put("n|1", "calm")
    meddle(feed.put("n|2", "restless"), action)
    assert f"t/restless.csv: the file {cause} while it was being read" in failure(feed.load())
    feed.put("n|2|3", "restless")
    assert feed.load().exit == "OK" and feed.rows() == [("1",), ("2",), ("3",)]


def test_retries_back_off_and_keep_what_was_committed(site, meddle):
    feed = Feed(site, "current", key=["n"], task={"retries": 2, "retry_delay": "0.01s"})
    feed.put("n|1", "calm")
    meddle(feed.put("n|2", "restless"), grow, times=2)
    run = feed.load()
    assert (run.exit, counts(run)) == ("OK", {"inserted": 3, "repeated": 1})
    retries = [line for line in site.log(run).splitlines() if line.startswith("Retry")]
    assert retries == [f"Retry 1 of 2 in {duration(0.01)}", f"Retry 2 of 2 in {duration(0.02)}"]


def test_a_bad_file_is_not_worth_a_retry(site):
    run = Feed(site, "fact", task={"retries": 2}, source={"columns": {"n": "integer"}}).load("n|bad")
    assert failure(run) and "Retry" not in site.log(run)


@pytest.mark.parametrize("simulate", [False, True])
def test_a_chain_retries_from_its_failed_step(site, meddle, simulate):
    Feed(site, "fact", "a").put("n|1")
    meddle(Feed(site, "current", key=["n"]).put("n|2", "restless"), grow)
    site.task("nightly", "kind: chain\nsteps: [a, t]\nretries: 1\nretry_delay: 0.01s")
    run = site.run("nightly", simulate=simulate)
    assert (run.exit, counts(run), [step.exit for step in run.steps]) == ("OK", {"inserted": 3}, ["OK", "OK"])
    assert site.sql("SELECT task FROM etl.runs ORDER BY id") == [("nightly",), ("a",), ("t",), ("t",)]
