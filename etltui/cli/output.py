"""Everything that the command line prints. Outside text passes through `printable` here."""

import re
import sys
from collections.abc import Iterable, Sequence

import msgspec

from etltui.model.catalog import Effect
from etltui.model.runs import LogLine
from etltui.model.text import printable, tally

# JSON may hold these raw, and a terminal would obey them.
_RAW_CONTROL = re.compile("[\x7f-\x9f]")


def say(text: object = "", *, end: str = "\n", aside: bool = False) -> None:
    """`aside` is for what is no part of the answer, and goes to standard error."""
    print(printable(text), end=end, file=sys.stderr if aside else sys.stdout, flush=aside)


def exact() -> None:
    """For output that programs read: UTF-8, whatever the locale."""
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]


def json(value: object) -> None:
    exact()
    print(_RAW_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", msgspec.json.encode(value).decode()))


def table(heads: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "", right: Sequence[bool] = ()) -> None:
    """Whole numbers line up on the right, unless `right` says which columns do."""
    from rich.cells import cell_len

    rows = list(rows)
    if not rows and empty:
        say(empty)
        return
    right = right or [any(type(row[n]) is int for row in rows[:50]) for n in range(len(heads))]
    lines = [["" if cell is None else printable(cell) for cell in row] for row in [heads, *rows]]
    widths = [max(cell_len(line[n]) for line in lines) for n in range(len(heads))]
    for line in lines:
        gaps = [" " * (width - cell_len(cell)) for cell, width in zip(line, widths, strict=True)]
        cells = [gap + cell if flush else cell + gap for cell, gap, flush in zip(line, gaps, right, strict=True)]
        print("  ".join(cells).rstrip())


def facts(pairs: dict[str, object]) -> None:
    """Leaves out those with no value."""
    width = max(map(len, pairs))
    for label, value in pairs.items():
        if value:
            say(f"{label:<{width}}  {value}")


def log_line(line: LogLine) -> None:
    say(line)
    sys.stdout.flush()


def effect(what: Effect, *, aside: bool = False, brief: bool = False) -> None:
    if not brief:
        say(what.summary, aside=aside)
        for line in tally(what.counts):
            say(f"  {line}", aside=aside)
        for note in what.notes:
            say(note, aside=aside)
    if what.change:
        say(f"Done, as change {what.change}." + f" To take it back: etltui undo change {what.change}" * what.undoable)
