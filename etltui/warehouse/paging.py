"""One window of a long list."""

from collections.abc import Sequence
from typing import TypeVar

from etltui.model.tables import Page, Window
from etltui.warehouse.db import Db
from etltui.warehouse.sql import literal

T = TypeVar("T")


def matching(window: Window, searched: Sequence[str]) -> str:
    """The window's filter as a condition on the given SQL expressions."""
    text = f"lower(concat_ws(' ', {', '.join(f'CAST({column} AS VARCHAR)' for column in searched)}))"
    return " AND ".join(f"contains({text}, lower({literal(word)}))" for word in window.filter.split()) or "true"


def limits(window: Window) -> str:
    return f"LIMIT {literal(window.limit)} OFFSET {window.offset}"


def page(db: Db, kind: type[T], query: str, window: Window, *, order: str, searched: Sequence[str]) -> Page[T]:
    rows = f"FROM ({query}) WHERE {matching(window, searched)}"
    items = db.structs(kind, f"{rows} ORDER BY {order} {limits(window)}")
    last_page = (items or not window.offset) and (window.limit is None or len(items) < window.limit)
    return Page(window.offset + len(items) if last_page else db.value(f"SELECT count(*) {rows}"), items)
