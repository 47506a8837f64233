"""The Warehouse screen: the targets, their rows, a key's history, and a query box."""

from collections.abc import Callable, Hashable, Sequence

from etltui.console.actions import action
from etltui.console.screens import cells
from etltui.console.widgets.canvas import Cell, Ink, labelled
from etltui.console.widgets.dialogs import Prompt, Reader
from etltui.console.widgets.grid import Column
from etltui.console.widgets.page import SinglePage
from etltui.console.widgets.pane import ListPane, nothing_chosen
from etltui.model import requests as r
from etltui.model.tables import Answer, Page, Target, Window, page_of

Row = list[str | None]

_VERSION_COLUMNS = ("valid_from", "valid_to", "is_current")


class RowsPane(ListPane[Row]):
    """Rows of the warehouse, with times in UTC. ← and → scroll through the columns."""

    empty_text = "No rows."

    def __init__(self, request: Callable[[Window], r.Request[Answer]]) -> None:
        super().__init__()
        self.request = request
        self.names: list[str] = []
        self.grid.wide = True

    async def fetch(self, window: Window) -> Page[Row]:
        answer = await self.host.call(self.request(window))
        self.names = answer.columns
        self.grid.columns = [Column(name, right) for name, right in zip(answer.columns, answer.numeric(), strict=True)]
        return Page(answer.total, answer.texts())

    def cells(self, item: Row) -> Sequence[Cell]:
        """A version's times are shown to the second, to leave room; Enter shows them whole."""
        shown = [
            cell and cell[:19] if name in _VERSION_COLUMNS else cell
            for name, cell in zip(self.names, item, strict=False)
        ]
        return [Ink("NULL", "muted") if cell is None else cell for cell in shown]

    def plain(self, item: Row) -> list[str]:
        return [cell or "" for cell in item]

    def remark(self) -> Cell:
        return Ink("← → for more columns" * self.grid.overflows, "muted")

    @action("enter", "Show row", nothing_chosen)
    async def show_row(self) -> None:
        """Show all of the row's values."""
        facts = [
            (name, Ink("NULL", "muted") if cell is None else Ink(cell))
            for name, cell in zip(self.names, self.item, strict=True)
        ]
        await self.host.ask(Reader("Row", lambda width: labelled(facts, width)))


class TargetRowsPane(RowsPane):
    """A target's rows, with times in UTC. ← and → scroll through the columns. In an scd2 table, h shows every version
    of a key.
    """

    topics = ("data",)

    def __init__(self, target: Target) -> None:
        super().__init__(lambda window: r.BrowseTarget(target.name, window=window))
        self.target = target

    def cells(self, item: Row) -> Sequence[Cell]:
        """Versions that have ended are dimmed."""
        ended = self.target.pattern == "scd2" and item[-1] == "false"
        return [Ink(cell, "muted") if ended and isinstance(cell, str) else cell for cell in super().cells(item)]

    @action(
        "h",
        "History",
        nothing_chosen,
        lambda pane: None if pane.target.pattern == "scd2" else "Only an scd2 table keeps versions",
    )
    async def key_history(self) -> None:
        """Show every version of the row's key, with what changed in each."""
        key = {name: self.item[self.names.index(name)] for name in self.target.key}
        title = f"{self.target.name} · history of {', '.join(f'{name} {value}' for name, value in key.items())}"
        await self.host.open(SinglePage(VersionsPane(self.target, key), title))


class VersionsPane(RowsPane):
    """The versions of one key, oldest first. A value marked * differs from the version before."""

    def __init__(self, target: Target, key: dict[str, str | None]) -> None:
        super().__init__(lambda window: r.BrowseTarget(target.name, key))
        self.target = target
        self.versions: list[Row] = []

    async def fetch(self, window: Window) -> Page[Row]:
        """The dates come first, then the columns that ever changed."""
        rows, names = (await super().fetch(window)).items, self.names
        varies = [len({row[n] for row in rows}) > 1 for n in range(len(names))]
        shown = [n for n, name in enumerate(names) if name not in (*self.target.key, "is_current")]
        shown.sort(key=lambda n: (names[n] not in _VERSION_COLUMNS, not varies[n] and names[n] not in _VERSION_COLUMNS))
        self.names, self.grid.columns = [names[n] for n in shown], [self.grid.columns[n] for n in shown]
        self.versions = [[row[n] for n in shown] for row in rows]
        return page_of(self.versions, window, str)

    def cells(self, item: Row) -> Sequence[Cell]:
        before = self.versions[max(self.versions.index(item) - 1, 0)] if item in self.versions else item
        dates = [Ink((item[0] or "")[:19], "muted"), Ink(item[1][:19], "muted") if item[1] else Ink("current", "ok")]
        values = [
            Ink(f"*{'NULL' if new is None else new}", "warning bold") if old != new else cell
            for old, new, cell in zip(before, item, super().cells(item), strict=True)
        ]
        return [*dates, *values[2:]]


class QueryPane(RowsPane):
    """The answer to a read-only query of the warehouse's views. ← and → scroll through the columns."""

    def __init__(self, sql: str) -> None:
        super().__init__(lambda window: r.Query(self.sql, window))
        self.sql = sql

    @action("s", "Edit query")
    async def edit_query(self) -> None:
        """Change the query, and run it again."""
        host = self.host
        sql = await host.ask(Prompt(_ASK_QUERY, self.sql, keep=True))
        await host.close_page()
        await host.open(SinglePage(QueryPane(sql), sql))


_ASK_QUERY = "One SELECT of the targets, or of etl.metrics, etl.entities, etl.lookups, etl.hierarchy or etl.runs"


class TargetsPane(ListPane[Target]):
    """The tables that tasks load, with their sizes and when each last changed. Open one to see its rows, or query them
    all.
    """

    topics = ("data",)
    columns = (
        Column("Target"),
        Column("Pattern"),
        Column("Rows", right=True),
        Column("Changed"),
        Column("Loaded by", flex=True),
        Column("Key", optional=True),
        Column("Columns", right=True, optional=True),
    )
    noun = "target"
    empty_text = "Nothing is loaded yet. On the Tasks screen (1), m puts a task in production mode and r runs it."

    async def fetch(self, window: Window) -> Page[Target]:
        targets = await self.host.call(r.ListTargets())
        return page_of(targets, window, lambda target: " ".join([target.name, target.pattern, *target.tasks]))

    def key(self, item: Target) -> Hashable:
        return item.name

    def cells(self, item: Target) -> Sequence[Cell]:
        tasks, key = Ink(", ".join(item.tasks), "muted"), Ink(", ".join(item.key), "muted")
        return [
            item.name,
            item.pattern,
            cells.number(item.rows),
            cells.when(item.loaded_at),
            tasks,
            key,
            cells.number(item.columns),
        ]

    @action("enter", "Rows", nothing_chosen)
    async def open_target(self) -> None:
        """Show the target's rows."""
        await self.host.open(SinglePage(TargetRowsPane(self.item), f"{self.item.name} · {self.item.pattern}"))

    @action("s", "SQL")
    async def ask_query(self) -> None:
        """Run a read-only query."""
        name = self.grid.item.name if self.grid.item else "etl.runs"
        quoted = name if name.replace(".", "").isidentifier() else f'"{name}"'
        sql = await self.host.ask(Prompt(_ASK_QUERY, f"SELECT * FROM {quoted}"))
        await self.host.open(SinglePage(QueryPane(sql), sql))
