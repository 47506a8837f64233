"""Finds the header among a table's first rows, and says which column each of its cells becomes."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from etltui.model.errors import EtlError, suggest
from etltui.model.task import FILE_COLUMN, Source
from etltui.sources.chunk import fold, safe_name

MAX_COLUMNS = 2000
# The header must be within this many lines of the top.
HEAD_LINES = 100

_DATA = re.compile(r"\s*[-+]?[0-9][0-9.,:/ TZ+-]*")
_NAME = re.compile(r"[^\W\d][\w.-]*( [^\W\d][\w.-]*){0,2}")


class Wanted:
    """What a task asks of a file's columns."""

    def __init__(self, source: Source, used: Iterable[str] = (), stored: Iterable[str] = ()) -> None:
        self.source = source
        # Folded, as are the keys below.
        self.from_name = set(map(fold, re.compile(source.name_pattern or "").groupindex))
        names = {fold(name): name for name in [*used, *source.columns]}
        self.columns = {key: name for key, name in names.items() if key not in {*self.from_name, FILE_COLUMN}}
        self.stored = {fold(name): name for name in stored}
        # Kept even if other columns are ignored.
        self.borrowed: set[str] = set()

    def declared(self) -> tuple[str, ...]:
        """The fields of a file that has no header."""
        return tuple(name for name in self.source.columns if fold(name) not in self.from_name)

    def names(self, header: Sequence[str], line: int | None = None) -> tuple[str | None, ...]:
        """The column that each cell of a header becomes; None if it is left out."""
        check_width(len(header), line)
        names: list[str | None] = []
        written: dict[str, str] = {}
        for n, cell in enumerate(header, 1):
            name = safe_name(cell.strip().replace("\0", "") or nameless(n))
            key = fold(name)
            if self.source.other_columns == "ignore" and key not in self.columns and key not in self.borrowed:
                names.append(None)
                continue
            if key in written:
                what = f"the columns '{written[key]}' and '{cell}' have the same name, ignoring case"
                raise EtlError(what, "Rename one of them.", line=line)
            if key in self.from_name:
                raise EtlError(f"'{cell}' is both a column and a group of name_pattern", "Rename the group.")
            written[key] = cell
            names.append(self.stored.get(key) or self.columns.get(key, name))
        for name in self.declared():
            if fold(name) not in written:
                hint = suggest(name, header).replace("Choose from", "It has")
                raise EtlError(f"the column '{name}' is missing", hint, line=line)
        if not any(names) and not self.from_name:
            raise EtlError("none of its columns is kept", "Declare some, or remove source.other_columns.", line=line)
        return tuple(names)


def check_width(columns: int, line: int | None = None) -> None:
    if columns > MAX_COLUMNS:
        raise EtlError(f"it has {columns:,} columns, and the limit is {MAX_COLUMNS:,}", line=line)


def nameless(position: int) -> str:
    """What a column with a blank header is called."""
    return f"column{position}"


def unnamed(header: Sequence[str]) -> frozenset[str]:
    return frozenset(nameless(n) for n, cell in enumerate(header, 1) if not cell.strip())


@dataclass(frozen=True)
class Row:
    cells: list[str]
    last_line: int

    @cached_property
    def width(self) -> int:
        """Up to the last cell that holds something."""
        return next((n for n in range(len(self.cells), 0, -1) if self.cells[n - 1].strip()), 0)

    @cached_property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)

    @property
    def names(self) -> list[str]:
        cells = [cell.strip() for cell in self.cells[: self.width]]
        return [re.sub(r"^#\s+(?=\S)", "", cells[0]), *cells[1:]]


def find_header(rows: list[Row], wanted: Wanted) -> tuple[Row, tuple[int, ...]]:
    """The likeliest header among rows that are not blank, and a score to compare other ways of splitting them."""
    usual, agreeing = max(Counter(len(row.cells) for row in rows).items(), key=lambda seen: seen[::-1])
    header, hits = rows[0], int(usual == len(wanted.declared()))
    if wanted.source.header:
        scores = [len(wanted.columns.keys() & map(fold, row.names)) for row in rows] if wanted.columns else [0]
        hits = max(scores)
        header = rows[scores.index(hits)] if hits else _below_titles(rows, usual)
    return header, (hits, header.width > 1, header.width <= usual, agreeing, header.width)


def _below_titles(rows: list[Row], usual: int) -> Row:
    """A title has fewer fields than the table, or fills at most half of them."""
    table = [row for row in rows if len(row.cells) == usual]
    widest, fullest = max(row.width for row in table), max(row.filled for row in table)
    below = next(row for row in rows if 2 * row.filled > fullest and len(row.cells) >= widest)
    # What follows a title looks like names.
    return below if below.width > 1 and not any(map(_DATA.fullmatch, below.cells)) else rows[0]


def may_be_one_column(rows: list[Row], header: Row, wanted: Wanted) -> bool:
    """What was taken for a title reads like a column's name, and nothing sets `header` apart from the rows near it."""
    at = rows.index(header)
    above, below = rows[:at], [row for row in rows[at + 1 :] if len(row.cells) == len(header.cells)]
    if not above or any(len(row.cells) > 1 for row in above) or header.last_line - rows[0].last_line > at:
        return False
    if not _NAME.fullmatch(rows[0].names[0]) or wanted.stored.keys() >= set(map(fold, header.names)):
        return False
    columns = zip(*(row.cells for row in below), strict=True)
    return not any(2 * sum(bool(_DATA.fullmatch(cell)) for cell in cells) > len(below) for cells in columns)


def check_header(header: Row, wanted: Wanted) -> None:
    if header.width > 1 and not wanted.columns and all(map(_DATA.fullmatch, header.names)):
        fix = "If it has no header, set source.header to false and list its columns."
        raise EtlError("its first row looks like data, not like column names", fix, line=header.last_line)
