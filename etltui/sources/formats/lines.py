"""The lines of delimited text that are rejected: their numbers as an editor shows them, and their text.

DuckDB's reader numbers no good row, and numbering them as they are read would halve its speed. So only files
that have rejects are read once more, as plain lines.
"""

import csv
from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from etltui.model.errors import Problem
from etltui.sources.chunk import BLANK
from etltui.sources.content import MAX_LINE
from etltui.sources.formats.base import paths
from etltui.sources.formats.text import TOO_LONG
from etltui.warehouse.db import Db
from etltui.warehouse.sql import among, literal

if TYPE_CHECKING:
    from etltui.sources.formats.delimited import Delimited


def add_malformed(db: Db, table: str, files: Mapping[int, "Delimited"]) -> dict[int, Problem]:
    """Adds a row to `table` for each line that the reader could not split. Gives the files that cannot be trusted."""
    if not db.value("SELECT count(*) FROM _reject_lines"):
        return {}
    db.put(
        "_paths",
        "_src INTEGER, file_path VARCHAR, fields INTEGER",
        [(src, file.path, len(file.layout.names)) for src, file in files.items()],
    )
    db.temp(
        "_malformed",
        """
        SELECT _src, line, fields, list(error_type::VARCHAR) AS kinds,
               trim(any_value(csv_line), chr(10) || chr(13)) AS text
        FROM _reject_lines JOIN _reject_scans USING (scan_id, file_id) JOIN _paths USING (file_path) GROUP BY ALL
        """,
    )
    db.run(f"ALTER TABLE {table} ADD COLUMN _line BIGINT")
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
        what = f"{TOO_LONG}, or opens a quote and never closes it" if too_long else "a quote opens and is not closed"
        fix = "" if too_long else "Close it; or, if quotes are plain text in this file, set source.quote to ''."
        failed[src] = Problem(what, fix, line=line + files[src].lines_cut)
    return failed


def locate(db: Db, rows: str, files: Mapping[int, "Delimited"], quote: str) -> None:
    """Completes `_rejected` for the given files. `rows` is the chunk's relation."""
    db.temp(
        "_files",
        f"""
        SELECT _src AS src, min(_row) FILTER (_line IS NULL) AS first_row, count(*) AS records
        FROM {rows} WHERE {among("_src", files)} GROUP BY ALL
        """,
    )
    db.put(
        "_shapes",
        "src INTEGER, header INTEGER, cut INTEGER, skips_blanks BOOLEAN",
        # In a file of one column, the reader takes a blank line for a row.
        [(src, s.layout.skip - s.lines_cut, s.lines_cut, len(s.layout.names) > 1) for src, s in files.items()],
    )
    db.temp(
        "_text",
        f"""
        SELECT {literal(list(files))}[file_index::INTEGER + 1] AS src, text
        FROM read_csv({paths(files.values())}, columns = {{text: 'VARCHAR'}}, header = false, delim = chr(0),
                      quote = '', auto_detect = false, hive_partitioning = false, compression = 'none',
                      max_line_size = {MAX_LINE})
        """,
    )
    starts = "(SELECT src, min(rowid) - 1 AS start FROM _text GROUP BY src)"
    lines = f"SELECT src, t.rowid - start AS record, record AS line, text FROM _text t JOIN {starts} USING (src)"
    wrapped = db.values("""
        SELECT src FROM (SELECT src, count(*) AS lines, count(text) AS filled FROM _text GROUP BY src)
        JOIN _shapes USING (src) JOIN _files USING (src) WHERE if(skips_blanks, filled, lines) <> header + records
    """)
    db.put(
        "_wrapped",
        "src INTEGER, record BIGINT, line BIGINT, text VARCHAR",
        ((src, *record) for src in wrapped for record in _records(db, files[src], quote)),
    )
    db.view("_records", f"{lines} WHERE src NOT IN (SELECT src FROM _wrapped) UNION ALL FROM _wrapped")
    # Good rows take, in order, the records that are not headers, blanks or malformed.
    db.temp(
        "_passed",
        f"""
        SELECT src, rows_before, count(*) OVER (PARTITION BY src ORDER BY record) AS passed FROM (
            SELECT src, record, record - row_number() OVER (PARTITION BY src ORDER BY record) AS rows_before FROM (
                SELECT src, record FROM _records JOIN _shapes USING (src)
                WHERE record <= header OR (text IS NULL AND skips_blanks)
                UNION SELECT _src, _line FROM {rows} WHERE _line IS NOT NULL
            )
        )
        """,
    )
    db.run("""
        UPDATE _rejected SET line = found.line, row = left(found.text, 2000) FROM (
            SELECT wanted.id, r.line + cut AS line, r.text FROM (
                SELECT r.rowid AS id, r.src, coalesce(r.record, r.pos - first_row + 1 + coalesce(p.passed, 0)) AS record
                FROM _rejected r JOIN _files f USING (src)
                ASOF LEFT JOIN (SELECT src, rows_before, max(passed) AS passed FROM _passed GROUP BY ALL) p
                    ON p.src = r.src AND r.pos - first_row >= p.rows_before
                WHERE r.line IS NULL
            ) wanted JOIN _records r USING (src, record) JOIN _shapes USING (src)
        ) found WHERE _rejected.rowid = found.id
    """)
    db.run("DROP TABLE _text")


def _records(db: Db, file: "Delimited", quote: str) -> Iterator[tuple[int, int, str | None]]:
    """For a file whose quoted fields hold line breaks: each record's number, first line and text."""
    taken: list[str] = []

    def lines() -> Iterator[str]:
        with open(file.path, encoding="utf-8-sig") as text:
            for line in text:
                taken.append(line)
                yield line

    reader = csv.reader(lines(), delimiter=file.layout.delimiter, quotechar=quote or None, skipinitialspace=True)
    for number, _ in enumerate(reader, 1):
        db.check()
        yield number, reader.line_num - len(taken) + 1, "".join(taken).rstrip("\n") or None
        taken.clear()
