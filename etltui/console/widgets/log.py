"""A run's log, live."""

from textual.app import ComposeResult

from etltui.console.actions import action
from etltui.console.widgets.canvas import Canvas, Ink, Line, inks, rule, wrap
from etltui.console.widgets.grid import step_for
from etltui.console.widgets.pane import Pane
from etltui.model import wire
from etltui.model.requests import ReadLog
from etltui.model.runs import LogLine, Run
from etltui.model.text import printable

_LEVELS = (10, 5, 3, 1)


def _no_log(pane: "LogPane") -> str | None:
    return None if pane.run else "There is no log yet"


def _role(line: LogLine) -> str:
    if line.level == 1:
        return "bold " + {"OK": "ok", "WA": "warning"}.get(line.text[:2], "error")
    return {2: "error", 3: "warning"}.get(line.level, "muted" if line.level > 6 else "")


class LogPane(Pane):
    DEFAULT_CSS = "LogPane > .lines { height: 1fr; }"
    topics = ("tasks",)

    def __init__(self, run: Run | None = None) -> None:
        super().__init__()
        self.run = run
        self.titled = run is None
        # Shown in place of a log.
        self.notice = Ink("")
        self.lines: list[LogLine] = []
        self.level = 10
        self.following = True
        self.wrapping = True
        self._top = 0
        self._view = Canvas(self._paint_lines, classes="lines")

    def compose(self) -> ComposeResult:
        parts = [Canvas(self._paint_rule), self._view]
        yield from parts if self.titled else reversed(parts)

    def show(self, run: Run | None, notice: Ink) -> None:
        changed = (run and run.run) != (self.run and self.run.run)
        self.run, self.notice = run, notice
        if changed:
            self.lines, self.following = [], True
            self.reload()
        else:
            self.draw()

    async def load(self, what: set[str]) -> None:
        if run := self.run:
            lines = await self.host.call(ReadLog(run.run))
            if self.run and self.run.run == run.run and len(lines) > len(self.lines):
                self.lines = lines

    def hear(self, event: wire.Event) -> None:
        if isinstance(event, wire.Logged) and self.run and event.run == self.run.run:
            if event.start > len(self.lines):
                self.reload()
            else:
                self.lines[event.start : event.start + len(event.lines)] = event.lines
                self.draw()
        else:
            super().hear(event)

    def _shown(self) -> list[LogLine]:
        words = self.filter.lower().split()
        return [
            x
            for x in self.lines
            if x.level <= self.level and all(word in f"{x.step} {x.text}".lower() for word in words)
        ]

    def _rows(self, line: LogLine, width: int) -> list[Line]:
        start = f" {line.time.astimezone():%H:%M:%S} {line.step:<8} "
        parts = wrap(line.text, width - len(start)) if self.wrapping else [line.text]
        return [
            [Ink(" " * len(start) if n else start, "muted"), Ink(part, _role(line))] for n, part in enumerate(parts)
        ]

    def _paint_lines(self, width: int) -> list[Line]:
        if not self.run:
            return [[Ink(f" {part}", self.notice.role)] for part in wrap(self.notice.text, width - 2)]
        shown, height = self._shown(), self._view.size.height
        tail: list[Line] = []
        last_top = len(shown)
        while last_top and len(tail) < height:
            last_top -= 1
            tail[:0] = self._rows(shown[last_top], width)
        if self.following or self._top > last_top:
            self._top = last_top + (len(tail) > height)
            return tail[-height:]
        return [row for line in shown[self._top : self._top + height] for row in self._rows(line, width)][:height]

    def _paint_rule(self, width: int) -> list[Line]:
        run = self.run
        title = f"{run.task} · run {run.run}{' · simulation' * run.simulated}" if run else "log"
        left = [Ink(title, "title" if self.active else "bold"), Ink("  ")] * self.titled + self.filter_inks()
        state = (
            [f"level {min(self.level, run.log_level)}", *["follow"] * self.following, *["wrap"] * self.wrapping]
            if run
            else []
        )
        return [
            rule(
                left[:-1] if self.titled and not self.filter_inks() else inks(left),
                Ink(" · ".join(state), "muted"),
                width,
            )
        ]

    def navigate(self, key: str) -> bool:
        step = step_for(key, self._view.size.height, len(self.lines))
        if step is not None:
            self._scroll(step)
        return step is not None

    def _scroll(self, step: int) -> None:
        self._top = max(self._top + step, 0)
        self.following = step > 0 and (self.following or self._top >= len(self._shown()) - 1)
        self.draw()

    def on_mouse_scroll_down(self) -> None:
        self._scroll(3)

    def on_mouse_scroll_up(self) -> None:
        self._scroll(-3)

    @action("/", "Filter", _no_log, footer=3)
    def filter_log(self) -> None:
        """Show only the log lines that have the words you type."""
        self.typing = True

    @action("f", "Follow", _no_log, footer=3)
    def follow_log(self) -> None:
        """Keep the newest line in view, or stop doing so."""
        self.following = not self.following

    @action("l", "Level", _no_log, footer=3)
    def log_level(self) -> None:
        """Show fewer lines of the log: up to level 5, 3 or 1, then all again."""
        assert self.run
        self.level = next((level for level in _LEVELS if level < min(self.level, self.run.log_level)), _LEVELS[0])

    @action("w", "Wrap", _no_log, footer=3)
    def wrap_log(self) -> None:
        """Wrap long log lines, or cut them."""
        self.wrapping = not self.wrapping

    @action("W", "Save", _no_log, footer=3)
    async def save_log(self) -> None:
        """Save the log, as filtered, to a file."""
        assert self.run
        await self.host.save(
            f"{self.run.task}_{self.run.run}.log", "".join(f"{printable(line)}\n" for line in self._shown())
        )
