"""What a transform's syntax tree tells of where its values come from. In doubt, the answer is the cautious one."""

import functools
from collections.abc import Iterator

import duckdb

from etltui.warehouse.guard import Node, cte_queries, nodes

# Macros that stand for an aggregate.
_AGGREGATE_MACROS = {"geomean", "geometric_mean", "wavg", "weighted_avg", "json_group_array", "json_group_object"}


@functools.cache
def aggregates() -> set[str]:
    with duckdb.connect() as connection:
        listed = connection.execute("SELECT function_name FROM duckdb_functions() WHERE function_type = 'aggregate'")
        return {name for (name,) in listed.fetchall()} | _AGGREGATE_MACROS


def untouched(query: Node, column: str) -> bool:
    """Wherever the query uses this name, it means the source's own column."""
    column = column.lower()
    own = {"", "source"} | {part["alias"].lower() for part in nodes(query) if _table(part) == "source"}
    for part in nodes(query):
        renamed = [*part.get("column_name_alias", ()), *part.get("aliases", ())]
        renamed += [entry["key"] for entry in part.get("replace_list", ())]
        renamed += [entry["value"] for entry in part.get("rename_list", ())]
        if column in map(str.lower, renamed):
            return False
        for item in part.get("select_list", ()):
            if item["class"] == "STAR" and (item["relation_name"].lower() not in own or item["columns"]):
                return False
            is_own = _column(item) == column and ".".join(item["column_names"][:-1]).lower() in own
            if (item["alias"].lower() or _column(item)) == column and not is_own:
                return False
    return True


def combining(query: Node, within: str | None) -> str | None:
    """How the query computes a value from several source rows, other than rows that agree on the column `within`."""
    within = within.lower() if within and untouched(query, within) else None
    derived = {"source"}
    while more := {name for name, body in cte_queries(query) if _reads(body, derived)} - derived:
        derived |= more
    for select in nodes(query):
        if select.get("type") != "SELECT_NODE" or not _reads(select["from_table"], derived):
            continue
        parts = list(_expressions([select[key] for key in ("select_list", "having", "qualify", "modifiers")]))
        windows = [part for part in parts if part.get("class") == "WINDOW"]
        if any(not within or within not in map(_column, window["partitions"]) for window in windows):
            return "a window function"
        calls = {part["function_name"] for part in parts if part.get("class") == "FUNCTION"}
        grouped = select["group_expressions"] or select["aggregate_handling"] != "STANDARD_HANDLING"
        if (grouped or calls & aggregates()) and not (within and _grouped_by(select, within)):
            return "GROUP BY" if grouped else "an aggregate"
    return None


def _grouped_by(select: Node, column: str) -> bool:
    listed = [_column(item) for item in select["select_list"]]
    if select["aggregate_handling"] != "STANDARD_HANDLING":
        return column in listed
    by_position = {str(n): name for n, name in enumerate(listed, 1)}
    groups = [by_position.get(_number(item), _column(item)) for item in select["group_expressions"]]
    return bool(groups) and all(column in [groups[n] for n in group] for group in select["group_sets"])


def _expressions(tree: object) -> Iterator[Node]:
    """Those of one SELECT, without its subqueries' own."""
    if isinstance(tree, dict):
        yield tree
        tree = [value for key, value in tree.items() if key != "subquery"]
    for item in tree if isinstance(tree, list) else ():
        yield from _expressions(item)


def _reads(tree: object, tables: set[str]) -> bool:
    return any(_table(part) in tables for part in nodes(tree))


def _table(part: Node) -> str | None:
    return part["table_name"].lower() if part.get("type") == "BASE_TABLE" else None


def _column(item: Node) -> str | None:
    return item["column_names"][-1].lower() if item["class"] == "COLUMN_REF" else None


def _number(item: Node) -> str:
    return str(item["literal"]["text"]) if item["class"] == "CONSTANT" else ""
