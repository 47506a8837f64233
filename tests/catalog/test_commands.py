"""The catalog's commands, as a user types them."""

import os
import pty
import subprocess

from etltui.model import requests as r


def typed(site, answers, *arguments):
    """Runs a command on a terminal. Gives its exit status and all that it printed."""
    ours, theirs = pty.openpty()
    try:
        os.write(ours, answers.encode())
        done = subprocess.run(site.command(*arguments), stdin=theirs, capture_output=True, text=True, timeout=60)
    finally:
        os.close(ours)
        os.close(theirs)
    return done.returncode, done.stderr + done.stdout


def duplicated(estate):
    estate.load("a", "sys1=1", "sys2=2")
    estate.load("b", "sys2=3", "\x1b[2J[/]=4")


def test_each_command_does_its_job_and_gives_its_change_number(estate, site):
    duplicated(estate)
    (group,) = site.json("entity", "duplicates")
    assert (group["entities"], group["reasons"]) == ([2, 3], ["same name 'sys2'"]) and group["confidence"] >= 0.95
    commands = [
        "entity rename 2 ny_sys2",
        "entity merge --suggested --min-confidence 0.9",
        "entity split 2 --task b",
        "entity merge 3 4 --into 2",
        "entity split 2 --lookup 3 4",
        "undo change 5",
        "undo change 4",
        "entity distinct 1 4",
        "entity move 1 2 --to NY",
        "entity dismiss 4",
        "lookup add b name one 1",
        "lookup delete 3 --all-tasks --dismiss",
        "task share b --with a",
        "task mode b simulation",
        "task rename b c",
        "task delete a",
    ]
    for number, command in enumerate(commands, 1):
        assert site.json(*command.split(), "--yes")["change"] == number
    assert [change["change"] for change in site.json("history")] == list(range(len(commands), 0, -1))
    assert [(x["name"], x["status"]) for x in site.json("entity", "list", "--type", "system")] == [
        ("\x1b[2J[/]", "dismissed"),
        ("ny_sys2", "active"),
        ("sys1", "active"),
        ("sys2", "dismissed"),
    ]
    assert [(x["value"], x["catalog"]) for x in site.json("lookup", "list", "c")][1:] == [("one", "a")]


def test_lists_read_plainly_and_show_outside_text_as_text(estate, site):
    duplicated(estate)
    estate.call(r.MoveEntities([4], "NY"))
    expected = {
        "entity list": "␛[2J[/]  system  active",
        "entity show 4": "cpu",
        "entity tree": "NY",
        "entity duplicates": "sys2 (2), sys2 (3)  same name 'sys2'",
        "lookup list": "private",
        "history": "Move ␛[2J[/] to NY",
    }
    for command, words in expected.items():
        printed = site.cli(*command.split()).stdout
        assert words in printed and "\x1b" not in printed


def test_without_a_terminal_or_yes_it_shows_the_effect_changes_nothing_and_exits_2(estate, site):
    duplicated(estate)
    estate.merge(1, 4)
    expected = {
        "entity merge 3 --into 2": "rows moved 1",
        "entity merge --suggested": "samples that overlap 0",
        "entity split 1 --task b": "rows moved 1",
        "lookup delete 1": "entries deleted 1",
        "task delete a --imported-data": "rows of etl.metrics deleted 2",
        "undo change 1": "entities restored 1",
        "entity merge 3": "either ID... --into ID, or --suggested",
        "entity show 99": "no entity 99",
    }
    for command, words in expected.items():
        assert words.lower() in " ".join(site.cli(*command.split(), status=2).stderr.lower().split())
    assert site.call(r.ListChanges()).total == 1


def test_on_a_terminal_enter_cancels_and_a_merge_offers_to_share(estate, site):
    duplicated(estate)
    assert typed(site, "\n", "entity", "merge", 3, "--into", 2)[0] == 2
    assert site.call(r.ListChanges()).total == 0
    status, printed = typed(site, "y\ny\n", "entity", "merge", 3, "--into", 2)
    assert status == 0 and "Should b share a catalog with a" in printed
    assert site.call(r.ShowTask("b")).shares_with == ["a"]


def test_yes_alone_declines_to_share(estate, site):
    duplicated(estate)
    status, printed = typed(site, "y\n", "entity", "merge", "--suggested", "--yes")
    assert status == 0 and "etltui task share b --with a" in printed
    assert site.call(r.ShowTask("b")).shares_with == []


def test_what_cannot_be_undone_needs_the_name_typed(estate, site):
    duplicated(estate)
    status, printed = typed(site, "y\n", "task", "delete", "b", "--imported-data")
    assert status == 2 and "cannot be undone" in printed
    assert typed(site, "b\n", "task", "delete", "b", "--imported-data")[0] == 0
    assert estate.groups() == [[1], [2]]
