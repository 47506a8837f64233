"""snapshot: keeps the latest extract. The table is emptied and loaded in one transaction."""

from etltui.loads import verdicts
from etltui.loads.pattern import Batch, Pattern, stamps
from etltui.model.runs import Rows
from etltui.warehouse.sql import idents
from etltui.warehouse.views import HIDDEN


class Snapshot(Pattern):
    @property
    def complete(self) -> bool:
        return True

    def plan(self, batch: Batch) -> Rows:
        verdicts.begin(batch, {})
        db = batch.db
        stored = db.value("SELECT count(*) FROM _stored")
        verdicts.guard_shrinking(batch, stored - batch.size, stored)
        if stored == batch.size and self._same_rows(batch):
            return Rows(unchanged=batch.size)
        # Only a sample: `apply` needs no list of the rows that go, and a simulation shows just a few.
        db.run("INSERT INTO _verdict SELECT NULL, _old, 'deleted' FROM _stored LIMIT 100")
        return Rows(inserted=batch.size, deleted=stored)

    def _same_rows(self, batch: Batch) -> bool:
        """Rewriting an equal extract would only cost the one earlier table that undo has."""
        types = batch.db.columns(batch.table.rows)
        if len([name for name in types if name not in HIDDEN]) != len(batch.columns):
            return False
        columns = idents([*batch.columns, "_identity"])
        sums = [batch.db.value(f"SELECT sum(hash({columns})) FROM {rows}") for rows in ("_batch", "_stored")]
        differences = f"(SELECT {columns} FROM _batch EXCEPT ALL SELECT {columns} FROM _stored) LIMIT 1"
        return sums[0] == sums[1] and not batch.db.rows(differences)

    def apply(self, batch: Batch, planned: Rows) -> None:
        db, table = batch.db, batch.table
        if self.start_undo(batch):
            db.run(f"CREATE OR REPLACE TABLE {table.undo} AS SELECT *, {batch.job.run} AS _gone FROM {table.rows}")
        db.run(f"TRUNCATE {table.rows}")
        self.fill(batch, table.rows)

    def start_undo(self, batch: Batch) -> bool:
        """Gives up the earlier table that is kept. False if this run already has, for an earlier file."""
        db, table, run = batch.db, batch.table, batch.job.run
        db.run("UPDATE state.loads SET undoable = false WHERE target = ? AND run <> ? AND undoable", table.id, run)
        return not db.value("SELECT changed FROM state.loads WHERE target = ? AND run = ?", table.id, run)

    def fill(self, batch: Batch, table: str) -> None:
        columns = idents([*batch.columns, "_identity", "_part"])
        batch.db.run(f"INSERT INTO {table} BY NAME SELECT {columns}, {stamps(batch.job)} FROM _batch")
