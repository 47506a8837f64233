"""Durations, sizes and shares as people type them. Each parser raises ValueError with an example."""

import re
from datetime import datetime, timedelta
from decimal import Decimal

_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
_BYTES = {"b": 1, "kb": 10**3, "mb": 10**6, "gb": 10**9, "tb": 10**12, "kib": 2**10, "mib": 2**20, "gib": 2**30}
_NUMBER = re.compile(r"-?[0-9]{1,38}(\.[0-9]{1,38})?([eE][-+]?[0-9]{1,3})?")
_FIRST, _LAST = datetime(1, 1, 4), datetime(9999, 12, 28)
_LONGEST = timedelta(days=36500)
_AMOUNT = re.compile(r"([0-9]{1,15}(?:\.[0-9]+)?) *([a-z%]*)")


def _amount(text: str, units: dict[str, float] | dict[str, int], expected: str) -> float:
    found = _AMOUNT.fullmatch(text.strip().lower())
    if not found or found[2] not in units:
        raise ValueError(expected)
    return float(found[1]) * units[found[2]]


def seconds(text: str) -> float:
    return _amount(text, _SECONDS, "a duration such as 30s, 10m, 2h or 7d")


def size(text: str) -> int:
    return int(_amount(text, _BYTES, "a size such as 512MB or 2GB"))


def share(text: str) -> float:
    expected = "a share from 0% to 100%"
    amount = 0.0 if text.strip() == "0" else _amount(text, {"%": 0.01}, expected)
    if amount > 1:
        raise ValueError(expected)
    return amount


def is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text.strip()))


def to_position(text: str) -> Decimal | datetime:
    """A value of a lastcounter. A date is its midnight."""
    text = text.strip()
    if is_number(text):
        return Decimal(text)
    try:
        time = datetime.fromisoformat(re.sub(r" ?(UTC|Z)$", "+00:00", text.upper()))
    except ValueError:
        raise ValueError("a number, a date such as 2026-01-31 or a time such as 2026-01-31 08:00:00") from None
    # People write the ends of the calendar for "always", and no zone can be applied there.
    return min(max(time, _FIRST.replace(tzinfo=time.tzinfo)), _LAST.replace(tzinfo=time.tzinfo))


def to_distance(text: str) -> Decimal | timedelta:
    """How far two values of a lastcounter are apart."""
    if is_number(text) and Decimal(text) >= 0:
        return Decimal(text)
    try:
        length = seconds(text)
    except ValueError:
        raise ValueError("a duration such as 10m or 1d, or a number if the column holds numbers") from None
    if length > _LONGEST.total_seconds():
        raise ValueError(f"no more than {_LONGEST.days}d")
    return timedelta(seconds=length)


def position(text: str) -> str:
    to_position(text)
    return text


def distance(text: str) -> str:
    to_distance(text)
    return text
