"""Sharing, renaming and deleting tasks, and what becomes of their files."""

import errno
import os

import pytest

from etltui.model import requests as r
from etltui.model.errors import EtlError
from etltui.warehouse import changes

REST = "source: {files: b/*.csv, columns: {cost: decimal(10,2), no: text}}\nload:  {pattern: fact, target: '010'}\n"

# `«...»` is what sharing and production mode add, and `⟦...⟧` what they replace.
STYLES = [
    "# Zoë's\n«mode: production\n»entity:\n    # the host\n    name:   host  # short\n«    catalog: dc\n»\n" + REST,
    "---\nmode: ⟦'simulation'⟧«production» # for now\nentity: {name: host«, catalog: dc»}\n" + REST + "...\n",
    "mode:« production»\nentity:\n  catalog: ⟦>-\n    old⟧«dc»\n  name: host\n" + REST.rstrip(),
    '{"entity": {"catalog": ⟦null⟧«dc», "name": "host"},\n'
    + REST.replace("}\n", "},\n", 1).rstrip()
    + "«, mode: production»}",
]


def version(text, *, keep, drop):
    while drop[0] in text:
        text = text[: text.index(drop[0])] + text[text.index(drop[1]) + 1 :]
    return text.replace(keep[0], "").replace(keep[1], "")


def test_edits_change_only_their_own_characters_whatever_the_style(estate, site):
    estate.task("a", "dc")
    for style in STYLES:
        for encoding, end in (("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")):
            text = style.replace("\n", end)
            file = site.write("tasks/b.yaml", version(text, keep="⟦⟧", drop="«»").encode(encoding))
            file.chmod(0o640)
            site.call(r.ShareCatalog("b", "a"))
            site.call(r.SetMode("b", "production"))
            assert file.read_bytes().decode() == version(text, keep="«»", drop="⟦⟧")
            assert (site.call(r.CheckTasks()), file.stat().st_mode & 0o777) == ([], 0o640)


def test_a_catalog_name_stays_text_in_the_file(estate, site):
    estate.task("a", "'null: #1, \"x\"'")
    estate.task("b")
    site.call(r.ShareCatalog("b", "a"))
    assert site.call(r.ShowTask("b")).catalog == 'null: #1, "x"'


def test_a_value_that_an_alias_repeats_is_left_to_the_user(estate, site):
    site.write("tasks/b.yaml", "group: &m simulation\nmode: *m\n" + REST)
    estate.refused(r.SetMode("b", "production"), "Set it to production by hand")


def test_a_renamed_task_keeps_its_rows_ledger_and_entries_and_its_chains_follow(estate, site):
    estate.load("a", "x=1")
    estate.task("b")
    chains = {"one": "steps: «»", "two": "steps: [b, {task: «», always: true}]", "three": "steps:\n- «» # first\n- b"}
    for name, steps in chains.items():
        site.task(name, "kind: chain\n" + steps.replace("«»", "a"))
    estate.refused(r.RenameTask("a", "b"), "already a task")
    estate.refused(r.RenameTask("a", "../c"), "A task's name takes")
    estate.refused(r.DeleteTask("a"), "is a step of one, three, two")
    site.call(r.RenameTask("a", "c"))
    for name, steps in chains.items():
        assert steps.replace("«»", "c") in (site.root / f"tasks/{name}.yaml").read_text()
    assert estate.run("c").rows.read == 0
    assert site.sql("SELECT task FROM etl.metrics UNION SELECT task FROM etl.lookups") == [("c",)]


def test_a_name_whose_rows_are_still_stored_is_not_given_to_another_task(estate, site):
    estate.load("a", "x=1")
    change = site.call(r.RenameTask("a", "b")).change
    estate.load("a", "y=2")
    (site.root / "tasks/a.yaml").unlink()
    for request in (r.RenameTask("b", "a"), r.UndoChange(change)):
        estate.refused(request, "rows of an earlier task 'a' are still stored")


def test_an_undo_never_overwrites_an_edit_by_hand(estate, site):
    estate.task("a")
    change = site.call(r.SetMode("a", "simulation")).change
    assert site.call(r.SetMode("a", "simulation")).change is None
    estate.task("a", "dc", mode="simulation")
    estate.refused(r.UndoChange(change), "tasks/a.yaml was edited by hand")


def test_deleting_a_task_keeps_its_data_for_a_new_task_of_that_name(estate, site):
    estate.load("a", "x=1")
    site.call(r.DeleteTask("a"))
    assert (site.call(r.ListTasks()), estate.samples()) == ([], {1: [1]})
    assert estate.load("a", "x=2").rows.read == 1
    assert estate.samples() == {1: [1, 2]}


def test_deleting_imported_data_takes_all_that_only_this_task_brought(estate, site):
    for task in "ab":
        estate.task(task, "dc")
    estate.load("a", "x=1", "y=2")
    estate.load("b", "x=3")
    estate.link("hosts", "x,NY")
    preview = site.call(r.DeleteTask("a", imported_data=True, preview=True))
    assert preview.counts == {"rows of etl.metrics deleted": 2, "lookup entries deleted": 2, "entities deleted": 1}
    assert (preview.confirm_name, preview.undoable) == ("a", False)
    change = site.call(r.DeleteTask("a", imported_data=True)).change
    assert (estate.samples(), estate.names()) == ({1: [3]}, ["NY", "x"])
    estate.refused(r.UndoChange(change), "cannot be undone")

    site.call(r.DeleteTask("hosts"))
    site.call(r.DeleteTask("hosts", imported_data=True))
    assert (site.sql("FROM etl.hierarchy"), estate.names()) == ([], ["x"])
    assert site.sql("SELECT DISTINCT task FROM etl.lookups") == [("b",)]
    estate.task("a")
    assert estate.run("a").rows.inserted == 2


def test_deleting_imported_data_drops_a_target_with_its_last_task(site):
    for task in "ab":
        site.task(task, f"source: {{files: {task}.csv}}\nload: {{pattern: fact, target: events}}")
        site.write(f"{task}.csv", f"what\n{task}\n")
        site.run(task)
    site.call(r.DeleteTask("a", imported_data=True))
    assert site.sql("SELECT what FROM events") == [("b",)]
    site.call(r.DeleteTask("b", imported_data=True))
    assert site.call(r.ListTargets()) == []


@pytest.mark.parametrize("files_done", [0, 1])
def test_the_next_engine_finishes_file_edits_that_a_crash_cut_short(estate, site, monkeypatch, files_done):
    estate.load("a", "x=1")

    def die(*_):
        if files_done:
            (site.root / "tasks/a.yaml").unlink()
        raise EtlError("The power failed")

    with monkeypatch.context() as patch, pytest.raises(EtlError):
        patch.setattr(changes, "write_files", die)
        site.call(r.RenameTask("a", "b"))
    site.stop()
    assert [task.name for task in site.call(r.ListTasks())] == ["b"]
    assert estate.run("b").rows.read == 0


def test_a_file_that_cannot_be_written_stops_the_change_before_it_is_made(estate, site, monkeypatch):
    estate.load("a", "x=1")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    estate.refused(r.RenameTask("a", "b"), "No space left.*Nothing was changed")
    assert site.sql("SELECT task FROM etl.metrics") == [("a",)]
