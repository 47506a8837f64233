"""How the duplicate finder treats renames, merges, verdicts and a focus."""

from benchmarks import fleet_datacenter
from benchmarks.finder import accuracy
from benchmarks.fleet import Listing, warehouse
from etltui.catalog.duplicates import find_groups, find_pairs
from etltui.warehouse.db import Db


def judge(db: Db, a: int, b: int, verdict: str, reason: str | None = None) -> None:
    db.run("INSERT INTO state.pairs (a, b, verdict, reason, alive) VALUES (?, ?, ?, ?, true)", a, b, verdict, reason)


def merge(db: Db, entity: int, into: int) -> None:
    db.run("UPDATE state.entities SET merged_into = ? WHERE id = ?", into, entity)
    db.run("UPDATE state.identities SET entity = ? WHERE entity = ?", into, entity)


def members(db: Db) -> list[list[int]]:
    return [group.entities for group in find_groups(db)]


def test_a_renamed_entity_is_found_by_its_source_name() -> None:
    db = warehouse([Listing("a", "sys1"), Listing("a", "sys2"), Listing("b", "sys2"), Listing("b", "sys3")])
    db.run("UPDATE state.entities SET name = 'ny_' || name, renamed = true WHERE id <= 2")
    (group,) = find_groups(db)
    assert (group.entities, group.reasons) == ([2, 3], ["same name 'sys2'"])
    assert group.confidence >= 0.95


def test_an_entity_with_no_source_name_is_found_by_its_current_name() -> None:
    db = warehouse([Listing("a", "Finance"), Listing("b", "finance"), Listing("c", "FINANCE")])
    db.run("DELETE FROM state.identities WHERE entity = 1")
    db.run("UPDATE state.identities SET name = NULL WHERE entity = 2")
    assert members(db) == [[1, 2, 3]]


def test_dismissed_deleted_and_merged_entities_are_left_out() -> None:
    db = warehouse([Listing(task, "web01") for task in "abcd"])
    db.run("UPDATE state.entities SET dismissed = id = 2, alive = id <> 3")
    merge(db, 4, into=1)
    assert members(db) == []


def test_entities_called_distinct_stay_apart_even_through_a_third() -> None:
    db = warehouse([Listing(task, "web01") for task in "abc"])
    judge(db, 3, 1, "distinct")
    (group,) = find_groups(db)
    assert group.entities == [1, 2]
    assert group.confidence < 0.95


def test_a_verdict_follows_a_merge_and_lapses_when_undone() -> None:
    db = warehouse([Listing("a", "web01"), Listing("b", "web01"), Listing("c", "alpha")])
    judge(db, 1, 2, "distinct")
    merge(db, 2, into=3)
    assert members(db) == []
    db.run("UPDATE state.pairs SET alive = false")
    assert members(db) == [[1, 3]]


def test_a_suspect_pair_is_queued_with_its_reason_until_it_is_one_entity() -> None:
    db = warehouse([Listing("a", "alpha"), Listing("b", "omega")])
    judge(db, 2, 1, "suspect", "both match one row")
    (group,) = find_groups(db)
    assert group.reasons == ["both match one row"]
    assert group.confidence < 0.5
    merge(db, 2, into=1)
    assert members(db) == []


def test_a_suspect_pair_that_fits_no_group_is_listed_alone_and_is_not_sure() -> None:
    db = warehouse(
        [Listing("a", "web01", {"serial": "A1"}), Listing("b", "web01"), Listing("c", "web01", {"serial": "C3"})]
    )
    judge(db, 1, 2, "suspect", "two candidates")
    judge(db, 2, 3, "suspect", "two candidates")
    groups = find_groups(db)
    assert sorted(group.entities for group in groups) == [[1, 2], [2, 3]]
    assert all(group.confidence < 0.95 and "two candidates" in group.reasons for group in groups)


def test_a_focus_keeps_its_own_pairs_and_still_sees_their_rivals() -> None:
    db = warehouse(
        [
            Listing("a", "web01"),
            Listing("b", "vm-web01"),
            Listing("b", "ny-web01"),
            Listing("a", "db01"),
            Listing("b", "db01"),
        ]
    )
    find_pairs(db)
    (wanted,) = db.rows("FROM _dup_pairs WHERE b = 2")
    find_pairs(db, "SELECT 2")
    assert db.rows("FROM _dup_pairs") == [wanted]
    columns = db.columns("_dup_pairs")
    assert columns == {"a": "INTEGER", "b": "INTEGER", "confidence": "DOUBLE", "reasons": "VARCHAR[]"}
    find_pairs(db, "SELECT 99")
    assert (db.rows("FROM _dup_pairs"), db.columns("_dup_pairs")) == ([], columns)


def test_the_finder_runs_in_a_read_only_transaction() -> None:
    db = warehouse([Listing("a", "web01"), Listing("b", "web01")])
    with db.transaction(read_only=True):
        assert members(db) == [[1, 2]]


def test_a_messy_fleet_is_reconciled_the_same_way_each_time() -> None:
    listings = fleet_datacenter.fleet(1000, seed=7)
    db = warehouse(listings)
    groups = find_groups(db)
    assert min(accuracy(groups, listings)) > 0.94
    assert accuracy([group for group in groups if group.confidence >= 0.95], listings)[0] > 0.995
    assert find_groups(db) == groups
