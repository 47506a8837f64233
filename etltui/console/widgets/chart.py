"""Time series, drawn in Braille dots: two across and four down in each cell."""

import itertools
import math
from dataclasses import dataclass
from datetime import datetime, timedelta

from etltui.console.widgets.canvas import Canvas, Ink, Line, fit, inks
from etltui.model.catalog import Point

_DOTS = ((0x01, 0x02, 0x04, 0x40), (0x08, 0x10, 0x20, 0x80))
_AXIS = 7


@dataclass(frozen=True)
class Plot:
    label: str
    points: list[Point]


def short_number(value: float) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 0.9995 * size <= abs(value) < 999.5 * size:
            return f"{value / size:.3g}{suffix}"
    return f"{value:.3g}" if not value or 0.01 <= abs(value) < 1e3 else f"{value:.0e}"


def round_bounds(low: float, high: float) -> tuple[float, float]:
    """From zero, where that wastes no more than half the height."""
    low = 0 if 0 <= low <= high / 2 or low == high > 0 else low
    if not 1e-300 < high - low < 1e300:
        return (low, low + max(abs(low), 1)) if high - low < 1 else (max(low, -1e300), min(high, 1e300))
    step = 10 ** math.floor(math.log10(high - low)) / 5
    return math.floor(low / step) * step, math.ceil(high / step) * step


class Chart(Canvas):
    DEFAULT_CSS = "Chart { height: 1fr; }"

    def __init__(self) -> None:
        super().__init__()
        self.plots: list[Plot] = []
        self.span: tuple[datetime, datetime] | None = None
        self.empty_text = ""

    @property
    def resolution(self) -> int:
        """How many points fill its width."""
        return 2 * max((self.size.width or self.app.size.width) - _AXIS - 2, 10)

    def show(self, plots: list[Plot], span: tuple[datetime, datetime] | None = None) -> None:
        self.plots, self.span = plots, span
        self.draw()

    def paint(self, width: int) -> list[Line]:
        points = [point for plot in self.plots for point in plot.points]
        legend = [ink for n, plot in enumerate(self.plots) for ink in (Ink("  ━ ", f"series{n % 4}"), Ink(plot.label))]
        columns, rows = width - _AXIS - 2, self.size.height - 1 - (len(self.plots) > 1)
        if not points or not self.span:
            return [[], [Ink(f"   {'No samples in this time' if self.plots else self.empty_text}", "muted")]]
        if rows < 2 or columns < 10:
            return []
        low, high = round_bounds(min(point.low for point in points), max(point.high for point in points))
        cells = self._dots(columns, rows, low, high)
        lines = [[Ink(" " * (_AXIS - 1)), *inks(legend)]] * (len(self.plots) > 1)
        for y in range(rows):
            ticked = y in (0, rows - 1) or (y % 4 == 0 and y < rows - 2)
            label = short_number(high - (high - low) * y / (rows - 1)) if ticked else ""
            dots = [
                Ink(chr(0x2800 + cells[x, y][0]), f"series{cells[x, y][1] % 4}") if (x, y) in cells else Ink(" ")
                for x in range(columns)
            ]
            lines.append([*fit([Ink(label, "muted")], _AXIS, right=True), Ink("┤" if ticked else "│", "muted"), *dots])
        return [*lines, self._time_axis(columns)]

    def _dots(self, columns: int, rows: int, low: float, high: float) -> dict[tuple[int, int], tuple[int, int]]:
        """By cell, its dots and the series that colours it. Neighbours are joined, and a gap in time stays a gap."""
        assert self.span
        start, seconds = self.span[0], max((self.span[1] - self.span[0]).total_seconds(), 1)
        cells: dict[tuple[int, int], tuple[int, int]] = {}

        def height(value: float) -> int:
            return round(min(max((high - value) / (high - low), 0), 1) * (4 * rows - 1))

        def stroke(x: int, ends: list[int], series: int) -> None:
            for y in range(min(ends), max(ends) + 1):
                cells[x // 2, y // 4] = (cells.get((x // 2, y // 4), (0, 0))[0] | _DOTS[x % 2][y % 4], series)

        for series, plot in reversed(list(enumerate(self.plots))):
            xs = [round((point.time - start).total_seconds() / seconds * (2 * columns - 1)) for point in plot.points]
            gaps = sorted(b - a for a, b in itertools.pairwise(xs))
            longest_join = 3 * max(gaps[len(gaps) // 2], 1) if gaps else 0
            last: tuple[int, int] | None = None
            for x, point in zip(xs, plot.points, strict=True):
                top, bottom = height(point.high), height(point.low)
                ends = [top, bottom]
                if last and x - last[0] <= longest_join:
                    (x0, y0), y = last, last[1]
                    goal = min(max(y0, top), bottom)
                    for between in range(x0 + 1, x):
                        stroke(between, [y, y := round(y0 + (goal - y0) * (between - x0) / (x - x0))], series)
                    ends.append(y)
                stroke(x, ends, series)
                last = (x, (top + bottom) // 2)
        return cells

    def _time_axis(self, columns: int) -> Line:
        assert self.span
        start, end = self.span
        pattern = "%Y-%m-%d" if end - start > timedelta(days=20) else "%m-%d %H:%M"
        ticks = max(columns // 24, 1)
        text = ""
        for n in range(ticks + 1):
            time = (start + (end - start) * n / ticks).astimezone()
            label = time.strftime(pattern if n or "%Y" in pattern else f"%Y-{pattern}")
            text = text.ljust(max(min(columns * n // ticks - len(label) // 2, columns - len(label)), 0)) + label
        return [Ink(" " * (_AXIS + 1) + text, "muted")]
