"""Delimited text files as one relation of text columns. DuckDB's reader does the parsing, and sniffs nothing."""

import csv
import glob
import itertools
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

import msgspec

from etltui.model.errors import EtlError, Problem
from etltui.model.task import FILE_COLUMN, Source
from etltui.model.workspace import Workspace
from etltui.sources.chunk import BLANK, Needs, fold
from etltui.sources.content import MAX_LINE, Content, guess_encoding, open_text
from etltui.sources.discover import File, find_files
from etltui.sources.layout import HEAD_LINES, Layout, find_layout
from etltui.sources.spellings import trimmed
from etltui.warehouse.db import Db
from etltui.warehouse.sql import ident, literal

_TOO_LONG = f"a line is over the limit of {MAX_LINE:,} bytes"


@dataclass(frozen=True)
class Sheet:
    """A file made ready for DuckDB's reader."""

    layout: Layout
    # The file itself, with its header on line 1; or a clean copy of its rows.
    path: str
    copied: bool

    @property
    def lines_cut(self) -> int:
        return self.layout.skip if self.copied else 0


class Opener:
    """Opens the files of one run. Copies go to `scratch`."""

    def __init__(self, db: Db, source: Source, needs: Needs, log: Callable[[int, str], None], scratch: Path) -> None:
        self.needs = needs
        self.scratch = scratch
        self._check = db.check
        self._log = log
        self._source = source
        self._from_name = list(re.compile(self._source.name_pattern or "").groupindex)
        self._layouts: dict[str, Layout] = {}
        self._copies = itertools.count()

    def open(self, file: File, content: Content) -> Sheet | None:
        """None if it holds nothing, not even a header."""
        source = self._source
        encoding = source.encoding or ("utf-8" if content.clean else guess_encoding(file, self._check))
        layout = self.layout(file, encoding)
        if not layout:
            return None
        if layout.skip > 1:
            self._log(7, f"{file.shown}: the header ends on line {layout.skip}; nothing above it is data")
        # DuckDB takes a path as a glob, and cannot escape one that holds a backslash.
        plain = content.clean and encoding == "utf-8" and not source.skip_lines and "\\" not in file.path
        if plain and layout.skip == bool(layout.header):
            return Sheet(layout, file.path, copied=False)
        copy = self.scratch / f"{next(self._copies)}.csv"
        with self._text(file, encoding) as text, copy.open("w", encoding="utf-8", newline="") as out:
            for _ in range(layout.skip):
                text.readline()
            left_out = self._copy(text, out)
        self._log(7, f"{file.shown}: read as {encoding}")
        if left_out:
            self._log(5, f"{file.shown}: skip_lines left out {left_out:,}")
        return Sheet(layout, str(copy), copied=True)

    def layout(self, file: File, encoding: str) -> Layout | None:
        with self._text(file, encoding) as text:
            return self._layout(self._lines(text))

    @contextmanager
    def _text(self, file: File, encoding: str) -> Iterator[TextIO]:
        try:
            with open_text(file, encoding) as text:
                yield text
        except UnicodeError as error:
            raise EtlError(f"it is not {encoding} text: {error}", "Set source.encoding.", file=file.shown) from None
        except EtlError as error:
            raise EtlError.of(msgspec.structs.replace(error.problem, file=file.shown)) from None
        except (EOFError, zlib.error, csv.Error) as error:
            raise EtlError(f"it is damaged or incomplete: {error}", file=file.shown) from None

    def _lines(self, text: TextIO) -> Iterator[str]:
        while line := text.readline(MAX_LINE):
            _check_text(line, line)
            yield "\n" if self._source.skip_lines and re.search(self._source.skip_lines, line.rstrip("\n")) else line

    def _layout(self, lines: Iterator[str]) -> Layout | None:
        first = next(lines, "")
        if first in self._layouts:
            return self._layouts[first]
        head = [first, *itertools.islice(lines, HEAD_LINES - 1)]
        layout = find_layout(head, self._source, self.needs, self._from_name)
        if not layout and any(line.strip() for line in lines):
            raise EtlError(f"it has no header in its first {HEAD_LINES} lines")
        if layout and layout.skip == 1 and len(layout.header) > 1:
            self._layouts[first] = layout
        return layout

    def _copy(self, text: TextIO, out: TextIO) -> int:
        """Lines that skip_lines matches become blank, so that the others keep their numbers. Counts them."""
        skipped = re.compile(self._source.skip_lines) if self._source.skip_lines else None
        left_out = 0
        while block := text.read(MAX_LINE // 2):
            self._check()
            block += (rest := text.readline(MAX_LINE))
            _check_text(block, rest)
            if skipped:
                lines = block.split("\n")
                kept = ["" if skipped.search(line) else line for line in lines]
                left_out += kept.count("") - lines.count("")
                block = "\n".join(kept)
            out.write(block)
        return left_out


def first_header(db: Db, workspace: Workspace, source: Source, needs: Needs) -> dict[str, str] | None:
    """The columns and types that the source's last file would give. None if there is none, or it is unreadable."""
    opener = Opener(db, source, needs, lambda level, text: None, workspace.scratch)
    types = {fold(name): column.type for name, column in needs.types.items()}
    with suppress(EtlError, OSError):
        for file in find_files(workspace, source)[-1:]:
            if layout := opener.layout(file, source.encoding or guess_encoding(file, db.check)):
                names = [*filter(None, layout.names), *re.compile(source.name_pattern or "").groupindex, FILE_COLUMN]
                return {name: types.get(fold(name), "VARCHAR") for name in names}
    return None


def _check_text(block: str, last_read: str) -> None:
    if len(last_read) == MAX_LINE and not last_read.endswith("\n"):
        raise EtlError(_TOO_LONG)
    if "\0" in block:
        raise EtlError("it holds NUL bytes, so it is damaged or is not text", "If it is text, set source.encoding.")


def paths(sheets: list[Sheet]) -> str:
    return literal([glob.escape(sheet.path) for sheet in sheets])


def relation(db: Db, sheets: dict[int, Sheet], quote: str, nulls: list[str]) -> str:
    """Text columns, `_src` and `_flaw`. Reading it leaves the malformed lines for `add_malformed`."""
    db.run("DROP TABLE IF EXISTS temp._reject_lines; DROP TABLE IF EXISTS temp._reject_scans")
    alike: dict[tuple[Layout, bool], dict[int, Sheet]] = {}
    for src, sheet in sheets.items():
        alike.setdefault((sheet.layout, sheet.copied), {})[src] = sheet
    return "(" + " UNION ALL BY NAME ".join(_scan(group, quote, nulls) for group in alike.values()) + ")"


def _scan(sheets: dict[int, Sheet], quote: str, nulls: list[str]) -> str:
    first = next(iter(sheets.values()))
    layout = first.layout
    fields = [f"f{n}" for n in range(len(layout.names))]
    columns = []
    for field, name in zip(fields, layout.names, strict=True):
        value = f"CASE WHEN {field} = '' THEN '' ELSE nullif({trimmed(field)}, '') END" if layout.padded else field
        if nulls:
            value = f"CASE WHEN NOT list_contains({literal(nulls)}, {trimmed(field)}) THEN {value} END"
        if name:
            columns.append(f"{value} AS {ident(name)}")
    blank = _all([f"({field} IS NULL OR strlen({field}) < 9 AND trim({field}) = '')" for field in fields])
    blank = f"CASE WHEN f0 IS NULL OR f0 < '!' THEN {blank} END"
    # A one-column file cannot tell its header from a value.
    cells = [literal([cell, cell.strip(), " " + cell, cell.removeprefix("# ")])[1:-1] for cell in layout.header]
    header = _all([f"coalesce({field}, '') IN ({cell})" for field, cell in zip(fields, cells, strict=False)])
    header = (
        f"CASE WHEN ends_with(f0, {literal(layout.header[0].strip().removeprefix('# '))}) THEN {header} END"
        if len(cells) > 1
        else "false"
    )
    return f"""
        SELECT {"".join(column + ", " for column in columns)}
               {literal(list(sheets))}[file_index::INTEGER + 1] AS _src,
               CASE WHEN {blank} THEN '{BLANK}' WHEN {header} THEN '{BLANK}' END AS _flaw
        FROM read_csv(
            {paths(list(sheets.values()))}, columns = {{{", ".join(f"{field}: 'VARCHAR'" for field in fields)}}},
            header = {bool(layout.header) and not first.copied}, delim = {literal(layout.delimiter)},
            quote = {literal(quote)}, escape = {literal(quote)}, allow_quoted_nulls = false,
            auto_detect = false, hive_partitioning = false, compression = 'none', max_line_size = {MAX_LINE},
            store_rejects = true, rejects_table = '_reject_lines', rejects_scan = '_reject_scans'
        )
    """


def _all(conditions: list[str]) -> str:
    return " AND ".join(conditions) or "false"


def add_malformed(db: Db, table: str, sheets: dict[int, Sheet]) -> dict[int, Problem]:
    """Adds a row to `table` for each line that the reader could not split. Gives the files that cannot be trusted."""
    if not db.value("SELECT count(*) FROM _reject_lines"):
        return {}
    db.put(
        "_sheets",
        "_src INTEGER, file_path VARCHAR, fields INTEGER",
        [(src, sheet.path, len(sheet.layout.names)) for src, sheet in sheets.items()],
    )
    db.temp(
        "_malformed",
        """
        SELECT _src, line, fields, list(error_type::VARCHAR) AS kinds, trim(any_value(csv_line), chr(10) || chr(13)) AS text
        FROM _reject_lines JOIN _reject_scans USING (scan_id, file_id) JOIN _sheets USING (file_path) GROUP BY ALL
        """,
    )
    db.run(f"""
        INSERT INTO {table} BY NAME
        SELECT _src, line AS _line,
               CASE WHEN regexp_full_match(text, '[\\s,;|]*') THEN '{BLANK}'
                    WHEN 'UNQUOTED VALUE' IN kinds THEN 'a quote is not closed, or has text after it'
                    WHEN 'TOO MANY COLUMNS' IN kinds THEN 'it has more than the ' || fields || ' fields of the header'
                    WHEN 'MISSING COLUMNS' IN kinds THEN 'it has fewer than the ' || fields || ' fields of the header'
                    ELSE lower(kinds[1]) END AS _flaw
        FROM _malformed ORDER BY _src, line
    """)
    failed = {}
    # An open quote swallows the lines after it, and nobody could say how many rows those were.
    for src, line, too_long in db.rows("""
        SELECT _src, line, 'LINE SIZE OVER MAXIMUM' IN kinds AS too_long FROM _malformed
        WHERE too_long OR ('UNQUOTED VALUE' IN kinds AND contains(text, chr(10))) ORDER BY line DESC
    """):
        what = f"{_TOO_LONG}, or opens a quote and never closes it" if too_long else "a quote opens and is not closed"
        fix = "" if too_long else "Close it; or, if quotes are plain text in this file, set source.quote to ''."
        failed[src] = Problem(what, fix, line=line + sheets[src].lines_cut)
    return failed
