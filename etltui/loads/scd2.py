"""scd2: keeps every version of each key. A version holds from `_from` up to, but not including, `_to`.

Each batch row has a time, `_at`, and is compared with the version that held then:

    none held               a new version, up to the next one if it came late
    tracked columns differ  that version ends at `_at` and a new one takes the rest of its time
    only others differ      that version is updated in place
"""

from etltui.loads import verdicts
from etltui.loads.pattern import Batch, Pattern, incoming
from etltui.model.runs import Rows
from etltui.model.task import Column
from etltui.warehouse.sql import alike, equal, ident, idents, literal


class Scd2(Pattern):
    own_columns = {"_from": "TIMESTAMP", "_to": "TIMESTAMP"}

    def types(self) -> dict[str, Column]:
        return {self.load.as_of: Column("TIMESTAMP")} if self.load.as_of else {}

    def required(self) -> dict[str, str]:
        as_of = self.load.as_of
        return super().required() | ({f"{ident(as_of)} IS NULL": f"{as_of} is empty"} if as_of else {})

    def plan(self, batch: Batch) -> Rows:
        verdicts.begin(batch, {})
        extracted_at = self._extracted_at(batch)
        self._time_rows(batch, extracted_at)
        self._compare(batch)
        if self.load.as_of:
            self._fit_late_rows(batch)
        if self.complete:
            self._close_absent(batch, extracted_at)
        return verdicts.tally(batch)

    def _extracted_at(self, batch: Batch) -> str:
        """The date that all rows share, if they do, as in a daily extract. Otherwise the run's time."""
        if not self.load.as_of:
            return verdicts.next_moment(batch)
        as_of = f"{ident(self.load.as_of)}::TIMESTAMP"
        first, last = batch.db.row(f"SELECT min({as_of}), max({as_of}) FROM {batch.present}")
        return f"TIMESTAMP {literal(first if first and first == last else batch.job.started_at)}"

    def _time_rows(self, batch: Batch, extracted_at: str) -> None:
        if not self.load.as_of:
            batch.db.view("_timed", f"SELECT *, {extracted_at} AS _at FROM _batch")
            return
        # A closed key that a complete extract brings back lives again, however old the date on its row.
        as_of, key = ident(self.load.as_of), idents(self.key)
        batch.db.view(
            "_timed",
            f"""
            SELECT b.*, if(b.{as_of} = p._at AND b.{as_of} < c._at, {extracted_at}, b.{as_of}::TIMESTAMP) AS _at
            FROM _batch b
            LEFT JOIN (
                SELECT {key}, max(_to) AS _at FROM _stored WHERE {self.complete} GROUP BY ALL
                HAVING count(*) = count(_to) AND max(_to) <= {extracted_at}
            ) c ON {equal(self.key, "b", "c")}
            LEFT JOIN (SELECT {key}, max({as_of}) AS _at FROM {batch.present} WHERE {self.complete} GROUP BY ALL) p
                ON {equal(self.key, "b", "p")}
            """,
        )

    def _compare(self, batch: Batch) -> None:
        load = self.load
        dating = [load.as_of] if load.as_of else []
        others = [name for name in batch.columns if name not in [*self.key, *dating]]
        tracked = load.track or [name for name in others if name not in load.order_by]
        untracked = [name for name in [*others, "_identity"] if name not in tracked]
        behind = verdicts.older([name for name in load.order_by if name not in dating], "b", "s")
        batch.db.temp(
            "_verdict",
            f"""
            SELECT b._row, s._old,
                   CASE WHEN s._old IS NULL THEN 'inserted'
                        WHEN {behind} THEN 'unchanged'
                        WHEN NOT ({alike(tracked, "b", "s")}) THEN 'updated'
                        WHEN {alike(untracked, "b", "s")} OR {verdicts.older(dating, "b", "s")} THEN 'unchanged'
                        ELSE 'updated' END AS _action,
                   if(s._old IS NULL OR NOT ({alike(tracked, "b", "s")}), b._at, s._from) AS _from,
                   s._to
            FROM _timed b LEFT JOIN {"_stored" if dating else "(FROM _stored WHERE _to IS NULL)"} s
                ON {equal(self.key, "b", "s")} AND s._from <= b._at AND b._at < coalesce(s._to, 'infinity')
            """,
        )

    def _fit_late_rows(self, batch: Batch) -> None:
        """A row from before a key's first version, or from a gap, holds until the next version starts."""
        batch.db.run(f"""
            UPDATE _verdict v SET _to = later._from, _action = if(later.live, 'updated', 'inserted') FROM (
                SELECT b._row, min(s._from) AS _from, bool_or(s._to IS NULL) AS live
                FROM _timed b JOIN _stored s ON {equal(self.key, "b", "s")} AND s._from > b._at
                WHERE b._row IN (SELECT _row FROM _verdict WHERE _old IS NULL) GROUP BY ALL
            ) later WHERE v._row = later._row
        """)

    def _close_absent(self, batch: Batch, extracted_at: str) -> None:
        db = batch.db
        if not (gone := verdicts.absent(batch, self.key, "s._to IS NULL")):
            return
        later = f"FROM _stored WHERE greatest(_from, _to) BETWEEN {extracted_at} + INTERVAL 1 MICROSECOND AND ? LIMIT 1"
        if db.rows(later, batch.job.started_at):
            batch.job.report.log(4, "This extract is older than one that is loaded, so it closes no key")
            return
        closed = db.run(f"""
            INSERT INTO _verdict
            SELECT NULL, _old, 'deleted', greatest({extracted_at}, s._from + INTERVAL 1 MICROSECOND), NULL {gone}
        """)
        verdicts.guard_shrinking(batch, closed, db.value("SELECT count(*) FROM _stored WHERE _to IS NULL"))

    def additions(self, batch: Batch) -> str:
        return f"""
            SELECT r.* EXCLUDE (_old, _task, _run) REPLACE (v._from AS _to)
            FROM _removed r JOIN _verdict v USING (_old) WHERE r._from < v._from
            UNION ALL BY NAME
            SELECT {incoming(batch, "v._from", "v._to")}
        """
