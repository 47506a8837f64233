"""Lets users' SQL read the warehouse's views and nothing else.

A read-only transaction is not enough: it still allows COPY, ATTACH and reading any file.
"""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from etltui.model.errors import EtlError, suggest
from etltui.model.task_rules import read_task
from etltui.model.workspace import Workspace
from etltui.warehouse import views
from etltui.warehouse.db import Db

MAX_LENGTH = 200_000

Node = dict[str, Any]

_QUERIES = {"SELECT_NODE", "SET_OPERATION_NODE", "RECURSIVE_CTE_NODE", "CTE_NODE"}
_TABLE_FUNCTIONS = {"range", "generate_series", "unnest", "repeat", "json_each", "json_tree"}
# Scalar functions that write, or that bind or plan other SQL.
_FORBIDDEN = {"nextval", "setval", "setseed", "write_log", "getenv", "json_serialize_plan"}
_SYSTEM_VIEWS = {f"information_schema.{name}" for name in ("tables", "columns", "schemata", "views")}
_ONLY_READS = "Only one SELECT of the warehouse's views is allowed"


class NotLoadedYet(EtlError):
    """A task's target has no view until the task has run."""


class CheckedQuery(msgspec.Struct, frozen=True):
    # Printed from the checked tree: no comment or semicolon, so it can stand in brackets.
    sql: str
    tree: Node
    # The views that it reads: `etl.metrics`, `assets`.
    reads: set[str]


def nodes(tree: object) -> Iterator[Node]:
    waiting = [tree]
    while waiting:
        item = waiting.pop()
        if isinstance(item, dict):
            yield item
            waiting.extend(item.values())
        elif isinstance(item, list):
            waiting.extend(item)


def cte_queries(tree: object) -> Iterator[tuple[str, Node]]:
    """What each WITH defines, by its name in lower case."""
    for node in nodes(tree):
        for entry in node["cte_map"]["map"] if "cte_map" in node else ():
            yield entry["key"].lower(), entry["value"]


def to_sql(db: Db, tree: Node) -> str:
    return str(db.value("SELECT json_deserialize_sql(?)", msgspec.json.encode(tree).decode()))


def check_query(db: Db, sql: str) -> CheckedQuery:
    if len(sql) > MAX_LENGTH:
        raise EtlError(f"The query is over the limit of {MAX_LENGTH:,} characters", usage=True)
    try:
        tree = msgspec.json.decode(db.value("SELECT json_serialize_sql(?::VARCHAR)", sql))
    except RecursionError:
        raise EtlError("The query is nested too deeply", usage=True) from None
    if tree["error"] and tree["error_type"] == "parser":
        raise EtlError(tree["error_message"], usage=True)
    if tree["error"] or len(tree["statements"]) != 1:
        pivot = "A PIVOT must list its values, as in: ON metric IN ('cpu', 'mem')." if "pivot" in sql.lower() else ""
        raise EtlError(_ONLY_READS, pivot, usage=True)
    reads = set()
    for node in nodes(tree):
        kind = node.get("type")
        if isinstance(kind, str) and kind.endswith("_NODE") and kind not in _QUERIES:
            raise EtlError(_ONLY_READS, usage=True)
        name = str((node["function"] if kind == "TABLE_FUNCTION" else node).get("function_name")).lower()
        if name in _FORBIDDEN or (kind == "TABLE_FUNCTION" and name not in _TABLE_FUNCTIONS):
            raise EtlError(f"{_ONLY_READS}, so {name}() is not", usage=True)
        if kind == "BASE_TABLE":
            reads.add(_view(db, node["qualified_name"]["path"]))
        if kind == "SHOW_REF" and not node.get("query") and node["show_type"] != "SHOW_SPECIAL":
            raise EtlError(_ONLY_READS, usage=True)
    if own := {name for name, _ in cte_queries(tree)}:
        reads -= own - _targets(db)
    return CheckedQuery(to_sql(db, tree), tree, reads)


def require_views(db: Db, workspace: Workspace, reads: set[str]) -> None:
    """Call it just before a checked query runs. DuckDB's own message would point to its system tables."""
    bare = {name for name in reads if "." not in name}
    if not bare or not (unknown := bare - _targets(db)):
        return
    name = min(unknown)
    if task := _task_that_loads(workspace, name):
        fix = f"It is there once the task {task} has loaded rows in production mode."
        raise NotLoadedYet(f"'{name}' has not been loaded yet", fix, usage=True)
    known = [*sorted(_targets(db)), *(f"etl.{view}" for view in views.BUILT_IN)]
    raise EtlError(f"There is no view '{name}'", suggest(name, known), usage=True)


def _task_that_loads(workspace: Workspace, target: str) -> str | None:
    for path in sorted(workspace.tasks.glob("*.y*ml")):
        with suppress(EtlError):
            load = read_task(path, path.name).config.load
            if load and (load.target or "").lower() == target:
                return path.stem
    return None


def _targets(db: Db) -> set[str]:
    return set(db.values("SELECT lower(name) FROM state.targets WHERE id > 2"))


def check_condition(db: Db, condition: str) -> tuple[str, set[str]]:
    """A single expression, and the views that it reads."""
    checked = check_query(db, f"SELECT ({condition}\n)")
    node = checked.tree["statements"][0]["node"]
    if len(node.get("select_list", ())) != 1 or node["from_table"]["type"] != "EMPTY":
        raise EtlError("it must be one SQL condition", usage=True)
    return f"({checked.sql.removeprefix('SELECT ')})", checked.reads


def _view(db: Db, path: list[str]) -> str:
    """DuckDB reads an unknown name with a dot in it, such as `a.csv`, as a file."""
    name = ".".join(path).lower()
    if "." not in name and "/" not in name:
        return name
    known = {f"main.{target}" for target in _targets(db)}
    known |= {f"etl.{view}" for view in views.BUILT_IN}
    if len(path) != 2 or name not in known | _SYSTEM_VIEWS:
        raise EtlError(f"{_ONLY_READS}, and '{'.'.join(path)}' is not one", suggest(name, sorted(known)), usage=True)
    return name.removeprefix("main.")
