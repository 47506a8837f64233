"""What the SQL for numbers and for times is both made of."""

from collections.abc import Callable

import msgspec

from etltui.warehouse.sql import literal


class Habits(msgspec.Struct, frozen=True):
    """How a file writes what can be read two ways. Both are SQL, which gives NULL where it is not known."""

    decimal_mark: str = "NULL"
    day_first: str = "NULL"
    # The mark was set in the task file, so numbers in the other style are wrong.
    strict: bool = False


def trimmed(text: str) -> str:
    return f"trim({text}, ' ' || chr(9) || chr(160))"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


def let(value: str, body: Callable[[str], str], name: str = "v") -> str:
    """Computes `value` once, and only for the rows that reach this branch of a CASE."""
    return f"list_transform([{value}], lambda _{name}: {body('_' + name)})[1]"
