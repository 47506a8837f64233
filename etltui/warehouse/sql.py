"""Names and values as SQL text. Nothing else in the project quotes."""

from collections.abc import Iterable


def ident(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def idents(names: Iterable[str], of: str = "") -> str:
    """A comma-separated list of columns, each qualified by the alias `of`."""
    return ", ".join(f"{of}.{ident(name)}" if of else ident(name) for name in names)


def literal(value: object) -> str:
    """For the places where DuckDB takes no parameter: views, and fragments that are used in several statements."""
    if value is None:
        return "NULL"
    if isinstance(value, int):
        return str(value)
    if isinstance(value, list | tuple):
        return "[" + ", ".join(map(literal, value)) + "]"
    return "'" + str(value).replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def among(column: str, numbers: Iterable[int]) -> str:
    """A short list filters the scan itself. A long one is quicker to parse as text, and to apply as a join."""
    listed = [int(number) for number in numbers]
    if len(listed) > 50:
        return f"{column} IN (SELECT unnest('{listed}'::BIGINT[]))"
    return f"{column} IN ({', '.join(map(str, listed))})" if listed else "false"


def equal(columns: Iterable[str], left: str, right: str) -> str:
    """A join condition on columns that are never NULL. DuckDB prunes a scan by `=` only."""
    return " AND ".join(f"{left}.{ident(c)} = {right}.{ident(c)}" for c in columns) or "true"


def alike(columns: Iterable[str], left: str, right: str) -> str:
    """True where two rows agree on every column, NULLs included."""
    return " AND ".join(f"{left}.{ident(c)} IS NOT DISTINCT FROM {right}.{ident(c)}" for c in columns) or "true"
