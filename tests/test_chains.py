"""Chains: their order, their failures, and where they pick up."""

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError
from tests.loading import Feed, counts, failure, undo


def chain(site, steps, name="nightly", more="", mode="production"):
    site.task(name, f"kind: chain\nsteps: {steps}\n{more}", mode)


def feeds(site, names, broken=""):
    """Each has a file pending, which is a bad one for those in `broken`."""
    made = {name: Feed(site, "fact", name, source={"columns": {"n": "integer"}, "on_empty": "ok"}) for name in names}
    for name, feed in made.items():
        feed.put("n|bad" if name in broken else "n|1", "day")
    return made


def outcomes(run):
    return " ".join("-" if step.skipped else step.exit for step in run.steps)


def test_a_failed_chain_resumes_at_the_failed_step_and_then_starts_afresh(site):
    tasks = feeds(site, "abc", broken="b")
    chain(site, "[a, b, c]")
    first = site.run("nightly")
    assert outcomes(first) == "OK FAILED -" and "Step b failed: b/day.csv" in failure(first)
    assert outcomes(site.run("nightly")) == "- FAILED -"
    assert site.call(r.ShowTask("nightly")).next_steps == ["Done in run 2", None, None]
    tasks["b"].put("n|1", "day")
    steps = site.json("run", "nightly")["steps"]
    assert [(step["task"], step["skipped"], step["exit"]) for step in steps] == [
        ("a", True, None),
        ("b", False, "OK"),
        ("c", False, "OK"),
    ]
    assert outcomes(site.run("nightly")) == "OK OK OK"


def test_an_always_step_runs_after_a_failure_and_on_resume(site):
    feeds(site, "abcd", broken="b")
    chain(site, "[{task: a, always: true}, b, c, {task: d, always: true}]")
    assert outcomes(site.run("nightly")) == outcomes(site.run("nightly")) == "OK FAILED - OK"


def test_a_step_that_may_fail_gives_a_warning_and_is_not_resumed_at(site):
    tasks = feeds(site, "ab", broken="ab")
    site.write("tasks/typo.yaml", "sourc: x")
    chain(site, "[{task: typo, on_failure: continue}, {task: a, on_failure: continue}, b]")
    assert outcomes(site.run("nightly")) == "FAILED FAILED FAILED"
    tasks["b"].put("n|1", "day")
    assert outcomes(site.run("nightly")) == "- - OK"
    run = site.run("nightly")
    assert run.exit == "WARNING" and "typo failed: tasks/typo.yaml:1" in run.message and "a failed" in run.message


def test_a_nested_chain_resumes_inside_itself(site):
    tasks = feeds(site, "abc", broken="c")
    chain(site, "[b, c]", "inner")
    chain(site, "[a, inner]")
    assert "Step inner failed: Step c failed" in failure(site.run("nightly"))
    tasks["c"].put("n|1", "day")
    run = site.run("nightly")
    assert (outcomes(run), outcomes(site.call(r.GetRun(run.steps[1].run)))) == ("- OK", "- OK")


def test_where_a_chain_starts_can_be_overridden(site):
    feeds(site, "abc", broken="b")
    chain(site, "[a, b, c]")
    site.run("nightly")
    assert outcomes(site.run("nightly", from_start=True)) == "OK FAILED -"
    assert outcomes(site.run("nightly", skip=["b"])) == "- - OK"
    assert outcomes(site.run("nightly", from_step="b")) == "- FAILED -"
    chain(site, "[a, b, c]", more="restart: beginning")
    assert outcomes(site.run("nightly")) == "OK FAILED -"
    assert "nightly has no step 'bb'. Did you mean 'b'?" in site.cli("run", "nightly", "--skip", "bb", status=2).stderr


def test_a_chain_that_was_edited_resumes_at_the_first_step_that_differs(site):
    feeds(site, "abcd", broken="c")
    chain(site, "[a, b, c]")
    site.run("nightly")
    chain(site, "[a, d, b, c]")
    assert outcomes(site.run("nightly")) == "- OK OK FAILED"


def test_a_step_that_was_undone_runs_again_however_often_the_chain_has_failed_since(site):
    feeds(site, "ab", broken="b")
    chain(site, "[a, b]")
    first = site.run("nightly")
    site.run("nightly")
    site.call(r.UndoRun(first.steps[0].run))
    assert outcomes(site.run("nightly")) == "OK FAILED"


def test_a_cycle_is_a_task_file_error(site):
    chain(site, "[inner]")
    chain(site, "[nightly]", "inner")
    with pytest.raises(EtlError, match=r"yaml:2: the chain is a cycle: nightly > inner > nightly") as refusal:
        site.run("nightly")
    assert refusal.value.problem.usage


def test_each_step_runs_in_its_own_mode(site):
    tasks = feeds(site, "ab")
    tasks["b"].edit(mode="simulation")
    chain(site, "[a, b]")
    run = site.run("nightly")
    assert (run.exit, counts(run)) == ("WARNING", {"inserted": 1}) and "b only simulated" in run.message
    assert site.sql("SELECT task FROM etl.runs WHERE simulated") == [("b",)]


def test_a_simulated_chain_changes_nothing_and_its_steps_see_each_other(site):
    hosts = {"entity": {"name": "host", "catalog": "all"}}
    assets = Feed(site, "scd2", "assets", key=["host"], task=hosts, source={"after": "rename"})
    assets.load("host,rack|db,r1")
    path = assets.put("host,rack|web,r2|db,r2")
    Feed(site, "metrics", "cpu", task=hosts).put("time,host,metric,value|2026-01-01,web,cpu,1|2026-01-01,db,cpu,3")
    query = "SELECT rack, sum(value) AS cpu FROM etl.metrics JOIN assets USING (entity_id) WHERE is_current GROUP BY 1"
    racks = Feed(site, "swap", "racks", source={"warehouse": query})
    chain(site, "[assets, cpu, racks]")
    simulated = site.run("nightly", simulate=True)
    assert site.call(r.ListExamples(simulated.steps[2].run))[0].new == {"rack": "r2", "cpu": "4.0"}
    assert path.exists() and (len(assets.rows()), site.sql("FROM etl.metrics")) == (1, [])
    assert site.sql("SELECT name FROM etl.entities") == [("db",)]
    real = site.run("nightly")
    assert (counts(real), real.entities, racks.rows()) == (counts(simulated), simulated.entities, [("r2", 4)])


def test_undoing_a_chain_undoes_its_steps_at_any_depth(site):
    tasks = feeds(site, "abc")
    chain(site, "[b, c]", "inner")
    chain(site, "[a, inner]")
    site.run("nightly")
    for feed in tasks.values():
        feed.put("n|2")
    run = site.run("nightly")
    assert undo(site, run).counts["rows removed"] == 3
    assert [feed.rows() for feed in tasks.values()] == [[(1,)]] * 3
    assert site.value("SELECT count(*) FROM etl.runs WHERE undone") == 5
    assert counts(site.run("nightly")) == {"inserted": 3}
