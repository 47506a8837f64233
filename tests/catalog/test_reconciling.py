"""Finding duplicates through the engine, and merging, splitting or parting them."""

import msgspec

from etltui.catalog import queue
from etltui.model import requests as r
from etltui.model.catalog import Share
from etltui.model.tables import Window


def test_sys2_is_duplicated_suggested_merged_fed_split_and_all_is_undone(estate):
    estate.load("a", "sys1=1", "sys2=2")
    for entity in (1, 2):
        estate.call(r.RenameEntity(entity, f"ny_sys{entity}"))
    estate.load("b", "sys2=3", "sys3=4")
    (group,) = estate.call(r.ListDuplicates()).items
    assert (group.names, group.survivor, group.reasons) == (["ny_sys2", "sys2"], 2, ["same name 'sys2'"])

    merged = estate.call(r.MergeSuggested())
    assert merged.offers == [Share("b", "a")]
    assert (estate.samples(), estate.queue()) == ({1: [1], 2: [2, 3], 4: [4]}, [])
    assert estate.names() == ["ny_sys1", "ny_sys2", "sys3"]

    estate.load("a", "sys2=5")
    estate.load("b", "sys2=6", "sys2,S2=7")
    together = {1: [1], 2: [2, 3, 5, 6, 7], 4: [4]}
    assert estate.samples() == together

    split = estate.call(r.Split(2, "b"))
    apart = {1: [1], 2: [2, 5], 3: [3, 6, 7], 4: [4]}
    assert (estate.samples(), split.counts["rows moved"], estate.queue()) == (apart, 3, [])

    estate.undo(split.change)
    assert estate.samples() == together
    estate.undo(merged.change)
    assert (estate.samples(), estate.queue()) == (apart, [[2, 3]])


def test_the_cases_of_likely_and_unlikely_duplicates(estate):
    estate.load("a", "WEB01=1", "alpha,SN77=2", "north,,00:50:56:0a:bb:cc=3", "app01=4", "db1.prod=5", "mail,A1=6")
    estate.load("b", "web01.prod.example.com=7", "omega,sn77=8", "south,,0050.560A.BBCC=9", "app02=10")
    estate.load("c", "web_1=11", "db1.test=12", "mail,B2=13", "left,N/A=14")
    estate.load("d", "right,N/A=15")
    estate.call(r.MergeSuggested(0))
    assert [group for group in estate.groups() if len(group) > 1] == [[1, 7, 11], [2, 8], [3, 9]]


def test_two_that_conflict_are_never_one_group_through_a_third(estate):
    for task, sample in {"a": "web01,S1=1", "b": "web01=2", "c": "web01,S3=3"}.items():
        estate.load(task, sample)
    assert estate.queue() in ([[1, 2]], [[2, 3]])


def test_overlapping_samples_show_the_survivors_and_both_after_a_split(estate):
    estate.load("a", "x=1", minute=0)
    estate.load("b", "y=2", minute=0)
    estate.load("b", "y=3")
    preview = estate.call(r.Merge([[2, 1]], preview=True))
    assert preview.counts == {"entities merged away": 1, "rows moved": 1, "samples that overlap": 1}
    assert estate.samples() == {1: [1], 2: [2, 3]}
    estate.merge(2, 1)
    assert estate.samples() == {2: [2, 3]}
    estate.call(r.Split(2, "a"))
    assert estate.samples() == {1: [1], 2: [2, 3]}
    estate.merge(1, 2)
    assert estate.samples() == {1: [1, 3]}


def test_the_survivor_wins_an_overlap_however_often_it_was_merged_before(estate):
    for value, task in enumerate("abcd", 1):
        estate.load(task, f"{task}={value}", minute=0)
    estate.merge(1, 2, 3)
    estate.call(r.Split(1, "c"))
    estate.merge(3, 4)
    assert estate.samples() == {1: [1], 3: [3]}


def test_rows_of_any_target_follow_a_merge(estate, site):
    estate.load("a", "x=1")
    site.task("assets", "source: {files: assets.csv}\nentity: {name: host}\nload: {pattern: fact, target: assets}")
    site.write("assets.csv", "host,cost\nX,5\nX,6\n")
    estate.run("assets")
    assert estate.call(r.Merge([[1, 2]])).counts["rows moved"] == 2
    assert site.sql("SELECT DISTINCT host, entity_id, entity_name FROM assets") == [("X", 1, "x")]


def test_a_split_by_entries_parts_identities_of_one_task_for_good(estate):
    estate.load("a", "old,S1=1")
    estate.load("a", "new,S1=2", "new,S1,M1=3")
    estate.call(r.Split(1, lookups=[estate.entry("a", "new")]))
    estate.load("a", "old,S1=4", "new,S1=5")
    assert estate.samples() == {1: [1, 4], 2: [2, 3, 5]}
    assert (estate.names(), estate.queue()) == (["new", "old"], [])


def test_impossible_merges_and_splits_are_refused(estate):
    estate.load("a", "x=1", "y=2", "z=3")
    estate.task("b")
    estate.refused(r.Merge([[1, 1]]), "two different entities")
    estate.refused(r.Merge([[1, 2], [3, 2]]), "in two of these groups")
    estate.refused(r.Merge([[1, 2**40]]), "no entity")
    estate.refused(r.Split(1, "a"), "nothing would be left")
    estate.refused(r.Split(1, "b"), "does not feed x")
    estate.refused(r.Split(1, lookups=[2]), "not one of x's")
    estate.refused(r.Split(1), "either a task or lookup entries")


def test_merge_suggested_is_one_change_and_keeps_the_renamed_entity_else_the_oldest(estate):
    estate.load("a", "web01=1", "db01=2", "mail01=3")
    estate.load("b", "web01=4", "db01=5", "vm-mail01=6")
    estate.call(r.RenameEntity(5, "Orders database"))
    change = estate.call(r.MergeSuggested()).change
    assert estate.samples() == {1: [1, 4], 3: [3], 5: [2, 5], 6: [6]}
    assert estate.queue() == [[3, 6]]
    estate.undo(change)
    assert len(estate.samples()) == 6


def test_not_the_same_is_remembered_until_it_is_undone(estate):
    estate.load("a", "web01=1")
    estate.load("b", "web01=2")
    change = estate.call(r.MarkDistinct([[1, 2]])).change
    assert estate.call(r.MarkDistinct([[2, 1]])).change is None
    estate.site.stop()
    assert estate.queue() == []
    assert "They were marked as not the same." in estate.call(r.Merge([[1, 2]], preview=True)).notes
    undo = estate.undo(change)
    assert estate.queue() == [[1, 2]]
    estate.undo(undo)
    assert estate.queue() == []


def test_sharing_a_catalog_queues_the_collisions_and_ends_the_duplicates(estate):
    estate.load("a", "x=1", "y=2")
    estate.load("b", "x=3")
    assert estate.call(r.ShareCatalog("b", "a")).counts == {"collisions queued to reconcile": 1}
    assert "a and b share a catalog, and both know name 'x'" in estate.call(r.ListDuplicates()).items[0].reasons
    estate.load("b", "y=4")
    assert estate.groups() == [[1], [2, 4], [3]]
    assert estate.call(r.ShareCatalog("a", "b")).change is None
    assert estate.call(r.Merge([[1, 3]])).offers == []


def test_an_edit_changes_nothing_if_another_admin_got_there_first(estate):
    estate.load("a", "x,,M1=1", "y=2")
    estate.load("c", "z,,M1=3")
    for mine, theirs, words in [
        (r.Merge([[1, 2]]), r.Merge([[2, 1]]), r"was merged into entity 2 by \w+, in change 1"),
        (r.Merge([[1, 2]]), r.Merge([[2, 3]]), "got there first.*change is 3"),
        (r.Merge([[1, 2]]), r.MarkDistinct([[1, 2]]), "got there first"),
        (r.MergeSuggested(0.999), r.RenameEntity(3, "x"), "got there first"),
        (r.MoveEntities([1], "NY"), r.MoveEntities([1], "LDN"), "got there first"),
    ]:
        token = estate.call(msgspec.structs.replace(mine, preview=True)).token
        change = estate.call(theirs).change
        estate.refused(msgspec.structs.replace(mine, token=token), words)
        estate.undo(change)


def test_clearing_the_queue_does_not_search_again_until_it_must(estate, monkeypatch):
    searches, find = [], queue.find_groups
    monkeypatch.setattr(queue, "find_groups", lambda db: searches.append(1) or find(db))
    estate.load("a", "web01=1", "db01=2", "app01=3", "dns01=4")
    estate.load("b", "web01=5", "db01=6", "app01=7", "dns01=8")
    estate.load("c", "app01=9", "lonely=10")
    assert estate.queue() == [[1, 5], [2, 6], [3, 7, 9], [4, 8]]
    change = estate.merge(1, 5)
    estate.call(r.MarkDistinct([[2, 6]]))
    estate.merge(7, 3)
    assert estate.queue() == [[7, 9], [4, 8]]
    estate.undo(change)
    assert (estate.queue(), len(searches)) == ([[1, 5], [7, 9], [4, 8]], 1)
    estate.merge(10, 4)
    assert sorted(estate.queue()) == [[1, 5], [7, 9], [8, 10]]
    estate.load("c", "web01=11")
    assert estate.call(r.ListDuplicates(window=Window(filter="WEB"))).items[0].entities == [1, 5, 11]


def test_an_entity_is_listed_found_shown_and_charted(estate):
    estate.load("a", "web01,SN77=1", "web01,SN77=2", "web01,SN77=9", "it's [/]=3")
    estate.load("b", "www=4")
    estate.merge(1, 3)

    def found(words="", **narrowed):
        return [x.name for x in estate.call(r.ListEntities(window=Window(filter=words), **narrowed)).items]

    assert (found("sn77"), found("WWW"), found("'s ["), found(task="b")) == (["web01"],) * 2 + (["it's [/]"], ["web01"])
    page = estate.call(r.ListEntities(window=Window(1, 1)))
    assert (page.total, page.items[0].tasks) == (2, ["a", "b"])
    detail = estate.call(r.ShowEntity(1))
    assert [(x.task, x.name, x.rows) for x in detail.sources] == [("a", "web01", 3), ("b", "www", 1)]
    (series,) = detail.series
    points = estate.call(r.GetChart(1, "cpu", None, series.first, series.last, 2))
    assert (series.samples, [(x.low, x.high) for x in points]) == (4, [(1, 4), (9, 9)])
