"""A task's `transform`: one query over `source`."""

import copy
import functools
from dataclasses import dataclass

import duckdb

from etltui.model.task import FILE_COLUMN
from etltui.warehouse.db import Db
from etltui.warehouse.guard import Node, check_query, nodes, to_sql

_ROW_KEEPING_JOINS = {"INNER", "LEFT", "SEMI", "ANTI"}
# Macros that stand for an aggregate.
_AGGREGATE_MACROS = {"geomean", "geometric_mean", "wavg", "weighted_avg", "json_group_array", "json_group_object"}


@dataclass(frozen=True)
class Transform:
    sql: str
    reads: set[str]
    # Each row of its result comes from one row of the source. Then files can share a run of it, and a rejected
    # row can be traced to its line, through `_src` and `_pos`, which `sql` passes on.
    row_wise: bool
    selects_file: bool

    def over(self, rows: str) -> str:
        return f"(WITH source AS ({rows}) FROM ({self.sql}))"


def prepare(db: Db, sql: str) -> Transform:
    query = check_query(db, sql)
    node = query.tree["statements"][0]["node"]
    selects_file = any(
        item["class"] == "COLUMN_REF" and not item["alias"] and item["column_names"][-1].lower() == FILE_COLUMN
        for item in node.get("select_list", ())
    )
    if not _row_wise(node):
        return Transform(query.sql, query.reads, False, selects_file)
    tree = copy.deepcopy(query.tree)
    # Under other names, since a `*` passes on the originals as well.
    passed_on = check_query(db, "SELECT _src AS _part, _pos AS _row").tree["statements"][0]["node"]["select_list"]
    tree["statements"][0]["node"]["select_list"] += passed_on
    return Transform(to_sql(db, tree), query.reads, True, selects_file)


def _row_wise(node: Node) -> bool:
    if node["type"] != "SELECT_NODE" or node["aggregate_handling"] != "STANDARD_HANDLING":
        return False
    if any(node[part] for part in ("group_expressions", "having", "qualify", "sample")) or node["cte_map"]["map"]:
        return False
    if any(modifier["type"] != "ORDER_MODIFIER" for modifier in node["modifiers"]):
        return False
    for part in nodes(node["select_list"]):
        if part.get("class") == "WINDOW" or part.get("columns") or part.get("function_name") in _aggregates():
            return False
    table = node["from_table"]
    while table["type"] == "JOIN" and table["join_type"] in _ROW_KEEPING_JOINS and table["ref_type"] != "POSITIONAL":
        table = table["left"]
    sources = [
        part for part in nodes(node) if part.get("type") == "BASE_TABLE" and part["table_name"].lower() == "source"
    ]
    return len(sources) == 1 and sources[0] is table and not table["sample"]


@functools.cache
def _aggregates() -> set[str]:
    with duckdb.connect() as connection:
        listed = connection.execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
        return {name for (name,) in listed.fetchall()} | _AGGREGATE_MACROS
