"""Some files, read into one typed relation."""

from collections.abc import Callable

import msgspec

from etltui.model.task import FILE_COLUMN
from etltui.sources import after, delimited, lines
from etltui.sources.arrivals import Arrival, Sorter
from etltui.sources.chunk import BLANK, Chunk, fold
from etltui.sources.conform import conform
from etltui.sources.delimited import Opener, Sheet
from etltui.sources.layout import nameless
from etltui.sources.ledger import Outcome
from etltui.warehouse.sql import among, ident, literal


class FileChunk(Chunk):
    def __init__(self, sorter: Sorter, opener: Opener, arrivals: list[Arrival], *, together: bool) -> None:
        names: list[str | None] = [arrival.file.shown for arrival in arrivals]
        replaces = {src: arrival.replaces for src, arrival in enumerate(arrivals) if arrival.replaces}
        super().__init__("_source", {}, names, together, replaces=replaces)
        self.job = sorter.job
        self.sorter = sorter
        self.opener = opener
        self.arrivals = arrivals
        self.sheets: dict[int, Sheet | None] = {}
        self.on_commit: Callable[[], None] = lambda: None

    def _open(self, sources: list[int]) -> dict[int, Sheet]:
        for src in sources:
            if src not in self.sheets:
                self.sheets[src] = self.opener.open(self.arrivals[src].file, self.arrivals[src].content)
        return {src: sheet for src in sources if (sheet := self.sheets[src])}

    def read(self, sources: list[int]) -> None:
        """Points `relation` and `columns` at these files' rows."""
        db, source, needs = self.job.db, self.job.task.source, self.sorter.needs
        sheets = self._open(sources)
        if sheets:
            text = delimited.relation(db, sheets, source.quote, source.nulls)
        else:
            blanks = "".join(f"NULL::VARCHAR AS {ident(name)}, " for name in self._expected())
            text = f"(SELECT {blanks} 0 AS _src, '' AS _flaw LIMIT 0)"
        text = f"(SELECT *{self._name_columns()}, NULL::BIGINT AS _line FROM {text})"
        found = {fold(name): name for name in db.columns(text)}
        types = {found[fold(name)]: column for name, column in needs.types.items() if fold(name) in found}
        try:
            self.failed |= conform(db, "_typed", text, types, source)
        finally:
            for src in sources:
                self.arrivals[src].file.check_unchanged()
        if sheets:
            self.failed |= delimited.add_malformed(db, "_typed", sheets)
        self._pass_over_loaded_rows()
        self.columns = {n: kind for n, kind in db.columns("_typed").items() if n not in ("_src", "_flaw", "_line")}
        for name in {nameless(n) for s in sheets.values() for n, c in enumerate(s.layout.header, 1) if not c.strip()}:
            if name in self.columns and not db.value(f"SELECT count(nullif({ident(name)}::VARCHAR, '')) FROM _typed"):
                del self.columns[name]
        db.view(self.relation, "SELECT *, rowid AS _row FROM _typed")

    def _expected(self) -> list[str]:
        """Stands in for the header of a file that has none."""
        supplied = {*map(fold, self.sorter.name_columns(self.arrivals[0].file.name) or {}), FILE_COLUMN}
        needs = self.sorter.needs
        return list({fold(n): n for n in [*needs.used, *needs.types] if fold(n) not in supplied}.values())

    def _name_columns(self) -> str:
        files = [arrival.file.name for arrival in self.arrivals]
        groups = [self.sorter.name_columns(name) or {} for name in files]
        columns = {group: [found[group] for found in groups] for group in groups[0]}
        if self.sorter.needs.file_column:
            columns[FILE_COLUMN] = list(files)
        return "".join(
            f", CAST({literal(values)} AS VARCHAR[])[_src + 1] AS {ident(name)}" for name, values in columns.items()
        )

    def _pass_over_loaded_rows(self) -> None:
        """A grown file is read whole, since its old rows may settle how its new ones are spelled."""
        for src, arrival in enumerate(self.arrivals):
            if before := arrival.grew_from:
                for which, how_many in (("NULL", before.records - before.malformed), ("NOT NULL", before.malformed)):
                    mine = f"_src = {src} AND _line IS {which}"
                    self.job.db.run(f"""
                        UPDATE _typed SET _flaw = '{BLANK}'
                        WHERE {mine} AND rowid < (SELECT min(rowid) FROM _typed WHERE {mine}) + {how_many}
                    """)
                self.job.report.log(7, f"{arrival.file.shown} grew: its first {before.records:,} rows are loaded")

    def locate(self) -> None:
        db = self.job.db
        lost = db.values("SELECT DISTINCT src FROM _rejected WHERE line IS NULL AND pos IS NOT NULL ORDER BY src")
        if sheets := self._open(lost):
            try:
                lines.locate(db, self.relation, sheets, self.job.task.source.quote)
            finally:
                for src in lost:
                    self.arrivals[src].file.check_unchanged()

    def commit(self, first_part: int, rows: dict[int, int], *, applied: bool) -> None:
        job, ledger = self.job, self.sorter.ledger
        good = [src for src in range(len(self.arrivals)) if src not in self.failed]
        sizes = f"SELECT _src, count(*), count(_line) FROM {self.relation} WHERE {among('_src', good)} GROUP BY ALL"
        records = {src: counts for src, *counts in job.db.rows(sizes)}
        outcome: Outcome = "loaded" if applied else "empty"
        parts, taken = [], set[str]()
        for src in good:
            arrival = self.arrivals[src]
            total, malformed = records.get(src, (0, 0))
            part = ledger.part(first_part + src, job.run, arrival.file, arrival.content.digest, outcome)
            parts.append(
                msgspec.structs.replace(
                    part,
                    origin=arrival.origin or part.id,
                    rows=rows.get(src, 0),
                    records=total,
                    malformed=malformed,
                    move_to=after.destination(job, arrival.file, taken),
                )
            )
            if rows.get(src):
                self.sorter.note_loaded(arrival.file, arrival.content)
        ledger.add(parts)
        self.on_commit()

    def finish(self) -> None:
        if self.job.task.source.after != "keep":
            after.finish_moves(self.job)
