"""Deletes all that a task imported."""

from etltui.model.catalog import Effect
from etltui.sources import extract
from etltui.warehouse import lastcounters, targets
from etltui.warehouse.changes import Proposal
from etltui.warehouse.db import Db
from etltui.warehouse.journal import Journal


def propose(db: Db, name: str, task_id: int) -> Proposal:
    tables = targets.fed_by(db, task_id)
    mine = f"task = {task_id}"
    runs = f"run IN (SELECT id FROM state.runs WHERE {mine})"
    counts = {f"rows of {t.name} deleted": db.value(f"SELECT count(*) FROM {t.rows} WHERE _{mine}") for t in tables}
    counts["lookup entries deleted"] = db.value(f"SELECT count(*) FROM state.lookups WHERE alive AND {mine}")
    counts["entities deleted"] = db.temp(
        "_only_mine",
        f"""
        SELECT entity FROM state.identities WHERE {mine}
        UNION SELECT id FROM state.entities WHERE alive AND merged_into IS NULL AND {runs}
        EXCEPT SELECT entity FROM state.identities WHERE NOT {mine}
        EXCEPT SELECT entity FROM state.lookups WHERE alive AND NOT {mine}
        """,
    )

    def apply(journal: Journal) -> None:
        for state in ("loads", "parts", "identities", "lookups"):
            db.run(f"DELETE FROM state.{state} WHERE {mine}")
        for table in tables:
            if table.built_in or db.rows("FROM state.loads WHERE target = ? LIMIT 1", table.id):
                db.run(f"DELETE FROM {table.rows} WHERE _{mine}; DELETE FROM {table.undo} WHERE _{mine}")
                targets.refresh_view(db, table)
            else:
                targets.drop(db, table)
        lastcounters.forget(db, task_id)
        extract.drop_staged(db, task_id)
        for state in ("journal", "rejects", "examples", "findings"):
            db.run(f"DELETE FROM state.{state} WHERE {runs}")
        gone = f"coalesce(merged_into, id) IN (FROM _only_mine) OR (merged_into IS NOT NULL AND {runs})"
        db.run(f"UPDATE state.entities SET alive = false WHERE {gone}")
        db.run("UPDATE state.tasks SET alive = false WHERE id = ?", task_id)

    effect = Effect(
        f"Delete the task {name} and all that it imported",
        counts,
        ["This cannot be undone."],
        confirm_name=name,
        undoable=False,
    )
    return Proposal("delete task", effect, apply, premise=counts)
