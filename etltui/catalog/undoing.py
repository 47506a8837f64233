"""Takes back a change from History."""

import msgspec

from etltui.catalog import matching, upkeep
from etltui.catalog.lookups import IDENTITY_VALUES
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.workspace import Workspace
from etltui.warehouse import changes, ids
from etltui.warehouse.changes import FileEdit, Proposal
from etltui.warehouse.db import Db
from etltui.warehouse.journal import Journal
from etltui.warehouse.sql import among

_NOUNS = {
    "entities": "entities restored",
    "identities": "source identities restored",
    "lookups": "lookup entries restored",
    "placements": "moves taken back",
    "pairs": "verdicts taken back",
    "parts": "file marks taken back",
}


def propose(db: Db, workspace: Workspace, change: int) -> Proposal:
    found = db.rows("SELECT summary, undoable, undone_by, file_edits FROM state.changes WHERE id = ?", change)
    if not found:
        raise EtlError(f"There is no change {change}", "List them with: etltui history", usage=True)
    summary, undoable, undone_by, edits = found[0]
    if undone_by:
        raise EtlError(f"Change {change} is already undone, by change {undone_by}")
    if not undoable:
        raise EtlError(f"Change {change} cannot be undone: {summary}")
    done = Journal(db, change=change)
    db.temp("_undone", f"FROM {done.cells()}")
    file_edits = [FileEdit(e.file, e.after, e.before) for e in msgspec.json.decode(edits, type=list[FileEdit])]
    _refuse_if_built_on(db, change)
    for edit in file_edits:
        if changes.text_of(workspace, edit.file) != edit.before:
            later = "SELECT max(id) FROM state.changes WHERE id > ? AND undone_by IS NULL AND ? IN (file_edits ->> '$[*].file')"
            _refuse(db, change, db.value(later, change, edit.file))
            raise EtlError(f"{edit.file} was edited after change {change}", "Edit it back by hand.")
    touched = dict(db.rows("SELECT tbl, count(DISTINCT id) FROM _undone WHERE col <> 'stale' GROUP BY ALL"))
    counts = {noun: touched[table] for table, noun in _NOUNS.items() if table in touched}
    if latecomers := _find_latecomers(db, change):
        counts["later identities matched again"] = latecomers
    if file_edits:
        counts["task files restored"] = len(file_edits)

    def apply(journal: Journal) -> None:
        done.restore(journal)
        _match_latecomers(journal, change)
        upkeep.mend(journal)
        # Undoing an undo brings back the change that it undid.
        db.run("UPDATE state.changes SET undone_by = NULL WHERE undone_by = ?", change)
        db.run("UPDATE state.changes SET undone_by = ? WHERE id = ?", journal.change, change)

    tasks = db.values("""
        SELECT name FROM state.tasks WHERE id IN (
            SELECT id FROM _undone WHERE tbl = 'tasks' AND col = 'name'
            UNION SELECT task FROM state.parts WHERE id IN (SELECT id FROM _undone WHERE tbl = 'parts')
        )
    """)
    effect = Effect(f"Undo change {change}: {summary}", counts)
    return Proposal("undo", effect, apply, premise=counts, file_edits=file_edits, idle_tasks=tasks)


def _refuse_if_built_on(db: Db, change: int) -> None:
    """A later change stands in the way if it altered the same cells, or relies on an entity that this one made."""
    blocker = db.value(f"""
        WITH latest AS (
            SELECT tbl, id, col, first(before ORDER BY rowid) AS before, last(after ORDER BY rowid) AS after,
                   max(change) AS change
            FROM state.journal WHERE change > {change} AND col NOT IN ('stale', 'rank') GROUP BY ALL
        ), made AS (
            SELECT id FROM _undone WHERE tbl = 'entities'
            AND ((col = 'alive' AND after = 'true') OR (col = 'merged_into' AND after IS NULL))
        )
        SELECT max(change) FROM latest l WHERE before IS DISTINCT FROM after AND (
            (tbl, id, col) IN (SELECT (tbl, id, col) FROM _undone)
            OR (tbl = 'entities' AND id IN (FROM made))
            OR (col IN ('entity', 'merged_into') AND try_cast(after AS INTEGER) IN (FROM made))
            OR (tbl = 'lookups' AND id IN (SELECT id FROM state.lookups WHERE entity IN (FROM made)))
            OR (tbl = 'placements' AND id IN (SELECT id FROM state.placements WHERE parent IN (FROM made)))
        )
    """)
    _refuse(db, change, blocker)


def _refuse(db: Db, change: int, blocker: int | None) -> None:
    if blocker:
        who, summary = db.row("SELECT who, summary FROM state.changes WHERE id = ?", blocker)
        what = f"Change {blocker}, by {who}, stands in the way of undoing change {change}: {summary}"
        raise EtlError(what, f"Undo it first: etltui undo change {blocker}")


def _find_latecomers(db: Db, change: int) -> int:
    """Lists in `_late` the identities that runs matched after the change, and that it may have swayed."""
    return db.temp(
        "_late",
        f"""
        WITH entries AS (FROM state.lookups WHERE id IN (SELECT id FROM _undone WHERE tbl = 'lookups')),
        swayed AS (
            SELECT v.id FROM {IDENTITY_VALUES} v JOIN entries USING (field, comparable)
            UNION SELECT id FROM state.identities WHERE entity IN (
                SELECT after::INTEGER FROM _undone WHERE col = 'entity'
            ) OR task IN (SELECT id FROM _undone WHERE col = 'catalog')
        ), since AS (
            FROM state.journal WHERE tbl = 'identities'
            AND rowid > (SELECT max(rowid) FROM state.journal WHERE change = {change})
        ), matched_again AS (SELECT id, max(run) AS run FROM since WHERE col = 'stale' AND run IS NOT NULL GROUP BY id)
        SELECT i.*, coalesce(m.run, i.run) AS matched_by FROM state.identities i LEFT JOIN matched_again m USING (id)
        WHERE i.id IN (FROM swayed)
          AND (i.id > (SELECT last_identity FROM state.changes WHERE id = {change}) OR m.id IS NOT NULL)
          AND i.id NOT IN (SELECT id FROM since WHERE col = 'entity' AND change IS NOT NULL)
        """,
    )


def _match_latecomers(journal: Journal, change: int) -> None:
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
            SELECT row_number() OVER (ORDER BY i.id) AS n, i.id AS identity, i.type, i.name, map_entries(strong) AS strong,
                   i.entity, if(e.run = {run} AND e.merged_into IS NULL, e.id, NULL) AS keep
            FROM _late i JOIN state.entities e ON e.id = i.entity WHERE matched_by = {run} AND task = {task}
            """,
        )
        matching.match(db, task, run)
        journal.set("identities", "entity", "SELECT identity, d.entity FROM _pending JOIN _decided d USING (n)")
    for table, last in before.items():
        journal.claim(table, after=last)
    runs = among("run", [run for run, _ in batches])
    journal.remove("entities", f"{runs} AND id IN (SELECT entity FROM _late) AND {upkeep.UNUSED}")
