"""The common ground of formats that Python decodes: their records go to a flat JSON Lines copy, for DuckDB to read."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from etltui.sources.formats.base import NUMBER_MARK, TIME_MARK, Opened, Reading, first_rows, paths, src
from etltui.warehouse.sql import among, literal

Record = dict[str, Any]

# Keys beside a record's own: where it was, why it cannot load, and its text if it could not be decoded.
LINE, FLAW, TEXT = "\ufdd2line", "\ufdd2flaw", "\ufdd2text"

encode = msgspec.json.Encoder().encode_lines


def unmarked(text: str) -> str:
    return text.replace(NUMBER_MARK, "").replace(TIME_MARK, "")


@dataclass(frozen=True)
class Spooled(Opened):
    # By field: its key in the copy.
    keys: tuple[str, ...]

    def layout_key(self) -> Hashable:
        return self.keys

    @classmethod
    def scan(cls, reading: Reading, files: dict[int, Self]) -> str:
        first = next(iter(files.values()))
        fields = {f"f{n}": key for n, key in enumerate(first.keys) if first.names[n]} | {"_flaw": FLAW}
        columns = ", ".join(f"{literal(key)}: 'VARCHAR'" for key in fields.values())
        return f"""
            SELECT *, {src(files)} AS _src
            FROM read_json({paths(files.values())}, format = 'newline_delimited', columns = {{{columns}}},
                           hive_partitioning = false, compression = 'uncompressed') AS copy({", ".join(fields)})
        """

    @classmethod
    def locate(cls, reading: Reading, rows: str, files: dict[int, Self]) -> None:
        db = reading.db
        lost = db.rows(f"""
            SELECT src, first_row, list(DISTINCT pos - first_row) FROM _rejected JOIN {first_rows(rows)} USING (src)
            WHERE line IS NULL AND pos IS NOT NULL AND {among("src", files)} GROUP BY ALL
        """)
        found = (
            (number, first_row + n, record.pop(LINE), (record.get(TEXT) or cls.as_text(record))[:2000])
            for number, first_row, wanted in lost
            for n, record in files[number]._records(set(wanted))
        )
        db.put("_found", "src INTEGER, pos BIGINT, line BIGINT, row VARCHAR", found)
        db.run("UPDATE _rejected r SET line = f.line, row = f.row FROM _found f WHERE r.src = f.src AND r.pos = f.pos")

    def _records(self, wanted: set[int]) -> Iterator[tuple[int, Record]]:
        with open(self.path, "rb") as copy:
            for n, line in enumerate(copy):
                if n in wanted:
                    record = msgspec.json.decode(line)
                    record.pop(FLAW, None)
                    yield n, record

    @staticmethod
    def as_text(record: Record) -> str:
        """A record as its reject shows it."""
        return unmarked(",".join("" if cell is None else str(cell) for cell in record.values()))
