"""Which entity a loaded row belongs to, and what a simulation says of it."""

from etltui.client.watch import Watch
from etltui.model import requests as r
from tests.site import until


def test_values_are_compared_trimmed_and_ignoring_case(estate):
    estate.load("a", "Web01=1", "Zoë,s1=2")
    run = estate.load("a", '" WEB01\u00a0"=3', "other, S1 =4", "ZOE\u0308=5")
    assert estate.groups() == [[1, 3], [2, 4, 5]]
    assert (run.entities.created, run.entities.matched) == (0, 2)
    assert estate.names() == ["Web01", "Zoë"]


def test_strong_fields_are_tried_in_order_and_before_the_name(estate):
    estate.load("a", "x,S1=1", "y,,M1=2", "z=3")
    estate.load("a", "z,S1,M1=4", "z,,M1=5")
    assert estate.groups() == [[1, 4], [2, 5], [3]]


def test_a_name_match_is_refused_only_when_a_strong_field_differs(estate):
    estate.load("a", "x,S1=1", "y=2", "z,,M1=3")
    estate.load("a", "x,S2=4", "y,S3=5", "z,S4=6")
    assert estate.groups() == [[1], [2, 5], [3, 6], [4]]


def test_one_serial_under_two_known_names_in_one_file_is_one_entity(estate):
    estate.load("a", "x=1", "y=2")
    estate.load("a", "x,S1=3", "y,S1=4")
    assert estate.groups() == [[1, 3, 4], [2]]


def test_attributes_are_shown_and_never_match(estate):
    estate.load("a", "x,,,linux=1", "y,,,linux=2")
    estate.load("a", "x,,,bsd=3")
    assert estate.groups() == [[1, 3], [2]]
    assert estate.call(r.ShowEntity(1)).sources[0].attributes == {"os": "bsd"}


def test_catalogs_are_private_unless_named_and_own_entries_come_first(estate):
    estate.load("a", "x=1", "y=2")
    estate.load("b", "x=3")
    estate.task("a", "dc")
    estate.task("b", "DC")
    estate.load("b", "x,S1=4", "y=5")
    assert estate.groups() == [[1], [2, 5], [3, 4]]


def test_types_never_match_each_other(estate):
    estate.task("a", "dc")
    estate.task("b", "dc", type="business_driver")
    estate.load("a", "shop=1")
    estate.load("b", "shop=2")
    assert estate.site.sql("SELECT type FROM etl.entities ORDER BY id") == [("system",), ("business_driver",)]
    estate.refused(r.Merge([[1, 2]]), "cannot merge")


def test_blanks_and_fillers_identify_nothing(estate):
    run = estate.load("a", "x,N/A=1", "y,n/a=2", "unknown,S1=3", "z,To Be Filled By O.E.M.=4", "Unknown, =5", "=6")
    assert estate.groups() == [[1], [2], [3], [4]]
    assert estate.names() == ["S1", "x", "y", "z"]
    assert [reject.line for reject in estate.site.rejects(run)] == [6, 7]
    assert estate.queue() == []


def test_three_devices_of_one_name_and_one_without_are_four_entities(estate):
    estate.load("a", "PP:MDF,S1=1", "PP:MDF,S2=2", "PP:MDF,S3=3", ",S4=4")
    assert estate.names() == ["PP:MDF", "PP:MDF", "PP:MDF", "S4"]
    assert estate.queue() == []


def test_several_matches_make_a_new_entity_and_a_reconciliation_item(estate):
    estate.load("a", "x,S1=1", "x,S2=2")
    estate.load("a", "x=3")
    estate.load("a", "x=4")
    assert estate.groups() == [[1], [2], [3, 4]]
    queue = estate.call(r.ListDuplicates()).items
    assert sorted(group.entities for group in queue) == [[1, 3], [2, 3]]
    assert all("name 'x' matches several entities, so none was chosen" in group.reasons for group in queue)
    assert estate.call(r.MergeSuggested()).change is None


def test_a_strong_field_of_several_columns_needs_them_all(site):
    site.task(
        "vms",
        """
        source: {files: vms.csv}
        entity: {name: name, strong: {vm: [center, ref]}}
        load: {pattern: fact, target: vms}
        """,
    )
    site.write("vms.csv", "name,center,ref\na,ny,1\nb,ldn,1\nc,NY,1\nd,,1\ne,x|y,z\nf,x,y|z\n")
    site.run("vms")
    assert site.value("SELECT string_agg(entity_name, '' ORDER BY name) FROM vms") == "abadef"
    assert site.value("SELECT value FROM etl.lookups WHERE field = 'vm' AND entity_id = 1") == "ny|1"


def test_a_renamed_entity_goes_on_being_loaded(estate):
    estate.load("a", "sys1=1")
    estate.call(r.RenameEntity(1, "ny_sys1"))
    estate.load("a", "sys1=2")
    assert estate.site.sql("SELECT DISTINCT entity_id, entity_name FROM etl.metrics") == [(1, "ny_sys1")]


def test_a_deleted_entry_and_the_same_file_again_store_no_sample_twice(estate):
    estate.load("a", "x=1", "x=2")
    estate.call(r.DeleteLookups([estate.entry("a", "x")]))
    assert estate.samples() == {1: [1, 2]}
    estate.call(r.RetryFiles("a", "*"))
    run = estate.run("a")
    assert (run.rows.inserted, run.rows.unchanged, run.entities.created) == (0, 2, 1)
    assert estate.samples() == {2: [1, 2]}


def test_an_entry_added_by_hand_takes_the_earlier_rows_along_at_the_next_load(estate):
    estate.load("a", "x=1")
    estate.load("b", "y=2")
    effect = estate.call(r.AddLookup("b", "Name", " Y ", 1))
    assert "1 row" in effect.notes[0]
    estate.load("b", "y=3")
    assert estate.samples() == {1: [1, 2, 3]}


def test_wrong_entries_are_refused_with_their_cause(estate):
    estate.load("a", "x=1")
    estate.task("d", type="domain")
    estate.refused(r.AddLookup("a", "serail", "S1", 1), "Did you mean 'serial'")
    estate.refused(r.AddLookup("a", "serial", "N/A", 1), "identifies nothing")
    estate.refused(r.AddLookup("a", "name", "y", 9), "no entity 9")
    estate.refused(r.AddLookup("d", "name", "y", 1), "x is a system")
    estate.refused(r.DeleteLookups([9]), "no lookup entry 9")


def test_deleting_entries_of_one_task_or_of_all_dismisses_only_what_no_other_feeds(estate):
    estate.task("a", "dc")
    estate.task("b", "dc")
    estate.load("a", "x=1", "y=2", "z=3")
    estate.load("b", "x=4", "y=5")
    estate.call(r.DeleteLookups([estate.entry("a", "x")]))
    done = estate.call(r.DeleteLookups([estate.entry("a", "y"), estate.entry("a", "z")], all_tasks=True, dismiss=True))
    assert (done.counts["entries deleted"], done.counts["entities dismissed"]) == (3, 1)
    assert estate.site.sql("SELECT catalog, task, value FROM etl.lookups") == [("dc", "b", "x")]
    assert estate.places() == {"x": ("new",), "y": ("new",), "z": ("dismissed",)}
    assert estate.groups() == [[1, 4], [2, 5], [3]]


def test_two_tasks_that_meet_new_hosts_at_the_same_moment_make_each_once(estate, site):
    hosts = "".join(f"2026-01-01,cpu,1,host{n},,,\n" for n in range(2000))
    for task in "ab":
        estate.task(task, "dc")
        site.write(f"{task}/1.csv", "time,metric,value,host,serial,mac,os\n" + hosts)
    watch = Watch(site.client)
    started = [site.client.submit(r.StartRun(task)) for task in "ab"]
    runs = [watch.result(started[0].result().run)]
    runs.append(until(lambda: not (run := site.call(r.GetRun(started[1].result().run))).active and run))
    assert sorted((run.entities.created, run.entities.matched) for run in runs) == [(0, 2000), (2000, 0)]
    assert site.value("SELECT count(*) FROM etl.entities") == 2000


def test_a_simulation_explains_each_entity_and_points_out_a_name_that_another_task_knows(estate):
    estate.load("a", "sys1=1", "sys2=2", "web01=3")
    estate.call(r.RenameEntity(2, "ny_sys2"))
    estate.task("b", mode="simulation")
    estate.call(r.AddLookup("b", "name", "one", 1))
    run = estate.load("b", "sys2=4", "sys3,S3=5", "one=6", "WEB-1.example.com=7")
    assert run.simulated and run.message == "2 new entities may be duplicates"
    assert {x.name: (x.outcome, x.why, x.twin_id) for x in estate.call(r.ListFindings(run.run)).items} == {
        "one": ("is sys1", "name 'one' is in the lookup entries of b, added by hand", None),
        "sys2": ("new, duplicate?", "a knows sys2 as ny_sys2", 2),
        "sys3": ("new", "no lookup entry has serial 'S3' or name 'sys3'", None),
        "WEB-1.example.com": (
            "new, duplicate?",
            "it looks like web01 (names differ only in domain suffix and zero padding and punctuation)",
            3,
        ),
    }
    assert "sys2  new entity, but a knows sys2 as ny_sys2" in estate.site.log(run)
    assert estate.names() == ["ny_sys2", "sys1", "web01"]

    estate.call(r.ShareCatalog("b", "a"))
    simulated = estate.run("b")
    assert "is ny_sys2" in [x.outcome for x in estate.call(r.ListFindings(simulated.run)).items]
    estate.call(r.SetMode("b", "production"))
    real = estate.run("b")
    assert (real.rows, real.entities) == (simulated.rows, simulated.entities)
    assert "WEB-1.example.com  new entity, but it looks like web01" in estate.site.log(real)
    assert estate.groups() == [[1, 6], [2, 4], [3], [5], [7]]
