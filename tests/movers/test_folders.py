"""Movers between this machine's folders."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest

from etltui.client.watch import Watch
from etltui.engine import form
from etltui.model import requests as r
from etltui.model.errors import EtlError
from etltui.model.form import Entry
from etltui.runs.movers.deliveries import Deliveries
from etltui.runs.movers.disk import Disk
from tests.movers.moving import failed, held, meanwhile, mover, ok, put
from tests.site import until
from tests.user import at_console

TWO = {"a.csv": "n\n1\n", "b.csv": "n\n2\n"}
LOAD = """
    source: {files: inbox/*, after: rename}
    load: {pattern: fact, target: numbers}
"""


def test_a_simulation_says_what_the_run_then_does_and_changes_nothing(site):
    put(site.root / "drop", TWO)
    mover(site, {"files": "drop/*.csv", "after": "delete"}, "inbox")
    trial = ok(site.run("move", simulate=True))
    assert "Would copy drop/a.csv to inbox/a.csv (4 bytes)" in site.log(trial)
    assert "Would delete drop/b.csv" in site.log(trial)
    assert held(site.root / "drop") == TWO and not (site.root / "inbox").exists()
    assert ok(site.run("move")).message == trial.message.replace("would be ", "") == "2 files found: 2 delivered"
    assert (held(site.root / "drop"), held(site.root / "inbox")) == ({}, TWO)
    assert site.run("move").message == "Empty directory"


def test_in_a_chain_a_file_is_delivered_once_though_its_reader_takes_it_and_undo_says_what_stays(site):
    put(site.root / "drop", TWO)
    mover(site, "drop", "inbox")
    site.task("load", LOAD)
    site.task("both", "kind: chain\nsteps: [move, load]")
    chain = ok(site.run("both"))
    assert chain.rows.inserted == 2 and held(site.root / "drop") == TWO
    (site.root / "drop/a.csv").touch()
    put(site.root / "drop", {"c.csv": "n\n3\n"})
    chain = ok(site.run("both"))
    assert chain.steps[0].message == "3 files found: 1 delivered, 2 delivered before"
    assert site.value("SELECT count(*) FROM numbers") == 3
    with pytest.raises(EtlError, match="cannot be taken back"):
        site.call(r.UndoRun(chain.steps[0].run))
    assert f"move (run {chain.steps[0].run}) is a mover" in site.call(r.UndoRun(chain.run)).notes[-1]


def test_only_its_own_earlier_copy_is_replaced_and_one_bad_file_holds_up_no_other(site):
    drop, inbox = site.root / "drop", site.root / "inbox"
    put(drop, TWO | {"c.csv": "same"})
    put(inbox, {"a.csv": "theirs", "c.csv": "same"})
    mover(site, "drop", "inbox")
    for simulate in (True, False):
        run = failed(site.run("move", simulate=simulate), "drop/a.csv: a different file is already at inbox/a.csv")
        assert "3 files found: 1 delivered, 1 already there, 1 failed" in site.log(run).replace("would be ", "")
    put(drop, {"b.csv": "second edition"})
    failed(site.run("move"), "overwrite: true")
    assert held(inbox) == {"a.csv": "theirs", "b.csv": "second edition", "c.csv": "same"}
    mover(site, "drop", {"folder": "inbox", "overwrite": True})
    ok(site.run("move"))
    assert held(inbox) == held(drop)


def test_a_copy_whose_source_was_deleted_is_never_replaced_by_its_successor(site):
    mover(site, {"files": "drop", "after": "delete"}, "inbox")
    put(site.root / "drop", {"daily.csv": "monday"})
    ok(site.run("move"))
    put(site.root / "drop", {"daily.csv": "tuesday"})
    failed(site.run("move"), "a different file")
    assert (held(site.root / "drop"), held(site.root / "inbox")) == ({"daily.csv": "tuesday"}, {"daily.csv": "monday"})


@pytest.mark.parametrize(
    ("after", "left"),
    [
        ("rename", {"x/a.csv.done": "1", "x/a.2.csv.done": "1"}),
        ({"move": "drop/old"}, {"old/x/a.csv": "1", "old/x/a.2.csv": "1"}),
    ],
)
def test_subfolders_are_kept_and_a_path_that_was_cleared_is_free_for_an_equal_file(site, after, left):
    mover(site, {"files": "drop/**", "after": after}, "drop/out")
    for _ in range(2):
        put(site.root / "drop", {"x/a.csv": "1"})
        assert ok(site.run("move")).message == "1 file found: 1 delivered"
        assert site.run("move").message == "Empty directory"
        (site.root / "drop/out/x/a.csv").unlink()
    assert held(site.root / "drop") == left


@pytest.mark.skipif(not os.path.isdir("/dev/shm"), reason="it needs a second file system")
def test_sources_can_be_archived_on_another_disk(site):
    put(site.root / "drop", TWO)
    with tempfile.TemporaryDirectory(dir="/dev/shm") as archive:
        mover(site, {"files": "drop", "after": {"move": archive}}, "inbox")
        ok(site.run("move"))
        assert (held(site.root / "drop"), held(Path(archive))) == ({}, TWO)


def test_a_source_that_changes_meanwhile_is_neither_delivered_nor_removed_until_a_retry(site):
    drop, inbox = site.root / "drop", site.root / "inbox"
    put(drop, {"a.csv": "half"})
    mover(site, {"files": "drop", "after": "delete"}, "inbox")
    with meanwhile(Disk, "read", lambda: put(drop, {"a.csv": "HALF"})):
        failed(site.run("move"), "changed while it was being copied")
    assert (held(drop), held(inbox)) == ({"a.csv": "HALF"}, {})
    mover(site, {"files": "drop", "after": "delete"}, "inbox", retries=1, retry_delay="1ms")
    with meanwhile(Disk, "read", lambda: put(drop, {"a.csv": "whole"})):
        ok(site.run("move"))
    assert (held(drop), held(inbox)) == ({}, {"a.csv": "whole"})
    put(drop, {"b.csv": "first"})
    with meanwhile(Deliveries, "announce", lambda: put(drop, {"b.csv": "second"})):
        failed(site.run("move"))
    assert held(drop) == {"b.csv": "second"}


def test_a_name_taken_at_the_last_moment_is_not_overwritten(site):
    put(site.root / "drop", {"a.csv": "ours"})
    mover(site, {"files": "drop", "after": "delete"}, "inbox")
    with meanwhile(Disk, "rename", lambda: put(site.root / "inbox", {"a.csv": "theirs"})):
        failed(site.run("move"), "cannot be named")
    assert (held(site.root / "drop"), held(site.root / "inbox")) == ({"a.csv": "ours"}, {"a.csv": "theirs"})


def test_a_file_is_never_taken_for_its_own_copy(site):
    put(site.root / "drop", {"a.csv": "only"})
    (site.root / "alias").symlink_to("drop")
    for to, words in (("drop/", "the folder that the files come from"), ("alias", "one folder under two names")):
        mover(site, {"files": "drop/*.csv", "after": "delete"}, to)
        failed(site.run("move"), words)
        assert held(site.root / "drop") == {"a.csv": "only"}
    (site.root / "links").mkdir()
    (site.root / "links/a.csv").symlink_to("../drop/a.csv")
    mover(site, {"files": "drop/*.csv", "after": "delete"}, "links")
    ok(site.run("move"))
    assert held(site.root / "links") == {"a.csv": "only"}


def test_the_workspaces_own_files_are_neither_sent_nor_written(site, tmp_path):
    put(site.root, {".env": "A=1", "note.txt": "hello"})
    mover(site, {"files": ["**", ".env", ".etltui/*"]}, tmp_path / "out")
    ok(site.run("move"))
    assert held(tmp_path / "out") == {"note.txt": "hello"}
    put(tmp_path / "in", dict.fromkeys(["warehouse.duckdb", "warehouse.duckdb.wal", "tasks/new.yaml", ".env"], "x"))
    mover(site, {"files": [tmp_path / "in/**", tmp_path / "in/.env"]}, {"folder": ".", "overwrite": True})
    assert "4 files found: 4 failed" in site.log(failed(site.run("move"), "the workspace's own"))
    assert (site.root / ".env").read_text() == "A=1" and not (site.root / "tasks/new.yaml").exists()


def test_files_wait_to_settle_and_a_missing_folder_is_named(site):
    put(site.root / "drop", {})
    mover(site, {"files": "drop/*.csv", "settle": "1h"}, "inbox")
    assert site.run("move").message == "Empty directory: drop does not exist"
    site.write("drop/a.csv", "fresh")
    assert site.run("move").message == "Empty directory: waiting for 1 file (drop/a.csv)"


def test_a_mover_is_shown_and_its_files_are_listed_skipped_and_retried(site):
    put(site.root / "drop", TWO)
    mover(site, "drop/*.csv", "inbox")
    site.call(r.SkipFiles("move", "b.csv"))
    assert site.run("move").message == "2 files found: 1 delivered, 1 skipped"
    assert [(f.file, f.state) for f in site.call(r.ListFiles("move")).items] == [
        ("drop/a.csv", "delivered"),
        ("drop/b.csv", "skipped"),
    ]
    shutil.rmtree(site.root / "inbox")
    assert site.call(r.RetryFiles("move", "*")).summary == "move delivers drop/a.csv, drop/b.csv again"
    ok(site.run("move"))
    assert held(site.root / "inbox") == TWO
    facts = site.call(r.ShowTask("move")).facts()
    assert (facts["From"], facts["To"]) == ("drop/*.csv", "inbox")
    assert [task.kind for task in site.call(r.ListTasks())] == ["mover"] and not site.call(r.CheckTasks())


def test_each_mistake_in_a_task_file_is_named_with_its_line(site):
    server, query = "sftp://etl@127.0.0.1/in", "SELECT 1 AS n"
    mistakes = [
        ("drop", None, 1, "needs 'from' and 'to'"),
        ({"files": "a", "url": server}, "b", 2, "needs one of: files, url, warehouse"),
        ({"files": "a", "afer": "delete"}, "b", 2, "Did you mean 'after'"),
        ({"warehouse": query, "after": "delete"}, "b.csv", 2, "'after' does not go with 'warehouse'"),
        ("sftp://etl:hunter2@127.0.0.1/in", "b", 2, "holds a password"),
        ({"url": server, "passphrase": "hunter2"}, "b", 2, "passphrase does not belong"),
        ("ftp://127.0.0.1/in", "b", 2, "not an SFTP URL"),
        ("sftp://127.0.0.1/in", "b", 2, "not of the form"),
        ("a", "etl@127.0.0.1:/in", 3, "For a server, write url"),
        ("a", "b.csv", 3, "they go to a folder"),
        ("a", {"url": "sqlite:///b.db", "table": "t"}, 3, "only a warehouse query"),
        ("a", "tasks", 3, "the workspace's own"),
        (query, "b.xlsx", 3, "ends in one of"),
        (query, "sqlite:///b.db", 3, "add 'table'"),
        (query, ".etltui/b.csv", 3, "the workspace's own"),
        ("SELECT * FROM read_text('.env')", "b.csv", 2, "read_text() is not"),
        ("SELECT nme FROM etl.entities", "b.csv", 2, "nme"),
    ]
    for n, (origin, to, _, _) in enumerate(mistakes):
        mover(site, origin, to, f"m{n}")
    site.task("kindless", "from: a\nto: b")
    found = {problem.file: problem for problem in site.call(r.CheckTasks())}
    assert "kind: mover" in str(found["tasks/kindless.yaml"])
    for n, (_, _, line, words) in enumerate(mistakes):
        problem = found[f"tasks/m{n}.yaml"]
        assert words in str(problem) and problem.line == line and "hunter2" not in str(problem), problem


def test_a_stop_ends_a_copy_and_leaves_nothing_at_the_destination(site):
    with site.write("drop/huge.bin", "").open("wb") as sparse:
        sparse.truncate(10**11)
    mover(site, "drop", "inbox")
    watch, run = Watch(site.client), site.call(r.StartRun("move"))
    until(lambda: list(site.root.glob("inbox/.*")))
    site.call(r.StopTask("move"))
    assert watch.result(run.run).status == "ABORTED" and held(site.root / "inbox") == {}


async def test_the_console_shows_a_movers_files_and_its_form_edits_a_plain_string(site):
    put(site.root / "drop", TWO)
    mover(site, "drop/*.csv", "inbox")
    ok(site.run("move"))
    async with at_console(site) as user:
        await user.press("enter")
        await user.sees("From", "drop/*.csv")
        await user.press("tab", "tab", "tab")
        await user.sees("drop/a.csv", "delivered")
    text = form.apply(
        "kind: mover\nfrom: drop/*.csv\nto: inbox\n", "move.yaml", [Entry(["from", "after"], "{move: old}")]
    )
    assert form.data_of(text, "")["from"] == {"files": "drop/*.csv", "after": {"move": "old"}}
    shown = {".".join(setting.path): setting.value for setting in form.settings(form.data_of(text, ""))}
    assert shown["to.folder"] == "inbox" and not {"to.table", "from.key_file", "load.pattern"} & set(shown)
