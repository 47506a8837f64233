"""A task's `transform`: one query over `source`."""

import copy
from dataclasses import dataclass

from etltui.model.errors import EtlError
from etltui.model.task import FILE_COLUMN
from etltui.runs.lineage import aggregates
from etltui.warehouse.db import Db
from etltui.warehouse.guard import Node, check_query, nodes, to_sql

_ROW_KEEPING_JOINS = {"INNER", "LEFT", "SEMI", "ANTI"}


@dataclass(frozen=True)
class Transform:
    sql: str
    reads: set[str]
    # Each row of its result comes from one row of the source. Then files can share a run of it, and a rejected
    # row can be traced to its line, through `_src` and `_pos`, which `sql` passes on.
    row_wise: bool
    selects_file: bool
    # As the user wrote it.
    node: Node

    def over(self, rows: str) -> str:
        return f"(WITH source AS ({rows}) FROM ({self.sql}))"

    def check_names(self, db: Db, rows: str) -> None:
        """In brackets, as in `over`, DuckDB would quietly call the second of two namesakes `name_1`."""
        db.view("source", rows)
        names = [name.lower() for name in db.values(f"DESCRIBE {self.sql}")]
        db.run("DROP VIEW temp.source")
        for name in names:
            if names.count(name) > 1 and not name.startswith("_"):
                fix = f"Rename one, or change a column in place with: SELECT * REPLACE (... AS {name})"
                raise EtlError(f"it gives the column '{name}' twice", fix, usage=True)


def prepare(db: Db, sql: str) -> Transform:
    query = check_query(db, sql)
    node = query.tree["statements"][0]["node"]
    selects_file = any(
        item["class"] == "COLUMN_REF" and not item["alias"] and item["column_names"][-1].lower() == FILE_COLUMN
        for item in node.get("select_list", ())
    )
    reads = query.reads - {"source"}
    if not _row_wise(node):
        return Transform(query.sql, reads, False, selects_file, node)
    tree = copy.deepcopy(query.tree)
    # Under other names, since a `*` passes on the originals as well.
    passed_on = check_query(db, "SELECT _src AS _part, _pos AS _row").tree["statements"][0]["node"]["select_list"]
    tree["statements"][0]["node"]["select_list"] += passed_on
    return Transform(to_sql(db, tree), reads, True, selects_file, node)


def _row_wise(node: Node) -> bool:
    if node["type"] != "SELECT_NODE" or node["aggregate_handling"] != "STANDARD_HANDLING":
        return False
    if any(node[part] for part in ("group_expressions", "having", "qualify", "sample")) or node["cte_map"]["map"]:
        return False
    if any(modifier["type"] != "ORDER_MODIFIER" for modifier in node["modifiers"]):
        return False
    for part in nodes(node["select_list"]):
        if part.get("class") == "WINDOW" or part.get("columns") or part.get("function_name") in aggregates():
            return False
    table = node["from_table"]
    while table["type"] == "JOIN" and table["join_type"] in _ROW_KEEPING_JOINS and table["ref_type"] != "POSITIONAL":
        table = table["left"]
    sources = [
        part for part in nodes(node) if part.get("type") == "BASE_TABLE" and part["table_name"].lower() == "source"
    ]
    return len(sources) == 1 and sources[0] is table and not table["sample"]
