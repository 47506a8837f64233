"""A source's `where`: the condition that a row must meet to be read at all."""

import re
from dataclasses import dataclass

from etltui.model.errors import EtlError, Problem, suggest
from etltui.model.task import Task
from etltui.sources.chunk import BLANK, fold
from etltui.warehouse.db import Db
from etltui.warehouse.failures import blame
from etltui.warehouse.guard import check_condition, check_query, nodes

# A column that is true for the rows that were left out. No header can have its name, since headers are trimmed.
LEFT_OUT = " left out"


@dataclass(frozen=True)
class Where:
    task: Task
    sql: str
    # The warehouse views that it reads, and the folded names that may be the file's columns.
    reads: set[str]
    columns: set[str]

    @classmethod
    def of(cls, db: Db, task: Task) -> "Where | None":
        if not task.source.where:
            return None
        with blame(task, "source.where"):
            sql, reads = check_condition(db, task.source.where)
            tree = check_query(db, f"SELECT {sql}").tree
        names = {fold(node["column_names"][-1]) for node in nodes(tree) if node.get("class") == "COLUMN_REF"}
        return cls(task, sql, reads, names)

    def apply(self, db: Db, into: str, table: str) -> None:
        """Makes `into` from `table`. The rows that are left out stay as blanks, so that the others keep their lines."""
        left_out = f"CASE WHEN _flaw IS NULL THEN {self.sql} IS NOT TRUE ELSE false END"
        try:
            with blame(self.task, "source.where"):
                db.temp(
                    into,
                    f"""
                    SELECT * REPLACE (if("{LEFT_OUT}", '{BLANK}', _flaw) AS _flaw)
                    FROM (SELECT *, {left_out} AS "{LEFT_OUT}" FROM {table})
                    """,
                )
        except EtlError as error:
            raise EtlError.of(self._explained(error.problem, list(db.columns(table)))) from None

    def _explained(self, problem: Problem, given: list[str]) -> Problem:
        missing = re.search(r'Referenced column "(.*?)" (was )?not found', problem.what)
        if missing:
            hint = suggest(missing[1], [name for name in given if not name.startswith(("_", " "))])
            return self.task.fault("source.where", f"source.where: there is no column '{missing[1]}'", hint)
        hint = "It sees values as text, before they are typed. To compare numbers: try_cast(size AS DOUBLE) > 5"
        return self.task.fault("source.where", problem.what, hint)
