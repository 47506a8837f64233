"""What files' names tell: the series that they belong to, and the entity and metric that they hold."""

import glob
import re

from etltui.engine.proposing.sample import named

# A date, perhaps with a time.
_DATE = r"(?:19|20)\d\d-?[01]\d(?:-?[0-3]\d(?:[T_-]?\d\d(?:[:-]?\d\d){0,2})?)?"
_EMPTY_WORDS = r"(metric|stat|sample|reading|export|report|log)s?|perf|data|usage"


def suffix(name: str) -> str:
    found = re.search(r"(?i)(\.[a-z]\w*)?\.[a-z]\w*(?<=\.gz)$|\.[a-z]\w*$", name)
    return found[0] if found else ""


def series(name: str) -> str:
    """A glob for a file and those that differ from it only in their date. With no date, the name itself."""
    undated, dates = re.subn(rf"(?<!\d){_DATE}(?!\d)", "[0-9]*", glob.escape(name))
    return undated if dates else name


def tell_entities(names: list[str]) -> bool:
    """Dates, and numbers as in `part-07`, tell only the pieces of one series apart."""
    piece = rf"(?i)({_DATE}|(.*[._ -])?(part|chunk|batch|file|page|day|week|month)[._ -]?\d+|.*\(\d+\)|\d+)"
    return not any(re.fullmatch(piece, stem) for stem in _frame(names)[2])


def name_pattern(names: list[str], *, with_metric: bool) -> str:
    """Matches every one of the names. Its groups are `entity` and, if it is wanted and they show one, `metric`."""
    before, after, stems = _frame(names)
    middle = "(?P<entity>.+?)"
    if with_metric:
        # A word with a digit tells one machine from the next; the words without say what was measured.
        code, plain = r"[^_]*\d[^_]*", r"\D+"
        if all(re.fullmatch(f"{plain}_{code}", stem) for stem in stems) and _is_code(stems, -1):
            middle = "(?P<metric>.+?)_(?P<entity>[^_]+?)"
        elif all(re.fullmatch(f"{code}_{plain}", stem) for stem in stems) and _is_code(stems, 0):
            middle = "(?P<entity>[^_]+)_(?P<metric>.+?)"
        elif 2 * sum(bool(re.fullmatch(f".+_.+_{code}", stem)) for stem in stems) > len(stems):
            # Not every name splits, so each entity keeps its whole name and no two of them become one.
            middle = f"(?P<entity>(?P<metric>.+?)(?:_{code}?)?)"
    return f"^{before}{middle}{after}$"


def _is_code(stems: list[str], position: int) -> bool:
    """A bare number, as in `rack_7`, is no name without its word."""
    return not all(stem.split("_")[position].isdigit() for stem in stems)


def _frame(names: list[str]) -> tuple[str, str, list[str]]:
    """Patterns for what stands before and after the telling part of each name, and those parts."""
    ends = sorted(set(map(suffix, names)))
    before, after = "", re.escape(ends[0]) if len(ends) == 1 else f"(?:{'|'.join(map(re.escape, ends))})"
    stems = [name.removesuffix(suffix(name)) or name for name in names]

    def cut(pattern: str) -> bool:
        shorter = [re.sub(pattern, "", stem) for stem in stems]
        if changed := shorter != stems and all(shorter):
            stems[:] = shorter
        return changed

    if any(re.fullmatch(_DATE, stem) for stem in stems):
        return before, after, stems
    if cut(rf"[._ -]{_DATE}$"):
        after = rf"(?:[._ -]{_DATE})?{after}"
    elif cut(rf"^{_DATE}[._ -]"):
        before = rf"(?:{_DATE}[._ -])?"
    first, last = re.match(r"[^._ -]*[._ -]", stems[0]), re.search(r"[._ -][^._ -]*$", stems[0])
    if first and named(first[0], _EMPTY_WORDS) and all(stem.startswith(first[0]) for stem in stems):
        before += re.escape(first[0]) * cut(f"^{re.escape(first[0])}")
    elif last and named(last[0], _EMPTY_WORDS) and all(stem.endswith(last[0]) for stem in stems):
        after = re.escape(last[0]) * cut(f"{re.escape(last[0])}$") + after
    return before, after, stems
