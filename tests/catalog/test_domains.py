"""The life cycle and the domain tree, by loaded links and by hand."""

from etltui.model import requests as r


def test_an_entity_is_new_active_unassigned_dismissed_and_new_again(estate):
    estate.load("a", "x=1")
    seen = [estate.places()["x"]]
    for request in (r.MoveEntities([1], "NY"), r.MoveEntities([1], None), r.MoveEntities([1], "ny")):
        estate.call(request)
        seen.append(estate.places()["x"])
    estate.call(r.DismissEntities([1]))
    seen.append(estate.places()["x"])
    run = estate.load("a", "x=2")
    seen.append(estate.places()["x"])
    assert seen == [("new",), ("active", "NY"), ("unassigned",), ("active", "NY"), ("dismissed",), ("new",)]
    assert estate.samples() == {1: [1, 2]}
    estate.call(r.UndoRun(run.run))
    assert estate.places()["x"] == ("dismissed",)


def test_loaded_links_make_a_tree_with_history(estate):
    estate.task("a", "dc")
    estate.load("a", "x=1", "y=2")
    estate.link("domains", "All,", "NY,All", "LDN,All", type="domain")
    estate.link("hosts", "x,NY", "y,NY", deletes="missing")
    assert estate.tree() == [("All", 2), ("  LDN", 0), ("  NY", 2)]
    assert [x.name for x in estate.call(r.ListEntities("system", domain=estate.site.entity("All"))).items] == ["x", "y"]
    estate.link("hosts", "x,LDN", deletes="missing")
    assert estate.places() == {"x": ("active", "LDN"), "y": ("unassigned",)}
    first, second = estate.site.sql("SELECT valid_from, valid_to FROM etl.hierarchy WHERE child_id = 1 ORDER BY 1")
    assert (first[1], second[1]) == (second[0], None)


def test_the_later_of_a_loaded_link_and_a_move_by_hand_wins(estate):
    estate.link("hosts", "x,NY")
    x = estate.site.entity("x")
    change = estate.call(r.MoveEntities([x], "Lab")).change
    estate.link("hosts", "x,NY")
    assert estate.places() == {"x": ("active", "Lab")}
    estate.undo(change)
    assert (estate.places(), estate.tree()) == ({"x": ("active", "NY")}, [("NY", 1)])
    estate.call(r.MoveEntities([x], "Lab"))
    estate.link("hosts", "x,LDN")
    assert estate.places() == {"x": ("active", "LDN")}


def test_dismissing_a_domain_leaves_its_members_unassigned(estate):
    estate.link("hosts", "x,NY", "y,NY", "y,Web")
    change = estate.call(r.DismissEntities([estate.site.entity("NY")])).change
    assert (estate.places(), estate.tree()) == ({"x": ("unassigned",), "y": ("active", "Web")}, [("Web", 1)])
    estate.undo(change)
    assert estate.places() == {"x": ("active", "NY"), "y": ("active", "NY", "Web")}


def test_no_move_merge_undo_or_load_puts_a_domain_inside_itself(estate):
    estate.link("domains", "B,A", "C,B", type="domain")
    a, b, c = map(estate.site.entity, "ABC")
    estate.refused(r.MoveEntities([a], c), "cycle")
    estate.refused(r.MoveEntities([a], a), "cycle")
    estate.refused(r.Merge([[a, c]]), "cycle")
    out = estate.call(r.MoveEntities([b], None)).change
    estate.call(r.MoveEntities([a], c))
    estate.refused(r.UndoChange(out), "cycle")
    run = estate.link("domains", "D,A", "B,D", "E,A", type="domain")
    assert run.rows.rejected and all("cycle" in reject.reason for reject in estate.site.rejects(run))
    assert estate.tree()[:3] == [("B", 1), ("  C", 1), ("    A", 1)]


def test_merged_domains_hold_the_members_of_both(estate):
    estate.link("hosts", "x,NY", "y,NYC")
    estate.load("a", "z=1")
    estate.call(r.MoveEntities([estate.owner(1)], "NYC"))
    change = estate.merge(*map(estate.site.entity, ["NY", "NYC"]))
    assert estate.tree() == [("NY", 3)]
    estate.undo(change)
    assert estate.tree() == [("NY", 1), ("NYC", 2)]


def test_a_dismissed_duplicate_takes_nothing_from_the_entity_that_it_merges_with(estate):
    estate.load("a", "x=1", "y=2")
    estate.call(r.MoveEntities([1, 2], "NY"))
    estate.call(r.DismissEntities([2]))
    change = estate.merge(1, 2)
    assert estate.places() == {"x": ("active", "NY")}
    estate.undo(change)
    estate.merge(2, 1)
    assert estate.places() == {"y": ("active", "NY")}


def test_only_a_domain_takes_members(estate):
    estate.load("a", "x=1", "y=2")
    estate.refused(r.MoveEntities([1], "2"), "y is a system, not a domain")
    estate.refused(r.MoveEntities([1], " "), "A name takes")
    estate.refused(r.MoveEntities([], "NY"), "at least one")
