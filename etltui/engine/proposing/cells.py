"""The sample's distinct values, tried against types with the very SQL that loads use."""

from collections.abc import Collection
from dataclasses import dataclass

from etltui.engine.proposing.sample import Sample
from etltui.model.task import Column
from etltui.sources import spellings
from etltui.sources.spellings import Habits
from etltui.warehouse.sql import among, idents, literal

# What programs write for a number or a time that they lack.
_FILLERS = ["n/a", "#n/a", "na", "nan", "null", "none", "nil", "-", "--", "?", "\\n"]
_SHAPES = {
    "numberlike": r"[-+−]?[.,]?\d[\d.,'’ \x{a0}\x{202f}\x{2009}]*([eE][-+]?\d+)?",
    "timelike": r"\d{8}(\d\d|\d{5}| .*)?|[\w ,./:+-]*(\d{4}[-/. ]|[-/., ]\d{4}|\d[-/.]\d+[-/.]\d\d)[\w ,./:+-]*",
    "digits": r"-?\d+",
    "code": r"[-+]?0\d.*|\+[\d ]{7,}|-?\d{16,}|\d{2,}[eE]\d+",
    "commas": r".*,.*|.*\..*\..*",
    "spaced": r"\d+( \d+)+",
    "truth": r"(?i)true|false",
    "yes": r"(?i)true|yes|y|t|on",
    "no": r"(?i)false|no|n|f|off",
}


@dataclass(frozen=True)
class Profile:
    """A text column. Blanks and fillers aside: its rows, and how many of them have each of the shapes."""

    rows: int
    shapes: dict[str, int]
    shortest: int
    longest: int
    example: str
    fillers: list[str]

    def all(self, *shapes: str) -> bool:
        return sum(self.shapes[shape] for shape in shapes) == self.rows > 0

    def mostly(self, shape: str) -> bool:
        return 2 * self.shapes[shape] > self.rows


@dataclass(frozen=True)
class Misfits:
    rows: int = 0
    example: str = ""


class Cells:
    def __init__(self, sample: Sample, names: list[str]) -> None:
        self._db, self._names = sample.db, names
        self._db.temp(
            "_cells",
            f"""
            SELECT col, v, count(*) AS n, list_contains({literal(_FILLERS)}, lower(v)) AS filler
            FROM (
                SELECT col, {spellings.trimmed("v")} AS v
                FROM (SELECT unnest(range({len(names)})) AS col, unnest([{idents(names)}]::VARCHAR[]) AS v FROM _sample)
            ) WHERE v <> '' GROUP BY col, v
            """,
        )

    def profiles(self) -> dict[str, Profile]:
        shapes = [f"coalesce(sum(n) FILTER (regexp_full_match(v, {literal(p)})), 0)" for p in _SHAPES.values()]
        fillers = dict(self._db.rows("SELECT col, list(v ORDER BY v) FROM _cells WHERE filler GROUP BY col"))
        # Past a leading zero, one digit is as good as another; and that leaves few values to match.
        found = self._db.rows(f"""
            SELECT col, sum(n), min(length(v)), max(length(v)), min(example), {", ".join(shapes)}
            FROM (
                SELECT col, left(c.v, 2) || translate(c.v[3:80], '023456789', '111111111') AS v,
                       sum(n) AS n, min(c.v) AS example
                FROM _cells c WHERE NOT filler GROUP BY 1, 2
            ) GROUP BY col
        """)
        return {
            self._names[col]: Profile(
                rows, dict(zip(_SHAPES, counts, strict=True)), low, high, one, fillers.get(col, [])
            )
            for col, rows, low, high, one, *counts in found
        } | {
            self._names[col]: Profile(0, dict.fromkeys(_SHAPES, 0), 0, 0, "", values)
            for col, values in fillers.items()
            if col not in {row[0] for row in found}
        }

    def misfits(self, names: Collection[str], column: Column, habits: Habits) -> dict[str, Misfits]:
        """By column, the rows that a load would reject."""
        found = self._where(names, f"({spellings.parse('v', column, habits, 'UTC')}) IS NULL")
        return {name: found.get(name, Misfits()) for name in names}

    def with_clue(self, names: Collection[str], clue_sql: str, clue: str) -> dict[str, Misfits]:
        """The columns in which `clue_sql`, an expression on `v`, ever gives `clue`."""
        return self._where(names, f"{clue_sql} = {literal(clue)}")

    def _where(self, names: Collection[str], condition: str) -> dict[str, Misfits]:
        if not names:
            return {}
        mine = f"(FROM _cells WHERE {among('col', map(self._names.index, names))} AND NOT filler)"
        found = self._db.rows(f"SELECT col, sum(n), min(v) FROM {mine} WHERE {condition} GROUP BY col")
        return {self._names[col]: Misfits(rows, example[:40]) for col, rows, example in found}
