"""Identities that runs matched after a change, and that it may have swayed. Undoing it matches them again."""

from etltui.catalog import matching, upkeep
from etltui.catalog.lookups import IDENTITY_VALUES
from etltui.warehouse import ids
from etltui.warehouse.db import Db
from etltui.warehouse.journal import Journal
from etltui.warehouse.sql import among


def find(db: Db, change: int) -> int:
    """Lists them in `_late`, given the cells of the change in `_undone`."""
    matched_since = db.temp(
        "_late",
        f"""
        WITH since AS (
            FROM state.journal WHERE tbl = 'identities'
            AND rowid > (SELECT max(rowid) FROM state.journal WHERE change = {change})
        ), matched_again AS (
            SELECT id, max(run) AS run FROM since WHERE col = 'stale' AND run IS NOT NULL GROUP BY id
        ), placed_by_hand AS (
            SELECT id FROM since WHERE col = 'entity'
            AND change IN (SELECT id FROM state.changes WHERE undone_by IS NULL AND kind IN ('merge', 'split'))
        )
        SELECT i.*, coalesce(m.run, i.run) AS matched_by FROM state.identities i LEFT JOIN matched_again m USING (id)
        WHERE (i.id > (SELECT last_identity FROM state.changes WHERE id = {change}) OR m.id IS NOT NULL)
          AND i.id NOT IN (FROM placed_by_hand)
        """,
    )
    if not matched_since:
        return 0
    return matched_since - db.run(f"""
        DELETE FROM _late WHERE id NOT IN (
            SELECT v.id FROM {IDENTITY_VALUES} v JOIN state.lookups l USING (field, comparable)
            WHERE l.id IN (SELECT id FROM _undone WHERE tbl = 'lookups')
            UNION SELECT id FROM _late
            WHERE entity IN (SELECT try_cast(after AS INTEGER) FROM _undone WHERE col = 'entity')
            UNION SELECT id FROM _late WHERE task IN (SELECT id FROM _undone WHERE col = 'catalog')
        )
    """)


def match_again(journal: Journal, change: int) -> None:
    """Forgets what their tasks learned from them, and matches them again in the order in which they came."""
    db = journal.db
    batches = db.rows("SELECT DISTINCT matched_by, task FROM _late ORDER BY ALL")
    if not batches:
        return
    learned = f"""
        SELECT l.id FROM state.lookups l JOIN _late i USING (task, entity)
        JOIN {IDENTITY_VALUES} v ON v.id = i.id AND v.field = l.field AND v.comparable = l.comparable
        WHERE l.run IS NOT NULL AND l.id > (SELECT last_lookup FROM state.changes WHERE id = {change})
    """
    journal.remove("lookups", f"id IN ({learned})")
    before = {table: ids.last(db, table) for table in ("entities", "lookups", "pairs")}
    for run, task in batches:
        db.temp(
            "_pending",
            f"""
            SELECT row_number() OVER (ORDER BY i.id) AS n, i.id AS identity, i.type, i.name, i.entity,
                   map_entries(strong) AS strong, if(e.run = {run} AND e.merged_into IS NULL, e.id, NULL) AS keep
            FROM _late i JOIN state.entities e ON e.id = i.entity WHERE matched_by = {run} AND task = {task}
            """,
        )
        matching.match(db, task, run)
        journal.set("identities", "entity", "SELECT identity, d.entity FROM _pending JOIN _decided d USING (n)")
    for table, last in before.items():
        journal.claim(table, after=last)
    runs = among("run", [run for run, _ in batches])
    journal.remove("entities", f"{runs} AND id IN (SELECT entity FROM _late) AND {upkeep.UNUSED}")
