"""The questions that the console asks: yes or no, a line of text, and one of a list."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Input

from etltui.console.widgets.canvas import Canvas, Cell, Ink, Line, host_of, wrap
from etltui.console.widgets.grid import Column, Grid
from etltui.console.widgets.scroller import Scroller
from etltui.model.catalog import Effect
from etltui.model.errors import EtlError
from etltui.model.tables import Page, Window
from etltui.model.text import printable, tally

T = TypeVar("T")


class Dialog(ModalScreen[T | None]):
    """Gives None when cancelled."""

    DEFAULT_CSS = """
    Dialog { align: center middle; background: transparent; }
    Dialog > Vertical {
        width: 72; max-width: 100%; height: auto; max-height: 100%;
        border: round $primary; background: $background; padding: 0 1;
    }
    Dialog.large > Vertical { width: 110; max-width: 96%; height: 32; max-height: 92%; }
    Dialog Input, Dialog Input:focus { background: $panel; margin: 0 0 1 0; background-tint: transparent; }
    """

    def __init__(self, heading: str, hint: str) -> None:
        super().__init__()
        self.heading = heading
        self.hint = hint

    def body(self) -> list[Widget]:
        return []

    def compose(self) -> ComposeResult:
        with Vertical():
            yield Canvas(lambda width: [*([Ink(line, "title")] for line in wrap(self.heading, width)[:3]), []])
            yield from self.body()
            if self.hint:
                yield Canvas(lambda width: [[Ink(self.hint, "muted")]])

    def press(self, key: str) -> bool:
        """Takes a key before any input field does."""
        if key == "escape":
            self.dismiss(None)
        return key == "escape"


def field(value: str = "", placeholder: str = "") -> Input:
    made = Input(printable(value), placeholder, compact=True, restrict=r"[^\x00-\x1f\x7f-\x9f]*")
    made.cursor_blink = False
    return made


def effect_lines(effect: Effect, width: int) -> list[Line]:
    counts = [[Ink(f"  {line}")] for line in tally(effect.counts)]
    final = "This cannot be undone."
    notes = [[Ink(line, "error" if note == final else "")] for note in effect.notes for line in wrap(note, width)]
    return [*counts, *[[]] * bool(counts), *notes, *[[]] * bool(notes)]


class Confirm(Dialog[bool]):
    """Shows an effect in counts. Cancel is the default; what cannot be undone needs its name typed."""

    def __init__(self, effect: Effect, verb: str, refusal: str = "Cancel") -> None:
        hint = "Enter goes ahead once the name is typed · Esc cancels" if effect.confirm_name else ""
        super().__init__(effect.summary, hint)
        self.effect = effect
        self._labels = [f" {refusal} (n) ", f" {verb} (y) "]
        self._agreeing = False
        self._buttons = Canvas(self._paint_buttons)

    def body(self) -> list[Widget]:
        counts = Canvas(lambda width: effect_lines(self.effect, width))
        if name := self.effect.confirm_name:
            return [counts, Canvas(lambda width: [[Ink("Type "), Ink(name, "bold"), Ink(" to go ahead:")]]), field()]
        return [counts, self._buttons]

    def _paint_buttons(self, width: int) -> list[Line]:
        no, yes = (Ink(label, "selected" if self._agreeing == n else "") for n, label in enumerate(self._labels))
        return [[no, Ink("  "), yes]]

    def press(self, key: str) -> bool:
        if self.effect.confirm_name:
            return super().press(key)
        if key in ("tab", "shift+tab", "left", "right"):
            self._agreeing = not self._agreeing
            self._buttons.draw()
        elif key in ("y", "n", "enter", "escape"):
            self.dismiss(key == "y" or (key == "enter" and self._agreeing) or None)
        return True

    def on_click(self, event: events.Click) -> None:
        if event.widget is self._buttons and event.x < len("".join(self._labels)) + 2:
            self.press("y" if event.x >= len(self._labels[0]) + 2 else "n")

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if event.value.strip() == self.effect.confirm_name and self.is_current:
            self.dismiss(True)


class Prompt(Dialog[str]):
    def __init__(self, heading: str, value: str = "", *, keep: bool = False) -> None:
        """Typing replaces `value`, or with `keep` adds to it."""
        super().__init__(heading, "Enter accepts · Esc cancels")
        self._field = field(value)
        self._field.select_on_focus = not keep

    def body(self) -> list[Widget]:
        return [self._field]

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_current:
            self.dismiss(event.value.strip() or None)


class Picker(Dialog[T]):
    """Typing narrows the list."""

    def __init__(
        self,
        heading: str,
        columns: Sequence[Column],
        fetch: Callable[[Window], Awaitable[Page[T]]],
        cells: Callable[[T], Sequence[Cell]],
        *,
        rows: int | None = None,
        search: str = "",
        empty_text: str = "",
    ) -> None:
        """With `rows`, the dialog is only as tall as that."""
        super().__init__(heading, "Type to search · ↑↓ move · Enter picks · Esc cancels")
        self.grid: Grid[T] = Grid(columns, fetch, cells, repr)
        self.grid.empty_text = empty_text
        self.grid.moved = lambda: self._reload(afresh=False)
        self.grid.chosen = self._pick
        self._field = field(search)
        self.grid.set_filter(search)
        self.set_class(rows is None, "large")
        if rows:
            self.grid.styles.height = max(rows, 2) + 1

    def body(self) -> list[Widget]:
        return [self._field, self.grid]

    def on_mount(self) -> None:
        self._reload(afresh=True)

    def _reload(self, *, afresh: bool) -> None:
        if afresh or not self.grid.complete:
            host_of(self).spawn(self.grid.load(afresh=afresh, follow=False))

    def on_input_changed(self, event: Input.Changed) -> None:
        self.grid.set_filter(event.value)
        self._reload(afresh=True)

    async def on_input_submitted(self) -> None:
        # Enter may have come faster than the answer to the last letter.
        if not self.grid.cursor:
            try:
                await self.grid.load(afresh=True, follow=False)
            except EtlError:
                return
        self._pick()

    def _pick(self) -> None:
        if self.grid.item is not None and self.is_current:
            self.dismiss(self.grid.item)

    def press(self, key: str) -> bool:
        return (key in ("up", "down", "pageup", "pagedown") and self.grid.navigate(key)) or super().press(key)


class Reader(Dialog[bool]):
    """Text to read and scroll."""

    def __init__(self, heading: str, paint: Callable[[int], list[Line]]) -> None:
        super().__init__(heading, "↑↓ scroll · Esc closes")
        self.add_class("large")
        self._text = Scroller(paint)

    def body(self) -> list[Widget]:
        return [self._text]

    def press(self, key: str) -> bool:
        return self._text.navigate(key) or super().press("escape" if key in ("q", "?", "enter") else key)
