"""Where a run reads and writes: the warehouse itself, or a simulation's copy of it.

Both have the schemas `state`, `data`, `etl` and `main`, so the same SQL serves both.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from etltui.warehouse import targets, views
from etltui.warehouse.db import Db
from etltui.warehouse.file import Warehouse
from etltui.warehouse.guard import require_views

# Ids that a simulation gives out start here, clear of any that real runs give out meanwhile.
SIMULATED_IDS = 1_000_000_000

_LEDGERS = ("tasks", "targets", "loads", "parts", "lastcounters")
_CATALOG = ("entities", "identities", "lookups", "placements", "pairs")


class Store:
    simulated = False

    def __init__(self, warehouse: Warehouse, db: Db) -> None:
        self.warehouse = warehouse
        self.db = db

    @contextmanager
    def writing(self) -> Iterator[None]:
        """One transaction, with no other writer."""
        with self.warehouse.lock.hold(self.db.check, edit=False), self.db.transaction():
            yield

    def record(self, write: Callable[[], object]) -> None:
        """Writes the run's own records, which always go to the real warehouse, along with the open transaction."""
        write()

    def borrow(self, table: targets.Table, conditions: dict[str, str]) -> None:
        """Announces the stored rows about to be compared or changed: those that meet each column's condition."""

    def readable(self, rows: str) -> str:
        """A relation with all the rows of a data table, borrowed or not."""
        return rows

    def reveal(self, names: set[str]) -> None:
        """Announces the public views that a user's SQL is about to read. Raises if one does not exist."""
        require_views(self.db, self.warehouse.workspace, names)


class Sandbox(Store):
    """An in-memory database that holds the catalog and the ledger, and takes stored rows as they are borrowed."""

    simulated = True

    def __init__(self, warehouse: Warehouse, db: Db, database: str) -> None:
        """Points `db` for good at a database that `sandbox` made."""
        super().__init__(warehouse, db)
        self._records: list[Callable[[], object]] = []
        db.run(f"USE {database}")

    @contextmanager
    def writing(self) -> Iterator[None]:
        self._records = []
        with self.db.transaction():
            yield
        # A transaction writes to one database only.
        with self.db.transaction():
            for write in self._records:
                write()

    def record(self, write: Callable[[], object]) -> None:
        self._records.append(write)

    def borrow(self, table: targets.Table, conditions: dict[str, str]) -> None:
        if table.id > SIMULATED_IDS:
            return
        db = self.db
        if not (taken := self._taken(table.rows)):
            for name in (table.rows, table.undo):
                db.run(f"CREATE TABLE {name} AS FROM warehouse.{name} LIMIT 0")
        # A column that this simulation added or widened cannot narrow down the real rows.
        real, copied = db.columns(f"warehouse.{table.rows}"), db.columns(table.rows)
        reshaped = {name.lower() for name, kind in copied.items() if real.get(name) != kind}
        where = " AND ".join(test for name, test in conditions.items() if name.lower() not in reshaped) or "true"
        rest = f"({where}) AND NOT ({taken or 'false'})"
        db.run(f"INSERT INTO {table.rows} BY NAME FROM warehouse.{table.rows} WHERE {rest}")
        db.run("INSERT INTO state.borrowed VALUES (?, ?)", table.rows, where)

    def readable(self, rows: str) -> str:
        if int(rows.removeprefix("data.t")) > SIMULATED_IDS:
            return rows
        if taken := self._taken(rows):
            return f"(FROM {rows} UNION ALL BY NAME FROM warehouse.{rows} WHERE NOT ({taken}))"
        return f"warehouse.{rows}"

    def reveal(self, names: set[str]) -> None:
        super().reveal(names)
        if any(name.startswith("etl.") for name in names):
            views.create_built_in(self.db, self.readable)
        for name in names:
            if table := targets.find(self.db, name):
                targets.refresh_view(self.db, table, self.readable)

    def _taken(self, rows: str) -> str:
        conditions = self.db.values("SELECT DISTINCT condition FROM state.borrowed WHERE tbl = ?", rows)
        return " OR ".join(f"coalesce({condition}, false)" for condition in conditions)


@contextmanager
def sandbox(warehouse: Warehouse, run: int) -> Iterator[str]:
    """Makes the database for a simulation, which a chain's steps share, and gives its name."""
    database = f"simulation_{run}"
    try:
        with warehouse.connect() as db:
            db.run(f"ATTACH ':memory:' AS {database}; USE {database}")
            with db.transaction():
                db.run("CREATE SCHEMA state; CREATE SCHEMA data; CREATE SCHEMA etl")
                for name in (*_LEDGERS, *_CATALOG):
                    db.run(f"CREATE TABLE state.{name} AS FROM warehouse.state.{name}")
                for name in ("checkpoints", "journal"):
                    db.run(f"CREATE TABLE state.{name} AS FROM warehouse.state.{name} LIMIT 0")
                db.run(
                    f"CREATE TABLE state.counters AS SELECT name, {SIMULATED_IDS} AS last FROM warehouse.state.counters"
                )
                db.run("CREATE VIEW state.runs AS FROM warehouse.state.runs")
                db.run("CREATE TABLE state.borrowed (tbl VARCHAR, condition VARCHAR)")
        yield database
    finally:
        with warehouse.connect() as db:
            db.run(f"DETACH DATABASE IF EXISTS {database}")
