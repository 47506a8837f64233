"""Where a run could double, lose or misread data, or store a secret, it does not, or it says so."""

import os

import pytest

from etltui.catalog.duplicates.groups import _Cluster, _Link
from etltui.model import requests as r
from etltui.model import secrets
from etltui.model.errors import EtlError
from etltui.model.wizard import ProposeTask
from tests.movers.moving import mover, put
from tests.test_new_task import decided, propose
from tests.test_partial_batches import source

FACT = "source: {files: in/*}\nload: {pattern: fact, target: t}"


def test_a_task_file_renamed_by_hand_does_not_double_a_fact(site):
    site.write("in/a.csv", "a\n1\n")
    site.task("old", FACT)
    site.run("old")
    old, new = site.root / "tasks/old.yaml", site.root / "tasks/new.yaml"
    old.rename(new)
    site.write("in/a.csv", "a\n1\n2\n")
    run = site.run("new")
    assert run.exit == "FAILED"
    assert "etltui task rename old new" in run.message
    new.rename(old)
    site.call(r.RenameTask("old", "new"))
    assert site.run("new").exit == "OK"
    assert site.value("select count(*) from t") == 2


def test_a_simulated_chain_says_that_it_cannot_see_what_a_mover_would_deliver(site):
    put(site.root / "drop", {"a.csv": "a\n1\n"})
    mover(site, {"files": "drop/*.csv"}, {"folder": "in"})
    site.task("load", FACT)
    site.task("sum", "source: {warehouse: select count(*) n from t}\nload: {pattern: snapshot, target: s}")
    site.task("all", "kind: chain\nsteps: [move, load, sum]")
    run = site.run("all", simulate=True)
    assert run.exit == "WARNING"
    assert run.message.startswith("A simulation cannot show load and later steps what move would deliver")
    assert "'t' has not been loaded yet" in run.message
    assert site.run("all").exit == "OK"


def test_one_column_of_values_with_commas_is_not_taken_for_a_titled_table(site):
    site.write("in/a.csv", "name\nSmith, John\nDoe, Jane\n")
    site.task("t", FACT)
    assert "could be a title" in site.run("t").message
    (listed,) = site.call(r.ListFiles("t")).items
    assert listed.problem.startswith("line 1: 'name' could be a title")
    site.write("in/a.csv", "name\nSmith, John\nDoe, Jane\nRoe, Jo\n")
    assert site.call(r.ListFiles("t")).items[0].problem is None
    site.task("t", FACT.replace("in/*", "in/*, columns: {name: text}"))
    assert site.run("t").rows.inserted == 3


def test_every_value_in_a_url_is_secret_but_its_host_and_port(monkeypatch):
    monkeypatch.setattr(secrets, "_known", set())
    values = {"U": "someone", "H": "db.example", "P": "5432", "D": "hidden one"}
    secrets.fill("postgresql://${U}@${H}:${P}/no${D}", values)
    assert secrets.redact("someone db.example 5432 hidden one hidden%20one") == "*** db.example 5432 *** ***"


def test_a_literal_password_never_reaches_history(site):
    for name in "ab":
        site.task(name, "source: {url: 'mysql://me:hunter22@db/x', table: x}\nload: {pattern: fact, target: t}")
    with pytest.raises(EtlError, match="holds a password"):
        site.call(r.RenameTask("a", "c"))
    assert not site.call(r.DeleteTask("b")).undoable
    assert os.listdir(site.root / "tasks") == ["a.yaml"]
    site.stop()
    holding = [path.name for path in site.root.rglob("*") if path.is_file() and b"hunter22" in path.read_bytes()]
    assert holding == ["a.yaml"]
    assert secrets.mask_task_file("passphrase: a b\npassphrase: ${P}") == "passphrase: ***\npassphrase: ${P}"


@pytest.mark.parametrize(("columns", "left"), [("*", 3), ("upper(id) as id, n", 4)])
def test_missing_keys_are_deleted_if_the_transform_passes_on_a_rejects_key(site, columns, left):
    site.task(
        "t",
        f"""
        source: {{files: in/*, columns: {{n: integer}}}}
        transform: select {columns} from source
        load: {{pattern: current, target: t, key: [id], deletes: missing}}
        """,
    )
    site.write("in/1.csv", "id,n\na,1\nb,2\nc,3\nd,4\n")
    site.write("in/2.csv", "id,n\na,1\nb,x\nc,3\n")
    site.run("t")
    assert site.value("select count(*) from t") == left


def test_correcting_an_old_extract_warns_that_it_replaces_the_later_one(site):
    site.task("t", "source: {files: in/*}\nload: {pattern: scd2, target: t, key: [id], deletes: missing}")
    site.write("in/1.csv", "id,n\na,1\nb,1\n")
    site.write("in/2.csv", "id,n\na,1\nb,1\nc,1\n")
    assert site.run("t").exit == "OK"
    site.write("in/1.csv", "id,n\na,1\nb,22\n")
    assert "takes the place of the later extract in/2.csv" in site.run("t").message


def test_links_rejected_as_cycles_create_no_entities(site):
    site.write("in/a.csv", "child,parent\nA,B\nC,D\nD,C\nE,E\n")
    site.task(
        "t", "source: {files: in/*}\nentity: {name: child, type: domain}\nload: {pattern: hierarchy, parent: parent}"
    )
    assert [site.run("t", simulate=simulate).entities.created for simulate in (True, False)] == [2, 2]
    assert site.sql("select name from etl.entities order by 1") == [("A",), ("B",)]


def test_the_message_counts_rows_that_set_attributes(site):
    site.write("in/a.csv", "time,host,metric,value\n2026-01-01,a,CPU,1\n2026-01-01,a,OS,linux\n")
    site.task("t", "source: {files: in/*}\nentity: {name: host}\nload: {pattern: metrics, attributes: [OS]}")
    assert site.run("t").message == "1 row set an attribute"


def test_an_unknown_table_is_explained_without_system_tables(site):
    site.task("t", "source: {warehouse: from etl_entitys}\nload: {pattern: snapshot, target: t}")
    assert "There is no view 'etl_entitys'. Did you mean 'etl.entities'?" in site.run("t").message
    with pytest.raises(EtlError) as raised:
        site.sql("from b")
    assert "There is no view 'b'" in str(raised.value)
    assert "duckdb_" not in str(raised.value)


def test_a_name_given_twice_is_never_settled_silently(site):
    site.write("in/a.jsonl", '{"a":1}\n{"a":2,"a":3}\n{"a" : 4, "b":{"c":1, "c" : 2}}\n{"a":"x\\": y"}\n')
    site.write("in/b.json", '[{"a":5},{"a":6,"a":7}]')
    site.task("t", FACT)
    assert [reject.reason[-9:] for reject in site.rejects(site.run("t"))] == ["'a' twice", "'c' twice", "'a' twice"]
    site.task("u", FACT.replace(": t}", ": u}") + "\ntransform: select *, upper(a) as A from source")
    run = site.run("u")
    assert run.task_file_error
    assert "gives the column 'a' twice" in run.message


def test_a_rejected_time_is_given_its_true_cause(site):
    times = ["2026-01-01 00:00:00.123456789", "2026-01-01 00:00:00 EST", "2026-03-29 02:30", "2026-01-01 00:00"]
    site.write("in/a.csv", "\n".join(["ts", *times]))
    site.task("t", FACT.replace("in/*", "in/*, timezone: Europe/Berlin, columns: {ts: timestamp}"))
    for reject, cause in zip(site.rejects(site.run("t")), ["microseconds", "zone by name", "exists in"], strict=True):
        assert cause in reject.reason


def test_the_proposer_takes_a_lone_time_grouped_digits_and_points_out_a_likely_key(site):
    site.write("m.csv", "when,host,cpu\n2026-01-01 10:00,a,1.5\n2026-01-01 11:00,a,2.5\n")
    assert {"pattern": "metrics", "time": "when"}.items() <= decided(propose(site, "m.csv")).items()
    site.write("k.csv", 'asset,pages,share\nA,"1,234,567","1,000.0"\nB,"12,000",2\n')
    draft = propose(site, "k.csv")
    assert {"type.pages": "integer", "type.share": "double"}.items() <= decided(draft).items()
    (key,) = [decision for decision in draft.decisions if decision.key == "key"]
    assert key.choices[0].value == "asset"
    assert "'asset' is unique" in key.why


def test_the_proposer_takes_a_table_with_a_key_and_a_time_of_change_for_things(site):
    source(
        site,
        """
        CREATE TABLE servers (id INTEGER PRIMARY KEY, hostname TEXT, ram_gb INT, updated_at TIMESTAMP);
        INSERT INTO servers VALUES (1, 'a', 8, '2026-01-01 10:00:00'), (2, 'b', 16, '2026-01-02 10:00:00')
        """,
    )
    assert decided(site.call(ProposeTask("sqlite:///s.db", {})))["pattern"] == "current"


def test_a_group_has_one_reason_about_names_after_its_shared_identifiers():
    names = ["names differ only in domain suffix", "names differ only in domain suffix and punctuation"]
    links = [_Link(1, 2, 0.99, ["same ip '10.0.0.1' (a, b)", names[1]], False), _Link(2, 3, 0.9, names[:1], False)]
    assert _Cluster([1, 2, 3], links).group().reasons == ["same ip '10.0.0.1' (a, b)", names[0]]
