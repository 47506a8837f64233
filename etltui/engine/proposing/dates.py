"""Finds the columns that hold dates and times, and the format that they need, if any."""

import re

from etltui.engine.proposing.cells import Cells, Profile
from etltui.engine.proposing.sample import named
from etltui.model.task import Column
from etltui.model.text import count
from etltui.model.wizard import Choice
from etltui.sources import spellings
from etltui.sources.spellings import Habits

# A type as an answer spells it, or None for a question; the reason or the question; and other choices.
Finding = tuple[str | None, str, list[Choice]]

TIME_NAMES = r"(.* )?(time|timestamp|datetime|ts|date|day|epoch|clock|at|on|created|updated|modified)( (ms|utc))?"
_SHORT_DATE = re.compile(r"\d\d?([/.-])\d\d?\1(\d{4}|\d\d)(?!\d)(.*)")


def judge(cells: Cells, profiles: dict[str, Profile], strays: float) -> dict[str, Finding]:
    """Up to the share `strays` of a column's values may be no time at all."""
    found: dict[str, Finding] = {}
    likely = {name: p for name, p in profiles.items() if p.mostly("timelike")}
    for name, p in list(likely.items()):
        if p.all("digits"):
            if not named(name, TIME_NAMES) or p.shortest != p.longest or p.longest != 8:
                del likely[name]
            if named(name, TIME_NAMES) and (
                unit := {(10, 10): "epoch", (13, 13): "epoch_ms"}.get((p.shortest, p.longest))
            ):
                found[name] = (f"timestamp {unit}", "Unix times", [])
        elif p.mostly("numberlike") and not _SHORT_DATE.fullmatch(p.example) and p.example.count(".") < 2:
            del likely[name]
        elif (short := _SHORT_DATE.fullmatch(p.example)) and (finding := _with_format(cells, name, p, short, strays)):
            found[name] = finding
            del likely[name]
    # Any order will do to tell whether a value is a date. Whether the order is known is asked next.
    misfits = cells.misfits(likely, Column("TIMESTAMP"), Habits(day_first="true"))
    times = [name for name, p in likely.items() if misfits[name].rows <= strays * p.rows]
    clocks = cells.with_clue(times, "contains(v, ':')::VARCHAR", "true")
    clues = {clue: cells.with_clue(times, spellings.date_clue("v"), clue) for clue in "?dm"}
    for name in times:
        bad = misfits[name]
        if name in clues["?"] and (name in clues["d"]) == (name in clues["m"]):
            found[name] = ("text", f"'{clues['?'][name].example}' reads two ways, and no one format fits the rest", [])
        else:
            why = f"rejects {count(bad.rows, 'row')}, such as '{bad.example}'" if bad.rows else ""
            found[name] = ("timestamp" if name in clocks else "date", why, [])
    return found


def _with_format(cells: Cells, name: str, p: Profile, short: re.Match[str], strays: float) -> Finding | None:
    """The order is written down even where these rows prove it, since the next file may hold only 03/04."""
    gap, year, rest = short[1], "%Y" if len(short[2]) == 4 else "%y", short[3]
    if gap == "." and (year == "%Y" or not named(name, TIME_NAMES)):
        # Loads read 02.01.2026 as it is meant; and 1.2.10 is more likely a version.
        return None
    kind = "timestamp" if rest else "date"
    clock = _clock(rest)
    orders = {"day first": f"%d{gap}%m{gap}{year}{clock}", "month first": f"%m{gap}%d{gap}{year}{clock}"}
    if year == "%y":
        orders["year first"] = f"%y{gap}%m{gap}%d{clock}"
    bad = {o: cells.misfits([name], Column(kind.upper(), form), Habits())[name].rows for o, form in orders.items()}
    if min(bad.values()) > strays * p.rows:
        return None
    choices = [Choice(f"{kind} {form}", order) for order, form in orders.items() if bad[order] == min(bad.values())]
    if len(choices) > 1:
        return None, f"'{name}' holds dates such as '{p.example}'. In which order are they?", choices
    rejects = f"; rejects {count(fewest, 'row')}" if (fewest := min(bad.values())) else ""
    return choices[0].value, choices[0].remark + rejects, choices


def _clock(text: str) -> str:
    """The format of what follows a date."""
    found = re.fullmatch(r"(?i)([ T,]+)\d+:\d+(:\d+)?(\.\d+)?( ?[ap]m)?( ?[+-][\d:]+)?( ?Z| UTC| GMT)?", text)
    if not found:
        return ""
    gap, seconds, fraction, half, offset, utc = found.groups("")
    clock = ("%I" if half else "%H") + ":%M" + ":%S" * bool(seconds) + ".%f" * bool(fraction)
    return gap + clock + re.sub(r"\S+", "%p", half) + re.sub(r"\S+", "%z", offset) + utc
