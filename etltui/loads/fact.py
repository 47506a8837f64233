"""fact: keeps every row. Several tasks may feed one target, and each sees only its own rows."""

from etltui.loads import verdicts
from etltui.loads.pattern import Batch, Pattern
from etltui.model.runs import Rows
from etltui.warehouse.sql import alike, among, idents


class Fact(Pattern):
    accumulates = True

    def plan(self, batch: Batch) -> Rows:
        verdicts.begin(batch, self._affected(batch))
        if not batch.db.rows("FROM _stored LIMIT 1"):
            return verdicts.tally(batch)
        if self.key:
            verdicts.compare_by_key(batch, self.key, self.load.order_by)
        elif batch.rereads and not self.load.replace_by:
            self._match_one_for_one(batch)
        if batch.replaces:
            self._delete(batch, among("_part", batch.replaces))
        if by := self.load.replace_by:
            self._delete(
                batch, f"EXISTS (FROM (SELECT DISTINCT {idents(by)} FROM _batch) b WHERE {alike(by, 'b', 's')})"
            )
        return verdicts.tally(batch)

    def _affected(self, batch: Batch) -> dict[str, str]:
        """Conditions on the stored rows that the batch may touch."""
        db = batch.db
        mine = {"_task": f"_task = {batch.job.task_id}"}
        spanned = self.key or self.load.replace_by or (batch.columns if batch.rereads else [])
        if batch.replaces or (self.key and self.load.replace_by):
            return mine if spanned else {"_part": among("_part", batch.replaces)}
        if not spanned or not db.rows(
            f"FROM {batch.job.store.readable(batch.table.rows)} WHERE {mine['_task']} LIMIT 1"
        ):
            return {"_task": "false"}
        return mine | verdicts.span(batch, spanned)

    def _match_one_for_one(self, batch: Batch) -> None:
        """With no key, the third copy of a row is new only if fewer than three are stored."""
        copy = f"row_number() OVER (PARTITION BY {idents(batch.columns)}) AS _pos"
        batch.db.run(f"""
            INSERT INTO _verdict SELECT b._row, s._old, 'unchanged'
            FROM (SELECT {idents(batch.columns)}, _row, {copy} FROM _batch) b
            JOIN (SELECT *, {copy} FROM _stored WHERE {batch.own_rows}) s
                ON {alike(batch.columns, "b", "s")} AND b._pos = s._pos
        """)

    def _delete(self, batch: Batch, where: str) -> None:
        """Deletes the stored rows `s` that the batch stands in for, but for those whose key it brings."""
        where += " AND _old NOT IN (SELECT _old FROM _verdict)"
        if not self.key:
            batch.db.run(f"INSERT INTO _verdict SELECT NULL, _old, 'deleted' FROM _stored s WHERE {where}")
        elif gone := verdicts.absent(batch, self.key, where):
            batch.db.run(f"INSERT INTO _verdict SELECT NULL, _old, 'deleted' {gone}")
