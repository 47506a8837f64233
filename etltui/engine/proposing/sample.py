"""Rows of a source, kept as text in the temporary table `_sample`, and what can be asked of them."""

import re
from dataclasses import dataclass, field

from etltui.catalog.values import comparable, identifying
from etltui.sources.chunk import fold
from etltui.warehouse.db import Db
from etltui.warehouse.sql import ident, idents

MAX_CELLS = 2_000_000
_SHOWN_ROWS = 20


def words(name: str) -> list[str]:
    """`assetID` and `Asset id` both give asset and id."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def named(name: str, pattern: str) -> bool:
    """Whether a column's whole name matches, spelled as lower-case words with spaces between."""
    return bool(re.fullmatch(pattern, " ".join(words(name))))


@dataclass
class Sample:
    """Beside `columns`, the table has `_src`, which numbers the files."""

    db: Db
    # Each with the SQL type that it has if the task does not declare it.
    columns: dict[str, str]
    # It holds every row of the source.
    whole: bool
    # The names of all the source's files, and of those looked at by `_src`. Empty for a database.
    files: list[str] = field(default_factory=list)
    looked_at: list[str] = field(default_factory=list)
    # Columns that only some of the files have, which a task therefore cannot declare.
    patchy: set[str] = field(default_factory=set)
    # Columns that a database holds as text, so they are no numbers whatever they look like.
    texts: set[str] = field(default_factory=set)
    # Columns that a database cannot compare as times, whatever they look like.
    unordered: set[str] = field(default_factory=set)
    primary_key: list[str] = field(default_factory=list)
    # Where commas are decimal marks, semicolons part the fields.
    semicolons: bool = False

    @property
    def size(self) -> int:
        return int(self.db.value("SELECT count(*) FROM _sample"))

    @property
    def extent(self) -> str:
        return f"{'all' if self.whole else 'the first'} {self.size:,} rows"

    def first_rows(self) -> list[list[str | None]]:
        return list(map(list, self.db.rows(f"SELECT {idents(self.columns)} FROM _sample LIMIT {_SHOWN_ROWS}")))

    def find(self, name: str) -> str | None:
        return next((column for column in self.columns if fold(column) == fold(name)), None)

    def blanks(self, *names: str) -> int:
        """Rows in which any of the columns is empty, or a filler such as N/A."""
        blank = " OR ".join(f"{identifying(ident(name))} IS NULL" for name in names)
        return int(self.db.value(f"SELECT count(*) FROM _sample WHERE {blank}"))

    def nulls(self, *names: str) -> int:
        missing = " OR ".join(f"{ident(name)} IS NULL" for name in names)
        return int(self.db.value(f"SELECT count(*) FROM _sample WHERE {missing}"))

    def distinct(self, *names: str) -> int:
        values = ", ".join(comparable(ident(name)) for name in names)
        return int(self.db.value(f"SELECT count(*) FROM (SELECT DISTINCT {values} FROM _sample)"))

    def repeats(self, *names: str) -> int:
        return self.size - self.distinct(*names)

    def follows(self, name: str, other: str) -> bool:
        """Whether a column has at most one value for each value of `other`."""
        several = f"count(DISTINCT {identifying(ident(name))}) > 1"
        groups = f"FROM _sample WHERE {identifying(ident(other))} IS NOT NULL GROUP BY {comparable(ident(other))}"
        return not self.db.rows(f"SELECT 1 {groups} HAVING {several} LIMIT 1")
