"""Takes back a change from History."""

import msgspec

from etltui.catalog import hierarchy, latecomers, lookups, upkeep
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
    "lastcounters": "lastcounters put back",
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
    _refuse_if_edited(db, workspace, change, file_edits)
    names = db.values("SELECT before FROM _undone WHERE tbl = 'tasks' AND col = 'name'")
    namesakes = [task for name in names if (task := ids.unused_task(db, name))]
    touched = dict(db.rows("SELECT tbl, count(DISTINCT id) FROM _undone WHERE col <> 'stale' GROUP BY ALL"))
    counts = {noun: touched[table] for table, noun in _NOUNS.items() if table in touched}
    if late := latecomers.find(db, change):
        counts["later identities matched again"] = late
    if file_edits:
        counts["task files restored"] = len(file_edits)

    def apply(journal: Journal) -> None:
        had_cycle = hierarchy.cycle(db)
        # Another change may need the same identity matched again, so that mark is never taken off.
        done.restore(journal, but="stale")
        journal.remove("tasks", among("id", namesakes))
        lookups.unsettle(journal, "SELECT id FROM _undone WHERE tbl = 'lookups' AND col = 'alive'")
        latecomers.match_again(journal, change)
        journal.remove("entities", f"run IN (SELECT id FROM state.runs WHERE undone) AND {upkeep.LEFT_EMPTY}")
        upkeep.mend(journal)
        if not had_cycle:
            hierarchy.refuse_cycle(db)
        # Through the journal, so that undoing this undo brings the change back in History too.
        journal.set("changes", "undone_by", "SELECT ?, ?", change, journal.change)

    tasks = db.values("""
        SELECT name FROM state.tasks WHERE id IN (
            SELECT id FROM _undone WHERE tbl = 'tasks' AND col = 'name'
            UNION SELECT task FROM state.parts WHERE id IN (SELECT id FROM _undone WHERE tbl = 'parts')
            UNION SELECT task FROM state.lastcounters WHERE id IN (SELECT id FROM _undone WHERE tbl = 'lastcounters')
        )
    """)
    effect = Effect(f"Undo change {change}: {summary}", counts)
    return Proposal("undo", effect, apply, premise=counts, file_edits=file_edits, idle_tasks=tasks)


def _refuse_if_built_on(db: Db, change: int) -> None:
    """A later change stands in the way if it altered the same cells, relies on an entity that this one made, or
    merged away an entity that would get something back."""
    blockers = db.values(f"""
        WITH later AS (
            SELECT tbl, id, col, first(before ORDER BY rowid) AS before, last(after ORDER BY rowid) AS after,
                   list(change) AS changes
            FROM state.journal
            WHERE change IN (SELECT id FROM state.changes WHERE id > {change} AND undoable)
              AND col NOT IN ('stale', 'rank')
            GROUP BY ALL
        ), made AS (
            SELECT id FROM _undone WHERE tbl = 'entities'
            AND ((col = 'alive' AND after = 'true') OR (col = 'merged_into' AND after IS NULL))
        ), receiving AS (
            SELECT try_cast(before AS INTEGER) FROM _undone WHERE col IN ('entity', 'merged_into')
        )
        SELECT DISTINCT unnest(changes) FROM later WHERE before IS DISTINCT FROM after AND (
            (tbl, id, col) IN (SELECT (tbl, id, col) FROM _undone)
            OR (tbl = 'entities' AND id IN (FROM made))
            OR (col IN ('entity', 'merged_into') AND try_cast(after AS INTEGER) IN (FROM made))
            OR (col = 'merged_into' AND after IS NOT NULL AND id IN (FROM receiving))
            OR (tbl = 'lookups' AND id IN (SELECT id FROM state.lookups WHERE alive AND entity IN (FROM made)))
            OR (tbl = 'placements' AND id IN (SELECT id FROM state.placements WHERE parent IN (FROM made)))
        )
    """)
    _refuse(db, change, blockers)


def _refuse_if_edited(db: Db, workspace: Workspace, change: int, edits: list[FileEdit]) -> None:
    for edit in edits:
        text = changes.text_of(workspace, edit.file)
        if text == edit.before:
            continue
        later = db.rows(
            """
            SELECT id, edit.after FROM (
                SELECT id, unnest(file_edits::STRUCT(file VARCHAR, before VARCHAR, after VARCHAR)[]) AS edit
                FROM state.changes WHERE id > ?
            ) WHERE edit.file = ? ORDER BY id
            """,
            *(change, edit.file),
        )
        if later and later[-1][1] == text:
            _refuse(db, change, [number for number, _ in later])
        what = f"{edit.file} was edited by hand after change {change}, and undoing it would lose that edit"
        raise EtlError(what, "Make the opposite change instead.")


def _refuse(db: Db, change: int, blockers: list[int]) -> None:
    """Names the latest that still holds. An undo only cancels another of them, so it comes last."""
    for blocker, who, summary, undoable in db.rows(f"""
        SELECT id, who, summary, undoable FROM state.changes WHERE {among("id", blockers)}
        ORDER BY undone_by IS NOT NULL, kind = 'undo', id DESC LIMIT 1
    """):
        what = f"Change {blocker}, by {who}, stands in the way of undoing change {change}: {summary}"
        raise EtlError(what, f"Undo it first: etltui undo change {blocker}" if undoable else "That one is final.")
