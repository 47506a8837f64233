"""The change journal: each catalog cell that an edit or a run alters, with its value before and after."""

from etltui.warehouse import ids
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal


class Journal:
    """Alters `state` tables on behalf of one change in History, or of one run."""

    def __init__(self, db: Db, *, change: int | None = None, run: int | None = None) -> None:
        self.db = db
        self.change = change
        self.run = run
        self._mine = f"change = {change}" if change else f"run = {run}"

    def set(self, table: str, column: str, values: str, *params: object) -> int:
        """`values` is a query that gives ids and their new values. Counts the cells that changed."""
        changed = self.db.temp(
            "_cells",
            f"""
            SELECT t.id, t.{column} AS before, v.after
            FROM ({values}) v(id, after) JOIN state.{table} t USING (id) WHERE t.{column} IS DISTINCT FROM v.after
            """,
            *params,
        )
        if changed:
            self._note(table, column, "SELECT id, before::VARCHAR, after::VARCHAR FROM _cells")
            self.db.run(f"UPDATE state.{table} t SET {column} = c.after FROM _cells c WHERE t.id = c.id")
        return changed

    def remove(self, table: str, where: str) -> int:
        return self.set(table, "alive", f"SELECT id, false FROM state.{table} WHERE {where}")

    def add(self, table: str, rows: str, *params: object) -> range:
        """Inserts a query's rows, by name and in order, and gives their ids."""
        added = ids.insert(self.db, table, rows, *params)
        self.claim(table, after=added.start - 1)
        return added

    def claim(self, table: str, *, after: int) -> None:
        """Notes the rows with later ids as added here."""
        self._note(table, "alive", f"SELECT id, 'false', 'true' FROM state.{table} WHERE id > {after}")

    def _note(self, table: str, column: str, cells: str) -> None:
        self.db.run(
            f"""
            INSERT INTO state.journal
            SELECT {literal(self.change)}, {literal(self.run)}, ?, id, ?, before, after
            FROM ({cells}) c(id, before, after)
            """,
            table,
            column,
        )

    def cells(self) -> str:
        """A relation of the net effect: one row per cell, with its first `before` and last `after`."""
        return f"""(
            SELECT tbl, id, col, first(before ORDER BY rowid) AS before, last(after ORDER BY rowid) AS after
            FROM state.journal WHERE {self._mine} GROUP BY ALL
        )"""

    def restore(self, by: "Journal", *, but: str = "") -> None:
        """Puts back each cell that still holds what was written here, except in the column `but`."""
        columns = f"SELECT DISTINCT tbl, col FROM state.journal WHERE {self._mine} AND col <> ? ORDER BY ALL"
        for table, column in self.db.rows(columns, but):
            kind = self.db.columns(f"state.{table}")[column]
            by.set(
                table,
                column,
                f"""
                SELECT id, c.before::{kind} FROM {self.cells()} c JOIN state.{table} t USING (id)
                WHERE c.tbl = '{table}' AND c.col = '{column}' AND t.{column} IS NOT DISTINCT FROM c.after::{kind}
                """,
            )
