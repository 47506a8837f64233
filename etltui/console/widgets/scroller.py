"""Text that may be taller than its place."""

from collections.abc import Callable

from textual.app import ComposeResult

from etltui.console.widgets.canvas import Canvas, Ink, Line
from etltui.console.widgets.grid import step_for
from etltui.console.widgets.pane import Pane


class Scroller(Canvas):
    DEFAULT_CSS = "Scroller { height: 1fr; }"

    def __init__(self, text: Callable[[int], list[Line]]) -> None:
        super().__init__()
        self._text = text
        self._top = 0

    def paint(self, width: int) -> list[Line]:
        lines, height = self._text(width), self.size.height
        self._top = max(min(self._top, len(lines) - height), 0)
        shown = lines[self._top : self._top + height]
        if (below := len(lines) - self._top - height) > 0 and shown:
            shown[-1] = [Ink(f" ↓ {below + 1} more lines", "muted")]
        return shown

    def navigate(self, key: str) -> bool:
        step = step_for(key, self.size.height - 1, 10**9)
        if step is not None:
            self._top += step
            self.draw()
        return step is not None

    def on_mouse_scroll_down(self) -> None:
        self.navigate("down")

    def on_mouse_scroll_up(self) -> None:
        self.navigate("up")


class TextPane(Pane):
    """A pane that is one text to scroll."""

    def __init__(self) -> None:
        super().__init__()
        self._text = Scroller(self.lines)

    def lines(self, width: int) -> list[Line]:
        raise NotImplementedError

    def compose(self) -> ComposeResult:
        yield self._text

    def navigate(self, key: str) -> bool:
        return self._text.navigate(key)
