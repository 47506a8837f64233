"""A part of a page, with its own data and actions; and the kind that is a list."""

import asyncio
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from textual.app import ComposeResult
from textual.widget import Widget

from etltui.console.actions import action
from etltui.console.widgets.canvas import Canvas, Cell, Ink, Line, host_of, inks, labelled, rule, width_of
from etltui.console.widgets.grid import Column, Grid
from etltui.model import wire
from etltui.model.errors import EtlError
from etltui.model.tables import Page, Window
from etltui.model.text import count

if TYPE_CHECKING:
    from etltui.console.host import Host

T = TypeVar("T")


class Pane(Widget):
    DEFAULT_CSS = "Pane { height: 1fr; layout: vertical; }"

    # It loads again when one of these changes.
    topics: tuple[wire.Topic, ...] = ()

    def __init__(self) -> None:
        super().__init__()
        self.filter = ""
        self.typing = False
        self.active = True
        self._loading: asyncio.Task[None] | None = None
        self._wanted: set[str] = set()

    @property
    def host(self) -> "Host":
        return host_of(self)

    @property
    def busy(self) -> bool:
        return bool(self._loading and not self._loading.done())

    async def load(self, what: set[str]) -> None:
        """Fetches what it shows. `what` has "all", or names of the pane's own choosing for less."""

    def reload(self, what: str = "all") -> None:
        """Requests that come during a load are served by one more load, however many they are."""
        self._wanted.add(what)
        if not self.busy:
            self._loading = self.host.spawn(self._load_wanted())

    async def _load_wanted(self) -> None:
        while self._wanted and self.is_attached:
            what, self._wanted = self._wanted, set()
            try:
                await self.load(what)
            except EtlError as error:
                self.failed(error)
            if self.is_attached:
                self.draw()

    def failed(self, error: EtlError) -> None:
        self.host.complain(error)

    def hear(self, event: wire.Event) -> None:
        if isinstance(event, wire.Changed) and event.topic in self.topics:
            self.reload()

    def draw(self) -> None:
        for canvas in self.query(Canvas):
            canvas.draw()
        self.host.draw_frame()

    @property
    def ready(self) -> bool:
        """It shows enough for a key that moves about in it to mean something."""
        return True

    def navigate(self, key: str) -> bool:
        """Takes a key that moves about in it."""
        return False

    def unsaved(self) -> str | None:
        """What would be lost with it, and what to do about that."""
        return None

    def retreat(self) -> bool:
        """Esc: drops the filter. False if there was nothing to drop."""
        if had := bool(self.filter or self.typing):
            self.typing = False
            self.set_filter("")
        return had

    def set_filter(self, text: str) -> None:
        self.filter = text

    def filter_inks(self) -> Line:
        return [Ink(f"/{self.filter}", "title"), Ink(" " if self.typing else "", "selected")] * bool(
            self.filter or self.typing
        )

    def type_key(self, key: str, character: str | None) -> None:
        if key == "escape":
            self.retreat()
        elif key == "enter":
            self.typing = False
        elif key in ("backspace", "ctrl+u"):
            self.set_filter(self.filter[:-1] if key == "backspace" else "")
        elif character and character.isprintable():
            self.set_filter(self.filter + character)
        else:
            self.navigate(key)
        self.draw()


def nothing_chosen(pane: "ListPane[Any]") -> str | None:
    return "The list is empty" if pane.grid.item is None else None


class ListPane(Pane, Generic[T]):
    """A list is its columns, a request, and a function from an item to its cells."""

    columns: Sequence[Column] = ()
    noun = "row"
    empty_text = ""
    detail_lines = 0

    def __init__(self) -> None:
        super().__init__()
        self.grid: Grid[T] = Grid(self.columns, self.fetch, self.cells, self.key)
        self.grid.empty_text = self.empty_text
        self.grid.moved = self._moved
        self.grid.chosen = lambda: self.host.spawn(self.host.press("enter"))

    async def fetch(self, window: Window) -> Page[T]:
        raise NotImplementedError

    def cells(self, item: T) -> Sequence[Cell]:
        raise NotImplementedError

    def key(self, item: T) -> Hashable:
        """What makes it the same item after a reload."""
        return repr(item)

    async def pointed_at(self, item: T | None) -> None:
        """The cursor is on another item, or the list was loaded again."""

    def remark(self) -> Cell:
        """Shown in the rule under the list."""
        return ""

    def compose(self) -> ComposeResult:
        yield self.grid
        yield Canvas(self.paint_rule)
        yield Canvas(self._paint_detail)

    def detail(self, item: T) -> list[tuple[str, str | Ink]]:
        """Labelled texts that its row may have cut, shown in the `detail_lines` under the list."""
        return []

    def _paint_detail(self, width: int) -> list[Line]:
        item = self.grid.item
        facts = [] if item is None else [(label, text) for label, text in self.detail(item) if inks(text)[0].text]
        lines = labelled(facts, width, max(self.detail_lines - len(facts) + 1, 1))
        return (lines + [[]] * self.detail_lines)[: self.detail_lines * (item is not None)]

    def paint_rule(self, width: int) -> list[Line]:
        typed, remark = self.filter_inks(), inks(self.remark())
        left = [*typed, Ink("  " if typed and width_of(remark) else ""), *remark]
        return [rule(left, Ink(self.position(), "muted"), width)]

    def position(self) -> str:
        grid = self.grid
        marked = f"{len(grid.marked):,} marked · " * bool(grid.marked)
        return f"{marked}{grid.cursor + 1:,} of {count(grid.total, self.noun)}" if grid.total else ""

    async def load(self, what: set[str]) -> None:
        if "all" in what or "filter" in what:
            await self.grid.load(afresh=True, follow="filter" not in what)
        if not self.grid.complete:
            await self.grid.load(afresh=False)
        self.draw()
        await self.pointed_at(self.grid.item)

    def failed(self, error: EtlError) -> None:
        if self.grid.total:
            super().failed(error)
        else:
            self.grid.total, self.grid.empty_text = 0, str(error)

    def _moved(self) -> None:
        self.draw()
        self.reload("cursor")

    def draw(self) -> None:
        self.grid.active = self.active
        super().draw()

    @property
    def ready(self) -> bool:
        return self.grid.complete or not self.busy

    def navigate(self, key: str) -> bool:
        return self.grid.navigate(key)

    def set_filter(self, text: str) -> None:
        self.filter = text
        self.grid.set_filter(text)
        self.reload("filter")

    def retreat(self) -> bool:
        if self.grid.marked and not self.typing:
            self.grid.marked.clear()
            return True
        return super().retreat()

    @property
    def item(self) -> T:
        """For actions that `nothing_chosen` guards."""
        assert self.grid.item is not None
        return self.grid.item

    @property
    def chosen(self) -> list[T]:
        """The marked items, or else the one under the cursor."""
        return list(self.grid.marked.values()) or [self.item]

    @action("/", "Filter", footer=3)
    def filter_list(self) -> None:
        """Show only the rows that have the words you type."""
        self.typing = True

    def plain(self, item: T) -> list[str]:
        return ["".join(text for text, _ in inks(cell)).strip() for cell in self.cells(item)]

    @action("y", "Copy", nothing_chosen, footer=0)
    def copy_rows(self) -> None:
        """Copy the row, or the marked rows, to the clipboard of your terminal."""
        self.app.copy_to_clipboard("\n".join("\t".join(self.plain(item)) for item in self.chosen))
        self.host.say(
            f"Sent {count(len(self.chosen), 'row')} to the clipboard. If your terminal ignores that, E saves a file."
        )

    @action("E", "Export", nothing_chosen, footer=0)
    async def export_list(self) -> None:
        """Save the whole list, as filtered, to a CSV file."""
        items = (await self.fetch(Window(filter=self.filter))).items
        await self.host.save_csv(
            f"{self.noun.replace(' ', '_')}_list.csv", [[c.title for c in self.grid.columns], *map(self.plain, items)]
        )


class MarkablePane(ListPane[T]):
    @action("space", "Mark", nothing_chosen, footer=0)
    def mark(self) -> None:
        """Mark the row, so that the next action takes all the marked ones. Esc drops the marks."""
        self.grid.toggle_mark()
