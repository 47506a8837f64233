"""Works out how a delimited file is laid out, from its first lines: the delimiter, the header and any title above it."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from etltui.model.errors import EtlError, suggest
from etltui.model.task import Source
from etltui.sources.chunk import Needs, fold, safe_name
from etltui.sources.content import MAX_LINE

MAX_COLUMNS = 2000
# The header must be within this many lines of the top.
HEAD_LINES = 100

csv.field_size_limit(2 * MAX_LINE)

_DELIMITERS = ",;\t|"
_DATA = re.compile(r"\s*[-+]?[0-9][0-9.,:/ TZ+-]*")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    # As written; and the column that each field becomes, None if it is left out.
    header: tuple[str, ...]
    names: tuple[str | None, ...]
    # Lines before the first row, the header among them.
    skip: int
    # Fields have spaces around them, as in `a, b`.
    padded: bool


@dataclass(frozen=True)
class _Record:
    cells: list[str]
    last_line: int

    @property
    def width(self) -> int:
        """Up to the last cell that holds something."""
        return max((n + 1 for n, cell in enumerate(self.cells) if cell.strip()), default=0)

    @property
    def names(self) -> list[str]:
        cells = [cell.strip() for cell in self.cells[: self.width]]
        return [re.sub(r"^#\s+(?=\S)", "", cells[0]), *cells[1:]]


def find_layout(head: list[str], source: Source, needs: Needs, from_name: list[str]) -> Layout | None:
    """None for a file with nothing in it. `from_name` are the columns that the file's name supplies."""
    announced = re.fullmatch(r'"?sep=(.)"?\W*', head[0].rstrip("\n"), re.IGNORECASE) if head else None
    if announced:
        head = ["\n", *head[1:]]
    supplied = set(map(fold, from_name))
    wanted = {fold(name): name for name in [*needs.used, *needs.types] if fold(name) not in supplied}
    choices = []
    for delimiter in source.delimiter or (announced[1] if announced else _DELIMITERS):
        if records := _records(head, delimiter, source.quote):
            choices.append((*_header(records, set(wanted), has_header=source.header), delimiter))
    if not choices:
        return None
    _, header, delimiter = max(choices, key=lambda choice: choice[0])
    if not source.header:
        names = tuple(name for name in source.columns if fold(name) not in supplied)
        return Layout(delimiter, (), names, int(bool(announced)), _padded(head, header, delimiter))
    if header.width > MAX_COLUMNS:
        raise EtlError(f"it has {header.width:,} columns, and the limit is {MAX_COLUMNS:,}", line=header.last_line)
    if header.width > 1 and not wanted and all(_DATA.fullmatch(name) for name in header.names):
        fix = "If it has no header, set source.header to false and list its columns."
        raise EtlError("its first row looks like data, not like column names", fix, line=header.last_line)
    return Layout(
        delimiter,
        tuple(header.cells[: header.width]),
        _names(header, wanted, {fold(name): name for name in needs.stored}, supplied, source),
        header.last_line,
        _padded(head, header, delimiter),
    )


def _records(head: list[str], delimiter: str, quote: str) -> list[_Record]:
    reader = csv.reader(head, delimiter=delimiter, quotechar=quote or None, skipinitialspace=True)
    return [record for cells in reader if (record := _Record(cells, reader.line_num)).width]


def _header(records: list[_Record], wanted: set[str], *, has_header: bool) -> tuple[tuple[int, ...], _Record]:
    """The likeliest header under one delimiter, and a score to compare it with the other delimiters'."""
    (usual, agreeing), *_ = sorted(Counter(len(r.cells) for r in records).items(), key=lambda c: (-c[1], -c[0]))
    named = max(records, key=lambda record: len(wanted & set(map(fold, record.names))))
    hits = len(wanted & set(map(fold, named.names))) if has_header else 0
    header = named if hits else records[0]
    if has_header and not hits:
        # A title fills at most half of the table's width. What follows it must look like names, or it was no title.
        widest = max(r.width for r in records if len(r.cells) == usual)
        below = next((r for r in records if 2 * sum(bool(c.strip()) for c in r.cells) > widest), header)
        if below.width > 1 and not any(_DATA.fullmatch(cell) for cell in below.cells):
            header = below
    return (hits, header.width > 1, header.width <= usual, agreeing, header.width), header


def _padded(head: list[str], header: _Record, delimiter: str) -> bool:
    line = head[header.last_line - 1].rstrip("\n").rstrip(delimiter + " ")
    return header.width > 1 and line.count(delimiter + " ") >= header.width - 1


def _names(
    header: _Record, wanted: dict[str, str], stored: dict[str, str], supplied: set[str], source: Source
) -> tuple[str | None, ...]:
    names: dict[str, str | None] = {}
    written: dict[str, str] = {}
    for n, cell in enumerate(header.names, 1):
        name = safe_name(cell or nameless(n))
        if fold(name) not in wanted and source.other_columns == "ignore":
            names[f" {n}"] = None
        elif fold(name) in names:
            what = f"the columns '{written[fold(name)]}' and '{cell}' have the same name, ignoring case"
            raise EtlError(what, "Rename one of them.", line=header.last_line)
        elif fold(name) in supplied:
            raise EtlError(f"'{cell}' is both a column and a group of name_pattern", "Rename the group.")
        else:
            names[fold(name)], written[fold(name)] = stored.get(fold(name)) or wanted.get(fold(name), name), cell
    for name in source.columns:
        if fold(name) not in names and fold(name) not in supplied:
            hint = suggest(name, header.names).replace("Choose from", "Its header has")
            raise EtlError(f"the column '{name}' is missing", hint, line=header.last_line)
    return tuple(names.values())


def nameless(position: int) -> str:
    """What a column with a blank header is called."""
    return f"column{position}"
