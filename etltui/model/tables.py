"""Lists served a window at a time, and the warehouse's own tables."""

from collections.abc import Callable
from datetime import datetime
from typing import Generic, TypeVar

import msgspec

T = TypeVar("T")


class Window(msgspec.Struct, frozen=True):
    offset: int = 0
    limit: int | None = None
    # Words that must each appear somewhere in a row, in any case.
    filter: str = ""


class Page(msgspec.Struct, Generic[T], frozen=True):
    total: int
    items: list[T]


class Answer(msgspec.Struct, frozen=True):
    """A query's rows. Each cell is JSON text, so that a decimal keeps every digit."""

    columns: list[str]
    types: list[str]
    total: int
    rows: list[list[msgspec.Raw]]

    def texts(self) -> list[list[str | None]]:
        """The rows as people read them."""
        return [[_text(bytes(cell)) for cell in row] for row in self.rows]

    def numeric(self) -> list[bool]:
        return [kind.endswith(("INT", "INTEGER", "DOUBLE", "FLOAT")) or "DECIMAL" in kind for kind in self.types]


def _text(cell: bytes) -> str | None:
    return msgspec.json.decode(cell, type=str) if cell[:1] == b'"' else None if cell == b"null" else cell.decode()


class Target(msgspec.Struct, frozen=True):
    name: str
    pattern: str
    tasks: list[str]
    key: list[str]
    rows: int
    columns: int
    loaded_at: datetime | None


def page_of(items: list[T], window: Window, text: Callable[[T], str]) -> Page[T]:
    """A window on a list that is already in memory."""
    words = window.filter.lower().split()
    kept = [item for item in items if all(word in text(item).lower() for word in words)]
    return Page(len(kept), kept[window.offset :][: window.limit])
