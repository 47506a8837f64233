"""Undo's previews and refusals. That it restores each pattern's state is a property test."""

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError
from tests.loading import Feed, counts, undo


def test_undo_shows_its_effect_and_asks(site):
    feed = Feed(site, "current", key=["k"], task={"entity": {"name": "k"}}, source={"after": "rename"})
    feed.load("k,v|a,1")
    feed.put("k,v|a,2|b,2", "day")
    run = feed.load()
    effect = undo(site, run, preview=True)
    assert effect.counts == {"rows removed": 2, "rows put back": 1, "entities removed": 1, "files pending again": 0}
    assert effect.notes[:-1] == ["1 file cannot be moved back: t/day.csv (now t/day.csv.done)"]
    site.cli("undo", "run", run.run, status=2)
    assert len(feed.rows()) == 2
    site.cli("undo", "run", run.run, "--yes")
    assert feed.rows("k, v") == [("a", "1")]


def test_runs_are_undone_newest_first_and_those_that_changed_nothing_do_not_count(site):
    feed = Feed(site, "current", key=["k"])
    first, second, _ = feed.load("k,v|a,1"), feed.load("k,v|a,2"), feed.load("k,v|a,2")
    with pytest.raises(EtlError, match=f"Undo the newest first: etltui undo run {second.run}"):
        undo(site, first)
    assert undo(site, second).counts["files pending again"] == 2
    with pytest.raises(EtlError, match="is already undone"):
        undo(site, second)
    undo(site, first)
    with pytest.raises(EtlError, match="was a simulation"):
        undo(site, feed.load(simulate=True))
    assert counts(feed.load()) == {"inserted": 1, "updated": 1, "unchanged": 1}


@pytest.mark.parametrize("pattern", ["snapshot", "swap"])
def test_a_snapshot_keeps_one_earlier_table(site, pattern):
    feed = Feed(site, pattern)
    *_, second, third = [feed.load(text) for text in ("v|1", "v|2", "v|3")]
    undo(site, third)
    with pytest.raises(EtlError, match="only the table before the last is kept"):
        undo(site, second)
    assert feed.rows() == [("2",)]


def test_a_run_past_the_retention_cannot_be_undone(site):
    site.write("etltui.yaml", "retention: {undo: 0.001s}")
    feed = Feed(site, "fact")
    run = feed.load("v|1")
    feed.load()
    with pytest.raises(EtlError, match=r"older than retention\.undo"):
        undo(site, run)


def test_a_column_that_another_task_has_come_to_use_outlives_the_run_that_added_it(site):
    one, two = Feed(site, "fact"), Feed(site, "fact", "u", target="t", key=["k"])
    one.load("k|1")
    adding = one.load("k,rack|2,r2")
    two.load("k,rack|3,r3")
    clearing = two.load("k,rack|3,")
    undo(site, adding)
    undo(site, clearing)
    assert one.rows() == [("1", None), ("3", "r3")]


def test_what_a_failed_run_committed_can_be_undone(site):
    feed = Feed(site, "scd2", key=["k"], source={"columns": {"n": "integer"}})
    feed.load("k,n|a,1")
    run = feed.load("k,n|a,2", "k,n|a,bad")
    assert (run.exit, run.rows.updated) == ("FAILED", 1)
    undo(site, run)
    assert feed.rows("n, is_current") == [(1, True)] and site.call(r.GetRun(run.run)).undone
