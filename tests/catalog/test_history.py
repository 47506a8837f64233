"""History, and taking changes back."""

import getpass

from etltui.model import requests as r

EDITS = [
    r.RenameEntity(1, "other"),
    r.MoveEntities([1, 2], "NY"),
    r.DismissEntities([1]),
    r.AddLookup("b", "name", "x", 2),
    r.DeleteLookups([1], all_tasks=True, dismiss=True),
    r.Merge([[3, 1, 2]]),
    r.MergeSuggested(),
    r.Split(1, lookups=[4]),
    r.ShareCatalog("b", "a"),
    r.SetMode("a", "simulation"),
    r.RenameTask("a", "c"),
    r.DeleteTask("a"),
]


def everything(estate):
    views = [estate.site.sql(f"FROM etl.{view} ORDER BY ALL") for view in ("entities", "lookups", "metrics")]
    files = {file.name: file.read_text() for file in (estate.site.root / "tasks").iterdir()}
    return [*views, files]


def test_every_kind_of_change_is_recorded_undone_and_brought_back(estate):
    estate.load("a", "x=1", "y=2")
    estate.load("b", "x=3")
    estate.load("a", "x,S1=4")
    before = everything(estate)
    for edit in EDITS:
        done = estate.call(edit)
        after = everything(estate)
        assert after != before, edit
        undo = estate.undo(done.change)
        recorded = estate.call(r.ListChanges()).items[1]
        assert (recorded.who, recorded.summary, recorded.undone_by) == (getpass.getuser(), done.summary, undo)
        redo = estate.undo(undo)
        assert everything(estate) == after, edit
        estate.undo(redo)
        assert everything(estate) == before, edit
        assert [x.undone_by for x in estate.call(r.ListChanges()).items[:4]] == [None, redo + 1, None, undo]


def test_a_refusal_names_the_later_change_and_following_it_leads_through(estate):
    estate.load("a", "x=1")
    for name in ("one", "two", "three"):
        estate.call(r.RenameEntity(1, name))
    estate.refused(r.UndoChange(1), r"Change 3, by \w+, stands in the way.*Rename two to three.*undo change 3")
    estate.undo(3)
    estate.refused(r.UndoChange(1), "undo change 2")
    estate.undo(2)
    estate.undo(1)
    assert estate.names() == ["x"]
    estate.refused(r.UndoChange(1), "already undone, by change 6")
    estate.refused(r.UndoChange(99), "no change 99")


def test_a_change_that_builds_on_another_must_be_undone_first(estate):
    for value, task in enumerate("abcd", 1):
        estate.load(task, f"{task}={value}")
    estate.merge(1, 2)
    for first, later in [
        (r.Merge([[3, 4]]), r.Merge([[1, 3]])),
        (r.Merge([[3, 4]]), r.Split(3, "d")),
        (r.Split(1, "b"), r.Merge([[3, 1]])),
        (r.Split(1, "b"), r.AddLookup("a", "name", "q", 2)),
        (r.MoveEntities([1], "NY"), r.MoveEntities([3], "NY")),
        (r.ShareCatalog("b", "a"), r.SetMode("b", "simulation")),
    ]:
        one, two = estate.call(first).change, estate.call(later).change
        estate.refused(r.UndoChange(one), f"undo change {two}")
        estate.undo(two)
        estate.undo(one)
        assert estate.samples() == {1: [1, 2], 3: [3], 4: [4]}


def test_changes_that_do_not_touch_each_other_are_undone_in_any_order(estate):
    estate.load("a", "x=1", "y=2", "z=3")
    deleted = estate.call(r.DeleteLookups([2])).change
    first, second = estate.merge(1, 2), estate.merge(1, 3)
    estate.undo(deleted)
    estate.undo(first)
    estate.load("a", "y=4")
    assert estate.samples() == {1: [1, 3], 2: [2, 4]}
    estate.undo(second)
    assert estate.samples() == {1: [1], 2: [2, 4], 3: [3]}


def test_identities_that_came_after_a_merge_go_with_their_own_source_when_it_is_undone(estate):
    estate.load("a", "x,S1=1")
    estate.load("b", "y,S2=2")
    change = estate.merge(1, 2)
    estate.load("a", "x2,S1=3")
    estate.load("b", "y2,S2=4", "y2=5")
    assert estate.call(r.UndoChange(change, preview=True)).counts["later identities matched again"] == 3
    undo = estate.undo(change)
    estate.load("b", "y2,,M1=6")
    assert estate.samples() == {1: [1, 3], 2: [2, 4, 5, 6]}
    estate.undo(undo)
    assert estate.samples() == {1: [1, 2, 3, 4, 5, 6]}


def test_undoing_a_split_takes_later_identities_along(estate):
    estate.load("a", "x,S1=1", "y,S1=2")
    change = estate.call(r.Split(1, lookups=[estate.entry("a", "y")])).change
    estate.load("a", "y=3")
    assert estate.groups() == [[1], [2, 3]]
    estate.undo(change)
    assert (estate.samples(), estate.names()) == ({1: [1, 2, 3]}, ["x"])


def test_undoing_a_share_gives_what_matched_through_it_entities_of_its_own(estate):
    estate.load("a", "x=1")
    estate.task("b")
    change = estate.call(r.ShareCatalog("b", "a")).change
    estate.load("b", "x=2", "y=3")
    estate.undo(change)
    assert estate.samples() == {1: [1], 2: [3], 3: [2]}


def test_undoing_an_entry_or_its_deletion_puts_back_the_rows_that_followed_it(estate):
    estate.load("a", "x=1", "y=2")
    added = estate.call(r.AddLookup("a", "name", "y", 1)).change
    estate.load("a", "y=3")
    estate.undo(added)
    assert estate.samples() == {1: [1], 2: [2, 3]}
    deleted = estate.call(r.DeleteLookups([1])).change
    estate.load("a", "x=4")
    estate.undo(deleted)
    assert (estate.samples(), estate.names()) == ({1: [1, 4], 2: [2, 3]}, ["x", "y"])


def test_undoing_one_entry_leaves_another_for_the_same_identity_in_force(estate):
    estate.load("a", "x=1", "y,S1=2")
    first = estate.call(r.AddLookup("a", "name", "y", 2)).change
    estate.call(r.AddLookup("a", "serial", "S1", 2))
    estate.undo(first)
    estate.load("a", "y,S1=3")
    assert estate.groups() == [[1, 2, 3]]


def test_undoing_a_run_keeps_an_entity_that_another_task_feeds_until_the_merge_is_undone(estate):
    run = estate.load("a", "x=1")
    estate.load("b", "y=2")
    change = estate.merge(1, 2)
    estate.call(r.UndoRun(run.run))
    assert estate.samples() == {1: [2]}
    estate.undo(change)
    assert (estate.samples(), estate.names()) == ({2: [2]}, ["y"])
