"""A page fills the space between the header and the footer. Pages stack, and Esc goes back."""

from collections.abc import Callable, Mapping

from textual import events
from textual.app import ComposeResult

from etltui.console.actions import action
from etltui.console.widgets.canvas import Canvas, Ink, Line, rule, width_of
from etltui.console.widgets.pane import Pane
from etltui.model import wire


class Page(Pane):
    """Its docstring is what `?` says of it."""

    def panes(self) -> list[Pane]:
        """Those in view, with the one that has the keyboard first."""
        return []

    def appear(self) -> None:
        """Hidden pages hear nothing, so one that comes into view loads afresh."""
        for pane in (self, *self.panes()):
            pane.reload()

    async def rewind(self) -> None:
        """Back to how it opens."""

    def tell(self, event: wire.Event) -> None:
        for pane in (self, *self.panes()):
            pane.hear(event)


class SinglePage(Page):
    def __init__(self, pane: Pane, title: str = "") -> None:
        super().__init__()
        self.pane = pane
        self.title = title

    def compose(self) -> ComposeResult:
        if self.title:
            yield Canvas(lambda width: [rule(Ink(self.title, "title"), "", width)])
        yield self.pane

    def panes(self) -> list[Pane]:
        return [self.pane]


class TabbedPage(Page):
    """A summary over one of several panes, each made when it is first shown."""

    def __init__(self, tabs: Mapping[str, Callable[[], Pane]], first: str | None = None) -> None:
        super().__init__()
        self.tabs = tabs
        self.tab = first or next(iter(tabs))
        self._made = {self.tab: tabs[self.tab]()}
        self._bar = Canvas(self._paint_bar)

    def summary(self, width: int) -> list[Line]:
        return []

    def badge(self, tab: str) -> str:
        return ""

    def compose(self) -> ComposeResult:
        yield Canvas(self.summary)
        yield self._bar
        yield self._made[self.tab]

    def panes(self) -> list[Pane]:
        return [self._made[self.tab]]

    def unsaved(self) -> str | None:
        return next(filter(None, (pane.unsaved() for pane in self._made.values())), None)

    def _labels(self) -> dict[str, str]:
        return {tab: f" {tab} {self.badge(tab)}".rstrip() + " " for tab in self.tabs}

    def _paint_bar(self, width: int) -> list[Line]:
        labels = [Ink(label, "selected" if tab == self.tab else "") for tab, label in self._labels().items()]
        return [rule(labels, Ink("Tab" * (width_of(labels) + 10 < width), "muted"), width)]

    async def show_tab(self, tab: str) -> None:
        self._made[self.tab].display = False
        self.tab = tab
        if tab not in self._made:
            self._made[tab] = self.tabs[tab]()
            await self.mount(self._made[tab])
        self._made[tab].display = True
        self._made[tab].reload()
        self.draw()

    async def rewind(self) -> None:
        await self.show_tab(next(iter(self.tabs)))

    async def _turn(self, step: int) -> None:
        names = list(self.tabs)
        await self.show_tab(names[(names.index(self.tab) + step) % len(names)])

    async def on_click(self, event: events.Click) -> None:
        x = event.x - 2
        for tab, label in self._labels().items() if event.widget is self._bar else ():
            if 0 <= x < len(label):
                await self.show_tab(tab)
            x -= len(label)

    @action("tab", "Next tab", footer=0)
    async def next_tab(self) -> None:
        """Show the next tab."""
        await self._turn(1)

    @action("shift+tab", "Previous tab", footer=0)
    async def previous_tab(self) -> None:
        """Show the previous tab."""
        await self._turn(-1)
