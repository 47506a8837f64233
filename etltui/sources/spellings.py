"""SQL that reads text as a typed value, however it is spelled, or gives NULL. It never rounds or guesses.

DuckDB's casts are too willing (`1.6` is an integer, `+02` is dropped), so each is behind a test of the text.
The usual spelling is tested first, and is all that a clean file pays for.
"""

from collections.abc import Callable

import msgspec

from etltui.model.task import Column
from etltui.warehouse.sql import literal

_EXPONENT = r"([eE][+-]?\d+)?"
_POINT_STYLE = rf"[+-]?([1-9]\d{{0,2}}(,\d\d)*(,\d{{3}})+|\d*)(\.\d*)?{_EXPONENT}"
_COMMA_STYLE = rf"[+-]?([1-9]\d{{0,2}}(\.\d{{3}})+|\d*)(,\d+)?{_EXPONENT}"
# `(5)` and `5-`.
_BOOKKEEPERS_MINUS = r"^(?:\((\d[^()eE-]*)\)|(\d[^()eE-]*)-)$"
_EITHER_MARK = r"-?[1-9]\d{0,2}[.,]\d{3}"
_SPACED = r"[+-]?[1-9]\d{0,2}([ '’\x{a0}\x{202f}\x{2009}]\d{3})+([.,]\d+)?"
_ISO_ZONED = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z| UTC|[+-]\d\d(:?\d\d)?)"
_DATE_AND_TIME = (
    r"(?i)^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? +)?(.+?)"
    r"(?:[ T,]+(\d{1,2}:\d\d(?::\d\d(?:[.,]\d{1,6}0*)?)?) ?([ap]m)? ?(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?)?$"
)
_MONTH, _DAY_ONLY = "(0?[1-9]|1[0-2])", "(1[3-9]|2[0-9]|3[01])"
_YEAR_LAST = r"\d\d?{0}\d\d?{0}[1-9]\d\d\d( \d\d?:\d\d(:\d\d)?)?"


class Habits(msgspec.Struct, frozen=True):
    """How a file writes what can be read two ways. Both are SQL, which gives NULL where it is not known."""

    decimal_mark: str = "NULL"
    day_first: str = "NULL"
    # The mark was set in the task file, so numbers in the other style are wrong.
    strict: bool = False


def trimmed(text: str) -> str:
    return f"trim({text}, ' ' || chr(9) || chr(160))"


def _is(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def _let(value: str, body: Callable[[str], str], name: str = "v") -> str:
    """Computes `value` once, and only for the rows that reach this branch of a CASE."""
    return f"list_transform([{value}], lambda _{name}: {body('_' + name)})[1]"


def parse(text: str, column: Column, habits: Habits, zone: str, *, usual_only: bool = False) -> str:
    """With `usual_only`, the SQL is far shorter, and other spellings may give NULL."""
    if column.type == "BOOLEAN":
        return f"""CASE WHEN lower({trimmed(text)}) IN ('true', 't', 'yes', 'y', 'on', '1') THEN true
                        WHEN lower({trimmed(text)}) IN ('false', 'f', 'no', 'n', 'off', '0') THEN false END"""
    if column.type in ("DATE", "TIMESTAMP"):
        return _time(text, column, habits, zone, usual_only)
    return _number(text, column.type, habits, usual_only)


# Numbers


def _scale(kind: str) -> int | None:
    return 0 if kind == "BIGINT" else None if kind == "DOUBLE" else int(kind.rstrip(")").split(",")[1])


def _usual_number(kind: str, mark: str = ".") -> str:
    scale = _scale(kind)
    return r"-?\d{1,300}" + (rf"([{mark}]\d{{1,{scale or 300}}})?" if scale != 0 else "")


def _number(text: str, kind: str, habits: Habits, usual_only: bool) -> str:
    scale, mark = _scale(kind), habits.decimal_mark
    not_grouped = "" if mark == "NULL" else f" AND ({mark} IS DISTINCT FROM ',' OR NOT contains({text}, '.'))"
    with_comma = f"""WHEN {mark} = ',' AND {_is(text, _usual_number(kind, ","))}
                     THEN try_cast(replace({text}, ',', '.') AS {kind})"""
    if mark == "NULL":
        with_comma = f"WHEN contains({text}, ',') THEN NULL"

    def exactly(plain: str) -> str:
        cast = f"try_cast({plain} AS {kind})"
        if scale is None:
            return f"CASE WHEN isfinite({cast}) AND NOT ({cast} = 0 AND {_is(plain, '[^eE]*[1-9].*')}) THEN {cast} END"
        # The digits that count after the point, once the exponent has moved it.
        places = f"""length(rtrim(regexp_extract({plain}, '\\.(\\d*)', 1), '0'))
                     - coalesce(try_cast(regexp_extract({plain}, '[eE](.*)', 1) AS BIGINT), 0)"""
        return f"CASE WHEN {places} <= {scale} THEN {cast} END"

    usual = f"WHEN {_is(text, _usual_number(kind))}{not_grouped} THEN try_cast({text} AS {kind})"
    others = f"WHEN {text} IS NOT NULL THEN {_let(_plain(text, kind, habits), exactly, 'plain')}"
    return f"CASE {usual} {with_comma} {'' if usual_only else others} END"


def _unspaced(text: str) -> str:
    signed = f"replace({trimmed(text)}, '−', '-')"
    signed = f"regexp_replace({signed}, {literal(_BOOKKEEPERS_MINUS)}, '-\\1\\2')"
    return _let(signed, lambda v: f"if({_is(v, _SPACED)}, regexp_replace({v}, '[^0-9.,+-]', '', 'g'), {v})", "signed")


def _plain(text: str, kind: str, habits: Habits) -> str:
    """The number with a point and no grouping; NULL if it is none, or could be two."""
    mark = habits.decimal_mark

    def choose(v: str) -> str:
        point, comma = _is(v, _POINT_STYLE), _is(v, _COMMA_STYLE)
        # Until its file has been looked over, any other mark than one point waits: it changes what `1.234` means.
        alone = "false" if habits.strict or mark == "NULL" else "true"
        grouped_or_whole = f" AND NOT {_is(v, '.*[.]000')}" if kind == "BIGINT" else ""
        return f"""CASE
            WHEN {comma} AND ({mark} = ',' OR ({alone} AND NOT {point})) THEN replace(replace({v}, '.', ''), ',', '.')
            WHEN {point} AND ({mark} = '.' OR ({alone} AND NOT {comma})) THEN replace({v}, ',', '')
            WHEN {point} AND {mark} IS NULL AND NOT contains({v}, ','){grouped_or_whole} THEN {v} END"""

    return _let(_unspaced(text), choose)


def number_clue(text: str) -> str:
    """The decimal mark that this value proves, `?` if it could have either, and NULL if it shows none."""

    def clue(v: str) -> str:
        point, comma = _is(v, _POINT_STYLE), _is(v, _COMMA_STYLE)
        return f"CASE WHEN {point} AND {comma} THEN '?' WHEN {point} THEN '.' WHEN {comma} THEN ',' END"

    return f"""CASE WHEN {_is(text, _EITHER_MARK)} THEN '?'
                    WHEN {_is(text, "-?[0-9]+[.,][0-9]+")} THEN if(contains({text}, ','), ',', '.')
                    WHEN {_is(text, ".*[0-9].*[.,].*|.*[.,].*[0-9].*")} THEN {_let(_unspaced(text), clue)} END"""


def needs_habit(text: str, column: Column, habits: Habits) -> str:
    """True if a value that did not parse would, once the file's habits are known."""
    if column.type in ("DATE", "TIMESTAMP"):
        waits = f"{_is(text, _YEAR_LAST.format('/'))} OR " if habits.day_first == "NULL" else ""
        return "false" if column.format else f"{habits.day_first} IS NULL AND ({waits}{date_clue(text)} = '?')"
    if column.type == "BOOLEAN" or habits.strict:
        return "false"
    marked = _is(text, r".*,.*|.*\..*\..*|.*\.000\s*")
    clues = "IS NOT NULL" if habits.decimal_mark == "NULL" else "= '?'"
    return f"{habits.decimal_mark} IS NULL AND {marked} AND {number_clue(text)} {clues}"


# Dates and times


def _either_way(date: str) -> tuple[str, str]:
    slashed = f"replace({date}, '-', '/')"
    return f"try_strptime({slashed}, '%d/%m/%Y')", f"try_strptime({slashed}, '%m/%d/%Y')"


def date_clue(text: str) -> str:
    """`d` if this value proves that days come first, `m` if months do, `?` if it reads as two dates."""

    def starts(*pairs: tuple[object, object]) -> str:
        choices = "|".join(f"{a}[/-]{b}" for a, b in pairs)
        return _is(text, rf"(?s)\s*({choices})[/-]\d{{4}}.*")

    alike = [(f"0?{n}", f"0?{n}") for n in range(1, 13)]
    return f"""CASE WHEN {starts((_DAY_ONLY, _MONTH))} THEN 'd' WHEN {starts((_MONTH, _DAY_ONLY))} THEN 'm'
                    WHEN {starts((_MONTH, _MONTH))} AND NOT {starts(*alike)} THEN '?' END"""


def _year_last(text: str, habits: Habits, zone: str) -> str:
    """Branches of a CASE, which spare the commonest local spellings the slow way."""

    def read(date: str) -> str:
        formats = literal([date + clock for clock in (" %H:%M:%S", " %H:%M", "")])
        return _from_zone(f"try_strptime({text}, {formats})", zone)

    dotted, slashed = _is(text, _YEAR_LAST.format("[.]")), _is(text, _YEAR_LAST.format("/"))
    if habits.day_first == "NULL":
        return f"WHEN {dotted} THEN {read('%d.%m.%Y')} WHEN {slashed} THEN NULL"
    return f"""WHEN {dotted} THEN {read("%d.%m.%Y")}
               WHEN {habits.day_first} AND {slashed} THEN {read("%d/%m/%Y")}
               WHEN NOT {habits.day_first} AND {slashed} THEN {read("%m/%d/%Y")}"""


def _date(text: str, habits: Habits) -> str:
    day, month = _either_way(text)
    words = f"regexp_replace(regexp_replace({text}, '(\\d)(st|nd|rd|th)', '\\1'), '[ ,./-]+', ' ', 'g')"
    formats = "['%Y %m %d', '%d %b %Y', '%d %B %Y', '%b %d %Y', '%B %d %Y', '%Y %b %d']"
    dotted, slashed = _is(text, r"\d{1,2}\.\d{1,2}\.\d{4}"), _is(text, r"\d{1,2}[/-]\d{1,2}[/-]\d{4}")
    return f"""CASE
        WHEN {dotted} THEN try_strptime({text}, '%d.%m.%Y')
        WHEN {slashed} THEN
            CASE WHEN {day} <> {month} THEN CASE {habits.day_first} WHEN true THEN {day} WHEN false THEN {month} END
                 ELSE coalesce({day}, {month}) END
        WHEN {_is(text, "[12][0-9]{7}")} THEN try_strptime({text}, '%Y%m%d')
        WHEN {_is(text, "[0-9]{4}[^0-9].*|.*[^0-9][0-9]{4}")} THEN try_strptime({words}, {formats}) END"""


def _from_zone(local: str, zone: str) -> str:
    """A time that the clocks skipped is no time."""
    if zone == "UTC":
        return local

    def convert(v: str) -> str:
        instant = f"timezone({literal(zone)}, {v})"
        return f"CASE WHEN timezone({literal(zone)}, {instant}) = {v} THEN {instant}::TIMESTAMP END"

    return _let(local, convert, "local")


def _time(text: str, column: Column, habits: Habits, zone: str, usual_only: bool) -> str:
    is_date = column.type == "DATE"
    zone = "UTC" if is_date else zone

    def spelled_out(p: str) -> str:
        hour = f"try_cast(split_part({p}.time, ':', 1) AS INTEGER)"
        shift = f"""CASE WHEN {p}.half = '' THEN 0 WHEN {hour} BETWEEN 1 AND 12
                         THEN if(lower({p}.half) = 'pm', 12, 0) - if({hour} = 12, 12, 0) END"""
        clock = f"try_cast(replace(coalesce(nullif({p}.time, ''), '0:00'), ',', '.') AS TIME)"
        local = f"({_date(f'{p}.date', habits)})::DATE + {clock} + to_hours({shift})"
        offset = f"""(TIMESTAMP '2000-01-01' - try_cast('2000-01-01 00:00:00'
                      || regexp_replace({p}.zone, '(?i)Z|UTC|GMT', '+00') AS TIMESTAMPTZ)::TIMESTAMP)"""
        if is_date:
            return local
        return _let(local, lambda t: f"if({p}.zone = '', {_from_zone(t, zone)}, {t} - {offset})", "time")

    if column.format in ("epoch", "epoch_ms"):
        places, unit = (6, 1_000_000) if column.format == "epoch" else (3, 1000)
        micros = f"try_cast(try_cast({text} AS DECIMAL(24,6)) * {unit} AS BIGINT)"
        digits = rf"-?\d{{1,{17 - places}}}(\.\d{{1,{places}}}0*)?"
        value = f"CASE WHEN {_is(trimmed(text), digits)} THEN make_timestamp({micros}) END"
    elif column.format:
        read = f"try_strptime({trimmed(text)}, {literal(column.format)})::TIMESTAMP"
        # %Y takes `26` as the year 26.
        value = _let(read, lambda v: f"CASE WHEN year({v}) >= 1000 THEN {v} END")
        value = value if "%z" in column.format.lower() else _from_zone(value, zone)
    else:
        usual = _is(text, r"\d{4}-\d\d-\d\d([T ]\d\d:\d\d(:\d\d(\.\d{1,6})?)?)?")
        parts = f"regexp_extract({trimmed(text)}, {literal(_DATE_AND_TIME)}, ['date', 'time', 'half', 'zone'])"
        zoned = "" if is_date else f"WHEN {_is(text, _ISO_ZONED)} THEN try_cast({text} AS TIMESTAMPTZ)::TIMESTAMP"
        cast = _from_zone(f"try_cast({text} AS TIMESTAMP)", zone)
        others = f"{_year_last(text, habits, zone)} WHEN {text} IS NOT NULL THEN {_let(parts, spelled_out, 'parts')}"
        value = f"""CASE WHEN {text} LIKE '____-__-_____:__:__' THEN {cast} WHEN {usual} THEN {cast} {zoned}
                         {"" if usual_only else others} END"""
    return _let(value, lambda v: f"CASE WHEN {v} = {v}::DATE THEN {v}::DATE END", "day") if is_date else value
